//! The two configurations, under drift, other managers and replicas that disagree. The reconciler's
//! own tests have more takeovers, under a paused clock.

use std::process::Command;

use serde_json::{Value, json};

use super::policy::{NO_OPERATORS, await_kept};
use crate::support::install::{Install, MUTATING, SECRET, VALIDATING};
use crate::support::objects::*;
use crate::support::process::{free_port, run};
use crate::support::replica::Replica;
use crate::support::writes::Writes;
use crate::support::{assert_says, until};

const SHORT_GRACE: &str = "--timers=takeover-grace=3s";

closed_and_guarded!(
    edits_are_repaired,
    at_rest_nothing_is_written_and_other_managers_terms_stay,
    a_deleted_configuration_is_reported_with_a_command_that_brings_it_back,
);

fn edits_are_repaired(mode: &str) {
    let install = Install::new();
    let _replica = install.serve_in(mode, &["--self-check-interval", "1h"]);
    let entries = |path| install.api.get(path).ok()["webhooks"].take();
    let set = |path: &str, value: Value| json!([{"op": "add", "path": path, "value": value}]);
    for configuration in [VALIDATING, MUTATING] {
        let before = entries(configuration);
        let mut all = before.as_array().unwrap().iter();
        let closed = all
            .position(|entry| entry["failurePolicy"] == "Fail")
            .unwrap();
        for edit in [
            json!({"webhooks": null, "metadata": {"annotations": null}}),
            json!({"webhooks": []}),
            set("/webhooks/0/clientConfig/caBundle", json!("")),
            set(
                &format!("/webhooks/{closed}/failurePolicy"),
                json!("Ignore"),
            ),
            set("/webhooks/0/timeoutSeconds", json!(30)),
            set("/webhooks/0/rules/0/resources", json!(["*"])),
            set("/webhooks/0/namespaceSelector", json!({})),
            set(
                "/webhooks/0/objectSelector",
                json!({"matchLabels": {"a": "b"}}),
            ),
        ] {
            assert_ne!(
                install.api.patch(configuration, edit.clone()).ok()["webhooks"],
                before
            );
            until(
                &format!("the repair of {edit}"),
                || entries(configuration),
                |now| *now == before,
            );
        }
    }
}

fn at_rest_nothing_is_written_and_other_managers_terms_stay(mode: &str) {
    let install = Install::new();
    let policy = install.file(NO_OPERATORS);
    let replicas = [(); 2].map(|()| install.serve_in(mode, &["--policy", &policy]));
    await_kept(&install, NO_OPERATORS);
    let (writes, before) = (Writes::start(&install), install.writes_by_doorward());
    let theirs = json!({"key": "control-plane", "operator": "DoesNotExist"});
    for configuration in [VALIDATING, MUTATING] {
        install.api.patch(configuration, json!([{"op": "add", "path": "/webhooks/0/namespaceSelector/matchExpressions/-", "value": theirs}])).ok();
    }
    replicas[0].await_self_checks(5);
    assert_eq!(install.writes_by_doorward(), before);

    std::fs::write(&policy, "{catalog: [], exempt: {namespaces: [sandbox]}}").unwrap();
    let terms = || install.entry(VALIDATING)["namespaceSelector"]["matchExpressions"].take();
    let terms = until("the new policy", terms, |terms| {
        terms.to_string().contains("sandbox")
    });
    assert_eq!(terms.as_array().unwrap()[1..], [theirs]);
    writes.assert_none_failed();
}

#[test]
fn replicas_that_disagree_do_not_fight_and_the_survivors_have_the_last_word() {
    let install = Install::new();
    let old = [(); 2].map(|()| install.serve_closed(&[SHORT_GRACE]));
    let (writes, original) = (Writes::start(&install), install.entry(VALIDATING));
    let policy = "{catalog: [], exempt: {users: [new]}}";
    let new = install.serve_closed(&["--policy", &install.file(policy)]);
    let changed = until(
        "its entries",
        || install.entry(VALIDATING),
        |now| *now != original,
    );
    await_kept(&install, policy);
    new.await_self_checks(1);

    let before = install.writes_by_doorward();
    old[0].await_self_checks(10);
    assert_eq!(
        (install.writes_by_doorward(), install.entry(VALIDATING)),
        (before, changed)
    );

    writes.between_two(|| drop(new));
    until(
        "the rollback",
        || install.entry(VALIDATING),
        |now| *now == original,
    );
    writes.assert_none_failed();
}

#[test]
fn a_replica_at_a_wrong_url_fails_no_write() {
    let install = Install::new();
    let _healthy = install.serve_closed(&[SHORT_GRACE]);
    let (writes, probe) = (Writes::start(&install), install.entry(MUTATING));
    let nowhere = format!("https://127.0.0.1:{}", free_port());
    let wrong = Replica::start_with(
        install.command(),
        &["--url", &nowhere, "--failure-mode", "closed"],
    );
    wrong.await_cause(Some("connection-refused"));
    writes.await_more(5);
    drop(wrong);
    until(
        "the takeover",
        || install.entry(MUTATING),
        |now| *now == probe,
    );
    writes.assert_none_failed();
}

fn a_deleted_configuration_is_reported_with_a_command_that_brings_it_back(mode: &str) {
    let install = Install::new();
    let replica = install.serve_in(mode, &[]);
    install.api.delete(VALIDATING).ok();
    let diagnostics = replica.await_cause(Some("not-registered"));
    replica.await_log("kubectl create -f -");
    assert_eq!(install.api.get(VALIDATING).code, 404);

    let command = diagnostics["checks"][0]["fix"]
        .as_str()
        .unwrap()
        .lines()
        .last()
        .unwrap();
    let shell = run(
        Command::new("sh").args(["-c", command.strip_suffix("| kubectl create -f -").unwrap()]),
        "",
    );
    install.api.create(&shell.json()).ok();
    install.await_working(&replica);
    install.await_in_force(mode);
}

#[test]
fn a_url_does_not_take_over_from_a_service() {
    let install = Install::new();
    let mut by_service = install.command();
    by_service.env_remove("DOORWARD_URL");
    let _replica = Replica::start_with(by_service, &[]);
    let entry = until(
        "the probe's entry",
        || install.entry(MUTATING),
        |entry| !entry.is_null(),
    );
    assert_eq!(
        entry["clientConfig"]["service"],
        json!({"namespace": "doorward-system", "name": "doorward", "port": 443, "path": "/probe"})
    );

    let mut by_url = Replica::spawn(install.command(), &[]);
    assert_eq!(by_url.await_exit(), Some(2));
    assert_says(
        &by_url.log(),
        &["will not take over", "doorward.doorward-system.svc"],
    );
}

#[test]
fn a_cluster_that_refuses_unlabelled_objects_passes_the_self_check() {
    let install = Install::apart();
    let rules = json!([{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps", "secrets", "events"]}]);
    let validation =
        json!({"expression": "has(object.metadata.labels) && 'cost' in object.metadata.labels"});
    let policy = json!({"spec": {"matchConstraints": {"resourceRules": rules}, "validations": [validation]}});
    let binding = json!({"spec": {"policyName": "labels", "validationActions": ["Deny"]}});
    for (kind, spec) in [
        ("ValidatingAdmissionPolicy", policy),
        ("ValidatingAdmissionPolicyBinding", binding),
    ] {
        install
            .api
            .create(&with(
                object("admissionregistration.k8s.io/v1", kind, "", "labels"),
                spec,
            ))
            .ok();
    }
    until(
        "the policy",
        || {
            install
                .api
                .dry_run(&object("v1", "ConfigMap", "default", "a"))
        },
        |reply| !reply.is_ok(),
    );
    drop(install.serve(&[]));

    install.api.delete(SECRET).ok();
    let _replica = install.serve(&["--object-labels", "cost=platform"]);
    assert_eq!(
        install.api.get(SECRET).ok()["metadata"]["labels"],
        json!({"cost": "platform"})
    );
    until(
        "an Event",
        || {
            install
                .api
                .list("/api/v1/namespaces/doorward-system/events")
        },
        |events| !events.is_empty(),
    );
}
