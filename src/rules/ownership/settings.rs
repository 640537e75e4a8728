//! The policy's `ownership`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::object::checked::{LabelKey, LabelValue};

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

impl Ownership {
    pub fn labels(&self) -> impl Iterator<Item = (&str, &LabelRule)> {
        self.labels.iter().map(|(key, rule)| (&**key, rule))
    }

    pub fn required(&self) -> impl Iterator<Item = &str> {
        self.labels()
            .filter(|(_, rule)| rule.required)
            .map(|(key, _)| key)
    }
}
