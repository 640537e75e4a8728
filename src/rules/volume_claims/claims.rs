//! Checks the claims as they stand.

use std::collections::HashSet;

use super::autoscaler::unless_autoscaled;
use super::report::locate;
use super::settings::VolumeClaims;
use super::{classes, last_applied, misplaced, mounts, pending, shape, size, values};
use crate::kinds::{CLAIM_SIZE, Claim, Condition, Shape, Slot, claim_size};
use crate::object::field::FieldPath;
use crate::object::quantity::Quantity;
use crate::rules::finding::{Finding, Findings};
use crate::rules::{Origin, Subject};
use crate::text::quoted;

pub fn check(settings: &VolumeClaims, subject: &Subject, findings: &mut Findings) {
    let slots = Slot::written(subject.kind, subject.object);
    // First, because a lost field explains the findings that follow from its loss.
    let applied = last_applied::object(subject);
    misplaced::check(subject, &applied, findings);
    if slots.is_empty() {
        return;
    }
    last_applied::check(
        settings,
        &Slot::written(subject.kind, &applied),
        &slots,
        findings,
    );
    let in_use = classes::in_use(subject);
    for slot in &slots {
        if let Some(reason) = slot.overridden_by() {
            findings.extend(ignored(slot, reason));
            continue;
        }
        findings.extend(wrong_container(slot));
        let claims = slot.claims();
        for claim in &claims {
            if findings.is_full() {
                return;
            }
            check_claim(settings, subject, claim, findings);
            let is_new = || {
                in_use
                    .binary_search_by(|old| old.as_deref().cmp(&classes::class_of(claim)))
                    .is_err()
            };
            if is_new() {
                findings
                    .extend(classes::check(subject, claim).map(|finding| locate(claim, finding)));
            }
        }
        check_repeated_names(&claims, findings);
        mounts::check(slot, &claims, findings);
    }
}

fn check_claim(settings: &VolumeClaims, subject: &Subject, claim: &Claim, findings: &mut Findings) {
    // What the API server kept on one of its own kinds, it knows.
    let all_known = subject.origin != Origin::Manifest && subject.kind.is_built_in();
    shape::check(claim, findings.wants_advice(), &mut |finding| {
        if !(finding.blames_key && (all_known || settings.knows(claim, &finding.field))) {
            findings.push(locate(claim, finding));
        }
        !findings.is_full()
    });
    if claim.template.is_map() || claim.template.is_null() {
        let lacks_size = claim.template.at(&CLAIM_SIZE).is_null();
        values::check(claim, subject.kind, &mut |finding| {
            let finding = match lacks_size && finding.field == size::field() {
                true => unless_autoscaled(subject, claim, finding),
                false => Some(finding),
            };
            findings.extend(finding.map(|finding| locate(claim, finding)));
        });
        pending::check(claim, &mut |finding| findings.push(locate(claim, finding)));
    }
}

/// What is ignored cannot be wrong, but its author expects a volume.
fn ignored(slot: &Slot, reason: &Condition) -> Option<Finding> {
    let has_size =
        |claim: &Claim| claim_size(&claim.template).is_some_and(|size| size > Quantity::ZERO);
    let field = match (slot.options.shape, &slot.claims()[..]) {
        (Shape::Fields, [claim]) if has_size(claim) => claim.source_of(&size::field()),
        (Shape::Fields, _) => return None,
        _ if slot.place.value.is_vacant() => return None,
        _ => slot.place.field(),
    };
    let problem = format!(
        "this is ignored, since {}, so what it would hold does not outlive a Pod",
        reason.fact()
    );
    let fix = format!("{}, or else remove this", reason.way_to(false));
    Some(Finding::warning(field, problem, fix).blaming_key())
}

fn wrong_container(slot: &Slot) -> Option<Finding> {
    let (expected, fix) = match slot.options.shape {
        _ if slot.has_right_container() => return None,
        Shape::List => (
            "a list",
            "start each claim with \"- \", as in \"- metadata:\"",
        ),
        Shape::Template => (
            "one claim",
            "write its metadata and spec directly under it, without \"- \"",
        ),
        Shape::Spec | Shape::Fields => (
            "an object",
            "write \"key: value\" lines under it, without \"- \"",
        ),
    };
    let problem = format!("must be {expected}, but is {}", slot.place.value.describe());
    let finding = Finding::error(slot.place.field(), problem, fix).blaming_key();
    Some(finding.identified((slot.place.identity(), "container")))
}

fn check_repeated_names(claims: &[Claim], findings: &mut Findings) {
    if claims.len() < 2 {
        return;
    }
    let mut seen = HashSet::new();
    for claim in claims
        .iter()
        .filter(|c| !c.name.is_empty() && !seen.insert(c.name))
    {
        let finding = Finding::error(
            FieldPath::new("metadata.name"),
            format!(
                "the name {} is repeated, so only one of these claims would get a volume",
                quoted(claim.name)
            ),
            "give each claim a name of its own",
        );
        findings.push(locate(claim, finding.identified("repeated")));
    }
}
