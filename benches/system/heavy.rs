//! Objects and requests that are as large as they may be: what they cost, and whom they hold up.

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};

use crate::support::api::path_of;
use crate::support::http::Client;
use crate::support::install::Install;
use crate::support::objects::*;
use crate::support::process::DOORWARD;
use crate::support::replica::Replica;
use crate::usage;

pub fn run() {
    println!("| stored | a replica's peak | `audit`'s peak |\n|---|--:|--:|");
    let padding = json!({"spec": {"template": {"spec": {"containers": [
        {"name": "app", "image": "app:1", "args": ["a".repeat(1_000_000)]},
    ]}}}});
    stored("200 ReplicaSets of 1 MB", 200, |_| padding.clone());
    stored("400 that each ask for 7,500 keys", 400, |n| {
        let keys = (0..7_500).map(|key| format!("topology.kubernetes.io/{n}-{key}"));
        asking_for(json!({}), &Vec::from_iter(keys).join(","))
    });
    requests();
}

fn stored(name: &str, count: usize, changes: impl Fn(usize) -> Value) {
    let install = Install::apart().with_catalog();
    for n in 0..count {
        let set = workload("ReplicaSet", &install.namespace, &format!("set-{n}"));
        let set = install.api.create(&with(set, changes(n))).ok();
        let child = pod(&install.namespace, &format!("pod-{n}"));
        install.api.create(&owned_by(child, &set)).ok();
    }
    let replica = install.serve_in("guarded", &[]);
    let mut audit = Command::new(DOORWARD);
    audit
        .arg("audit")
        .env("KUBECONFIG", &install.plane().kubeconfig);
    let (serving, auditing) = (usage::peak_mib(replica.pid()), usage::peak_mib_of(audit));
    println!("| {name} | {serving:.0} MiB | {auditing:.0} MiB |");
}

fn requests() {
    let install = Install::apart().with_catalog();
    let (api, namespace) = (&install.api, install.namespace.as_str());
    api.create(&labelled(
        object("v1", "Node", "", "node"),
        json!({ZONE: "a"}),
    ))
    .ok();
    let unknown: Map<_, _> = (0..140_000).map(|n| (format!("f{n}"), 0.into())).collect();
    let prometheus = with(
        object("monitoring.coreos.com/v1", "Prometheus", namespace, "large"),
        json!({"spec": {"storage": {"volumeClaimTemplate": {"spec": unknown}}}}),
    );
    let manifests = {
        let fill = |head: &str, item: &dyn Fn(usize) -> String| {
            let mut text = head.to_owned();
            for item in (0..).map(item) {
                if text.len() + item.len() > 6 << 20 {
                    break;
                }
                text += &item;
            }
            text
        };
        let claim = "apiVersion: v1\nkind: PersistentVolumeClaim\nspec:\n";
        let set = |n| format!("---\n{}\n", bad_stateful_set(&format!("shop-{n}")));
        [
            ("one list", fill("", &|_| "- 0\n".to_owned())),
            (
                "unknown fields",
                fill(claim, &|n| format!("  a-field-that-nobody-knows-{n}: 0\n")),
            ),
            ("StatefulSets", fill("", &set)),
        ]
    };

    println!(
        "\n| three at once | answered | bindings meanwhile | without their zone | slowest | peak memory |\n\
         |---|--:|--:|--:|--:|--:|"
    );
    // Straight to the replica: the API server alone can take over its 34 s for such an object.
    let large = review(&prometheus).to_string();
    disturb(&install, "reviews with 140,000 unknown fields", |replica| {
        let url = replica.url("/validate");
        let reply = Client::trusting(&install.bundle()).send("POST", &url, &[], large.as_bytes());
        assert_eq!(reply.unwrap().ok()["response"]["allowed"], false);
        true
    });
    let unknown: Map<_, _> = (0..95_000)
        .map(|n| (format!("f{n:09}"), 0.into()))
        .collect();
    let old = with(
        object("monitoring.coreos.com/v1", "Prometheus", namespace, "large"),
        json!({"spec": {"storage": {"volumeClaimTemplate": {"spec": unknown}}}}),
    );
    let update = json!({"request": {"operation": "UPDATE", "oldObject": old}});
    let update = with(review(&old), update).to_string();
    disturb(
        &install,
        "ten 3 MB updates, each with 95,000 unknown fields",
        |replica| {
            let send = || {
                let url = replica.url("/validate");
                let reply =
                    Client::trusting(&install.bundle()).send("POST", &url, &[], update.as_bytes());
                reply.is_ok_and(|reply| reply.is_ok())
            };
            std::thread::scope(|scope| {
                let sent = [(); 10].map(|()| scope.spawn(send));
                sent.into_iter().all(|one| one.join().unwrap())
            })
        },
    );
    for (name, text) in manifests {
        disturb(
            &install,
            &format!("6 MiB to `/debug/explain`: {name}"),
            |replica| {
                let url = replica.admin_url("/debug/explain");
                let reply = Client::trusting(b"").send("POST", &url, &[], text.as_bytes());
                reply.is_ok_and(|reply| reply.is_ok())
            },
        );
    }
}

/// `request` says whether it was answered: one that waits for its turn may run out of time.
fn disturb(install: &Install, name: &str, request: impl Fn(&Replica) -> bool + Sync) {
    let (api, replica) = (&install.api, install.serve_in("guarded", &[]));
    let is_over = AtomicBool::new(false);
    let bind_one = |_| {
        let nameless = json!({"metadata": {"name": null, "generateName": "pod-"}});
        let asking = with(asking_for(pod(&install.namespace, "pod"), ZONE), nameless);
        let (pod, began) = (api.create(&asking).ok(), Instant::now());
        api.bind(&pod, "node").ok();
        let took = began.elapsed();
        (
            took,
            api.get(&path_of(&pod)).ok()["metadata"]["annotations"][ZONE] == "a",
        )
    };
    let (answered, took, bindings): (_, _, Vec<(Duration, bool)>) = std::thread::scope(|scope| {
        let rounds = (0..).take_while(|_| !is_over.load(Ordering::Relaxed));
        let (bindings, began) = (
            scope.spawn(|| rounds.map(bind_one).collect()),
            Instant::now(),
        );
        let outcomes = [(); 3]
            .map(|()| scope.spawn(|| request(&replica)))
            .map(|one| one.join());
        is_over.store(true, Ordering::Relaxed);
        let answered = outcomes.map(|one| usize::from(one.unwrap()));
        (
            answered.iter().sum::<usize>(),
            began.elapsed(),
            bindings.join().unwrap(),
        )
    });
    println!(
        "| {name} | {answered} in {took:.1?} | {} | {} | {:.0?} | {:.0} MiB |",
        bindings.len(),
        bindings.iter().filter(|(_, has_zone)| !has_zone).count(),
        bindings
            .iter()
            .map(|(took, _)| *took)
            .max()
            .unwrap_or_default(),
        usage::peak_mib(replica.pid()),
    );
    install.service.remove(replica.port);
}
