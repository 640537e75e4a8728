//! The policy's `nodeLabels`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::object::checked::NamespaceName;
use crate::object::names::is_label_key;
use crate::rules::Action;
use crate::rules::pattern::Pattern;

/// Which node labels a workload may see.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NodeLabels {
    pub action: Action,
    /// Regular expressions, each matched against a whole key. None exposes nothing.
    pub exposed: Vec<Pattern>,
    /// Deliver only in these namespaces, and in those that require node labels. By default in all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespaces: Option<Vec<NamespaceName>>,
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
            namespaces: None,
        }
    }
}

impl NodeLabels {
    pub fn exposes(&self, key: &str) -> bool {
        is_label_key(key) && self.exposed.iter().any(|pattern| pattern.matches(key))
    }

    /// Whether `key` is taken to be a node's. A pattern such as `.*` exposes it, but does not tell.
    pub fn is_known(&self, key: &str) -> bool {
        self.exposes(key) && self.known_prefixes().any(|prefix| key.starts_with(&prefix))
    }

    pub fn known_prefixes(&self) -> impl Iterator<Item = String> {
        self.exposed
            .iter()
            .map(Pattern::spelt_out_start)
            .filter(|prefix| !prefix.is_empty())
    }
}
