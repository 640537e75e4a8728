//! The other fields of a StatefulSet that can never change.

use super::advice::{self, Goal};
use super::diff::UNSET;
use crate::kinds::claim_name;
use crate::object::field::FieldPath;
use crate::object::json::Json;
use crate::object::path::PathPattern;
use crate::rules::Subject;
use crate::rules::finding::{Finding, Findings};
use crate::text::clipped;

pub const FIELDS: [&str; 3] = [
    "spec.serviceName",
    "spec.selector",
    "spec.podManagementPolicy",
];
/// For each of those: its default, and what recreating the StatefulSet leaves to do.
const DETAILS: [(&str, &str); 3] = [
    (UNSET, "each Pod keeps its old DNS name until you delete it"),
    (
        UNSET,
        "it adopts only Pods that match the new selector, so delete each of the others in turn, from the first",
    ),
    (r#""OrderedReady""#, "its Pods and claims stay as they are"),
];

pub fn check(subject: &Subject, old: &Json, findings: &mut Findings) {
    // Without a selector it is a patch, and the rest stands in another file.
    if [subject.object, old]
        .iter()
        .any(|version| version.at(&["spec", "selector"]).is_null())
    {
        return;
    }
    for (field, (default, afterwards)) in FIELDS.into_iter().zip(DETAILS) {
        let [from, to] = [old, subject.object].map(|version| {
            spelled(PathPattern::of(field).value_in(version)).unwrap_or_else(|| default.to_owned())
        });
        if from != to {
            let (from, to) = (clipped(&from, 200), clipped(&to, 200));
            let problem = format!(
                "this changed from {from} to {to}, but an existing StatefulSet cannot change it"
            );
            let fix = advice::way_for_stateful_set(subject, old, Goal::Other(afterwards));
            findings.push(Finding::error(FieldPath::new(field), problem, fix));
        }
    }
}

/// doorward compares templates by their meaning, and the API server by their order too.
pub fn order(subject: &Subject) -> Option<Finding> {
    let [from, to] = [subject.old?, subject.object].map(|version| {
        let claims = version.at(&["spec", "volumeClaimTemplates"]).items().iter();
        let claims = claims.map(|claim| {
            format!(
                "{} {}",
                claim_name(claim),
                spelled(claim.at(&["spec", "accessModes"])).unwrap_or_default()
            )
        });
        claims.collect::<Vec<_>>().join(", ")
    });
    (from != to).then(|| {
        let (from, to) = (clipped(&from, 200), clipped(&to, 200));
        let problem = format!("this changed from {from} to {to}, but the claim templates of an existing StatefulSet cannot change, not even their order");
        let goal = Goal::Other("its Pods and claims stay as they are");
        let fix = advice::way_for_stateful_set(subject, subject.old.unwrap_or(subject.object), goal);
        Finding::error(FieldPath::new("spec.volumeClaimTemplates"), problem, fix)
    })
}

/// None for what Kubernetes takes as unset.
fn spelled(value: &Json) -> Option<String> {
    let set = value
        .entries()
        .iter()
        .filter(|(_, inner)| !inner.is_vacant());
    match value {
        _ if value.is_vacant() || value.as_str() == Some("") => None,
        Json::Map(_) => serde_json::to_string(&Json::Map(set.cloned().collect())).ok(),
        _ => serde_json::to_string(value).ok(),
    }
}
