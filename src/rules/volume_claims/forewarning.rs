//! What the API server is about to refuse on a StatefulSet. It does so before any validating webhook
//! runs, so only a warning from the mutating phase can say why.

use super::settings::VolumeClaims;
use super::{changes, claims, immutable, mounts, size, values};
use crate::cel::{Expr, is_unchanged};
use crate::kinds::{Claim, Slot, claim_size};
use crate::object::json::Json;
use crate::object::path::PathPattern;
use crate::object::quantity::Quantity;
use crate::rules::finding::{Finding, Findings};
use crate::rules::{Hook, Interest, Operation, Origin, Rule, Subject};

/// A new StatefulSet is sent for its labels anyway, and an update only if the API server will refuse it.
pub fn interests() -> [Interest; 2] {
    let fixed = immutable::FIELDS
        .into_iter()
        .chain(["spec.volumeClaimTemplates"]);
    let fixed = fixed.map(PathPattern::of);
    let is_kept = Expr::all(fixed.clone().map(|field| is_unchanged(&field)));
    let update = Interest::new(Hook::Add, &[Operation::Update]).reading(fixed);
    [
        Interest::new(Hook::Add, &[Operation::Create]),
        update.only_when(!is_kept),
    ]
}

pub fn warn(settings: &VolumeClaims, subject: &Subject, findings: &mut Findings) {
    let found = match subject.old {
        Some(old) => of_update(settings, subject, old),
        None if has_refused_claim(subject) || mounts::has_one_without_volume(subject.object) => {
            of_claims(settings, subject)
        }
        None => Vec::new(),
    };
    findings.extend(found.into_iter().map(|finding| finding.refusing_if(false)));
}

fn of_claims(settings: &VolumeClaims, subject: &Subject) -> Vec<Finding> {
    let mut found = Findings::of(settings.name());
    claims::check(settings, subject, &mut found);
    found.into_vec()
}

fn of_update(settings: &VolumeClaims, subject: &Subject, old: &Json) -> Vec<Finding> {
    // A change to a value that is broken is no difference, but a new mistake.
    let before = Subject {
        object: old,
        ..*subject
    };
    let mut mistakes = Findings::excusing(settings.name(), |found| {
        claims::check(settings, &before, found)
    });
    claims::check(settings, subject, &mut mistakes);
    let mut mistakes = mistakes.into_vec();
    mistakes.retain(|finding| !finding.blames_key && finding.identity.is_some());
    // The API server has filled in the replicas, so the advice must allow for a manifest without them.
    let object = &subject
        .object
        .clone()
        .with(&["spec", "replicas"], Json::Null);
    let subject = &Subject {
        origin: Origin::Manifest,
        object,
        ..*subject
    };
    let mut found = Findings::of(settings.name());
    changes::check(settings, subject, &mut found);
    let mut errors = [mistakes, found.into_vec()].concat();
    errors.retain(Finding::is_error);
    if errors.is_empty() {
        errors.extend(immutable::order(subject));
    }
    errors
}

/// Whether the API server refuses a claim. If it does not, the object reaches `/validate`.
fn has_refused_claim(subject: &Subject) -> bool {
    let is_refused = |claim: &Claim| {
        let takes_size = claim_size(&claim.template).is_some_and(|size| size > Quantity::ZERO);
        let mut is_refused = false;
        values::check(claim, subject.kind, &mut |finding| {
            is_refused |= finding.is_error() && !(takes_size && finding.field == size::field());
        });
        is_refused
    };
    let slots = subject
        .kind
        .claims
        .iter()
        .flat_map(|path| Slot::all(path, subject.object));
    Vec::from_iter(slots)
        .iter()
        .any(|slot| slot.claims().iter().any(is_refused))
}
