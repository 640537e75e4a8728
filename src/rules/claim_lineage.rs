//! Finds the StatefulSet whose template a claim was made from. The claim has no owner reference
//! to it, only a name: `<template>-<StatefulSet>-<ordinal>`.

use crate::object::names::MAX_NAME_LENGTH;
use crate::rules::Subject;
use crate::rules::facts::{OwnerRef, StatefulSet};
use crate::rules::lineage::{Gap, GapCause, Lineage};

/// Each hyphen in the name could be the one after the template's name.
const MAX_LOOKUPS: usize = 8;

pub fn lineage_of_claim(claim: &Subject) -> Lineage {
    let Subject {
        facts,
        kinds,
        namespace,
        ..
    } = *claim;
    let labels = claim.metadata("labels");
    let by_controller = claim.user.is_kubernetes_itself();
    if labels.is_vacant() && !by_controller {
        return Lineage::default();
    }
    let selects_claim = |set: &StatefulSet| set.as_owner.selects(labels);
    let through =
        |set: &StatefulSet| Lineage::through(facts, kinds, namespace, set.as_owner.clone().into());
    let cached = readings(claim.name()).find_map(|(template, name)| {
        let set = facts.peek::<StatefulSet>(namespace, name)?;
        (set.has_template(template) && selects_claim(&set)).then_some(set)
    });
    if let Some(set) = cached {
        return through(&set);
    }
    let (mut sets, mut gap) = (Vec::new(), None);
    for (template, name) in readings(claim.name()).take(MAX_LOOKUPS) {
        match facts.get::<StatefulSet>(namespace, name) {
            Ok(set) => sets.extend(set.filter(|set| set.has_template(template))),
            // A person's claim may have such a name by chance.
            Err(reason) if by_controller && gap.is_none() => {
                gap = Some(Gap {
                    owner: stateful_set(name),
                    cause: GapCause::Unavailable(reason),
                });
            }
            Err(_) => {}
        }
    }
    let selecting = sets.iter().find(|set| selects_claim(set));
    match selecting.or(sets.first().filter(|_| by_controller)) {
        Some(set) => through(set),
        None => Lineage {
            ancestors: Vec::new(),
            gap,
        },
    }
}

/// Each way to read a claim's name as a template's and a StatefulSet's.
pub fn readings(claim: &str) -> impl Iterator<Item = (&str, &str)> {
    let is_ordinal = |text: &str| !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit());
    let stem = match claim.rsplit_once('-') {
        // At /mutate, the API server has not checked the name yet.
        Some((stem, ordinal)) if is_ordinal(ordinal) && claim.len() <= MAX_NAME_LENGTH => stem,
        _ => "",
    };
    let hyphens = stem.match_indices('-');
    hyphens.map(|(at, _)| (&stem[..at], &stem[at + 1..]))
}

fn stateful_set(name: &str) -> OwnerRef {
    OwnerRef {
        api_version: "apps/v1".to_owned(),
        kind: "StatefulSet".to_owned(),
        name: name.to_owned(),
        uid: String::new(),
    }
}
