//! Volumes grow only where their class can expand.

use super::advice::{self, Goal};
use super::update::Update;
use super::{classes, size};
use crate::kinds::Claim;
use crate::object::quantity::Quantity;
use crate::rules::finding::Finding;
use crate::text::quoted;

/// `class` is the one that the volumes really have, if that is known.
pub fn check(
    update: &Update,
    claim: &Claim,
    class: Option<&str>,
    from: Quantity,
    to: Quantity,
) -> Option<Finding> {
    let named = classes::annotated(claim).or(class).or(claim.class());
    let unknown = |why: String| {
        let problem =
            format!("whether the volume can grow from {from} to {to} is not known, since {why}");
        let fix = "make sure that its class has allowVolumeExpansion: true";
        Some(Finding::warning(size::field(), problem, fix))
    };
    let class = match named {
        Some("") => return unknown("the claim has no storage class".to_owned()),
        Some(name) => format!("the storage class {}", quoted(name)),
        None => "the default storage class".to_owned(),
    };
    match classes::find(update.subject, named) {
        Err(reason) => unknown(format!("{class} could not be read: {reason}")),
        Ok(None) => unknown(format!("{class} was not found")),
        Ok(Some(found)) if found.expandable => None,
        Ok(Some(found)) => {
            let default = if named.is_none() { "default " } else { "" };
            let problem = format!(
                "the volume cannot grow from {from} to {to}, since the {default}storage class {} does not allow expansion",
                quoted(&found.name)
            );
            let fix = format!(
                "have allowVolumeExpansion: true set on the class; otherwise {}",
                advice::way(update, Goal::Spec(claim.name))
            );
            Some(Finding::error(size::field(), problem, fix))
        }
    }
}
