//! Looks at every admission webhook in the cluster, and sends none of them a review.

use std::collections::HashMap;

use futures::future::join_all;
use http_body_util::{BodyExt, Limited};
use k8s_openapi::api::core::v1::Namespace;
use kube::core::Status;
use kube::{Api, ResourceExt};

use super::network::selects;
use super::{bundle, distinct};
use crate::cluster::error::denied;
use crate::cluster::{ApiError, Cluster};
use crate::diagnosis::{Seen, Surveyed, Unseen};
use crate::object::Labels;
use crate::registration::Address;
use crate::registration::{ConfigurationKind, FailurePolicy, WebhookEntry};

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

impl Cluster {
    /// Two rounds of requests, each side by side.
    pub async fn survey(&self) -> Result<Vec<Surveyed>, ApiError> {
        let (mutating, validating) = tokio::try_join!(
            self.everybodys_configurations(ConfigurationKind::Mutating),
            self.everybodys_configurations(ConfigurationKind::Validating),
        )?;
        let configurations = [mutating, validating].concat();
        let addresses = distinct(
            configurations
                .iter()
                .flat_map(|found| &found.entries)
                .filter_map(WebhookEntry::address),
        );
        let namespaces = distinct(
            addresses
                .iter()
                .filter_map(namespace_of)
                .chain([KUBE_SYSTEM]),
        );
        let (backends, proxied, labels) = tokio::join!(
            join_all(addresses.iter().map(|address| self.backend(address))),
            join_all(
                addresses
                    .iter()
                    .map(|address| self.through_service_proxy(address))
            ),
            join_all(namespaces.iter().map(|name| self.namespace_labels(name))),
        );
        let labels: HashMap<_, _> = namespaces.into_iter().zip(labels).collect();

        let mut surveyed = Vec::new();
        for configuration in &configurations {
            for entry in &configuration.entries {
                let address = entry.address();
                let index = addresses
                    .iter()
                    .position(|known| Some(known) == address.as_ref());
                let at_risk = distinct(
                    [KUBE_SYSTEM]
                        .into_iter()
                        .chain(address.as_ref().and_then(namespace_of)),
                );
                let guarded = at_risk
                    .into_iter()
                    .filter(|name| labels.get(name).is_some_and(|labels| guards(entry, labels)));
                surveyed.push(Surveyed {
                    kind: configuration.kind.name(),
                    configuration: configuration.metadata.name.clone().unwrap_or_default(),
                    name: entry.name.clone(),
                    bundle: bundle(entry.bundle()),
                    fails_closed: entry.failure_policy == FailurePolicy::Fail,
                    guarded_namespaces: guarded.map(str::to_owned).collect(),
                    backend: index.and_then(|index| backends.get(index)?.clone()),
                    proxied: index.and_then(|index| proxied.get(index)?.clone()),
                    address,
                });
            }
        }
        Ok(surveyed)
    }

    /// If the namespace cannot be read, the one label that every namespace has.
    async fn namespace_labels(&self, name: &str) -> Labels {
        let found = self
            .call(
                "get namespaces",
                Api::<Namespace>::all(self.client.clone()).get(name),
            )
            .await;
        let by_name =
            || Labels::from([("kubernetes.io/metadata.name".to_owned(), name.to_owned())]);
        found.map_or_else(|_| by_name(), |namespace| namespace.labels().clone())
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
        Some(match self.call(&right, get).await {
            Ok(Some(status))
                if denied(&status).is_some_and(|(resource, _)| resource == "services") =>
            {
                Err(Unseen::Forbidden(right))
            }
            Ok(status) => Ok(status
                .map(|status| status.message)
                .filter(|message| is_the_proxys_own(message, name))),
            Err(error) if error.is_timeout() => Ok(Some(format!("timed out: {}", error.reason))),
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

fn namespace_of(address: &Address) -> Option<&str> {
    match address {
        Address::Service { namespace, .. } => Some(namespace),
        Address::Url(_) => None,
    }
}

/// An entry that objects opt in to by a label is no danger to those that do not.
fn guards(entry: &WebhookEntry, namespace_labels: &Labels) -> bool {
    let is_vital = entry.rules.iter().any(|rule| {
        let is_built_in = |group: &String| !group.contains('.') || group.ends_with(".k8s.io");
        rule.api_groups.iter().flatten().any(is_built_in)
            && rule
                .resources
                .iter()
                .flatten()
                .any(|resource| NEEDED_TO_RECOVER.contains(&resource.as_str()))
    });
    is_vital
        && selects(&entry.namespace_selector, namespace_labels)
        && selects(&entry.object_selector, &Labels::new())
}
