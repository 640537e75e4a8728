//! The dry run that goes through the API server and back to `/probe`.

use std::hash::{BuildHasher, RandomState};
use std::time::Instant;

use http_body_util::BodyExt;
use kube::api::PostParams;
use kube::core::{Request, Status};
use serde_json::json;

use crate::admission::probe::Echo;
use crate::cluster::Cluster;
use crate::cluster::denied;
use crate::diagnosis::{Probe, Unseen};
use crate::object::Labels;
use crate::object::keys::PROBE_LABEL;
use crate::registration::{INSTANCE_LABEL, PROBE_ENTRY};

/// The API server keeps 25 idle connections in a pool, and may have a pool for each replica.
const MAX_POOLED: usize = 256;

impl Cluster {
    /// Other entries may share the probe's pool. Each answer closes the connection that it came
    /// over, so asking again ends at one that was opened meanwhile.
    pub async fn probe(&self, object_labels: &Labels) -> Probe {
        let began = Instant::now();
        for _ in 0..MAX_POOLED {
            match self.dry_run(object_labels).await {
                Probe::Answered { echo, .. } if echo.connection_age > began.elapsed() => {}
                outcome => return outcome,
            }
        }
        Probe::NotMade(Unseen::Failed(format!(
            "all of {MAX_POOLED} calls came over connections that were open already"
        )))
    }

    async fn dry_run(&self, object_labels: &Labels) -> Probe {
        let nonce = format!("{:016x}", RandomState::new().hash_one(Instant::now()));
        let mut labels = object_labels.clone();
        labels.extend([
            (PROBE_LABEL.to_owned(), nonce.clone()),
            (INSTANCE_LABEL.to_owned(), self.name.clone()),
        ]);
        let config_map = json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": format!("doorward-probe-{nonce}"), "labels": labels},
        });
        let dry_run = async {
            let maps = Request::new(format!("/api/v1/namespaces/{}/configmaps", self.namespace));
            let params = PostParams {
                dry_run: true,
                field_manager: None,
            };
            let request = maps.create(&params, config_map.to_string().into());
            let request = request.map_err(kube::Error::BuildRequest)?.map(Into::into);
            let (head, body) = self.client.send(request).await?.into_parts();
            Ok((head, body.collect().await?.to_bytes()))
        };
        let action = format!("create configmaps in {}", self.namespace);
        let began = Instant::now();
        let (head, body) = match self.call(&action, dry_run).await {
            Ok(response) => response,
            Err(error) => return Probe::NotMade(error.into()),
        };
        // The nonce decides, not the status: another policy may refuse the ConfigMap afterwards.
        let warnings = head.headers.get_all(http::header::WARNING).iter();
        let mut echoes = warnings.filter_map(|warning| Echo::find(warning.to_str().ok()?));
        if let Some(echo) = echoes.find(|echo| echo.nonce == nonce) {
            return Probe::Answered {
                echo,
                round_trip: began.elapsed(),
            };
        }
        let status: Status = serde_json::from_slice(&body).unwrap_or_default();
        // Admission names the object that it refuses, and the authorizer does not know it.
        let is_unauthorized = denied(&status) == Some(("configmaps", ""));
        let message = status.message;
        match head.status.as_u16() {
            200..300 => Probe::Unanswered,
            _ if message.contains(&format!("\"{PROBE_ENTRY}\"")) => Probe::CallFailed(message),
            404 => Probe::NamespaceMissing,
            _ if is_unauthorized => Probe::NotMade(Unseen::Forbidden(action)),
            code @ (401 | 429 | 502..) => {
                Probe::NotMade(Unseen::Failed(format!("the API server answered {code}")))
            }
            _ => Probe::Intercepted(message),
        }
    }
}
