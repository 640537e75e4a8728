//! Checks an update: pairs the slots of two versions, and judges what differs.

use std::collections::HashMap;

use super::diff::differences;
use super::settings::VolumeClaims;
use super::update::Update;
use super::{immutable, judge};
use crate::kinds::{ClaimPath, Slot};
use crate::object::identity::Identity;
use crate::object::json::Json;
use crate::rules::finding::Findings;
use crate::rules::{Origin, Subject};

pub fn check(settings: &VolumeClaims, subject: &Subject, findings: &mut Findings) {
    let Some(old) = subject.old.filter(|_| !findings.is_full()) else {
        return;
    };
    // What reaches a webhook, the API server has accepted.
    if subject.origin == Origin::Manifest && subject.kind.is("apps", "StatefulSet") {
        immutable::check(subject, old, findings);
    }
    let paths = subject.kind.claims.iter();
    for path in paths.filter(|path| !path.on_change.is_free()) {
        let versions = [subject.object, old].map(|version| slots_to_compare(path, version));
        judge::check_removed_sets(path, &versions[0], &versions[1], findings);
        for (slot, old_slot) in changed_pairs(&versions[0], &versions[1]) {
            if [slot, old_slot]
                .iter()
                .all(|slot| slot.is_in_use() && slot.has_right_container())
            {
                let update = Update {
                    settings,
                    subject,
                    old,
                    slot,
                };
                let default_name = update.default_name();
                let [claims, old_claims] =
                    [slot, old_slot].map(|slot| slot.claims_in_effect(default_name.as_deref()));
                judge::check(
                    &update,
                    &differences(&claims, &old_claims, settings),
                    findings,
                );
            }
        }
    }
}

fn slots_to_compare<'a>(path: &'a ClaimPath, object: &'a Json<'a>) -> Vec<Slot<'a>> {
    let mut slots = Slot::all(path, object);
    // Storage that comes or goes as a whole is a change too, but frozen templates go with their StatefulSet.
    if slots.is_empty() && !path.on_change.is_frozen() && path.path.last_item().is_none() {
        slots.push(Slot::vacant(path, object));
    }
    slots
}

/// Pairs slots by the names of their list items. Those that share a name, or have none, are
/// first matched by their contents; what is left pairs up in order, if as many are left of each.
fn changed_pairs<'s, 'a>(
    after: &'s [Slot<'a>],
    before: &'s [Slot<'a>],
) -> Vec<(&'s Slot<'a>, &'s Slot<'a>)> {
    let contents = |slot: &Slot| {
        let text = serde_json::to_string(slot.place.value).unwrap_or_default();
        Identity::of((slot.place.identity(), text, slot.substitutes()))
    };
    let unmatched = |these: &'s [Slot<'a>], others: &[Slot]| {
        let mut available: HashMap<Identity, usize> = HashMap::new();
        for other in others {
            *available.entry(contents(other)).or_default() += 1;
        }
        let mut groups: HashMap<Identity, Vec<(usize, &'s Slot<'a>)>> = HashMap::new();
        for (position, slot) in these.iter().enumerate() {
            match available.get_mut(&contents(slot)) {
                Some(count @ 1..) => *count -= 1,
                _ => groups
                    .entry(slot.place.identity())
                    .or_default()
                    .push((position, slot)),
            }
        }
        groups
    };
    let same = |(a, b): (&Slot, &Slot)| {
        a.place.value == b.place.value
            && a.place.identity() == b.place.identity()
            && a.substitutes() == b.substitutes()
    };
    if after.len() == before.len() && after.iter().zip(before).all(same) {
        return Vec::new();
    }
    let old_groups = unmatched(before, after);
    let mut pairs = Vec::new();
    for (identity, group) in unmatched(after, before) {
        let old_group = old_groups
            .get(&identity)
            .filter(|old| old.len() == group.len());
        pairs.extend(group.into_iter().zip(old_group.into_iter().flatten()));
    }
    pairs.sort_by_key(|((position, _), _)| *position);
    pairs
        .into_iter()
        .map(|((_, new), (_, old))| (new, *old))
        .collect()
}
