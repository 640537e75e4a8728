//! Finds the StatefulSet whose template a claim was made from. The claim has no owner reference
//! to it, only a name: `<template>-<StatefulSet>-<ordinal>`.

use std::sync::Arc;

use crate::model::facts::Question;
use crate::model::summary::Summary;
use crate::rules::Subject;

/// Each hyphen in the name could be the one after the template's name.
const MAX_LOOKUPS: usize = 8;

pub fn stateful_set_of_claim(subject: &Subject) -> Option<Arc<Summary>> {
    let (stem, ordinal) = subject.name().rsplit_once('-')?;
    let labels = subject.metadata("labels");
    let by_controller = subject.user.is_kubernetes_itself();
    let is_ordinal = !ordinal.is_empty() && ordinal.bytes().all(|byte| byte.is_ascii_digit());
    if !is_ordinal || labels.is_vacant() && !by_controller {
        return None;
    }
    // The controller copies the selector's labels to the claim.
    let selects_claim = |set: &Summary| {
        set.selector.iter().all(|term| {
            term.equals.is_none() || labels.get(&term.key).as_str() == term.equals.as_deref()
        })
    };
    let candidates = |ask: &dyn Fn(Question) -> Option<Arc<Summary>>, limit| -> Vec<_> {
        let splits = stem.match_indices('-').take(limit);
        splits
            .filter_map(|(at, _)| {
                let (namespace, template, name) = (subject.namespace, &stem[..at], &stem[at + 1..]);
                let set = ask(Question::StatefulSet { namespace, name })?;
                set.claims
                    .iter()
                    .any(|(claim, _)| claim == template)
                    .then_some(set)
            })
            .collect()
    };

    let cached = candidates(&|question| subject.facts.peek(question), usize::MAX);
    if let Some(set) = cached.into_iter().find(|set| selects_claim(set)) {
        return Some(set);
    }
    let all = candidates(&|question| subject.facts.ask(question).ok()?, MAX_LOOKUPS);
    let selecting = all.iter().find(|set| selects_claim(set));
    selecting.or(all.first().filter(|_| by_controller)).cloned()
}
