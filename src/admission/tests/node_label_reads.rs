//! Node labels that a Pod expects, and will not get.

use serde_json::{Value, json};

use super::harness::Webhook;
use super::objects::*;
use crate::admission::Stage;

const READ: &str = "spec.template.spec.containers[0].env[0].valueFrom.fieldRef.fieldPath";

fn field_ref(map: &str, key: &str) -> Value {
    json!({"fieldRef": {"fieldPath": format!("metadata.{map}['{key}']")}})
}

fn spec(map: &str, key: &str) -> Value {
    json!({"containers": [{"env": [{"valueFrom": field_ref(map, key)}]}]})
}

fn reading(map: &str, key: &str) -> Value {
    object("apps/v1", "Deployment", "web").with("spec.template.spec", spec(map, key))
}

#[test]
fn each_way_to_read_what_nothing_asks_for_gets_the_line_to_add() {
    let read = field_ref("annotations", ZONE);
    let items = json!({"downwardAPI": {"items": [read]}});
    for spec in [
        spec("annotations", ZONE),
        json!({"initContainers": [{"env": [{"valueFrom": read}]}]}),
        json!({"volumes": [items]}),
        json!({"volumes": [{"projected": {"sources": [items]}}]}),
    ] {
        let (webhook, pod) = (Webhook::default(), pod().with("spec", spec));
        webhook
            .create(&pod)
            .assert_warns(&format!("{REQUEST}: {ZONE}"));
        webhook
            .create(&pod.annotated(REQUEST, ZONE))
            .assert_silent();
    }
}

#[test]
fn a_request_that_is_there_is_extended_and_not_replaced() {
    let other = reading("annotations", ZONE).annotated(REQUEST, "topology.kubernetes.io/region");
    Webhook::default()
        .create(&other)
        .assert_warns(&format!("add {ZONE} to the downward-node-labels"));
}

#[test]
fn reading_it_as_a_label_is_corrected() {
    let (webhook, rack) = (Webhook::default(), "topology.kubernetes.io/rack");
    webhook.create(&reading("labels", rack).annotated(REQUEST, rack)).assert_warns(&format!(
        r#"{READ}: [node-labels] "{rack}" reaches a Pod as an annotation, not as a label; read metadata.annotations['{rack}']"#
    ));
    webhook
        .create(&reading("labels", ZONE))
        .assert_warns("only from Kubernetes 1.35 on");
}

#[test]
fn what_may_come_from_elsewhere_is_left_alone() {
    let in_template = |map: &str, key: &str, value: &str| {
        let path = format!("spec.template.metadata.{map}");
        reading(map, ZONE).with(&path, json!({key: value}))
    };
    let zone_aware =
        json!({"zoneAwareness": {}, "podTemplate": {"spec": spec("annotations", ZONE)}});
    for sound in [
        in_template("annotations", REQUEST, ZONE),
        in_template("annotations", ZONE, "a"),
        in_template("labels", ZONE, "a"),
        reading("annotations", "example.com/build"),
        reading("annotations", ZONE).owned_by(&object("example.com/v1", "Shop", "a")),
        elasticsearch([zone_aware]),
    ] {
        Webhook::default().create(&sound).assert_silent();
    }
}

#[test]
fn one_node_sets_request_does_not_serve_another() {
    let set = json!({"podTemplate": {"spec": spec("annotations", ZONE)}});
    let asking = set
        .clone()
        .with("podTemplate.metadata.annotations", json!({REQUEST: ZONE}));
    let reply = Webhook::default().create(&elasticsearch([asking, set]));
    assert_eq!(reply.warnings().len(), 1);
    reply.assert_warns("spec.nodeSets[1].podTemplate");
}

#[test]
fn only_a_pattern_that_spells_out_its_start_tells_a_nodes_label() {
    let exposing =
        |pattern: &str| Webhook::with_policy(&format!("nodeLabels: {{exposed: ['{pattern}']}}"));
    let object = reading("annotations", "example.com/rack");
    exposing(r"example\.com/(rack|row)")
        .create(&object)
        .assert_warns("reads as empty");
    exposing(".*").create(&object).assert_silent();
}

#[test]
fn a_misspelt_request_is_corrected() {
    let elastics = "eck.k8s.elastic.co/downward-node-labels";
    for (typed, meant) in [
        ("doorward.dev/downward-node-label", REQUEST),
        ("doorward.dev/downwrad-node-labels", REQUEST),
        ("doorward.dev/downward-labels", REQUEST),
        ("doorward.dev/downwardNodeLabels", REQUEST),
        ("doorward.io/downward-node-labels", REQUEST),
        ("downward-node-labels", REQUEST),
        (
            "elasticsearch.k8s.elastic.co/downward-node-labels",
            elastics,
        ),
    ] {
        let template = reading("annotations", "a")
            .with("spec.template.metadata.annotations", json!({typed: ZONE}));
        for object in [pod().annotated(typed, ZONE), template] {
            Webhook::default()
                .create(&object)
                .assert_warns(&format!("write {meant}"));
        }
    }
    for other in ["doorward.dev/node-labels-error", "example.com/node-labels"] {
        Webhook::default()
            .create(&pod().annotated(other, ZONE))
            .assert_silent();
    }
}

#[test]
fn a_read_is_found_however_its_review_is_escaped() {
    let variable = json!({"valueFrom": {"fieldRef": {"fieldPath": format!("metadata.annotations['{ZONE}']")}}});
    let webhook = Webhook::default();
    let review = webhook.review(
        &pod().with("spec.containers", [json!({"env": [variable]})]),
        None,
    );
    for spelling in ["['", r"[\u0027", r"\u005B'"] {
        let body = review.to_string().replace("['", spelling);
        webhook
            .send(Stage::Validate, &body)
            .assert_warns("reads as empty");
    }
}
