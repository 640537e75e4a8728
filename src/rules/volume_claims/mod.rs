//! `volume-claims`: claim templates that will work, and changes to them that can be carried out.

mod advice;
mod diff;
mod in_place;
mod last_applied;
mod meaning;
mod recreate;
mod resize;
mod schema;
mod shape;
mod size;
mod slot;
mod update;
mod values;

use self::slot::Slot;
pub use self::update::check_update;
use super::{Origin, Subject};
use crate::object::field::FieldPath;
use crate::object::json::Json;
use crate::policy::{ClaimOptions, Policy, Target};
use crate::rules::facts::{Question, Unavailable};
use crate::rules::finding::{Finding, Findings, Rule, Severity};
use crate::rules::summary::CLAIM_SIZE;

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
    last_applied::check(subject, target, &slots, findings);

    // What the API server kept on one of its own kinds, it knows.
    let all_known = subject.origin != Origin::Manifest && target.is_built_in();
    for slot in &slots {
        if let Some(finding) = slot.wrong_container() {
            findings.push(finding);
        }
        let claims = slot.claims();
        for claim in &claims {
            shape::check(claim.value, &mut |finding| {
                let is_known = all_known || is_declared(subject.policy, &finding.field);
                if !(finding.blames_key && is_known) {
                    findings.push(slot.locate(claim, finding));
                }
            });
            if claim.value.is_map() || claim.value.is_null() {
                let lacks_size = claim.value.at(&CLAIM_SIZE).is_null();
                values::check(claim.value, slot.options, &mut |finding| {
                    let finding = match lacks_size && finding.field == size::field() {
                        true => unless_autoscaled(subject, slot.options, finding),
                        false => Some(finding),
                    };
                    finding
                        .into_iter()
                        .for_each(|finding| findings.push(slot.locate(claim, finding)));
                });
            }
        }
        slot.check_repeated_names(&claims, findings);
        slot.check_mounts(&claims, findings);
    }
}

/// An autoscaler sets the sizes, both ways, and the operator waits for it to do so.
fn unless_autoscaled(
    subject: &Subject,
    options: &ClaimOptions,
    mut finding: Finding,
) -> Option<Finding> {
    let Some(kind) = &options.autoscaler else {
        return Some(finding);
    };
    let (namespace, name) = (subject.namespace, subject.name());
    match subject.facts.ask(Question::Autoscaler {
        kind,
        namespace,
        name,
    }) {
        Ok(Some(_)) => return None,
        Ok(None) | Err(Unavailable::NoCluster) => {}
        Err(reason) => {
            finding.severity = Severity::Warning;
            finding.problem += &format!(" (unless an autoscaler sets it: {reason})");
        }
    }
    Some(finding)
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
