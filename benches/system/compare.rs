//! CPU per review over TLS, and memory, for doorward and two baselines in one run.

use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use serde_json::json;

use crate::support::eventually;
use crate::support::objects::{object, review, with};
use crate::support::process::{self, free_port};
use crate::support::replica::Replica;
use crate::{reviews, usage};

const ROUNDS: usize = 5;

struct Baseline {
    child: Child,
    url: String,
}

impl Baseline {
    fn start(command: &mut Command, port: u16) -> Self {
        let child = command
            .spawn()
            .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        eventually("a listener", || TcpStream::connect(("127.0.0.1", port)));
        Self {
            child,
            url: format!("https://127.0.0.1:{port}/validate"),
        }
    }

    /// The floor: it reads the body and answers a constant.
    fn nginx(certs: &Path) -> Self {
        let (port, at) = (free_port(), certs.display());
        let config = format!(
            "daemon off; master_process off; pid {at}/nginx.pid; events {{}} http {{ access_log off; keepalive_requests 10000000;
             client_max_body_size 32m; server {{ listen 127.0.0.1:{port} ssl; ssl_protocols TLSv1.3;
             ssl_certificate {at}/tls.crt; ssl_certificate_key {at}/tls.key; return 200 '{{\"response\":{{\"allowed\":true}}}}'; }} }}"
        );
        std::fs::write(certs.join("nginx.conf"), config).unwrap();
        Self::start(
            Command::new("nginx")
                .args(["-e", "stderr", "-c"])
                .arg(certs.join("nginx.conf")),
            port,
        )
    }

    fn kube_typed(certs: &Path) -> Self {
        let port = free_port();
        Self::start(
            Command::new(std::env::current_exe().unwrap())
                .args(["baseline", &port.to_string()])
                .arg(certs),
            port,
        )
    }
}

impl Drop for Baseline {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

/// Returns how many requests got a 2xx.
fn h2load(url: &str, body: &[u8], requests: u32, connections: u32) -> u32 {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, body).unwrap();
    let mut h2load = Command::new("h2load");
    h2load.args([
        "--h1",
        "-H",
        "Content-Type: application/json",
        "-c",
        &connections.to_string(),
        "-n",
        &requests.to_string(),
    ]);
    let report = process::run(h2load.arg("-d").arg(file.path()).arg(url), "")
        .succeeded()
        .stdout;
    report
        .split_once("status codes: ")
        .unwrap()
        .1
        .split(' ')
        .next()
        .unwrap()
        .parse()
        .unwrap()
}

pub fn cpu_per_review(pid: u32, url: &str, body: &[u8], requests: u32) -> Duration {
    let before = usage::cpu(pid);
    assert_eq!(h2load(url, body, requests, 16), requests);
    (usage::cpu(pid) - before) / requests
}

pub fn run() {
    let doorward = Replica::start(&[]);
    doorward.await_ready();
    let certs = doorward.path("certs");
    let (floor, typed) = (Baseline::nginx(&certs), Baseline::kube_typed(&certs));
    let (typical, refused, large) = (reviews::typical(), reviews::refused(), reviews::large());
    let url = |route| format!("https://127.0.0.1:{}{route}", doorward.port);
    let servers = [
        (
            "nginx, the floor",
            floor.child.id(),
            floor.url.clone(),
            &typical,
        ),
        (
            "kube-typed handler",
            typed.child.id(),
            typed.url.clone(),
            &typical,
        ),
        (
            "doorward /validate",
            doorward.pid(),
            url("/validate"),
            &typical,
        ),
        ("doorward /mutate", doorward.pid(), url("/mutate"), &typical),
        (
            "doorward /validate, refusing",
            doorward.pid(),
            url("/validate"),
            &refused,
        ),
    ];
    let idle = servers
        .each_ref()
        .map(|(_, pid, ..)| usage::resident_mib(*pid));

    // Rounds alternate between the servers, so that a noisy moment hits them all alike.
    let mut samples = servers.each_ref().map(|_| [Vec::new(), Vec::new()]);
    for _ in 0..ROUNDS {
        for ((_, pid, url, body), [of_small, of_large]) in servers.iter().zip(&mut samples) {
            of_small.push(cpu_per_review(*pid, url, body, 30_000));
            of_large.push(cpu_per_review(*pid, url, &large, 320));
        }
    }
    let medians = samples
        .map(|both| both.map(|mut samples| usage::percentile(&mut samples, 0.5).as_secs_f64()));
    println!(
        "| server | 4.5 KB | × floor | 1 MB | × floor | idle memory |\n|---|--:|--:|--:|--:|--:|"
    );
    for (((name, ..), [small, large]), idle) in servers.iter().zip(medians).zip(idle) {
        let [small_ratio, large_ratio] = [small / medians[0][0], large / medians[0][1]];
        println!(
            "| {name} | {:.1} µs | {small_ratio:.2} | {:.2} ms | {large_ratio:.2} | {idle:.1} MiB |",
            small * 1e6,
            large * 1e3
        );
    }
    large_reviews();
}

fn large_reviews() {
    let doorward = Replica::start(&[]);
    let url = format!("https://127.0.0.1:{}/mutate", doorward.port);
    let body = review(&with(
        object("v1", "ConfigMap", "shop", "large"),
        json!({"data": {"a": "\u{1}".repeat(2_000_000)}}),
    ));
    for at_once in [1, 200] {
        let answered = h2load(&url, body.to_string().as_bytes(), at_once, at_once);
        let (peak, after) = (
            usage::peak_mib(doorward.pid()),
            usage::resident_mib(doorward.pid()),
        );
        println!(
            "{at_once} × 12 MB at once: {answered} answered, peak {peak:.0} MiB, afterwards {after:.0} MiB"
        );
    }
}
