//! Open, closed, and the switch between them.

use std::process::Command;

use serde_json::json;

use crate::support::http::Reply;
use crate::support::install::{Install, MUTATING, VALIDATING};
use crate::support::objects::*;
use crate::support::process::{run, tool};
use crate::support::{assert_says, in_project, until};

closed_and_guarded!(
    the_switch_does_not_arm_while_the_self_check_fails,
    a_new_flag_does_not_arm_while_the_self_check_fails,
    the_way_out_with_kubectl_alone_works_as_the_docs_have_it,
);

#[test]
fn with_the_server_dead_open_admits() {
    let install = Install::new();
    drop(install.serve(&[]));
    install
        .api
        .create(&bad_stateful_set(&install.namespace))
        .ok();
}

#[test]
fn with_the_server_dead_closed_refuses_until_the_switch_is_opened() {
    let install = Install::new();
    let replica = install.serve(&[]);
    let closed = install
        .doorward(&["failure-mode", "closed", "-o", "json"])
        .succeeded()
        .json();
    assert_eq!(
        [&closed["switch"], &closed["configured"]],
        ["closed", "open"]
    );
    until(
        "arming",
        || replica.diagnostics()["failureMode"].clone(),
        |mode| mode["inForce"] == "closed",
    );
    assert_eq!(replica.metric("doorward_failure_mode_overridden"), 1.0);
    drop(replica);

    let good = good_stateful_set(&install.namespace);
    until(
        "a failed write",
        || install.api.dry_run(&good),
        |reply| reply.text.contains("failed calling webhook"),
    );
    for namespace in ["kube-system", "doorward-system"] {
        install.api.dry_run(&bad_stateful_set(namespace)).ok();
    }
    assert_says(
        &install
            .doorward(&["failure-mode", "open"])
            .succeeded()
            .stdout,
        &["in force:   open"],
    );
    until("a write", || install.api.create(&good), Reply::is_ok);

    let replica = install.serve_closed(&[]);
    replica.await_self_checks(2);
    assert_eq!(install.entry(VALIDATING)["failurePolicy"], "Ignore");
    install.doorward(&["failure-mode", "default"]).succeeded();
    until(
        "arming",
        || install.entry(VALIDATING),
        |entry| entry["failurePolicy"] == "Fail",
    );
}

#[test]
fn installed_closed_behind_a_firewall_it_blocks_nothing_then_arms_and_never_disarms() {
    let install = Install::new();
    install.service.drop_new_connections(true);
    let replica = install.start(&["--failure-mode", "closed"]);
    assert_eq!(
        replica.await_cause(Some("timeout"))["failureMode"],
        json!({"configured": "closed", "asked": "closed", "inForce": "open"})
    );
    replica.await_log("NOT CLOSED");
    assert_says(
        &install.doorward(&["failure-mode"]).succeeded().stdout,
        &["NOT CLOSED"],
    );
    assert!(install.entry(VALIDATING).is_null());
    assert_eq!(
        install.api.get(MUTATING).ok()["webhooks"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    install
        .api
        .dry_run(&bad_stateful_set(&install.namespace))
        .ok();

    install.service.drop_new_connections(false);
    install.await_working(&replica);
    assert_eq!(install.entry(VALIDATING)["failurePolicy"], "Fail");

    install.service.drop_new_connections(true);
    drop(replica);
    let restarted = install.start(&["--failure-mode", "closed"]);
    assert_eq!(
        restarted.await_cause(Some("timeout"))["failureMode"]["inForce"],
        "closed"
    );
    assert_eq!(install.entry(VALIDATING)["failurePolicy"], "Fail");
}

fn the_switch_does_not_arm_while_the_self_check_fails(mode: &str) {
    let install = Install::new();
    let replica = install.serve(&["--self-check-interval", "1h"]);
    install.service.drop_new_connections(true);
    assert_says(
        &install.doorward(&["failure-mode", mode]).succeeded().stdout,
        &[&format!("NOT {}", mode.to_uppercase())],
    );
    replica.await_cause(Some("timeout"));
    install.await_in_force("open");
    install.service.drop_new_connections(false);
    install.await_in_force(mode);
}

fn a_new_flag_does_not_arm_while_the_self_check_fails(mode: &str) {
    let install = Install::new();
    drop(install.serve(&[]));
    install.service.drop_new_connections(true);
    let replica = install.start(&["--failure-mode", mode]);
    replica.await_log(&format!("NOT {}", mode.to_uppercase()));
    install.await_in_force("open");
    install.service.drop_new_connections(false);
    install.await_in_force(mode);
}

fn the_way_out_with_kubectl_alone_works_as_the_docs_have_it(mode: &str) {
    let install = Install::new();
    drop(install.serve_in(mode, &[]));
    let page = std::fs::read_to_string(in_project("docs/emergency.md")).unwrap();
    let mut blocks = page
        .split("```")
        .filter_map(|block| block.strip_prefix("sh\n"));
    let commands = blocks
        .find(|block| block.starts_with("kubectl annotate validating"))
        .unwrap();
    let script = format!("kubectl() {{ {} \"$@\"; }}\n{commands}", tool("kubectl"));
    run(
        Command::new("bash")
            .args(["-ec", &script])
            .env("KUBECONFIG", &install.plane().kubeconfig),
        "",
    )
    .succeeded();
    let entries = install.api.get(VALIDATING).ok()["webhooks"].take();
    let entries = entries.as_array().unwrap().iter();
    let closed = entries.filter(|entry| entry["failurePolicy"] != "Ignore");
    assert_eq!(
        Vec::from_iter(closed.map(|entry| &entry["name"])),
        ["releases.trash.guard.doorward.dev"]
    );
    until(
        "a write",
        || install.api.dry_run(&bad_stateful_set(&install.namespace)),
        Reply::is_ok,
    );
}
