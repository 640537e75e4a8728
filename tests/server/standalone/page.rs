//! The routes for a port-forward, and the status page in a real browser.

use std::process::Command;

use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::support::browser::Browser;
use crate::support::http::Client;
use crate::support::install::Install;
use crate::support::objects::*;
use crate::support::process::run;
use crate::support::proxy::{Fault, Proxy};
use crate::support::relay::Relay;
use crate::support::replica::Replica;
use crate::support::{assert_says, in_project, until};

fn type_in(page: &mut Browser, id: &str, text: &str) {
    let input = format!("document.getElementById('{id}')");
    page.run(&format!(
        "{input}.value = {}; {input}.dispatchEvent(new Event('input'))",
        json!(text)
    ));
}

fn paste(page: &mut Browser, manifest: &str) {
    type_in(page, "manifest", manifest);
    page.run("document.getElementById('explain').click()");
}

/// The replica has the default policy, from a file that the test can change.
fn with_policy_file() -> (NamedTempFile, Replica) {
    let policy = NamedTempFile::new().unwrap();
    std::fs::write(&policy, "{}").unwrap();
    let replica = Replica::start(&["--policy", policy.path().to_str().unwrap()]);
    (policy, replica)
}

/// With the names that a real cluster has.
fn send_long_names(replica: &Replica, route: &str, object: Value, is_dry: bool) {
    let metadata = json!({"metadata": {"namespace": "monitoring", "name": "prometheus-kube-prometheus-stack-prometheus-0"}});
    let request = json!({"request": {"dryRun": is_dry, "userInfo": {"username": "system:serviceaccount:monitoring:kube-prometheus-stack-operator"}}});
    replica
        .post(
            route,
            with(review(&with(object, metadata)), request)
                .to_string()
                .as_bytes(),
        )
        .ok();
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
        ("mode", "the writes that it would check are refused"),
        ("certificates", "in 30 days"),
        ("refusals", "500m"),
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
        &["as a create", "line 31", "500Mi"],
    );
    assert!(!page.await_text("explanation", "").contains("It would get"));
    // The refused create has passed /mutate too.
    let admitted = page.await_text("decisions", "/good");
    assert!(
        !admitted.contains("/bad") && admitted.matches("/good").count() == 1,
        "{admitted}"
    );

    let shrunk = stateful_set(&install.namespace, "good", &[claim("data", "500Mi")]);
    paste(&mut page, &shrunk.to_string());
    page.await_text(
        "explanation",
        "would be refused as an update of the live object",
    );

    install.service.drop_new_connections(true);
    page.await_text("path", r#"<div class="link bad"> ✗ timeout</div>"#);
    page.await_text("fix", "firewall");
    page.screenshot("broken");
}

#[test]
fn an_api_server_that_is_dead_or_unchecked_is_not_drawn_green() {
    let install = Install::new();
    let proxy = Proxy::of(&install);
    let replica = install.serve(&["--kubeconfig", &proxy.kubeconfig]);
    let mut page = Browser::open(&replica.admin_url("/"));
    page.await_text("path", r#"<div class="stop good">API server"#);
    proxy.spoil(|_| Some(Fault::Refuse(503, None)));
    assert!(
        !page
            .await_text("path", "API server ✗ no answer")
            .contains("good")
    );
    drop(replica);
    page.await_text("path", r#"<div class="stop quiet">API server"#);
}

#[test]
fn an_update_is_tried_against_the_old_version_at_any_width() {
    let (policy, replica) = with_policy_file();
    let mut page = Browser::open(&replica.admin_url("/"));
    page.await_text("verdict", "healthy");
    let [old, new] = ["2Gi", "1Gi"].map(|size| {
        let set = with(
            stateful_set("shop", "db", &[claim("data", size)]),
            json!({"metadata": {"annotations": {"note": "é"}}}),
        );
        serde_saphyr::to_string(&set).unwrap()
    });
    paste(&mut page, &format!("{old}---\nvalues: 1\n---\n{new}"));
    let said = page.await_text("explanation", "would be refused as an update");
    assert_says(
        &said,
        &[
            "admitted as a create",
            "created-by=you",
            "1 document is no Kubernetes object",
        ],
    );

    page.run("document.querySelector('details').open = true");
    type_in(&mut page, "old", &old);
    paste(&mut page, &new);
    until(
        "one verdict",
        || page.await_text("explanation", "from 2Gi to 1Gi"),
        |it| !it.contains("as a create"),
    );
    for width in [390, 1280] {
        page.resize(width);
        assert_eq!(page.run("document.documentElement.scrollWidth"), width);
        page.screenshot(&format!("update-{width}"));
        page.run("scrollTo(0, document.body.scrollHeight)");
        let top = page.run("document.getElementById('verdict').getBoundingClientRect().top");
        assert!(
            top.as_f64().unwrap() >= 0.0,
            "the health is out of view at {width} px"
        );
        page.run("scrollTo(0, 0)");
    }

    std::fs::write(&policy, "volumeClaims: {action: warn}").unwrap();
    page.await_text("outdated", "The policy has changed");
    assert_eq!(
        page.run("document.getElementById('explanation').className"),
        "outdated"
    );
}

#[test]
fn long_names_leave_room_for_the_reason_at_any_width() {
    let replica = Replica::start(&[]);
    send_long_names(&replica, "/validate", bad_stateful_set(""), true);
    send_long_names(&replica, "/mutate", pod("", "pod"), false);
    let mut page = Browser::open(&replica.admin_url("/"));
    assert_says(
        &page.await_text("refusals", "500m"),
        &["dry run", "validate", "error: ", "write 500Mi"],
    );
    page.await_text("decisions", "mutate");
    paste(
        &mut page,
        &std::fs::read_to_string(in_project("examples/bad-statefulset.yaml")).unwrap(),
    );
    page.await_text("explanation", "would be refused");
    for width in [390, 1280] {
        page.resize(width);
        let overflowing = "[...document.querySelectorAll('html, section, div.scroll')].filter(it => it.scrollWidth > it.clientWidth).length";
        assert_eq!(page.run(overflowing), 0, "at {width} px");
        let reason = page.run("document.querySelector('#refusals td:last-child').clientWidth");
        assert!(reason.as_u64().unwrap() >= 300, "{reason} of {width} px");
        page.screenshot(&format!("long-names-{width}"));
    }
}

#[test]
fn a_refusal_stays_findable_and_rows_keep_still_under_the_pointer() {
    let replica = Replica::start(&[]);
    let send = |object: Value| {
        drop(
            replica
                .post("/validate", review(&object).to_string().as_bytes())
                .ok(),
        )
    };
    send(bad_stateful_set("first"));
    for n in 0..250 {
        send(pod("shop", &format!("pod-{n}")));
        send(bad_stateful_set("retried"));
    }
    let mut page = Browser::open(&replica.admin_url("/"));
    assert_says(&page.await_text("refusals", "first/"), &["250 times"]);
    type_in(&mut page, "filter", "FIRST/ validate");
    assert!(!page.await_text("refusals", "first/").contains("retried"));
    page.await_text("decisions", "None matches");
    type_in(&mut page, "filter", "");

    page.point_at("refusals");
    page.await_text("held", "while you read");
    send(bad_stateful_set("later"));
    page.run("window.answers = 0; const ask = fetch; fetch = (...all) => ask(...all).finally(() => answers++)");
    until(
        "two refreshes",
        || page.run("answers"),
        |count| count.as_u64() >= Some(2),
    );
    assert!(!page.await_text("refusals", "first/").contains("later/"));
    page.await_text("held", "Refused (1 new)");
    page.point_at("policy");
    page.await_text("refusals", "later/");
    page.await_text("refusals-reach", "the last 3, back to 20");

    // Only the table that is scrolled is held, until that is resumed.
    page.run("document.getElementById('decisions').parentElement.scrollTop = 5");
    let claims = vec![claim("data", "500m"); 4];
    send(stateful_set("many", "db", &claims));
    send(pod("shop", "newest"));
    page.await_text("refusals", "more, which doorward check lists");
    page.await_text("held", "Admitted (1 new)");
    page.run("document.getElementById('resume').click()");
    page.await_text("decisions", "shop/newest");
}

#[test]
fn it_is_not_healthy_with_a_refused_policy_or_a_server_that_hangs_or_is_gone() {
    let (policy, replica) = with_policy_file();
    let admin_port = replica
        .admin_url("")
        .rsplit_once(':')
        .unwrap()
        .1
        .parse()
        .unwrap();
    let forward = Relay::to(&[admin_port]);
    let mut page = Browser::open(&format!("http://127.0.0.1:{}/", forward.port));
    page.await_text("verdict", "healthy");
    page.run("getSelection().selectAllChildren(document.body)");

    forward.freeze(true);
    page.await_text("verdict", "no answer");
    assert_says(&page.await_text("heard", "seconds ago"), &["port-forward"]);
    forward.freeze(false);
    std::fs::write(&policy, "typo: 1").unwrap();
    page.await_text("verdict", "policy refused");
    page.await_text("held", "From the API server to this Pod");
    assert_eq!(
        page.run("document.getElementById('verdict').className"),
        "badge warning"
    );

    drop(replica);
    page.await_text("verdict", "no answer");
    paste(&mut page, "a: 1");
    page.await_text("explanation", "Is kubectl port-forward still running?");
}

#[test]
fn the_manifest_box_says_what_is_exempt_and_dims_its_verdict_once_the_text_changes() {
    let replica = Replica::start(&[]);
    let mut page = Browser::open(&replica.admin_url("/"));
    page.await_text("verdict", "healthy");
    paste(&mut page, &bad_stateful_set("kube-system").to_string());
    assert_says(
        &page.await_text("explanation", "is exempt"),
        &["kube-system/"],
    );

    type_in(&mut page, "manifest", "a\nb\nc");
    assert_eq!(page.await_text("lines", "3"), "1\n2\n3");
    page.await_text("outdated", "The text has changed");
    page.await_text("explanation", "is exempt");

    // The rule for node labels runs first, and its finding is further down.
    let claims = "volumeClaimTemplates: [{metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 5m}}}}]";
    let metadata = "metadata: {name: db, annotations: {doorward.dev/downward-node-labels: hidden}}";
    paste(
        &mut page,
        &format!("apiVersion: apps/v1\nkind: StatefulSet\nspec: {{{claims}}}\n{metadata}"),
    );
    let said = page.await_text("explanation", "line 4");
    assert!(said.find("line 3").unwrap() < said.find("line 4").unwrap());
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
    page.await_text("refusals", "&lt;img src=x");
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
