//! Changes to claim templates: pairs the slots of two versions, and judges what differs.

use std::collections::HashMap;
use std::sync::Arc;

use super::diff::differences;
use super::slot::Slot;
use super::{in_place, recreate};
use crate::object::identity::Identity;
use crate::object::json::Json;
use crate::object::names::MAX_NAME_LENGTH;
use crate::object::path::Segment;
use crate::policy::Target;
use crate::rules::Subject;
use crate::rules::facts::Question;
use crate::rules::finding::Findings;
use crate::rules::summary::Summary;

pub fn check_update(subject: &Subject, findings: &mut Findings) {
    let (Some(target), Some(old)) = (subject.target(), subject.old) else {
        return;
    };
    let options = &target.claims;
    for path in &target.claim_templates {
        let mut after = Slot::all(path, options, subject.object);
        let mut before = Slot::all(path, options, old);
        // Storage that comes or goes as a whole has the StatefulSet recreated too.
        if options.recreated_on_change && !path.segments().contains(&Segment::EachItem) {
            for slots in [&mut after, &mut before]
                .into_iter()
                .filter(|slots| slots.is_empty())
            {
                slots.push(Slot {
                    place: path.vacant_place(),
                    options,
                });
            }
        }
        for (slot, old_slot) in changed_pairs(&after, &before) {
            Update {
                subject,
                target,
                old,
                slot,
            }
            .check(old_slot, findings);
        }
    }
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

/// The update of one slot.
pub struct Update<'a> {
    pub subject: &'a Subject<'a>,
    pub target: &'a Target,
    pub old: &'a Json<'a>,
    pub slot: &'a Slot<'a>,
}

impl Update<'_> {
    fn check(&self, old_slot: &Slot, findings: &mut Findings) {
        if self.slot.wrong_container().is_some() || old_slot.wrong_container().is_some() {
            return;
        }
        let options = self.slot.options;
        let default_claim = self.slot.default_claim();
        let default_name = options
            .default_name
            .as_deref()
            .and_then(|pattern| self.name_from(pattern));
        let [claims, old_claims] = [self.slot, old_slot]
            .map(|slot| slot.claims_in_effect(&default_claim, default_name.as_deref()));
        let differences = differences(&claims, &old_claims, self.slot, self.subject.policy);
        match options.recreated_on_change {
            true => recreate::check(self, &differences, findings),
            false => in_place::check(self, &differences, findings),
        }
    }

    pub fn stateful_set_name(&self) -> Option<String> {
        self.name_from(self.slot.options.stateful_set.as_ref()?)
    }

    /// The StatefulSet that the operator has made, if it can be had.
    pub fn live(&self) -> Option<Arc<Summary>> {
        let (namespace, name) = (self.subject.namespace, &self.stateful_set_name()?);
        self.subject
            .facts
            .ask(Question::StatefulSet { namespace, name })
            .ok()?
    }

    fn name_from(&self, pattern: &str) -> Option<String> {
        let (name, set) = (
            self.subject.name(),
            self.slot.place.set_name().unwrap_or_default(),
        );
        (name.len().max(set.len()) <= MAX_NAME_LENGTH)
            .then(|| pattern.replace("{name}", name).replace("{set}", set))
    }
}
