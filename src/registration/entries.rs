//! The entries that a policy calls for, with every default spelled out as the API server would.

use std::collections::BTreeMap;

use k8s_openapi::api::admissionregistration::v1::{
    RuleWithOperations, ServiceReference, WebhookClientConfig,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};

use super::conditions::{self, Sent};
use super::configuration::{ConfigurationKind, FailurePolicy, WebhookEntry};
use crate::admission::mode::FailureMode;
use crate::object::Labels;
use crate::object::keys::{PROBE_LABEL, REQUIRE_NODE_LABELS_LABEL};
use crate::policy::Policy;
use crate::rules::Hook;
use crate::text::short_digest;

pub const VALIDATING_ENTRY: &str = "validate.doorward.dev";
pub const CUSTOM_ENTRY: &str = "custom.validate.doorward.dev";
pub const PROBE_ENTRY: &str = "probe.doorward.dev";
const OWNERSHIP_ENTRY: &str = "ownership.doorward.dev";
const DELIVERY_ENTRY: &str = "node-labels.doorward.dev";
pub const REQUIRED_DELIVERY_ENTRY: &str = "require-node-labels.doorward.dev";

/// Where the API server sends the Pods and bindings of a Namespace that requires node labels.
pub const REQUIRE_NODE_LABELS_ROUTE: &str = "/mutate/require-node-labels";

/// On the probe's ConfigMap, for two installations that share a namespace.
pub const INSTANCE_LABEL: &str = "doorward.dev/instance";
pub const PROBE_SECONDS: u8 = 2;
/// The API server sets this label, so a namespace's owner cannot.
const NAMESPACE_NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// For a target that declares none, so that its CRD is covered from its first object on.
const USUAL_VERSIONS: [&str; 9] = [
    "v1", "v1alpha1", "v1alpha2", "v1alpha3", "v1beta1", "v1beta2", "v2", "v2alpha1", "v2beta1",
];

/// Where the API server should call.
#[derive(Debug, Clone)]
pub enum Destination {
    Service,
    /// Without a slash at its end.
    Url(http::Uri),
}

/// All that a registration is derived from.
pub struct RegistrationInputs<'a> {
    pub policy: &'a Policy,
    pub namespace: &'a str,
    pub name: &'a str,
    pub destination: &'a Destination,
    pub failure_mode: FailureMode,
    pub object_labels: &'a Labels,
    /// By API group.
    pub served_versions: &'a BTreeMap<String, Vec<String>>,
}

/// Without `caBundle` and the switchable failure policies, which all replicas agree on.
#[derive(Debug, Clone, PartialEq)]
pub struct DesiredWebhooks {
    mutating: Vec<WebhookEntry>,
    validating: Vec<WebhookEntry>,
    pub failure_mode: FailureMode,
    pub object_labels: Labels,
    pub digest: String,
}

impl DesiredWebhooks {
    pub fn new(inputs: &RegistrationInputs) -> Self {
        let mut mutating = vec![inputs.probe(), inputs.ownership()];
        if inputs.delivers() {
            mutating.extend([inputs.delivery(false), inputs.delivery(true)]);
        }
        for entry in &mut mutating {
            entry.reinvocation_policy = Some("Never".to_owned());
        }
        let validating = inputs.validating();
        let all = (
            &mutating,
            &validating,
            inputs.failure_mode,
            inputs.object_labels,
        );
        Self {
            digest: short_digest(&serde_json::to_vec(&all).unwrap_or_default()),
            mutating,
            validating,
            failure_mode: inputs.failure_mode,
            object_labels: inputs.object_labels.clone(),
        }
    }

    pub fn entries(&self, kind: ConfigurationKind) -> &[WebhookEntry] {
        match kind {
            ConfigurationKind::Mutating => &self.mutating,
            ConfigurationKind::Validating => &self.validating,
        }
    }
}

impl RegistrationInputs<'_> {
    fn delivers(&self) -> bool {
        !conditions::sent_for(self.policy, Hook::Placement).is_empty()
    }

    fn probe(&self) -> WebhookEntry {
        WebhookEntry {
            rules: vec![rule(&["CREATE"], "", &["v1"], &["configmaps"])],
            failure_policy: FailurePolicy::Fail,
            namespace_selector: selector(vec![term(NAMESPACE_NAME_LABEL, "In", &[self.namespace])]),
            object_selector: selector(vec![
                term(PROBE_LABEL, "Exists", &[]),
                term(INSTANCE_LABEL, "In", &[self.name]),
            ]),
            ..self.entry(PROBE_ENTRY, "/probe", PROBE_SECONDS)
        }
    }

    /// The API server neither compiles nor evaluates the conditions of an entry whose rules do not
    /// match, so a Pod pays nothing for the catalog.
    fn validating(&self) -> Vec<WebhookEntry> {
        let sent = conditions::sent_for(self.policy, Hook::Check).into_iter();
        let (built_in, custom): (Vec<_>, Vec<_>) = sent.partition(|(kind, _)| kind.is_built_in());
        let entry = |name, kinds, match_conditions| WebhookEntry {
            rules: self.rules(kinds),
            match_conditions,
            ..self.entry(name, "/validate", 3)
        };
        let mut entries = vec![entry(
            VALIDATING_ENTRY,
            &built_in,
            conditions::validating(self.policy, &built_in),
        )];
        if !custom.is_empty() {
            entries.push(entry(
                CUSTOM_ENTRY,
                &custom,
                conditions::validating_custom(self.policy, &custom),
            ));
        }
        entries
    }

    fn ownership(&self) -> WebhookEntry {
        let kinds = conditions::sent_for(self.policy, Hook::Add);
        WebhookEntry {
            rules: self.rules(&kinds),
            match_conditions: conditions::additions(self.policy, &kinds),
            ..self.entry(OWNERSHIP_ENTRY, "/mutate", 2)
        }
    }

    /// It has no `objectSelector`: a Binding has no labels to select.
    fn delivery(&self, is_required: bool) -> WebhookEntry {
        let (name, operator, route, seconds) = match is_required {
            true => (REQUIRED_DELIVERY_ENTRY, "In", REQUIRE_NODE_LABELS_ROUTE, 3),
            false => (DELIVERY_ENTRY, "NotIn", "/mutate", 1),
        };
        WebhookEntry {
            rules: vec![rule(
                &["CREATE"],
                "",
                &["v1"],
                &["pods", "pods/binding", "bindings"],
            )],
            namespace_selector: selector(vec![
                self.not_exempt(),
                term(REQUIRE_NODE_LABELS_LABEL, operator, &["true"]),
            ]),
            match_conditions: conditions::placement(self.policy),
            ..self.entry(name, route, seconds)
        }
    }

    fn entry(&self, name: &str, path: &str, timeout_seconds: u8) -> WebhookEntry {
        let mut client_config = WebhookClientConfig::default();
        match self.destination {
            Destination::Url(url) => {
                client_config.url = Some(format!("{}{path}", url.to_string().trim_end_matches('/')))
            }
            Destination::Service => {
                client_config.service = Some(ServiceReference {
                    namespace: self.namespace.to_owned(),
                    name: self.name.to_owned(),
                    path: Some(path.to_owned()),
                    port: Some(443),
                });
            }
        }
        WebhookEntry {
            name: name.to_owned(),
            client_config,
            failure_policy: FailurePolicy::Ignore,
            match_policy: "Equivalent".to_owned(),
            namespace_selector: selector(vec![self.not_exempt()]),
            side_effects: "None".to_owned(),
            timeout_seconds: timeout_seconds.into(),
            admission_review_versions: strings(&["v1"]),
            ..WebhookEntry::default()
        }
    }

    fn not_exempt(&self) -> LabelSelectorRequirement {
        let exempt: Vec<_> = self
            .policy
            .exempt_namespaces
            .iter()
            .map(String::as_str)
            .collect();
        term(NAMESPACE_NAME_LABEL, "NotIn", &exempt)
    }

    /// Subresources are not named, so changes of status and scale never match.
    fn rules(&self, kinds: &[Sent]) -> Vec<RuleWithOperations> {
        const WRITES: [&str; 2] = ["CREATE", "UPDATE"];
        let mut resources: BTreeMap<(&str, Vec<&str>), Vec<&str>> = BTreeMap::new();
        let mut cluster_scoped = Vec::new();
        for (kind, _) in kinds {
            let mut versions: Vec<&str> = kind.versions.iter().map(|version| &**version).collect();
            if versions.is_empty() {
                let served = self.served_versions.get(&*kind.group).into_iter().flatten();
                versions.extend(USUAL_VERSIONS.into_iter().chain(served.map(String::as_str)));
                versions.sort_unstable();
                versions.dedup();
            }
            // The policy does not say a declared kind's scope.
            if kind.is_declared || kind.is_cluster_scoped {
                let rule = rule(&WRITES, &kind.group, &versions, &[&kind.resource]);
                cluster_scoped.push(RuleWithOperations {
                    scope: Some("Cluster".to_owned()),
                    ..rule
                });
            }
            if !kind.is_cluster_scoped {
                resources
                    .entry((&kind.group, versions))
                    .or_default()
                    .push(&kind.resource);
            }
        }
        let namespaced = resources
            .iter()
            .map(|((group, versions), names)| rule(&WRITES, group, versions, names));
        namespaced.chain(cluster_scoped).collect()
    }
}

pub fn probed_namespace(entry: &WebhookEntry) -> Option<&str> {
    let terms = entry
        .namespace_selector
        .match_expressions
        .as_ref()
        .filter(|_| entry.name == PROBE_ENTRY)?;
    let own = terms
        .iter()
        .find(|term| term.key == NAMESPACE_NAME_LABEL && term.operator == "In")?;
    Some(own.values.as_ref()?.first()?)
}

fn rule(
    operations: &[&str],
    group: &str,
    versions: &[&str],
    resources: &[&str],
) -> RuleWithOperations {
    RuleWithOperations {
        operations: Some(strings(operations)),
        api_groups: Some(strings(&[group])),
        api_versions: Some(strings(versions)),
        resources: Some(strings(resources)),
        scope: Some("Namespaced".to_owned()),
    }
}

fn selector(terms: Vec<LabelSelectorRequirement>) -> LabelSelector {
    LabelSelector {
        match_expressions: Some(terms),
        match_labels: None,
    }
}

fn term(key: &str, operator: &str, values: &[&str]) -> LabelSelectorRequirement {
    LabelSelectorRequirement {
        key: key.to_owned(),
        operator: operator.to_owned(),
        values: (!values.is_empty()).then(|| strings(values)),
    }
}

fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|text| (*text).to_owned()).collect()
}
