//! The trash, with Kubernetes' own provisioner and a real file in each volume.

mod commands;
mod deletions;
mod helm;
mod holding;
mod outages;
mod restoring;
mod upgrades;

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::api::path_of;
use crate::support::install::Install;
use crate::support::objects::*;
use crate::support::process::Finished;
use crate::support::replica::Replica;
use crate::support::{assert_says, until};

const VOLUMES: &str = "/api/v1/persistentvolumes";
const DELETE_AFTER: &str = "doorward.dev/delete-after";

/// Earlier tests' trash is gone from it.
fn cluster() -> Install {
    let install = Install::with_provisioner();
    install.api.apply(&class("disks")).ok();
    for volume in install.api.list(VOLUMES) {
        if volume["status"]["phase"] != "Bound" {
            install
                .api
                .delete(&format!("{VOLUMES}/{}", name_of(&volume)));
        }
    }
    install
}

fn class(name: &str) -> Value {
    let class = object("storage.k8s.io/v1", "StorageClass", "", name);
    with(
        class,
        json!({"provisioner": "kubernetes.io/host-path", "allowVolumeExpansion": true}),
    )
}

fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

fn sized_claim(namespace: &str, name: &str, size: &str) -> Value {
    let typed = with(
        object("v1", "PersistentVolumeClaim", namespace, name),
        claim(name, size),
    );
    with(typed, json!({"spec": {"storageClassName": "disks"}}))
}

fn new_claim(namespace: &str, name: &str) -> Value {
    sized_claim(namespace, name, "1Gi")
}

/// With no kubelet, only a Pod without a grace period ever goes.
fn mounting(claim: Option<&str>) -> Value {
    let volumes =
        claim.map(|name| json!([{"name": "data", "persistentVolumeClaim": {"claimName": name}}]));
    json!({"spec": {"terminationGracePeriodSeconds": 0, "volumes": volumes}})
}

/// The StatefulSet `db`, whose one Pod has the claim `data-db-0`.
fn database(namespace: &str) -> Value {
    let data = with(
        claim("data", "1Gi"),
        json!({"spec": {"storageClassName": "disks"}}),
    );
    with(
        stateful_set(namespace, "db", &[data]),
        json!({"spec": {"template": mounting(None)}}),
    )
}

/// Waits for the namespace's only Pod to be another than `old`, and gives it a node.
fn scheduled_pod(install: &Install, namespace: &str, old: &Value) -> Value {
    let list = || {
        install
            .api
            .list(&format!("/api/v1/namespaces/{namespace}/pods"))
    };
    let is_new = |all: &Vec<Value>| matches!(&all[..], [pod] if pod["metadata"]["uid"] != old["metadata"]["uid"]);
    let pod = with(
        object("v1", "Pod", "", ""),
        until("a new Pod", list, is_new).remove(0),
    );
    install.api.bind(&pod, "node").ok();
    pod
}

fn doorward(install: &Install, words: &str) -> Finished {
    install.doorward(&Vec::from_iter(words.split(' ')))
}

fn listed(install: &Install, namespace: &str) -> Value {
    doorward(install, &format!("trash --only {namespace} -o json"))
        .succeeded()
        .json()
}

/// The API server calls it for a deletion, and waits for it in this mode.
fn serve(install: &Install, mode: &str, policy: &str) -> Replica {
    let replica = install.serve_in(mode, &["--policy", &install.policy(policy)]);
    install.await_in_force(mode);
    replica
}

fn events(install: &Install, reason: &str, about: &str) -> Vec<Value> {
    install.api.list(&format!(
        "/api/v1/events?fieldSelector=reason={reason},involvedObject.name={about}"
    ))
}

/// The volume of a claim, with a file in it.
struct Disk<'a> {
    install: &'a Install,
    /// As it was once it was bound.
    claim: Value,
    volume: String,
    folder: PathBuf,
}

impl<'a> Disk<'a> {
    fn create(install: &'a Install, claim: &Value) -> Self {
        install.api.create(claim).ok();
        Self::of(
            install,
            claim["metadata"]["namespace"].as_str().unwrap(),
            name_of(claim),
        )
    }

    /// Waits until the claim is bound, and writes the file.
    fn of(install: &'a Install, namespace: &str, name: &str) -> Self {
        let read = || {
            install
                .api
                .get(&path_of(&new_claim(namespace, name)))
                .json()
        };
        let is_bound = |claim: &Value| {
            claim["status"]["phase"] == "Bound" && claim["metadata"]["deletionTimestamp"].is_null()
        };
        let claim = until("a bound claim", read, is_bound);
        let volume = claim["spec"]["volumeName"].as_str().unwrap().to_owned();
        let folder = folder_of(install, &volume);
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("data"), &volume).unwrap();
        Self {
            install,
            claim,
            volume,
            folder,
        }
    }

    fn namespace(&self) -> &str {
        self.claim["metadata"]["namespace"].as_str().unwrap()
    }

    /// As `restore` takes it.
    fn claim_name(&self) -> String {
        format!("{}/{}", self.namespace(), name_of(&self.claim))
    }

    fn path(&self) -> String {
        format!("{VOLUMES}/{}", self.volume)
    }

    fn read(&self) -> Value {
        self.install.api.get(&self.path()).json()
    }

    fn policy(&self) -> Value {
        self.read()["spec"]["persistentVolumeReclaimPolicy"].take()
    }

    fn has_its_file(&self) -> bool {
        fs::read_to_string(self.folder.join("data")).is_ok_and(|text| text == self.volume)
    }

    fn delete_claim(&self) {
        self.install
            .api
            .as_user("alice")
            .delete(&path_of(&self.claim))
            .ok();
    }

    fn await_claim_gone(&self) {
        let uid = || self.install.api.get(&path_of(&self.claim)).json()["metadata"]["uid"].take();
        until("the claim's end", uid, |uid| {
            *uid != self.claim["metadata"]["uid"]
        });
    }

    fn await_released(&self) -> Value {
        until(
            "the release",
            || self.read(),
            |it| it["status"]["phase"] == "Released",
        )
    }

    #[track_caller]
    fn await_held(&self) -> Value {
        let volume = self.await_released();
        assert!(
            volume["metadata"]["annotations"][DELETE_AFTER].is_string(),
            "{volume}"
        );
        assert!(self.policy() == "Retain" && self.has_its_file());
        volume
    }

    fn trashed(self) -> Self {
        self.delete_claim();
        self.await_held();
        self
    }

    #[track_caller]
    fn await_deleted(&self) {
        until("the volume's end", || self.read(), |it| it["code"] == 404);
        assert!(!self.folder.exists());
    }

    #[track_caller]
    fn restore(&self, flags: &str) -> String {
        let words = format!("restore {} --yes {flags}", self.claim_name());
        doorward(self.install, words.trim()).succeeded().stdout
    }

    /// Returns the claim, which must lead to the file. The trash must have left no trace on the volume.
    #[track_caller]
    fn assert_is_behind(&self, name: &str) -> Value {
        let claim = self
            .install
            .api
            .get(&path_of(&new_claim(self.namespace(), name)))
            .ok();
        assert!(
            claim["status"]["phase"] == "Bound" && claim["metadata"]["deletionTimestamp"].is_null(),
            "{claim}"
        );
        let folder = folder_of(self.install, claim["spec"]["volumeName"].as_str().unwrap());
        assert_eq!(
            fs::read_to_string(folder.join("data")).unwrap(),
            self.volume
        );
        let annotations = self.read()["metadata"]["annotations"].to_string();
        assert!(!annotations.contains("doorward"), "{annotations}");
        claim
    }

    #[track_caller]
    fn assert_is_back(&self) -> Value {
        assert_eq!(self.policy(), "Delete");
        self.assert_is_behind(name_of(&self.claim))
    }
}

impl Drop for Disk<'_> {
    fn drop(&mut self) {
        fs::remove_dir_all(&self.folder).ok();
    }
}

fn folder_of(install: &Install, volume: &str) -> PathBuf {
    let volume = install.api.get(&format!("{VOLUMES}/{volume}")).ok();
    volume["spec"]["hostPath"]["path"].as_str().unwrap().into()
}
