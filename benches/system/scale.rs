//! A replica on a full API server: a tenth of the size, the full size, then churn.

use std::ops::Range;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::compare::cpu_per_review;
use crate::support::api::path_of;
use crate::support::install::{Install, MUTATING, VALIDATING};
use crate::support::objects::*;
use crate::support::replica::Replica;
use crate::usage;

const NODES: usize = 5_000;
const SOAK: Duration = Duration::from_secs(600);

/// For each node, a Deployment with its ReplicaSet, and ten Pods. No Pod is bound, which is the
/// worst case: doorward forgets a Pod once it has a node.
fn fill(install: &Install, nodes: Range<usize>) {
    let fill_one = |n: usize| {
        let labels =
            (0..15).map(|label| (format!("node.example/label-{label}"), format!("value-{n}")));
        let labels = labels.chain([(ZONE.to_owned(), format!("zone-{}", n % 3))]);
        install
            .api
            .create(&labelled(
                object("v1", "Node", "", &format!("node-{n}")),
                labels.collect(),
            ))
            .ok();
        let set = replica_set(install, &format!("app-{n}"));
        (0..10).for_each(|index| drop(child(install, &set, index)));
    };
    std::thread::scope(|scope| {
        for worker in 0..8 {
            let nodes = nodes.clone();
            scope.spawn(move || nodes.skip(worker).step_by(8).for_each(fill_one));
        }
    });
}

fn replica_set(install: &Install, name: &str) -> Value {
    let ours = json!({"doorward.dev/created-by": "somebody", "doorward.dev/part-of": name});
    let made = |kind| labelled(workload(kind, &install.namespace, name), ours.clone());
    let deployment = install
        .api
        .create(&asking_for(made("Deployment"), ZONE))
        .ok();
    install
        .api
        .create(&owned_by(made("ReplicaSet"), &deployment))
        .ok()
}

fn child(install: &Install, set: &Value, index: usize) -> Value {
    let name = format!("{}-{index}", set["metadata"]["name"].as_str().unwrap());
    install
        .api
        .create(&owned_by(pod(&install.namespace, &name), set))
        .ok()
}

fn measure(install: &Install, size: &str) -> Replica {
    let began = Instant::now();
    let replica = install.start(&["--failure-mode", "guarded", "--self-check-interval", "30s"]);
    let (pid, wall) = (replica.pid(), began.elapsed());
    let (cpu, peak) = (usage::cpu(pid), usage::peak_mib(pid));
    install.await_working(&replica);
    let set = replica_set(install, &format!("measured-{size}"));
    let mut review = review(&owned_by(pod(&install.namespace, "measured"), &set));
    review["request"]["namespace"] = install.namespace.as_str().into();
    let per_review = cpu_per_review(
        pid,
        &format!("https://127.0.0.1:{}/mutate", replica.port),
        review.to_string().as_bytes(),
        30_000,
    );
    println!("| {size} | {wall:.1?} | {cpu:.2?} | {peak:.1} MiB | {per_review:.1?} |");
    replica
}

pub fn run() {
    let install = Install::apart().with_catalog();
    fill(&install, 0..NODES / 10);
    println!(
        "| size | ready after | of that CPU | peak memory | CPU per review |\n|---|--:|--:|--:|--:|"
    );
    drop(measure(&install, "tenth"));
    for configuration in [MUTATING, VALIDATING] {
        install
            .api
            .patch(configuration, json!({"webhooks": []}))
            .ok();
    }
    fill(&install, NODES / 10..NODES);
    let replica = measure(&install, "full");

    let lookups = |of: &str| {
        install
            .plane()
            .requests_by_doorward()
            .iter()
            .filter(|line| line.starts_with("get ") && line.contains(of))
            .count()
    };
    let before = [lookups("/apis/apps/"), lookups("/pods/")];
    let set = replica_set(&install, "rollout");
    (0..1_000).for_each(|index| {
        drop(
            install
                .api
                .bind(&child(&install, &set, index), "node-1")
                .ok(),
        )
    });
    println!(
        "a rollout of 1,000 Pods: {} lookups of owners, {} of Pods",
        lookups("/apis/apps/") - before[0],
        lookups("/pods/") - before[1]
    );
    soak(&install, &replica);
}

fn soak(install: &Install, replica: &Replica) {
    let (began, mut minutes) = (Instant::now(), 0);
    for round in 0.. {
        if began.elapsed() >= Duration::from_secs(60) * minutes {
            println!(
                "soak, minute {minutes}: {:.1} MiB after {round} workloads",
                usage::resident_mib(replica.pid())
            );
            minutes += 1;
            if began.elapsed() >= SOAK {
                return;
            }
        }
        let set = replica_set(install, &format!("churn-{round}"));
        for pod in (0..3).map(|index| child(install, &set, index)) {
            install
                .api
                .bind(&pod, &format!("node-{}", round % NODES))
                .ok();
            install
                .api
                .delete(&format!("{}?gracePeriodSeconds=0", path_of(&pod)))
                .ok();
        }
        for path in [
            path_of(&set),
            path_of(&set).replace("replicasets", "deployments"),
        ] {
            install.api.delete(&path).ok();
        }
        std::thread::sleep(Duration::from_millis(100));
    }
}
