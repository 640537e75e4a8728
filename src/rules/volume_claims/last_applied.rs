//! Finds the fields that `kubectl apply` sent and the API server dropped without a word.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::slot::Slot;
use super::{is_declared, shape, slots};
use crate::object::keys::LAST_APPLIED_ANNOTATION;
use crate::policy::{Policy, Target};
use crate::rules::Subject;
use crate::rules::finding::{Finding, Findings};

pub fn check(subject: &Subject, target: &Target, kept: &[Slot], findings: &mut Findings) {
    let policy = subject.policy;
    let annotation = subject.metadata("annotations").get(LAST_APPLIED_ANNOTATION);
    let parse = |text| policy.object_fields.parse(str::as_bytes(text));
    let Some(Ok(applied)) = annotation.as_str().map(parse) else {
        return;
    };
    let still_there = LazyCell::new(|| {
        let mut identities = HashSet::new();
        unknown_fields(policy, kept, &mut |finding| {
            identities.insert(finding.identity);
        });
        identities
    });
    unknown_fields(policy, &slots(target, &applied), &mut |mut finding| {
        if !still_there.contains(&finding.identity) {
            finding.problem +=
                ", which the API server dropped (it is in the last-applied annotation)";
            findings.push(finding);
        }
    });
}

fn unknown_fields(policy: &Policy, slots: &[Slot], report: &mut dyn FnMut(Finding)) {
    for slot in slots {
        for claim in slot.claims() {
            shape::check(claim.value, &mut |finding| {
                if finding.blames_key && !is_declared(policy, &finding.field) {
                    report(slot.locate(&claim, finding));
                }
            });
        }
    }
}
