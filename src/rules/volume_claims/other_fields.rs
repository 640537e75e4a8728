//! Changes outside a claim that take its volumes: a list item that goes, a template that is no longer
//! named, or another field on which the operator's StatefulSet depends.

use std::collections::HashSet;

use super::losses::Loss;
use super::update::Update;
use super::{advice, recreation};
use crate::cel::{Expr, has_type, literal};
use crate::kinds::{ClaimPath, Kind, Migration, OtherField, Outcome, Removal, Slot};
use crate::object::field::FieldPath;
use crate::rules::Field;
use crate::rules::finding::{Finding, Findings};
use crate::text::{first_few, quoted};

const MOST_LISTED: usize = 3;
const UNDO: &str = "undo it, unless it takes an earlier change back";

pub fn fields(kind: &Kind, path: &ClaimPath) -> Vec<Field> {
    // What holds the claims cannot go without them.
    let is_around = |other: &OtherField| other.asks_if_set() && path.path.is_within(&other.path());
    let others = path.other_fields.iter().filter(|other| !is_around(other));
    let uses = path
        .used_by
        .iter()
        .flat_map(|it| it.fields(&kind.pod_templates));
    let fields = others
        .flat_map(OtherField::fields)
        .chain(uses)
        .map(|field| {
            // Each apply changes the annotations, so they count only with the one that makes them matter.
            let mut switches = path.on_change.recreates_if.iter().take(1);
            let key = switches.find_map(|it| it.path().below(&field)?.fields().next().map(literal));
            let has_key = key.map(|key| has_type("x", "map").and(Expr::new(format!("{key} in x"))));
            Field::only_if(field, has_key.unwrap_or(Expr::ALWAYS))
        });
    fields.collect()
}

/// `whole` has a slot that stands for all. Returns whether its claims need no further comparing.
pub fn check(whole: &Update, keeps_claims: bool, findings: &mut Findings) -> bool {
    let (subject, path, mut is_settled) = (whole.subject, whole.slot.options, false);
    if is_harmless(whole) {
        return false;
    }
    for other in &path.other_fields {
        let changes = other.changes(whole.old, subject.object);
        let Some(field) = changes.first().map(|change| change.field.clone()) else {
            continue;
        };
        let what = first_few(changes.iter().map(|it| &it.what), MOST_LISTED);
        let (claims, is_partial) = (whole.old_claims(), changes.iter().all(|it| it.is_partial));
        let is_switched_off =
            !path.on_change.recreates_if.is_empty() && !whole.slot.recreates_for_all();
        let finding = match other.outcome {
            Outcome::Harmless => continue,
            Outcome::Refused | Outcome::IgnoredWithAll => {
                // No other change to these claims is carried out.
                is_settled = true;
                let problem = format!("{what}, and {}", advice::consequence(other.outcome));
                Finding::error(field, problem, UNDO)
            }
            _ if claims.is_empty() && !whole.old_slot.may_have_claims_elsewhere() => continue,
            Outcome::Recreates if is_switched_off || recreation::is_repair(whole) => continue,
            Outcome::Recreates => recreation::restart(whole, field, &what),
            Outcome::LeftBehind | Outcome::Deletes => {
                is_settled |= !is_partial
                    && other.unless.is_none()
                    && (!keeps_claims || path.path.is_within(&other.path()));
                let removal = if other.keeps_stateful_set {
                    Removal::Claim
                } else {
                    Removal::Set
                };
                let loss = Loss {
                    is_partial,
                    names: other.volumes.as_deref(),
                    ..Loss::of(whole, claims)
                };
                loss.refusal(field, &what, other.outcome, removal)
            }
            outcome => {
                let problem = format!("{what}, and {}", advice::consequence(outcome));
                Finding::warning(field, problem, UNDO)
            }
        };
        let all = Vec::from_iter(changes.iter().map(|it| (&it.what, &it.details)));
        let finding = match other.outcome {
            Outcome::Refused => finding,
            outcome => finding.acceptable(subject, (all, whole.deletes_any(outcome))),
        };
        let doubt = other.unless.iter().map(|reason| format!("unless {reason}"));
        findings.push(doubt.fold(finding, Finding::in_doubt));
    }
    is_settled
}

/// Tells which templates no longer reach some Pods. They count as removed.
pub fn check_uses(update: &Update, findings: &mut Findings) {
    let (subject, options) = (update.subject, update.slot.options);
    let Some(used_by) = &options.used_by else {
        return;
    };
    let (pods, outcome) = (&subject.kind.pod_templates, options.on_change.remove);
    let dropped = used_by.dropped(pods, &options.other_fields, update.old, subject.object);
    let named = used_by.named(pods, subject.object);
    let stays = HashSet::<_>::from_iter(
        update
            .slot
            .claims()
            .into_iter()
            .map(|it| it.name.to_owned()),
    );
    let mut claims = update.old_claims().to_vec();
    claims.retain(|it| {
        outcome.loses_data() && dropped.contains(&it.name) && stays.contains(&it.name)
    });
    findings.extend(claims.chunks(1).map(|claim| {
        let name = &claim[0].name;
        let loss = Loss {
            is_partial: named.contains(name),
            ..Loss::of(update, claim)
        };
        let what = format!(
            "Pods that had the claim {} no longer get its volumes",
            quoted(name)
        );
        let finding = loss.refusal(update.slot.place.field(), &what, outcome, Removal::Claim);
        finding
            .acceptable(subject, (&what, &named, update.deletes_any(outcome)))
            .blaming_key()
    }));
}

/// `gone` has a slot that the new version lacks, and `kept` are those that it has.
pub fn removed_set(gone: &Update, kept: &[Slot]) -> Option<Finding> {
    let (old, path) = (gone.old_slot, gone.slot.options);
    // An operator that moves a set's data to the other sets needs one that keeps it.
    let is_last = path.migration == Some(Migration::NewSet) && !kept.iter().any(Slot::has_claims);
    let outcome = match is_last {
        true => Outcome::Deletes,
        false => path.outcome_for_removed_set(),
    };
    let claims = gone.old_claims();
    if outcome == Outcome::Harmless || claims.is_empty() || is_harmless(gone) {
        return None;
    }
    let noun = path.set_noun.as_deref().unwrap_or("entry");
    let mut what = format!(
        "the storage of the {noun} {} is removed",
        quoted(&old.set_name()?)
    );
    what.extend(is_last.then_some(", and no other has a claim to take its data"));
    let field = FieldPath::new(&path.path.outermost_value().to_string());
    let finding = match outcome.loses_data() {
        true => Loss::of(gone, claims).refusal(field, &what, outcome, Removal::Set),
        false => {
            let problem = format!("{what}, and {}", advice::consequence(outcome));
            Finding::warning(field, problem, "move its data first")
        }
    };
    // The claims of one list item share their code.
    let others = Vec::from_iter(kept.iter().take(64).filter_map(Slot::set_name));
    let change = (
        finding.field.clone(),
        Vec::from_iter(old.set_names()),
        others,
    );
    Some(
        finding
            .acceptable(gone.subject, (change, gone.deletes_any(outcome)))
            .blaming_key(),
    )
}

fn is_harmless(update: &Update) -> bool {
    Slot::vacant(update.slot.options, update.subject.object).makes_removal_harmless()
}
