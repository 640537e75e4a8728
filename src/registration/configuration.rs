//! Validating and mutating webhook configurations, as one type.

use k8s_openapi::api::admissionregistration::v1::{
    MatchCondition, RuleWithOperations, WebhookClientConfig,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use serde::{Deserialize, Serialize};

use super::address::Address;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ConfigurationKind {
    Mutating,
    Validating,
}

impl ConfigurationKind {
    pub const BOTH: [Self; 2] = [Self::Mutating, Self::Validating];

    pub fn name(self) -> &'static str {
        match self {
            Self::Mutating => "MutatingWebhookConfiguration",
            Self::Validating => "ValidatingWebhookConfiguration",
        }
    }
}

#[derive(Debug, Clone)]
pub struct Configuration {
    pub kind: ConfigurationKind,
    pub metadata: ObjectMeta,
    pub entries: Vec<WebhookEntry>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WebhookEntry {
    pub name: String,
    pub client_config: WebhookClientConfig,
    pub rules: Vec<RuleWithOperations>,
    pub failure_policy: FailurePolicy,
    pub match_policy: String,
    pub namespace_selector: LabelSelector,
    pub object_selector: LabelSelector,
    pub match_conditions: Vec<MatchCondition>,
    pub side_effects: String,
    pub timeout_seconds: i32,
    pub admission_review_versions: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reinvocation_policy: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum FailurePolicy {
    #[default]
    Fail,
    Ignore,
}

impl WebhookEntry {
    pub fn bundle(&self) -> &[u8] {
        self.client_config
            .ca_bundle
            .as_ref()
            .map_or(&[], |bundle| &bundle.0)
    }

    pub fn address(&self) -> Option<Address> {
        Address::of(&self.client_config)
    }
}

impl Configuration {
    pub fn annotation(&self, key: &str) -> Option<&str> {
        Some(self.metadata.annotations.as_ref()?.get(key)?)
    }

    pub fn entry(&self, name: &str) -> Option<&WebhookEntry> {
        self.entries.iter().find(|entry| entry.name == name)
    }
}

/// This installation's two. One that does not exist, or is being deleted, is none.
#[derive(Debug, Clone, Default)]
pub struct Configurations {
    pub mutating: Option<Configuration>,
    pub validating: Option<Configuration>,
}

impl Configurations {
    pub fn get(&self, kind: ConfigurationKind) -> Option<&Configuration> {
        match kind {
            ConfigurationKind::Mutating => self.mutating.as_ref(),
            ConfigurationKind::Validating => self.validating.as_ref(),
        }
    }

    pub fn set(&mut self, configuration: Configuration) {
        match configuration.kind {
            ConfigurationKind::Mutating => self.mutating = Some(configuration),
            ConfigurationKind::Validating => self.validating = Some(configuration),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Configuration> {
        self.mutating.iter().chain(&self.validating)
    }

    pub fn entries(&self) -> impl Iterator<Item = &WebhookEntry> {
        self.iter().flat_map(|configuration| &configuration.entries)
    }
}

/// A change to one configuration. Each is a JSON Patch, since a server-side apply would fight
/// over `namespaceSelector` and would make a deleted configuration again.
#[derive(Debug, Default)]
pub struct ConfigurationPatch {
    pub entries: Option<Vec<WebhookEntry>>,
    /// An annotation without a value is removed.
    pub annotations: Vec<(&'static str, Option<String>)>,
}

impl ConfigurationPatch {
    pub fn annotating(key: &'static str, value: Option<String>) -> Self {
        Self {
            entries: None,
            annotations: vec![(key, value)],
        }
    }
}
