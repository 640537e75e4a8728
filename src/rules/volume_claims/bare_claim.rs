//! A PersistentVolumeClaim itself. The API server checks all of it but a size's unit and what keeps
//! it Pending, and storage drivers write it too, so few are sent.

use super::classes;
use super::report::locate;
use crate::cel::{Expr, literal};
use crate::kinds::{Kind, Slot};
use crate::object::keys::LAST_APPLIED_ANNOTATION;
use crate::object::path::PathPattern;
use crate::rules::facts::Fact;
use crate::rules::finding::Findings;
use crate::rules::volumes::NamedVolume;
use crate::rules::{Origin, Subject};

/// As the API server spells a whole number of bytes that is at least 1Mi. `1M` is less.
pub const PLAIN_SIZE: &str =
    "^([1-9][0-9]*([KMGTPE]i|[GTPE])|([2-9]|[1-9][0-9]+)M|[1-9][0-9]{7,})$";

pub fn is(kind: &Kind) -> bool {
    kind.is("", "PersistentVolumeClaim")
}

pub fn fields(kind: &Kind) -> impl Iterator<Item = PathPattern> {
    NamedVolume::FIELDS
        .iter()
        .copied()
        .filter(|_| is(kind))
        .map(PathPattern::of)
}

/// Which creates to send. None for another kind.
pub fn when(kind: &Kind) -> Option<Expr> {
    let is_doubtful = Expr::any([
        !Expr::new(format!(
            "string(object.spec.resources.requests.storage).matches('{PLAIN_SIZE}')"
        )),
        Expr::new("has(object.spec.selector)"),
        Expr::new("object.spec.?storageClassName.orValue('default') == ''"),
        // It may hold a field that the API server has dropped.
        Expr::new(format!(
            "{} in object.metadata.?annotations.orValue({{}})",
            literal(LAST_APPLIED_ANNOTATION)
        )),
    ]);
    (is(kind) && !kind.is_declared).then_some(is_doubtful)
}

/// Nearly every claim names a class, so it is looked for in the phase that fails open.
pub fn is_told_earlier(subject: &Subject) -> bool {
    is(subject.kind) && subject.origin == Origin::Review
}

pub fn warn_of_class(subject: &Subject, findings: &mut Findings) {
    // Its template was looked at, and a controller reads no warning.
    if subject.old.is_none() && !subject.user.is_kubernetes_itself() {
        for slot in &Slot::written(subject.kind, subject.object) {
            let claims = slot.claims();
            findings.extend(
                claims
                    .iter()
                    .filter_map(|claim| Some(locate(claim, classes::check(subject, claim)?))),
            );
        }
    }
}
