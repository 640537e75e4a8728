//! How the Pods get from one StatefulSet to the next, whoever writes meanwhile. Nothing here does I/O.
//!
//! A StatefulSet adopts each Pod that has no controller, and deletes those that it has no use for.
//! So the Pods' Namespace is made their controller until the next StatefulSet is right. Nothing can
//! adopt them then, and their new owner cannot go unless they go too.

use serde_json::{Value, json};

use super::object::{is_being_deleted, managed_fields};
use crate::cluster::Object;
use crate::object::json::Json;
use crate::object::keys::RESIZE_MANAGER;
use crate::rules::facts::{OwnerRef, ordinals};

/// This finalizer keeps the old StatefulSet until its last version is in the journal.
pub const FINALIZER: &str = "doorward.dev/resize";
/// The garbage collector removes this finalizer once no dependent names the StatefulSet any more.
pub const ORPHAN_FINALIZER: &str = "orphan";

/// The fields of a spec that an update may change, apart from those that say which Pods there are.
const MUTABLE_FIELDS: [&str; 5] = [
    "template",
    "updateStrategy",
    "persistentVolumeClaimRetentionPolicy",
    "minReadySeconds",
    "revisionHistoryLimit",
];

/// The owner reference that makes the Namespace a Pod's controller.
pub fn namespace_as_controller(namespace: &Object) -> Value {
    let metadata = namespace.get("metadata");
    json!({"apiVersion": "v1", "kind": "Namespace", "name": metadata.get("name"), "uid": metadata.get("uid"), "controller": true})
}

/// The UID of the Namespace, if that is the Pod's controller.
pub fn controlling_namespace(pod: &Object) -> Option<String> {
    let holder = OwnerRef::controller_of(pod).filter(|owner| owner.kind == "Namespace");
    Some(holder?.uid)
}

/// Whether a StatefulSet that is gone, or going, has left what a resize leaves: its revisions
/// without an owner, and its Pods. An ordinary delete takes the revisions along.
pub fn is_left_as_by_a_resize(set: &Object, pods: &[Object], revisions: &[Object]) -> bool {
    let is_orphan = |revision| OwnerRef::controller_of(revision).is_none();
    let has_pods = ordinals(set).is_empty() || pods.iter().any(|pod| !is_being_deleted(pod));
    has_pods && revisions.iter().any(is_orphan)
}

/// The fields to set on a StatefulSet that somebody else has made in `old`'s place, so that it
/// keeps the Pods as they run.
pub fn corrections(old: &Object, new: &Object) -> Vec<[&'static str; 2]> {
    // A later generation was changed on purpose.
    let is_as_created = *new.at(&["metadata", "generation"]) == Json::Number(1.into());
    let of_spec = MUTABLE_FIELDS.map(|field| ["spec", field]);
    let of_metadata = ["labels", "annotations", "ownerReferences"].map(|field| ["metadata", field]);
    let as_it_was = of_spec.into_iter().chain(of_metadata);
    // The count is never lowered, since a Pod that has started may take its claims along.
    let has_fewer = ordinals(new).len() < ordinals(old).len();
    let paths = (as_it_was.filter(|_| is_as_created))
        .chain([["spec", "ordinals"]])
        .chain(has_fewer.then_some(["spec", "replicas"]));
    paths.filter(|path| old.at(path) != new.at(path)).collect()
}

/// The JSON patch that gives `new` these fields of `old`. It fails if the spec has changed meanwhile.
pub fn correcting_patch(old: &Object, new: &Object, paths: &[[&str; 2]]) -> Vec<Value> {
    let operation = |op, path: &[&str; 2], of: &Object| json!({"op": op, "path": format!("/{}", path.join("/")), "value": of.at(path)});
    let tests = ["uid", "generation"].map(|field| operation("test", &["metadata", field], new));
    let adds = paths.iter().map(|path| operation("add", path, old));
    tests.into_iter().chain(adds).collect()
}

/// A write gives its fields to its author, whatever managers it names. So after a write of this
/// command, the old StatefulSet's managers are put back.
pub fn managers_to_restore(old: &Object, new: &Object) -> Option<Value> {
    let is_own = |entry: &Object| entry.get("manager").text() == RESIZE_MANAGER;
    let managers = Vec::from_iter(managed_fields(old).iter().filter(|entry| !is_own(entry)));
    // The API server takes an empty list for "no change", and one empty entry for "none".
    let managers = match managers.is_empty() {
        true => json!([{}]),
        false => json!(managers),
    };
    managed_fields(new).iter().any(is_own).then_some(managers)
}

/// Until the controller has observed a StatefulSet, it may still act on an earlier version.
///
/// The controller may write the old StatefulSet's status onto the new one, and then never lowers
/// that `observedGeneration`. A first generation has no earlier version, so any status will do.
pub fn is_observed(set: &Object) -> bool {
    let generation = set.at(&["metadata", "generation"]);
    let observed = set.at(&["status", "observedGeneration"]);
    observed == generation || *generation == Json::Number(1.into()) && !observed.is_null()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(generation: u32, replicas: u32, image: &str) -> Object {
        let spec = json!({"replicas": replicas, "template": {"image": image}});
        json!({"metadata": {"generation": generation}, "spec": spec}).into()
    }

    fn corrected(new: Object) -> Vec<&'static str> {
        let old = set(7, 3, "a");
        let all = corrections(&old, &new).into_iter();
        all.map(|[_, field]| field).collect()
    }

    #[test]
    fn a_new_stateful_set_gets_the_template_and_the_count_that_the_pods_have() {
        assert_eq!(corrected(set(1, 1, "b")), ["template", "replicas"]);
        assert_eq!(corrected(set(1, 3, "a")), [""; 0]);
    }

    #[test]
    fn the_count_is_never_lowered_and_a_later_change_of_the_template_stays() {
        assert_eq!(corrected(set(1, 5, "a")), [""; 0]);
        assert_eq!(corrected(set(2, 1, "b")), ["replicas"]);
    }

    #[test]
    fn the_old_status_on_a_new_stateful_set_counts_only_for_its_first_generation() {
        for (generation, observed, counts) in [
            (1, None, false),
            (1, Some(1), true),
            (1, Some(5), true),
            (2, Some(1), false),
            (2, Some(2), true),
            (2, Some(5), false),
        ] {
            let set = json!({"metadata": {"generation": generation}, "status": {"observedGeneration": observed}});
            assert_eq!(
                is_observed(&set.into()),
                counts,
                "{generation} {observed:?}"
            );
        }
    }

    #[test]
    fn a_stateful_set_whose_pods_or_revisions_are_gone_was_deleted_on_purpose() {
        let (some, none) = (&[json!({}).into()][..], &[][..]);
        let owned = json!({"metadata": {"ownerReferences": [{"controller": true}]}});
        for (replicas, pods, revisions, is_left) in [
            (3, some, some, true),
            (0, none, some, true),
            (3, none, some, false),
            (3, some, none, false),
            (3, some, &[owned.into()], false),
        ] {
            let set = set(1, replicas, "a");
            assert_eq!(is_left_as_by_a_resize(&set, pods, revisions), is_left);
        }
    }
}
