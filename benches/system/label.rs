//! `owners`, `label` and `audit` on 50,000 objects that were there before doorward.

use std::process::Command;
use std::time::Instant;

use serde_json::json;

use crate::support::install::Install;
use crate::support::objects::*;
use crate::support::process::DOORWARD;
use crate::usage;

const NAMESPACES: usize = 100;
/// In each namespace. A workload is a Deployment, a ReplicaSet, a Service and its Pods.
const WORKLOADS: usize = 50;
const PODS: usize = 7;
const WRITERS: usize = 4;

pub fn run() {
    let install = Install::apart().with_catalog();
    std::thread::scope(|scope| {
        for _ in 0..WRITERS {
            scope.spawn(|| (0..NAMESPACES / WRITERS).for_each(|team| fill(&install, team)));
        }
    });
    println!("| command | time | peak memory |\n|---|--:|--:|");
    for args in ["owners", "audit", "label", "label --yes --rate 10000"] {
        let mut command = Command::new(DOORWARD);
        command
            .args(args.split(' '))
            .env("KUBECONFIG", &install.plane().kubeconfig);
        let (began, peak) = (Instant::now(), usage::peak_mib_of(command));
        println!("| `{args}` | {:.0?} | {peak:.0} MiB |", began.elapsed());
    }
    for args in ["label", "owners"] {
        print!("\n{}", install.doorward(&[args]).stdout);
    }
}

fn fill(install: &Install, team: usize) {
    let api = &install.api;
    let namespace = api.namespace(json!({"doorward.dev/part-of": format!("team-{team}")}));
    for name in (0..WORKLOADS).map(|index| format!("app-{index}")) {
        let spec = json!({"spec": {"clusterIP": "None", "selector": {"app": name}}});
        api.create(&with(object("v1", "Service", &namespace, &name), spec))
            .ok();
        let deployment = api.create(&workload("Deployment", &namespace, &name)).ok();
        let set = owned_by(workload("ReplicaSet", &namespace, &name), &deployment);
        let set = api.create(&set).ok();
        for index in 0..PODS {
            api.create(&owned_by(pod(&namespace, &format!("{name}-{index}")), &set))
                .ok();
        }
    }
}
