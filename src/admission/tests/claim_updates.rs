//! `volume-claims` on an update.

use serde_json::{Value, json};

use super::harness::{Reply, Webhook};
use super::objects::*;

const CLASS: &str = "spec.storageClassName";

fn data() -> Value {
    claim("data", "10Gi")
}

fn change(old: Value, new: Value) -> Reply {
    Webhook::default().update(&logstash([old]), &logstash([new]))
}

fn class(name: &str, expands: bool) -> Value {
    object("storage.k8s.io/v1", "StorageClass", name)
        .with("provisioner", "disk")
        .with("allowVolumeExpansion", expands)
}

fn grow(webhook: &Webhook, claim: Value) -> Reply {
    webhook.update(
        &logstash([claim.clone()]),
        &logstash([claim.with(SIZE, "20Gi")]),
    )
}

#[test]
fn a_changed_class_says_how_to_migrate() {
    change(data().with(CLASS, "slow"), data().with(CLASS, "fast")).assert_refuses(
        &in_first_claim(CLASS),
        "from \"slow\" to \"fast\", but only the size of a claim template can change; undo it, or else \
         create another Logstash",
    );
    let old = elasticsearch([node_set("hot", "1Gi")]);
    let new = old.clone().with(
        &format!("spec.nodeSets.0.volumeClaimTemplates.0.{CLASS}"),
        "fast",
    );
    Webhook::default().update(&old, &new).assert_refuses(
        &format!("spec.nodeSets[0].volumeClaimTemplates[0].{CLASS}"),
        "add a new node set",
    );
}

#[test]
fn nothing_but_the_size_may_change() {
    for (field, value, within) in [
        ("metadata.labels", json!({"a": "b"}), "[a]"),
        ("metadata.annotations", json!({"a": ""}), "[a]"),
        ("spec.accessModes", json!(["ReadWriteMany"]), ""),
        ("spec.volumeMode", json!("Block"), ""),
        ("spec.selector", json!({"matchLabels": {"a": ""}}), ""),
        (
            "spec.resources.limits",
            json!({"storage": "1Ti"}),
            ".storage",
        ),
        (CLASS, json!(""), ""),
    ] {
        let (changed, field) = (data().with(field, value), in_first_claim(field) + within);
        change(data(), changed.clone()).assert_refuses(&field, "only the size");
        change(changed, data()).assert_refuses(&field, "only the size");
    }
}

#[test]
fn another_spelling_is_no_change() {
    let snapshot = json!({"kind": "PersistentVolumeClaim", "name": "a"});
    for (field, old, new) in [
        (SIZE, json!("1024Gi"), json!("1Ti")),
        (SIZE, json!("1G"), json!(1_000_000_000)),
        (
            "spec.resources.limits.storage",
            json!("1024Gi"),
            json!("1Ti"),
        ),
        ("spec.volumeMode", json!(null), json!("Filesystem")),
        (
            "spec.accessModes",
            json!(["ReadWriteOnce", "ReadOnlyMany"]),
            json!(["ReadOnlyMany", "ReadWriteOnce"]),
        ),
        (
            "spec.dataSource",
            snapshot.clone(),
            snapshot.with("apiGroup", ""),
        ),
        ("spec.volumeName", json!(null), json!("")),
        ("metadata.labels", json!(null), json!({})),
        ("status", json!(null), json!({"phase": "Pending"})),
        ("kind", json!(null), json!("PersistentVolumeClaim")),
    ] {
        change(data().with(field, old), data().with(field, new)).assert_silent();
    }
}

#[test]
fn claims_pair_up_by_name() {
    let update = |old: Value, new: Value| Webhook::default().update(&logstash(old), &logstash(new));
    let logs = claim("logs", "1Gi");
    update(json!([data(), logs]), json!([logs, data()])).assert_silent();
    update(json!([data()]), json!([logs, data()]))
        .assert_refuses("spec.volumeClaimTemplates[0]", "cannot be added");
    update(json!(null), json!([data()]))
        .assert_refuses("spec.volumeClaimTemplates[0]", "cannot be added");
    update(json!([data()]), json!(null))
        .assert_refuses("spec.volumeClaimTemplates", "cannot be removed");
    assert_eq!(update(json!([data()]), json!([logs])).fields().len(), 2);
}

#[test]
fn node_sets_pair_up_by_name() {
    let old = elasticsearch([node_set("hot", "9Gi"), node_set("warm", "5Gi")]);
    let update = |sets: [Value; 2]| Webhook::default().update(&old, &elasticsearch(sets));
    update([node_set("warm", "5Gi"), node_set("hot-2", "1Gi")]).assert_silent();
    update([node_set("warm", "5Gi"), node_set("hot", "5Gi")]).assert_refuses(
        &format!("spec.nodeSets[1].volumeClaimTemplates[0].{SIZE}"),
        "from 9Gi to 5Gi",
    );
}

#[test]
fn growth_needs_a_class_that_expands() {
    let webhook = Webhook::default().holding([class("rigid", false), class("elastic", true)]);
    grow(&webhook, data().with(CLASS, "elastic")).assert_silent();
    grow(&webhook, data().with(CLASS, "rigid"))
        .assert_refuses(&in_first_claim(SIZE), "\"rigid\" does not allow expansion");
    let annotated = data()
        .with(CLASS, "elastic")
        .annotated("volume.beta.kubernetes.io/storage-class", "rigid");
    assert!(!grow(&webhook, annotated).is_allowed());

    let unchecked = Webhook::with_policy("volumeClaims: {checkExpansion: false}")
        .holding([class("rigid", false)]);
    grow(&unchecked, data().with(CLASS, "rigid")).assert_silent();
}

#[test]
fn the_newest_default_class_decides() {
    let default = |class: Value, since: &str| {
        class
            .annotated("storageclass.kubernetes.io/is-default-class", "true")
            .with("metadata.creationTimestamp", since)
    };
    let webhook = Webhook::default().holding([
        default(class("a", true), "2024-01-01T00:00:00Z"),
        default(class("b", false), "2025-01-01T00:00:00Z"),
        default(class("c", true), "2025-01-01T00:00:00Z"),
    ]);
    grow(&webhook, data()).assert_refuses(&in_first_claim(SIZE), "default storage class \"b\"");
}

#[test]
fn a_class_that_cannot_be_had_warns() {
    let webhook = Webhook::default().holding([class("other", true)]);
    grow(&webhook, data()).assert_warns("the default storage class was not found");
    grow(&webhook, data().with(CLASS, "")).assert_warns("has no storage class");
    grow(
        &webhook.forbidden_to_read("StorageClass"),
        data().with(CLASS, "a"),
    )
    .assert_warns("may not read");
}

#[test]
fn a_failed_expansion_can_be_undone_down_to_the_live_size() {
    let live =
        stateful_set([claim("elasticsearch-data", "20Gi")]).with("metadata.name", "search-es-hot");
    let resize = |webhook: &Webhook, to| {
        webhook.update(
            &elasticsearch([node_set("hot", "50Gi")]),
            &elasticsearch([node_set("hot", to)]),
        )
    };
    let webhook = Webhook::default().holding([live]);
    resize(&webhook, "20Gi").assert_silent();
    resize(&webhook, "30Gi").assert_warns("grow from 20Gi to 30Gi");
    assert!(
        resize(&webhook, "19Gi")
            .message()
            .contains("from 20Gi to 19Gi")
    );
    assert!(
        resize(&Webhook::default(), "20Gi")
            .message()
            .contains("from 50Gi to 20Gi")
    );
}

#[test]
fn what_never_worked_may_be_fixed() {
    let good = data().with(CLASS, "fast").labelled("backup", "false");
    for (field, broken) in [
        (SIZE, json!("500m")),
        (SIZE, json!("100GB")),
        ("spec.accessModes", json!(["RWO"])),
        ("spec.accessModes", json!(null)),
        ("spec", json!(null)),
        ("spec", json!([])),
        ("spec", json!("x")),
        ("metadata.name", json!("Data")),
        ("metadata.labels.backup", json!(false)),
        ("metadata.labels", json!(["backup"])),
    ] {
        change(good.clone().with(field, broken), good.clone()).assert_silent();
    }
    // Fixing one setting does not free the others.
    change(data().with(SIZE, "500m"), data().with(CLASS, "fast"))
        .assert_refuses(&in_first_claim(CLASS), "changed");
}

#[test]
fn an_old_violation_warns_wherever_it_now_stands() {
    let webhook = Webhook::default();
    let old = elasticsearch([node_set("hot", "500m")]);
    webhook
        .update(
            &old,
            &elasticsearch([node_set("new", "1Gi"), node_set("hot", "500m")]),
        )
        .assert_warns("as before this update");
    for new in [node_set("hot", "600m"), node_set("other", "500m")] {
        assert!(!webhook.update(&old, &elasticsearch([new])).is_allowed());
    }
}

#[test]
fn one_old_violation_excuses_only_one() {
    let old = stateful_set(vec![data(); 2]);
    Webhook::default()
        .update(&old, &old)
        .assert_warns("repeated");
    Webhook::default()
        .update(&old, &stateful_set(vec![data(); 3]))
        .assert_refuses("spec.volumeClaimTemplates[2].metadata.name", "repeated");
}

#[test]
fn a_change_to_prometheus_only_warns() {
    let old = json!({}).with(SIZE, "10Gi");
    let update = |field, value: Value| {
        Webhook::default().update(
            &prometheus(old.clone()),
            &prometheus(old.clone().with(field, value)),
        )
    };
    update(CLASS, json!("fast")).assert_warns("will recreate its StatefulSet");
    update(SIZE, json!("1Gi")).assert_warns("cannot shrink");
    update(SIZE, json!("20Gi")).assert_warns("for new volumes only");
    update("spec.accessModes", json!(["ReadWriteOnce"])).assert_silent();
    assert!(!update(SIZE, json!("500m")).is_allowed());
}
