//! Workloads in an API version that Kubernetes no longer serves. Only a manifest can have one.

use crate::object::field::FieldPath;
use crate::object::path::PathPattern;
use crate::rules::finding::Finding;
use crate::rules::{Origin, Subject};
use crate::text::quoted;

const FIELD: &str = "apiVersion";

pub fn field() -> PathPattern {
    PathPattern::of(FIELD)
}

pub fn check(subject: &Subject) -> Option<Finding> {
    let kind = subject.kind;
    let written = subject
        .object
        .get(FIELD)
        .as_str()
        .filter(|_| subject.origin == Origin::Manifest && kind.is_built_in())?;
    let served = kind.versions.iter().map(|version| match &*kind.group {
        "" => version.clone(),
        group => format!("{group}/{version}"),
    });
    let served: Vec<_> = served.collect();
    let current = served
        .first()
        .filter(|_| !served.iter().any(|version| version == written))?;
    let problem = format!("Kubernetes serves no {} in {}", kind.name, quoted(written));
    Some(Finding::error(
        FieldPath::new(FIELD),
        problem,
        format!("write {current}"),
    ))
}
