//! Which rules run on one kind, and what is read of it for them.

use memchr::memmem;

use crate::kinds::Kind;
use crate::object::path::PathPattern;
use crate::object::selection::Selection;
use crate::rules::{Field, Hook, Operation, Rule, Subject};

/// Every rule is given these fields. They cause a call only for a rule that names them too.
pub fn common_fields() -> Selection {
    Selection::of(&[
        "metadata.name",
        "metadata.generateName",
        "metadata.namespace",
        "metadata.uid",
        "metadata.labels",
        "metadata.annotations",
        "metadata.ownerReferences",
        "metadata.deletionTimestamp",
    ])
}

#[derive(Debug, Clone, PartialEq)]
pub struct Coverage {
    runs: Vec<Run>,
    /// Some check reads the object's own labels.
    pub checks_labels: bool,
    pub wrong_places: Vec<PathPattern>,
    pub validate_fields: Selection,
    /// These fields are enough for a review that holds none of `marks`.
    unmarked_fields: Selection,
    marks: Vec<&'static str>,
    pub mutate_fields: Selection,
    /// Manifests and stored objects are read with the fields of every hook.
    pub all_fields: Selection,
}

/// One interest of a rule, without its fields.
#[derive(Debug, Clone, PartialEq)]
struct Run {
    rule: &'static str,
    hook: Hook,
    operations: &'static [Operation],
    subresource: &'static str,
}

impl Coverage {
    pub fn new<'a>(kind: &Kind, rules: impl Iterator<Item = &'a dyn Rule>) -> Self {
        let (mut runs, mut fields) = (Vec::new(), Vec::new());
        for rule in rules {
            for interest in rule.interests(kind) {
                let hook = interest.hook;
                runs.push(Run {
                    rule: rule.name(),
                    hook,
                    operations: interest.operations,
                    subresource: interest.subresource,
                });
                fields.extend(interest.fields.into_iter().map(|field| (hook, field)));
            }
        }
        let at = |hooks: &'static [Hook]| {
            let wanted = fields.iter().filter(|(hook, _)| hooks.contains(hook));
            wanted.map(|(_, field)| field)
        };
        let checked = || at(&[Hook::Check]);
        let labels = PathPattern::of("metadata.labels");
        let mut marks = Vec::from_iter(checked().filter_map(|field| field.mark));
        marks.dedup();
        Self {
            runs,
            checks_labels: checked().any(|field| field.path.is_within(&labels)),
            wrong_places: kind.wrong_places(),
            validate_fields: selection(checked()),
            unmarked_fields: selection(checked().filter(|field| field.mark.is_none())),
            marks,
            mutate_fields: selection(at(&[Hook::Add, Hook::Placement])),
            all_fields: selection(fields.iter().map(|(_, field)| field)),
        }
    }

    /// To search the text for a mark is quicker than to read each item of a long list.
    pub fn fields_to_validate(&self, review: &[u8]) -> &Selection {
        match self.marks.iter().any(|mark| may_hold(review, mark)) {
            true => &self.validate_fields,
            false => &self.unmarked_fields,
        }
    }

    pub fn runs(&self, rule: &dyn Rule, hook: Hook, subject: &Subject) -> bool {
        self.runs.iter().any(|run| {
            (run.rule, run.hook, run.subresource) == (rule.name(), hook, subject.subresource)
                && run.operations.contains(&subject.operation)
        })
    }

    pub fn is_audited(&self) -> bool {
        self.runs.iter().any(|run| run.hook == Hook::Audit)
    }

    pub fn is_of_writes(&self) -> bool {
        self.runs
            .iter()
            .any(|run| run.operations != [Operation::Delete])
    }

    /// Whether a rule has a use for its stored objects. A Binding, for one, is only a step in a Pod's life.
    pub fn is_of_stored_objects(&self) -> bool {
        self.runs.iter().any(|run| {
            matches!(run.hook, Hook::Check | Hook::Audit)
                && run.subresource.is_empty()
                && run.operations.contains(&Operation::Create)
        })
    }
}

/// JSON can spell any character as an escape.
fn may_hold(json: &[u8], mark: &str) -> bool {
    let holds = |part: &str| memmem::find(json, part.as_bytes()).is_some();
    let is_escaped = |byte| holds(&format!(r"\u{byte:04x}")) || holds(&format!(r"\u{byte:04X}"));
    holds(mark) || holds(r"\u") && mark.bytes().any(is_escaped)
}

/// Selects the name of every list item on the way too, which tells it in the old version.
fn selection<'a>(fields: impl Iterator<Item = &'a Field>) -> Selection {
    let mut selection = common_fields();
    for Field { path, .. } in fields {
        path.items()
            .for_each(|item| selection.keep(item.then("name").fixed_fields()));
        selection.keep(path.fixed_fields());
    }
    selection
}
