//! A resize that is killed or interrupted, and what it leaves.

use rustix::process::{Pid, Signal, kill_process};

use super::*;
use crate::support::fatal_writes;

/// All of a StatefulSet that is to stay, and its size.
fn essence(mut set: Value) -> (Value, Value) {
    let size =
        set["spec"]["volumeClaimTemplates"][0]["spec"]["resources"]["requests"]["storage"].take();
    let managers = set["metadata"]["managedFields"].as_array().unwrap().iter();
    let managers: Vec<_> = managers
        .filter(|entry| entry["subresource"].is_null())
        .collect();
    let kept = json!([
        set["spec"],
        set["metadata"]["labels"],
        set["metadata"]["annotations"],
        managers,
        set["status"]["updateRevision"]
    ]);
    (kept, size)
}

#[test]
fn killed_after_any_write_the_same_command_finishes_with_the_same_pods_and_claims() {
    let install = Install::with_controllers();
    // The first StatefulSet is from before doorward, and must not get a creator.
    let mut db = Database::applied(&install, &[]);
    let _replica = install.serve_closed(&[]);
    for writes in fatal_writes() {
        let (before, uids) = (essence(db.settled()).0, db.uids());
        let was_killed = db.is_killed_after(writes);
        let unfinished = db.resize(AT_ONCE);
        assert_says(
            &unfinished.stdout,
            &["still pending: data-db-0, data-db-1, data-db-2"],
        );
        assert_eq!(unfinished.code, 1);
        assert_says(&db.finish().succeeded().stdout, &["Done."]);

        let after = db.settled();
        let is_its_own = |claim: &Value| {
            claim["metadata"]["ownerReferences"][0]["uid"] == after["metadata"]["uid"]
        };
        let claims = until(
            "their new owner",
            || db.claims(),
            |all| all.iter().all(is_its_own),
        );
        assert!(claims.iter().all(|claim| size_of(claim) == "2Gi"));
        assert_eq!(
            (essence(after), db.uids(), db.has_journal()),
            ((before, json!("2Gi")), uids, false),
            "after {writes}"
        );
        db.apply(&db.manifest("2Gi")).succeeded();
        if !was_killed {
            assert!(writes > 15, "each claim and each Pod takes several");
            break;
        }
        db = Database::applied(
            &install,
            if writes % 2 == 1 {
                &["--server-side"]
            } else {
                &[]
            },
        );
    }
}

#[test]
fn ctrl_c_in_the_gap_does_not_leave_the_pods_without_their_stateful_set() {
    let install = Install::with_controllers();
    let db = Database::applied(&install, &[]);
    let uids = db.uids();
    let (child, proxy) = db.stalled_when(is_gone);
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    proxy.break_watches();
    let ended = child.wait_with_output().unwrap();
    assert_says(
        &String::from_utf8(ended.stdout).unwrap(),
        &["The StatefulSet has the new size"],
    );
    let outcome = (
        ended.status.code(),
        essence(db.settled()).1,
        db.uids(),
        db.has_journal(),
    );
    assert_eq!(outcome, (Some(1), json!("2Gi"), uids, false));
}

#[test]
fn audit_names_an_unfinished_resize_which_may_be_one_of_an_earlier_release() {
    let install = Install::with_controllers();
    let db = Database::applied(&install, &[]);
    let (before, uids) = (db.settled(), db.uids());
    let request = format!("{}/db data=2Gi", db.namespace);
    let journal = json!({"request": request, "statefulSet": before, "ownedClaims": ["data-db-2"]});
    let map = object("v1", "ConfigMap", &db.namespace, "doorward-resize-db");
    install
        .api
        .create(&with(
            map,
            json!({"data": {"journal.v1.json": journal.to_string()}}),
        ))
        .ok();
    install
        .api
        .delete(&format!("{}?propagationPolicy=Orphan", db.path()))
        .ok();
    until("the delete", || install.api.get(&db.path()).json(), is_gone);

    assert_says(
        &db.audit(),
        &[
            "a resize is not finished",
            &format!("`doorward resize {request} --yes`"),
        ],
    );
    let policy = install.file("catalog: []\nownership: {labels: {}}");
    assert_says(
        &install.doorward(&["audit", "--policy", &policy]).stdout,
        &["a resize is not finished"],
    );
    assert_says(
        &db.resize("data=3Gi --yes").stdout,
        &["another resize is not finished"],
    );
    db.finish().succeeded();
    assert_eq!(
        (essence(db.settled()), db.uids()),
        ((essence(before).0, json!("2Gi")), uids)
    );
    assert!(!db.audit().contains("resize"));
}

#[test]
fn a_stale_journal_does_not_bring_back_what_was_deleted_on_purpose() {
    let install = Install::with_controllers();
    // The fourth write is the journal, and the fifth its finalizer.
    for (writes, policy) in [
        (4, "Background"),
        (4, "Orphan"),
        (5, "Background"),
        (7, "Background"),
    ] {
        let db = Database::applied(&install, &[]);
        assert!(db.is_killed_after(writes) && db.has_journal());
        install
            .api
            .delete(&format!("{}?propagationPolicy={policy}", db.path()))
            .ok();
        let is_collected = |set: &Value| {
            set["metadata"]["finalizers"][1].is_null() && (writes > 4 || is_gone(set))
        };
        until(
            "the delete",
            || install.api.get(&db.path()).json(),
            is_collected,
        );
        let refused = db.resize(AT_ONCE);
        assert_says(
            &refused.stdout,
            &["it is not made again", "kubectl delete configmap"],
        );
        assert_eq!(refused.code, 1);
        until("its end", || install.api.get(&db.path()).json(), is_gone);
    }
}

#[test]
fn a_finalizer_that_has_lost_its_journal_is_no_dead_end() {
    let install = Install::with_controllers();
    let (api, db) = (&install.api, Database::applied(&install, &[]));
    let leave = || {
        api.patch(
            &db.path(),
            json!({"metadata": {"finalizers": ["doorward.dev/resize"]}}),
        )
        .ok()
    };
    leave();
    db.finish().succeeded();
    assert!(db.settled()["metadata"]["finalizers"].is_null());

    leave();
    api.delete(&db.path()).ok();
    let manual = include_str!("../../../../docs/resize.md");
    let command = manual
        .lines()
        .find_map(|line| line.strip_prefix("kubectl "))
        .unwrap();
    let command = command.replace("shop", &db.namespace).replace('\'', "");
    install
        .plane()
        .kubectl(&Vec::from_iter(command.split(' ')), "")
        .succeeded();
    until("its end", || api.get(&db.path()).json(), is_gone);
}
