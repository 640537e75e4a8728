//! Containers whose image keeps its data beside their claim.

use serde_json::{Value, json};

use super::harness::Webhook;
use super::objects::*;

fn workload(image: &str, claim_at: &str, more: &Value) -> Value {
    let mut container = json!({"name": "db", "image": image, "volumeMounts": [{"name": "data", "mountPath": claim_at}]});
    json_patch::merge(&mut container, more);
    let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}, {"name": "conf", "configMap": {}}]);
    object("apps/v1", "Deployment", "db").with(
        "spec.template.spec",
        json!({"containers": [container], "volumes": volumes}),
    )
}

fn variable(name: &str, value: &str) -> Value {
    json!({"env": [{"name": name, "value": value}]})
}

#[test]
fn a_claim_beside_the_data_is_warned_of() {
    let none = json!({});
    for (image, claim_at, more, folder) in [
        (
            "postgres:17-alpine",
            "/var/lib/postgresql",
            &none,
            "/var/lib/postgresql/data",
        ),
        (
            "docker.io/library/postgres:9.6@sha256:0",
            "/data",
            &none,
            "/var/lib/postgresql/data",
        ),
        (
            "mirror.example:5000/library/postgres:18",
            "/var/lib/postgresql/data",
            &none,
            "/var/lib/postgresql/18/docker",
        ),
        (
            "postgres:16",
            "/var/lib/postgresql/data",
            &variable("PGDATA", "/pg"),
            "/pg",
        ),
        (
            "postgres:16",
            "/var/lib/postgresql/",
            &json!({"args": ["postgres", "-c", "fsync=on"]}),
            "/var/lib/postgresql/data",
        ),
        ("mongo", "/data", &none, "/data/db"),
        (
            "mysql:8.4",
            "/var/lib/mysql",
            &json!({"args": ["--datadir=/db"]}),
            "/db",
        ),
        ("redis:7", "/var/lib/redis", &none, "/data"),
        (
            "mirror.example/prom/prometheus:v3.1.0",
            "/data",
            &none,
            "/prometheus",
        ),
        (
            "influxdb:2.7",
            "/var/lib/influxdb",
            &none,
            "/var/lib/influxdb2",
        ),
    ] {
        let reply = Webhook::default().create(&workload(image, claim_at, more));
        reply.assert_warns(&format!("keeps its data in \"{folder}\""));
    }
}

#[test]
fn following_the_fix_ends_the_warning() {
    let create =
        |image, claim_at, more| Webhook::default().create(&workload(image, claim_at, &more));
    create("postgres:16", "/var/lib/postgresql", json!({}))
        .assert_warns("set PGDATA to \"/var/lib/postgresql/db\"");
    create(
        "postgres:16",
        "/var/lib/postgresql",
        variable("PGDATA", "/var/lib/postgresql/db"),
    )
    .assert_silent();
    create("mongo", "/data", json!({})).assert_warns("mount a claim at \"/data/db\"");
    create("mongo", "/data/db", json!({})).assert_silent();
    create("postgres:18", "/var/lib/postgresql/data", json!({}))
        .assert_warns("mount that claim at \"/var/lib/postgresql\" instead");
    create("postgres:18", "/var/lib/postgresql", json!({})).assert_silent();
    create("zookeeper", "/store", json!({})).assert_warns("at \"/data\" and at \"/datalog\"");
}

#[test]
fn nothing_is_said_of_a_sound_mount_or_when_unsure() {
    let (none, above) = (json!({}), "/var/lib/postgresql");
    let mounts =
        |second: Value| json!({"volumeMounts": [{"name": "data", "mountPath": "/db"}, second]});
    for (image, claim_at, more) in [
        ("postgres:16", "/var/lib/postgresql/data", &none),
        ("postgres:18", above, &none),
        ("postgres", above, &none),
        ("other.example/postgres:16", above, &none),
        ("my-postgres:16", above, &none),
        (
            "postgres:16",
            above,
            &json!({"envFrom": [{"secretRef": {"name": "db"}}]}),
        ),
        (
            "postgres:16",
            above,
            &json!({"env": [{"name": "PGDATA", "valueFrom": {}}]}),
        ),
        ("postgres:16", above, &variable("PGDATA", "$(HOME)/db")),
        ("postgres:16", "/backup", &json!({"command": ["pg_dump"]})),
        (
            "postgres:16",
            "/backup",
            &json!({"command": ["docker-entrypoint.sh"], "args": ["pg_dump"]}),
        ),
        (
            "postgres:16",
            above,
            &json!({"args": ["-c", "data_directory=/var/lib/postgresql/x"]}),
        ),
        (
            "postgres:16",
            "/backup",
            &json!({"volumeMounts": [{"name": "data", "mountPath": "/backup", "readOnly": true}]}),
        ),
        ("mongo", "/db", &json!({"args": ["--dbpath", "/db"]})),
        (
            "mysql",
            "",
            &mounts(json!({"name": "conf", "mountPath": "/etc/mysql/conf.d"})),
        ),
        (
            "postgres:16",
            "",
            &mounts(json!({"name": "conf", "mountPath": "/conf"})).with("args", ["-D", "/conf"]),
        ),
        ("redis", "/db", &json!({"workingDir": "/db"})),
        ("prom/prometheus", "/prometheus/data", &none),
        (
            "opensearchproject/opensearch:2",
            "/usr/share/opensearch",
            &none,
        ),
    ] {
        let reply = Webhook::default().create(&workload(image, claim_at, more));
        assert!(reply.warnings().is_empty(), "{image} {more}: {reply:?}");
    }
}

#[test]
fn an_update_is_warned_only_of_what_is_new() {
    let at = |image| workload(image, "/var/lib/postgresql/data", &json!({}));
    Webhook::default()
        .update(&at("postgres:17"), &at("postgres:18"))
        .assert_warns("18/docker");
    Webhook::default()
        .update(&at("postgres:18.0"), &at("postgres:18.1"))
        .assert_silent();
}

#[test]
fn another_folder_on_the_same_claim_is_warned_of() {
    let at = |folder| workload("postgres:16", "/pg", &variable("PGDATA", folder));
    let reply = Webhook::default().update(&at("/pg/old"), &at("/pg/new"));
    reply.assert_warns("kept its data in \"/pg/old\", and now looks for it in \"/pg/new\"");
}
