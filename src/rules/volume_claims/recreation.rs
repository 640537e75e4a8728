//! What comes of a change that the operator answers by deleting its StatefulSet and making another.

use super::commands::Commands;
use super::diff::{Change, Difference};
use super::report::title;
use super::update::Update;
use super::{advice, size};
use crate::kinds::{ClaimPath, Outcome};
use crate::object::field::FieldPath;
use crate::object::path::PathPattern;
use crate::rules::facts::deletes_claims;
use crate::rules::finding::Finding;
use crate::text::quoted;

pub fn fields(path: &ClaimPath) -> Vec<PathPattern> {
    path.retention_policy
        .iter()
        .chain(&path.paused)
        .cloned()
        .collect()
}

/// `renamed` is the name that goes while another comes, and `existing` that of a claim which has volumes.
pub fn check(
    update: &Update,
    Difference { claim, change, .. }: &Difference,
    renamed: Option<&str>,
    existing: Option<&str>,
) -> Option<Finding> {
    const ONLY_NEW: &str = " for new volumes only";
    let stays = advice::remedy(Outcome::NewVolumes);
    let (field, what, effect, fix) = match (change, renamed) {
        (Change::Removed, Some(_)) => return None,
        (Change::Removed, None) => (
            FieldPath::default(),
            format!("the Pods would lose the volumes of {}", title(claim)),
            ", and the data would stay behind in its PersistentVolumeClaims",
            advice::remedy(Outcome::LeftBehind),
        ),
        (Change::Added, Some(old)) => (
            FieldPath::new("metadata.name"),
            format!(
                "the Pods would get new, empty volumes, since the claim's name changes from {} to {}",
                quoted(old),
                quoted(claim.name)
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
        (Change::Setting { field, from, to }, _) => {
            let what = format!("this changes from {from} to {to}");
            (field.clone(), what, ONLY_NEW, stays)
        }
        (Change::Size { from, to }, _) if to < from => {
            let what = format!("a volume cannot shrink, so the size changes from {from} to {to}");
            (size::field(), what, ONLY_NEW, stays)
        }
        (Change::Size { from, to }, _) => (
            size::field(),
            format!("the size grows from {from} to {to}"),
            ONLY_NEW,
            "expand the PersistentVolumeClaims that exist as well",
        ),
    };
    let fix = format!("{}; {fix}", advice::consequence(Outcome::Recreates));
    let warning = Finding::warning(field.clone(), what.clone() + effect, fix);
    let Some((existing, policy)) = existing.zip(claim.options.retention_policy.as_ref()) else {
        return Some(warning);
    };
    // The StatefulSet that is deleted still has the policy from before this update, or an older one.
    Some(match update.live() {
        _ if deletes_claims(policy.value_in(update.old)) => loss(update, field, &what, existing),
        Ok(Some(live)) if live.deletes_claims => loss(update, field, &what, existing),
        Ok(_) => warning,
        Err(reason) => warning.in_doubt(format!(
            "or all data would be lost, if its StatefulSet still has whenDeleted: Delete: {reason}"
        )),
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
