//! The resources that a resize touches, and the fields that it reads of their objects.

use crate::cluster::{Object, ResourceName};
use crate::object::metadata::owners;

pub const STATEFUL_SETS: ResourceName = ("apps/v1", "statefulsets");
pub const REVISIONS: ResourceName = ("apps/v1", "controllerrevisions");
pub const CONFIG_MAPS: ResourceName = ("v1", "configmaps");
pub const QUOTAS: ResourceName = ("v1", "resourcequotas");

/// The object's reference to the owner that has this UID.
pub fn owner_reference<'a>(object: &'a Object, uid: &str) -> Option<&'a Object> {
    let mut owners = owners(object).iter();
    owners.find(|owner| owner.get("uid").text() == uid)
}

pub fn claim_templates(set: &Object) -> &[Object] {
    set.at(&["spec", "volumeClaimTemplates"]).items()
}

/// The controller puts the StatefulSet's `matchLabels` on its Pods, claims and revisions.
pub fn has_match_labels(object: &Object, set: &Object) -> bool {
    let labels = object.at(&["metadata", "labels"]);
    let mut wanted = set
        .at(&["spec", "selector", "matchLabels"])
        .string_entries();
    wanted.all(|(key, value)| labels.get(key).as_str() == Some(value))
}
