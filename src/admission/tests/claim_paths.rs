//! Each shape of claim that a target can declare gets the same checks, at the place where it is written.

use serde_json::{Value, json};

use super::harness::Webhook;
use super::objects::*;

fn declaring(entries: &str) -> Webhook {
    Webhook::with_policy(&format!(
        "targets: [{{group: example.com, kind: Database, resource: databases, podAnnotations: [spec.notes], claimTemplates: [{entries}]}}]"
    ))
}

fn database(spec: Value) -> Value {
    object("example.com/v1", "Database", "a").with("spec", spec)
}

#[test]
fn every_shape_is_checked_and_pointed_at() {
    type Spec = fn(&str) -> Value;
    let shapes: [(&str, Spec, String); 5] = [
        (
            "spec.claims",
            |size| json!({"claims": [claim("data", size)]}),
            format!("spec.claims[0].{SIZE}"),
        ),
        (
            "{path: spec.claim, shape: template}",
            |size| json!({"claim": claim("data", size)}),
            format!("spec.claim.{SIZE}"),
        ),
        (
            "{path: 'spec.sets[].pvc', shape: spec}",
            |size| json!({"sets": [{"name": "a", "pvc": claim("data", size)["spec"]}]}),
            "spec.sets[0].pvc.resources.requests.storage".to_owned(),
        ),
        (
            "{path: spec.volume, shape: fields, size: size, class: class}",
            |size| json!({"volume": {"size": size, "class": "", "iops": 3000}}),
            "spec.volume.size".to_owned(),
        ),
        (
            "{path: 'spec.pools[]', shape: fields, size: disk.size}",
            |size| json!({"pools": [{"name": "a", "disk": {"size": size}}]}),
            "spec.pools[0].disk.size".to_owned(),
        ),
    ];
    for (entry, spec, field) in shapes {
        let (webhook, sized) = (declaring(entry), |size| database(spec(size)));
        webhook.create(&sized("5Gi")).assert_silent();
        webhook
            .create(&sized("500m"))
            .assert_refuses(&field, "write 500Mi");
        webhook
            .create(&sized("5GB"))
            .assert_refuses(&field, "write 5G");
        webhook
            .update(&sized("5Gi"), &sized("4Gi"))
            .assert_refuses(&field, "cannot shrink");
        webhook
            .update(&sized("500m"), &sized("500m"))
            .assert_warns("as before this update");
    }
}

#[test]
fn options_hold_for_one_path() {
    let webhook = declaring(
        "{path: spec.scratch, shape: spec, changes: free, operatorFills: [size], extraFields: [autoGrow]}, {path: spec.data, shape: spec}",
    );
    let spec = |size| claim("", size)["spec"].take();
    let old = database(json!({"scratch": spec("5Gi"), "data": spec("5Gi")}));
    for (field, value, words) in [
        ("resources.requests.storage", json!("1Gi"), "cannot shrink"),
        ("resources.requests.storage", json!(null), "is missing"),
        ("autoGrow", json!(true), "unknown field"),
    ] {
        let with = |path| {
            old.clone()
                .with(&format!("spec.{path}.{field}"), value.clone())
        };
        webhook.update(&old, &with("scratch")).assert_silent();
        webhook
            .update(&old, &with("data"))
            .assert_refuses(&format!("spec.data.{field}"), words);
    }
}

#[test]
fn a_fix_names_fields_as_the_shape_has_them() {
    let spec = claim("", "5Gi")["spec"]
        .take()
        .with("resources.storageClassName", "fast");
    declaring("{path: spec.data, shape: spec}")
        .create(&database(json!({"data": spec})))
        .assert_refuses(
            "spec.data.resources.storageClassName",
            "at the top of the claim",
        );
}

#[test]
fn a_key_names_a_list_item_or_a_claim() {
    let webhook = declaring("{path: 'spec.disks[]', shape: fields, size: size, key: id}");
    let disks = |disks: Value| database(json!({"disks": disks}));
    let old = disks(json!([{"id": 0, "size": "9Gi"}, {"id": 1, "size": "5Gi"}]));
    webhook
        .update(
            &old,
            &disks(json!([{"id": 2, "size": "1Gi"}, {"id": 1, "size": "5Gi"}])),
        )
        .assert_silent();
    webhook
        .update(&old, &disks(json!([{"id": 1, "size": "4Gi"}])))
        .assert_refuses("spec.disks[0].size", "from 5Gi to 4Gi");

    let named = json!({"name": "data", "spec": claim("", "5Gi")["spec"]});
    declaring("{path: spec.claims, key: name, extraFields: [name]}")
        .create(&database(json!({"claims": [named, named]})))
        .assert_refuses("spec.claims[1].name", "is repeated");
}

#[test]
fn a_bare_map_of_annotations_may_ask_for_node_labels() {
    declaring("")
        .create(&database(json!({"notes": {REQUEST: HOSTNAME}})))
        .assert_refuses(&format!("spec.notes[{REQUEST}]"), HOSTNAME);
}

#[test]
fn each_value_of_changes_is_short_for_its_outcomes() {
    let one = |claim: Value| database(json!({"claims": [claim]}));
    let data = || claim("data", "5Gi");
    let updates = [
        one(claim("data", "9Gi")),
        one(claim("data", "1Gi")),
        one(claim("other", "5Gi")),
        one(data().with("spec.storageClassName", "fast")),
        one(data().labelled("a", "b")),
    ];
    for (changes, grow, others) in [
        ("grow", "expanded", "refused"),
        ("fixed", "refused", "refused"),
        ("recreate", "recreates", "recreates"),
        ("free", "harmless", "harmless"),
    ] {
        let keys =
            ["shrink", "class", "rest", "add", "remove"].map(|key| format!("{key}: {others}"));
        let [short, long] = [
            format!("changes: {changes}"),
            format!("onChange: {{grow: {grow}, {}}}", keys.join(", ")),
        ]
        .map(|option| declaring(&format!("{{path: spec.claims, {option}}}")));
        for new in &updates {
            let reply = short.update(&one(data()), new);
            assert_eq!(reply.0, long.update(&one(data()), new).0);
            let is_silent = reply.is_allowed() && reply.warnings().is_empty();
            assert_eq!(is_silent, changes == "free", "{changes}: {new}");
        }
    }
}
