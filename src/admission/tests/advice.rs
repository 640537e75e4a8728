//! What `check --old` tells people to do.

use std::time::Instant;

use futures::FutureExt;
use serde_json::{Value, json};

use super::harness::Webhook;
use super::objects::*;
use crate::manifest::{Applier, Source};

const ORPHAN_DELETE: &str = "`kubectl delete statefulsets.apps db -n shop --cascade=orphan`";
const CLASS: &str = "spec.storageClassName";

fn data() -> Value {
    claim("data", "10Gi")
}

/// The problem and the fix of each error.
fn errors_under(webhook: &Webhook, old: &Value, new: &Value) -> Vec<(String, String)> {
    let mut review = webhook.review(new, Some(old));
    review["request"]["namespace"] = "assumed".into();
    let source = Source::decode(review.to_string().as_bytes()).unwrap();
    let gate = webhook.gate();
    let explanation = gate.explain(&source, None, Applier::UNKNOWN, Instant::now());
    let findings = explanation
        .now_or_never()
        .unwrap()
        .objects
        .remove(0)
        .findings;
    let errors = findings
        .into_iter()
        .map(|located| located.finding)
        .filter(|one| one.is_error());
    errors.map(|error| (error.problem, error.fix)).collect()
}

fn errors(old: &Value, new: &Value) -> Vec<(String, String)> {
    errors_under(&Webhook::default(), old, new)
}

#[test]
fn a_renamed_claim_is_told_first_that_its_pods_would_start_empty() {
    for kind in [stateful_set, logstash] {
        let errors = errors(&kind([data()]), &kind([claim("disk", "10Gi")]));
        assert_eq!(errors.len(), 2);
        for (_, fix) in errors {
            assert!(
                fix.starts_with("the Pods would get new, empty volumes"),
                "{fix}"
            );
        }
    }
}

#[test]
fn a_rollout_that_would_stick_comes_with_the_pod_to_delete() {
    let old = stateful_set([data()]).with("spec.ordinals.start", 3);
    for claims in [
        json!([claim("disk", "10Gi")]),
        json!([data(), claim("logs", "1Gi")]),
    ] {
        let (_, fix) = &errors(&old, &old.clone().with("spec.volumeClaimTemplates", claims))[0];
        assert!(
            fix.contains(ORPHAN_DELETE) && fix.contains("`kubectl delete pods db-3 -n shop`"),
            "{fix}"
        );
    }
}

#[test]
fn a_claim_that_was_stuck_is_deleted_only_while_it_is_pending() {
    let (problem, fix) = &errors(
        &stateful_set([data().with(CLASS, "")]),
        &stateful_set([data()]),
    )[0];
    assert!(problem.ends_with("the claim templates of an existing StatefulSet cannot change"));
    let guarded = "=Pending' --timeout=0 && kubectl delete persistentvolumeclaims data-db-0 -n shop --wait=false &&";
    assert!(
        fix.contains(ORPHAN_DELETE) && fix.contains(guarded),
        "{fix}"
    );
}

#[test]
fn even_the_fix_of_a_mistake_needs_a_new_stateful_set() {
    for (old, new) in [
        (
            json!([claim("data", "500m")]),
            json!([claim("data", "500Mi")]),
        ),
        (
            json!([data(), data()]),
            json!([data(), claim("logs", "10Gi")]),
        ),
    ] {
        let errors = errors(&stateful_set(old), &stateful_set(new));
        assert!(
            errors.len() == 1
                && [ORPHAN_DELETE, "doorward resize"]
                    .iter()
                    .any(|way| errors[0].1.contains(way)),
            "{errors:?}"
        );
    }
    // This one was never created.
    assert!(
        errors(
            &stateful_set([claim("data", "10GB")]),
            &stateful_set([data()])
        )
        .is_empty()
    );
}

#[test]
fn only_a_kind_that_adopts_its_pods_is_told_to_orphan_them() {
    let webhook = Webhook::with_policy(
        "targets:
         - {group: apps.kruise.io, kind: StatefulSet, resource: statefulsets, claimTemplates: [{path: spec.volumeClaimTemplates}]}
         - {group: example.com, kind: Database, resource: databases, claimTemplates: [spec.volumeClaimTemplates]}",
    );
    let fix = |object: Value, path: &str| {
        let [old, new] =
            ["slow", "fast"].map(|class| object.clone().with(path, [data().with(CLASS, class)]));
        errors_under(&webhook, &old, &new).remove(0).1
    };
    let kruise = fix(
        object("apps.kruise.io/v1beta1", "StatefulSet", "db"),
        "spec.volumeClaimTemplates",
    );
    assert!(
        kruise.contains("kubectl delete statefulsets.apps.kruise.io db "),
        "{kruise}"
    );
    let operators = stateful_set([data()]).owned_by(&logstash([data()]));
    webhook
        .update(
            &operators,
            &operators
                .clone()
                .with("spec.volumeClaimTemplates.0.metadata.labels.a", "b"),
        )
        .assert_refuses(
            &in_first_claim("metadata.labels[a]"),
            "change its owner, Logstash \"logs\"",
        );
    for fix in [
        fix(logstash([data()]), "spec.volumeClaimTemplates"),
        fix(
            object("example.com/v1", "Database", "db"),
            "spec.volumeClaimTemplates",
        ),
        fix(
            object("agent.k8s.elastic.co/v1alpha1", "Agent", "db"),
            "spec.statefulSet.volumeClaimTemplates",
        ),
    ] {
        assert!(
            !fix.contains("kubectl") && fix.contains("empty volumes"),
            "{fix}"
        );
    }
}

#[test]
fn a_command_with_an_unknown_namespace_or_a_hostile_name_names_nothing() {
    for (field, value, command) in [
        (
            "metadata.namespace",
            json!(null),
            "statefulsets.apps db -n NAMESPACE ",
        ),
        (
            "metadata.namespace",
            json!("a; reboot"),
            "statefulsets.apps db -n NAMESPACE ",
        ),
        (
            "metadata.name",
            json!("--all"),
            "statefulsets.apps NAME -n shop ",
        ),
    ] {
        let [old, smaller, larger] = ["10Gi", "5Gi", "20Gi"]
            .map(|size| stateful_set([claim("data", size)]).with(field, value.clone()));
        let (_, fix) = &errors(&old, &smaller)[0];
        assert!(fix.contains(command), "{fix}");
        let (_, fix) = &errors(&old, &larger)[0];
        assert!(
            fix.contains("resize NAMESPACE/db ") || fix.contains("resize shop/NAME "),
            "{fix}"
        );
    }
}

#[test]
fn a_stateful_set_that_something_else_scales_must_not_come_back_smaller() {
    let fix = |replicas: Value| {
        let [old, new] = [data(), data().labelled("a", "b")]
            .map(|claim| stateful_set([claim]).with("spec.replicas", replicas.clone()));
        errors(&old, &new).remove(0).1
    };
    assert!(fix(json!(null)).contains("spec.replicas") && !fix(json!(3)).contains("spec.replicas"));
}
