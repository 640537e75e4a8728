//! What 0.1 stored opens as it is.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::http::Client;
use crate::support::install::{Install, MUTATING, SECRET, VALIDATING};
use crate::support::objects::*;
use crate::support::process::{DOORWARD, run};
use crate::support::replica::Replica;
use crate::support::{assert_says, in_project};

const LIFETIMES: [&str; 4] = ["--ca-validity", "36500d", "--cert-validity", "18250d"];

fn released(name: &str) -> Vec<u8> {
    fs::read(in_project(&format!("tests/released/{name}"))).unwrap()
}

fn released_object(name: &str) -> Value {
    serde_json::from_slice(&released(name)).unwrap()
}

#[test]
fn its_certificate_folder_is_served_unchanged() {
    let names = ["ca.crt", "ca.key", "tls.crt", "tls.key", "rotation.json"];
    let (folder, stored) = (tempfile::tempdir().unwrap(), |name| {
        released(&format!("certs/{name}"))
    });
    names
        .iter()
        .for_each(|name| fs::write(folder.path().join(name), stored(name)).unwrap());
    let replica = Replica::start(
        &[
            &LIFETIMES[..],
            &["--cert-dir", folder.path().to_str().unwrap()],
        ]
        .concat(),
    );
    Client::trusting(&stored(&"ca.crt"))
        .send("GET", &replica.url("/ping"), &[], b"")
        .unwrap()
        .ok();
    for name in &names {
        assert_eq!(
            fs::read(folder.path().join(name)).unwrap(),
            stored(name),
            "{name}"
        );
    }
}

#[test]
fn its_secret_and_its_switch_stay_through_an_upgrade() {
    let install = Install::new();
    let data = released_object("secret.json")["data"].take();
    install.api.patch(SECRET, json!({"data": data})).ok();
    for (path, name) in [(MUTATING, "mutating.json"), (VALIDATING, "validating.json")] {
        install.api.patch(path, released_object(name)).ok();
    }
    let _replica = install.serve(&LIFETIMES);
    assert_eq!(install.api.get(SECRET).ok()["data"], data);
    assert_eq!(install.bundle(), install.secret("ca.crt"));
    assert_eq!(install.entry(VALIDATING)["failurePolicy"], "Fail");
}

#[test]
fn every_key_of_its_policy_still_has_its_effect() {
    let check = |old: &Value, new: &Value| {
        let request = json!({"request": {"operation": "UPDATE", "oldObject": old}});
        let policy = in_project("tests/released/policy.yaml");
        run(
            Command::new(DOORWARD).args(["check", "-", "--policy", &policy]),
            &with(review(new), request).to_string(),
        )
        .stdout
    };
    let of_kind = |api_version, kind, spec| {
        with(
            object(api_version, kind, "shop", "a"),
            json!({"spec": spec}),
        )
    };
    let nosy = asking_for(json!({}), "billing/code");
    let database = |claims| {
        let shard = json!({"name": "a", "claims": claims, "podTemplate": nosy});
        of_kind(
            "example.com/v1",
            "Database",
            json!({"shards": [shard], "podMetadata": nosy["metadata"], "zones": {"topologyKey": "a/b"}}),
        )
    };
    assert_says(
        &check(
            &database([claim("logs", "1Gi")]),
            &database([claim("logs", "2Gi")]),
        ),
        &[
            "refuses to grow",
            "no container mounts",
            "or name it \"data\"",
            "1 error, 5 warnings",
        ],
    );

    let nameless =
        |size| json!({"spec": {"someNewField": 1, "resources": {"requests": {"storage": size}}}});
    for (api_version, kind, field) in [
        ("example.com/v1", "Cache", "claim"),
        ("monitoring.coreos.com/v1", "Prometheus", "spare"),
    ] {
        let [old, new] =
            ["2Gi", "1Gi"].map(|size| of_kind(api_version, kind, json!({field: nameless(size)})));
        assert_says(
            &check(&old, &new),
            &["will recreate its StatefulSet", "0 errors, 2 warnings"],
        );
    }
}
