//! A replica that stops, and an API server that is away.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::http::Client;
use crate::support::install::{Install, VALIDATING};
use crate::support::objects::*;
use crate::support::proxy::{Fault, Proxy};
use crate::support::relay::Relay;
use crate::support::writes::Writes;
use crate::support::{assert_says, until};

#[test]
fn a_replica_that_is_told_to_stop_fails_no_write() {
    let install = Install::new();
    let _staying = install.serve_closed(&[]);
    let mut leaving = install.serve_closed(&["--shutdown-delay", "1h"]);
    let writes = Writes::start(&install);
    leaving.terminate();
    until(
        "unreadiness",
        || leaving.admin("/readyz").code,
        |code| *code == 503,
    );

    let answered = || leaving.metric(r#"doorward_review_duration_seconds_count{stage="validate"}"#);
    let before = answered();
    until("reviews during the delay", answered, |now| {
        *now >= before + 3.0
    });
    install.service.remove(leaving.port);
    writes.await_more(2);
    leaving.terminate();
    assert_eq!(leaving.await_exit(), Some(0));
    writes.assert_none_failed();
}

#[test]
fn without_its_api_server_a_replica_answers_from_caches_and_recovers() {
    let install = Install::new();
    let namespace = install
        .api
        .namespace(json!({"doorward.dev/part-of": "cached"}));
    let link = Relay::to(&[install.plane().port]);
    let replica = install.serve_closed(&[
        "--kubeconfig",
        &install
            .plane()
            .kubeconfig_of("doorward-system", "doorward", link.port),
    ]);
    let writes = Writes::start(&install);
    let label_in = |namespace: &str| {
        let reply = writes.between_two(|| {
            install
                .api
                .dry_run(&object("v1", "ConfigMap", namespace, "config"))
        });
        (
            reply.ok()["metadata"]["labels"]["doorward.dev/part-of"].take(),
            reply.warnings.concat(),
        )
    };

    link.freeze(true);
    let unseen = install
        .api
        .namespace(json!({"doorward.dev/part-of": "unseen"}));
    assert_eq!(label_in(&namespace), (json!("cached"), String::new()));
    let (label, warnings) = label_in(&unseen);
    assert_eq!(label, Value::Null);
    assert_says(&warnings, &["did not answer in time"]);
    // Its owner may have another creator.
    let owner = install
        .api
        .create(&workload("Deployment", &namespace, "unseen"))
        .ok();
    let child = owned_by(object("v1", "ConfigMap", &namespace, "child"), &owner);
    let child = writes.between_two(|| install.api.as_user("operator").dry_run(&child));
    assert_eq!(child.ok()["metadata"]["labels"], Value::Null);
    assert_says(&child.warnings.concat(), &["add them yourself"]);

    link.remove(install.plane().port);
    link.freeze(false);
    link.close_idle(Duration::ZERO);
    until(
        "the complaint",
        || replica.diagnostics(),
        |now| now["cause"] == "unknown" && now.to_string().contains("connection to the API server"),
    );
    assert_eq!(replica.admin("/readyz").code, 200);
    let bad = review(&bad_stateful_set(&namespace)).to_string();
    let answer = Client::trusting(&install.bundle())
        .send("POST", &replica.url("/validate"), &[], bad.as_bytes())
        .unwrap();
    assert_eq!(answer.ok()["response"]["allowed"], false);
    // Without a back-off, its dozen watches would make thousands of attempts meanwhile.
    let attempts = link.accepted();
    writes.await_more(60);
    assert!(link.accepted() - attempts < 500);

    link.add(install.plane().port);
    replica.await_cause(None);
    until(
        "fresh facts",
        || label_in(&unseen).0,
        |label| label == "unseen",
    );
    install
        .api
        .patch(
            VALIDATING,
            json!([{"op": "add", "path": "/webhooks/0/timeoutSeconds", "value": 9}]),
        )
        .ok();
    until(
        "a repair",
        || install.entry(VALIDATING),
        |entry| entry["timeoutSeconds"] == 3,
    );
    writes.assert_none_failed();
}

#[test]
fn the_self_check_passes_only_over_a_connection_that_it_caused() {
    let install = Install::new();
    let proxy = Proxy::of(&install);
    let replica = install.serve(&["--kubeconfig", &proxy.kubeconfig]);
    let is_probe = |target: &str| target.contains("dryRun");
    proxy.spoil(move |target| is_probe(target).then_some(Fault::OldConnection));
    until(
        "the complaint",
        || replica.diagnostics().to_string(),
        |now| now.contains("were open already"),
    );
    assert_eq!(replica.metric("doorward_reachable"), 0.0);

    // As many as three replicas' pools hold.
    let mut calls = (0..=75).cycle();
    proxy.spoil(move |target| {
        (is_probe(target) && calls.next() < Some(75)).then_some(Fault::OldConnection)
    });
    until(
        "a pass",
        || replica.metric("doorward_reachable"),
        |now| *now == 1.0,
    );
}
