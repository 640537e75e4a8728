//! Claims that stand where nothing reads them.

use serde_json::json;

use super::harness::Webhook;
use super::objects::*;
use crate::object::keys::LAST_APPLIED_ANNOTATION;

#[test]
fn the_refusal_says_where_they_belong() {
    let set = object("apps/v1", "StatefulSet", "db");
    let prometheus = object("monitoring.coreos.com/v1", "Prometheus", "main");
    let search = elasticsearch([json!({"name": "hot"})]);
    let in_set = "write them at spec.volumeClaimTemplates";
    let in_storage = "write them at spec.storage.volumeClaimTemplate";
    for (object, field, words) in [
        (&set, "volumeClaimTemplates", in_set),
        (&set, "spec.volumeClaimTemplate", in_set),
        (&set, "spec.template.volumeClaimTemplates", in_set),
        (&set, "spec.template.spec.volumeClaimTemplates", in_set),
        (&prometheus, "storage.volumeClaimTemplate", in_storage),
        (&prometheus, "spec.volumeClaimTemplate", in_storage),
        (&prometheus, "spec.storage.volumeClaimTemplates", in_storage),
        (
            &search,
            "spec.volumeClaimTemplates",
            "spec.nodeSets[].volumeClaimTemplates",
        ),
        (
            &object("apps/v1", "Deployment", "web"),
            "spec.volumeClaimTemplates",
            "the kind Deployment has no claim templates",
        ),
    ] {
        let wrong = object.clone().with(field, [claim("data", "1Gi")]);
        let webhook = Webhook::default();
        webhook.create(&wrong).assert_refuses(field, words);
        webhook.update(&wrong, &wrong).assert_warns(words);
        let pruned = object
            .clone()
            .annotated(LAST_APPLIED_ANNOTATION, &wrong.to_string());
        webhook
            .create(&pruned)
            .assert_refuses(field, "the API server dropped");
    }
}

#[test]
fn what_only_looks_misplaced_is_left_alone() {
    let deployment = object("apps/v1", "Deployment", "web");
    let ephemeral =
        json!([{"name": "tmp", "ephemeral": {"volumeClaimTemplate": claim("", "1Gi")}}]);
    let of_its_operator = logstash([claim("data", "1Gi")]).to_string();
    for sound in [
        deployment
            .clone()
            .with("spec.template.spec.volumes", ephemeral),
        deployment
            .clone()
            .with("spec.volumeClaimTemplates", json!([])),
        deployment.annotated(LAST_APPLIED_ANNOTATION, &of_its_operator),
    ] {
        Webhook::default().create(&sound).assert_silent();
    }
}

#[test]
fn a_policy_may_know_of_more_places() {
    let webhook = Webhook::with_policy(
        "targets:
  - {group: example.com, kind: Cache, resource: caches, podTemplates: [spec.template]}
  - {group: kibana.k8s.elastic.co, kind: Kibana, resource: kibanas, claimTemplates: [spec.volumeClaimTemplates]}",
    );
    for (api_version, kind) in [
        ("example.com/v1", "Cache"),
        ("kibana.k8s.elastic.co/v1", "Kibana"),
    ] {
        let sound = object(api_version, kind, "a")
            .with("spec.volumeClaimTemplates", [claim("data", "1Gi")]);
        webhook.create(&sound).assert_silent();
    }
}
