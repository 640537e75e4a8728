//! What a rule wants of one kind. When the API server calls doorward is derived from that.

use crate::cel::{Expr, changes};
use crate::kinds::Kind;
use crate::object::path::PathPattern;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Operation {
    Create,
    Update,
    Delete,
}

impl Operation {
    pub const ALL: [Self; 3] = [Self::Create, Self::Update, Self::Delete];

    pub fn name(self) -> &'static str {
        match self {
            Self::Create => "CREATE",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
        }
    }
}

/// When a rule may run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hook {
    /// It may refuse the write.
    Check,
    /// It may add to the object's metadata before that. This always fails open.
    Add,
    /// A Pod's node is known, on its Binding or because it is created with a `nodeName`.
    /// No user is exempt, since the scheduler binds everybody's Pods.
    Placement,
    /// `audit` asks what else is wrong with a stored object, which it takes for a create, or for a
    /// delete if it is Terminating.
    Audit,
}

/// A rule runs for each write that one of its interests names, and is given the fields of them all.
pub struct Interest {
    pub hook: Hook,
    pub operations: &'static [Operation],
    /// This is empty for the object itself.
    pub subresource: &'static str,
    /// Only an object that has this label, with the value `true`, is worth a call.
    pub label: Option<&'static str>,
    pub fields: Vec<Field>,
    /// Without this, the condition is derived from the fields.
    condition: Option<Expr>,
}

impl Interest {
    /// The API server calls for every such write.
    pub fn new(hook: Hook, operations: &'static [Operation]) -> Self {
        Self {
            hook,
            operations,
            subresource: "",
            label: None,
            fields: Vec::new(),
            condition: Some(Expr::ALWAYS),
        }
    }

    pub fn of_subresource(self, subresource: &'static str) -> Self {
        Self {
            subresource,
            ..self
        }
    }

    /// The API server tests a label without CEL, so the other objects' writes cost nothing.
    pub fn labelled(self, key: &'static str) -> Self {
        Self {
            label: Some(key),
            ..self
        }
    }

    /// The API server calls if a write adds, changes or removes one of these fields.
    pub fn reading(mut self, fields: impl IntoIterator<Item: Into<Field>>) -> Self {
        self.fields.extend(fields.into_iter().map(Into::into));
        self.condition = None;
        self
    }

    /// The API server calls if `condition` holds, whatever becomes of the fields. That is for
    /// a rule that acts on what an object lacks, and for fields that only word a finding.
    pub fn only_when(mut self, condition: Expr) -> Self {
        self.condition = Some(condition);
        self
    }
}

/// Gives the tests of which any one makes the API server call for `interests`.
pub fn reasons_to_call(kind: &Kind, operation: Operation, interests: &[&Interest]) -> Vec<Expr> {
    let derived = interests.iter().filter(|one| one.condition.is_none());
    let is_pod_update = kind.is("", "Pod") && operation == Operation::Update;
    // Each condition slows the many updates of Pods, which cannot change these.
    let is_immutable = |field: &&Field| {
        let mut names = field.path.fields();
        is_pod_update
            && names.next() == Some("spec")
            && names.any(|name| matches!(name, "volumes" | "env"))
    };
    let fields = derived.flat_map(|one| &one.fields);
    let fields = fields.filter(|field| !is_immutable(field));
    let mut reasons = changes(kind, fields.map(|field| (&field.path, &field.only_if)));
    reasons.extend(interests.iter().filter_map(|one| one.condition.clone()));
    reasons.retain(|reason| *reason != Expr::NEVER);
    reasons
}

/// A part of an object that a rule reads.
pub struct Field {
    pub path: PathPattern,
    /// A value `x` that fails this test is not worth a call. Most fields have none.
    pub only_if: Expr,
    /// A review without this text has nothing of interest in the field, which then is not parsed.
    pub mark: Option<&'static str>,
}

impl Field {
    pub fn only_if(path: PathPattern, only_if: Expr) -> Self {
        Self {
            path,
            only_if,
            mark: None,
        }
    }
}

impl From<PathPattern> for Field {
    fn from(path: PathPattern) -> Self {
        Self::only_if(path, Expr::ALWAYS)
    }
}

impl From<&str> for Field {
    fn from(path: &str) -> Self {
        PathPattern::of(path).into()
    }
}
