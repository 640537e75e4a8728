//! The claim that a restore makes, and how it tells that from one that is in the way.

use serde_json::{Value, json};

use crate::cluster::Object;
use crate::kinds::claim_size;
use crate::object::json::Json;
use crate::object::keys::{RESTORE_MANAGER, RESTORED_ANNOTATION};
use crate::object::metadata::{annotation, is_being_deleted, managed_fields, uid_of};
use crate::rules::accept;
use crate::rules::deletions::DELETION;
use crate::trash::{SavedClaim, Volume, volume_name};

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum NamespacePhase {
    #[default]
    Active,
    Terminating,
    Gone,
}

impl NamespacePhase {
    pub fn is_leaving(self, claim: &Object) -> bool {
        self == Self::Terminating || is_being_deleted(claim)
    }
}

pub fn is_restored(claim: &Object) -> bool {
    annotation(claim, RESTORED_ANNOTATION) == Some(volume_name(claim))
}

/// A workload may name the live claim, and the rule `deletions` cannot tell that a restore makes that again.
pub fn deletion_code(name: &str) -> String {
    accept::code("", "PersistentVolumeClaim", name, DELETION)
}

pub fn is_block(claim: &Object) -> bool {
    claim.at(&["spec", "volumeMode"]).text() == "Block"
}

/// Whether the claim has the volume, or gets it once that is reserved for its name. Kubernetes
/// passes over a reserved volume that does not fit, and gives the claim an empty one.
pub fn gets(claim: &Object, volume: &Volume) -> bool {
    let mut modes = claim.at(&["spec", "accessModes"]).items().iter();
    let fits = claim_size(claim) <= volume.capacity.parse().ok()
        && is_block(claim) == volume.is_block
        && claim.at(&["spec", "volumeAttributesClassName"]).text() == volume.attributes_class
        && modes.all(|mode| volume.access_modes.iter().any(|it| it == mode.text()));
    match volume_name(claim) {
        "" => fits || uid_of(claim) == volume.claim_ref.uid,
        name => name == volume.name && claim.at(&["status", "phase"]).text() != "Lost",
    }
}

/// The live claim is what today's manifest has made, so the next apply passes on a copy of it.
/// The copy also gets the labels and annotations that only the deleted claim had.
pub fn copy_of(live: &Object, deleted: Option<&SavedClaim>) -> Option<SavedClaim> {
    let deleted = deleted.and_then(SavedClaim::parse).unwrap_or_default();
    let merged = |claim: Object, field| {
        let both = [&deleted, live].map(|it| it.at(&["metadata", field]).entries());
        claim.with(&["metadata", field], Json::map(both.concat()))
    };
    SavedClaim::of(
        &["labels", "annotations"]
            .into_iter()
            .fold(live.clone(), merged),
    )
}

/// A claim that names a volume which is reserved for it is bound whatever its size and class.
pub fn to_create(name: &str, volume: &Volume, saved: Option<&Object>) -> Value {
    let spec = saved
        .map(|claim| json!(claim.get("spec")))
        .unwrap_or(json!({
            "accessModes": volume.access_modes,
            "resources": {"requests": {"storage": volume.capacity}},
            "storageClassName": volume.class,
            "volumeAttributesClassName": Some(&volume.attributes_class).filter(|it| !it.is_empty()),
            "volumeMode": if volume.is_block { "Block" } else { "Filesystem" },
        }));
    let field = |name| saved.map(|claim| claim.at(&["metadata", name]));
    let metadata =
        json!({"name": name, "labels": field("labels"), "annotations": field("annotations")});
    let mut claim = json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec});
    json_patch::merge(&mut claim, &marked(volume));
    json_patch::merge(&mut claim, &json!({"spec": {"volumeName": volume.name}}));
    claim
}

/// The merge patch that tells a later run which volume the claim was given.
pub fn marked(volume: &Volume) -> Value {
    json!({"metadata": {"annotations": {RESTORED_ANNOTATION: volume.name}}})
}

/// While this command manages a claim's fields, the next server-side apply that changes one is a
/// conflict. Gives the managers from before in its place, if it still does.
pub fn former_managers(claim: &Object, saved: Option<&Object>) -> Option<Value> {
    let is_own = |entry: &&Object| entry.get("manager").text() == RESTORE_MANAGER;
    managed_fields(claim).iter().find(is_own)?;
    let all = saved.into_iter().chain([claim]).flat_map(managed_fields);
    Some(json!(Vec::from_iter(all.filter(|entry| !is_own(entry)))))
}
