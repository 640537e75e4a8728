//! What a rule states about itself. Field selection, caches, metric labels and webhook entries are
//! all derived from that.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::facts::Need;
use super::finding::Findings;
use super::guard::Guard;
use super::subject::Subject;
use crate::cel::{Expr, Watch};
use crate::kinds::Kind;
use crate::object::path::PathPattern;

/// `Self` holds the rule's settings.
pub trait Rule {
    /// As findings and metrics show it.
    fn name(&self) -> &'static str;

    fn action(&self) -> Action;

    /// Settings that are valid, but probably not what their author wants.
    fn setting_warnings(&self) -> Vec<String> {
        Vec::new()
    }

    /// Kinds that it applies to besides the targets.
    fn other_kinds(&self) -> Vec<Kind> {
        Vec::new()
    }

    /// Without an interest the rule does not run there, in the server or anywhere else.
    fn interest(&self, hook: Hook, kind: &Kind) -> Option<Interest>;

    /// What the API server can tell by itself that `check` would refuse, in objects of `kinds`.
    fn guards<'k>(&self, kinds: &[&'k Kind]) -> Vec<Guard<'k>>;

    /// What its settings keep those from refusing.
    fn guard_warnings(&self) -> Vec<String> {
        Vec::new()
    }

    /// Lists that only this rule reads, each with some text without which it holds nothing of interest.
    fn marks(&self, _: &Kind) -> Vec<(PathPattern, &'static str)> {
        Vec::new()
    }

    /// The facts that it asks for. Caches and the chart's rights follow from these.
    fn needs(&self) -> Vec<Need>;

    /// For [`Hook::Check`].
    fn check(&self, subject: &Subject, findings: &mut Findings);

    /// For the other hooks.
    fn add(&self, _: Hook, _: &Subject, _: &mut Findings) -> Additions {
        Additions::default()
    }

    /// For `audit`: what a stored object would have been given, and lacks.
    fn missed(&self, _: Hook, _: &Subject, _: &mut Findings) {}

    /// YAML that a test runs through the rule, and through a real API server.
    fn examples(&self) -> &'static str;
}

/// When a rule may run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hook {
    /// On a create or an update, which it may refuse.
    Check,
    /// Before that, to add to the object's metadata. It always fails open.
    Add,
    /// Once a Pod's node is known: on its Binding, or on a Pod that is created with a `nodeName`.
    /// No user is exempt, since the scheduler binds everybody's Pods.
    Placement,
}

/// What a rule needs of one kind at one hook. The API server calls doorward only for what is named
/// here, so that must cover each write in which the rule would add or find something new.
pub struct Interest {
    /// All that it reads, apart from the metadata that every rule gets.
    pub fields: Vec<PathPattern>,
    pub on_create: Expr,
    pub on_update: Expr,
    /// More creates, which the mode `closed` does not take on trust.
    pub if_closed: Expr,
    pub watches: Vec<Watch>,
}

impl Interest {
    /// Without any call yet.
    pub fn reading(fields: impl IntoIterator<Item = PathPattern>) -> Self {
        Self {
            fields: fields.into_iter().collect(),
            on_create: Expr::NEVER,
            on_update: Expr::NEVER,
            if_closed: Expr::NEVER,
            watches: Vec::new(),
        }
    }

    pub fn on_create(self, on_create: Expr) -> Self {
        Self { on_create, ..self }
    }

    pub fn on_update(self, on_update: Expr) -> Self {
        Self { on_update, ..self }
    }

    pub fn watching(mut self, watches: impl IntoIterator<Item = Watch>) -> Self {
        self.watches.extend(watches);
        self
    }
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

/// To the object's own metadata.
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
