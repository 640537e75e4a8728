//! Large, slow and hostile callers.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use serde_json::json;

use crate::support::http::Client;
use crate::support::objects::*;
use crate::support::process::DOORWARD;
use crate::support::replica::Replica;
use crate::support::{assert_says, until};

/// A request then has 5 s, and each wait inside it a share of that.
const IMPATIENT: &str = "--timers=request=5s";

type Tls = StreamOwned<ClientConnection, TcpStream>;

fn dial(replica: &Replica) -> TcpStream {
    let stream = TcpStream::connect(("127.0.0.1", replica.port)).unwrap();
    stream
        .set_read_timeout(Some(Duration::from_secs(60)))
        .unwrap();
    stream
}

pub fn connect(replica: &Replica) -> Tls {
    let mut roots = RootCertStore::empty();
    roots
        .add(CertificateDer::from_pem_file(replica.path("certs/ca.crt")).unwrap())
        .unwrap();
    let config = ClientConfig::builder_with_provider(doorward::internals::crypto_provider())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    StreamOwned::new(
        ClientConnection::new(Arc::new(config), "localhost".try_into().unwrap()).unwrap(),
        dial(replica),
    )
}

/// Sends the headers of a review and nothing more.
fn announce(replica: &Replica, length: usize) -> Tls {
    let mut stream = connect(replica);
    write!(
        stream,
        "POST /validate HTTP/1.1\r\nHost: a\r\nContent-Length: {length}\r\n\r\n"
    )
    .unwrap();
    stream
}

fn status_line(stream: Tls) -> String {
    BufReader::new(stream)
        .lines()
        .next()
        .and_then(Result::ok)
        .unwrap_or_default()
}

#[track_caller]
fn assert_answers(replica: &Replica) {
    let answer = replica.post(
        "/validate",
        review(&bad_stateful_set("shop")).to_string().as_bytes(),
    );
    assert_eq!(answer.ok()["response"]["allowed"], false);
}

#[test]
fn twelve_megabytes_are_ordinary_and_more_than_32_mib_are_not_read() {
    let replica = Replica::start(&[]);
    let large = with(
        object("v1", "ConfigMap", "shop", "large"),
        json!({"data": {"a": "\u{1}".repeat(2 << 20)}}),
    );
    assert!(
        replica
            .post("/mutate", review(&large).to_string().as_bytes())
            .ok()["response"]["patch"]
            .is_string()
    );
    assert_eq!(
        status_line(announce(&replica, (32 << 20) + 1)),
        "HTTP/1.1 413 Payload Too Large"
    );

    let mut chunked = connect(&replica);
    write!(
        chunked,
        "POST /validate HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n{:x}\r\n",
        33 << 20
    )
    .unwrap();
    chunked.write_all(&vec![b' '; (32 << 20) + 1]).unwrap();
    assert_eq!(status_line(chunked), "HTTP/1.1 413 Payload Too Large");
}

#[test]
fn a_claim_with_countless_unknown_fields_is_refused() {
    let replica = Replica::start(&[]);
    let unknown: serde_json::Map<_, _> =
        (0..140_000).map(|n| (format!("f{n}"), 0.into())).collect();
    let large = with(
        object("monitoring.coreos.com/v1", "Prometheus", "shop", "large"),
        json!({"spec": {"storage": {"volumeClaimTemplate": {"spec": unknown}}}}),
    );
    let answer = replica.post("/validate", review(&large).to_string().as_bytes());
    assert_says(
        &answer.text,
        &[
            r#""allowed":false"#,
            "the fields here are",
            "and at least 901 more",
        ],
    );
}

/// Half a million values in 20 KB.
fn aliased_list() -> String {
    let (values, aliases) = ("0,".repeat(10_000), "*a,".repeat(50));
    format!("a: &a [{values}]\nb: [{aliases}]\n")
}

#[test]
fn explain_stops_at_its_limit_of_values_and_says_so() {
    let replica = Replica::start(&[]);
    let first = bad_stateful_set("shop");
    let json = format!("[{}0]", "0,".repeat(400_000));
    for flood in [
        "- 0\n".repeat(400_000),
        "---\n{\n".repeat(30_000),
        aliased_list(),
        json,
    ] {
        let (url, text) = (
            replica.admin_url("/debug/explain"),
            format!("{first}\n---\n{flood}"),
        );
        let answer = Client::trusting(b"").send("POST", &url, &[], text.as_bytes());
        let answer = answer.unwrap().ok();
        assert_eq!(answer["objects"][0]["allowed"], false);
        let last = answer["errors"].as_array().unwrap().last().unwrap();
        assert_says(&last.to_string(), &["at most 400000 values"]);
    }
}

#[test]
fn a_manifest_that_is_not_explained_in_time_is_told_so() {
    let replica = Replica::start(&[IMPATIENT]);
    let mut endless = TcpStream::connect(("127.0.0.1", replica.admin_port)).unwrap();
    let head = "POST /debug/explain HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n";
    write!(endless, "{head}Connection: close\r\n\r\n").unwrap();

    // These wait for their turn, and may or may not get it in time.
    let (url, text) = (replica.admin_url("/debug/explain"), aliased_list());
    let explain = || Client::trusting(b"").send("POST", &url, &[], text.as_bytes());
    std::thread::scope(|scope| {
        for caller in [(); 8].map(|()| scope.spawn(explain)) {
            let reply = caller.join().unwrap().unwrap();
            let is_told = reply.code == 503 && reply.text.contains("not explained in time");
            assert!(reply.is_ok() || is_told, "{reply:?}");
        }
    });
    let answer = std::io::read_to_string(endless).unwrap();
    assert_says(&answer, &["HTTP/1.1 503", "not explained in time"]);
}

#[test]
fn a_reviews_time_counts_from_its_new_connection_even_if_its_caller_gives_up() {
    const DELAY: Duration = Duration::from_millis(300);
    let replica = Replica::start(&[IMPATIENT]);
    let slow = || {
        let mut stream = connect(&replica);
        // Connections are accepted in order, so this one has been.
        replica
            .client()
            .send("GET", &replica.url("/ping"), &[], b"")
            .unwrap();
        std::thread::sleep(DELAY);
        let body = review(&good_stateful_set("shop")).to_string();
        let length = body.len();
        write!(
            stream,
            "POST /validate HTTP/1.1\r\nHost: a\r\nContent-Length: {length}\r\n\r\n"
        )
        .unwrap();
        (stream, body)
    };
    let seconds = || replica.metric(r#"doorward_review_duration_seconds_sum{stage="validate"}"#);
    let (mut stream, body) = slow();
    stream.write_all(body.as_bytes()).unwrap();
    assert_eq!(status_line(stream), "HTTP/1.1 200 OK");
    assert!(seconds() >= DELAY.as_secs_f64());

    let _never_sent = slow();
    let abandoned = || replica.metric(r#"doorward_abandoned_reviews_total{stage="validate"}"#);
    until("the closed connection", abandoned, |count| *count == 1.0);
    assert!(seconds() >= 2.0 * DELAY.as_secs_f64());
}

#[test]
fn stalled_large_bodies_are_cut_off_and_keep_no_smaller_review_out() {
    let replica = Replica::start(&[]);
    let stalled: Vec<_> = (0..20)
        .map(|_| {
            let mut stream = announce(&replica, 16 << 20);
            stream.write_all(&[b' '; 40_000]).unwrap();
            stream
        })
        .collect();
    let _silent: Vec<_> = (0..300).map(|_| announce(&replica, 250_000)).collect();
    let medium = with(
        good_stateful_set("shop"),
        json!({"padding": "a".repeat(200_000)}),
    );
    replica
        .post("/validate", review(&medium).to_string().as_bytes())
        .ok();
    assert_answers(&replica);
    let answers: Vec<_> = stalled.into_iter().map(status_line).collect();
    assert!(
        answers
            .iter()
            .all(|line| line.contains("408") || line.contains("503")),
        "{answers:?}"
    );
    assert!(
        answers.iter().any(|line| line.contains("503")),
        "no body had to wait: {answers:?}"
    );
}

#[test]
fn stalled_handshakes_and_slow_requests_are_closed() {
    let replica = Replica::start(&[IMPATIENT]);
    let (mut silent, mut half_a_header, half_a_body) =
        (dial(&replica), connect(&replica), announce(&replica, 100));
    half_a_header
        .write_all(b"POST /validate HTTP/1.1\r\nHo")
        .unwrap();
    assert_eq!(silent.read(&mut [0]).unwrap(), 0);
    for mut stream in [half_a_header, half_a_body] {
        assert_eq!(
            stream.read(&mut [0]).unwrap_err().kind(),
            std::io::ErrorKind::UnexpectedEof
        );
    }
}

fn with_open_files(limit: &str) -> Replica {
    let mut shell = Command::new("sh");
    let script = format!(r#"ulimit {limit} && exec "$0" "$@""#);
    shell.args(["-c", &script, DOORWARD]);
    Replica::start_with(shell, &[])
}

/// More connections than are served at once.
fn flood(replica: &Replica, first_bytes: &[u8]) -> Vec<TcpStream> {
    let limit = getrlimit(Resource::Nofile);
    let current = limit.maximum.or(Some(8192));
    setrlimit(Resource::Nofile, Rlimit { current, ..limit }).unwrap();
    let stall = |_| {
        let mut stream = dial(replica);
        stream.write_all(first_bytes).unwrap();
        stream
    };
    (0..1200).map(stall).collect()
}

#[track_caller]
fn assert_pongs(stream: &mut Tls) {
    let ping = b"GET /ping HTTP/1.1\r\nHost: a\r\n\r\n";
    stream.write_all(ping).unwrap();
    let mut answer = [0; 512];
    assert!(stream.read(&mut answer).unwrap() > 0 && answer.starts_with(b"HTTP/1.1 200"));
}

#[test]
fn a_flood_of_stalled_connections_keeps_nobody_out() {
    const START_OF_A_HANDSHAKE: &[u8] = &[22];
    for first_bytes in [b"", START_OF_A_HANDSHAKE] {
        let replica = with_open_files("-n 600");
        let mut working = connect(&replica);
        assert_pongs(&mut working);
        let _stalled = flood(&replica, first_bytes);
        assert_answers(&replica);
        assert_pongs(&mut working);
    }
}

#[test]
fn the_first_connection_of_a_burst_is_kept_even_under_a_low_soft_limit_on_files() {
    let replica = with_open_files("-S -n 256");
    let mut first = connect(&replica);
    let _others = flood(&replica, b"");
    // Connections are accepted in order, so those have been.
    assert_answers(&replica);
    assert_pongs(&mut first);
}

#[test]
fn running_out_of_file_descriptors_does_not_end_the_accept_loop() {
    let replica = with_open_files("-n 48");
    let ports = [replica.port, replica.admin_port].into_iter().cycle();
    let _stalled: Vec<_> = ports
        .take(120)
        .map(|port| TcpStream::connect(("127.0.0.1", port)).unwrap())
        .collect();
    assert_answers(&replica);
    assert_eq!(replica.admin("/healthz").code, 200);
}
