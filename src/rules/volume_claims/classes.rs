//! Claims for which the cluster has no storage class. These only warn: the class may come with the
//! same release, and volumes that are made by hand need none.

use std::sync::Arc;

use crate::kinds::{Claim, Filled, Slot};
use crate::object::field::FieldPath;
use crate::object::keys::CLASS_ANNOTATION;
use crate::rules::Subject;
use crate::rules::facts::{Query, StorageClass, Unavailable};
use crate::rules::finding::Finding;
use crate::text::{clipped, nearest, quoted};

/// The class that `claim` names in its metadata.
pub fn annotated<'a>(claim: &'a Claim) -> Option<&'a str> {
    claim
        .template
        .at(&["metadata", "annotations", CLASS_ANNOTATION])
        .as_str()
}

/// Gives the class that a claim gets if it names this one, or none.
pub fn find(
    subject: &Subject,
    named: Option<&str>,
) -> Result<Option<Arc<StorageClass>>, Unavailable> {
    let all = Query::all::<StorageClass>("");
    (subject.facts).find(&all, |all| StorageClass::chosen(named, all))
}

/// Reports with a path that starts at the claim.
pub fn check(subject: &Subject, claim: &Claim) -> Option<Finding> {
    let (spec, named) = (claim.template.get("spec"), class_of(claim));
    let picks_its_volume =
        !spec.get("volumeName").text().is_empty() || !spec.get("selector").is_null();
    let is_unknowable = match named {
        Some(name) => name.is_empty() || subject.kind.has_placeholder_in(name),
        // What supplies the rest of such a claim may supply its class.
        None => claim.options.may_lack(Filled::Size),
    };
    let is_moot = is_unknowable || picks_its_volume || claim.options.in_other_cluster;
    if is_moot || find(subject, named).ok()?.is_some() {
        return None;
    }
    let classes = subject.facts.list::<StorageClass>("").ok()?;
    let names = || classes.iter().map(|class| &*class.name);
    let choice = match names().collect::<Vec<_>>().join(", ") {
        all if all.is_empty() => "create a StorageClass".to_owned(),
        all => format!("name one of {}", clipped(&all, 200)),
    };
    let (problem, fix) = match named {
        Some(name) => (
            format!("the storage class {} does not exist", quoted(name)),
            nearest(name, names())
                .map_or(choice, |meant| format!("did you mean {}?", quoted(meant))),
        ),
        None => (
            "no storage class is named, and the cluster has no default one".to_owned(),
            choice,
        ),
    };
    let problem =
        format!("{problem}, so a new claim stays Pending unless a volume is made for it by hand");
    Some(Finding::warning(
        FieldPath::new("spec.storageClassName"),
        problem,
        fix,
    ))
}

/// The classes of the object before this update, of which `audit` tells.
pub fn in_use(subject: &Subject) -> Vec<Option<String>> {
    let slots = subject
        .old
        .map(|old| Slot::written(subject.kind, old))
        .unwrap_or_default();
    let claims = slots.iter().flat_map(Slot::claims);
    let mut classes: Vec<_> = claims
        .map(|claim| class_of(&claim).map(str::to_owned))
        .collect();
    classes.sort();
    classes
}

pub fn class_of<'a>(claim: &'a Claim) -> Option<&'a str> {
    annotated(claim).or(claim.class())
}
