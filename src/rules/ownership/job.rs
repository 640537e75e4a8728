//! A Job without labels of its own gets its pod template's, `job-name` and `controller-uid` among
//! them, after the mutating webhooks have run. One added label would take them all away, so such a
//! Job holds its ownership labels in an annotation, from which its Pods inherit.

use crate::cel::{Expr, is_unchanged, literal};
use crate::kinds::Kind;
use crate::object::json::Json;
use crate::object::keys::{HELD_LABELS_ANNOTATION, LAST_APPLIED_ANNOTATION, held_labels};
use crate::object::path::PathPattern;
use crate::object::selection::Selection;
use crate::rules::{Addition, Origin, Subject};

pub fn fields(kind: &Kind) -> Vec<PathPattern> {
    let fields = [
        "metadata.managedFields[].operation",
        "metadata.managedFields[].fieldsV1.f:metadata.f:labels",
        "spec.manualSelector",
        "spec.template.metadata.labels",
    ];
    fields
        .into_iter()
        .filter(|_| is_job(kind))
        .map(PathPattern::of)
        .collect()
}

pub fn holds_labels(kind: &Kind) -> Expr {
    let annotation = literal(HELD_LABELS_ANNOTATION);
    match is_job(kind) {
        true => Expr::new(format!(
            "{annotation} in object.metadata.?annotations.orValue({{}})"
        )),
        false => Expr::NEVER,
    }
}

pub fn changes_held_labels(kind: &Kind) -> Expr {
    let annotation = PathPattern::of("metadata.annotations").then(HELD_LABELS_ANNOTATION);
    match is_job(kind) {
        true => !is_unchanged(&annotation),
        false => Expr::NEVER,
    }
}

pub fn takes_template_labels(subject: &Subject) -> bool {
    let spec = subject.object.get("spec");
    if !is_job(subject.kind) || spec.get("manualSelector").is_true() {
        return false;
    }
    let labels = subject.metadata("labels");
    // The API server has copied those that the template has so far.
    let may_be_copied =
        subject.origin == Origin::Review && labels == spec.at(&["template", "metadata", "labels"]);
    labels.is_vacant() || may_be_copied && !author_wrote_labels(subject)
}

/// The API server copies a template's labels to a new Job, whose author can only fix the template.
pub fn may_be_from_template(subject: &Subject, key: &str, value: &str) -> bool {
    let labels = subject
        .object
        .at(&["spec", "template", "metadata", "labels"]);
    is_job(subject.kind) && subject.old.is_none() && labels.get(key).as_str() == Some(value)
}

/// Only an apply leaves a record of that.
fn author_wrote_labels(subject: &Subject) -> bool {
    let last_applied = subject.metadata("annotations").get(LAST_APPLIED_ANNOTATION);
    let applied = Selection::of(&["metadata.labels"]).parse(last_applied.text().as_bytes());
    let applies_labels = |entry: &Json| {
        entry.get("operation").text() == "Apply"
            && entry.at(&["fieldsV1", "f:metadata", "f:labels"]).is_map()
    };
    applied.is_ok_and(|applied| !applied.is_vacant())
        || subject
            .metadata("managedFields")
            .items()
            .iter()
            .any(applies_labels)
}

/// The annotation that holds `labels`, beside those that it holds already.
pub fn holding(subject: &Subject, labels: &[Addition]) -> Addition {
    let added = labels.iter().map(|label| (&*label.key, &*label.value));
    let pairs = held(subject)
        .chain(added)
        .map(|(key, value)| format!("{key}={value}"));
    Addition::new(HELD_LABELS_ANNOTATION, pairs.collect::<Vec<_>>().join(","))
}

fn held<'a>(subject: &Subject<'a>) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
    held_by(subject.kind, subject.object)
}

pub fn held_by<'a>(
    kind: &Kind,
    object: &'a Json<'a>,
) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
    let annotation = object.at(&["metadata", "annotations", HELD_LABELS_ANNOTATION]);
    held_labels(if is_job(kind) { annotation.text() } else { "" })
}

pub fn is_job(kind: &Kind) -> bool {
    kind.is("batch", "Job")
}

/// The object's own label, or the one that a Job holds in its place.
pub fn label_of<'a>(kind: &Kind, object: &'a Json<'a>, key: &str) -> Option<&'a str> {
    let own = object
        .at(&["metadata", "labels"])
        .entry(key)
        .map(Json::text);
    own.or_else(|| Some(held_by(kind, object).find(|(held, _)| *held == key)?.1))
}
