//! The routes for a port-forward, and the status page in a real browser.

use std::process::Command;

use serde_json::json;

use crate::support::assert_says;
use crate::support::http::Client;
use crate::support::install::Install;
use crate::support::objects::*;
use crate::support::process::{run, tool};
use crate::support::replica::Replica;

/// The page as the browser has drawn it. With `SCREENSHOTS` set to a folder, a picture goes there too.
fn draw(replica: &Replica, name: &str) -> String {
    let profile = tempfile::tempdir().unwrap();
    let mut browser = Command::new(tool("chromium"));
    browser.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
    ]);
    browser.args([
        "--disable-component-update",
        "--disable-sync",
        "--hide-scrollbars",
        "--window-size=1200,1150",
        "--dump-dom",
    ]);
    browser.arg(format!("--user-data-dir={}", profile.path().display()));
    browser.args(
        rustix::process::geteuid()
            .is_root()
            .then_some("--no-sandbox"),
    );
    browser.args(
        std::env::var("SCREENSHOTS").map(|folder| format!("--screenshot={folder}/{name}.png")),
    );
    let page = run(browser.arg(replica.admin_url("/")), "")
        .succeeded()
        .stdout;
    let (_, drawn) = page.split_once("<body>").unwrap();
    drawn.split("<script").next().unwrap().to_owned()
}

#[test]
fn the_page_marks_the_broken_link() {
    let install = Install::new();
    let replica = install.serve_closed(&[]);
    install
        .api
        .create(&good_stateful_set(&install.namespace))
        .ok();
    let healthy = draw(&replica, "healthy");
    assert_says(
        &healthy,
        &[
            r#"<div class="stop good">Pod</div>"#,
            "closed",
            "serving",
            "500m",
            "nodeLabels:",
        ],
    );
    assert!(!healthy.contains("link bad"));

    install.service.drop_new_connections(true);
    replica.await_cause(Some("timeout"));
    assert_says(
        &draw(&replica, "broken"),
        &[r#"<div class="link bad"> ✗ timeout</div>"#, "firewall"],
    );
}

#[test]
fn names_stay_text_and_bodies_are_not_kept() {
    let replica = Replica::start(&["--log-level", "debug"]);
    let name = "</script><img src=x onerror=alert(1)>/*state*/\u{1b}[2J";
    let hostile = with(
        asking_for(pod("shop", name), "<b>"),
        json!({"spec": {"password": "hunter2"}}),
    );
    for _ in 0..250 {
        replica
            .post("/validate", review(&hostile).to_string().as_bytes())
            .ok();
    }
    let page = draw(&replica, "hostile");
    assert_says(&page, &["&lt;img src=x", "&lt;b&gt;"]);
    let decisions = replica.admin("/debug/decisions");
    assert_eq!(decisions.ok().as_array().unwrap().len(), 200);
    for kept in [page, decisions.text, replica.log()] {
        assert!(!kept.contains("hunter2") && !kept.contains('\u{1b}'));
    }
}

#[test]
fn explain_gives_findings_with_positions_and_the_patch() {
    let replica = Replica::start(&[]);
    let manifest =
        std::fs::read(crate::support::in_project("examples/bad-statefulset.yaml")).unwrap();
    let explained = Client::trusting(b"")
        .send("POST", &replica.admin_url("/debug/explain"), &[], &manifest)
        .unwrap()
        .ok();
    let object = &explained["objects"][0];
    assert_eq!(
        [
            &object["allowed"],
            &object["findings"][0]["line"],
            &object["patch"][0]["op"]
        ],
        [&json!(false), &json!(31), &json!("add")]
    );
}

#[test]
fn debug_routes_answer_only_localhost() {
    let replica = Replica::start(&[]);
    let code = |route, header| {
        Client::trusting(b"")
            .send("GET", &replica.admin_url(route), &[header], b"")
            .unwrap()
            .code
    };
    for route in ["/", "/debug/decisions"] {
        assert_eq!(code(route, ("Host", "localhost:1234")), 200);
        for header in [
            ("Host", "rebound.example"),
            ("Host", "localhost.example"),
            ("Origin", "https://other.example"),
        ] {
            assert_eq!(code(route, header), 403, "{header:?}");
        }
    }
    assert_eq!(code("/diagnostics", ("Host", "doorward.example")), 200);

    let from_sidecar = run(
        Command::new("curl").args([
            "-s",
            "--noproxy",
            "*",
            "--interface",
            "127.0.0.6",
            &replica.admin_url("/"),
        ]),
        "",
    );
    assert_says(&from_sidecar.stdout, &["only answers at"]);
    assert_eq!(Replica::start(&["--no-debug-routes"]).admin("/").code, 404);
}
