//! The namespaces in which labels are delivered. Elsewhere, a binding does not wait for doorward.

use super::settings::NodeLabels;
use crate::object::field::FieldPath;
use crate::object::keys::REQUIRE_NODE_LABELS_LABEL;
use crate::rules::Subject;
use crate::rules::facts::{Facts, LabelledNamespace};
use crate::rules::finding::Finding;
use crate::text::quoted;

/// A manifest may not name its namespace, and a cluster-scoped object's Pods may run in any.
pub fn delivers(settings: &NodeLabels, subject: &Subject) -> bool {
    subject.delivery.is_required
        || subject.namespace.is_empty()
        || delivers_in(settings, subject.facts, subject.namespace)
}

pub fn delivers_in(settings: &NodeLabels, facts: &dyn Facts, namespace: &str) -> bool {
    let named = settings.namespaces.as_ref();
    named.is_none_or(|names| names.iter().any(|name| **name == *namespace))
        || is_labelled_as_requiring(facts, namespace)
}

/// The Namespace is read for `check --server`, and for a call that came by `/mutate`.
pub fn requires_labels(subject: &Subject) -> bool {
    subject.delivery.is_required || is_labelled_as_requiring(subject.facts, subject.namespace)
}

fn is_labelled_as_requiring(facts: &dyn Facts, namespace: &str) -> bool {
    let namespace = facts.get::<LabelledNamespace>("", namespace).ok().flatten();
    namespace.is_some_and(|ns| ns.labels.get(REQUIRE_NODE_LABELS_LABEL) == Some("true"))
}

/// Warns of a request at `field` that would not be delivered.
pub fn warning(
    settings: &NodeLabels,
    subject: &Subject,
    field: impl Fn() -> FieldPath,
) -> Option<Finding> {
    (!delivers(settings, subject)).then(|| {
        let problem = format!(
            "no node label is delivered in the namespace {}, unless that requires them",
            quoted(subject.namespace)
        );
        let fix = "ask an administrator to add it to the policy's nodeLabels.namespaces";
        Finding::warning(field(), problem, fix)
    })
}
