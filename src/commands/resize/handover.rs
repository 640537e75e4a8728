//! How the Pods get from one StatefulSet to the next, whoever writes meanwhile. Nothing here does I/O.
//!
//! A StatefulSet adopts each Pod that has no controller, and deletes those that it has no use for.
//! So the Pods' Namespace is made their controller until the next StatefulSet is right. Nothing can
//! adopt them then, and their new owner cannot go unless they go too.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::cluster::Object;
use crate::object::json::Json;
use crate::object::keys::RESIZE_MANAGER;
use crate::object::metadata::{is_being_deleted, managed_fields};
use crate::rules::facts::{OwnerRef, ordinals};

/// This finalizer keeps the old StatefulSet until its last version is in the journal.
pub const FINALIZER: &str = "doorward.dev/resize";
/// The garbage collector removes this finalizer once no dependent names the StatefulSet any more.
pub const ORPHAN_FINALIZER: &str = "orphan";

/// A controller that has just written a status lags by milliseconds.
const LONGEST_LAG: Duration = Duration::from_secs(5);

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

/// Tells when the controller can no longer act on an earlier version of the new StatefulSet.
///
/// The controller may write the old StatefulSet's status onto the new one, and then never lowers
/// that `observedGeneration`. Such a number says nothing, so the controller is given time instead.
#[derive(Default)]
pub struct Observation {
    has_old_status: bool,
    /// The newest generation, and when it was first seen.
    newest: Option<(u64, Instant)>,
}

impl Observation {
    /// `set` is the answer to a change of its spec, which the controller cannot have seen yet.
    pub fn note_change(&mut self, set: &Object) {
        let [generation, observed] = generations(set);
        self.has_old_status |= observed >= generation;
    }

    pub fn is_complete(&mut self, set: &Object, now: Instant) -> bool {
        let [generation, observed] = generations(set);
        self.has_old_status |= observed > generation;
        self.newest.take_if(|(known, _)| *known != generation);
        let (_, since) = *self.newest.get_or_insert((generation, now));
        match generation {
            // A first generation has no earlier version, so any status will do.
            1 => observed > 0,
            _ if self.has_old_status => now - since >= LONGEST_LAG,
            _ => observed == generation,
        }
    }
}

fn generations(set: &Object) -> [u64; 2] {
    let paths = [["metadata", "generation"], ["status", "observedGeneration"]];
    paths.map(|path| set.at(&path).as_u64().unwrap_or(0))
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

    fn at(generation: u32, observed: Option<u32>) -> Object {
        let status = json!({"observedGeneration": observed});
        json!({"metadata": {"generation": generation}, "status": status}).into()
    }

    #[test]
    fn the_status_says_when_the_controller_has_seen_the_stateful_set() {
        for (generation, observed, is_seen) in [
            (1, None, false),
            (1, Some(1), true),
            (1, Some(5), true),
            (2, Some(1), false),
            (2, Some(2), true),
        ] {
            let set = at(generation, observed);
            let is_complete = Observation::default().is_complete(&set, Instant::now());
            assert_eq!(is_complete, is_seen, "{generation} {observed:?}");
        }
    }

    #[test]
    fn with_the_old_status_each_generation_gives_the_controller_time() {
        let began = Instant::now();
        for stale in [2, 5] {
            let mut observation = Observation::default();
            observation.note_change(&at(2, Some(stale)));
            let looks = [(2, 0), (2, 4), (3, 6), (3, 11)].map(|(generation, second)| {
                let now = began + Duration::from_secs(second);
                observation.is_complete(&at(generation, Some(stale)), now)
            });
            assert_eq!(looks, [false, false, false, true], "{stale}");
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
