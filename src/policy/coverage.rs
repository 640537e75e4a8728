//! Which rules run on one kind, and what is read of it for them.

use memchr::memmem;

use crate::kinds::Kind;
use crate::object::path::PathPattern;
use crate::object::selection::Selection;
use crate::rules::{Hook, Rule};

/// What every rule gets.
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
    /// Each hook with the name of a rule that runs there.
    runs: Vec<(Hook, &'static str)>,
    /// What the checks read, as they named it.
    pub checked_paths: Vec<PathPattern>,
    pub wrong_places: Vec<PathPattern>,
    pub validate_fields: Selection,
    /// Those that are enough for a review which holds none of `marks`.
    unmarked_fields: Selection,
    marks: Vec<&'static str>,
    pub mutate_fields: Selection,
    /// Both, for manifests and stored objects.
    pub all_fields: Selection,
}

impl Coverage {
    pub fn new<'a>(kind: &Kind, rules: impl Iterator<Item = &'a dyn Rule>) -> Self {
        let (mut runs, mut checked, mut added) = (Vec::new(), Vec::new(), Vec::new());
        let mut marks = Vec::new();
        for rule in rules {
            marks.extend(rule.marks(kind));
            for hook in [Hook::Check, Hook::Add, Hook::Placement] {
                if let Some(interest) = rule.interest(hook, kind) {
                    runs.push((hook, rule.name()));
                    let paths = if hook == Hook::Check {
                        &mut checked
                    } else {
                        &mut added
                    };
                    paths.extend(interest.fields);
                }
            }
        }
        let is_unmarked = |path: &&PathPattern| !marks.iter().any(|(list, _)| path.is_within(list));
        let unmarked_fields = selection(checked.iter().filter(is_unmarked));
        let mut marks = Vec::from_iter(marks.iter().map(|(_, mark)| *mark));
        marks.dedup();
        Self {
            runs,
            wrong_places: kind.wrong_places(),
            validate_fields: selection(&checked),
            unmarked_fields,
            marks,
            mutate_fields: selection(&added),
            all_fields: selection(checked.iter().chain(&added)),
            checked_paths: checked,
        }
    }

    /// To search the text for a mark is quicker than to read each item of a long list.
    pub fn fields_to_validate(&self, review: &[u8]) -> &Selection {
        match self.marks.iter().any(|mark| may_hold(review, mark)) {
            true => &self.validate_fields,
            false => &self.unmarked_fields,
        }
    }

    pub fn runs(&self, hook: Hook, rule: &dyn Rule) -> bool {
        self.runs.contains(&(hook, rule.name()))
    }

    /// Otherwise it is a step in a Pod's life, such as a Binding.
    pub fn is_of_stored_objects(&self) -> bool {
        self.runs.iter().any(|(hook, _)| *hook != Hook::Placement)
    }
}

/// JSON can spell any character as an escape.
fn may_hold(json: &[u8], mark: &str) -> bool {
    let holds = |part: &str| memmem::find(json, part.as_bytes()).is_some();
    let is_escaped = |byte| holds(&format!(r"\u{byte:04x}")) || holds(&format!(r"\u{byte:04X}"));
    holds(mark) || holds(r"\u") && mark.bytes().any(is_escaped)
}

/// With the name of every list item on the way, which tells it in the old version.
fn selection<'a>(paths: impl IntoIterator<Item = &'a PathPattern>) -> Selection {
    let mut selection = common_fields();
    for path in paths {
        path.items()
            .for_each(|item| selection.keep(item.then("name").fixed_fields()));
        selection.keep(path.fixed_fields());
    }
    selection
}
