//! `doctor` without a flag, which examines the path to doorward itself.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use kube::api::ListParams;
use kube::core::Selector;
use tokio::sync::Semaphore;

use super::peers::{MOST_HANDSHAKES, handshakes};
use crate::admission::mode::FailureMode;
use crate::cluster::observe::MAX_PODS;
use crate::cluster::{Cluster, Object, PODS};
use crate::commands::output::{self, Format};
use crate::diagnosis::{self, Install, Observations, PodStatus, Replica, Report};
use crate::object::names::is_dns_label;
use crate::registration::{Address, Configurations, Stamp, probed_namespace};

/// The last look must have time for a probe that times out.
const LAST_LOOK: Duration = Duration::from_secs(9);
const BETWEEN_LOOKS: Duration = Duration::from_millis(500);

/// Looks again while an install or a rollout may still be taking effect.
pub async fn run(mut cluster: Cluster, began: Instant, format: Format) -> Report {
    let mut has_said = format == Format::Json;
    loop {
        let seen = observe(&mut cluster).await;
        let report = diagnosis::diagnose(&seen);
        if !diagnosis::may_settle(&seen, &report) || began.elapsed() + BETWEEN_LOOKS > LAST_LOOK {
            return report.failing_on_failed_reads();
        }
        if !std::mem::replace(&mut has_said, true) {
            let note = "doorward was just installed or restarted; waiting for it";
            output::complain("note", note);
        }
        tokio::time::sleep(BETWEEN_LOOKS).await;
    }
}

async fn observe(cluster: &mut Cluster) -> Observations {
    let live = cluster.configurations().await;
    let entries = || live.iter().flat_map(Configurations::entries);
    // The probe's entry says which namespace doorward is in, whatever `--namespace` was given.
    let mut namespaces = entries().filter_map(probed_namespace);
    if let Some(namespace) = namespaces.find(|name| is_dns_label(name)) {
        cluster.namespace = namespace.to_owned();
    }
    let (cluster, turns) = (&*cluster, &Semaphore::new(MOST_HANDSHAKES));
    let stamp = live.iter().flat_map(|it| it.iter()).find_map(Stamp::of);
    let labels = stamp.map(|stamp| stamp.object_labels).unwrap_or_default();
    let bundle = entries().next().map(|it| it.bundle()).unwrap_or_default();
    let try_replicas = |address: Address, backend| async move {
        let pings = handshakes(cluster, &address, Some(&backend), "/ping", turns).await;
        let replica = |ping| Replica::of(ping, &address.host(), bundle, Timestamp::now());
        pings.into_iter().map(replica).collect()
    };
    let (seen, install) = tokio::join!(
        cluster.observe(&live, &labels, FailureMode::default(), try_replicas),
        async { Some(install(cluster, live.as_ref().ok()?).await) },
    );
    Observations { install, ..seen }
}

/// What cannot be read is left out: the other checks stand without it.
async fn install(cluster: &Cluster, live: &Configurations) -> Install {
    let (pods, policy) = tokio::join!(selected_pods(cluster), cluster.installed_policy());
    // A replica that is newer than this client may accept what this client does not know.
    let is_unproven = |text: &String| live.last_good_policy() != Some(text);
    let unproven = policy.ok().flatten().filter(is_unproven);
    let error = unproven.and_then(|text| cluster.compile_policy(&text).err());
    let created = live.iter().flat_map(|it| &it.metadata.creation_timestamp);
    Install {
        created: created.map(|time| time.0).max(),
        pods: pods.iter().flatten().filter_map(status).collect(),
        policy_error: error.map(|error| error.to_string()),
    }
}

/// The Pods are listed, since endpoints leave out a Pod that has no address yet.
async fn selected_pods(cluster: &Cluster) -> Option<Vec<Object>> {
    let namespace = &cluster.namespace;
    let service = cluster.service(namespace, &cluster.name).await.ok()??;
    let selector = Selector::from_iter(service.selector.filter(|labels| !labels.is_empty())?);
    let first = ListParams::default().limit(MAX_PODS as u32);
    let pods = cluster.api(PODS, Some(namespace));
    pods.select(&first.labels_from(&selector)).await.ok()
}

fn status(pod: &Object) -> Option<PodStatus> {
    let time = |of: &Object, path: &[&str]| of.at(path).text().parse::<Timestamp>().ok();
    let created = time(pod, &["metadata", "creationTimestamp"])?;
    let all = |field| pod.at(&["status", field]).items().iter();
    let is = |condition: &Object, field, value| condition.get(field).text() == value;
    let ready = all("conditions").find(|it| is(it, "type", "Ready") && is(it, "status", "True"));
    let is_stuck = all("containerStatuses").any(|container| {
        let waits_for = container.at(&["state", "waiting", "reason"]).as_str();
        container.get("restartCount").as_u64() > Some(0)
            || waits_for.is_some_and(|why| !matches!(why, "ContainerCreating" | "PodInitializing"))
    });
    let status = PodStatus {
        created,
        ready_since: ready.map(|ready| time(ready, &["lastTransitionTime"]).unwrap_or(created)),
        is_failing: is_stuck || all("conditions").any(|it| is(it, "reason", "Unschedulable")),
    };
    Some(status).filter(|_| pod.at(&["metadata", "deletionTimestamp"]).is_null())
}
