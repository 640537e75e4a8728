//! A new StatefulSet beside the claims that it would have had under another name.

use std::sync::Arc;

use crate::kinds::claim_name;
use crate::object::field::FieldPath;
use crate::object::keys::APP_LABEL;
use crate::rules::facts::StatefulSet;
use crate::rules::finding::Finding;
use crate::rules::volumes::StoredClaim;
use crate::rules::{Origin, Subject};
use crate::text::quoted;

pub const FIELDS: [&str; 2] = ["spec.volumeClaimTemplates", "spec.selector.matchLabels"];
/// Each former name costs a lookup.
const MOST_NAMES: usize = 8;

pub fn check(subject: &Subject) -> Option<Finding> {
    let (facts, namespace, set) = (subject.facts, subject.namespace, subject.object);
    let is_new = subject.old.is_none() && subject.origin != Origin::Stored;
    let template = set.at(&["spec", "volumeClaimTemplates"]).items().first();
    let template = template.filter(|_| is_new && subject.kind.is("apps", "StatefulSet"))?;
    let start = format!("{}-", claim_name(template));
    let claims = facts.list::<StoredClaim>(namespace).ok()?;
    let firsts = claims
        .iter()
        .filter_map(|claim| Some((claim.name.strip_prefix(&start)?.strip_suffix("-0")?, claim)));
    if firsts.clone().any(|(name, _)| name == subject.name()) {
        return None;
    }
    // A claim has the labels of its StatefulSet's selector, which may show that it is another program's.
    let app = set
        .at(&["spec", "selector", "matchLabels", APP_LABEL])
        .text();
    let is_left = |(name, claim): &(&str, &Arc<StoredClaim>)| {
        let is_of_another = !app.is_empty() && !claim.app.is_empty() && claim.app != app;
        claim.is_bound()
            && !claim.is_being_deleted
            && !is_of_another
            && facts.peek::<StatefulSet>(namespace, name).is_none()
    };
    let (name, claim) = firsts
        .filter(is_left)
        .take(MOST_NAMES)
        .find(|(name, claim)| {
            matches!(facts.get::<StatefulSet>(namespace, name), Ok(None))
                && claim.is_used(facts, namespace) == Ok(false)
        })?;
    Some(Finding::warning(
        FieldPath::new("metadata.name"),
        format!(
            "its Pods get new, empty volumes, while the claim {} ({}) is unused, and would be theirs under the name {}",
            quoted(&claim.name),
            claim.storage.largest,
            quoted(name)
        ),
        "if that was its name, give it that name again",
    ))
}
