//! A policy file that changes, goes bad or is emptied.

use std::time::Duration;

use serde_json::json;

use crate::support::http::Reply;
use crate::support::install::{Install, VALIDATING};
use crate::support::objects::*;
use crate::support::relay::Relay;
use crate::support::replica::Replica;
use crate::support::{assert_says, until};

pub const NO_OPERATORS: &str = "catalog: []";
const EXEMPTING: &str = "catalog: []\nexempt: {users: [velero]}\n";

pub fn await_kept(install: &Install, text: &str) {
    let kept = || {
        install.api.get(VALIDATING).ok()["metadata"]["annotations"]["doorward.dev/last-good-policy"]
            .take()
    };
    until("the kept policy", kept, |kept| kept == text);
}

#[test]
fn a_changed_policy_file_takes_effect_and_a_bad_one_does_not() {
    let install = Install::new();
    let policy = install.file(NO_OPERATORS);
    let replica = install.serve(&["--policy", &policy]);
    let bad = bad_stateful_set(&install.namespace);

    std::fs::write(&policy, "catalog: []\nvolumeClaims: {action: warn}").unwrap();
    let warned = until("a warning", || install.api.dry_run(&bad), Reply::is_ok);
    assert_says(&warned.warnings.concat(), &["500m"]);

    std::fs::write(&policy, "volumeClaim: {action: deny}").unwrap();
    assert_says(
        &replica.await_log("stays in force"),
        &["line 1", "volumeClaims"],
    );
    assert_eq!(replica.metric("doorward_policy_valid"), 0.0);
    assert_eq!(
        replica.metric(r#"doorward_policy_reloads_total{result="success"}"#),
        1.0
    );
    install.api.dry_run(&bad).ok();
}

#[test]
fn a_reload_over_a_slow_link_loses_no_label() {
    let install = Install::new();
    let api = &install.api;
    let namespace = api.namespace(json!({"doorward.dev/part-of": "cached"}));
    let (link, policy) = (
        Relay::to(&[install.plane().port]),
        install.file(NO_OPERATORS),
    );
    let kubeconfig = install
        .plane()
        .kubeconfig_of("doorward-system", "doorward", link.port);
    let _replica = install.serve(&["--policy", &policy, "--kubeconfig", &kubeconfig]);
    // Longer, there and back, than a review waits for a lookup.
    link.delay(Duration::from_millis(600));
    std::fs::write(
        &policy,
        "catalog: []\nownership: {labels: {doorward.dev/part-of: {from: [namespace]}, new: {value: a}}}",
    )
    .unwrap();
    let labels = || {
        let labels = api
            .dry_run(&object("v1", "ConfigMap", &namespace, "config"))
            .ok()["metadata"]["labels"]
            .take();
        assert_eq!(labels["doorward.dev/part-of"], "cached");
        labels
    };
    until("the new policy", labels, |labels| labels["new"] == "a");
}

#[test]
fn a_file_without_content_is_refused_with_an_event_and_doctor_says_so() {
    let install = Install::new();
    let policy = install.file(EXEMPTING);
    let replica = install.serve(&["--policy", &policy]);
    for (count, text) in (1..).zip(["\n", "# gone\n", "---\n", "null\n"]) {
        std::fs::write(&policy, text).unwrap();
        let refusals = || replica.metric(r#"doorward_policy_reloads_total{result="failure"}"#);
        until(text, refusals, |now| *now == f64::from(count));
    }
    install
        .api
        .as_user("velero")
        .dry_run(&bad_stateful_set(&install.namespace))
        .ok();
    let has_event = |reason: &str| {
        install
            .events()
            .iter()
            .any(|event| event["reason"] == reason)
    };
    until("the Event", || has_event("PolicyRefused"), |found| *found);
    let doctor = install.doorward(&["doctor"]);
    assert_eq!(doctor.code, 1);
    assert_says(
        &doctor.stdout,
        &["✗ policy", "is empty", "Cause: policy-refused"],
    );

    std::fs::write(&policy, NO_OPERATORS).unwrap();
    until("the Event", || has_event("PolicyAccepted"), |found| *found);
    install.doorward(&["doctor"]).succeeded();
}

#[test]
fn a_replica_that_starts_on_a_bad_or_empty_file_uses_the_last_good_policy() {
    let install = Install::new();
    let policy = install.file(NO_OPERATORS);
    let first = install.serve(&["--policy", &policy]);
    std::fs::write(&policy, EXEMPTING).unwrap();
    await_kept(&install, EXEMPTING);
    let entry = install.entry(VALIDATING);
    drop(first);

    for text in ["", "# gone\n", "exmpt: {}"] {
        std::fs::write(&policy, text).unwrap();
        let replica = install.serve(&["--policy", &policy]);
        replica.await_log("the last good policy is in force");
        replica.await_self_checks(1);
        assert_eq!(replica.metric("doorward_policy_valid"), 0.0);
        assert_eq!(install.entry(VALIDATING), entry);
    }

    std::fs::remove_file(&policy).unwrap();
    let replica = install.serve(&["--policy", &policy]);
    std::fs::write(&policy, NO_OPERATORS).unwrap();
    await_kept(&install, NO_OPERATORS);
    assert_eq!(replica.metric("doorward_policy_valid"), 1.0);
}

#[test]
fn with_none_kept_a_bad_file_stops_the_start_and_an_empty_one_means_the_defaults() {
    let install = Install::new();
    let mut refusing = Replica::spawn(install.command(), &["--policy", &install.file("exmpt: {}")]);
    assert_eq!(refusing.await_exit(), Some(2));
    assert_says(&refusing.log(), &["did you mean \"exempt\""]);
    install
        .serve(&["--policy", &install.file("\n")])
        .await_log("the defaults apply");
}

#[test]
fn doctor_and_audit_see_a_bad_config_map_before_the_kubelet_delivers_it() {
    let install = Install::new();
    install
        .api
        .create(&bad_stateful_set(&install.namespace))
        .ok();
    let warning = "catalog: []\nvolumeClaims: {action: warn}";
    let replica = install.start(&["--policy", &install.file(warning)]);
    replica.await_cause(None);
    await_kept(&install, warning);
    let bad = json!({"data": {"policy.yaml": "nodeLabels: {exposed: ['a(']}"}});
    install
        .api
        .patch(
            "/api/v1/namespaces/doorward-system/configmaps/doorward-policy",
            bad,
        )
        .ok();

    let doctor = install.doorward(&["doctor", "-o", "json"]);
    assert_eq!(
        (doctor.code, &doctor.json()["cause"]),
        (1, &json!("policy-refused"))
    );
    assert_says(&doctor.stdout, &["unclosed group"]);
    let audit = install
        .doorward(&["audit", "--only", &install.namespace])
        .succeeded();
    assert_says(&audit.stderr, &["using the last good one"]);
}
