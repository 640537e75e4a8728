//! Bad and oversized reviews.

use serde_json::{Value, json};

use super::harness::Webhook;
use super::objects::*;
use crate::admission::Stage;
use crate::admission::mode::FailureMode::{Closed, Guarded, Open};

#[test]
fn what_is_no_review_is_rejected_with_its_cause() {
    let webhook = Webhook::default();
    let with = |field, value: Value| webhook.review(&pod(), None).with(field, value).to_string();
    for (body, cause) in [
        (String::new(), "not valid JSON"),
        ("kind: AdmissionReview".to_owned(), "not valid JSON"),
        (
            with("kind", json!("AdmissionReview")) + "x",
            "trailing characters",
        ),
        (
            "[]".to_owned(),
            "kind must be \"AdmissionReview\", but is missing",
        ),
        (pod().to_string(), "but is \"Pod\""),
        (
            with("apiVersion", json!("admission.k8s.io/v1beta1")),
            "apiVersion must be",
        ),
        (
            with("request", json!([])),
            "request must be an object, but is a list",
        ),
        (with("request.uid", json!(7)), "request.uid must be a UID"),
        (with("request.kind", json!("Pod")), "request.kind.kind"),
        (
            with("request.operation", json!("PATCH")),
            "but is \"PATCH\"",
        ),
    ] {
        let error = webhook
            .gate()
            .parse(crate::admission::Route::VALIDATE, body.as_bytes())
            .err()
            .unwrap()
            .to_string();
        assert!(error.contains(cause), "{error}");
    }
}

/// The harness checks the UID of every answer.
#[test]
fn an_object_of_the_wrong_shape_is_left_to_the_api_server() {
    let webhook = Webhook::default();
    let review = webhook.review(&elasticsearch([node_set("hot", "1Gi")]), None);
    for field in [
        "",
        ".metadata",
        ".metadata.labels",
        ".metadata.annotations",
        ".metadata.ownerReferences",
        ".spec",
        ".spec.nodeSets",
        ".spec.nodeSets.0",
    ] {
        for value in [
            json!(null),
            json!(7),
            json!("x"),
            json!([[null]]),
            json!({}),
        ] {
            let review = review
                .clone()
                .with(&format!("request.object{field}"), value);
            webhook
                .send(Stage::Validate, &review.to_string())
                .assert_silent();
            webhook
                .send(Stage::Mutate, &review.to_string())
                .applied_to(&review["request"]["object"]);
        }
    }
}

#[test]
fn deep_nesting_matters_only_where_the_rules_read() {
    let webhook = Webhook::default();
    let nested_at = |field| {
        let review = webhook
            .review(&logstash(json!([])).with(field, "HERE"), None)
            .to_string();
        review.replace("\"HERE\"", &("[".repeat(100_000) + &"]".repeat(100_000)))
    };
    webhook
        .send(Stage::Validate, &nested_at("spec.config"))
        .assert_silent();
    let too_deep = nested_at("spec.volumeClaimTemplates");
    assert!(
        webhook
            .send(Stage::Validate, &too_deep)
            .message()
            .contains("cannot read this object")
    );
    webhook
        .send(Stage::Mutate, &nested_at("metadata.labels"))
        .assert_warns("cannot read this object");
}

#[test]
fn ten_thousand_findings_give_a_small_answer() {
    let claims: Vec<_> = (0..10_000)
        .map(|n| claim(&format!("c{n}"), "500m"))
        .collect();
    let set = stateful_set(claims);
    let refusal = Webhook::default().create(&set);
    assert_eq!(refusal.fields().len(), 100);
    assert!(
        refusal.message().contains("has at least 1001 problems")
            && refusal.message().contains("and at least 901 more")
    );
    assert!(refusal.0.to_string().len() < 64 << 10);

    let ratcheted = Webhook::default().update(&set, &set);
    ratcheted.assert_warns("more warnings");
    assert!(ratcheted.warnings().concat().len() < 4096);
}

#[test]
fn the_bound_on_findings_changes_no_verdict() {
    let with_unknown = |numbers: std::ops::Range<u32>, size: &str| {
        let fields = numbers.map(|n| format!("spec.f{n:05}"));
        prometheus(fields.fold(claim("data", size), |claim, field| claim.with(&field, 0)))
    };
    let (webhook, old) = (Webhook::default(), with_unknown(0..3000, "1Gi"));
    // Fields that stood past the bound now come first, and are still old.
    webhook
        .update(&old, &with_unknown(1500..3000, "1Gi"))
        .assert_warns("and at least");
    webhook
        .update(&old, &with_unknown(0..3001, "1Gi"))
        .assert_refuses("spec.storage.volumeClaimTemplate.spec.f03000", "unknown");
    let tiny = webhook.update(&old, &with_unknown(0..3000, "500m"));
    assert!(tiny.message().contains("write 500Mi"), "{tiny:?}");
}

#[test]
fn a_huge_map_in_a_claim_is_compared_as_a_whole() {
    let with_labels = |last: &str| {
        let labels = serde_json::Map::from_iter((0..2000).map(|n| (format!("k{n}"), json!("a"))));
        let claim = claim("data", "1Gi").with("metadata.labels", labels);
        stateful_set([claim.labelled("z", last)])
    };
    let (webhook, old) = (Webhook::default(), with_labels("a"));
    let changed = webhook.update(&old, &with_labels("b"));
    changed.assert_refuses(&in_first_claim("metadata.labels"), "2001 entries");
    assert!(webhook.update(&old, &old).is_allowed());
}

#[test]
fn a_huge_value_is_not_repeated_in_full() {
    let huge = "9".repeat(100_000);
    let claim = claim(&format!("X{huge}"), format!("0.{huge}m")).with(&format!("x{huge}"), 1);
    let reply = Webhook::default().create(&logstash([claim]).annotated(REQUEST, &huge));
    assert_eq!(reply.fields().len(), 4);
    assert!(reply.0.to_string().len() < 8 << 10);
}

#[test]
fn a_panic_in_a_rule_follows_the_failure_mode_and_spares_the_next_review() {
    let in_mode = |mode| Webhook::default().panicking().in_force(mode);
    let doomed = stateful_set([claim("data", "1Gi")]);
    let refused = in_mode(Closed).create(&doomed);
    assert!(!refused.is_allowed() && refused.message().contains("internal error"));
    for mode in [Open, Guarded] {
        let webhook = in_mode(mode);
        webhook.create(&doomed).assert_warns("internal error");
        let nosy = pod().annotated(REQUEST, HOSTNAME);
        assert!(webhook.create(&nosy).message().contains("is not exposed"));
    }
}
