//! Changes on a kind whose operator answers each one by deleting its StatefulSet and making another.

use super::commands::Commands;
use super::diff::{Change, Difference};
use super::report::{locate, title};
use super::size;
use super::update::Update;
use crate::kinds::ClaimPath;
use crate::object::field::FieldPath;
use crate::object::path::PathPattern;
use crate::rules::finding::{Finding, Findings};
use crate::rules::summary::deletes_claims;
use crate::text::quoted;

const RESTART: &str = "the operator will recreate its StatefulSet, so all its Pods restart";

pub fn fields(path: &ClaimPath) -> Vec<PathPattern> {
    path.retention_policy
        .iter()
        .chain(&path.paused)
        .cloned()
        .collect()
}

pub fn check(update: &Update, differences: &[Difference], findings: &mut Findings) {
    let is_added = |one: &&Difference| matches!(one.change, Change::Added);
    let added = differences.iter().find(is_added);
    // The first claim that has volumes today.
    let existing = differences.iter().find(|one| !is_added(one));
    let doomed = existing.filter(|_| deletes_volumes(update));

    for Difference { claim, change, .. } in differences {
        let name = quoted(claim.name);
        let removed = existing.filter(|one| matches!(one.change, Change::Removed));
        let (field, what, outcome, fix) = match (change, removed) {
            (Change::Removed, _) if added.is_some() => continue,
            (Change::Removed, _) => (
                FieldPath::default(),
                format!("the Pods would lose the volumes of {}", title(claim)),
                ", and the data would stay behind in its PersistentVolumeClaims",
                "undo it to keep using that data",
            ),
            (Change::Added, Some(old)) => (
                FieldPath::new("metadata.name"),
                format!(
                    "the Pods would get new, empty volumes, since the claim's name changes from {} to {name}",
                    quoted(old.claim.name)
                ),
                ", and the data would stay behind in the old PersistentVolumeClaims",
                "leave the name as it was to keep using that data",
            ),
            (Change::Added, None) => (
                FieldPath::default(),
                "the Pods would get new, empty volumes for this claim".to_owned(),
                "",
                "save first what they hold outside PersistentVolumeClaims",
            ),
            (Change::Setting { field, from, to }, _) => (
                field.clone(),
                format!("this changes from {from} to {to}"),
                " for new volumes only",
                "the PersistentVolumeClaims that exist stay as they are",
            ),
            (Change::Size { from, to }, _) if to < from => (
                size::field(),
                format!("a volume cannot shrink, so the size changes from {from} to {to}"),
                " for new volumes only",
                "the PersistentVolumeClaims that exist stay as they are",
            ),
            (Change::Size { from, to }, _) => (
                size::field(),
                format!("the size grows from {from} to {to}"),
                " for new volumes only",
                "expand the PersistentVolumeClaims that exist as well",
            ),
        };
        let finding = match doomed {
            Some(old) => loss(update, field, &what, old.claim.name),
            None => Finding::warning(field, what + outcome, format!("{RESTART}; {fix}")),
        };
        findings.push(match change {
            Change::Removed => Finding {
                field: update.slot.place.field(),
                ..finding
            }
            .blaming_key(),
            _ => locate(claim, finding),
        });
    }
}

/// The StatefulSet that is deleted still has the policy from before this update, or an older one.
fn deletes_volumes(update: &Update) -> bool {
    update
        .slot
        .options
        .retention_policy
        .as_ref()
        .is_some_and(|path| {
            deletes_claims(path.value_in(update.old))
                || update.live().is_some_and(|live| live.deletes_claims)
        })
}

fn loss(update: &Update, field: FieldPath, what: &str, claim: &str) -> Finding {
    let (options, commands) = (update.slot.options, Commands::for_object(update.subject));
    let stateful_set = update.stateful_set_name().unwrap_or_default();
    let problem = format!(
        "all data would be lost: {what}, so the operator deletes its StatefulSet, and with \
         whenDeleted: Delete the volumes too"
    );
    let paused = options.paused.as_ref();
    if let Some(paused) = paused.filter(|path| path.value_in(update.subject.object).is_true()) {
        let fix = format!(
            "before you unset {paused}, run `{}`, and likewise for each shard",
            commands.orphan_delete("statefulsets.apps", &stateful_set)
        );
        return Finding::warning(
            field,
            format!("once it is no longer paused, {problem}"),
            fix,
        );
    }
    let policy = options
        .retention_policy
        .iter()
        .map(ToString::to_string)
        .collect::<String>();
    let fix = format!(
        "first set {policy}.whenDeleted to Retain, in an update of its own; apply this change once `{}` prints nothing",
        commands.owners_of_claim(&format!("{claim}-{stateful_set}-0"))
    );
    Finding::error(field, problem, fix)
}
