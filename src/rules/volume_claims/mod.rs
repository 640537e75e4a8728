//! `volume-claims`: claim templates that will work, and changes to them that can be carried out.

mod meaning;
mod resize;
mod schema;
mod shape;
mod size;
mod slot;
mod update;
mod values;

use std::collections::HashSet;

use self::slot::Slot;
pub use self::update::check_update;
use super::{Origin, Subject};
use crate::model::field::FieldPath;
use crate::model::finding::{Finding, Findings, Identity, Rule};
use crate::model::json::Json;
use crate::model::names::LAST_APPLIED_ANNOTATION;
use crate::policy::{Policy, Target};

/// Checks the object as it stands.
pub fn check(subject: &Subject, findings: &mut Findings) {
    let Some(target) = subject.target() else {
        return;
    };
    let slots = slots(target, subject.object);
    if slots.iter().all(|slot| slot.place.value.is_null()) {
        return;
    }
    // First, because a pruned field explains the findings that follow from its loss.
    check_last_applied(subject, target, &slots, findings);

    // What the API server kept on one of its own kinds, it knows.
    let all_known = subject.origin != Origin::Manifest && target.is_built_in();
    for slot in &slots {
        slot.wrong_container()
            .into_iter()
            .for_each(|f| findings.push(f));
        let claims = slot.claims();
        for claim in &claims {
            shape::check(claim.value, &mut |finding| {
                let is_known = all_known || is_declared(subject.policy, &finding.field);
                if !(finding.blames_key && is_known) {
                    findings.push(slot.locate(claim, finding));
                }
            });
            if claim.value.is_map() || claim.value.is_null() {
                values::check(claim.value, slot.options, &mut |finding| {
                    findings.push(slot.locate(claim, finding));
                });
            }
        }
        slot.check_repeated_names(&claims, findings);
        slot.check_mounts(&claims, findings);
    }
}

/// Finds the fields that `kubectl apply` sent and the API server dropped without a word.
fn check_last_applied(subject: &Subject, target: &Target, kept: &[Slot], findings: &mut Findings) {
    let annotation = subject.metadata("annotations").get(LAST_APPLIED_ANNOTATION);
    let applied = annotation
        .as_str()
        .map(|text| subject.policy.object_fields.parse(text.as_bytes()));
    let Some(Ok(applied)) = applied else {
        return;
    };
    let mut still_there: Option<HashSet<Option<Identity>>> = None;
    for_unknown_fields(
        subject.policy,
        &slots(target, &applied),
        &mut |mut finding| {
            let still_there = still_there.get_or_insert_with(|| {
                let mut identities = HashSet::new();
                for_unknown_fields(subject.policy, kept, &mut |f| {
                    drop(identities.insert(f.identity))
                });
                identities
            });
            if !still_there.contains(&finding.identity) {
                finding.problem +=
                    ", which the API server dropped (it is in the last-applied annotation)";
                findings.push(finding);
            }
        },
    );
}

fn for_unknown_fields(policy: &Policy, slots: &[Slot], report: &mut dyn FnMut(Finding)) {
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

fn slots<'a>(target: &'a Target, object: &'a Json<'a>) -> Vec<Slot<'a>> {
    let paths = target.claim_templates.iter();
    paths
        .flat_map(|path| Slot::all(path, &target.claims, object))
        .collect()
}

/// Whether the policy's `knownFields` has this field of a claim.
fn is_declared(policy: &Policy, field: &FieldPath) -> bool {
    let names = || {
        field
            .as_str()
            .split('.')
            .filter_map(|part| part.split('[').next())
    };
    let known = &policy.file.volume_claims.known_fields;
    known.iter().any(|path| path.fields().eq(names()))
}

fn error(field: FieldPath, problem: impl Into<String>, fix: impl Into<String>) -> Finding {
    Finding::error(Rule::VolumeClaims, field, problem, fix)
}

fn warning(field: FieldPath, problem: impl Into<String>, fix: impl Into<String>) -> Finding {
    Finding::warning(Rule::VolumeClaims, field, problem, fix)
}
