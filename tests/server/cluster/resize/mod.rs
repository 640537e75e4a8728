//! `doorward resize`, with the real StatefulSet controller and garbage collector. The tests play the
//! storage driver.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::api::{collection_of, path_of};
use crate::support::install::Install;
use crate::support::objects::*;
use crate::support::process::{DOORWARD, Finished, run};
use crate::support::proxy::Proxy;
use crate::support::{assert_says, until};

/// The StatefulSet `db`, scaled down from three Pods to two, whose claims go when it does.
struct Database<'a> {
    install: &'a Install,
    namespace: String,
    how: &'static [&'static str],
}

impl<'a> Database<'a> {
    fn applied(install: &'a Install, how: &'static [&'static str]) -> Self {
        let class = object("storage.k8s.io/v1", "StorageClass", "", "elastic");
        install.api.create(&with(
            class,
            json!({"provisioner": "example.com/none", "allowVolumeExpansion": true}),
        ));
        let db = Self {
            install,
            namespace: install.api.namespace(json!({})),
            how,
        };
        db.apply(&with(db.manifest("1Gi"), json!({"spec": {"replicas": 3}})))
            .succeeded();
        let is_owned = |claim: &Value| claim["metadata"]["ownerReferences"].is_array();
        until(
            "its claims",
            || db.claims(),
            |all| all.len() == 3 && all.iter().all(is_owned),
        );
        db.set_status(json!({"phase": "Bound", "capacity": {"storage": "1Gi"}}));
        db.apply(&db.manifest("1Gi")).succeeded();
        db.settled();
        db
    }

    fn manifest(&self, size: &str) -> Value {
        let data = with(
            claim("data", size),
            json!({"spec": {"storageClassName": "elastic"}}),
        );
        let spec = json!({"replicas": 2, "podManagementPolicy": "Parallel", "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"}});
        let metadata = json!({"labels": {"app.kubernetes.io/instance": "shop"}, "annotations": {"note": "kept"}});
        with(
            stateful_set(&self.namespace, "db", &[data]),
            json!({"metadata": metadata, "spec": spec}),
        )
    }

    fn apply(&self, set: &Value) -> Finished {
        self.install.plane().kubectl(
            &[&["apply", "-f", "-"], self.how].concat(),
            &set.to_string(),
        )
    }

    fn path(&self) -> String {
        path_of(&self.manifest("1Gi"))
    }

    fn settled(&self) -> Value {
        until(
            "its controller",
            || self.install.api.get(&self.path()).json(),
            |set| {
                set["status"]["observedGeneration"] == set["metadata"]["generation"]
                    && set["status"]["replicas"] == 2
                    && set["status"]["updatedReplicas"] == 2
            },
        )
    }

    fn all(&self, kind: &str) -> Vec<Value> {
        self.install
            .api
            .list(&collection_of(&object("v1", kind, &self.namespace, "")))
    }

    fn claims(&self) -> Vec<Value> {
        self.all("PersistentVolumeClaim")
    }

    fn set_status_of(&self, claim: &str, status: &Value) {
        let path = path_of(&object(
            "v1",
            "PersistentVolumeClaim",
            &self.namespace,
            claim,
        ));
        self.install
            .api
            .patch(&format!("{path}/status"), json!({"status": status}))
            .ok();
    }

    fn set_status(&self, status: Value) {
        (0..3).for_each(|ordinal| self.set_status_of(&format!("data-db-{ordinal}"), &status));
    }

    fn command(&self, args: &str) -> Command {
        let mut command = Command::new(DOORWARD);
        command
            .args(["resize", &format!("{}/db", self.namespace)])
            .args(args.split(' '));
        command.env("KUBECONFIG", &self.install.plane().kubeconfig);
        command
    }

    fn resize(&self, args: &str) -> Finished {
        run(&mut self.command(args), "")
    }

    /// Returns whether it made that many writes.
    fn is_killed_after(&self, writes: usize) -> bool {
        let proxy = Proxy::for_user_of(self.install, &self.install.plane().kubeconfig);
        proxy.stall_after_writes(writes);
        let mut command = self.command("data=2Gi --yes --timeout 0");
        command.env("KUBECONFIG", &proxy.kubeconfig);
        let mut child = command.stdout(Stdio::null()).spawn().unwrap();
        let is_over = || proxy.has_stalled() || child.try_wait().unwrap().is_some();
        until("the write, or the end", is_over, |is_over| *is_over);
        child.kill().unwrap();
        child.wait().unwrap();
        proxy.has_stalled()
    }

    fn uids(&self) -> Vec<Value> {
        let all = [self.all("Pod"), self.claims()].concat().into_iter();
        all.map(|one| json!([one["metadata"]["uid"], one["metadata"]["deletionTimestamp"]]))
            .collect()
    }

    fn has_journal(&self) -> bool {
        self.all("ConfigMap")
            .iter()
            .any(|map| map["metadata"]["name"] == "doorward-resize-db")
    }

    #[track_caller]
    fn assert_refuses(&self, args: &str, words: &str) {
        let state = || {
            [
                self.claims(),
                vec![self.install.api.get(&self.path()).ok()["spec"].take()],
            ]
        };
        let before = state();
        let refused = self.resize(&format!("{args} --yes"));
        assert_says(&refused.stdout, &[words, "Nothing was changed"]);
        assert!(refused.code == 1 && state() == before && !self.has_journal());
    }
}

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
    for writes in 1.. {
        let (before, uids) = (essence(db.settled()).0, db.uids());
        let was_killed = db.is_killed_after(writes);
        let unfinished = db.resize("data=2Gi --yes --timeout 0");
        assert_says(
            &unfinished.stdout,
            &["still pending: data-db-0, data-db-1, data-db-2"],
        );
        assert_eq!(unfinished.code, 1);
        db.set_status(json!({"capacity": {"storage": "2Gi"}}));
        assert_says(&db.resize("data=2Gi --yes").succeeded().stdout, &["Done."]);

        let after = db.settled();
        let is_its_own = |claim: &Value| {
            claim["metadata"]["ownerReferences"][0]["uid"] == after["metadata"]["uid"]
        };
        let claims = until(
            "their new owner",
            || db.claims(),
            |all| all.iter().all(is_its_own),
        );
        assert!(
            claims
                .iter()
                .all(|claim| claim["spec"]["resources"]["requests"]["storage"] == "2Gi")
        );
        assert_eq!(
            (essence(after), db.uids(), db.has_journal()),
            ((before, json!("2Gi")), uids, false),
            "after {writes}"
        );
        db.apply(&db.manifest("2Gi")).succeeded();
        if !was_killed {
            // Three claims, the journal, the delete, the create, the managers, an owner, and the journal again.
            assert!(writes > 9);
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
fn it_plans_without_writing_and_refuses_what_cannot_work() {
    let install = Install::with_controllers();
    let (api, db) = (&install.api, Database::applied(&install, &[]));
    let (namespace, uid) = (&db.namespace, db.settled()["metadata"]["uid"].take());
    let dated = object("v1", "PersistentVolumeClaim", namespace, "data-db-20240101");
    api.create(&with(claim("", "1Gi"), dated)).ok();
    let plan = db.resize("data=2Gi -o json").succeeded().json();
    assert_eq!(
        json!([
            plan["state"],
            plan["claims"][2]["name"],
            plan["claims"][2]["state"]
        ]),
        json!(["planned", "data-db-2", "to-grow"])
    );
    assert!(db.settled()["metadata"]["uid"] == uid && !db.has_journal());
    assert_eq!(db.resize("data=2GB").code, 2);

    db.assert_refuses("data=500Mi", "cannot shrink");
    db.assert_refuses("dtaa=2Gi", "did you mean \"data\"?");
    db.set_status_of("data-db-2", &json!({"phase": "Pending"}));
    db.assert_refuses("data=2Gi", "data-db-2 is not bound");
    db.set_status(json!({"phase": "Bound"}));

    let expands = |does| {
        api.patch(
            "/apis/storage.k8s.io/v1/storageclasses/elastic",
            json!({"allowVolumeExpansion": does}),
        )
        .ok()
    };
    expands(false);
    db.assert_refuses("data=2Gi", "does not allow expansion");
    expands(true);

    // Each claim alone would fit.
    let hard = json!({"requests.storage": "5Gi"});
    let quota = with(
        object("v1", "ResourceQuota", namespace, "disks"),
        json!({"spec": {"hard": hard}}),
    );
    api.create(&quota).ok();
    api.patch(
        &format!("{}/status", path_of(&quota)),
        json!({"status": {"hard": hard, "used": {"requests.storage": "3Gi"}}}),
    )
    .ok();
    db.assert_refuses(
        "data=2Gi",
        "leaves 2Gi of requests.storage, and this needs 3Gi",
    );
    let count = |count| json!({"requests.storage": null, "count/statefulsets.apps": count});
    api.patch(&path_of(&quota), json!({"spec": {"hard": count("0")}}))
        .ok();
    api.patch(
        &format!("{}/status", path_of(&quota)),
        json!({"status": {"hard": count("0"), "used": count("1")}}),
    )
    .ok();
    db.assert_refuses("data=2Gi", "could not be made again");
    api.delete(&path_of(&quota)).ok();

    api.create(&object("v1", "ServiceAccount", namespace, "viewer"))
        .ok();
    let bind = [
        "create",
        "rolebinding",
        "viewer",
        "-n",
        namespace,
        "--clusterrole=view",
        &format!("--serviceaccount={namespace}:viewer"),
    ];
    install.plane().kubectl(&bind, "").succeeded();
    let viewer = format!(
        "data=2Gi --kubeconfig {}",
        install
            .plane()
            .kubeconfig_of(namespace, "viewer", install.plane().port)
    );
    until("its rights", || db.resize(&viewer).code, |code| *code == 1);
    db.assert_refuses(
        &viewer,
        "you may not patch persistentvolumeclaims, delete statefulsets",
    );

    // An update may keep an old violation, and a create may not.
    let change = |change| api.patch(&db.path(), change).ok();
    change(asking_for(json!({}), "secret"));
    let _replica = install.serve(&[]);
    db.assert_refuses("data=2Gi", "is not exposed");
    change(json!({"metadata": {"annotations": {REQUEST: null}}}));

    let partition = json!({"type": "RollingUpdate", "rollingUpdate": {"partition": 2}});
    change(
        json!({"spec": {"updateStrategy": partition, "template": {"metadata": {"labels": {"new": "yes"}}}}}),
    );
    db.assert_refuses("data=2Gi", "a rollout");

    let rabbit = json!({"apiVersion": "rabbitmq.com/v1beta1", "kind": "RabbitmqCluster", "metadata": {"name": "queue", "uid": "1"}});
    change(owned_by(json!({}), &rabbit));
    db.assert_refuses("data=2Gi", "the RabbitmqCluster \"queue\" owns the StatefulSet, and would undo this; change spec.persistence.storage");
}

#[test]
fn it_says_what_to_change_in_git_and_how_each_volume_fares() {
    let install = Install::with_controllers();
    let db = Database::applied(
        &install,
        &["--server-side", "--field-manager=argocd-controller"],
    );
    let uids = db.uids();
    for writes in 5.. {
        assert!(db.is_killed_after(writes));
        let set = install.api.get(&db.path());
        if set.code == 404 || set.json()["metadata"]["deletionTimestamp"].is_string() {
            break;
        }
    }
    until(
        "the delete",
        || install.api.get(&db.path()).code,
        |code| *code == 404,
    );
    assert_says(
        &db.resize("data=3Gi --yes").stdout,
        &["another resize is not finished"],
    );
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
    let audit = install
        .doorward(&["audit", "--only", &db.namespace])
        .succeeded();
    assert_says(
        &audit.stdout,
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
        &install.doorward(&["audit", "--only", &db.namespace]).stdout,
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
        &["wait for its Pod to restart: data-db-1, data-db-2"],
    );
    assert_eq!(db.uids(), uids);
}
