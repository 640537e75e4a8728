//! The entries that a policy calls for, with every default spelled out as the API server would.

use std::collections::BTreeMap;

use k8s_openapi::api::admissionregistration::v1::{
    MatchCondition, ServiceReference, WebhookClientConfig,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelectorRequirement;

use super::configuration::{ConfigurationKind, FailurePolicy, WebhookEntry};
use super::groups::{self, LONGEST_CONDITION, POD_UPDATES, groups, in_parts};
use super::names::{
    DELETIONS_ENTRY, DELIVERY_ENTRY, OWNERSHIP_ENTRY, POD_UPDATE_ENTRY, PROBE_ENTRY,
    REQUIRED_DELIVERY_ENTRY, VALIDATING_ENTRY, guard_name, name_for, number_repeats,
};
use super::scope::{rule, rules, selector, strings, term};
use super::writes::MatchedWrites;
use super::{conditions, guards, trash};
use crate::admission::Route;
use crate::admission::mode::FailureMode;
use crate::kinds::Kind;
use crate::object::Labels;
use crate::object::keys::{PROBE_LABEL, REQUIRE_NODE_LABELS_LABEL};
use crate::policy::Policy;
use crate::rules::Hook;
use crate::text::short_digest;

/// This label on the probe's ConfigMap tells apart two installations that share a namespace.
pub const INSTANCE_LABEL: &str = "doorward.dev/instance";
pub const PROBE_SECONDS: u8 = 2;
const ADDITION_SECONDS: u8 = 2;
const CHECK_SECONDS: u8 = 3;
/// In a burst the API server itself takes seconds to make its call. The scheduler binds Pods side by
/// side, so no other Pod waits for this one.
const BINDING_SECONDS: u8 = 10;
/// The API server sets this label, so a namespace's owner cannot.
const NAMESPACE_NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// Where the API server should call.
#[derive(Debug, Clone)]
pub enum Destination {
    Service,
    /// This has no slash at its end.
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
    /// The served versions are found by their API group.
    pub served_versions: &'a BTreeMap<String, Vec<String>>,
    /// Without the right to patch volumes, the trash must not delay their deletion.
    pub may_hold_volumes: bool,
}

/// The entries without `caBundle` and the switchable failure policies, which all replicas agree on.
#[derive(Debug, Clone, PartialEq)]
pub struct DesiredWebhooks {
    mutating: Vec<WebhookEntry>,
    validating: Vec<WebhookEntry>,
    /// In the mode `closed`, these join the validating entries.
    closed: Vec<WebhookEntry>,
    /// In the mode `guarded`, these follow the validating entries.
    pub guards: Vec<WebhookEntry>,
    pub failure_mode: FailureMode,
    pub object_labels: Labels,
    pub digest: String,
}

impl DesiredWebhooks {
    pub fn new(inputs: &RegistrationInputs) -> Self {
        let checked = MatchedWrites::all(inputs.policy, Hook::Check).into_iter();
        let (deletions, checked): (Vec<_>, Vec<_>) = checked.partition(MatchedWrites::is_deletion);
        // Most clusters have few of the catalog's operators, and the others' conditions would take
        // the API server a second to compile. So a new CRD's writes are all sent at first.
        let (checked, mut unserved): (Vec<_>, _) =
            (checked.into_iter()).partition(|writes| inputs.is_spelt_out(writes.kind));
        unserved.iter_mut().for_each(MatchedWrites::send_all);
        let mut checked = groups(checked, groups::for_checks);
        let has_one_call = inputs.policy.has_one_call_for_pod_updates();
        let pod_updates = has_one_call.then(|| checked.remove(POD_UPDATES)).flatten();
        let mut mutating = vec![inputs.probe()];
        mutating.extend(inputs.deliveries());
        mutating.extend(inputs.additions(pod_updates.as_deref()));
        for entry in &mut mutating {
            entry.reinvocation_policy = Some("Never".to_owned());
        }
        // The mode is read from the entries and new ones start from this one, so it is always there.
        checked.entry("").or_default();
        let mut validating = inputs.checks(
            VALIDATING_ENTRY,
            checked
                .into_iter()
                .chain(groups(unserved, groups::for_checks)),
        );
        validating.extend(inputs.checks(DELETIONS_ENTRY, groups(deletions, groups::for_deletions)));
        if inputs.may_hold_volumes {
            let entry = |name: &str, seconds| inputs.entry(name, Route::TRASH.path, seconds);
            validating.extend(trash::entries(&inputs.policy.file.trash, entry));
        }
        let pod_updates = pod_updates.map(|writes| (POD_UPDATES, writes));
        let (mut closed, guards) = (
            inputs.checks(VALIDATING_ENTRY, pod_updates),
            inputs.guards(),
        );
        closed.extend(guards.iter().filter(|it| it.is_for_deletions()).cloned());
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
        match (kind, mode) {
            (ConfigurationKind::Mutating, _) => self.mutating.clone(),
            (_, FailureMode::Open) => self.validating.clone(),
            (_, FailureMode::Guarded) => [&self.validating[..], &self.guards].concat(),
            (_, FailureMode::Closed) => [&self.validating[..], &self.closed].concat(),
        }
    }
}

impl RegistrationInputs<'_> {
    fn is_spelt_out(&self, kind: &Kind) -> bool {
        let is_of_catalog = kind.is_target && !kind.is_declared && !kind.is_built_in();
        !is_of_catalog || self.served_versions.contains_key(&kind.group)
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

    fn checks<'k>(
        &self,
        name: &str,
        groups: impl IntoIterator<Item = (&'static str, Vec<MatchedWrites<'k>>)>,
    ) -> Vec<WebhookEntry> {
        let entries = groups.into_iter().flat_map(|(group, writes)| {
            let label = writes.first().and_then(|it| it.label);
            let entry = WebhookEntry {
                object_selector: selector(having(label)),
                ..self.entry(&name_for(group, name), Route::VALIDATE.path, CHECK_SECONDS)
            };
            self.entries_for(&writes, &entry, &|writes| {
                conditions::checks(self.policy, writes, &[])
            })
        });
        number_repeats(entries)
    }

    /// Gives one entry, or several if a condition would be long.
    fn entries_for(
        &self,
        writes: &[MatchedWrites],
        entry: &WebhookEntry,
        conditions: &dyn Fn(&[MatchedWrites]) -> Vec<MatchCondition>,
    ) -> Vec<WebhookEntry> {
        let kinds = Vec::from_iter(writes.chunk_by(|a, b| std::ptr::eq(a.kind, b.kind)));
        in_parts(&kinds, &|kinds| {
            let mut writes = kinds.concat();
            let mut match_conditions = conditions(&writes);
            let length = conditions::longest(&match_conditions);
            if length > LONGEST_CONDITION {
                writes.iter_mut().for_each(MatchedWrites::send_all);
                match_conditions = conditions(&writes);
            }
            let writes = writes
                .iter()
                .map(|it| (it.kind, it.subresource, it.operation));
            let entry = WebhookEntry {
                rules: rules(self.served_versions, writes),
                match_conditions,
                ..entry.clone()
            };
            (length, entry)
        })
    }

    fn guards(&self) -> Vec<WebhookEntry> {
        let lacking = |key: &Option<String>| {
            Vec::from_iter(key.iter().map(|key| term(key, "DoesNotExist", &[])))
        };
        let entry = |name: String| self.entry(&name, Route::GUARD.path, CHECK_SECONDS);
        let entries =
            guards::all(self.policy)
                .into_iter()
                .map(|(group, guard, match_conditions)| WebhookEntry {
                    rules: rules(self.served_versions, guard.writes()),
                    match_conditions,
                    namespace_selector: selector(
                        [vec![self.not_exempt()], lacking(&guard.namespace_lacks)].concat(),
                    ),
                    object_selector: selector(
                        [lacking(&guard.object_lacks), having(guard.object_has)].concat(),
                    ),
                    ..entry(guard_name(&guard.mistake, group))
                });
        let mut entries = Vec::from_iter(entries);
        // The mode is read from the entries, so there must be one even if no rule refuses.
        if !entries.iter().any(WebhookEntry::guards_a_rule) {
            entries.push(entry(guard_name("nothing", "")));
        }
        number_repeats(entries)
    }

    /// `pod_updates` are those that no validating entry checks.
    fn additions(&self, pod_updates: Option<&[MatchedWrites]>) -> Vec<WebhookEntry> {
        let added_to = MatchedWrites::for_additions(self.policy);
        let entries = groups(added_to, groups::for_additions).into_iter();
        number_repeats(entries.flat_map(|(group, writes)| match pod_updates {
            Some(checked) if group == POD_UPDATES => {
                let entry = self.entry(POD_UPDATE_ENTRY, Route::POD_UPDATES.path, ADDITION_SECONDS);
                self.entries_for(&writes, &entry, &|added_to| {
                    conditions::checks(self.policy, checked, added_to)
                })
            }
            _ => {
                let name = name_for(group, OWNERSHIP_ENTRY);
                let entry = self.entry(&name, Route::MUTATE.path, ADDITION_SECONDS);
                self.entries_for(&writes, &entry, &conditions::additions)
            }
        }))
    }

    /// These entries have no `objectSelector`: a Binding has no labels to select.
    fn deliveries(&self) -> Vec<WebhookEntry> {
        let mut pods = MatchedWrites::all(self.policy, Hook::Placement);
        pods.retain(|writes| writes.kind.is("", "Pod"));
        if pods.is_empty() {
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
            ..self.entry(DELIVERY_ENTRY, Route::MUTATE.path, BINDING_SECONDS)
        });
        let required = WebhookEntry {
            rules: creates(&["pods", "pods/binding", "bindings"]),
            namespace_selector: among(self.not_exempt(), "In"),
            match_conditions: conditions::placement(&pods),
            ..self.entry(
                REQUIRED_DELIVERY_ENTRY,
                Route::REQUIRE_NODE_LABELS.path,
                CHECK_SECONDS,
            )
        };
        usual.into_iter().chain([required]).collect()
    }

    /// Gives nothing if the policy leaves no namespace.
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

fn having(label: Option<&str>) -> Vec<LabelSelectorRequirement> {
    Vec::from_iter(label.map(|key| term(key, "In", &["true"])))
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
