//! Makes each fault that a local API server allows. `doctor` and `/diagnostics` must both name it.

use std::io::{Read, Write};
use std::net::TcpListener;

use serde_json::json;

use crate::support::install::{Install, MUTATING, encoded};
use crate::support::objects::*;
use crate::support::pki::Authority;
use crate::support::process::free_port;
use crate::support::replica::Replica;
use crate::support::{assert_says, until};

/// Returns what both say.
#[track_caller]
fn assert_both_name(install: &Install, replica: &Replica, cause: &str) -> [String; 2] {
    let inside = replica.await_cause(Some(cause));
    let outside = install.doorward(&["doctor", "--output", "json"]);
    assert_eq!(
        (outside.code, &outside.json()["cause"], &inside["ok"]),
        (1, &json!(cause), &json!(false)),
        "{outside:?}"
    );
    [inside.to_string(), outside.stdout]
}

#[test]
fn healthy_then_dropped_packets_with_one_event_for_each_change() {
    let install = Install::new();
    let replica = install.serve(&[]);
    let healthy = replica.diagnostics();
    assert!(
        healthy["ok"] == true
            && healthy["lastSuccess"].is_string()
            && healthy["roundTripSeconds"].is_number()
    );
    assert_says(
        &install
            .doorward(&["doctor", "-n", "mistaken"])
            .succeeded()
            .stdout,
        &["✓ probe", "Healthy"],
    );
    assert_eq!(replica.metric("doorward_reachable"), 1.0);

    install.service.drop_new_connections(true);
    for said in assert_both_name(&install, &replica, "timeout") {
        assert_says(&said, &["failed calling webhook", "firewall"]);
    }

    assert_eq!(replica.metric("doorward_reachable"), 0.0);
    install.service.drop_new_connections(false);
    replica.await_cause(None);
    replica.await_self_checks(2);
    assert_eq!(replica.log().matches(r#""cause":"timeout""#).count(), 1);
    let events = install
        .api
        .list("/api/v1/namespaces/doorward-system/events");
    assert_eq!(
        events
            .iter()
            .filter(|event| event["message"].as_str().unwrap().contains("(timeout)"))
            .count(),
        1
    );
}

#[test]
fn nothing_listens() {
    let install = Install::new();
    let replica = install.start(&["--url", &format!("https://127.0.0.1:{}", free_port())]);
    assert_says(
        &assert_both_name(&install, &replica, "connection-refused")[0],
        &["connection refused"],
    );
    drop(replica);
    assert_eq!(
        install.doorward(&["doctor", "-o", "json"]).json()["cause"],
        "connection-refused"
    );
}

#[test]
fn all_gives_the_way_out_once_however_many_guards_are_down() {
    // A shared API server's metrics hold other tests' calls.
    let install = Install::apart();
    let replica = install.serve_in("guarded", &[]);
    install.await_in_force("guarded");
    drop(replica);
    install.api.dry_run(&bad_stateful_set(&install.namespace));
    let text = install.doorward(&["doctor", "--all"]).stdout;
    assert_eq!(
        text.matches("doorward failure-mode open").count(),
        1,
        "{text}"
    );
    assert_says(&text, &["more webhooks of doorward"]);
    assert!(text.lines().count() < 60, "{text}");
}

#[test]
fn something_else_answers() {
    let install = Install::new();
    let replica = install.start(&[
        "--url",
        &format!("https://127.0.0.1:{}/elsewhere", install.service.port),
    ]);
    assert_both_name(&install, &replica, "wrong-backend");
    drop(replica);

    let plain_http = TcpListener::bind("127.0.0.1:0").unwrap();
    let replica = install.start(&[
        "--url",
        &format!("https://{}", plain_http.local_addr().unwrap()),
    ]);
    std::thread::spawn(move || {
        for mut caller in plain_http.incoming().flatten() {
            caller
                .read(&mut [0; 4096])
                .and_then(|_| caller.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n"))
                .ok();
        }
    });
    assert_both_name(&install, &replica, "wrong-backend");
}

#[test]
fn each_fault_of_a_certificate() {
    let install = Install::new();
    let (ca, volume) = (Authority::valid(), tempfile::tempdir().unwrap());
    Authority::valid()
        .issue_for_loopback()
        .mount_at(volume.path());
    let replica = install.start(&[
        "--external-certs",
        "--cert-dir",
        volume.path().to_str().unwrap(),
    ]);
    until(
        "the probe's entry",
        || install.entry(MUTATING),
        |entry| !entry.is_null(),
    );
    install.api.patch(MUTATING, json!([{"op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": encoded(ca.pem())}])).ok();
    assert_both_name(&install, &replica, "untrusted-certificate");

    ca.issue(&["127.0.0.1"], 2020..2021).mount_at(volume.path());
    assert!(!assert_both_name(&install, &replica, "expired-certificate")[1].contains("skew"));
    ca.issue(&["other.example"], 2020..2200)
        .mount_at(volume.path());
    assert_both_name(&install, &replica, "wrong-certificate-name");
    ca.issue(&["127.0.0.1"], 2190..2200).mount_at(volume.path());
    for said in assert_both_name(&install, &replica, "expired-certificate") {
        assert_says(&said, &["clock skew"]);
    }
}

#[test]
fn each_fault_of_the_service_and_a_missing_configuration() {
    let install = Install::new();
    let mut by_service = install.command();
    by_service.env_remove("DOORWARD_URL");
    let replica = Replica::start_with(by_service, &[]);
    assert_says(
        &assert_both_name(&install, &replica, "no-endpoints")[1],
        &["kubectl -n doorward-system get pods"],
    );
    install
        .api
        .delete("/api/v1/namespaces/doorward-system/services/doorward")
        .ok();
    assert_both_name(&install, &replica, "service-missing");
    install.api.delete(MUTATING).ok();
    for said in assert_both_name(&install, &replica, "not-registered") {
        assert!(!said.contains("firewall"), "{said}");
    }
}

#[test]
fn a_missing_right_is_named() {
    let install = Install::new();
    let replica = install.serve(&[]);
    install
        .api
        .create(&object(
            "v1",
            "ServiceAccount",
            &install.namespace,
            "nobody",
        ))
        .ok();
    let nobody = install
        .plane()
        .kubeconfig_of(&install.namespace, "nobody", install.plane().port);
    let blind = install.doorward(&["doctor", "--kubeconfig", &nobody]);
    assert_eq!(blind.code, 2);
    assert_says(
        &blind.stdout,
        &[
            "get mutatingwebhookconfigurations",
            "create configmaps in doorward-system",
            "Cause: forbidden",
        ],
    );

    install
        .api
        .delete("/apis/rbac.authorization.k8s.io/v1/namespaces/doorward-system/rolebindings")
        .ok();
    replica.await_cause(Some("forbidden"));
}

#[test]
fn it_ends_even_if_the_api_server_hangs() {
    let install = Install::new();
    install.service.drop_new_connections(true);
    let hung = install.doorward(&[
        "doctor",
        "-o",
        "json",
        "--kubeconfig",
        &install
            .plane()
            .kubeconfig_with("token", install.service.port),
    ]);
    assert_eq!((hung.code, &hung.json()["ok"]), (2, &json!(false)));
    assert_says(&hung.stderr, &["cannot reach the cluster"]);
}

#[test]
fn it_waits_for_a_new_install_and_then_says_that_it_is_still_starting() {
    let install = Install::apart();
    let unrestricted = json!({"metadata": {"labels": null}});
    install
        .api
        .patch("/api/v1/namespaces/doorward-system", unrestricted)
        .ok();
    let labels =
        json!({"app.kubernetes.io/name": "doorward", "app.kubernetes.io/instance": "doorward"});
    install
        .api
        .create(&labelled(pod("doorward-system", "doorward-a"), labels))
        .ok();
    let starting = install.doorward(&["doctor"]);
    assert_eq!(starting.code, 2);
    assert_says(&starting.stdout, &["still starting", "Cause: starting"]);
    assert!(!starting.stdout.contains('✗'), "{starting:?}");

    // As after `helm install --wait`: ready, and not yet registered.
    let replica = Replica::start_with(install.command(), &[]);
    replica.await_ready();
    install.service.add(replica.port);
    let healthy = install.doorward(&["doctor"]).succeeded();
    assert_says(&healthy.stdout, &["Healthy"]);
}
