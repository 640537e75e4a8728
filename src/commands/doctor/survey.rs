//! Looks at what stands behind webhooks, and sends none of them a review.

use std::collections::HashMap;

use futures::future::join_all;
use http_body_util::{BodyExt, Limited};
use k8s_openapi::api::core::v1::Namespace;
use kube::core::Status;
use kube::{Api, ResourceExt};
use tokio::sync::Semaphore;

use super::handshake::PATIENCE;
use crate::cluster::Cluster;
use crate::cluster::denied;
use crate::cluster::observe::backend::ready_pods;
use crate::cluster::observe::distinct;
use crate::cluster::observe::network::selects;
use crate::diagnosis::{Backend, Calls, Handshake, Network, Seen, Surveyed, Unseen, Webhook};
use crate::object::Labels;
use crate::registration::{Address, WebhookEntry};

/// With their requests to the API server, this stays under the usual limit of 1,024 open files.
const MOST_HANDSHAKES: usize = 100;
const KUBE_SYSTEM: &str = "kube-system";
/// What a stopped cluster, or a stopped webhook, must write to come back.
const NEEDED_TO_RECOVER: [&str; 14] = [
    "*",
    "*/*",
    "pods",
    "pods/*",
    "pods/binding",
    "leases",
    "endpoints",
    "endpointslices",
    "replicasets",
    "deployments",
    "daemonsets",
    "configmaps",
    "secrets",
    "serviceaccounts",
];

/// What the webhooks at one address share.
#[derive(Default, Clone)]
struct Behind {
    backend: Option<Backend>,
    proxied: Option<Seen<Option<String>>>,
    handshakes: Vec<Handshake>,
    network: Network,
}

impl Cluster {
    /// All side by side. Their calls are left to the caller, who knows when to count them.
    pub async fn survey(&self, webhooks: Vec<Webhook>) -> Vec<Surveyed> {
        let addresses = distinct(webhooks.iter().filter_map(|it| it.address.clone()));
        let of_closed = webhooks
            .iter()
            .filter(|it| it.entry().is_some() && it.fails_closed());
        let namespaces = distinct(of_closed.flat_map(at_risk));
        let turns = Semaphore::new(MOST_HANDSHAKES);
        let (behind, labels) = tokio::join!(
            join_all(addresses.iter().map(|address| self.behind(address, &turns))),
            join_all(namespaces.iter().map(|name| self.namespace_labels(name))),
        );
        let labels: HashMap<_, _> = namespaces.into_iter().zip(labels).collect();

        let surveyed = |webhook: Webhook| {
            let found = addresses
                .iter()
                .zip(&behind)
                .find(|(known, _)| Some(*known) == webhook.address.as_ref());
            let Behind {
                backend,
                proxied,
                handshakes,
                network,
            } = found.map(|(_, it)| it.clone()).unwrap_or_default();
            let if_guarded = |name: String| {
                let is_guarded = guards(webhook.entry()?, labels.get(&name)?);
                is_guarded.map(|is| is.then_some(name)).transpose()
            };
            Surveyed {
                guarded_namespaces: at_risk(&webhook)
                    .into_iter()
                    .filter_map(if_guarded)
                    .collect(),
                webhook,
                backend,
                proxied,
                handshakes,
                network,
                calls: Ok(Calls::default()),
            }
        };
        webhooks.into_iter().map(surveyed).collect()
    }

    async fn behind(&self, address: &Address, turns: &Semaphore) -> Behind {
        let (host, namespace) = (&address.host(), namespace_of(address).unwrap_or_default());
        let shake = async |peer: &str, port: Option<u16>| {
            let _turn = turns.acquire().await;
            let greeted = match port {
                Some(port) => self.greet_pod(namespace, peer, port, host, "/").await,
                None => self.greet_url(peer).await,
            };
            Handshake {
                peer: peer.to_owned(),
                outcome: greeted.map(|it| it.map(|(served, _)| served)),
            }
        };
        let from_here = async {
            let backend = self.backend(address).await;
            let handshakes = match address {
                Address::Url(url) => vec![shake(url, None).await],
                _ => {
                    join_all(
                        backend
                            .iter()
                            .flat_map(ready_pods)
                            .map(|(pod, port)| shake(pod, Some(port))),
                    )
                    .await
                }
            };
            (backend, handshakes)
        };
        let ((backend, handshakes), proxied) =
            tokio::join!(from_here, self.through_service_proxy(address));
        let network = match (&proxied, backend.iter().flat_map(ready_pods).next()) {
            (Some(Ok(None)), _) | (_, None) => Network::default(),
            (_, Some((pod, _))) => {
                self.network(namespace, self.pod(namespace, pod).await.as_slice())
                    .await
            }
        };
        Behind {
            backend,
            proxied,
            handshakes,
            network,
        }
    }

    async fn namespace_labels(&self, name: &str) -> Seen<Labels> {
        let namespaces = Api::<Namespace>::all(self.client.clone());
        let found = self
            .call("get namespaces", namespaces.get_opt(name))
            .await?;
        // Once it is made, it has this label.
        let by_name =
            || Labels::from([("kubernetes.io/metadata.name".to_owned(), name.to_owned())]);
        Ok(found.map_or_else(by_name, |namespace| namespace.labels().clone()))
    }

    /// A GET of `/`. Any answer of the webhook's own, even a 404, shows that it was reached.
    async fn through_service_proxy(&self, address: &Address) -> Option<Seen<Option<String>>> {
        let Address::Service {
            namespace,
            name,
            port,
        } = address
        else {
            return None;
        };
        let get = async {
            let path =
                format!("/api/v1/namespaces/{namespace}/services/https:{name}:{port}/proxy/");
            let request = http::Request::get(path)
                .body(Vec::new().into())
                .map_err(kube::Error::HttpError)?;
            let body = Limited::new(self.client.send(request).await?.into_body(), 16 << 10)
                .collect()
                .await;
            Ok(body
                .ok()
                .and_then(|body| serde_json::from_slice::<Status>(&body.to_bytes()).ok()))
        };
        let right = format!("get services/proxy in {namespace}");
        let is_patient = self.timeout() >= PATIENCE;
        Some(match self.call(&right, get).await {
            Ok(Some(status))
                if denied(&status).is_some_and(|(resource, _)| resource == "services") =>
            {
                Err(Unseen::Forbidden(right))
            }
            Ok(status) => Ok(status
                .map(|status| status.message)
                .filter(|message| is_the_proxys_own(message, name))),
            Err(error) if error.is_timeout() && is_patient => {
                Ok(Some(format!("timed out: {}", error.reason)))
            }
            Err(error) => Err(error.into()),
        })
    }
}

/// A webhook built like an API server answers with a `Status` too.
fn is_the_proxys_own(message: &str, service: &str) -> bool {
    message.contains("trying to reach service")
        || message.contains("not allowed")
        || message.contains(service)
}

/// The namespaces that must be able to start Pods for it to come back.
fn at_risk(webhook: &Webhook) -> Vec<String> {
    let own = webhook.address.as_ref().and_then(namespace_of);
    distinct([KUBE_SYSTEM].into_iter().chain(own).map(str::to_owned))
}

fn namespace_of(address: &Address) -> Option<&str> {
    match address {
        Address::Service { namespace, .. } => Some(namespace),
        Address::Url(_) => None,
    }
}

/// An entry that objects opt in to by a label is no danger to those that do not.
fn guards(entry: &WebhookEntry, namespace_labels: &Seen<Labels>) -> Seen<bool> {
    let is_vital = entry.rules.iter().any(|rule| {
        let is_built_in = |group: &String| !group.contains('.') || group.ends_with(".k8s.io");
        rule.api_groups.iter().flatten().any(is_built_in)
            && rule
                .resources
                .iter()
                .flatten()
                .any(|resource| NEEDED_TO_RECOVER.contains(&resource.as_str()))
    });
    Ok(is_vital
        && selects(&entry.object_selector, &Labels::new())
        && selects(&entry.namespace_selector, &namespace_labels.clone()?))
}
