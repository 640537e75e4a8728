//! Which objects the rules apply to, and how hard.

use serde_json::{Value, json};

use super::harness::Webhook;
use super::objects::*;
use crate::admission::Stage;

fn offender() -> Value {
    stateful_set([claim("data", "500m")]).annotated(REQUEST, HOSTNAME)
}

#[test]
fn every_built_in_kind_is_checked_where_it_keeps_its_pods_metadata() {
    let eck = |name| format!("{name}.k8s.elastic.co");
    let monitoring = || "monitoring.coreos.com".to_owned();
    for (group, kind, path) in [
        (String::new(), "ReplicationController", "template.metadata"),
        ("apps".to_owned(), "Deployment", "template.metadata"),
        ("apps".to_owned(), "ReplicaSet", "template.metadata"),
        ("apps".to_owned(), "StatefulSet", "template.metadata"),
        ("apps".to_owned(), "DaemonSet", "template.metadata"),
        ("batch".to_owned(), "Job", "template.metadata"),
        ("batch".to_owned(), "CronJob", "jobTemplate.metadata"),
        (
            "batch".to_owned(),
            "CronJob",
            "jobTemplate.spec.template.metadata",
        ),
        (eck("kibana"), "Kibana", "podTemplate.metadata"),
        (eck("logstash"), "Logstash", "podTemplate.metadata"),
        (eck("agent"), "Agent", "daemonSet.podTemplate.metadata"),
        (eck("agent"), "Agent", "deployment.podTemplate.metadata"),
        (eck("agent"), "Agent", "statefulSet.podTemplate.metadata"),
        (eck("beat"), "Beat", "daemonSet.podTemplate.metadata"),
        (eck("beat"), "Beat", "deployment.podTemplate.metadata"),
        (eck("apm"), "ApmServer", "podTemplate.metadata"),
        (
            eck("enterprisesearch"),
            "EnterpriseSearch",
            "podTemplate.metadata",
        ),
        (eck("maps"), "ElasticMapsServer", "podTemplate.metadata"),
        (
            eck("packageregistry"),
            "PackageRegistry",
            "podTemplate.metadata",
        ),
        (monitoring(), "Prometheus", "podMetadata"),
        (monitoring(), "PrometheusAgent", "podMetadata"),
        (monitoring(), "Alertmanager", "podMetadata"),
        (monitoring(), "ThanosRuler", "podMetadata"),
    ] {
        let field = format!("spec.{path}.annotations");
        let object = object(format!("{group}/v1").trim_start_matches('/'), kind, "a")
            .with(&field, json!({REQUEST: HOSTNAME}));
        Webhook::default()
            .create(&object)
            .assert_refuses(&format!("{field}[{REQUEST}]"), HOSTNAME);
    }
    let set = json!({"podTemplate": json!({}).annotated(REQUEST, HOSTNAME)});
    Webhook::default()
        .create(&elasticsearch([json!({}), set]))
        .assert_refuses(
            &format!("spec.nodeSets[1].podTemplate.metadata.annotations[{REQUEST}]"),
            HOSTNAME,
        );
}

#[test]
fn a_declared_target_gets_every_rule() {
    let webhook = Webhook::with_policy(
        "targets: [{group: example.com, kind: Database, resource: databases,
           podTemplates: ['spec.shards[].podTemplate'], claimTemplates: ['spec.shards[].claims']}]",
    );
    let database =
        |shards: Value| object("example.com/v1", "Database", "a").with("spec.shards", shards);
    let shard = |size: &str| json!({"claims": [claim("data", size)]});
    let bad = database(json!([
        shard("500m").with("podTemplate", json!({}).annotated(REQUEST, HOSTNAME))
    ]));
    assert_eq!(webhook.create(&bad).fields().len(), 2);
    assert_eq!(webhook.mutate(&bad).patch().len(), 1);
    Webhook::default().create(&bad).assert_silent();
    Webhook::default().mutate(&bad).assert_silent();

    // These shards have no names to pair up by.
    let old = database(json!([shard("5Gi"), shard("9Gi")]));
    webhook
        .update(
            &old,
            &database(json!([shard("9Gi"), shard("5Gi"), shard("1Gi")])),
        )
        .assert_silent();
    webhook
        .update(&old, &database(json!([shard("5Gi"), shard("8Gi")])))
        .assert_refuses(
            &format!("spec.shards[1].claims[0].{SIZE}"),
            "from 9Gi to 8Gi",
        );
}

#[test]
fn the_exempt_are_neither_checked_nor_labelled() {
    for (policy, namespace) in [
        ("", "kube-system"),
        ("", "doorward-system"),
        ("exempt: {namespaces: [shop]}", "shop"),
        ("exempt: {users: [alice]}", "shop"),
        ("exempt: {groups: [developers]}", "shop"),
    ] {
        let object = offender().with("metadata.namespace", namespace);
        Webhook::with_policy(policy).create(&object).assert_silent();
        Webhook::with_policy(policy).mutate(&object).assert_silent();
    }
    let others =
        Webhook::with_policy("exempt: {namespaces: [sho], users: [alic], groups: [alice]}");
    assert!(!others.create(&offender()).is_allowed());
}

#[test]
fn each_rule_has_its_own_action() {
    let create = |labels, claims| {
        let policy =
            format!("{{nodeLabels: {{action: {labels}}}, volumeClaims: {{action: {claims}}}}}");
        let reply = Webhook::with_policy(&policy).create(&offender());
        (reply.fields().len(), reply.warnings().len())
    };
    assert_eq!(create("deny", "deny"), (2, 0));
    assert_eq!(create("warn", "deny"), (1, 1));
    assert_eq!(create("off", "warn"), (0, 1));
    assert_eq!(create("off", "off"), (0, 0));
}

fn marked_for_deletion(object: serde_json::Value) -> serde_json::Value {
    object.with("metadata.deletionTimestamp", "2026-01-01T00:00:00Z")
}

#[test]
fn a_deletion_timestamp_that_the_write_brings_excuses_nothing() {
    let (webhook, marked) = (Webhook::default(), marked_for_deletion(offender()));
    assert_eq!(webhook.create(&marked).fields().len(), 2);
    assert!(
        !webhook
            .update(&stateful_set(json!([])), &marked)
            .is_allowed()
    );
    assert_eq!(webhook.audit(&marked), []);
}

#[test]
fn what_is_being_deleted_or_written_by_kubernetes_is_never_refused() {
    let old = marked_for_deletion(stateful_set(json!([])));
    for new in [marked_for_deletion(offender()), offender()] {
        Webhook::default().update(&old, &new).assert_silent();
    }
    Webhook::default()
        .called_by("system:kube-controller-manager")
        .create(&offender())
        .assert_silent();
}

#[test]
fn naming_an_owner_changes_no_verdict() {
    let webhook =
        Webhook::with_policy("ownership: {labels: {team: {from: [owner], required: true}}}")
            .forbidden_to_read("ConfigMap")
            .forbidden_to_read("Deployment");
    for owner in [
        object("v1", "ConfigMap", "kube-root-ca.crt"),
        object("apps/v1", "Deployment", "unreadable"),
        object("example.com/v1", "MadeUp", "a"),
    ] {
        assert_eq!(
            webhook.create(&offender().owned_by(&owner)).fields().len(),
            3,
            "{owner}"
        );
    }
}

#[test]
fn an_update_of_a_controllers_pod_is_refused_only_for_what_it_changes() {
    let old = pod()
        .annotated(REQUEST, HOSTNAME)
        .owned_by(&object("apps/v1", "ReplicaSet", "web"));
    let update = |key, value| Webhook::default().update(&old, &old.clone().annotated(key, value));
    update("k8s.v1.cni.cncf.io/network-status", "[]").assert_warns("as before this update");
    assert!(!update(REQUEST, "billing/code").is_allowed());
}

#[test]
fn only_writes_to_the_object_itself_are_judged() {
    let webhook = Webhook::default();
    for (field, value) in [
        ("operation", "DELETE"),
        ("operation", "CONNECT"),
        ("subResource", "status"),
    ] {
        let review = webhook
            .review(&offender(), None)
            .with(&format!("request.{field}"), value);
        webhook
            .send(Stage::Validate, &review.to_string())
            .assert_silent();
        webhook
            .send(Stage::Mutate, &review.to_string())
            .assert_silent();
    }
}
