//! `required`, `allowed` and `action`, and the kinds that a policy lists.

use serde_json::{Value, json};

use super::harness::Webhook;
use super::objects::*;

const TEAM: &str = "metadata.labels[team]";

fn requiring(more: &str) -> Webhook {
    Webhook::with_policy(&format!(
        "ownership: {{labels: {{team: {{from: [owner, namespace], required: true, allowed: [search, 'shop-.+']}}}}, {more}}}"
    ))
}

fn of(team: &str) -> Value {
    object("v1", "ConfigMap", "config").labelled("team", team)
}

#[test]
fn a_value_must_match_a_pattern_as_a_whole() {
    let webhook = requiring("");
    for team in ["search", "shop-eu"] {
        webhook.create(&of(team)).assert_silent();
    }
    for team in ["research", "searchers", "shop-", "Search"] {
        let reply = webhook.create(&of(team));
        reply.assert_refuses(TEAM, "(allowed: search, shop-.+)");
    }
}

#[test]
fn an_empty_value_does_not_satisfy_required() {
    let required = Webhook::with_policy("ownership: {labels: {team: {required: true}}}");
    required.create(&of("")).assert_refuses(TEAM, "is empty");
    let optional = Webhook::with_policy("ownership: {labels: {team: {from: [namespace]}}}");
    optional.create(&of("")).assert_silent();
}

#[test]
fn allowed_alone_does_not_require_the_label() {
    let webhook = Webhook::with_policy("ownership: {labels: {team: {allowed: [search]}}}");
    webhook.create(&pod()).assert_silent();
    webhook
        .create(&of("other"))
        .assert_refuses(TEAM, "is not allowed");
}

#[test]
fn under_warn_nothing_is_refused() {
    let webhook = requiring("action: warn");
    webhook.create(&pod()).assert_warns("is required");
    webhook.create(&of("")).assert_warns("is empty");
    webhook.create(&of("other")).assert_warns("is not allowed");
}

#[test]
fn an_update_is_refused_only_for_what_it_makes_worse() {
    let (webhook, bare) = (requiring(""), object("v1", "ConfigMap", "config"));
    for (old, new) in [
        (of("old"), of("old")),
        (of(""), of("")),
        (bare.clone(), of("")),
        (of("old"), of("search")),
    ] {
        let reply = webhook.update(&old, &new.with("data.key", "value"));
        assert!(reply.is_allowed(), "{reply:?}");
    }
    for (old, new) in [
        (of("old"), of("other")),
        (of("search"), of("")),
        (bare, of("other")),
    ] {
        assert_eq!(webhook.update(&old, &new).fields(), [TEAM]);
    }
}

#[test]
fn a_namespace_gives_no_value_that_is_not_allowed() {
    let webhook = requiring("").holding([namespace().labelled("team", "other")]);
    assert_eq!(webhook.admit(&pod()), pod());
    webhook
        .create(&pod())
        .assert_refuses(TEAM, "its namespace gives \"other\"");
}

#[test]
fn a_listed_kind_is_labelled_and_checked_and_no_other() {
    let webhook = requiring("kinds: [networkpolicies.networking.k8s.io]");
    let [listed, other] =
        ["NetworkPolicy", "Ingress"].map(|kind| object("networking.k8s.io/v1", kind, "web"));
    webhook.create(&listed).assert_refuses(TEAM, "is required");
    webhook.create(&other).assert_silent();

    let webhook = webhook.holding([namespace().labelled("team", "search")]);
    assert_eq!(webhook.admit(&listed), listed.labelled("team", "search"));
    assert_eq!(webhook.admit(&other), other);
}

#[test]
fn no_other_rule_looks_at_a_listed_kind() {
    let webhook = Webhook::with_policy("ownership: {kinds: [widgets.example.com]}");
    let widget = object("example.com/v1", "Widget", "one")
        .annotated(REQUEST, HOSTNAME)
        .with("spec.volumeClaimTemplates", [claim("data", "500m")]);
    webhook.create(&widget).assert_silent();
}

#[test]
fn a_value_in_a_template_is_judged_on_the_workload_and_ratchets() {
    let webhook = Webhook::with_policy(
        "{ownership: {labels: {team: {allowed: [search]}}}, volumeClaims: {action: 'off'}}",
    );
    let deployment = || object("apps/v1", "Deployment", "web");
    let cron_job = || object("batch/v1", "CronJob", "daily");
    let ephemeral = |claim| json!([{"name": "a", "ephemeral": {"volumeClaimTemplate": claim}}]);
    let holders: [(&str, &dyn Fn(Value) -> Value); 7] = [
        ("spec.template", &|it| {
            deployment().with("spec.template", it)
        }),
        ("spec.jobTemplate", &|it| {
            cron_job().with("spec.jobTemplate", it)
        }),
        ("spec.jobTemplate.spec.template", &|it| {
            cron_job().with("spec.jobTemplate.spec.template", it)
        }),
        ("spec.volumeClaimTemplates[0]", &|it| stateful_set([it])),
        (
            "spec.template.spec.volumes[0].ephemeral.volumeClaimTemplate",
            &|it| deployment().with("spec.template.spec.volumes", ephemeral(it)),
        ),
        ("spec.nodeSets[0].podTemplate", &|it| {
            elasticsearch([json!({"name": "hot", "podTemplate": it})])
        }),
        ("spec.storage.volumeClaimTemplate", &prometheus),
    ];
    for (template, holding) in holders {
        let field = format!("{template}.{TEAM}");
        let [good, bad, worse] =
            ["search", "ads", "other"].map(|team| holding(json!({}).labelled("team", team)));
        webhook.create(&good).assert_silent();
        webhook
            .create(&bad)
            .assert_refuses(&field, "\"ads\" is not allowed");
        webhook
            .update(&bad, &bad)
            .assert_warns("as before this update");
        webhook.update(&bad, &worse).assert_refuses(&field, "other");
        let audited = webhook.audit(&bad);
        assert_eq!(
            Vec::from_iter(audited.iter().map(|it| it.field.as_str())),
            [field]
        );
    }
}

#[test]
fn a_template_need_not_have_a_required_label_but_may_not_empty_it() {
    let with_labels = |labels| {
        let deployment = object("apps/v1", "Deployment", "web").labelled("team", "search");
        requiring("").create(&deployment.with("spec.template.metadata.labels", labels))
    };
    with_labels(json!({"app": "web"})).assert_silent();
    with_labels(json!({"team": ""})).assert_refuses(&format!("spec.template.{TEAM}"), "is empty");
}

#[test]
fn a_template_that_nothing_copies_is_not_judged() {
    let ignored =
        prometheus(json!({}).labelled("team", "ads")).with("spec.storage.emptyDir", json!({}));
    let workflow = object("argoproj.io/v1alpha1", "Workflow", "run").with(
        "spec.podMetadata.labels.team",
        "{{workflow.parameters.team}}",
    );
    for object in [ignored, workflow] {
        assert!(
            requiring("")
                .create(&object.labelled("team", "search"))
                .is_allowed()
        );
    }
}
