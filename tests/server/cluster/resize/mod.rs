//! `doorward resize`, with the real StatefulSet controller and garbage collector. The tests play the
//! storage driver.

mod expansion;
mod interruptions;
mod other_writers;
mod refusals;

use std::process::{Child, Command, Stdio};
use std::sync::mpsc;

use serde_json::{Value, json};

use crate::support::api::{collection_of, path_of};
use crate::support::install::Install;
use crate::support::objects::*;
use crate::support::process::{DOORWARD, Finished, run};
use crate::support::proxy::{Fault, Proxy};
use crate::support::{assert_says, until};

/// It does not wait for the volumes.
const AT_ONCE: &str = "data=2Gi --yes --timeout 0";

fn is_gone(set: &Value) -> bool {
    set["code"] == 404
}

fn is_terminating(set: &Value) -> bool {
    set["metadata"]["deletionTimestamp"].is_string()
}

fn size_of(claim: &Value) -> &Value {
    &claim["spec"]["resources"]["requests"]["storage"]
}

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
        self.settled_at(2)
    }

    fn settled_at(&self, replicas: u32) -> Value {
        until(
            "its controller",
            || self.install.api.get(&self.path()).json(),
            |set| {
                set["status"]["observedGeneration"] == set["metadata"]["generation"]
                    && set["status"]["replicas"] == replicas
                    && set["status"]["updatedReplicas"] == replicas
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

    fn start_behind(&self, proxy: &Proxy) -> Child {
        let mut command = self.command(AT_ONCE);
        command.env("KUBECONFIG", &proxy.kubeconfig);
        command.stdout(Stdio::piped()).spawn().unwrap()
    }

    /// Returns whether it made that many writes.
    fn is_killed_after(&self, writes: usize) -> bool {
        self.install.is_killed_after(writes, self.command(AT_ONCE))
    }

    /// Runs it until the StatefulSet is so, and leaves its next request unanswered.
    fn stalled_when(&self, is_reached: fn(&Value) -> bool) -> (Child, Proxy) {
        let proxy = Proxy::for_user_of(self.install, &self.install.plane().kubeconfig);
        let (api, path, (stalls, stalled)) =
            (self.install.api.clone(), self.path(), mpsc::channel());
        proxy.spoil(move |target| {
            let is_time = target.contains("/statefulsets/db") && is_reached(&api.get(&path).json());
            (is_time && stalls.send(()).is_ok()).then_some(Fault::Hang)
        });
        let child = self.start_behind(&proxy);
        until("the stall", || stalled.try_recv(), Result::is_ok).unwrap();
        (child, proxy)
    }

    fn kill_when(&self, is_reached: fn(&Value) -> bool) {
        let (mut child, _proxy) = self.stalled_when(is_reached);
        child.kill().and_then(|()| child.wait()).unwrap();
    }

    /// With volumes that have grown.
    fn finish(&self) -> Finished {
        self.set_status(json!({"capacity": {"storage": "2Gi"}}));
        self.resize("data=2Gi --yes")
    }

    fn audit(&self) -> String {
        self.install
            .doorward(&["audit", "--only", &self.namespace])
            .stdout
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
