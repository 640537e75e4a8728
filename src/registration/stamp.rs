//! The annotation in which a replica says what it wrote.
//!
//! Replicas of different versions read each other's stamps, so no field, and not the way that
//! `entries` is computed, may change.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};
use serde::{Deserialize, Serialize};

use super::configuration::{Configuration, FailurePolicy, WebhookEntry};
use super::entries::DesiredWebhooks;
use super::names::{REQUIRED_DELIVERY_ENTRY, VALIDATING_ENTRY, keeps_disks};
use crate::admission::mode::FailureMode;
use crate::object::Labels;
use crate::text::short_digest;

pub const STAMP_ANNOTATION: &str = "doorward.dev/registration";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Stamp {
    /// The digest of the entries as written.
    entries: String,
    /// The digest of all that the writer wants. Its probe answers carry it too.
    pub wants: String,
    /// The writer's `--failure-mode`, unless `flag` has that.
    failure_mode: FailureMode,
    /// A stamp that 0.2 stored beside guards has the writer's `--failure-mode` here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    flag: Option<FailureMode>,
    /// The writer's `--object-labels`, which `doctor` needs for its probe.
    #[serde(default, skip_serializing_if = "Labels::is_empty")]
    pub object_labels: Labels,
    /// The `namespaceSelector` terms that are the writer's. Any others are somebody else's.
    pub terms: Vec<LabelSelectorRequirement>,
}

impl Stamp {
    pub fn of(configuration: &Configuration) -> Option<Self> {
        serde_json::from_str(configuration.annotation(STAMP_ANNOTATION)?).ok()
    }

    /// `entries` hold none of other people's terms yet.
    pub fn new(desired: &DesiredWebhooks, entries: &[WebhookEntry]) -> Self {
        let mut terms = Vec::new();
        for term in entries.iter().flat_map(terms_of) {
            if !terms.contains(term) {
                terms.push(term.clone());
            }
        }
        Self {
            entries: digest(&essence(entries, &terms)),
            wants: desired.digest.clone(),
            failure_mode: desired.failure_mode,
            flag: None,
            object_labels: desired.object_labels.clone(),
            terms,
        }
    }

    /// The writer's `--failure-mode`.
    pub fn configured(&self) -> FailureMode {
        self.flag.unwrap_or(self.failure_mode)
    }

    /// The digest has the validating entries' failure policy from when they were written. The switch
    /// may have changed that since, so either one will do.
    pub fn describes(&self, entries: &[WebhookEntry]) -> bool {
        let mut entries = essence(entries, &self.terms);
        [FailurePolicy::Ignore, FailurePolicy::Fail]
            .into_iter()
            .any(|policy| {
                for entry in entries
                    .iter_mut()
                    .filter(|entry| entry.name != VALIDATING_ENTRY)
                {
                    if entry.is_validating() {
                        entry.failure_policy = policy;
                    } else if entry.is_guard() {
                        entry.failure_policy = FailurePolicy::Fail;
                    }
                }
                self.entries == digest(&entries)
            })
    }
}

pub fn terms_of(entry: &WebhookEntry) -> &[LabelSelectorRequirement] {
    entry
        .namespace_selector
        .match_expressions
        .as_deref()
        .unwrap_or_default()
}

/// Leaves out what any replica keeps up to date, and what belongs to other managers.
fn essence(entries: &[WebhookEntry], own_terms: &[LabelSelectorRequirement]) -> Vec<WebhookEntry> {
    let mut entries = entries.to_vec();
    for entry in &mut entries {
        let own = own_terms
            .iter()
            .filter(|term| terms_of(entry).contains(term))
            .cloned();
        entry.namespace_selector = LabelSelector {
            match_expressions: Some(own.collect()),
            match_labels: None,
        };
        entry.client_config.ca_bundle = None;
        if [VALIDATING_ENTRY, REQUIRED_DELIVERY_ENTRY].contains(&entry.name.as_str()) {
            entry.failure_policy = FailurePolicy::Ignore;
        } else if keeps_disks(&entry.name) {
            // Unlike other guards, these are written in `open` too.
            entry.failure_policy = FailurePolicy::Fail;
        }
    }
    entries
}

fn digest(entries: &[WebhookEntry]) -> String {
    short_digest(&serde_json::to_vec(entries).unwrap_or_default())
}
