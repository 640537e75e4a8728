//! What `audit` says of claims and volumes that have been deleted, and stay only while they are in use.

use super::volumes::{claim_of, goes_with_its_claim, is_bound};
use crate::object::field::FieldPath;
use crate::rules::Subject;
use crate::rules::commands::Commands;
use crate::rules::facts::Fact;
use crate::rules::finding::Finding;
use crate::rules::volumes::StoredClaim;

pub fn claim(subject: &Subject) -> Option<Finding> {
    let is_used = |claim: &StoredClaim| claim.is_used(subject.facts, subject.namespace) == Ok(true);
    let claim = StoredClaim::of(subject.object).filter(|it| it.holds_data() && is_used(it))?;
    let restore = Commands::for_object(subject).restore(Some(&claim.name));
    Some(Finding::warning(
        field(),
        "the claim is Terminating, and goes as soon as its Pods stop",
        format!("`{restore} --yes` saves it, with no restart"),
    ))
}

pub fn volume(subject: &Subject) -> Option<Finding> {
    let volume = Some(subject.object).filter(|it| is_bound(it))?;
    let [namespace, name] = claim_of(volume);
    let start = format!("the volume is Terminating, and goes with the claim {namespace}/{name}");
    let anew = "save its manifest, since only a new PersistentVolume for that disk leads to the data again";
    let (problem, fix) = match goes_with_its_claim(volume) {
        true => (
            format!("{start}; its disk is then deleted, and the trash cannot hold it"),
            format!(
                "keep the disk with `{}`, and {anew}",
                Commands::for_object(subject).retain(subject.name())
            ),
        ),
        false => (format!("{start}; its disk then stays"), anew.to_owned()),
    };
    Some(Finding::warning(field(), problem, fix))
}

fn field() -> FieldPath {
    FieldPath::new("metadata.deletionTimestamp")
}
