//! What the Elastic operator and prometheus-operator do with a change.

use serde_json::{Value, json};

use super::harness::Webhook;
use super::objects::*;

const TEMPLATE: &str = "spec.storage.volumeClaimTemplate";
const WHEN_DELETED: &str = "spec.persistentVolumeClaimRetentionPolicy.whenDeleted";

fn stored() -> Value {
    prometheus(json!({}).with(SIZE, "10Gi"))
}

fn changes(old: &Value) -> Vec<Value> {
    let template =
        |field: &str, value: Value| old.clone().with(&format!("{TEMPLATE}.{field}"), value);
    vec![
        template(SIZE, json!("20Gi")),
        template(SIZE, json!("5Gi")),
        template("spec.storageClassName", json!("fast")),
        template("spec.selector", json!({})),
        template("metadata.labels.team", json!("a")),
        template("metadata.name", json!("db")),
        old.clone().with("spec.storage.emptyDir", json!({})),
        old.clone().with("spec.storage", json!(null)),
    ]
}

#[test]
fn a_change_that_would_delete_the_volumes_of_a_prometheus_is_refused() {
    let old = stored().with(WHEN_DELETED, "Delete");
    for new in changes(&old) {
        // The StatefulSet that is deleted has the old policy.
        for new in [new.clone().with(WHEN_DELETED, "Retain"), new] {
            let reply = Webhook::default().update(&old, &new);
            let way = "whenDeleted to Retain, in an update of its own; apply this change once \
                       `kubectl get persistentvolumeclaims prometheus-main-db-prometheus-main-0 -n shop";
            assert!(
                reply.message().contains("all data would be lost") && reply.message().contains(way),
                "{new}: {reply:?}"
            );
        }
    }
    Webhook::default()
        .update(&old, &old.clone().with(WHEN_DELETED, "Retain"))
        .assert_silent();
}

#[test]
fn the_live_stateful_set_must_have_stopped_deleting_too() {
    let live = stateful_set(json!([]))
        .with("metadata.name", "prometheus-main")
        .with(WHEN_DELETED, "Delete");
    let reply = Webhook::default()
        .holding([live])
        .update(&stored(), &changes(&stored())[0]);
    assert!(!reply.is_allowed());
}

#[test]
fn a_paused_prometheus_is_told_how_to_keep_its_volumes() {
    let old = stored().with(WHEN_DELETED, "Delete");
    Webhook::default()
        .update(&old, &changes(&old).remove(0).with("spec.paused", true))
        .assert_warns("before you unset spec.paused, run `kubectl delete statefulsets.apps prometheus-main -n shop --cascade=orphan`");
}

#[test]
fn otherwise_a_change_says_that_all_pods_restart() {
    // The others leave the data behind.
    for new in changes(&stored()).into_iter().take(5) {
        Webhook::default()
            .update(&stored(), &new)
            .assert_warns("all its Pods restart");
    }
}

#[test]
fn naming_the_template_of_a_prometheus_leaves_its_data_behind() {
    let named = |name| {
        Webhook::default().update(
            &stored(),
            &stored().with(&format!("{TEMPLATE}.metadata.name"), name),
        )
    };
    named("db").assert_refuses(
        &format!("{TEMPLATE}.metadata.name"),
        "the Pods get new, empty volumes",
    );
    named("prometheus-main-db").assert_silent();
}

#[test]
fn a_template_that_is_overridden_only_warns_that_it_is() {
    let old = stored()
        .with(WHEN_DELETED, "Delete")
        .with("spec.storage.emptyDir", json!({}));
    let broken = old.clone().with(&format!("{TEMPLATE}.{SIZE}"), "500m");
    for reply in [
        Webhook::default().update(&old, &changes(&old)[0]),
        Webhook::default().create(&broken),
    ] {
        reply.assert_warns("emptyDir is set");
        assert_eq!(reply.warnings().len(), 1);
    }
    // As a Go client writes it.
    Webhook::default()
        .create(&old.with(TEMPLATE, json!({"spec": {"resources": {}}})))
        .assert_silent();
}

#[test]
fn writing_out_the_default_claim_is_a_change_from_that_default() {
    let webhook = Webhook::default();
    let implicit = elasticsearch([json!({"name": "hot"})]);
    let sized = |size| elasticsearch([node_set("hot", size)]);
    webhook.update(&implicit, &sized("1Gi")).assert_silent();
    webhook.update(&sized("1Gi"), &implicit).assert_silent();
    webhook
        .update(&implicit, &sized("20Gi"))
        .assert_warns("grow from 1Gi to 20Gi");
    webhook.update(&sized("20Gi"), &implicit).assert_refuses(
        "spec.nodeSets[0].volumeClaimTemplates",
        "from 20Gi to 1Gi (the operator's default",
    );
    let on_empty_dir = implicit.with(
        "spec.nodeSets.0.podTemplate.spec.volumes",
        [json!({"name": "elasticsearch-data"})],
    );
    assert!(
        webhook
            .update(&on_empty_dir, &sized("1Gi"))
            .message()
            .contains("cannot be added")
    );

    let (queue, default) = (claim("queue", "5Gi"), claim("logstash-data", "1536Mi"));
    webhook
        .update(&logstash(json!(null)), &logstash([default.clone()]))
        .assert_silent();
    webhook
        .update(&logstash([queue.clone()]), &logstash([queue, default]))
        .assert_silent();
}

#[test]
fn an_autoscaler_may_set_any_size_and_git_may_take_it_back() {
    let autoscaler = |target| {
        object(
            "autoscaling.k8s.elastic.co/v1alpha1",
            "ElasticsearchAutoscaler",
            "a",
        )
        .with("spec.elasticsearchRef.name", target)
    };
    let versions = [
        elasticsearch([json!({"name": "hot"})]),
        elasticsearch([node_set("hot", "512Mi")]),
        elasticsearch([node_set("hot", "40Gi")]),
        elasticsearch([
            node_set("hot", "1Gi").with("volumeClaimTemplates.0.spec.resources", json!(null))
        ]),
    ];
    let webhook = Webhook::default().holding([autoscaler("search")]);
    for old in &versions {
        for new in &versions {
            webhook.update(old, new).assert_silent();
        }
    }
    let shrink = |webhook: Webhook| webhook.update(&versions[2], &versions[1]);
    assert!(!shrink(Webhook::default().holding([autoscaler("other")])).is_allowed());
    shrink(Webhook::default().forbidden_to_read("ElasticsearchAutoscaler"))
        .assert_warns("unless an autoscaler sets it");
}

#[test]
fn the_claims_of_an_agent_cannot_grow() {
    let [old, new] = ["1Gi", "2Gi"].map(|size| {
        object("agent.k8s.elastic.co/v1alpha1", "Agent", "a").with(
            "spec.statefulSet.volumeClaimTemplates",
            [claim("data", size)],
        )
    });
    Webhook::default().update(&old, &new).assert_refuses(
        &format!("spec.statefulSet.volumeClaimTemplates[0].{SIZE}"),
        "refuses to grow an Agent's",
    );
}

#[test]
fn a_key_of_claims_changes_that_option_alone_on_every_kind() {
    let agent = stored()
        .with("apiVersion", "monitoring.coreos.com/v1alpha1")
        .with("kind", "PrometheusAgent");
    for (old, resource) in [(stored(), "prometheuses"), (agent, "prometheusagents")] {
        for more in [
            "claims: {setNoun: shard}".to_owned(),
            format!("claimTemplates: [{TEMPLATE}]"),
            format!("claimTemplates: [{TEMPLATE}], claims: {{fixedSize: false}}"),
        ] {
            let kind = &old["kind"];
            let webhook = Webhook::with_policy(&format!(
                "targets: [{{group: monitoring.coreos.com, kind: {kind}, resource: {resource}, {more}}}]"
            ));
            webhook.create(&old).assert_silent();
            let doomed = old.clone().with(WHEN_DELETED, "Delete");
            let reply = webhook.update(&doomed, &changes(&doomed)[0]);
            assert!(reply.message().contains("all data would be lost"), "{more}");
        }
    }
}

#[test]
fn a_plain_path_keeps_any_shape_of_the_catalog_and_claims_leaves_its_other_paths_alone() {
    let cluster = object("postgresql.cnpg.io/v1", "Cluster", "db").with("spec.storage.size", "5Gi");
    for more in [
        "claimTemplates: [spec.storage]",
        "claimTemplates: [spec.spare], claims: {single: true}",
    ] {
        let webhook = Webhook::with_policy(&format!(
            "targets: [{{group: postgresql.cnpg.io, kind: Cluster, resource: clusters, {more}}}]"
        ));
        webhook.create(&cluster).assert_silent();
        webhook
            .update(&cluster, &cluster.clone().with("spec.storage.size", "4Gi"))
            .assert_refuses("spec.storage.size", "cannot shrink");
    }
}

#[test]
fn a_stateful_set_that_cannot_be_read_turns_what_depends_on_it_into_a_warning() {
    let sized = |size| elasticsearch([node_set("hot", size)]);
    for webhook in [
        Webhook::default().forbidden_to_read("StatefulSet"),
        Webhook::default().too_slow_to_read("StatefulSet"),
    ] {
        webhook
            .update(&sized("50Gi"), &sized("20Gi"))
            .assert_warns("unless that is the size in its StatefulSet");
        webhook
            .update(&stored(), &changes(&stored())[0])
            .assert_warns("or all data would be lost");
    }
}
