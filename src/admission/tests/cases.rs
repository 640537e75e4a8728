//! The model-labelled acceptance cases.

use serde_json::{Value, json};

use super::harness::Webhook;

#[test]
fn every_acceptance_case_gets_its_verdict() {
    let cases = include_str!("../../../tests/cases/admission.json");
    let cases: Vec<Value> = serde_json::from_str(cases).unwrap();
    assert_eq!(cases.len(), 30);
    for case in cases {
        let policy = json!({
            "nodeLabels": {"exposed": case["exposed"]},
            "volumeClaims": {"checkExpansion": case["checkExpansion"]},
        });
        let webhook = Webhook::with_policy(&policy.to_string())
            .holding(case["cluster"].as_array().unwrap().clone());
        let reply = match case["operation"] == "UPDATE" {
            true => webhook.update(&case["oldObject"], &case["object"]),
            false => webhook.create(&case["object"]),
        };
        let context = format!("{}: {reply:#?}", case["name"]);
        assert_eq!(case["allowed"], reply.is_allowed(), "{context}");
        match case["field"].as_str() {
            Some(field) => assert!(
                reply.fields().iter().any(|f| f.starts_with(field)),
                "{context}"
            ),
            None => assert_eq!(case["warns"], !reply.warnings().is_empty(), "{context}"),
        }
    }
}
