//! What a write costs a client. Each setup has a namespace of its own in one API server, and the
//! writes take turns.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::api::{Api, path_of};
use crate::support::install::{Install, MUTATING, VALIDATING};
use crate::support::objects::*;
use crate::support::process::free_port;
use crate::support::until;
use crate::usage::percentile;

const ROUNDS: usize = 1_500;
const MODES: [&str; 2] = ["open", "guarded"];
const WRITES: [&str; 4] = [
    "Pod create",
    "StatefulSet create",
    "Pod update",
    "StatefulSet update that leaves its claims alone",
];
const ORDERS: [[usize; 3]; 6] = [
    [0, 1, 2],
    [1, 2, 0],
    [2, 0, 1],
    [0, 2, 1],
    [2, 1, 0],
    [1, 0, 2],
];
/// On the namespaces that doorward's own entries leave alone.
const SETUP_LABEL: &str = "setup";

pub fn run() {
    let install = Install::apart().with_catalog();
    let api = &install.api;
    // Straight to the replica: the tests' relay would add a hop that a Service does not have.
    let address = format!("127.0.0.1:{}", free_port());
    let url = format!("https://{address}");
    let _replica = install.serve(&[
        "--listen",
        &address,
        "--url",
        &url,
        "--self-check-interval",
        "30s",
    ]);
    add_bare_webhook(&install);
    for configuration in [MUTATING, VALIDATING] {
        let term = json!({"key": SETUP_LABEL, "operator": "DoesNotExist"});
        let entries = api.get(configuration).ok()["webhooks"].take();
        // The trash's entries have no terms, and get none of these writes.
        let has_terms =
            |index: &usize| entries[index]["namespaceSelector"]["matchExpressions"].is_array();
        let terms = (0..entries.as_array().unwrap().len()).filter(has_terms).map(|index| {
            json!({"op": "add", "path": format!("/webhooks/{index}/namespaceSelector/matchExpressions/-"), "value": term})
        });
        api.patch(configuration, terms.collect()).ok();
    }

    println!(
        "| write | mode | no webhook | one bare mutating call | doorward | |\n|---|---|--:|--:|--:|--:|"
    );
    let switch_to = |mode| {
        let said = || install.doorward(&["failure-mode", mode]).stdout;
        until(mode, said, |said| {
            said.contains(&format!("in force:   {mode}"))
        });
    };
    let loads = MODES.map(|mode| {
        switch_to(mode);
        (mode, load_time(api))
    });
    for mode in MODES {
        switch_to(mode);
        let setups = [
            json!({SETUP_LABEL: "none"}),
            json!({SETUP_LABEL: "bare"}),
            json!({}),
        ];
        let namespaces = setups.map(|labels| api.namespace(labels));
        until(
            "the terms",
            || api.dry_run(&pod(&namespaces[0], "web")),
            |reply| !reply.text.contains("created-by"),
        );
        for (write, [none, bare, own]) in WRITES.iter().zip(medians(api, &namespaces)) {
            let (bare, ratio) = match write.ends_with("create") {
                true => (
                    format!("{bare:.2?}"),
                    format!("{:.2} × bare", own.div_duration_f64(bare)),
                ),
                false => (
                    String::new(),
                    format!("{:.2} × none", own.div_duration_f64(none)),
                ),
            };
            println!("| {write} | {mode} | {none:.2?} | {bare} | {own:.2?} | {ratio} |");
        }
    }
    for (mode, (time, bytes)) in loads {
        println!(
            "\n{mode}: the API server loads both configurations, {} KB, in {time:.2?}",
            bytes / 1000
        );
    }
}

/// The same server, with no conditions and for creates only.
fn add_bare_webhook(install: &Install) {
    let mut client = install.entry(VALIDATING)["clientConfig"].take();
    client["url"] = json!(
        client["url"]
            .as_str()
            .unwrap()
            .replace("/validate", "/mutate")
    );
    let rule = json!({"operations": ["CREATE"], "apiGroups": ["", "apps"], "apiVersions": ["v1"], "resources": ["pods", "statefulsets"]});
    let entry = json!({
        "name": "bare.example.com", "clientConfig": client, "rules": [rule], "sideEffects": "None",
        "admissionReviewVersions": ["v1"], "namespaceSelector": {"matchLabels": {SETUP_LABEL: "bare"}},
    });
    let configuration = object(
        "admissionregistration.k8s.io/v1",
        "MutatingWebhookConfiguration",
        "",
        "bare",
    );
    install
        .api
        .create(&with(configuration, json!({"webhooks": [entry]})))
        .ok();
}

/// For each write, in each namespace.
fn medians(api: &Api, namespaces: &[String; 3]) -> [[Duration; 3]; 4] {
    let mut samples: [[Vec<Duration>; 3]; 4] = Default::default();
    for round in 0..ROUNDS {
        let name = format!("db-{round}");
        for (write, samples) in samples.iter_mut().enumerate() {
            // What a write leaves the API server to do delays the next, so the order varies.
            for setup in ORDERS[round % ORDERS.len()] {
                samples[setup].push(time(api, write, &namespaces[setup], &name));
            }
        }
    }
    samples.map(|setups| setups.map(|mut times| percentile(&mut times, 0.5)))
}

/// `write` is a position in `WRITES`.
fn time(api: &Api, write: usize, namespace: &str, name: &str) -> Duration {
    let running = |image| {
        let mounts = json!([{"name": "data", "mountPath": "/data"}]);
        let containers = json!([{"name": "app", "image": image, "volumeMounts": mounts}]);
        json!({"spec": {"template": {"spec": {"containers": containers}}}})
    };
    let set = stateful_set(namespace, name, &[claim("data", "1Gi")]);
    let (pod, set) = (pod(namespace, name), with(set, running("app:1")));
    let (note, image) = (
        json!({"metadata": {"annotations": {"note": "a"}}}),
        running("app:2"),
    );
    let began = Instant::now();
    let reply = match write {
        0 => api.create(&pod),
        1 => api.create(&set),
        2 => api.patch(&path_of(&pod), note),
        _ => api.patch(&path_of(&set), image),
    };
    let time = began.elapsed();
    reply.ok();
    time
}

/// A dry run of copies, for which the API server compiles every condition.
fn load_time(api: &Api) -> (Duration, usize) {
    let copy = |path| {
        with(
            api.get(path).ok(),
            json!({"metadata": {"name": "copy", "resourceVersion": null, "managedFields": null}}),
        )
    };
    let copies: [Value; 2] = [MUTATING, VALIDATING].map(copy);
    let mut times = [(); 5].map(|()| {
        let began = Instant::now();
        copies.iter().for_each(|copy| drop(api.dry_run(copy).ok()));
        began.elapsed()
    });
    (percentile(&mut times, 0.5), json!(copies).to_string().len())
}
