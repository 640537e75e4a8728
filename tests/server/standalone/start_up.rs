//! Starting, answering and stopping.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::limits::connect;
use crate::support::http::Client;
use crate::support::process::{DOORWARD, free_port, run};
use crate::support::replica::Replica;
use crate::support::{assert_says, eventually, in_project, objects, until};

#[test]
fn the_readmes_first_lines_show_a_refusal() {
    let replica = Replica::start(&[]);
    assert_says(
        &replica.log(),
        &[
            "listens on https://127.0.0.1",
            "using the CA",
            "standalone",
            "failure mode is guarded",
        ],
    );
    let answer = replica
        .post(
            "/validate",
            &std::fs::read(in_project("examples/refused-review.json")).unwrap(),
        )
        .ok();
    assert_eq!(
        [
            &answer["response"]["allowed"],
            &answer["response"]["status"]["code"]
        ],
        [&json!(false), &json!(403)]
    );
    assert_eq!(
        replica.metric(
            r#"doorward_decisions_total{stage="validate",rule="node-labels",verdict="refused"}"#
        ),
        1.0
    );
    assert_eq!(
        [
            replica.admin("/healthz").code,
            replica.admin("/readyz").code
        ],
        [200, 200]
    );
    assert_eq!(replica.diagnostics()["ok"], true);

    let ping = replica
        .client()
        .send("GET", &replica.url("/ping"), &[], b"")
        .unwrap()
        .ok();
    assert_eq!(ping["version"], env!("CARGO_PKG_VERSION"));
    assert!(ping["caller"].as_str().unwrap().starts_with("127.0.0.1:"));
    let not_a_review = replica.post("/validate", b"{}");
    assert_eq!(not_a_review.code, 400);
    assert_says(&not_a_review.text, &["AdmissionReview"]);
}

#[test]
fn bad_configuration_gives_one_clear_message() {
    let folder = tempfile::tempdir().unwrap();
    let file =
        |name: &str, contents: &str| std::fs::write(folder.path().join(name), contents).unwrap();
    let cluster = json!({"server": format!("https://127.0.0.1:{}", free_port()), "insecure-skip-tls-verify": true});
    let away = json!({"current-context": "a", "contexts": [{"name": "a", "context": {"cluster": "a"}}], "clusters": [{"name": "a", "cluster": cluster}]});
    file("away", &away.to_string());
    file("broken", "users:\n- user: {token: hunter2\nclusters: 7");
    file("policy", "nodeLabel: {}");
    file("tls.crt", "junk");
    file("tls.key", "junk");
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = taken.local_addr().unwrap().to_string();

    for (flags, cause) in [
        (&["--policy", "policy"][..], "did you mean \"nodeLabels\""),
        (&["--policy", "absent"], "cannot read absent"),
        (&["--exposed-node-labels", "a("], "unclosed group"),
        (&["--ca-validity", "soon"], "such as 20s"),
        (&["--object-labels", "a b"], "key=value"),
        (&["--url", "https://a.example"], "needs --kubeconfig"),
        (&["--listen", &taken], "already in use"),
        (&["--cert-dir", "."], "ca.crt is missing"),
        (&["--cert-dir", ".", "--external-certs"], "tls.crt"),
        (&["--client-ca", "tls.crt"], "--client-ca tls.crt"),
        (&["--kubeconfig", "away"], "cannot reach the cluster"),
        (&["--kubeconfig", "broken"], "kubeconfig"),
        (&["--in-cluster"], "service account"),
    ] {
        let mut serve = Command::new(DOORWARD);
        serve
            .arg("serve")
            .args(flags)
            .current_dir(&folder)
            .env_remove("KUBERNETES_SERVICE_HOST");
        let failed = run(
            serve
                .env("DOORWARD_LISTEN", "127.0.0.1:0")
                .env("DOORWARD_ADMIN_LISTEN", "127.0.0.1:0"),
            "",
        );
        assert_eq!(
            (failed.code, failed.stderr.matches("error: ").next()),
            (2, Some("error: ")),
            "{flags:?}: {failed:?}"
        );
        assert!(
            failed.stderr.contains(cause) && !failed.stderr.contains("hunter2"),
            "{flags:?}: {failed:?}"
        );
    }
    assert_eq!(
        std::fs::read(folder.path().join("tls.key")).unwrap(),
        b"junk"
    );
}

#[test]
fn sigterm_lets_a_request_in_flight_finish() {
    let mut replica = Replica::start(&[]);
    let body = objects::review(&objects::good_stateful_set("shop")).to_string();
    let mut stream = connect(&replica);
    write!(
        stream,
        "POST /validate HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: {}\r\n\r\n",
        body.len()
    )
    .unwrap();
    stream
        .read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()])
        .unwrap();

    replica.terminate();
    until(
        "the closed listener",
        || TcpStream::connect(("127.0.0.1", replica.port)).is_ok(),
        |open| !open,
    );
    stream.write_all(body.as_bytes()).unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    assert_says(
        &answer,
        &["200 OK", "connection: close", r#""allowed":true"#],
    );
    assert_eq!(replica.await_exit(), Some(0));
}

#[test]
fn doctor_explains_a_pasted_error_without_a_cluster() {
    let error = r#"failed calling webhook "a.example": Post "https://hook.ops.svc:443/?timeout=10s": context deadline exceeded"#;
    let explained = run(
        Command::new(DOORWARD)
            .args(["doctor", "--explain", "-"])
            .env("KUBECONFIG", "/nowhere"),
        error,
    );
    assert_eq!(explained.code, 1);
    assert_says(
        &explained.stdout,
        &["Cause: timeout", "kubectl -n ops describe service hook"],
    );
    assert_eq!(
        run(
            Command::new(DOORWARD).args(["doctor", "--explain", "-"]),
            ""
        )
        .code,
        2
    );
}

#[test]
fn sigterm_ends_it_even_if_nothing_reads_its_log() {
    let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
    let (_unread, log) = std::io::pipe().unwrap();
    let mut child = Command::new(DOORWARD)
        .args([
            "serve",
            "--log-level",
            "debug",
            "--admin-listen",
            "127.0.0.1:0",
        ])
        .args(["--listen", &format!("127.0.0.1:{port}")])
        .current_dir(&folder)
        .stdout(log.try_clone().unwrap())
        .stderr(log)
        .spawn()
        .unwrap();
    let url = format!("https://localhost:{port}/validate");
    let client = eventually("the server", || {
        let client = Client::trusting(
            &std::fs::read(folder.path().join("certs/ca.crt")).unwrap_or_default(),
        );
        client.send("POST", &url, &[], b"").map(|_| client)
    });
    // Each is a line, and these are more than the pipe and the queue hold.
    let review = objects::review(&objects::pod("shop", "web")).to_string();
    for _ in 0..5000 {
        client.send("POST", &url, &[], review.as_bytes()).unwrap();
    }
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    let status = eventually("the exit", || child.try_wait().unwrap().ok_or("running"));
    assert_eq!(status.code(), Some(0));
}
