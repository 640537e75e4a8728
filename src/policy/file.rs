//! The policy as people write it. The doc comments become the JSON Schema's descriptions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::target::Target;
use crate::object::checked::{LabelKey, LabelValue, NamespaceName};
use crate::object::path::PathPattern;
use crate::rules::pattern::Pattern;

/// What doorward checks and which labels it adds. Every key is optional.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[schemars(title = "doorward policy")]
pub struct PolicyFile {
    api_version: ApiVersion,
    kind: PolicyKind,
    #[serde(deserialize_with = "or_default")]
    pub exempt: Exempt,
    #[serde(deserialize_with = "or_default")]
    pub node_labels: NodeLabels,
    #[serde(deserialize_with = "or_default")]
    pub volume_claims: VolumeClaims,
    #[serde(deserialize_with = "or_default")]
    pub ownership: Ownership,
    /// Kinds to cover besides the built-in ones.
    #[serde(deserialize_with = "or_default")]
    pub targets: Vec<Target>,
}

/// What has all its lines commented out is null. That is only an error where it could mean
/// either "none" or "the defaults".
fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    from: D,
) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
enum ApiVersion {
    #[default]
    #[serde(rename = "doorward.dev/v1")]
    V1,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
enum PolicyKind {
    #[default]
    Policy,
}

/// Requests that are neither checked nor labelled.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Exempt {
    /// kube-system and doorward's own namespace always are.
    #[serde(deserialize_with = "or_default")]
    pub namespaces: Vec<NamespaceName>,
    /// Whole user names, such as `system:serviceaccount:velero:velero`.
    #[serde(deserialize_with = "or_default")]
    pub users: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    pub groups: Vec<String>,
}

/// What a violation leads to.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    #[default]
    Deny,
    Warn,
    // Helm and kustomize read YAML 1.1, and so rewrite an unquoted `off`.
    #[serde(alias = "false")]
    Off,
}

/// Which node labels a workload may see.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NodeLabels {
    pub action: Action,
    /// Regular expressions, each matched against a whole key. None exposes nothing.
    pub exposed: Vec<Pattern>,
}

impl Default for NodeLabels {
    fn default() -> Self {
        let patterns = [
            r"topology\.kubernetes\.io/.*",
            r"failure-domain\.beta\.kubernetes\.io/.*",
        ];
        Self {
            action: Action::Deny,
            exposed: patterns
                .iter()
                .flat_map(|p| Pattern::try_from(p.to_string()))
                .collect(),
        }
    }
}

/// Checks on volume claim templates.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct VolumeClaims {
    pub action: Action,
    /// Refuse a larger size when the storage class cannot expand.
    pub check_expansion: bool,
    /// Fields of a claim that are newer than doorward, such as `spec.someNewField`.
    #[serde(deserialize_with = "or_default")]
    pub known_fields: Vec<PathPattern>,
}

impl Default for VolumeClaims {
    fn default() -> Self {
        Self {
            action: Action::Deny,
            check_expansion: true,
            known_fields: Vec::new(),
        }
    }
}

/// Labels that say who owns an object.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Ownership {
    /// When given, replaces the default labels.
    pub labels: BTreeMap<LabelKey, LabelRule>,
    /// Label Secrets too. The API server then sends their contents to doorward.
    pub secrets: bool,
}

impl Default for Ownership {
    fn default() -> Self {
        use LabelSource::{Creator, Namespace, Owner, ServiceAccount};
        let labels = [
            ("doorward.dev/created-by", [Owner, Creator]),
            ("doorward.dev/managed-by", [ServiceAccount, Owner]),
            ("doorward.dev/part-of", [Owner, Namespace]),
        ];
        let labels = labels.into_iter().filter_map(|(key, from)| {
            let rule = LabelRule {
                from: from.into(),
                ..LabelRule::default()
            };
            Some((key.to_owned().try_into().ok()?, rule))
        });
        Self {
            labels: labels.collect(),
            secrets: false,
        }
    }
}

/// Where one label's value comes from.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LabelRule {
    /// The first source that has a value gives it.
    pub from: Vec<LabelSource>,
    /// Used when no source has a value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<LabelValue>,
    /// Refuse an object that ends up without the label.
    pub required: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum LabelSource {
    /// That label on the object's controller, up the chain.
    Owner,
    /// That label on the Namespace.
    Namespace,
    /// The requesting user.
    Creator,
    /// The requesting service account's name.
    ServiceAccount,
}
