//! Rotation and repair, fail-closed, under a stream of writes. The reconciler's own tests kill and
//! delay replicas at each step, under a paused clock.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::http::Client;
use crate::support::install::{Install, MUTATING, SECRET, VALIDATING, encoded};
use crate::support::pki::Authority;
use crate::support::proxy::{Fault, Proxy};
use crate::support::replica::Replica;
use crate::support::writes::Writes;
use crate::support::{assert_says, until};

/// Less than a wait, which is how far an API server may lag.
const MOMENT: Duration = Duration::from_secs(3);

fn authorities(bundle: &[u8]) -> usize {
    String::from_utf8_lossy(bundle)
        .matches("BEGIN CERTIFICATE")
        .count()
}

/// An API server may hold the bundle from a moment before or after a handshake, so each replica
/// must verify against both.
fn assert_trusted_until(install: &Install, replicas: &[Replica], is_over: impl Fn() -> bool) {
    let read = || (Instant::now(), install.bundle());
    let mut before = read();
    let verify = || {
        let now = read();
        for (replica, (read_at, bundle)) in replicas
            .iter()
            .flat_map(|replica| [(replica, &before), (replica, &now)])
        {
            let answer = Client::trusting(bundle).send("GET", &replica.url("/ping"), &[], b"");
            // On a busy machine, this test itself can lag further.
            assert!(
                answer.is_ok() || read_at.elapsed() > MOMENT,
                "a served certificate is not trusted: {answer:?}"
            );
        }
        before = now;
        is_over()
    };
    until("the end of the rotation", verify, |is_over| *is_over);
}

#[test]
fn rotate_fails_no_write_shows_its_progress_and_ends_with_the_old_ca_gone() {
    let install = Install::new();
    let replicas = [(); 2].map(|()| install.serve_closed(&["--ca-validity", "60s"]));
    let (writes, old) = (Writes::start(&install), install.bundle());
    let rotated = std::thread::scope(|scope| {
        let rotate = scope.spawn(|| install.doorward(&["rotate"]));
        assert_trusted_until(&install, &replicas, || rotate.is_finished());
        rotate.join().unwrap().succeeded()
    });
    assert_says(
        &rotated.stdout,
        &["trust the new CA", "the new CA signs", "is gone"],
    );
    let new = install.bundle();
    assert!(authorities(&new) == 1 && new != old);
    writes.assert_none_failed();
}

#[test]
fn replicas_that_start_together_without_a_secret_agree_on_one_ca() {
    let install = Install::new();
    install.api.delete(SECRET).ok();
    let starting: Vec<_> = (0..4)
        .map(|_| Replica::spawn(install.command(), &["--failure-mode", "closed"]))
        .collect();
    let replicas: Vec<_> = starting
        .into_iter()
        .map(|replica| install.enlist(replica.listening()))
        .collect();
    replicas
        .iter()
        .for_each(|replica| install.await_working(replica));
    let logs: String = replicas.iter().map(Replica::log).collect();
    assert_eq!(
        (
            logs.matches("issued a new CA").count(),
            authorities(&install.bundle())
        ),
        (1, 1)
    );
    assert_trusted_until(&install, &replicas, || true);
}

fn secret_of(ca: &Authority, names: &[&str], years: std::ops::Range<i32>) -> Value {
    let issued = ca.issue(names, years);
    let files = [
        ("ca.crt", ca.pem()),
        ("ca.key", ca.key_pem()),
        ("tls.crt", issued.certificate),
        ("tls.key", issued.key),
    ];
    json!({"data": files.into_iter().map(|(name, pem)| (name, encoded(pem))).collect::<Value>()})
}

#[test]
fn live_replicas_restore_a_damaged_secret() {
    let install = Install::new();
    let _replicas = [(); 2].map(|()| install.serve_closed(&[]));
    let (writes, bundle, key) = (
        Writes::start(&install),
        install.bundle(),
        install.secret("ca.key"),
    );
    let junk = |name: &str| Some(json!({"data": {name: encoded("junk")}}));
    let foreign = Some(secret_of(
        &Authority::valid(),
        &["other.example"],
        2020..2200,
    ));
    for damage in [
        None,
        Some(json!({"data": null})),
        junk("ca.key"),
        junk("ca.crt"),
        junk("tls.crt"),
        foreign,
    ] {
        match damage {
            Some(patch) => install.api.patch(SECRET, patch).ok(),
            None => install.api.delete(SECRET).ok(),
        };
        let is_whole = || {
            install.secret("ca.key") == key
                && install.secret("ca.crt") == bundle
                && authorities(&install.secret("tls.crt")) == 1
        };
        until("the repair", is_whole, |whole| *whole);
        writes.await_more(5);
        assert_eq!(install.bundle(), bundle);
    }
    writes.assert_none_failed();
}

#[test]
fn what_expired_or_has_the_wrong_names_is_repaired_at_start() {
    let install = Install::new();
    drop(install.serve_closed(&[]));
    let (expired, valid) = (Authority::new(2001..2002), Authority::valid());
    for secret in [
        secret_of(&expired, &["127.0.0.1"], 2001..2002),
        secret_of(&valid, &["other.example"], 2020..2200),
        json!({"data": null}),
    ] {
        install.api.patch(SECRET, secret).ok();
        drop(install.serve_closed(&[]));
    }
}

#[test]
fn a_certificate_that_cannot_be_renewed_is_still_served_and_reported() {
    let install = Install::new();
    drop(install.serve_closed(&[]));
    install.api.patch(SECRET, json!({"immutable": true})).ok();
    let replica = install.start(&["--failure-mode", "closed", "--cert-validity", "5s"]);
    until(
        "the complaint",
        || replica.diagnostics(),
        |now| now.to_string().contains("immutable"),
    );
    drop(replica);
    let _restarted = install.start(&["--failure-mode", "closed", "--cert-validity", "5s"]);
    Writes::start(&install).assert_none_failed();
}

#[test]
fn one_that_has_expired_too_makes_the_replica_not_ready() {
    let install = Install::new();
    let replica = install.serve(&["--cert-validity", "5s"]);
    install.api.patch(SECRET, json!({"immutable": true})).ok();
    until(
        "unreadiness",
        || replica.admin("/readyz"),
        |reply| reply.code == 503 && reply.text.contains("expired"),
    );
    install.api.delete(SECRET).ok();
    replica.await_ready();
}

#[test]
fn a_replica_whose_clock_is_wrong_issues_nothing_and_says_so() {
    let install = Install::new();
    let _right = install.serve_closed(&[]);
    let (writes, before) = (Writes::start(&install), install.api.get(SECRET).ok());
    // To a replica, a wrong date in each answer is a wrong clock of its own.
    for (minutes, side) in [(-30, "ahead of"), (30, "behind")] {
        let proxy = Proxy::of(&install);
        proxy.spoil(move |_| Some(Fault::Date(minutes)));
        let replica = install.serve_closed(&["--kubeconfig", &proxy.kubeconfig]);
        let skew = replica.metric("doorward_clock_skew_seconds");
        assert_eq!((skew / 60.0).round() as i64, -minutes);
        replica.await_self_checks(2);
        assert_says(
            &replica.await_cause(None).to_string(),
            &[&format!("{side} the API server's")],
        );
        writes.between_two(|| drop(replica));
    }
    assert_eq!(install.api.get(SECRET).ok(), before);
    assert!(
        install
            .events()
            .iter()
            .any(|event| event["reason"] == "ClockSkew")
    );
    writes.assert_none_failed();
}

#[test]
fn with_external_certs_the_bundle_is_another_tools() {
    let install = Install::new();
    let (ca, volume) = (Authority::valid(), tempfile::tempdir().unwrap());
    ca.issue_for_loopback().mount_at(volume.path());
    let replica = install.start(&[
        "--external-certs",
        "--cert-dir",
        volume.path().to_str().unwrap(),
        "--failure-mode",
        "closed",
    ]);
    replica.await_cause(Some("untrusted-certificate"));
    install.api.patch(MUTATING, json!([{"op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": encoded(ca.pem())}])).ok();
    install.await_working(&replica);

    install.api.patch(VALIDATING, json!({"webhooks": []})).ok();
    until(
        "the repair",
        || install.bundle(),
        |bundle| *bundle == ca.pem().as_bytes(),
    );
    install.await_working(&replica);
    let writes = Writes::start(&install);
    let served = replica.diagnostics()["certificates"].take();
    ca.issue_for_loopback().mount_at(volume.path());
    until(
        "the reload",
        || replica.diagnostics()["certificates"].take(),
        |now| *now != served,
    );
    assert!(install.secret("ca.key").is_empty());
    assert_eq!(install.doorward(&["rotate"]).code, 2);
    writes.assert_none_failed();
}
