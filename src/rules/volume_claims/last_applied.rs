//! Finds the fields that `kubectl apply` sent and the API server dropped without a word.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashSet};

use super::report::locate;
use super::settings::VolumeClaims;
use super::shape;
use crate::cel::{Expr, differs, literal, optional};
use crate::kinds::{CLAIM_FIELDS, Claim, Kind, Slot};
use crate::object::json::Json;
use crate::object::keys::LAST_APPLIED_ANNOTATION;
use crate::object::path::PathPattern;
use crate::rules::Subject;
use crate::rules::finding::{Finding, Findings};

pub fn field() -> PathPattern {
    PathPattern::of("kind")
}

/// Each apply changes the annotation, but one that brings a field for the API server to drop also
/// changes the names that follow the start of the claims.
pub fn may_hold_dropped_field(kind: &Kind) -> Expr {
    let own = kind
        .claims
        .iter()
        .filter_map(|claims| claims.path.fields().last());
    let starts: BTreeSet<_> = own
        .filter(|name| !name.starts_with(CLAIM_FIELDS[0]))
        .chain([CLAIM_FIELDS[0]])
        .collect();
    if kind.claims.is_empty() && kind.pod_templates.is_empty() {
        return Expr::NEVER;
    }
    let text = optional(["metadata", "annotations", LAST_APPLIED_ANNOTATION]);
    let from_start = literal(format!("\"({})(?s:.*)", Vec::from_iter(starts).join("|")));
    let names = format!(r#"v{text}.orValue('').find({from_start}).findAll('"[^"]+":')"#);
    Expr::new(format!("object{text}.hasValue()")).and(differs(&names))
}

/// Gives what was sent, or null.
pub fn object<'a>(subject: &Subject<'a>) -> Json<'a> {
    let annotation = subject.metadata("annotations").get(LAST_APPLIED_ANNOTATION);
    let parse = |text| subject.fields.parse(str::as_bytes(text)).ok();
    // Some operators copy their own object's annotations to the workloads that they make.
    let is_own = |applied: &Json| {
        applied
            .get("kind")
            .as_str()
            .is_none_or(|kind| kind == subject.kind.name)
    };
    annotation
        .as_str()
        .filter(|text| !subject.kind.claims.is_empty() || text.contains(CLAIM_FIELDS[0]))
        .and_then(parse)
        .filter(is_own)
        .unwrap_or_default()
}

pub fn dropped(mut finding: Finding) -> Finding {
    finding.problem += ", which the API server dropped (it is in the last-applied annotation)";
    finding
}

pub fn check(settings: &VolumeClaims, applied: &[Slot], kept: &[Slot], findings: &mut Findings) {
    let still_there = LazyCell::new(|| {
        let mut identities = HashSet::new();
        each_claim(kept, |claim| {
            shape::check(claim, false, &mut |finding| {
                if finding.blames_key {
                    identities.insert(locate(claim, finding).identity);
                }
                true
            });
        });
        identities
    });
    let mut met = 0;
    each_claim(applied, |claim| {
        // A field that is still there is not reported, so `findings` alone cannot bound the guesses.
        let wants_advice = findings.wants_advice() && met < Findings::MOST_KEPT;
        shape::check(claim, wants_advice, &mut |finding| {
            met += 1;
            if finding.blames_key && !settings.knows(claim, &finding.field) {
                let finding = locate(claim, finding);
                if !still_there.contains(&finding.identity) {
                    findings.push(dropped(finding));
                }
            }
            !findings.is_full()
        });
    });
}

fn each_claim(slots: &[Slot], mut visit: impl FnMut(&Claim)) {
    for slot in slots.iter().filter(|slot| slot.overridden_by().is_none()) {
        slot.claims().iter().for_each(&mut visit);
    }
}
