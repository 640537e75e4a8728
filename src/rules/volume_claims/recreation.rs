//! What comes of a change that the operator answers by deleting its StatefulSet and making another.

use super::diff::{Change, Difference};
use super::losses::Loss;
use super::report::title;
use super::update::Update;
use super::{advice, drift, size};
use crate::kinds::{Outcome, Removal};
use crate::object::field::FieldPath;
use crate::rules::commands::Commands;
use crate::rules::facts::Unavailable;
use crate::rules::finding::Finding;
use crate::rules::volumes::StoredClaim;
use crate::text::quoted;

/// `renamed` is the claim that goes while another comes.
pub fn check(
    update: &Update,
    Difference { claim, change, .. }: &Difference,
    renamed: Option<&str>,
) -> Option<Finding> {
    const ONLY_NEW: &str = " for new volumes only";
    let stays = advice::remedy(Outcome::NewVolumes);
    let (field, what, effect, fix) = match (change, renamed) {
        (Change::Removed, Some(_)) => return None,
        (Change::Removed, None) => {
            let what = format!("{} is removed", title(claim));
            return leaving(update, FieldPath::default(), &what, claim.name);
        }
        (Change::Added, Some(old)) => {
            let (from, to) = (quoted(old), quoted(claim.name));
            let volumes = match update.volumes(claim) {
                Ok(Some(_)) => "other",
                _ => "new, empty",
            };
            let what = format!(
                "the claim's name changes from {from} to {to}, and the Pods get {volumes} volumes"
            );
            return leaving(update, FieldPath::new("metadata.name"), &what, old);
        }
        (Change::Added, None) => (
            FieldPath::default(),
            "the Pods would get new, empty volumes for this claim".to_owned(),
            "",
            "save first what they hold outside PersistentVolumeClaims",
        ),
        (Change::Setting { field, from, to }, _) => {
            let what = format!("this changes from {from} to {to}");
            (field.clone(), what, ONLY_NEW, stays)
        }
        (Change::Size { from, to }, _) if to < from => {
            let what = format!("the size shrinks from {from} to {to}");
            (
                size::field(),
                what,
                " for new volumes only, since a volume cannot shrink",
                stays,
            )
        }
        (Change::Size { from, to }, _) => (
            size::field(),
            format!("the size grows from {from} to {to}"),
            ONLY_NEW,
            "expand the PersistentVolumeClaims that exist as well",
        ),
    };
    let fix = format!("{}; {fix}", advice::consequence(Outcome::Recreates));
    Some(unless_lost(
        update,
        &what,
        Finding::warning(field, what.clone() + effect, fix),
    ))
}

/// `what` changes outside the claims.
pub fn restart(update: &Update, field: FieldPath, what: &str) -> Finding {
    let fix = advice::consequence(Outcome::Recreates);
    unless_lost(update, what, Finding::warning(field, what, fix))
}

/// An operator that is no longer paused carries out all that was changed meanwhile.
pub fn on_resuming(update: &Update) -> Option<Finding> {
    let paused = update.slot.options.paused.as_ref()?;
    if !update.old_slot.is_paused() || update.slot.is_paused() {
        return None;
    }
    let field = FieldPath::new(&paused.field());
    match drift::all(update) {
        Ok(all) => {
            let (name, what) = all
                .into_iter()
                .find_map(|it| Some((it.stateful_set, it.what?)))?;
            let problem = total_loss(update, &format!("it is no longer paused, and {what}"));
            let fix = format!("first run {}", orphan_delete(update, Some(name)));
            Some(Finding::error(field, problem, fix).acceptable(update.subject, what))
        }
        Err(Unavailable::NoCluster) if !update.old_slot.has_deleting_policy() => None,
        Err(reason) => {
            let problem = "if its storage was changed while it was paused, the operator now deletes its StatefulSet, and with whenDeleted: Delete the volumes too";
            let fix = format!("if so, first run {}", orphan_delete(update, None));
            Some(Finding::warning(field, problem, fix).in_doubt(reason.to_string()))
        }
    }
}

/// Whether it takes back what was changed during a pause, so that the operator has nothing to do.
pub fn is_repair(update: &Update) -> bool {
    let is_as_live =
        |all: Vec<drift::Drift>| !all.is_empty() && all.iter().all(|it| it.what.is_none());
    update.old_slot.is_paused() && drift::all(update).is_ok_and(is_as_live)
}

/// The Pods lose the volumes of the claim `name`, whatever the retention policy.
fn leaving(update: &Update, field: FieldPath, what: &str, name: &str) -> Option<Finding> {
    if update
        .live()
        .is_ok_and(|live| live.is_some_and(|it| !it.has_template(name)))
    {
        return None;
    }
    let claims = std::slice::from_ref(update.old_claim(name)?);
    Some(match deletes_volumes(update) {
        Ok(true) => Finding::error(
            field,
            total_loss(update, what),
            format!(
                "undo it to keep using that data; to have it only left behind, which takes a code too, {}",
                retain_first(update)
            ),
        ),
        _ => Loss::of(update, claims).refusal(field, what, Outcome::LeftBehind, Removal::Claim),
    })
}

/// The StatefulSet that is deleted still has the policy from before this update, or an older one.
fn deletes_volumes(update: &Update) -> Result<bool, Unavailable> {
    let has_volumes =
        update.slot.options.retention_policy.is_some() && !update.old_claims().is_empty();
    let says_so = || Ok(update.live()?.is_some_and(|live| live.deletes_claims));
    Ok(has_volumes && (update.old_slot.has_deleting_policy() || says_so()?))
}

fn unless_lost(update: &Update, what: &str, warning: Finding) -> Finding {
    let options = update.slot.options;
    match deletes_volumes(update) {
        Ok(true) => {}
        Ok(false) => return warning,
        Err(reason) => {
            return warning.in_doubt(format!(
                "or all data would be lost, if its StatefulSet still has whenDeleted: Delete: {reason}"
            ));
        }
    }
    let problem = total_loss(update, what);
    if let Some(paused) = options.paused.as_ref().filter(|_| update.slot.is_paused()) {
        let fix = format!(
            "before you unset {}, run {}",
            paused.field(),
            orphan_delete(update, None)
        );
        return Finding::warning(
            warning.field,
            format!("once it is no longer paused, {problem}"),
            fix,
        );
    }
    Finding::error(warning.field, problem, retain_first(update))
}

fn retain_first(update: &Update) -> String {
    let policy = String::from_iter(
        update
            .slot
            .options
            .retention_policy
            .iter()
            .map(ToString::to_string),
    );
    let claim = update
        .old_claims()
        .first()
        .map(|it| &*it.name)
        .unwrap_or_default();
    let volumes = update.slot.volume_names(claim).unwrap_or_default();
    let found = StoredClaim::named(update.subject.facts, update.subject.namespace, &volumes);
    let usual = || {
        volumes
            .split('|')
            .next()
            .unwrap_or_default()
            .replace('#', "0")
    };
    let first = found
        .ok()
        .and_then(|all| Some(all.first()?.name.clone()))
        .unwrap_or_else(usual);
    format!(
        "first set {policy}.whenDeleted to Retain, in an update of its own; apply this change once `{}` prints nothing",
        Commands::for_object(update.subject).owners_of_claim(&first)
    )
}

fn total_loss(update: &Update, what: &str) -> String {
    format!(
        "all data would be lost: {what}, so the operator deletes its StatefulSet, and whenDeleted: Delete takes along {}",
        Loss::of(update, update.old_claims()).volumes(Outcome::Deletes)
    )
}

fn orphan_delete(update: &Update, stateful_set: Option<String>) -> String {
    let name = stateful_set
        .or_else(|| update.slot.stateful_set_name())
        .unwrap_or_default();
    let command = Commands::for_object(update.subject).orphan_delete("statefulsets.apps", &name);
    format!("`{command}`, and likewise for each shard")
}
