//! How soon 1,000 claims that are deleted at once are all held, and the memory for 10,000 volumes.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::install::Install;
use crate::support::objects::*;
use crate::support::{eventually, until};
use crate::usage;

const CLAIMS: usize = 1_000;
const VOLUMES: usize = 10_000;
const WRITERS: usize = 4;

pub fn run() {
    delete_at_once();
    memory();
}

fn create_all(install: &Install, count: usize, object: impl Fn(usize) -> Value + Sync) {
    std::thread::scope(|scope| {
        for writer in 0..WRITERS {
            let (numbers, object) = ((writer..count).step_by(WRITERS), &object);
            scope.spawn(move || numbers.for_each(|n| drop(install.api.create(&object(n)).ok())));
        }
    });
}

fn count_in_phase(install: &Install, phase: &str) -> usize {
    std::thread::sleep(Duration::from_secs(1));
    let volumes = install.api.list("/api/v1/persistentvolumes");
    volumes
        .iter()
        .filter(|it| it["status"]["phase"] == phase)
        .count()
}

fn delete_at_once() {
    let install = Install::with_provisioner().with_catalog().used_up();
    let (api, namespace) = (&install.api, &install.namespace);
    let class = object("storage.k8s.io/v1", "StorageClass", "", "disks");
    api.create(&with(
        class,
        json!({"provisioner": "kubernetes.io/host-path"}),
    ))
    .ok();
    create_all(&install, CLAIMS, |n| {
        let name = format!("data-{n}");
        let typed = with(
            object("v1", "PersistentVolumeClaim", namespace, &name),
            claim(&name, "1Gi"),
        );
        with(typed, json!({"spec": {"storageClassName": "disks"}}))
    });
    until(
        "bound claims",
        || count_in_phase(&install, "Bound"),
        |count| *count == CLAIMS,
    );
    let replicas = [(); 2].map(|()| install.serve_in("guarded", &["--self-check-interval", "30s"]));
    install.await_in_force("guarded");

    let began = Instant::now();
    api.delete(&format!(
        "/api/v1/namespaces/{namespace}/persistentvolumeclaims"
    ))
    .ok();
    println!("{CLAIMS} claims: deleted after {:.0?}", began.elapsed());
    let held = || replicas[0].metric("doorward_trash_volumes") as usize;
    until("held volumes", held, |count| *count == CLAIMS);
    println!("all held after {:.0?}", began.elapsed());
    until(
        "released volumes",
        || count_in_phase(&install, "Released"),
        |count| *count == CLAIMS,
    );
    println!(
        "all released after {:.0?}; peak memory {:.1} MiB",
        began.elapsed(),
        usage::peak_mib(replicas[0].pid())
    );

    let began = Instant::now();
    install
        .doorward(&["restore", namespace, "--yes"])
        .succeeded();
    println!("all restored after {:.0?}", began.elapsed());
}

/// A bound volume costs nothing, so all of these are in the trash, each with its claim.
fn memory() {
    let install = Install::apart().with_catalog();
    let measure = |volumes: usize| {
        let replica = install.serve_in("guarded", &[]);
        eventually("the volumes", || {
            let count = replica.metric("doorward_trash_volumes") as usize;
            (count == volumes).then_some(()).ok_or(count)
        });
        replica.await_self_checks(3);
        let (now, peak) = (
            usage::resident_mib(replica.pid()),
            usage::peak_mib(replica.pid()),
        );
        println!("{volumes} volumes in the trash: {now:.1} MiB, at most {peak:.1} MiB");
    };
    measure(0);
    create_all(&install, VOLUMES, |n| {
        let (name, uid) = (format!("data-database-{n}"), format!("{n:036}"));
        let reference = json!({"namespace": format!("team-{}", n % 100), "name": name, "uid": uid});
        let record = json!({"claim": reference, "reclaimPolicy": "Delete", "deletedAt": "2030-01-01T00:00:00Z", "deletedBy": "system:serviceaccount:argocd:argocd-application-controller"});
        let saved = with(
            claim(&name, "1Gi"),
            json!({"metadata": {"annotations": {"note": "x".repeat(1500)}}}),
        );
        let annotations = json!({"doorward.dev/trash": record.to_string(), "doorward.dev/claim": saved.to_string(), "doorward.dev/delete-after": "2100-01-01T00:00:00Z"});
        let spec = json!({
            "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "claimRef": reference,
            "persistentVolumeReclaimPolicy": "Retain", "csi": {"driver": "disks.example.com", "volumeHandle": uid},
        });
        with(
            object("v1", "PersistentVolume", "", &format!("pvc-{uid}")),
            json!({"metadata": {"annotations": annotations}, "spec": spec}),
        )
    });
    measure(VOLUMES);
}
