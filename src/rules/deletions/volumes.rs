//! The deletion of a PersistentVolume that is bound. Neither Kubernetes nor the trash can take it back.

use super::users::is_helms;
use super::{DELETION, name_field, protection};
use crate::object::json::Json;
use crate::object::metadata::annotation;
use crate::rules::Subject;
use crate::rules::commands::Commands;
use crate::rules::finding::Finding;
use crate::rules::volumes::StoredClaim;

pub const FIELDS: [&str; 4] = [
    "spec.claimRef",
    "spec.capacity",
    "spec.persistentVolumeReclaimPolicy",
    "status.phase",
];

pub fn is_bound(volume: &Json) -> bool {
    volume.at(&["status", "phase"]).text() == "Bound"
}

pub fn goes_with_its_claim(volume: &Json) -> bool {
    is_bound(volume) && volume.at(&["spec", "persistentVolumeReclaimPolicy"]).text() == "Delete"
}

/// Gives the namespace and the name.
pub fn claim_of<'a>(volume: &'a Json) -> [&'a str; 2] {
    ["namespace", "name"].map(|key| volume.at(&["spec", "claimRef", key]).text())
}

pub fn check(subject: &Subject) -> Option<Finding> {
    let volume = Some(subject.object).filter(|it| goes_with_its_claim(it))?;
    let ([namespace, name], size) = (
        claim_of(volume),
        volume.at(&["spec", "capacity", "storage"]),
    );
    let problem = format!(
        "the data of the claim {namespace}/{name} ({}) would go for good with that claim, since the trash cannot hold a volume that is deleted",
        size.text()
    );
    // `helm uninstall` deletes a chart's own volume right after its claim, which may still be mounted.
    let is_provisioned =
        annotation(volume, "pv.kubernetes.io/provisioned-by").is_some() && !is_helms(volume);
    let is_live = |claim: &StoredClaim| {
        claim.volume == subject.name() && (is_provisioned || !claim.is_being_deleted)
    };
    let retain = Commands::for_object(subject).retain(subject.name());
    let fix =
        format!("delete only the claim and let its Pods stop, or keep the disk with `{retain}`");
    let refusal = Finding::error(name_field(), problem, fix).acceptable(subject, DELETION);
    Some(match subject.facts.get::<StoredClaim>(namespace, name) {
        Ok(Some(claim)) if claim.is_protected && is_live(&claim) => {
            protection::of_claims(subject, &name_field(), &[claim]).ok()??
        }
        Ok(Some(claim)) if is_live(&claim) => refusal,
        Ok(_) => Finding {
            fix: format!(
                "that claim has been deleted already; while it is Terminating, `{retain}` keeps the disk"
            ),
            ..refusal.refusing_if(false)
        },
        // The volume's own phase says that it has a claim, and this cannot be undone.
        Err(_) => refusal,
    })
}
