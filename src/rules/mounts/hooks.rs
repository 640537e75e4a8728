//! A claim that its release tool deletes and makes again.

use crate::object::field::FieldPath;
use crate::object::json::Json;
use crate::object::keys::HOOK_ANNOTATIONS;
use crate::object::metadata::annotation;
use crate::rules::Subject;
use crate::rules::finding::Finding;

pub fn check(subject: &Subject) -> Option<Finding> {
    let key = hook_of(subject.object).filter(|_| subject.kind.is_claim())?;
    subject
        .old
        .is_none_or(|old| hook_of(old).is_none())
        .then(|| {
            Finding::warning(
                FieldPath::new("metadata.annotations").key(key),
                "the claim is a hook, so it is deleted with its data each time that the hook runs",
                "make it an ordinary object of the release, unless it is scratch space",
            )
            .blaming_key()
        })
}

/// A test's claim is meant to go, and Argo CD applies nothing that says `Skip`.
fn hook_of(claim: &Json) -> Option<&'static str> {
    let runs = |phase: &str| !matches!(phase.trim(), "" | "Skip") && !phase.contains("test");
    let mut keys = HOOK_ANNOTATIONS.into_iter();
    keys.find(|key| annotation(claim, key).is_some_and(|phases| phases.split(',').any(runs)))
}
