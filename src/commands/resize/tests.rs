use kube::api::{ApiResource, GroupVersionKind};
use serde_json::{Value, json};

use super::handover::{self, FINALIZER};
use super::ownership::Related;
use super::plan::{NextStep, ResizePlan};
use super::report::{ClaimProgress, ClaimState, Precondition};
use super::*;
use crate::cluster::Object;
use crate::commands::output::PlanState;

fn to(size: &str) -> Resize {
    Resize {
        namespace: "shop".into(),
        name: "db".into(),
        sizes: [("data".into(), size.parse().unwrap())].into(),
    }
}

fn with(mut object: Value, patch: Value) -> Object {
    json_patch::merge(&mut object, &patch);
    object.into()
}

fn set(patch: Value) -> Object {
    let template = |name| json!({"metadata": {"name": name}, "spec": {"resources": {"requests": {"storage": "1Gi"}}}});
    let set = json!({
        "metadata": {"name": "db", "namespace": "shop", "uid": "old", "generation": 1, "resourceVersion": "7"},
        "spec": {"replicas": 2, "selector": {"matchLabels": {"app": "db"}}, "volumeClaimTemplates": [template("logs"), template("data")]},
        "status": {"observedGeneration": 1, "replicas": 2, "updatedReplicas": 2},
    });
    with(set, patch)
}

fn claim(name: &str, patch: Value) -> Object {
    let claim = json!({
        "metadata": {"name": name},
        "spec": {"storageClassName": "fast", "resources": {"requests": {"storage": "1Gi"}}},
        "status": {"phase": "Bound", "capacity": {"storage": "1Gi"}},
    });
    with(claim, patch)
}

fn two_claims() -> [Object; 2] {
    ["data-db-0", "data-db-1"].map(|name| claim(name, json!({})))
}

#[track_caller]
fn assert_fails(check: Precondition, words: &str) {
    assert!(
        check.has_failed() && check.detail.contains(words),
        "{check:?}"
    );
}

#[test]
fn the_claims_of_any_ordinal_are_found_in_order_and_lookalikes_are_not() {
    let names = [
        "data-db-10",
        "data-db-2",
        "data-db-02",
        "data-db-20260101",
        "data-db-x-0",
        "logs-db-0",
    ];
    let mut all = Vec::from(names.map(|name| claim(name, json!({}))));
    all.push(claim(
        "data-db-500",
        json!({"metadata": {"labels": {"app": "db"}}}),
    ));
    let resize = to("2Gi");
    let found = resize.claims_among(&all, &set(json!({})));
    let found = Vec::from_iter(found.iter().map(|claim| claim.name()));
    assert_eq!(found, ["data-db-2", "data-db-10", "data-db-500"]);
}

#[test]
fn the_replacement_differs_only_in_the_size_and_keeps_unknown_fields() {
    let old = set(
        json!({"metadata": {"labels": {"a": "b"}, "finalizers": [FINALIZER]}, "spec": {"future": [1]}}),
    );
    let new = json!(to("2Gi").replacement(&old));
    let mut spec = json!(old.get("spec"));
    spec["volumeClaimTemplates"][1]["spec"]["resources"]["requests"]["storage"] = json!("2Gi");
    assert_eq!(
        (&new["spec"], &new["metadata"]["labels"]["a"]),
        (&spec, &json!("b"))
    );
    for field in ["uid", "resourceVersion", "finalizers"] {
        assert!(new["metadata"][field].is_null() && new["status"].is_null());
    }
}

#[test]
fn the_claims_grow_before_the_stateful_set_is_replaced() {
    let plan = ResizePlan::after_checks(set(json!({})), false, Vec::new());
    let report = plan.report(&to("2Gi"), None, &two_claims());
    let starts = [
        "grow the claim data-db-0 from 1Gi to 2Gi",
        "grow the claim data-db-1",
        "wait",
        "keep a copy",
        "delete",
        "create it again with data at 2Gi",
    ];
    assert_eq!(
        (report.state, report.plan.len()),
        (PlanState::Planned, starts.len())
    );
    for (step, start) in report.plan.iter().zip(starts) {
        assert!(step.starts_with(start), "{step}");
    }
    let unchanged = plan.report(&to("1Gi"), None, &two_claims());
    assert_eq!(unchanged.message, "There is nothing to change.");
}

#[test]
fn a_failed_check_leaves_no_step_and_one_that_was_not_made_stops_nothing() {
    let report = |check| {
        let plan = ResizePlan::after_checks(set(json!({})), false, vec![check]);
        plan.report(&to("2Gi"), Some(set(json!({}))), &two_claims())
    };
    let refused = report(Precondition::of("a", ["no".to_owned()], ""));
    assert_eq!((refused.state, refused.plan.len()), (PlanState::Refused, 0));
    assert_eq!(
        report(Precondition::not_checked("a", "")).state,
        PlanState::Planned
    );
}

/// Names the next step after a run for 2Gi that was cut off. Its Pod has a controller of this kind.
fn after_cut(
    size: &str,
    is_deleted: bool,
    now: Option<Value>,
    controller: &str,
    has_revision: bool,
) -> &'static str {
    let mut journal = Journal::new(&to("2Gi"), &set(json!({})), Vec::new());
    journal.is_deleted = is_deleted;
    let pod = json!({"metadata": {"ownerReferences": [{"kind": controller, "controller": true}]}});
    let revisions = Vec::from_iter(has_revision.then(|| json!({}).into()));
    let now = now.map(|metadata| set(json!({"metadata": metadata})));
    let plan =
        ResizePlan::after_earlier_run(&to(size), journal, now.as_ref(), &[pod.into()], &revisions);
    match plan.map(|plan| plan.next) {
        None | Some(NextStep::Start { .. }) => "start",
        Some(NextStep::Refuse) => "refuse",
        Some(NextStep::Abandon(_)) => "abandon",
        Some(NextStep::Resume {
            is_recreated: true, ..
        }) => "hand over",
        Some(NextStep::Resume { .. }) => "resume",
    }
}

#[test]
fn a_run_that_was_cut_off_is_resumed_wherever_that_was() {
    let going = json!({"deletionTimestamp": "now", "finalizers": [FINALIZER, "orphan"]});
    for (is_deleted, now, controller, next) in [
        (false, Some(json!({})), "StatefulSet", "start"),
        (
            false,
            Some(json!({"finalizers": [FINALIZER]})),
            "StatefulSet",
            "resume",
        ),
        (false, Some(going), "Namespace", "resume"),
        (true, None, "Namespace", "resume"),
        (true, Some(json!({"uid": "new"})), "Namespace", "hand over"),
    ] {
        assert_eq!(after_cut("2Gi", is_deleted, now, controller, true), next);
    }
    assert_eq!(after_cut("3Gi", true, None, "Namespace", true), "refuse");
}

#[test]
fn a_stateful_set_that_somebody_else_deleted_is_not_made_again() {
    let going = json!({"deletionTimestamp": "now", "finalizers": [FINALIZER]});
    assert_eq!(after_cut("2Gi", false, None, "StatefulSet", true), "refuse");
    assert_eq!(after_cut("2Gi", true, None, "Namespace", false), "abandon");
    assert_eq!(
        after_cut("2Gi", false, Some(going), "StatefulSet", false),
        "abandon"
    );
}

#[test]
fn a_shrink_and_an_unknown_template_are_refused() {
    let (set, all) = (set(json!({})), two_claims());
    let check = |resize: Resize| checks::sizes(&resize, &set, &resize.claims_among(&all, &set));
    assert_eq!(check(to("2Gi")).ok, Some(true));
    assert_fails(
        check(to("500Mi")),
        "cannot shrink, here data from 1Gi to 500Mi",
    );
    let sizes = [("dta".into(), "2Gi".parse().unwrap())].into();
    assert_fails(
        check(Resize { sizes, ..to("2Gi") }),
        "did you mean \"data\"?",
    );
}

#[test]
fn a_rollout_or_a_foreign_finalizer_stops_the_replacement() {
    for (patch, words) in [
        (json!({"status": {"updatedReplicas": 1}}), "1 of 2 Pods"),
        (json!({"status": {"replicas": 3}}), "scaled down"),
        (json!({"metadata": {"generation": 2}}), "not yet seen"),
        (
            json!({"metadata": {"finalizers": ["a.example/b"]}}),
            "a.example/b",
        ),
    ] {
        assert_fails(checks::rollout(&set(patch)), words);
    }
    let own = set(json!({"metadata": {"finalizers": [FINALIZER]}}));
    assert_eq!(checks::rollout(&own).ok, Some(true));
}

#[test]
fn the_quota_must_have_room_for_all_claims_and_their_class_must_expand() {
    let (resize, all) = (to("2Gi"), two_claims());
    let claims = resize.claims_among(&all, &set(json!({})));
    let quota = |hard| {
        let key = "fast.storageclass.storage.k8s.io/requests.storage";
        let quota = json!({"spec": {"hard": {key: hard}}, "status": {"used": {key: "2Gi"}}});
        checks::quota(&claims, true, Some(&[quota.into()]))
    };
    assert_eq!(quota("4Gi").ok, Some(true));
    assert_fails(quota("3Gi"), "leaves 1Gi of fast.");
    let class = json!({"metadata": {"name": "fast"}}).into();
    assert_fails(
        checks::expansion(&claims, Some(&[class])),
        "\"fast\" does not allow expansion",
    );
    assert_eq!(checks::expansion(&claims, None).ok, None);
}

#[test]
fn an_operators_stateful_set_is_refused_and_its_dependents_are_found() {
    let (resize, all, kinds) = (to("2Gi"), two_claims(), Kinds::built_in());
    let owner =
        json!({"apiVersion": "a.example/v1", "kind": "Pantry", "name": "main", "controller": true});
    let set = set(json!({"metadata": {"ownerReferences": [owner]}}));
    let (mut related, claims) = (Related::default(), resize.claims_among(&all, &set));
    let services = ApiResource::from_gvk(&GroupVersionKind::gvk("", "v1", "Service"));
    for uid in ["old", "other"] {
        let service = json!({"metadata": {"name": uid, "ownerReferences": [{"uid": uid}]}});
        related.add(&services, &service.into(), &set, &kinds);
    }
    assert_eq!(
        Vec::from_iter(related.dependents.iter().map(|it| &it.name)),
        ["old"]
    );
    for words in [
        "the Pantry \"main\" owns",
        "kubectl patch persistentvolumeclaims data-db-1 -n shop",
    ] {
        assert_fails(related.check_owner(&resize, &set, &claims, &kinds), words);
    }
}

#[test]
fn a_failure_counts_only_once_the_driver_has_answered_the_new_request() {
    let error = json!({"type": "ControllerResizeError", "status": "True", "message": "too large"});
    let patch = json!({"spec": {"resources": {"requests": {"storage": "2Gi"}}}, "status": {"conditions": [error]}});
    let (resize, all) = (to("2Gi"), [claim("data-db-0", patch)]);
    let claims = resize.claims_among(&all, &set(json!({})));
    let states = [false, true].map(|is_answered| ClaimProgress::of(&claims[0], is_answered).state);
    assert_eq!(states, [ClaimState::Growing, ClaimState::Failed]);
}

#[test]
fn a_correction_is_guarded_and_the_old_field_managers_come_back() {
    let managed = |name| json!({"metadata": {"managedFields": [{"manager": name}]}});
    let (old, new) = (
        set(managed("helm")),
        set(json!({"metadata": {"uid": "new"}, "spec": {"replicas": 1}})),
    );
    let patch = handover::correcting_patch(&old, &new, &handover::corrections(&old, &new));
    let expected = json!([
        {"op": "test", "path": "/metadata/uid", "value": "new"},
        {"op": "test", "path": "/metadata/generation", "value": 1},
        {"op": "add", "path": "/spec/replicas", "value": 2},
    ]);
    assert_eq!(json!(patch), expected);
    let own = set(managed(crate::object::keys::RESIZE_MANAGER));
    assert_eq!(
        handover::managers_to_restore(&old, &own),
        Some(json!([{"manager": "helm"}]))
    );
    assert_eq!(handover::managers_to_restore(&new, &own), Some(json!([{}])));
    assert_eq!(handover::managers_to_restore(&old, &new), None);
}
