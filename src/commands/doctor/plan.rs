//! Decides what `doctor` reads and what it sends. Nothing here does I/O.

use std::collections::BTreeMap;

use k8s_openapi::api::admissionregistration::v1::RuleWithOperations;
use kube::core::{GroupVersion, GroupVersionKind};
use serde_json::Value;

use crate::cluster::Object;
use crate::cluster::observe::{distinct, selects};
use crate::diagnosis::{Seen, Webhook, service_of};
use crate::manifest::{self, Document, Source};
use crate::object::names::is_dns_label;
use crate::registration::Address;

const MOST_OBJECTS: usize = 1000;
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

/// What is read for a survey of webhooks, each thing once.
pub struct SurveyPlan {
    pub addresses: Vec<Address>,
    pub namespaces: Vec<String>,
}

impl SurveyPlan {
    pub fn of(webhooks: &[Webhook]) -> Self {
        let namespaces = webhooks.iter().flat_map(namespaces_at_risk);
        Self {
            addresses: distinct(webhooks.iter().filter_map(|it| it.address.clone())),
            namespaces: distinct(namespaces.map(str::to_owned)),
        }
    }
}

/// Returns the namespaces that must start Pods for the webhook to come back, if it may stop them.
fn namespaces_at_risk(webhook: &Webhook) -> Vec<&str> {
    let is_vital = |rule: &RuleWithOperations| {
        let is_built_in = |group: &String| !group.contains('.') || group.ends_with(".k8s.io");
        let is_needed = |resource: &String| NEEDED_TO_RECOVER.contains(&resource.as_str());
        rule.api_groups.iter().flatten().any(is_built_in)
            && rule.resources.iter().flatten().any(is_needed)
    };
    // An entry that objects opt in to by a label is no danger to those that do not.
    let may_block = webhook.entry().is_some_and(|entry| {
        entry.rules.iter().any(is_vital) && selects(&entry.object_selector, &Object::Null)
    });
    let own = webhook.address.as_ref().and_then(service_of);
    let both = ["kube-system"].into_iter().chain(own.map(|it| it.0));
    distinct(both.filter(|_| may_block && webhook.fails_closed()))
}

/// Returns the namespaces at risk that the webhook selects. `namespaces` are those of the plan.
pub fn blocked_namespaces(
    webhook: &Webhook,
    namespaces: &BTreeMap<String, Seen<Object>>,
) -> Seen<Vec<String>> {
    let mut blocked = Vec::new();
    for name in namespaces_at_risk(webhook) {
        if let Some((entry, namespace)) = webhook.entry().zip(namespaces.get(name))
            && selects(&entry.namespace_selector, &namespace.clone()?)
        {
            blocked.push(name.to_owned());
        }
    }
    Ok(blocked)
}

#[derive(Debug, thiserror::Error)]
pub enum UnusableManifest {
    #[error("it has more than {MOST_OBJECTS} objects")]
    TooMany,
    #[error("line {0}: {1}")]
    Unreadable(usize, String),
    #[error("it holds no Kubernetes object")]
    Empty,
}

/// One of the user's objects, as `--try` sends it.
pub struct TrialObject {
    pub kind: GroupVersionKind,
    pub body: Value,
}

pub fn objects_to_try(source: &Source) -> Result<Vec<TrialObject>, UnusableManifest> {
    let mut objects = Vec::new();
    for document in manifest::read(source) {
        match document {
            Document::Object(_) if objects.len() == MOST_OBJECTS => {
                return Err(UnusableManifest::TooMany);
            }
            Document::Object(found) => {
                let version = found.api_version.parse();
                let kind = version
                    .unwrap_or(GroupVersion::gv("", ""))
                    .with_kind(&found.kind);
                let mut body = found.to_value();
                if let Some(metadata) = body["metadata"].as_object_mut() {
                    // `kubectl get -o yaml` adds these fields, and an apply refuses them.
                    metadata.retain(|key, _| {
                        !["managedFields", "resourceVersion", "uid"].contains(&&**key)
                    });
                }
                objects.push(TrialObject { kind, body });
            }
            // As with kubectl, the last value of a repeated key counts.
            Document::Unreadable(error) if !error.is_a_repeated_key() => {
                let line = source.position(error.span.start).line;
                return Err(UnusableManifest::Unreadable(line, error.fault.to_string()));
            }
            Document::Unreadable(_) | Document::Other => {}
        }
    }
    match objects.is_empty() {
        true => Err(UnusableManifest::Empty),
        false => Ok(objects),
    }
}

impl TrialObject {
    pub fn metadata(&self, field: &str) -> Option<&str> {
        let text = self.body["metadata"][field].as_str();
        text.filter(|text| !text.is_empty())
    }

    pub fn title(&self, namespace: Option<&str>) -> String {
        let name = self.metadata("name").or(self.metadata("generateName"));
        let place = namespace.map_or(String::new(), |name| format!("{name}/"));
        format!("{} {place}{}", self.kind.kind, name.unwrap_or_default())
    }

    /// The name and the namespace become part of the path, where a `?` would cut the dry run off.
    pub fn is_safe_to_send(&self, namespace: Option<&str>) -> bool {
        let is_plain = |name: &str| !name.contains(['/', '?', '#', '%']) && !name.starts_with('.');
        namespace.is_none_or(is_dns_label) && self.metadata("name").is_none_or(is_plain)
    }
}
