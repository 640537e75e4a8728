//! Checks an update: pairs the slots of two versions, and judges what differs.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use super::diff::differences;
use super::settings::VolumeClaims;
use super::update::Update;
use super::{immutable, judge, other_fields, recreation};
use crate::kinds::{ClaimPath, Slot};
use crate::object::identity::Identity;
use crate::object::json::Json;
use crate::object::place::Place;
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
    for path in &subject.kind.claims {
        if !path.on_change.is_free() || !path.other_fields.is_empty() {
            check_path(settings, subject, old, path, findings);
        }
    }
}

fn check_path(
    settings: &VolumeClaims,
    subject: &Subject,
    old: &Json,
    path: &ClaimPath,
    findings: &mut Findings,
) {
    let [slots, old_slots] = [subject.object, old].map(|version| slots_to_compare(path, version));
    let [vacant, was_vacant] = [subject.object, old].map(|it| Slot::vacant(path, it));
    let update = |slot, old_slot| Update {
        settings,
        subject,
        old,
        slot,
        old_slot,
        old_claims: OnceCell::new(),
    };
    let in_use = || old_slots.iter().filter(|slot| slot.is_in_use());
    let is_single = path.path.last_item().is_none();
    if !path.other_fields.is_empty()
        && let Some(old_slot) = (in_use().find(|it| it.has_claims()))
            .or_else(|| in_use().find(|it| !it.place.value.is_null()))
            .or(Some(&was_vacant).filter(|it| it.may_have_claims_elsewhere()))
    {
        let slot = slots.first().filter(|_| is_single).unwrap_or(&vacant);
        if other_fields::check(
            &update(slot, old_slot),
            slots.iter().any(Slot::has_claims),
            findings,
        ) {
            return;
        }
    }
    let gone = gone(path, in_use(), &slots, subject.object);
    findings.extend(gone.filter_map(|old| other_fields::removed_set(&update(old, old), &slots)));

    let errors_before = findings.errors();
    let is_comparable = |slot: &Slot| slot.is_in_use() && slot.has_right_container();
    for (slot, old_slot) in changed_pairs(&slots, &old_slots) {
        if is_comparable(slot) && is_comparable(old_slot) {
            let update = update(slot, old_slot);
            let default_name = update.slot.default_name();
            let [claims, old_claims] =
                [slot, old_slot].map(|slot| slot.claims_in_effect(default_name.as_deref()));
            judge::check(
                &update,
                &differences(&claims, &old_claims, settings),
                findings,
            );
        }
    }
    if let ([slot], [old_slot]) = (&slots[..], &old_slots[..]) {
        let update = update(slot, old_slot);
        // A change in this very update has said it all.
        if findings.errors() == errors_before {
            findings.extend(recreation::on_resuming(&update));
        }
        other_fields::check_uses(&update, findings);
    }
}

/// Picks the old slots whose list item is gone. If the item around that is gone too, its own claims
/// speak for both.
fn gone<'s, 'a: 's>(
    path: &ClaimPath,
    old_slots: impl Iterator<Item = &'s Slot<'a>>,
    slots: &[Slot],
    new: &Json,
) -> impl Iterator<Item = &'s Slot<'a>> {
    let kept = HashSet::<_>::from_iter(slots.iter().map(Slot::identity));
    let around = path
        .path
        .last_item()
        .and_then(|item| item.parent().last_item())
        .unwrap_or_default();
    let around = HashSet::<_>::from_iter(around.places(new, None).iter().map(Place::names));
    old_slots.filter(move |old| {
        let is_around = |(_, outer): (_, &[String])| around.contains(outer);
        !kept.contains(&old.identity()) && old.place.names().split_last().is_some_and(is_around)
    })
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
        Identity::of((slot.identity(), text, slot.substitutes()))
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
                    .entry(slot.identity())
                    .or_default()
                    .push((position, slot)),
            }
        }
        groups
    };
    let same = |(a, b): (&Slot, &Slot)| {
        a.place.value == b.place.value
            && a.identity() == b.identity()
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
