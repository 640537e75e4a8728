//! What the API server is about to refuse on a StatefulSet. It does so before any validating webhook
//! runs, so only a warning from the mutating phase can say why.

use super::settings::VolumeClaims;
use super::{advice, changes, claims, immutable, size, values};
use crate::cel::{Expr, is_operation, is_unchanged, literal};
use crate::kinds::{Claim, Kind, Slot, claim_size};
use crate::object::path::PathPattern;
use crate::object::quantity::Quantity;
use crate::rules::finding::{Finding, Findings};
use crate::rules::{Origin, Rule, Subject};

pub fn applies_to(kind: &Kind) -> bool {
    kind.is("apps", "StatefulSet")
}

pub fn fields(kind: &Kind) -> Vec<PathPattern> {
    let of_claims = kind
        .claims
        .iter()
        .flat_map(|path| [path.fields(), advice::fields(path)].concat());
    of_claims
        .chain(immutable::FIELDS.map(PathPattern::of))
        .collect()
}

pub fn when() -> Expr {
    let templates = PathPattern::of("spec.volumeClaimTemplates");
    let fixed = immutable::FIELDS
        .into_iter()
        .map(PathPattern::of)
        .chain([templates]);
    let is_changed = !Expr::all(fixed.map(|field| is_unchanged(&field)));
    let modes = "t.?spec.?accessModes.orValue([])";
    let is_usual = Expr::all([
        Expr::new("t.?metadata.?name.orValue('').matches('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$')"),
        Expr::new("t.?spec.?resources.?requests.?storage.orValue('').matches('^[1-9]')"),
        Expr::new(format!("size({modes}) == 1")),
        Expr::new(format!(
            "{modes}[0] in {}",
            literal(values::ACCESS_MODES.map(|(mode, _)| mode))
        )),
        Expr::new(format!(
            "t.spec.?volumeMode.orValue('Block') in {}",
            literal(values::VOLUME_MODES)
        )),
        !Expr::new("has(t.spec.selector)"),
    ]);
    let may_be_refused = Expr::exists(
        "object.spec.?volumeClaimTemplates.orValue([])",
        "t",
        !is_usual,
    );
    is_operation("UPDATE")
        .and(is_changed)
        .or(is_operation("CREATE").and(may_be_refused))
}

pub fn warn(settings: &VolumeClaims, subject: &Subject, findings: &mut Findings) {
    // As yet it is as its author wrote it.
    let subject = &Subject {
        origin: Origin::Manifest,
        ..*subject
    };
    let mut found = Findings::of(settings.name());
    match subject.old {
        Some(_) => changes::check(settings, subject, &mut found),
        None if has_refused_claim(subject) => claims::check(settings, subject, &mut found),
        None => {}
    }
    // A field that doorward does not know may be one that this API server does.
    let is_sure =
        |finding: &Finding| finding.is_error() && (subject.old.is_some() || !finding.blames_key);
    let mut errors: Vec<_> = found.into_vec().into_iter().filter(is_sure).collect();
    if errors.is_empty() {
        errors.extend(immutable::order(subject));
    }
    findings.extend(errors.into_iter().map(|finding| finding.refusing_if(false)));
}

/// Otherwise the object reaches `/validate`, which says the rest.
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
