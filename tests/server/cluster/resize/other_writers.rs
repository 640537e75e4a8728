//! What others write while the StatefulSet is replaced.

use std::thread;

use super::*;

/// It has three Pods, a manifest that leaves the count to others, and claims that go with a scale-down.
fn scaled(install: &Install) -> (Database<'_>, impl Fn(&str) -> Value) {
    let db = Database::applied(install, &["--server-side", "--field-manager=test"]);
    let retention = json!({"whenScaled": "Delete"});
    let spec =
        json!({"spec": {"replicas": null, "persistentVolumeClaimRetentionPolicy": retention}});
    let [old, new] = ["1Gi", "2Gi"].map(|size| with(db.manifest(size), spec.clone()));
    install
        .api
        .patch(
            &format!("{}/scale", db.path()),
            json!({"spec": {"replicas": 3}}),
        )
        .ok();
    db.settled_at(3);
    install.api.apply(&old).ok();
    db.settled_at(3);
    (db, move |size: &str| {
        if size == "1Gi" {
            old.clone()
        } else {
            new.clone()
        }
    })
}

#[test]
fn beside_a_tight_loop_of_applies_each_pod_and_claim_stays_and_so_does_the_count() {
    let install = Install::with_controllers();
    let api = &install.api;
    for (method, size, replicas) in [
        ("apply", "2Gi", None),
        ("apply", "2Gi", Some(3)),
        ("apply", "1Gi", None),
        ("create", "2Gi", None),
        ("replace", "1Gi", Some(3)),
    ] {
        let (db, manifest) = scaled(&install);
        let manifest = with(manifest(size), json!({"spec": {"replicas": replicas}}));
        let uids = db.uids();
        db.set_status(json!({"capacity": {"storage": "2Gi"}}));
        let mut command = db.command("data=2Gi --yes");
        let resized = thread::scope(|scope| {
            let resize = scope.spawn(|| run(&mut command, ""));
            while !resize.is_finished() {
                match method {
                    "apply" => api.apply(&manifest),
                    "create" => api.create(&manifest),
                    _ => api.send("PUT", &db.path(), &manifest),
                };
            }
            resize.join().unwrap()
        });
        let case = format!("{method} {size} {replicas:?}: {}", resized.stdout);
        let set = db.settled_at(3);
        let has_grown = size_of(&set["spec"]["volumeClaimTemplates"][0]) == "2Gi";
        assert!(
            has_grown || size == "1Gi" && resized.stdout.contains("In git"),
            "{case}"
        );
        assert_eq!(
            (resized.code == 0, db.uids(), db.has_journal()),
            (has_grown, uids, false),
            "{case}"
        );
    }
}

#[test]
fn a_stateful_set_that_is_applied_in_the_gap_gets_the_pods_only_once_it_is_right() {
    let install = Install::with_controllers();
    let (db, manifest) = scaled(&install);
    let uids = db.uids();
    db.kill_when(is_gone);
    let changed = json!({"spec": {"template": {"metadata": {"labels": {"new": "yes"}}}}});
    install.api.apply(&with(manifest("2Gi"), changed)).ok();
    let has_revision = |all: &Vec<Value>| all.len() == 2;
    let revisions = format!(
        "/apis/apps/v1/namespaces/{}/controllerrevisions",
        db.namespace
    );
    until(
        "its controller",
        || install.api.list(&revisions),
        has_revision,
    );
    assert_says(
        &db.finish().succeeded().stdout,
        &["set back so that no Pod restarts"],
    );
    install.api.apply(&manifest("2Gi")).ok();
    assert_eq!(
        (db.settled_at(3)["spec"]["replicas"].take(), db.uids()),
        (json!(3), uids)
    );
}

#[test]
fn the_old_status_on_a_stateful_set_that_was_applied_in_the_gap_is_no_dead_end() {
    let install = Install::with_controllers();
    let (api, (db, manifest)) = (&install.api, scaled(&install));
    let uids = db.uids();
    db.kill_when(is_gone);
    api.apply(&manifest("2Gi")).ok();
    let has_status = |set: &Value| set["status"]["observedGeneration"] == 1;
    until("its controller", || api.get(&db.path()).ok(), has_status);
    let stale = json!({"status": {"observedGeneration": 9}});
    api.patch(&format!("{}/status", db.path()), stale).ok();
    db.finish().succeeded();
    db.settled_at(3);
    assert_eq!((db.uids(), db.has_journal()), (uids, false));
}

#[test]
fn what_was_acknowledged_while_it_terminated_stays_and_so_do_its_dependents() {
    let install = Install::with_controllers();
    let (api, db) = (&install.api, Database::applied(&install, &[]));
    let notes = owned_by(
        object("v1", "ConfigMap", &db.namespace, "notes"),
        &db.settled(),
    );
    api.create(&notes).ok();
    db.kill_when(is_terminating);
    api.patch(
        &format!("{}/scale", db.path()),
        json!({"spec": {"replicas": 3}}),
    )
    .ok();
    let image = "/spec/template/spec/containers/0/image";
    api.patch(
        &db.path(),
        json!([{"op": "replace", "path": image, "value": "next"}]),
    )
    .ok();
    db.finish().succeeded();
    let set = api.get(&db.path()).ok();
    assert_eq!(
        json!([set["spec"]["replicas"], set.pointer(image)]),
        json!([3, "next"])
    );
    let owners = api.get(&path_of(&notes)).ok()["metadata"]["ownerReferences"].take();
    assert_eq!(
        json!([owners[0]["uid"], owners[1]]),
        json!([set["metadata"]["uid"], null])
    );
}
