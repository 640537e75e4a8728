use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::deletions::Deletions;
use super::plan::{self, Change, Deletion};
use super::*;
use crate::object::json::Json;
use crate::policy::PolicyFile;
use crate::rules::TrashSettings;

pub fn merged(mut base: Value, changes: &Value) -> Value {
    json_patch::merge(&mut base, changes);
    base
}

/// It is bound to `shop/data`, and is 1Gi large.
pub fn volume(name: &str, claim_uid: &str) -> Value {
    json!({
        "metadata": {"name": name, "creationTimestamp": "2030-01-01T00:00:00Z", "finalizers": ["kubernetes.io/pv-protection", "external-provisioner.volume.kubernetes.io/finalizer"]},
        "spec": {
            "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "persistentVolumeReclaimPolicy": "Delete",
            "claimRef": {"namespace": "shop", "name": "data", "uid": claim_uid},
        },
        "status": {"phase": "Bound"},
    })
}

pub fn read(volume: &Value) -> Volume {
    Volume::of(&volume.clone().into())
}

pub fn hours(count: i64) -> Timestamp {
    "2030-01-01T00:00:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_hours(count)
}

/// Its claim went when it was an hour old, and its provisioner has taken its finalizer off.
pub fn held(volume: Value) -> Value {
    let deletion = Deletion {
        by: Some("alice".to_owned()),
        ..Deletion::default()
    };
    let (_, patch) = plan::next(
        &read(&volume),
        true,
        &deletion,
        &TrashSettings::default(),
        hours(1),
    )
    .unwrap();
    let released = json!({"metadata": {"finalizers": ["kubernetes.io/pv-protection"]}, "status": {"phase": "Released"}});
    merged(merged(volume, &patch), &released)
}

fn next(volume: &Value, now: Timestamp) -> Option<(Change, Value)> {
    let (change, patch) = plan::next(
        &read(volume),
        false,
        &Deletion::default(),
        &TrashSettings::default(),
        now,
    )?;
    Some((change, merged(volume.clone(), &patch)))
}

#[test]
fn a_protected_volume_never_expires() {
    let (volume, later) = (held(volume("pv", "1")), hours(1000));
    assert_eq!(next(&volume, later).unwrap().0, Change::Expired);
    let label = json!({"metadata": {"labels": {"doorward.dev/protect": "true"}}});
    assert_eq!(next(&merged(volume, &label), later), None);
}

#[test]
fn the_volume_of_a_protected_claim_is_kept_for_good_however_late_that_is_known() {
    let claim = json!({"metadata": {"labels": {"doorward.dev/protect": "true"}}, "spec": {}});
    let deletion = Deletion {
        claim: SavedClaim::of(&claim.into()),
        ..Deletion::default()
    };
    for (volume, is_waiting) in [(volume("pv", "1"), true), (held(volume("pv", "1")), false)] {
        let settings = TrashSettings::default();
        let next = plan::next(&read(&volume), is_waiting, &deletion, &settings, hours(1));
        assert!(read(&merged(volume, &next.unwrap().1)).is_kept_for_good());
    }
}

#[test]
fn a_volume_expires_only_if_its_disk_is_known_to_be_its_own() {
    let change = |change, is_shared| Some(plan::sparing((change, Value::Null), || is_shared)?.0);
    assert_eq!(
        [Some(false), Some(true), None].map(|it| change(Change::Expired, it)),
        [Some(Change::Expired), Some(Change::Shared), None]
    );
    assert_eq!(change(Change::Held, None), Some(Change::Held));
}

#[test]
fn the_annotations_have_the_format_that_later_releases_must_read() {
    let stored: Value =
        serde_json::from_str(include_str!("../../tests/released/0.3/volumes.json")).unwrap();
    assert_eq!(
        held(volume("pv", "1"))["metadata"]["annotations"],
        stored["held"]["metadata"]["annotations"]
    );
    let restoring = read(&stored["restoring"]);
    let journal = Journal {
        claim: "look".to_owned(),
        displaced: ["other".to_owned()].into(),
        pods: ["7".to_owned()].into(),
        owners: vec![json!({"kind": "Cluster"})],
    };
    assert_eq!(restoring.journal(), Some(&journal));
    assert_eq!(
        restoring.listing().restore_command(),
        "doorward restore shop/data --volume pv --as look"
    );
    let claim = restoring.saved_claim.unwrap().parse().unwrap();
    assert_eq!(claim.at(&["metadata", "labels", "team"]).text(), "shop");
}

#[test]
fn a_volume_is_held_as_long_as_it_had_existed_within_the_bounds() {
    for (policy, age, minutes) in [
        ("{}", -5, 10),
        ("{}", 0, 10),
        ("{}", 3, 180),
        ("{}", 1000, 7 * 24 * 60),
        ("trash: {keep: 5m}", 0, 5),
        ("trash: {atLeast: 1d}", 3, 24 * 60),
        ("trash: {keep: 0s}", 3, 180),
    ] {
        let settings = PolicyFile::parse(policy.as_bytes()).unwrap().trash;
        let deadline = plan::deadline(&read(&volume("pv", "1")), &settings, hours(age));
        assert_eq!(
            deadline.duration_since(hours(age)).as_secs(),
            minutes * 60 + 1,
            "{policy} {age}"
        );
    }
}

#[test]
fn expiry_comes_no_sooner_than_the_deadline_and_gives_back_the_policy_and_the_finalizer() {
    let held = held(volume("pv", "1"));
    assert_eq!(next(&held, hours(2)), None);
    let as_it_was = merged(
        volume("pv", "1"),
        &json!({"metadata": {"annotations": {}}, "status": {"phase": "Released"}}),
    );
    assert_eq!(next(&held, hours(3)), Some((Change::Expired, as_it_was)));
}

#[test]
fn no_old_or_unreadable_deadline_deletes_a_volume() {
    let deadline =
        |text: Value| json!({"metadata": {"annotations": {"doorward.dev/delete-after": text}}});
    let taken_out = Some(Change::TakenOut);
    for (changes, expected) in [
        (json!({"spec": {"claimRef": {"uid": "2"}}}), taken_out),
        (json!({"spec": {"claimRef": {"uid": null}}}), taken_out),
        (json!({"spec": {"claimRef": null}}), taken_out),
        (json!({"status": {"phase": "Bound"}}), None),
        (
            json!({"metadata": {"annotations": {"doorward.dev/trash": "{"}}}),
            None,
        ),
        (deadline(Value::Null), None),
        (deadline(json!("2030-01-01")), None),
    ] {
        let changed = merged(held(volume("pv", "1")), &changes);
        let (change, after) = next(&changed, hours(9999)).unzip();
        assert_eq!(change, expected, "{changes}");
        assert!(read(&after.unwrap_or(changed)).is_retained());
    }
}

#[test]
fn only_a_claim_that_lives_as_long_as_one_job_is_deleted_by_design() {
    for (name, owners, expected) in [
        ("job-tmp", vec![("v1", "Pod", "job")], true),
        ("data-db-0", vec![("v1", "Pod", "db-0")], false),
        ("db-0-db-0", vec![("v1", "Pod", "db-0")], false),
        (
            "work",
            vec![("argoproj.io/v1alpha1", "Workflow", "w")],
            true,
        ),
        ("work", vec![("example.com/v1", "Workflow", "w")], false),
        (
            "work",
            vec![
                ("tekton.dev/v1", "TaskRun", "t"),
                ("apps/v1", "StatefulSet", "db"),
            ],
            false,
        ),
        ("data", vec![], false),
    ] {
        let owners = owners.iter().map(
            |(version, kind, name)| json!({"apiVersion": version, "kind": kind, "name": name}),
        );
        let claim = json!({"metadata": {"name": name, "ownerReferences": Vec::from_iter(owners)}});
        assert_eq!(
            crate::rules::volumes::is_deleted_by_design(&claim.clone().into()),
            expected,
            "{claim}"
        );
    }
}

#[test]
fn a_saved_claim_has_no_owners_no_binding_and_nothing_too_long_for_an_annotation() {
    let annotations = json!({
        "note": "kept", "long": "x".repeat(70_000), "volume.beta.kubernetes.io/storage-class": "fast",
        "pv.kubernetes.io/bind-completed": "yes", "volume.kubernetes.io/selected-node": "a",
    });
    let claim =
        json!({"metadata": {"annotations": annotations, "ownerReferences": [{}]}, "spec": {}});
    let saved = SavedClaim::of(&claim.into()).unwrap().parse().unwrap();
    let kept = json!({"note": "kept", "volume.beta.kubernetes.io/storage-class": "fast"});
    assert_eq!(
        json!(saved.get("metadata")),
        json!({"name": "", "annotations": kept, "labels": null, "managedFields": []})
    );
}

#[tokio::test(start_paused = true)]
async fn a_deletion_is_remembered_while_its_claim_is_terminating_and_for_an_hour_after() {
    let claim = Json::from(
        json!({"metadata": {"uid": "1", "deletionTimestamp": hours(1)}, "spec": {"volumeName": "pv"}}),
    );
    let (mut deletions, day) = (Deletions::default(), Duration::from_secs(86_400));
    for user in ["refused", "alice"] {
        deletions.note_user("1", user);
    }
    deletions.note_claim(&claim, false);
    deletions.note_user("1", "too-late");
    tokio::time::advance(day).await;
    assert_eq!(deletions.due(), []);

    deletions.note_claim(&claim, true);
    tokio::time::advance(Duration::from_secs(1)).await;
    assert_eq!(deletions.due(), [("1".to_owned(), "pv".to_owned())]);
    assert_eq!(deletions.get("1").by.unwrap(), "alice");
    tokio::time::advance(day).await;
    assert!(deletions.due().is_empty() && deletions.get("1").claim.is_none());
}
