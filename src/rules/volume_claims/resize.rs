//! A changed size: volumes never shrink, and grow only where their class can expand.

use super::slot::Claim;
use super::update::Change;
use super::{error, size, warning};
use crate::model::facts::Question;
use crate::model::finding::Finding;
use crate::model::names::MAX_NAME_LENGTH;
use crate::model::quantity::Quantity;
use crate::model::summary::claim_size;
use crate::model::text::quoted;
use crate::rules::Origin;

/// Older than `storageClassName`, and stronger.
const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";

pub fn check(change: &Change, claim: &Claim, old: &Claim) -> Option<Finding> {
    let usable = |claim: &Claim| {
        claim_size(claim.value).filter(|_| size::check(claim.value).is_none_or(|f| !f.is_error()))
    };
    let (wanted, declared) = (usable(claim)?, usable(old)?);
    if wanted == declared {
        return None;
    }
    let current = live_size(change, claim).unwrap_or(declared);
    let options = change.slot.options;
    if wanted == current {
        None
    } else if wanted < current {
        let problem = format!("a volume cannot shrink, here from {current} to {wanted}");
        let fix = format!("keep at least {current}: {}", change.migration());
        Some(error(size::field(), problem, fix))
    } else if options.recreated_on_change {
        let problem = format!("the size grows from {current} to {wanted} for new volumes only");
        Some(warning(
            size::field(),
            problem,
            "edit the PersistentVolumeClaims that exist as well",
        ))
    } else if options.fixed_size && change.subject.origin == Origin::Manifest {
        let kind = change.subject.kind;
        let problem = format!(
            "the API server refuses to grow a {kind}'s claim template, here from {current} to {wanted}"
        );
        let fix = format!(
            "expand each PersistentVolumeClaim instead; for the template, {}",
            change.migration()
        );
        Some(error(size::field(), problem, fix))
    } else if change.subject.policy.file.volume_claims.check_expansion {
        check_expansion(change, claim, current, wanted)
    } else {
        None
    }
}

/// The operator only changes its StatefulSet once it has expanded the volumes, so this size is
/// the one to go back to after an expansion has failed.
fn live_size(change: &Change, claim: &Claim) -> Option<Quantity> {
    let pattern = change.slot.options.stateful_set.as_ref()?;
    let set = change.slot.place.set_name().unwrap_or_default();
    if set.len() > MAX_NAME_LENGTH {
        return None;
    }
    let name = &pattern
        .replace("{name}", change.subject.name())
        .replace("{set}", set);
    let namespace = change.subject.namespace;
    let live = change
        .subject
        .facts
        .ask(Question::StatefulSet { namespace, name })
        .ok()??;
    live.claims.iter().find(|(name, _)| name == claim.name)?.1
}

fn check_expansion(
    change: &Change,
    claim: &Claim,
    from: Quantity,
    to: Quantity,
) -> Option<Finding> {
    let annotated = claim
        .value
        .at(&["metadata", "annotations", CLASS_ANNOTATION])
        .as_str();
    let named = annotated.or(claim.value.at(&["spec", "storageClassName"]).as_str());
    let unknown = |why: String| {
        let problem =
            format!("whether the volume can grow from {from} to {to} is not known, since {why}");
        Some(warning(
            size::field(),
            problem,
            "make sure that its class has allowVolumeExpansion: true",
        ))
    };
    let (answer, class) = match named {
        Some("") => return unknown("the claim has no storage class".to_owned()),
        Some(name) => (
            Question::StorageClass(name),
            format!("the storage class {}", quoted(name)),
        ),
        None => (
            Question::DefaultStorageClass,
            "the default storage class".to_owned(),
        ),
    };
    let found = match change.subject.facts.ask(answer) {
        Ok(found) => found.and_then(|summary| summary.storage_class.clone()),
        Err(reason) => return unknown(format!("{class} could not be read: {reason}")),
    };
    match found {
        None => unknown(format!("{class} was not found")),
        Some(found) if found.expandable => None,
        Some(found) => {
            let default = if named.is_none() { "default " } else { "" };
            let problem = format!(
                "the volume cannot grow from {from} to {to}, since the {default}storage class {} does not allow expansion",
                quoted(&found.name)
            );
            let fix = format!(
                "have allowVolumeExpansion: true set on the class; otherwise {}",
                change.migration()
            );
            Some(error(size::field(), problem, fix))
        }
    }
}
