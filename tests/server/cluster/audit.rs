//! `audit`, and its agreement with `check` and `/validate`.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::assert_says;
use crate::support::install::Install;
use crate::support::objects::*;
use crate::support::process::{DOORWARD, Finished, run};
use crate::support::proxy::{Fault, Proxy};

fn findings(finished: &Finished, severity: &str, keys: [&str; 2]) -> BTreeSet<[String; 2]> {
    let all = finished.json()["findings"].as_array().unwrap().clone();
    let wanted = all.iter().filter(|finding| finding["severity"] == severity);
    wanted
        .map(|finding| keys.map(|key| finding[key].as_str().unwrap().to_owned()))
        .collect()
}

#[test]
fn check_audit_and_validate_agree() {
    let install = Install::new();
    let namespace = install.namespace.as_str();
    let objects = [
        good_stateful_set(namespace),
        with(
            bad_stateful_set(namespace),
            json!({"metadata": {"name": "worse"}}),
        ),
        asking_for(pod(namespace, "nosy"), "kubernetes.io/hostname, not a key"),
        with(
            workload("DaemonSet", namespace, "agent"),
            json!({"spec": {"template": asking_for(json!({}), "billing/code")}}),
        ),
    ];
    objects
        .iter()
        .for_each(|object| drop(install.api.create(object).ok()));
    let audited = install.doorward(&["audit", "--only", namespace, "-o", "json"]);
    let manifests: String = objects.iter().map(Value::to_string).collect();
    let check = |flags: &[&str]| {
        run(
            Command::new(DOORWARD)
                .args(["check", "-o", "json", "-"])
                .args(flags),
            &manifests,
        )
    };

    let replica = install.serve(&[]);
    let mut validated = BTreeSet::new();
    for object in objects {
        let reply = install
            .api
            .dry_run(&with(object, json!({"metadata": {"name": "again"}})))
            .json();
        for cause in reply["details"]["causes"].as_array().into_iter().flatten() {
            let (_rule, message) = cause["message"].as_str().unwrap().split_once("] ").unwrap();
            validated.insert([cause["field"].as_str().unwrap(), message].map(str::to_owned));
        }
    }
    assert_eq!(validated.len(), 5);
    for other in [
        audited,
        check(&[]),
        check(&["--server", &replica.admin_url("")]),
    ] {
        assert_eq!(
            (other.code, findings(&other, "error", ["field", "message"])),
            (1, validated.clone())
        );
    }
}

#[test]
fn what_slipped_in_is_reported_once_for_each_workload_across_pages() {
    let install = Install::new();
    let (api, namespace) = (&install.api, install.namespace.as_str());
    let set = install.replica_set_that_inherits_a_request();
    for index in 0..260 {
        api.create(&with(
            owned_by(pod(namespace, &format!("web-1-{index:03}")), &set),
            json!({"spec": {"nodeName": "node"}}),
        ))
        .ok();
    }
    api.create(&pod(namespace, "z-last")).ok();
    api.create(&object("v1", "ServiceAccount", namespace, "default"))
        .ok();

    let audited = install
        .doorward(&["audit", "--only", namespace, "-o", "json"])
        .succeeded();
    let expected = [
        ["web", "ownership"],
        ["web-1-000", "node-labels"],
        ["z-last", "ownership"],
    ];
    assert_eq!(
        findings(&audited, "warning", ["name", "rule"]),
        expected.map(|pair| pair.map(str::to_owned)).into()
    );
    let strict = install.doorward(&["audit", "--only", namespace, "--strict"]);
    assert_eq!(strict.code, 1);
    assert_says(
        &strict.stdout,
        &["264 objects checked: 0 errors, 3 warnings"],
    );
}

#[test]
fn it_uses_the_installed_policy_and_names_what_it_may_not_list() {
    let install = Install::new();
    let (api, namespace) = (&install.api, install.namespace.as_str());
    api.create(&bad_stateful_set(namespace)).ok();
    let policy = json!({"data": {"policy.yaml": "volumeClaims: {action: warn}"}});
    api.create(&with(
        object("v1", "ConfigMap", namespace, "other-policy"),
        policy,
    ))
    .ok();
    assert_eq!(install.doorward(&["audit", "--only", namespace]).code, 1);
    install
        .doorward(&[
            "audit", "--only", namespace, "-n", namespace, "--name", "other",
        ])
        .succeeded();

    let limited = install.doorward(&["audit", "--kubeconfig", &install.kubeconfig]);
    assert_eq!(limited.code, 2);
    assert_says(
        &limited.stderr,
        &["ConfigMap was left out", "list configmaps"],
    );
    assert_says(&limited.stdout, &[&format!("StatefulSet {namespace}/bad")]);
    assert_says(
        &install.doorward(&["audit", "--only", "typo"]).stderr,
        &["typo does not exist"],
    );
}

#[test]
fn a_lookup_that_fails_is_tried_again_and_then_named_with_exit_status_2() {
    let install = Install::new();
    let (api, namespace) = (&install.api, install.namespace.as_str());
    let owner = api.create(&workload("Deployment", namespace, "web")).ok();
    api.create(&owned_by(
        workload("ReplicaSet", namespace, "web-1"),
        &owner,
    ))
    .ok();
    let policy = install.file(
        "catalog: []\nownership: {labels: {team: {from: [owner, namespace], required: true}}}",
    );
    let proxy = Proxy::for_user_of(&install, &install.plane().kubeconfig);
    let run = |command, path: &str, code, mut failures: u32| {
        let path = path.to_owned();
        proxy.spoil(move |target| {
            let fails = target.trim_end_matches('?').ends_with(&path) && failures > 0;
            failures -= u32::from(fails);
            fails.then_some(Fault::Refuse(code, None))
        });
        let flags = ["--policy", &policy, "--kubeconfig", &proxy.kubeconfig];
        install.doorward(&[&[command, "--only", namespace], &flags[..]].concat())
    };
    let path = format!("/namespaces/{namespace}");
    let whole = run("audit", &path, 500, 0);
    assert_eq!(whole.code, 1, "{}", whole.stderr);
    for code in [429, 500] {
        assert_eq!(run("audit", &path, code, 2).stdout, whole.stdout);
    }
    for (command, path, code, name) in [
        ("audit", &*path, 403, namespace),
        ("audit", &path, 429, namespace),
        ("audit", "/deployments/web", 403, "web"),
        ("audit", "/deployments/web", 500, "web"),
        ("label", &path, 403, namespace),
    ] {
        let failed = run(command, path, code, u32::MAX);
        assert_eq!(failed.code, 2, "{command} {path} {code}");
        assert_says(&failed.stderr, &[name]);
    }
}
