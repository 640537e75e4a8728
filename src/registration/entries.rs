//! The entries that a policy calls for, with every default spelled out as the API server would.

use std::collections::BTreeMap;

use k8s_openapi::api::admissionregistration::v1::{ServiceReference, WebhookClientConfig};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelectorRequirement;

use super::conditions;
use super::configuration::{ConfigurationKind, FailurePolicy, WebhookEntry};
use super::groups::{self, POD_UPDATES, groups};
use super::guards;
use super::names::{
    DELIVERY_ENTRY, OWNERSHIP_ENTRY, POD_UPDATE_ENTRY, PROBE_ENTRY, REQUIRED_DELIVERY_ENTRY,
    VALIDATING_ENTRY, guard_name, name_for, number_repeats,
};
use super::scope::{rule, rules, selector, strings, term};
use super::sent::Sent;
use crate::admission::mode::FailureMode;
use crate::object::Labels;
use crate::object::keys::{PROBE_LABEL, REQUIRE_NODE_LABELS_LABEL};
use crate::policy::Policy;
use crate::rules::Hook;
use crate::text::short_digest;

/// As `/validate`, but it keeps no record: the same write comes to both.
pub const GUARD_ROUTE: &str = "/validate/guard";
/// As `/mutate` and then `/validate`. Each entry that an update meets costs it about 7%.
pub const POD_UPDATE_ROUTE: &str = "/mutate/pod-updates";
/// Where the API server sends the Pods and bindings of a Namespace that requires node labels.
pub const REQUIRE_NODE_LABELS_ROUTE: &str = "/mutate/require-node-labels";

/// On the probe's ConfigMap, for two installations that share a namespace.
pub const INSTANCE_LABEL: &str = "doorward.dev/instance";
pub const PROBE_SECONDS: u8 = 2;
const ADDITION_SECONDS: u8 = 2;
const CHECK_SECONDS: u8 = 3;
/// In a burst the API server itself takes seconds to make its call. The scheduler binds Pods side by
/// side, so no other Pod waits for this one.
const BINDING_SECONDS: u8 = 10;
/// The API server takes no condition with more characters.
const LONGEST_CONDITION: usize = 100_000;
/// The API server sets this label, so a namespace's owner cannot.
const NAMESPACE_NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// The name and the kinds of one entry.
type Group<'a> = (&'static str, Vec<Sent<'a>>);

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
    /// In the mode `closed`, these join the validating entries, in place of any of the same name.
    closed: Vec<WebhookEntry>,
    /// In the mode `guarded`, these follow the validating entries.
    pub guards: Vec<WebhookEntry>,
    pub failure_mode: FailureMode,
    pub object_labels: Labels,
    pub digest: String,
}

impl DesiredWebhooks {
    pub fn new(inputs: &RegistrationInputs) -> Self {
        let mut checked = inputs.checked(false);
        let pod_updates = checked
            .iter()
            .position(|(group, _)| *group == POD_UPDATES)
            .filter(|_| inputs.policy.has_one_call_for_pod_updates())
            .map(|position| checked.remove(position).1);
        let mut mutating = vec![inputs.probe()];
        mutating.extend(inputs.deliveries());
        mutating.extend(inputs.additions(pod_updates.as_deref()));
        for entry in &mut mutating {
            entry.reinvocation_policy = Some("Never".to_owned());
        }
        let mut closed = inputs.checked(true);
        closed.retain(|group| !checked.contains(group));
        let (mut validating, closed) = (inputs.checks(&checked), inputs.checks(&closed));
        // The mode is read from the entries and new ones start from this one, so it is always there.
        if checked.first().is_none_or(|(group, _)| !group.is_empty()) {
            validating.insert(
                0,
                inputs.entry(VALIDATING_ENTRY, "/validate", CHECK_SECONDS),
            );
        }
        let guards = inputs.guards();
        // With the version in the digest, two releases never both count as the stamp's writer.
        let all = (
            env!("CARGO_PKG_VERSION"),
            &mutating,
            &validating,
            &closed,
            &guards,
            inputs.failure_mode,
            inputs.object_labels,
        );
        Self {
            digest: short_digest(&serde_json::to_vec(&all).unwrap_or_default()),
            mutating,
            validating,
            closed,
            guards,
            failure_mode: inputs.failure_mode,
            object_labels: inputs.object_labels.clone(),
        }
    }

    pub fn entries(&self, kind: ConfigurationKind, mode: FailureMode) -> Vec<WebhookEntry> {
        let is_replaced =
            |entry: &&WebhookEntry| self.closed.iter().any(|closed| closed.name == entry.name);
        match (kind, mode) {
            (ConfigurationKind::Mutating, _) => self.mutating.clone(),
            (_, FailureMode::Open) => self.validating.clone(),
            (_, FailureMode::Guarded) => [&self.validating[..], &self.guards].concat(),
            (_, FailureMode::Closed) => {
                let others = self.validating.iter().filter(|entry| !is_replaced(entry));
                self.closed.iter().chain(others).cloned().collect()
            }
        }
    }
}

impl RegistrationInputs<'_> {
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

    fn checked(&self, is_closed: bool) -> Vec<Group<'_>> {
        groups(Sent::all(self.policy, Hook::Check, is_closed), |sent| {
            groups::for_checks(sent.kind, sent.operations)
        })
    }

    fn checks(&self, groups: &[Group]) -> Vec<WebhookEntry> {
        let entries = groups
            .iter()
            .flat_map(|(group, kinds)| self.checks_of(group, kinds));
        let mut entries = Vec::from_iter(entries);
        number_repeats(&mut entries);
        entries
    }

    /// One entry, or more if a condition would be too long for the API server.
    fn checks_of(&self, group: &'static str, kinds: &[Sent]) -> Vec<WebhookEntry> {
        let match_conditions = conditions::checks(self.policy, kinds);
        let mut lengths = match_conditions.iter().map(|one| one.expression.len());
        if kinds.len() > 1 && lengths.any(|length| length > LONGEST_CONDITION) {
            let halves = kinds.chunks(kinds.len().div_ceil(2));
            return halves
                .flat_map(|half| self.checks_of(group, half))
                .collect();
        }
        vec![WebhookEntry {
            rules: rules(
                self.served_versions,
                kinds.iter().map(|sent| (sent.kind, sent.operations)),
            ),
            match_conditions,
            ..self.entry(
                &name_for(group, VALIDATING_ENTRY),
                "/validate",
                CHECK_SECONDS,
            )
        }]
    }

    fn guards(&self) -> Vec<WebhookEntry> {
        let lacking = |key: &Option<String>| {
            Vec::from_iter(key.iter().map(|key| term(key, "DoesNotExist", &[])))
        };
        let entry = |name: String| self.entry(&name, GUARD_ROUTE, CHECK_SECONDS);
        let entries = guards::all(self.policy)
            .into_iter()
            .map(|(group, guard)| WebhookEntry {
                rules: rules(self.served_versions, guard.kinds.iter().copied()),
                match_conditions: guards::conditions(self.policy, &guard),
                namespace_selector: selector(
                    [vec![self.not_exempt()], lacking(&guard.namespace_lacks)].concat(),
                ),
                object_selector: selector(lacking(&guard.object_lacks)),
                ..entry(guard_name(&guard.mistake, group))
            });
        let mut entries = Vec::from_iter(entries);
        // The mode is read from the entries, so there must be one even if no rule refuses.
        if entries.is_empty() {
            entries.push(entry(guard_name("nothing", "")));
        }
        number_repeats(&mut entries);
        entries
    }

    /// `pod_updates` are those that no validating entry checks.
    fn additions(&self, pod_updates: Option<&[Sent]>) -> Vec<WebhookEntry> {
        let groups = groups(Sent::for_additions(self.policy), |sent| {
            groups::for_additions(sent.kind, sent.operations)
        });
        let entries = groups.iter().map(|(group, kinds)| {
            let (name, path, match_conditions) = match pod_updates {
                Some(checked) if *group == POD_UPDATES => (
                    POD_UPDATE_ENTRY.to_owned(),
                    POD_UPDATE_ROUTE,
                    conditions::checks_or_additions(self.policy, checked, kinds),
                ),
                _ => (
                    name_for(group, OWNERSHIP_ENTRY),
                    "/mutate",
                    conditions::additions(kinds),
                ),
            };
            WebhookEntry {
                rules: rules(
                    self.served_versions,
                    kinds.iter().map(|sent| (sent.kind, sent.operations)),
                ),
                match_conditions,
                ..self.entry(&name, path, ADDITION_SECONDS)
            }
        });
        let mut entries = Vec::from_iter(entries);
        number_repeats(&mut entries);
        entries
    }

    /// They have no `objectSelector`: a Binding has no labels to select.
    fn deliveries(&self) -> Vec<WebhookEntry> {
        let kinds = Sent::all(self.policy, Hook::Placement, false);
        if kinds.is_empty() {
            return Vec::new();
        }
        let creates = |resources| vec![rule(&["CREATE"], "", &["v1"], resources)];
        let among = |namespaces, operator| {
            selector(vec![
                namespaces,
                term(REQUIRE_NODE_LABELS_LABEL, operator, &["true"]),
            ])
        };
        let usual = self.with_delivery().map(|namespaces| WebhookEntry {
            rules: creates(&["pods/binding", "bindings"]),
            namespace_selector: among(namespaces, "NotIn"),
            ..self.entry(DELIVERY_ENTRY, "/mutate", BINDING_SECONDS)
        });
        let required = WebhookEntry {
            rules: creates(&["pods", "pods/binding", "bindings"]),
            namespace_selector: among(self.not_exempt(), "In"),
            match_conditions: conditions::placement(&kinds),
            ..self.entry(
                REQUIRED_DELIVERY_ENTRY,
                REQUIRE_NODE_LABELS_ROUTE,
                CHECK_SECONDS,
            )
        };
        usual.into_iter().chain([required]).collect()
    }

    /// None if the policy leaves no namespace.
    fn with_delivery(&self) -> Option<LabelSelectorRequirement> {
        let Some(named) = &self.policy.file.node_labels.namespaces else {
            return Some(self.not_exempt());
        };
        let names = named.iter().map(|name| &**name);
        let names = Vec::from_iter(names.filter(|name| !self.policy.exempts_namespace(name)));
        (!names.is_empty()).then(|| term(NAMESPACE_NAME_LABEL, "In", &names))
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
