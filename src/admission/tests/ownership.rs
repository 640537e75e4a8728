//! `ownership`

use serde_json::{Value, json};

use super::harness::Webhook;
use super::objects::*;

const CREATED_BY: &str = "doorward.dev/created-by";
const MANAGED_BY: &str = "doorward.dev/managed-by";
const PART_OF: &str = "doorward.dev/part-of";
const OPERATOR: &str = "system:serviceaccount:elastic-system:elastic-operator";
const CONTROLLER: &str = "system:serviceaccount:kube-system:statefulset-controller";
const STANDARD_LABELS: &str = include_str!("../../../examples/standard-labels-policy.yaml");
const TEAM_IS_REQUIRED: &str =
    "ownership: {labels: {team: {from: [owner, namespace], required: true}}}";

fn labels(webhook: &Webhook, object: &Value) -> Value {
    webhook.admit(object)["metadata"]["labels"].take()
}

fn replica_set() -> Value {
    object("apps/v1", "ReplicaSet", "web")
}

#[test]
fn labels_are_added_whether_the_map_was_absent_empty_or_filled() {
    let plain = stateful_set([claim("data", "1Gi")])
        .with("spec.selector.matchLabels.app", "db")
        .with("spec.template.metadata.labels.app", "db");
    let with = |labels| plain.clone().with("metadata.labels", labels);
    for object in [
        plain.clone(),
        with(json!(null)),
        with(json!({})),
        with(json!({"app": "db"})),
    ] {
        assert_eq!(
            Webhook::default().admit(&object),
            object.labelled(CREATED_BY, "alice")
        );
    }
    Webhook::default()
        .mutate(&plain.labelled(CREATED_BY, "bob"))
        .assert_silent();
}

#[test]
fn each_kind_of_user_gives_its_own_labels() {
    let by = |user| labels(&Webhook::default().called_by(user), &pod());
    assert_eq!(by("alice"), json!({CREATED_BY: "alice"}));
    assert_eq!(by(OPERATOR)[MANAGED_BY], "elastic-operator");
    assert_eq!(
        by("system:serviceaccount:kube-system:cilium")[MANAGED_BY],
        "cilium"
    );
    for user in [
        CONTROLLER,
        "system:kube-controller-manager",
        "system:node:n1",
        "",
    ] {
        assert_eq!(by(user), json!(null), "{user}");
    }
}

#[test]
fn secrets_are_labelled_only_if_the_policy_says_so() {
    let is_labelled = |policy, api_version, kind| {
        labels(
            &Webhook::with_policy(policy),
            &object(api_version, kind, "a"),
        )
        .is_object()
    };
    for kind in [
        "Service",
        "ConfigMap",
        "PersistentVolumeClaim",
        "ServiceAccount",
    ] {
        assert!(is_labelled("", "v1", kind), "{kind}");
    }
    assert!(is_labelled("", "policy/v1", "PodDisruptionBudget"));
    assert!(!is_labelled("", "serving.knative.dev/v1", "Service"));
    assert!(!is_labelled("", "v1", "Secret"));
    assert!(is_labelled("ownership: {secrets: true}", "v1", "Secret"));
}

#[test]
fn the_nearest_owner_with_a_value_wins_and_then_the_namespace() {
    let deployment = object("apps/v1", "Deployment", "web")
        .labelled(CREATED_BY, "bob")
        .labelled(MANAGED_BY, "argo");
    let set = replica_set()
        .owned_by(&deployment)
        .labelled(MANAGED_BY, "flux")
        .labelled(PART_OF, "");
    let pod = pod().owned_by(&set);
    let webhook = Webhook::default().called_by(CONTROLLER).holding([
        deployment,
        set,
        namespace().labelled(PART_OF, "shop"),
    ]);
    assert_eq!(
        labels(&webhook, &pod),
        json!({CREATED_BY: "bob", MANAGED_BY: "flux", PART_OF: "shop"})
    );
}

#[test]
fn a_chain_that_cannot_be_followed_ends_in_a_warning() {
    let (webhook, pod) = (
        Webhook::default().called_by(CONTROLLER),
        pod().owned_by(&replica_set()),
    );
    let namesake = replica_set()
        .with("metadata.uid", "other")
        .labelled(CREATED_BY, "bob");
    let other = object("apps/v1", "Deployment", "web").owned_by(&replica_set());
    let link = |n: u8| object("example.com/v1", "Link", &n.to_string());
    let long_chain = (0..20).map(|n| link(n).owned_by(&link(n + 1)));
    for (webhook, words) in [
        (
            webhook.clone().holding([namesake]),
            "was not found with the UID",
        ),
        (
            webhook
                .clone()
                .holding([replica_set().owned_by(&other), other]),
            "ownership cycle",
        ),
        (
            webhook
                .clone()
                .holding([replica_set().owned_by(&link(0))])
                .holding(long_chain),
            "more than 16 owners away",
        ),
        (
            webhook.forbidden_to_read("ReplicaSet"),
            "give doorward that right",
        ),
    ] {
        let reply = webhook.mutate(&pod);
        reply.assert_warns(words);
        assert_eq!((reply.warnings().len(), reply.patch().len()), (1, 0));
    }
}

#[test]
fn a_key_that_the_owners_selector_names_is_never_added() {
    let expression = json!({"key": "app.kubernetes.io/part-of", "operator": "DoesNotExist"});
    let picky = replica_set().with("spec.selector.matchExpressions", [expression]);
    let (webhook, pod) = (
        Webhook::with_policy(STANDARD_LABELS).called_by(CONTROLLER),
        pod().owned_by(&picky),
    );
    assert_eq!(
        labels(&webhook.clone().holding([replica_set()]), &pod),
        json!({"app.kubernetes.io/part-of": "unassigned"})
    );
    assert_eq!(labels(&webhook.clone().holding([picky]), &pod), json!(null));
    assert_eq!(
        labels(&webhook.forbidden_to_read("ReplicaSet"), &pod),
        json!(null)
    );
}

#[test]
fn what_an_operator_makes_says_who_manages_it_and_what_it_is_part_of() {
    let webhook = Webhook::with_policy(STANDARD_LABELS);
    let search =
        webhook.admit(&elasticsearch(json!([])).labelled("app.kubernetes.io/part-of", "catalog"));
    let operator = webhook.holding([search.clone()]).called_by(OPERATOR);
    let set = operator.admit(&stateful_set(json!([])).owned_by(&search));
    let expected = json!({
        "app.kubernetes.io/managed-by": "elastic-operator", "app.kubernetes.io/part-of": "catalog", CREATED_BY: "alice",
    });
    assert_eq!(
        labels(&operator, &object("v1", "Secret", "a").owned_by(&search)),
        expected
    );
    assert_eq!(
        labels(
            &operator.holding([set.clone()]).called_by(CONTROLLER),
            &pod().owned_by(&set)
        ),
        expected
    );
}

#[test]
fn a_claim_inherits_from_the_stateful_set_that_selects_it() {
    let set = |name: &str, template| {
        stateful_set([claim(template, "1Gi")])
            .with("metadata.name", name)
            .with("spec.selector.matchLabels.app", name)
            .labelled(PART_OF, name)
    };
    // Both would name a claim `a-b-c-0`.
    let webhook = Webhook::default().holding([set("b-c", "a"), set("c", "a-b")]);
    let part_of = |webhook: &Webhook, name, app| {
        labels(
            webhook,
            &object("v1", "PersistentVolumeClaim", name).labelled("app", app),
        )[PART_OF]
            .take()
    };
    assert_eq!(part_of(&webhook, "a-b-c-0", "b-c"), "b-c");
    assert_eq!(part_of(&webhook, "a-b-c-12", "c"), "c");
    for (name, app) in [
        ("a-b-c-0", "other"),
        ("a-b-c-x", "c"),
        ("logs-c-0", "c"),
        ("-", "c"),
    ] {
        assert_eq!(part_of(&webhook, name, app), json!(null), "{name}");
    }
}

#[test]
fn a_claims_unreadable_stateful_set_warns() {
    let claim = object("v1", "PersistentVolumeClaim", "data-db-0").labelled("app", "db");
    let webhook = Webhook::default().forbidden_to_read("StatefulSet");
    assert!(webhook.mutate(&claim).warnings().is_empty());
    webhook
        .called_by(CONTROLLER)
        .mutate(&claim)
        .assert_warns("StatefulSet \"db\" could not be read");
}

#[test]
fn an_overlong_claim_name_is_not_looked_up() {
    let claim = object("v1", "PersistentVolumeClaim", &("a-".repeat(200) + "0"));
    let webhook = Webhook::default().forbidden_to_read("StatefulSet");
    webhook.called_by(CONTROLLER).mutate(&claim).assert_silent();
}

#[test]
fn a_required_label_is_refused_only_where_somebody_can_add_it() {
    let webhook = Webhook::with_policy(TEAM_IS_REQUIRED);
    webhook.create(&pod()).assert_refuses(
        "metadata.labels[team]",
        "on this object or on its namespace",
    );
    webhook
        .update(&pod(), &pod())
        .assert_warns("as before this update");
    webhook
        .clone()
        .called_by(CONTROLLER)
        .create(&pod())
        .assert_silent();
    webhook
        .clone()
        .forbidden_to_read("Namespace")
        .create(&pod())
        .assert_warns("could not be read");

    let webhook = webhook.holding([namespace().labelled("team", "search")]);
    webhook.create(&webhook.admit(&pod())).assert_silent();
}

#[test]
fn an_update_only_puts_back_protected_labels() {
    let webhook =
        Webhook::with_policy(TEAM_IS_REQUIRED).holding([namespace().labelled("team", "other")]);
    let protected = pod().labelled("team", "search").labelled(CREATED_BY, "bob");
    let old = protected.clone().labelled("app", "web");
    let reply = webhook.mutate_update(&old, &pod());
    reply.assert_warns("the label \"doorward.dev/created-by\", so \"bob\" was put back");
    assert_eq!(reply.applied_to(&pod()), protected);

    webhook
        .mutate_update(&old, &protected.labelled("team", "ads"))
        .assert_silent();
    webhook.mutate_update(&pod(), &pod()).assert_silent();
    webhook
        .mutate_update(
            &old.with("metadata.deletionTimestamp", "2026-01-01T00:00:00Z"),
            &pod().with("metadata.deletionTimestamp", "2026-01-01T00:00:00Z"),
        )
        .assert_silent();
}

#[test]
fn an_old_object_is_not_sent_to_its_namespace_for_a_label() {
    let webhook = Webhook::with_policy(TEAM_IS_REQUIRED);
    for (webhook, fix) in [
        (webhook.clone(), "; set it on this object"),
        (
            webhook.holding([namespace().labelled("team", "search")]),
            "on this object; a new one would get \"search\"",
        ),
    ] {
        let reply = webhook.update(&pod(), &pod());
        assert!(reply.warnings()[0].ends_with(fix), "{reply:?}");
    }
}

#[test]
fn a_job_that_takes_its_templates_labels_holds_doorwards_for_its_pods() {
    let webhook =
        Webhook::with_policy(TEAM_IS_REQUIRED).holding([namespace().labelled("team", "search")]);
    let plain = object("batch/v1", "Job", "report");
    let job = webhook.admit(&plain);
    assert_eq!(job, plain.annotated("doorward.dev/labels", "team=search"));
    webhook.create(&job).assert_silent();
    webhook.mutate(&job).assert_silent();

    // Anybody may write the annotation, and an invalid label would keep the Pods from being created.
    for (held, inherited) in [
        ("team=ads", json!({"team": "ads"})),
        ("team=not valid", json!(null)),
    ] {
        let job = job.clone().annotated("doorward.dev/labels", held);
        let controller = Webhook::with_policy(TEAM_IS_REQUIRED)
            .called_by(CONTROLLER)
            .holding([job.clone()]);
        assert_eq!(labels(&controller, &pod().owned_by(&job)), inherited);
    }
}

#[test]
fn no_owner_that_is_read_too_late_leaves_the_label_to_the_creator() {
    let policy = "ownership: {labels: {by: {from: [owner, creator], required: true}}}";
    for (api_version, kind) in [
        ("apps/v1", "ReplicaSet"),
        ("v1", "ConfigMap"),
        ("tekton.dev/v1", "TaskRun"),
    ] {
        let webhook = Webhook::with_policy(policy).too_slow_to_read(kind);
        let child = pod().owned_by(&object(api_version, kind, "parent"));
        assert_eq!(webhook.admit(&child), child, "{kind}");
        assert!(webhook.create(&child).is_allowed(), "{kind}");
    }
}
