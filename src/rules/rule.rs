//! What a rule states about itself. Field selection, caches, metric labels and webhook entries are
//! all derived from that.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::facts::Need;
use super::finding::Findings;
use super::guard::Guard;
use super::interest::{Hook, Interest};
use super::subject::Subject;
use crate::kinds::Kind;

/// `Self` holds the rule's settings.
pub trait Rule {
    /// Findings and metrics show this name.
    fn name(&self) -> &'static str;

    fn action(&self) -> Action;

    /// Names the settings that are valid, but probably not what their author wants.
    fn setting_warnings(&self) -> Vec<String> {
        Vec::new()
    }

    /// Gives the kinds that it applies to besides the targets.
    fn other_kinds(&self) -> Vec<Kind> {
        Vec::new()
    }

    /// Without an interest the rule does not run, in the server or anywhere else.
    fn interests(&self, kind: &Kind) -> Vec<Interest>;

    /// Gives the facts that it asks for. Caches and the chart's rights follow from these.
    fn needs(&self) -> Vec<Need>;

    /// Runs at [`Hook::Check`].
    fn check(&self, subject: &Subject, findings: &mut Findings);

    /// Runs at [`Hook::Add`] and [`Hook::Placement`].
    fn add(&self, _: Hook, _: &Subject, _: &mut Findings) -> Additions {
        Additions::default()
    }

    /// Runs at [`Hook::Audit`].
    fn audit(&self, _: &Subject, _: &mut Findings) {}

    /// Gives what the API server can tell by itself that `check` would refuse, in objects of `kinds`.
    fn guards<'k>(&self, _kinds: &[&'k Kind]) -> Vec<Guard<'k>> {
        Vec::new()
    }

    /// Names what its settings keep the guards from refusing.
    fn guard_warnings(&self) -> Vec<String> {
        Vec::new()
    }

    /// Gives the YAML that a test runs through the rule, and through a real API server.
    fn examples(&self) -> &'static str;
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

/// What a rule adds to the object's own metadata.
#[derive(Debug, Default, PartialEq)]
pub struct Additions {
    pub labels: Vec<Addition>,
    pub annotations: Vec<Addition>,
    /// The labels that the API server copied from a Job's template go, so that it copies them again.
    pub resets_labels: bool,
}

/// A label or an annotation to set on the object's own metadata.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Addition {
    pub key: String,
    pub value: String,
}

impl Addition {
    pub fn new(key: impl Into<String>, value: impl Into<String>) -> Self {
        Self {
            key: key.into(),
            value: value.into(),
        }
    }
}
