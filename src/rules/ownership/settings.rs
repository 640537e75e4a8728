//! The policy's `ownership`.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::kinds::Listed;
use crate::object::checked::or_default;
use crate::object::checked::{LabelKey, LabelValue};
use crate::object::keys::CREATED_BY_LABEL;
use crate::rules::pattern::Pattern;
use crate::text::{clipped, quoted};

/// Labels that say who owns an object.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Ownership {
    /// What a missing required label, or a value that is not allowed, leads to.
    pub action: Enforcement,
    /// More resources to label, as kubectl names them.
    #[serde(deserialize_with = "or_default")]
    pub kinds: Vec<Listed>,
    /// When given, replaces the default labels.
    pub labels: BTreeMap<LabelKey, LabelRule>,
    /// Label Secrets too. The API server then sends their contents to doorward.
    pub secrets: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Enforcement {
    Deny,
    Warn,
}

impl Default for Ownership {
    fn default() -> Self {
        use LabelSource::{Creator, Namespace, Owner, ServiceAccount};
        let labels = [
            (CREATED_BY_LABEL, [Owner, Creator]),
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
            action: Enforcement::Deny,
            kinds: Vec::new(),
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
    /// Refuse an object that ends up without the label, or with an empty one.
    pub required: bool,
    /// When given, refuse a value that none of these patterns matches as a whole.
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub allowed: Vec<Pattern>,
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

impl fmt::Display for LabelSource {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Owner => "its owner",
            Self::Namespace => "its namespace",
            Self::Creator => "the user's name",
            Self::ServiceAccount => "the service account's name",
        })
    }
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

impl LabelRule {
    /// Whether an object can be refused for it.
    pub fn is_checked(&self) -> bool {
        self.required || !self.allowed.is_empty()
    }

    pub fn allows(&self, value: &str) -> bool {
        let mut patterns = self.allowed.iter();
        let is_listed = self.allowed.is_empty() || patterns.any(|pattern| pattern.matches(value));
        is_listed && !(self.required && value.is_empty())
    }

    /// The end of a sentence that asks for a value.
    pub fn choices(&self) -> String {
        let patterns = Vec::from_iter(self.allowed.iter().map(Pattern::to_string));
        match patterns.is_empty() {
            true => String::new(),
            false => format!(" (allowed: {})", clipped(&patterns.join(", "), 1000)),
        }
    }

    pub fn warnings(&self, key: &str) -> Vec<String> {
        let value = self.value.iter().filter(|value| !self.allows(value));
        let value = value.map(|value| {
            let value = quoted(value);
            format!("the value {value} of {key} would be refused, so no object is given it")
        });
        let globs = self.allowed.iter().filter_map(|pattern| {
            let (written, meant) = (quoted(&pattern.to_string()), pattern.meant_as_glob()?);
            Some(format!(
                "{written}, allowed for {key}, is a regular expression; for a glob, write '{meant}'"
            ))
        });
        value.chain(globs).collect()
    }
}
