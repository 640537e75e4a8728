//! 2,000 Pods at once, from the real controllers and scheduler, on a machine that is busy besides.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::api::path_of;
use crate::support::install::Install;
use crate::support::objects::*;
use crate::support::process::free_port;
use crate::usage;

const PODS: usize = 2_000;

pub fn run() {
    println!(
        "| Deployments | all bound in | without their zone | of those unmarked | counted | \
         listen queue overflows | doorward's CPU | peak memory |\n|--:|--:|--:|--:|--:|--:|--:|--:|"
    );
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                while !is_done.load(Ordering::Relaxed) {
                    std::hint::spin_loop()
                }
            });
        }
        let outcome = std::panic::catch_unwind(|| [(1, true), (20, true), (20, false)].map(burst));
        is_done.store(true, Ordering::Relaxed);
        outcome.unwrap();
    });
}

/// A scheduler that comes late finds all Pods waiting, and binds them at once.
fn burst((deployments, is_scheduler_first): (usize, bool)) {
    let install = Install::with_controllers().used_up().with_catalog();
    let (api, port) = (&install.api, free_port());
    // Without the relay, whose threads would be what is measured.
    let (listen, url) = (
        format!("127.0.0.1:{port}"),
        format!("https://127.0.0.1:{port}"),
    );
    let flags = [
        "--listen",
        &listen,
        "--url",
        &url,
        "--self-check-interval",
        "30s",
    ];
    let replica = install.serve_in("guarded", &flags);
    for n in 0..40 {
        let node = labelled(
            object("v1", "Node", "", &format!("node-{n}")),
            json!({ZONE: "a"}),
        );
        let room = json!({"pods": "110", "cpu": "64", "memory": "256Gi"});
        api.create(&with(node, json!({"status": {"capacity": room}})))
            .ok();
    }
    let scheduler = || {
        let config = install.file(&json!({
            "apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
            "leaderElection": {"leaderElect": false},
            "clientConnection": {"kubeconfig": install.plane().kubeconfig, "qps": 1000, "burst": 1000},
        }).to_string());
        (install.plane()).run(
            "kube-scheduler",
            &format!("--config={config} --secure-port=0"),
        )
    };
    let pods = format!("/api/v1/namespaces/{}/pods", install.namespace);
    let await_all = |query: &str| {
        let last = format!("{pods}?{query}");
        while api.list(&last).len() < PODS {
            std::thread::sleep(Duration::from_secs(3));
        }
    };

    let early = is_scheduler_first.then(scheduler);
    let (began, overflows) = (Instant::now(), usage::listen_overflows());
    let made = (0..deployments).map(|n| {
        let deployment = workload("Deployment", &install.namespace, &format!("app-{n}"));
        let anywhere = json!({"spec": {"tolerations": [{"operator": "Exists"}]}});
        let idle = json!({"spec": {"replicas": 0, "template": anywhere}});
        api.create(&with(asking_for(deployment, ZONE), idle)).ok()
    });
    for deployment in Vec::from_iter(made) {
        let replicas = json!({"spec": {"replicas": PODS / deployments}});
        api.patch(&path_of(&deployment), replicas).ok();
    }
    let _scheduler = early.unwrap_or_else(|| {
        await_all("");
        scheduler()
    });
    await_all("fieldSelector=spec.nodeName!%3D");
    let (took, overflows) = (began.elapsed(), usage::listen_overflows() - overflows);

    let annotation = |pod: &Value, key: &str| pod["metadata"]["annotations"][key].clone();
    let mut missed = api.list(&pods);
    missed.retain(|pod| annotation(pod, ZONE) != "a");
    let is_unmarked = |pod: &&Value| annotation(pod, "doorward.dev/node-labels") != "pending";
    let counted = || replica.metric("doorward_pods_bound_without_node_labels_total") as usize;
    while counted() < missed.len() && began.elapsed() < took + Duration::from_secs(60) {
        std::thread::sleep(Duration::from_secs(1));
    }
    println!(
        "| {deployments}{} | {took:.0?} | {} | {} | {} | {overflows} | {:.1?} | {:.0} MiB |",
        if is_scheduler_first {
            ""
        } else {
            ", and a late scheduler"
        },
        missed.len(),
        missed.iter().filter(is_unmarked).count(),
        counted(),
        usage::cpu(replica.pid()),
        usage::peak_mib(replica.pid()),
    );
}
