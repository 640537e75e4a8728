//! Finds the fields that `kubectl apply` sent and the API server dropped without a word.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::report::locate;
use super::settings::VolumeClaims;
use super::shape;
use crate::kinds::Slot;
use crate::object::keys::LAST_APPLIED_ANNOTATION;
use crate::rules::Subject;
use crate::rules::finding::{Finding, Findings};

pub fn check(settings: &VolumeClaims, subject: &Subject, kept: &[Slot], findings: &mut Findings) {
    let annotation = subject.metadata("annotations").get(LAST_APPLIED_ANNOTATION);
    let parse = |text| subject.fields.parse(str::as_bytes(text));
    let Some(Ok(applied)) = annotation.as_str().map(parse) else {
        return;
    };
    let still_there = LazyCell::new(|| {
        let mut identities = HashSet::new();
        unknown_fields(settings, kept, &mut |finding| {
            identities.insert(finding.identity);
        });
        identities
    });
    unknown_fields(
        settings,
        &Slot::all_of(subject.kind, &applied),
        &mut |mut finding| {
            if !still_there.contains(&finding.identity) {
                finding.problem +=
                    ", which the API server dropped (it is in the last-applied annotation)";
                findings.push(finding);
            }
        },
    );
}

fn unknown_fields(settings: &VolumeClaims, slots: &[Slot], report: &mut dyn FnMut(Finding)) {
    for slot in slots.iter().filter(|slot| slot.overridden_by().is_none()) {
        for claim in slot.claims() {
            shape::check(&claim, &mut |finding| {
                if finding.blames_key && !settings.knows(&claim, &finding.field) {
                    report(locate(&claim, finding));
                }
            });
        }
    }
}
