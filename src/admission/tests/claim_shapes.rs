//! `volume-claims` on a create.

use serde_json::{Value, json};

use super::harness::{Reply, Webhook};
use super::objects::*;
use crate::object::keys::LAST_APPLIED_ANNOTATION;

fn create_with(field: &str, value: impl Into<Value>) -> Reply {
    Webhook::default().create(&logstash([claim("data", "1Gi").with(field, value)]))
}

#[test]
fn every_finding_is_in_the_message_and_among_the_causes() {
    let reply =
        Webhook::default().create(&stateful_set([claim("data", "1Gi"), claim("data", "500m")]));
    assert_eq!(
        reply.message(),
        r#"StatefulSet "db" has 2 problems:
  - spec.volumeClaimTemplates[1].spec.resources.requests.storage: [volume-claims] the size "500m" asks for a fraction of a byte; "m" means thousandths, so write 500Mi
  - spec.volumeClaimTemplates[1].metadata.name: [volume-claims] the name "data" is repeated, so only one of these claims would get a volume; give each claim a name of its own"#
    );
    assert_eq!(reply.fields().len(), 2);
}

#[test]
fn an_object_for_the_list_is_refused_and_still_looked_into() {
    let webhook = Webhook::default();
    let reply = webhook.create(&logstash(claim("data", "1Gi")));
    reply.assert_refuses(
        "spec.volumeClaimTemplates",
        "must be a list, but is an object; start each claim with \"- \"",
    );
    assert_eq!(
        webhook
            .create(&logstash(claim("data", "1GB")))
            .fields()
            .len(),
        2
    );
    webhook
        .create(&logstash("data"))
        .assert_refuses("spec.volumeClaimTemplates", "the string");
}

#[test]
fn a_bad_size_is_refused_with_what_was_meant() {
    for (size, words) in [
        (
            json!("100GB"),
            "write 100G (powers of 1000) or 100Gi (powers of 1024)",
        ),
        (json!("10 GiB"), "write 10Gi"),
        (json!("1.5gi"), "write 1.5Gi"),
        (json!("64K"), "write 64k (powers of 1000) or 64Ki"),
        (json!("1,5Gi"), "such as 10Gi or 1.5Ti"),
        (json!(""), "is not a size"),
        (json!("500m"), "write 500Mi"),
        (json!(" 0.5m "), "write 0.5Mi"),
        (
            json!(1.5),
            "the size 1.5 asks for a fraction of a byte; add a unit, such as 1.5Gi",
        ),
        (json!(0), "not above zero"),
        (json!("-1Gi"), "not above zero"),
        (json!("Gi"), "not above zero"),
        (json!(null), "the size is missing"),
        (json!(true), "must be a size"),
    ] {
        create_with(SIZE, size).assert_refuses(&in_first_claim(SIZE), words);
    }
    create_with("spec.resources.requests", json!({"storge": "1Gi"}))
        .assert_refuses(&in_first_claim(SIZE), "did you mean \"storage\"?");
}

#[test]
fn a_doubtful_size_warns_however_the_api_server_respells_it() {
    for (size, words) in [
        (json!("1.1Gi"), "write 1127Mi"),
        (json!("1181116006400m"), "write 1127Mi"),
        (
            json!("5000m"),
            "is only 5 bytes; \"m\" means thousandths, so write 5000Mi",
        ),
        (json!("5"), "is only 5 bytes; add a unit, such as 5Gi"),
        (json!(100), "such as 100Gi"),
    ] {
        create_with(SIZE, size).assert_warns(words);
    }
    for size in [
        json!("1.5Gi"),
        json!("1e9"),
        json!(1_073_741_824),
        json!("512Ki"),
    ] {
        create_with(SIZE, size).assert_silent();
    }
}

#[test]
fn an_unknown_field_is_refused_with_its_name_or_its_place() {
    for (field, words) in [
        ("storageClassName", "indent it to be spec.storageClassName"),
        (
            "spec.resources.storageClassName",
            "indent it to be spec.storageClassName",
        ),
        (
            "spec.resources.requests.storageClassName",
            "indent it to be spec.storageClassName",
        ),
        (
            "spec.resources.storage",
            "indent it to be spec.resources.requests.storage",
        ),
        ("name", "indent it to be metadata.name"),
        ("metadata.spec", "at the top of the claim"),
        ("spec.storageClass", "did you mean \"storageClassName\"?"),
        ("spec.AccessModes", "did you mean \"accessModes\"?"),
        ("storageClass", "did you mean spec.storageClassName?"),
        ("spec.selector.matchLabel", "did you mean \"matchLabels\"?"),
        (
            "spec.resources.colour",
            "the fields here are requests, limits",
        ),
    ] {
        create_with(field, "fast").assert_refuses(&in_first_claim(field), words);
    }
}

#[test]
fn a_wrong_type_or_value_is_refused_with_what_to_write() {
    let refuses = |field, value: Value, within: &str, words| {
        create_with(field, value).assert_refuses(&(in_first_claim(field) + within), words);
    };
    refuses(
        "metadata.labels",
        json!({"backup": false}),
        "[backup]",
        "must be a string, but is the boolean false; put it in quotes, as in \"false\"",
    );
    refuses(
        "metadata.annotations",
        json!({"a.io/b": 7}),
        "[a.io/b]",
        "\"7\"",
    );
    refuses("metadata.labels", json!(["a"]), "", "must be an object");
    refuses("spec", json!([{}]), "", "must be an object");
    refuses(
        "spec.accessModes",
        json!("ReadWriteOnce"),
        "",
        "write [\"ReadWriteOnce\"]",
    );
    refuses(
        "spec.accessModes",
        json!(["ReadWriteOnce", "rwx"]),
        "[1]",
        "write ReadWriteMany",
    );
    refuses(
        "spec.accessModes",
        json!(["readwriteonce"]),
        "[0]",
        "write ReadWriteOnce",
    );
    refuses(
        "spec.volumeMode",
        json!("FileSystem"),
        "",
        "write Filesystem",
    );
    refuses("metadata.name", json!("my.data"), "", "not a valid name");
    refuses("metadata.name", json!("a".repeat(64)), "", "up to 63");
    refuses("metadata.name", json!(""), "", "no name");
    refuses("metadata.name", json!(1), "", "must be a string");
}

#[test]
fn a_pruned_field_is_found_in_the_last_applied_annotation() {
    let typed = json!({"metadata": {"name": "data"}, "spex": claim("data", "1Gi")["spec"]});
    for kind in [stateful_set, logstash] {
        let pruned = kind([json!({"metadata": {"name": "data"}})])
            .annotated(LAST_APPLIED_ANNOTATION, &kind([typed.clone()]).to_string());
        let reply = Webhook::default().create(&pruned);
        assert_eq!(
            reply.fields(),
            [in_first_claim("spex"), in_first_claim(SIZE)]
        );
        assert!(reply.message().contains("the API server dropped"));
        assert!(reply.message().contains("did you mean \"spec\"?"));
    }
}

#[test]
fn an_unreadable_last_applied_annotation_is_ignored() {
    for text in ["", "{", "[1]", "null"] {
        let object = logstash([claim("data", "1Gi")]).annotated(LAST_APPLIED_ANNOTATION, text);
        Webhook::default().create(&object).assert_silent();
    }
}

#[test]
fn a_field_newer_than_doorward_locks_nobody_out() {
    let claims = || [claim("data", "1Gi").with("spec.encryption", "on")];
    let as_applied = |o: Value| o.clone().annotated(LAST_APPLIED_ANNOTATION, &o.to_string());
    let webhook = Webhook::default();
    webhook
        .create(&as_applied(stateful_set(claims())))
        .assert_silent();
    webhook
        .create(&as_applied(logstash(claims())))
        .assert_refuses(&in_first_claim("spec.encryption"), "unknown field");
    Webhook::with_policy("volumeClaims: {knownFields: [spec.encryption]}")
        .create(&as_applied(logstash(claims())))
        .assert_silent();
}

#[test]
fn what_will_hurt_later_warns() {
    for modes in [json!(null), json!([])] {
        let claim = claim("data", "1Gi").with("spec.accessModes", modes);
        Webhook::default()
            .create(&logstash([claim.clone()]))
            .assert_warns("no access modes");
        Webhook::default()
            .create(&stateful_set([claim]))
            .assert_refuses(&in_first_claim("spec.accessModes"), "no access modes");
    }
    for (key, value) in [("chart", "db-1.2.3"), ("example.com/app-version", "v2.10")] {
        create_with("metadata.labels", json!({key: value}))
            .assert_warns("changes with each release");
    }
    create_with(
        "metadata.labels",
        json!({"chart": "db", "release": "shop", "subnet": "10.1.0.0"}),
    )
    .assert_silent();
    for key in ["helm.sh/chart", "app.kubernetes.io/version"] {
        create_with("metadata.labels", json!({key: "1"})).assert_warns("can never be edited");
    }
}

#[test]
fn an_elasticsearch_claim_must_be_mounted_by_a_container() {
    let create = |claims: Value, pod: Value| {
        let set =
            json!({"name": "hot", "volumeClaimTemplates": claims, "podTemplate": {"spec": pod}});
        Webhook::default().create(&elasticsearch([set]))
    };
    let logs = || claim("logs", "1Gi");
    let mount = json!({"name": "logs", "mountPath": "/usr/share/elasticsearch/data"});
    let mounts = json!([{"name": "elasticsearch", "volumeMounts": [mount]}]);
    create(json!([logs()]), json!({"containers": mounts})).assert_silent();
    create(
        json!([logs()]),
        json!({"containers": [{"volumeDevices": [{"name": "logs"}]}]}),
    )
    .assert_warns("no volume is mounted at");
    create(
        json!([logs(), claim("elasticsearch-data", "1Gi")]),
        json!({}),
    )
    .assert_silent();
    create(json!([logs()]), json!({"initContainers": mounts})).assert_refuses(
        "spec.nodeSets[0].volumeClaimTemplates[0].metadata.name",
        "init containers do not count",
    );
}

#[test]
fn prometheus_has_one_claim_that_its_operator_completes() {
    let create = |claim| Webhook::default().create(&prometheus(claim));
    create(json!({}).with(SIZE, "1Gi")).assert_silent();
    // What a Go client writes when there is no claim.
    create(json!({"metadata": {}, "spec": {"resources": {}}, "status": {}})).assert_silent();
    let field = "spec.storage.volumeClaimTemplate";
    create(json!([claim("data", "1Gi")])).assert_refuses(field, "must be one claim");
    create(json!({"spec": {"storageClassName": "a"}}))
        .assert_refuses(&format!("{field}.{SIZE}"), "missing");
}

#[test]
fn a_claim_that_will_stay_pending_warns() {
    create_with("spec.storageClassName", "").assert_warns("turns provisioning off");
    create_with("spec.selector", json!({})).assert_warns("even an empty one; remove it");
    create_with("spec.selector", json!({"matchLabels": {}})).assert_warns("even an empty one");
    create_with("selector", json!({})).assert_refuses(&in_first_claim("selector"), "remove it");

    let classless = claim("elasticsearch-data", "1Gi").with("spec.storageClassName", "");
    let (webhook, named) = (
        Webhook::default(),
        classless.clone().with("spec.volumeName", "disk-1"),
    );
    webhook
        .create(&stateful_set([
            classless.with("spec.selector.matchLabels.disk", "ssd")
        ]))
        .assert_silent();
    let sized = |count| {
        let set = json!({"name": "hot", "count": count, "volumeClaimTemplates": [named]});
        [
            stateful_set([named.clone()]).with("spec.replicas", count),
            elasticsearch([set]),
        ]
    };
    sized(1)
        .iter()
        .for_each(|object| webhook.create(object).assert_silent());
    sized(3)
        .iter()
        .for_each(|object| webhook.create(object).assert_warns("all 3 replicas"));
}
