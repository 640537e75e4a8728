//! An object that `check --old` finds only in the old version, so that its release tool deletes it.

use super::{DEFINITIONS, DELETION, NAMESPACES, definitions, holdings, name_field, protection};
use crate::object::json::Json;
use crate::object::keys::HOOK_ANNOTATIONS;
use crate::object::metadata::{annotation, is_protected};
use crate::rules::facts::OwnerRef;
use crate::rules::finding::Finding;
use crate::rules::{Subject, retention};

/// With one of these among the values of an annotation, no tool prunes the object.
const KEPT: [(&str, &str); 5] = [
    ("helm.sh/resource-policy", "keep"),
    ("argocd.argoproj.io/sync-options", "Prune=false"),
    (FLUX_PRUNE, "disabled"),
    ("kustomize.toolkit.fluxcd.io/reconcile", "disabled"),
    ("kustomize.toolkit.fluxcd.io/ssa", "Ignore"),
];
/// This may be a label too.
const FLUX_PRUNE: &str = "kustomize.toolkit.fluxcd.io/prune";
const KEEP: &str = "put it back, or first give it the annotation that keeps it from being pruned, such as `helm.sh/resource-policy: keep`";

/// The caller passes a Namespace only if something in it holds data.
pub fn check(subject: &Subject) -> Option<Finding> {
    let (kind, object) = (subject.kind, subject.object);
    if is_kept(object) {
        return None;
    } else if is_protected(object) {
        return Some(protection::of_itself(subject));
    }
    let all = holdings::of(kind, object);
    let (deleted, left): (Vec<_>, Vec<_>) = all.iter().partition(|it| it.is_deleted);
    let outlook = holdings::outlook(subject, &deleted);
    let (fate, fix) = match &*kind.qualified_resource() {
        NAMESPACES => {
            let namespace = subject.name();
            let outlook = retention::outlook(
                &Subject {
                    namespace,
                    ..*subject
                },
                &[],
                None,
            );
            (
                format!("it is deleted with every claim in it; {outlook}"),
                KEEP,
            )
        }
        DEFINITIONS => {
            let defined = definitions::target(subject)?;
            let data = match defined.has_lasting_claims() {
                true => {
                    ", and the data of each is deleted or left behind as if you had deleted that"
                }
                false => "",
            };
            (
                format!("every {} in the cluster is deleted{data}", defined.name),
                KEEP,
            )
        }
        _ if kind.is_claim() && !object.at(&["spec", "volumeName"]).is_null() => (
            format!(
                "it is deleted, and with it its data unless its volume has the policy Retain; {outlook}"
            ),
            KEEP,
        ),
        _ if kind.is_claim() => (format!("it is deleted with its data; {outlook}"), KEEP),
        _ if !deleted.is_empty() => {
            let claims = holdings::described(&deleted);
            (
                format!("it is deleted, and with it the data in {claims}; {outlook}"),
                KEEP,
            )
        }
        _ if !left.is_empty() => {
            let claims = holdings::described(&left);
            (
                format!("it is deleted, and its data is left behind in {claims}"),
                "put it back as it was",
            )
        }
        _ => return None,
    };
    let problem = format!("this {} is only in the old version, so {fate}", kind.name);
    // Whoever accepts that data is left behind has not accepted that it is deleted.
    let change = if fix == KEEP { DELETION } else { "leftBehind" };
    Some(Finding::error(name_field(), problem, fix).acceptable(subject, change))
}

/// A hook, and what a controller has made, were never part of the release.
fn is_kept(object: &Json) -> bool {
    let says = |text: &str, word: &str| {
        text.split(',')
            .any(|it| it.trim().eq_ignore_ascii_case(word))
    };
    let is_annotated =
        |(key, word): &(&str, &str)| annotation(object, key).is_some_and(|it| says(it, word));
    KEPT.iter().any(is_annotated)
        || says(
            object.at(&["metadata", "labels", FLUX_PRUNE]).text(),
            "disabled",
        )
        || HOOK_ANNOTATIONS
            .iter()
            .any(|key| annotation(object, key).is_some())
        || OwnerRef::controller_of(object).is_some()
}
