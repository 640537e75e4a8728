//! The certificate folder, `--external-certs` and `--client-ca`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::http::Client;
use crate::support::pki::{Authority, Issued};
use crate::support::replica::Replica;
use crate::support::{eventually, objects, until};

fn ping(replica: &Replica, ca: &[u8]) -> Result<(), ureq::Error> {
    Client::trusting(ca)
        .send("GET", &replica.url("/ping"), &[], b"")
        .map(drop)
}

#[test]
fn certificates_are_private_and_reused() {
    let first = Replica::start(&[]);
    let folder = first.path("certs");
    for key in ["ca.key", "tls.key"] {
        assert_eq!(
            fs::metadata(folder.join(key)).unwrap().permissions().mode() & 0o777,
            0o600
        );
    }
    let second = Replica::start(&["--cert-dir", folder.to_str().unwrap()]);
    assert_eq!(
        second.diagnostics()["certificates"],
        first.diagnostics()["certificates"]
    );
    first
        .client()
        .send(
            "GET",
            &format!("https://127.0.0.1:{}/ping", second.port),
            &[],
            b"",
        )
        .unwrap();
}

#[test]
fn certificates_are_renewed_while_running() {
    let replica = Replica::start(&["--ca-validity", "10s", "--cert-validity", "5s"]);
    let first = fs::read(replica.path("certs/ca.crt")).unwrap();
    until(
        "a new CA",
        || ping(&replica, &first).is_ok(),
        |trusted| !trusted,
    );
    eventually("an answer", || {
        ping(&replica, &fs::read(replica.path("certs/ca.crt")).unwrap())
    });
}

#[test]
fn a_write_that_a_crash_cut_short_is_finished() {
    let (ca, folder) = (Authority::valid(), tempfile::tempdir().unwrap());
    let issued = ca.issue(&["localhost", "127.0.0.1", "::1"], 2020..2200);
    let journal = json!({"ca.crt": ca.pem(), "ca.key": ca.key_pem(), "tls.crt": issued.certificate, "tls.key": issued.key});
    fs::write(folder.path().join(".pending.json"), journal.to_string()).unwrap();
    fs::write(folder.path().join("ca.crt"), Authority::valid().pem()).unwrap();
    let replica = Replica::start(&["--cert-dir", folder.path().to_str().unwrap()]);
    ping(&replica, ca.pem().as_bytes()).unwrap();
    assert!(!folder.path().join(".pending.json").exists());
}

#[test]
fn external_certificates_are_awaited_and_reloaded_and_a_bad_pair_changes_nothing() {
    let (first, second, volume) = (
        Authority::valid(),
        Authority::valid(),
        tempfile::tempdir().unwrap(),
    );
    let replica = Replica::start(&[
        "--external-certs",
        "--cert-dir",
        volume.path().to_str().unwrap(),
    ]);
    assert_eq!(replica.admin("/readyz").code, 503);
    first.issue_for_loopback().mount_at(volume.path());
    replica.await_ready();

    let next = second.issue_for_loopback();
    let half_written = Issued {
        certificate: next.certificate[..200].to_owned(),
        key: next.key.clone(),
    };
    let mismatched = Issued {
        certificate: next.certificate.clone(),
        key: first.key_pem(),
    };
    for (bad, complaint) in [
        (half_written, "not whole PEM"),
        (mismatched, "does not belong"),
    ] {
        bad.mount_at(volume.path());
        replica.await_log(complaint);
        ping(&replica, first.pem().as_bytes()).unwrap();
    }
    next.mount_at(volume.path());
    eventually("the reload", || ping(&replica, second.pem().as_bytes()));
}

#[test]
fn client_ca_guards_the_admission_routes_but_not_ping() {
    let (ca, file) = (Authority::valid(), tempfile::NamedTempFile::new().unwrap());
    fs::write(&file, ca.pem()).unwrap();
    let replica = Replica::start(&["--client-ca", file.path().to_str().unwrap()]);
    let server_ca = fs::read(replica.path("certs/ca.crt")).unwrap();
    let review = objects::review(&objects::good_stateful_set("shop")).to_string();
    let post = |route, issuer: Option<&Authority>| {
        let issued = issuer.map(Authority::issue_for_loopback);
        let client = Client::new(
            &server_ca,
            issued
                .as_ref()
                .map(|issued| (&*issued.certificate, &*issued.key)),
        );
        client
            .send("POST", &replica.url(route), &[], review.as_bytes())
            .map(|reply| reply.code)
            .ok()
    };
    for route in ["/validate", "/mutate", "/probe"] {
        assert_eq!(
            [
                post(route, Some(&ca)),
                post(route, None),
                post(route, Some(&Authority::valid()))
            ],
            [Some(200), Some(401), None]
        );
    }
    ping(&replica, &server_ca).unwrap();
}
