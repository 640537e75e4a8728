//! How the volumes fare.

use super::*;

#[test]
fn it_says_what_to_change_in_git_and_how_each_volume_fares() {
    let install = Install::with_controllers();
    let db = Database::applied(
        &install,
        &["--server-side", "--field-manager=argocd-controller"],
    );
    let uids = db.uids();
    db.kill_when(is_gone);
    db.apply(&db.manifest("1Gi")).succeeded();
    let undone = db.resize("data=2Gi --yes");
    assert_says(
        &undone.stdout,
        &[
            "\"argocd-controller\"",
            "In git",
            "spec.volumeClaimTemplates[0].spec.resources.requests.storage (data) from 1Gi to 2Gi",
        ],
    );
    assert!(undone.code == 1 && !db.has_journal());
    assert_says(
        &db.audit(),
        &[
            "the expansion to 2Gi has not finished",
            "claim of 2Gi is left behind",
        ],
    );

    db.settled();
    let with_condition =
        |kind| json!({"conditions": [{"type": kind, "status": "True", "message": "no room"}]});
    db.set_status_of("data-db-0", &json!({"capacity": {"storage": "2Gi"}}));
    db.set_status_of("data-db-1", &with_condition("FileSystemResizePending"));
    db.set_status_of("data-db-2", &with_condition("FileSystemResizePending"));
    assert_says(
        &db.audit(),
        &["the template says 1Gi, but its PersistentVolumeClaims ask for 2Gi"],
    );
    let waiting = db.resize("data=2Gi --yes -o json").succeeded().json();
    let states: Vec<_> = waiting["claims"]
        .as_array()
        .unwrap()
        .iter()
        .map(|claim| &claim["state"])
        .collect();
    assert_eq!(
        json!(states),
        json!(["done", "awaits-pod-restart", "awaits-pod-restart"])
    );
    assert_says(
        waiting["message"].as_str().unwrap(),
        &["if they are mounted: data-db-1, data-db-2"],
    );
    assert_eq!(db.uids(), uids);
}

#[test]
fn a_size_that_the_driver_refuses_never_reaches_the_template_and_can_be_lowered() {
    let install = Install::with_controllers();
    let db = Database::applied(&install, &[]);
    let uid = db.settled()["metadata"]["uid"].take();
    let driven = |size: &str, status: Value| {
        let mut command = db.command(&format!("data={size} --yes"));
        std::thread::scope(|scope| {
            let resize = scope.spawn(|| run(&mut command, ""));
            let is_asked =
                || resize.is_finished() || db.claims().iter().all(|claim| size_of(claim) == size);
            until("the request", is_asked, |is_asked| *is_asked);
            db.set_status(status);
            resize.join().unwrap()
        })
    };
    let conditions =
        json!([{"type": "ControllerResizeError", "status": "True", "message": "no room"}]);
    let failed = driven(
        "200Gi",
        json!({"allocatedResources": {"storage": "200Gi"}, "conditions": conditions}),
    );
    assert_says(
        &failed.stdout,
        &["no room", "The StatefulSet is as it was", "above 1Gi"],
    );
    assert!(failed.code == 1 && db.settled()["metadata"]["uid"] == uid);
    let advice = db.audit();
    assert_says(&advice, &["data=SIZE", "above 1Gi"]);
    assert!(
        !advice.contains("=200Gi") && !advice.contains("restart the Pod"),
        "{advice}"
    );
    db.assert_refuses("data=1Gi", "only to a size above its 1Gi");

    let lowered = driven(
        "2Gi",
        json!({"capacity": {"storage": "2Gi"}, "conditions": null}),
    );
    // Before 1.32, Kubernetes by default lets no request be lowered.
    if install.api.get("/version").ok()["minor"].as_str() < Some("32") {
        assert_says(
            &lowered.stdout,
            &["less than previous value", "Nothing was changed"],
        );
    } else {
        lowered.succeeded();
        assert_eq!(
            size_of(&db.settled()["spec"]["volumeClaimTemplates"][0]),
            "2Gi"
        );
    }
}
