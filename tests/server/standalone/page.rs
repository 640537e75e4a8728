//! The routes for a port-forward, and the status page in a real browser.

use std::process::Command;

use serde_json::json;

use crate::support::browser::Browser;
use crate::support::http::Client;
use crate::support::install::Install;
use crate::support::objects::*;
use crate::support::process::run;
use crate::support::replica::Replica;
use crate::support::{assert_says, in_project};

fn paste(page: &mut Browser, manifest: &str) {
    page.run(&format!("document.getElementById('manifest').value = {}; document.getElementById('explain').click()", json!(manifest)));
}

#[test]
fn the_page_explains_a_manifest_and_marks_the_broken_link() {
    let install = Install::new();
    let replica = install.serve_closed(&[]);
    install
        .api
        .create(&good_stateful_set(&install.namespace))
        .ok();
    let mut page = Browser::open(&replica.admin_url("/"));
    assert!(
        !page
            .await_text("path", r#"<div class="stop good">Pod</div>"#)
            .contains("bad")
    );
    for (id, words) in [
        ("mode", "closed"),
        ("certificates", "serving"),
        ("decisions", "500m"),
        ("policy", "nodeLabels:"),
    ] {
        page.await_text(id, words);
    }
    page.screenshot("healthy");

    paste(
        &mut page,
        &std::fs::read_to_string(in_project("examples/bad-statefulset.yaml")).unwrap(),
    );
    assert_says(
        &page.await_text("explanation", "would be refused"),
        &["line 31", "500Mi", "doorward.dev/created-by"],
    );

    install.service.drop_new_connections(true);
    page.await_text("path", r#"<div class="link bad"> ✗ timeout</div>"#);
    page.await_text("fix", "firewall");
    page.screenshot("broken");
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
    let mut page = Browser::open(&replica.admin_url("/"));
    page.await_text("decisions", "&lt;img src=x");
    paste(&mut page, &hostile.to_string());
    page.await_text("explanation", "&lt;img src=x");
    assert_eq!(page.run("document.images.length"), 0);

    let decisions = replica.admin("/debug/decisions");
    assert_eq!(decisions.ok().as_array().unwrap().len(), 200);
    for kept in [replica.admin("/").text, decisions.text, replica.log()] {
        assert!(!kept.contains("hunter2") && !kept.contains('\u{1b}'));
    }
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
