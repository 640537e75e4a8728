//! Caches whose lists and watches fail, and that must not answer from what they once knew. The
//! cache's own tests have the deadlines and the pauses, under a paused clock.

use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::api::{collection_of, path_of};
use crate::support::install::Install;
use crate::support::objects::*;
use crate::support::process::run;
use crate::support::proxy::{Fault, Proxy, lists, watches};
use crate::support::replica::Replica;
use crate::support::{assert_says, until};

const NODES_ARE_FRESH: &str = r#"doorward_cache_fresh{resource="nodes"}"#;

/// Makes the test's node, in place of the one before.
fn put_node_in(install: &Install, zone: &str) {
    let node = object("v1", "Node", "", &install.namespace);
    install.api.delete(&path_of(&node));
    install
        .api
        .create(&labelled(node, json!({ZONE: zone})))
        .ok();
}

fn zone_once_bound(install: &Install, pod: Value) -> Value {
    let nameless = json!({"metadata": {"name": null, "generateName": "pod-"}});
    let pod = install.api.create(&with(pod, nameless)).ok();
    install.api.bind(&pod, &install.namespace).ok();
    install.api.get(&path_of(&pod)).ok()["metadata"]["annotations"][ZONE].take()
}

fn delivered_zone(install: &Install) -> Value {
    zone_once_bound(install, asking_for(pod(&install.namespace, "web"), ZONE))
}

fn await_nodes_fresh(replica: &Replica, is_fresh: bool) {
    let wanted = f64::from(is_fresh);
    until(
        "the cache's state",
        || replica.metric(NODES_ARE_FRESH),
        |now| *now == wanted,
    );
}

#[test]
fn while_a_list_hangs_lookups_answer_and_then_it_is_tried_again() {
    let install = Install::new();
    let proxy = Proxy::of(&install);
    put_node_in(&install, "old");
    let timers = "--timers=list-page=3s,watch-slack=1s";
    let replica = install.serve(&["--kubeconfig", &proxy.kubeconfig, timers]);
    let mut once = Some(Fault::Hang);
    proxy.spoil(move |target| match watches("nodes", target) {
        // With no news, a watch that ended early is not resumed.
        true => once.is_some().then_some(Fault::Silence),
        false => once.take_if(|_| lists("nodes", target)),
    });
    proxy.break_watches();
    await_nodes_fresh(&replica, false);

    put_node_in(&install, "new");
    assert_eq!(delivered_zone(&install), "new");
    until(
        "the report",
        || replica.diagnostics().to_string(),
        |report| {
            report.contains("stale: nodes (cannot list nodes: no answer within 3.0 s)")
                || report.contains("stale: nodes (cannot watch nodes")
        },
    );
    assert_eq!(replica.admin("/readyz").code, 200);
    await_nodes_fresh(&replica, true);
    assert_eq!(delivered_zone(&install), "new");
}

#[test]
fn a_silent_watch_is_given_up_and_a_quiet_one_is_resumed() {
    let install = Install::new();
    let proxy = Proxy::of(&install);
    put_node_in(&install, "old");
    let mut once = Some(Fault::Silence);
    proxy.spoil(move |target| once.take_if(|_| watches("nodes", target)));
    let timers = "--timers=watch=8s,watch-slack=2s";
    let _replica = install.serve(&["--kubeconfig", &proxy.kubeconfig, timers]);
    put_node_in(&install, "new");
    assert_eq!(delivered_zone(&install), "old", "the watch is not silent");

    let count = |is: fn(&str, &str) -> bool, resource| proxy.count(|target| is(resource, target));
    until("another watch", || count(watches, "nodes"), |all| *all == 2);
    assert_eq!(delivered_zone(&install), "new");
    until(
        "another watch",
        || count(watches, "storageclasses"),
        |all| *all == 2,
    );
    assert_eq!(count(lists, "storageclasses"), 1);
}

#[test]
fn a_watch_that_is_dropped_for_lagging_is_resumed_and_misses_no_binding() {
    let install = Install::new();
    let proxy = Proxy::of(&install);
    put_node_in(&install, "a");
    let mut once = Some(Fault::Silence);
    proxy.spoil(move |target| once.take_if(|_| watches("pods", target)));
    let replica = install.serve(&["--kubeconfig", &proxy.kubeconfig]);
    let listed = || proxy.count(|target| lists("pods", target));
    let before = listed();
    install.service.remove(replica.port);
    install.service.close_idle(Duration::ZERO);
    assert_eq!(delivered_zone(&install), Value::Null);

    proxy.break_watches();
    let missed = format!("the Pod {}/pod-", install.namespace);
    replica.await_log(&missed);
    assert_eq!(listed(), before);
}

#[test]
fn after_etcd_goes_back_to_an_earlier_copy_everything_is_listed_again() {
    let mut install = Install::apart();
    put_node_in(&install, "restored");
    let replica = install.serve(&[]);
    let copy = install.plane().folder.join("copy");
    install.plane_mut().while_down(|etcd| {
        run(Command::new("cp").arg("-R").args([etcd, &copy]), "").succeeded();
    });
    // So many revisions that the restored etcd does not get there again.
    (0..200).for_each(|_| put_node_in(&install, "lost"));
    until(
        "the later zone",
        || delivered_zone(&install),
        |zone| zone == "lost",
    );
    await_nodes_fresh(&replica, true);

    let own_lists = |install: &Install| {
        let requests = install.plane().requests_by_doorward().into_iter();
        let is_own =
            |line: &String| line.starts_with("list ") && line.contains("/validatingwebhook");
        requests.filter(is_own).count()
    };
    until(
        "the watch of its own entries",
        || own_lists(&install),
        |count| *count >= 2,
    );
    let before = own_lists(&install);
    install.plane_mut().while_down(|etcd| {
        std::fs::remove_dir_all(etcd).unwrap();
        std::fs::rename(&copy, etcd).unwrap();
    });
    assert_ne!(delivered_zone(&install), "lost");
    await_nodes_fresh(&replica, true);
    until(
        "the restored zone",
        || delivered_zone(&install),
        |zone| zone == "restored",
    );
    put_node_in(&install, "later");
    until(
        "a later change",
        || delivered_zone(&install),
        |zone| zone == "later",
    );
    until(
        "a new watch of its own entries",
        || own_lists(&install),
        |count| *count > before,
    );
}

#[test]
fn failing_lists_are_tried_again_and_keep_a_new_replica_unready() {
    let install = Install::new();
    let proxy = Proxy::of(&install);
    proxy.spoil(|target| {
        let told = lists("nodes", target).then_some(Fault::Refuse(429, Some(1)));
        told.or(lists("pods", target).then_some(Fault::Refuse(503, None)))
    });
    let replica = Replica::start_with(install.command(), &["--kubeconfig", &proxy.kubeconfig]);
    for resource in ["nodes", "pods"] {
        let listed = || proxy.count(|target| lists(resource, target));
        until("another list", listed, |count| *count > 1);
    }
    assert_eq!(replica.admin("/readyz").text, "filling caches\n");
    assert_says(
        &replica.diagnostics().to_string(),
        &["stale: nodes, pods", "429"],
    );

    proxy.spoil(|_| None);
    replica.await_ready();
    assert_eq!(replica.metric(NODES_ARE_FRESH), 1.0);
}

#[test]
fn large_objects_come_in_small_pages_and_what_is_too_large_to_keep_is_looked_up() {
    let install = Install::new();
    let (api, namespace, proxy) = (&install.api, &install.namespace, Proxy::of(&install));
    put_node_in(&install, "a");
    let container = json!({"name": "app", "image": "app:1", "args": ["a".repeat(1_000_000)]});
    let large = json!({"spec": {"template": {"spec": {"containers": [container]}}}});
    let mut sets = Vec::from_iter((0..6).map(|n| {
        let set = asking_for(
            workload("ReplicaSet", namespace, &format!("large-{n}")),
            ZONE,
        );
        api.create(&with(set, large.clone())).ok()
    }));
    let keys = (0..7_500).map(|n| format!("{ZONE}-{n},"));
    let greedy = workload("ReplicaSet", namespace, "greedy");
    sets.push(
        api.create(&asking_for(greedy, &(String::from_iter(keys) + ZONE)))
            .ok(),
    );
    let _replica = install.serve(&["--kubeconfig", &proxy.kubeconfig]);

    for set in &sets {
        assert_eq!(
            zone_once_bound(&install, owned_by(pod(namespace, "web"), set)),
            "a"
        );
    }
    let any = |part: &str| proxy.count(|target| target.contains(part)) > 0;
    assert!(any("/replicasets/greedy") && !any("/replicasets/large"));
    assert!(proxy.count(|target| lists("replicasets", target)) > 3);
    let audit = install.doorward(&["audit", "--only", namespace]);
    (0..6).for_each(|n| assert_says(&audit.stdout, &[&format!("/large-{n}")]));
    // Each later replica would list them.
    api.delete(&collection_of(&sets[0])).ok();
}

#[test]
fn a_reload_keeps_the_caches_that_hold_what_the_new_policy_reads() {
    let install = Install::new();
    let (proxy, policy) = (Proxy::of(&install), install.policy("{}"));
    let replica = install.serve(&["--kubeconfig", &proxy.kubeconfig, "--policy", &policy]);
    let listed = || ["nodes", "deployments"].map(|of| proxy.count(|target| lists(of, target)));
    let [nodes, deployments] = listed();
    std::fs::write(&policy, "{catalog: [], nodeLabels: {exposed: [rack]}}").unwrap();
    replica.await_log("reloaded the policy");
    assert!(listed()[0] > nodes);
    assert_eq!(listed()[1], deployments);
}
