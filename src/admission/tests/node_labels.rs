//! `node-labels` at `/validate`.

use serde_json::{Value, json};

use super::harness::{Reply, Webhook};
use super::objects::*;

const FIELD: &str = "metadata.annotations[doorward.dev/downward-node-labels]";

fn ask_for(keys: &str) -> Reply {
    Webhook::default().create(&pod().annotated(REQUEST, keys))
}

#[test]
fn spaces_empty_entries_and_repeats_mean_nothing() {
    ask_for("").assert_silent();
    ask_for(&format!(" {ZONE},,\n{ZONE}, ")).assert_silent();
    ask_for(&format!("{HOSTNAME},{ZONE}, {HOSTNAME}"))
        .assert_refuses(FIELD, "\"kubernetes.io/hostname\" is not exposed");
}

#[test]
fn a_key_must_be_valid_and_match_as_a_whole() {
    ask_for(&format!("x.{ZONE}")).assert_refuses(FIELD, "is not exposed");
    for keys in [
        "topology.kubernetes.io/*",
        "topology.kubernetes.io/a b",
        "\x1b[2J",
    ] {
        ask_for(keys).assert_refuses(FIELD, "is not a valid label key");
    }
}

#[test]
fn the_two_annotations_add_up() {
    let both = pod()
        .annotated(REQUEST, "a")
        .annotated("eck.k8s.elastic.co/downward-node-labels", "b");
    assert_eq!(Webhook::default().create(&both).fields().len(), 2);
}

#[test]
fn a_list_is_not_a_request() {
    let object = pod().with("metadata.annotations", json!({REQUEST: [ZONE]}));
    Webhook::default()
        .create(&object)
        .assert_refuses(FIELD, "in one string");
}

#[test]
fn zone_awareness_is_checked_only_when_there_are_patterns() {
    let create = |exposed: &str, zone_awareness: Value| {
        Webhook::with_policy(&format!("nodeLabels: {{exposed: [{exposed}]}}")).create(
            &elasticsearch([json!({"name": "hot", "zoneAwareness": zone_awareness})]),
        )
    };
    create("rack", json!({})).assert_refuses("spec.nodeSets[0].zoneAwareness.topologyKey", ZONE);
    create("rack", json!({"topologyKey": " rack "})).assert_silent();
    create("rack", json!(null)).assert_silent();
    create("", json!({})).assert_silent();
}

#[test]
fn an_old_key_warns_and_does_not_excuse_a_new_one() {
    let old = pod().annotated("eck.k8s.elastic.co/downward-node-labels", "b");
    let update = |keys| Webhook::default().update(&old, &pod().annotated(REQUEST, keys));
    update("b").assert_warns("as before this update");
    update("a,b").assert_refuses(FIELD, "\"a\" is not exposed");
}
