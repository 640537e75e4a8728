//! An operator that is no longer paused carries out all that was changed meanwhile.

use super::diff::differences;
use super::recreation;
use super::update::Update;
use crate::kinds::{Outcome, Shape, Slot};
use crate::object::field::FieldPath;
use crate::object::json::Json;
use crate::object::metadata::{name_of, owners, uid_of};
use crate::object::path::PathPattern;
use crate::rules::facts::{FixedSpec, Unavailable};
use crate::rules::finding::Finding;
use crate::text::quoted;

pub fn check(update: &Update) -> Option<Finding> {
    let (subject, options) = (update.subject, update.slot.options);
    if !update.old_slot.is_paused() || update.slot.is_paused() {
        return None;
    }
    let field = FieldPath::new(&options.paused.as_ref()?.field());
    let sets = match subject.facts.list::<FixedSpec>(subject.namespace) {
        Ok(sets) => sets,
        Err(Unavailable::NoCluster) if !update.old_slot.has_deleting_policy() => return None,
        Err(reason) => {
            let problem = "if its storage was changed while it was paused, the operator now deletes its StatefulSet, and with whenDeleted: Delete the volumes too";
            let fix = format!("if so, first run {}", recreation::orphan_delete(update));
            return Some(Finding::warning(field, problem, fix).in_doubt(reason.to_string()));
        }
    };
    let (own, uid) = (update.stateful_set_name()?, uid_of(update.old));
    let is_own = |set: &Json| {
        let is_owned = !uid.is_empty() && owners(set).iter().any(|it| it.get("uid").text() == uid);
        is_owned || name_of(set) == own
    };
    let sets = sets.iter().map(|set| Json::from(set.0.clone()));
    let (name, what) = sets
        .filter(is_own)
        .find_map(|set| Some((name_of(&set).to_owned(), drift(update, &set)?)))?;
    let problem = recreation::total_loss(update, &format!("it is no longer paused, and {what}"));
    let fix = format!("first run {}", recreation::orphan_delete_of(update, &name));
    Some(Finding::error(field, problem, fix).acceptable(subject, what))
}

/// Names a difference from the live StatefulSet for which the operator would replace that.
fn drift(update: &Update, live: &Json) -> Option<String> {
    let (subject, options) = (update.subject, update.slot.options);
    let mut as_list = options.clone();
    (as_list.path, as_list.shape) = (PathPattern::of("spec.volumeClaimTemplates"), Shape::List);
    let (default_name, slots) = (update.default_name(), Slot::all(&as_list, live));
    let (claims, live_claims) = (
        update.slot.claims_in_effect(default_name.as_deref()),
        slots.first()?.claims(),
    );
    if live_claims.is_empty() {
        return None;
    }
    let found = differences(&claims, &live_claims, update.settings);
    let of_claims = found
        .first()
        .map(|it| format!("the claim {} {}", quoted(it.claim.name), it.change));
    // A StatefulSet's own fields have the same paths as those that the operator copies to them.
    let mut others = options
        .other_fields
        .iter()
        .filter(|it| it.outcome == Outcome::Recreates);
    of_claims.or_else(|| {
        others.find_map(|other| {
            let [from, to] = [live, subject.object]
                .map(|it| other.value(&PathPattern::default(), it, subject.name()));
            (from != to).then(|| format!("{} changes from {from} to {to}", other.path()))
        })
    })
}
