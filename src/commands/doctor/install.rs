//! The Pods and the policy, as they were installed.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use kube::api::{ApiResource, DynamicObject, ListParams};
use kube::core::Selector;

use crate::cluster::Cluster;
use crate::cluster::observe::backend::MAX_PODS;
use crate::diagnosis::{Install, PodStatus};
use crate::object::Labels;
use crate::policy::{Policy, PolicyFile};
use crate::registration::Configurations;

impl Cluster {
    /// What cannot be read is left out: the other checks stand without it.
    pub async fn install(&self, live: &Configurations) -> Install {
        let (pods, policy) = tokio::join!(self.selected_pods(), self.installed_policy());
        // A replica that is newer than this client may accept what this client does not know.
        let unproven = policy
            .ok()
            .flatten()
            .filter(|text| live.last_good_policy() != Some(text));
        let error = unproven.and_then(|text| {
            let file = PolicyFile::parse(text.as_bytes());
            file.and_then(|file| Policy::new(file, &self.namespace))
                .err()
        });
        Install {
            created: (live.iter())
                .filter_map(|found| Some(found.metadata.creation_timestamp.as_ref()?.0))
                .max(),
            pods: pods.unwrap_or_default().iter().filter_map(status).collect(),
            policy_error: error.map(|error| error.to_string()),
        }
    }

    /// Endpoints leave out a Pod that has no address yet.
    async fn selected_pods(&self) -> Option<Vec<DynamicObject>> {
        let service = self.service(&self.namespace, &self.name).await.ok()??;
        let labels: Labels = service.selector.filter(|labels| !labels.is_empty())?;
        let pods = Api::<DynamicObject>::namespaced_with(
            self.client.clone(),
            &self.namespace,
            &ApiResource::erase::<Pod>(&()),
        );
        let selected = ListParams::default()
            .labels_from(&Selector::from_iter(labels))
            .limit(MAX_PODS as u32);
        Some(
            self.call("list pods", pods.list(&selected))
                .await
                .ok()?
                .items,
        )
    }
}

fn status(pod: &DynamicObject) -> Option<PodStatus> {
    if pod.metadata.deletion_timestamp.is_some() {
        return None;
    }
    let all = |field: &str| pod.data["status"][field].as_array().into_iter().flatten();
    let ready = all("conditions").find(|one| one["type"] == "Ready" && one["status"] == "True");
    let is_stuck = all("containerStatuses").any(|container| {
        let waits_for = container["state"]["waiting"]["reason"].as_str();
        container["restartCount"].as_u64() > Some(0)
            || waits_for.is_some_and(|why| !matches!(why, "ContainerCreating" | "PodInitializing"))
    });
    let created = pod.metadata.creation_timestamp.as_ref()?.0;
    Some(PodStatus {
        created,
        ready_since: ready.map(|ready| {
            let since = ready["lastTransitionTime"]
                .as_str()
                .map(str::parse::<Timestamp>);
            since.and_then(Result::ok).unwrap_or(created)
        }),
        is_failing: is_stuck || all("conditions").any(|one| one["reason"] == "Unschedulable"),
    })
}
