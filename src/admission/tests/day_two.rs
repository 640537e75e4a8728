//! What is said before the API server refuses a StatefulSet, and what is held against the cluster.

use serde_json::{Value, json};

use super::harness::Webhook;
use super::objects::*;

fn unlabelling() -> Webhook {
    Webhook::with_policy("ownership: {labels: {}}")
}

fn set(claims: impl Into<Value>) -> Value {
    stateful_set(claims)
        .with("spec.selector.matchLabels.app", "db")
        .with("spec.serviceName", "db")
        .with("spec.replicas", 2)
}

fn class(name: &str) -> Value {
    object("storage.k8s.io/v1", "StorageClass", name).with("provisioner", "disk")
}

#[test]
fn each_immutable_field_is_named_with_both_values_and_a_way_forward() {
    let (webhook, old) = (
        unlabelling(),
        set([claim("data", "1Gi"), claim("logs", "1Gi")]),
    );
    let first = |field| format!("spec.volumeClaimTemplates.0.{field}");
    for (field, value, words) in [
        (
            first(SIZE),
            json!("2Gi"),
            "from 1Gi to 2Gi; keep 1Gi, or else grow the volumes with `doorward resize shop/db data=2Gi`",
        ),
        (
            first("spec.storageClassName"),
            json!("fast"),
            "storageClassName: [volume-claims] this changed from unset to \"fast\"",
        ),
        (first(SIZE), json!("500m"), "write 500Mi"),
        (
            first("spec.selector"),
            json!({}),
            "this changed from unset to {}",
        ),
        (
            first("metadata.labels.chart"),
            json!("db-2"),
            "labels[chart]: [volume-claims] this changed from unset to \"db-2\"",
        ),
        (
            "spec.serviceName".to_owned(),
            json!("other"),
            "spec.serviceName: [volume-claims] this changed from \"db\" to \"other\"",
        ),
        (
            "spec.selector.matchLabels.app".to_owned(),
            json!("x"),
            "it adopts only Pods that match the new selector",
        ),
        (
            "spec.podManagementPolicy".to_owned(),
            json!("Parallel"),
            "from \"OrderedReady\" to \"Parallel\"",
        ),
        (
            "spec.volumeClaimTemplates".to_owned(),
            json!([claim("logs", "1Gi"), claim("data", "1Gi")]),
            "even their order",
        ),
    ] {
        let reply = webhook.mutate_update(&old, &old.clone().with(&field, value));
        reply.assert_warns(words);
        assert_eq!(
            (reply.warnings().len(), reply.patch().len()),
            (1, 0),
            "{reply:#?}"
        );
    }
    webhook
        .mutate_update(&old, &old.clone().with("spec.serviceName", "other"))
        .assert_warns("with spec.replicas set to 2, as it is now");
    let both = set([claim("data", "2Gi"), claim("logs", "3Gi")]);
    webhook
        .mutate_update(&old, &both)
        .assert_warns("`doorward resize shop/db data=2Gi logs=3Gi`");
    let same = set([claim("data", "1024Mi"), claim("logs", "1Gi")])
        .with("spec.podManagementPolicy", "OrderedReady");
    webhook
        .mutate_update(&old, &same.with("spec.replicas", 5))
        .assert_silent();
}

#[test]
fn a_create_is_forewarned_only_if_it_will_not_reach_validation() {
    let webhook = unlabelling();
    let tiny = claim("logs", "500m");
    webhook.mutate(&set([tiny.clone()])).assert_silent();
    let reply = webhook.mutate(&set([
        claim("data", "1Gi").with("spec.accessModes", ["RWO"]),
        tiny,
    ]));
    reply.assert_warns("write ReadWriteOnce");
    reply.assert_warns("write 500Mi");
}

#[test]
fn a_class_that_does_not_exist_warns_once_with_the_nearest_name() {
    let webhook = unlabelling().holding([class("fast"), class("slow")]);
    let of_class = |class: Value| claim("data", "1Gi").with("spec.storageClassName", class);
    let (misspelt, classless) = (set([of_class(json!("fsat"))]), set([of_class(Value::Null)]));
    webhook
        .create(&misspelt)
        .assert_warns("did you mean \"fast\"?");
    webhook.update(&misspelt, &misspelt).assert_silent();
    webhook
        .create(&classless)
        .assert_warns("the cluster has no default one");
    webhook
        .create(&set([of_class(json!("fast"))]))
        .assert_silent();
    webhook
        .create(&set([
            of_class(json!("manual")).with("spec.selector.matchLabels.disk", "a")
        ]))
        .assert_silent();

    let bare = object("v1", "PersistentVolumeClaim", "data")
        .with("spec", of_class(json!("fsat"))["spec"].take());
    webhook.create(&bare).assert_warns("did you mean \"fast\"?");
    assert!(webhook.mutate(&bare).warnings().is_empty());

    let default = class("usual").annotated("storageclass.kubernetes.io/is-default-class", "true");
    webhook
        .holding([default])
        .create(&classless)
        .assert_silent();
}

fn volume(name: &str, size: &str) -> Value {
    let claim = object("v1", "PersistentVolumeClaim", name)
        .with("spec", claim("", size)["spec"].take())
        .labelled("app", "db");
    claim.with("spec.storageClassName", "fast").with(
        "status",
        json!({"phase": "Bound", "capacity": {"storage": size}}),
    )
}

fn audited(object: &Value, others: impl IntoIterator<Item = Value>) -> String {
    let findings = unlabelling().holding(others).audit(object);
    assert!(findings.iter().all(|finding| !finding.is_error()));
    findings
        .iter()
        .map(|finding| finding.message() + "\n")
        .collect()
}

#[test]
fn audit_tells_a_template_that_differs_from_its_claims() {
    let db = |class| set([claim("data", "1Gi").with("spec.storageClassName", class)]);
    assert_eq!(
        audited(
            &db("fast"),
            [volume("data-db-0", "1Gi"), volume("data-db-other-0", "9Gi")]
        ),
        ""
    );
    let said = audited(
        &db("slow"),
        [volume("data-db-0", "1Gi"), volume("data-db-7", "2Gi")],
    );
    assert!(
        said.contains(
            "ask for 1Gi to 2Gi; make them alike with `doorward resize shop/db data=2Gi`"
        ),
        "{said}"
    );
    assert!(
        said.contains("says \"slow\", but a PersistentVolumeClaim of it has the class \"fast\""),
        "{said}"
    );
}

#[test]
fn audit_tells_claims_that_are_stuck_or_left_behind() {
    let db = set([claim("data", "1Gi")]);
    let user = |claim| {
        pod().with(
            "spec.volumes",
            [json!({"persistentVolumeClaim": {"claimName": claim}})],
        )
    };
    let lazy = class("fast").with("volumeBindingMode", "WaitForFirstConsumer");
    let pending = |name| volume(name, "1Gi").with("status", json!({"phase": "Pending"}));
    let growing = volume("data-db-0", "1Gi").with(SIZE, "2Gi");
    let condition = |kind| json!([{"type": kind, "status": "True", "message": "no room"}]);
    for (claim, others, words) in [
        (volume("data-db-1", "1Gi"), vec![], ""),
        (
            volume("data-db-2", "1Gi"),
            vec![],
            "claim of 1Gi is left behind: no Pod uses it, and the StatefulSet \"db\" is scaled down",
        ),
        (
            volume("disk-db-0", "1Gi"),
            vec![],
            "no longer has the template \"disk\"",
        ),
        (
            volume("data-gone-0", "5Gi"),
            vec![],
            "claim of 5Gi is left behind",
        ),
        (volume("data-gone-0", "5Gi"), vec![user("data-gone-0")], ""),
        (volume("uploads", "5Gi"), vec![], ""),
        (volume("data-db-1", "500m"), vec![], ""),
        (pending("data-db-0"), vec![], "is Pending"),
        (pending("uploads"), vec![lazy.clone()], ""),
        (
            pending("uploads"),
            vec![lazy, user("uploads")],
            "is Pending",
        ),
        (growing.clone(), vec![], "has not finished"),
        (
            growing
                .clone()
                .with("status.conditions", condition("ControllerResizeError")),
            vec![],
            "has failed: no room",
        ),
        (
            growing.with("status.conditions", condition("FileSystemResizePending")),
            vec![user("data-db-0")],
            "a mounted one grows by itself",
        ),
    ] {
        let said = audited(&claim, others.into_iter().chain([db.clone()]));
        assert!(
            said.contains(words) && said.lines().count() == usize::from(!words.is_empty()),
            "{claim}: {said}"
        );
    }
}
