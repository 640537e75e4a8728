//! What was changed in an object while its operator was paused, as its StatefulSets show.

use super::diff::differences;
use super::update::Update;
use crate::kinds::{Outcome, Shape, Slot};
use crate::object::json::Json;
use crate::object::metadata::{name_of, owners, uid_of};
use crate::object::path::PathPattern;
use crate::rules::facts::{FixedSpec, Unavailable};
use crate::text::quoted;

pub struct Drift {
    pub stateful_set: String,
    /// A difference from the new version, for which the operator would replace it.
    pub what: Option<String>,
}

/// Looks at each of the object's StatefulSets that takes its claims along when it is deleted.
pub fn all(update: &Update) -> Result<Vec<Drift>, Unavailable> {
    let sets = update
        .subject
        .facts
        .list::<FixedSpec>(update.subject.namespace)?;
    let (own, uid) = (update.slot.stateful_set_name(), uid_of(update.old));
    let is_own = |set: &Json| {
        let is_owned = !uid.is_empty() && owners(set).iter().any(|it| it.get("uid").text() == uid);
        is_owned || Some(name_of(set)) == own.as_deref()
    };
    let sets = sets
        .iter()
        .map(|set| Json::from(set.0.clone()))
        .filter(is_own);
    let drift = |set: Json| Drift {
        stateful_set: name_of(&set).to_owned(),
        what: difference(update, &set),
    };
    Ok(sets.map(drift).collect())
}

fn difference(update: &Update, live: &Json) -> Option<String> {
    let (subject, options) = (update.subject, update.slot.options);
    let mut as_list = options.clone();
    (as_list.path, as_list.shape) = (PathPattern::of("spec.volumeClaimTemplates"), Shape::List);
    let (default_name, slots) = (update.slot.default_name(), Slot::all(&as_list, live));
    let claims = update.slot.claims_in_effect(default_name.as_deref());
    let live_claims = Some(slots.first()?.claims()).filter(|it| !it.is_empty())?;
    if let Some(first) = differences(&claims, &live_claims, update.settings).first() {
        return Some(format!(
            "the claim {} {}",
            quoted(first.claim.name),
            first.change
        ));
    }
    // A StatefulSet's own fields have the same paths as those that the operator copies to them.
    let mut others = options
        .other_fields
        .iter()
        .filter(|it| it.outcome == Outcome::Recreates);
    let change = others.find_map(|it| {
        it.change(
            &PathPattern::default(),
            [live, subject.object],
            subject.name(),
        )
    });
    Some(change?.what)
}
