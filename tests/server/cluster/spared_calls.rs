//! Writes that the API server does not send, so that they pass even closed and dead.

use serde_json::{Value, json};

use super::kinds::{install_with_catalog_crds, serve_kinds_of, served_samples};
use crate::support::api::path_of;
use crate::support::http::Reply;
use crate::support::install::Install;
use crate::support::objects::*;
use crate::support::replica::Replica;
use crate::support::{assert_says, until};

/// To `/mutate` and to `/validate`.
fn calls_for(replica: &Replica, write: impl FnOnce() -> Reply) -> ([f64; 2], Reply) {
    let calls = || {
        ["mutate", "validate"].map(|stage| {
            replica.metric(&format!(
                r#"doorward_review_duration_seconds_count{{stage="{stage}"}}"#
            ))
        })
    };
    let (before, reply, after) = (calls(), write(), calls());
    ([0, 1].map(|stage| after[stage] - before[stage]), reply)
}

/// With a new image and a new variable in each container, and a restart of each pod template.
fn rolled_out(value: &mut Value) {
    if value.get("image").is_some() {
        value["image"] = json!("app:2");
        value["env"] = json!([{"name": "NEW", "value": "a"}]);
    } else if value.get("note").is_some() {
        value["kubectl.kubernetes.io/restartedAt"] = json!("now");
    }
    match value {
        // A map with keys of the user's own is compared as a whole.
        Value::Object(map) if map.contains_key("storages") => {}
        Value::Object(map) => map.values_mut().for_each(rolled_out),
        Value::Array(items) => items.iter_mut().for_each(rolled_out),
        _ => {}
    }
}

#[test]
fn closed_and_dead_it_stops_no_rollout_of_any_kind() {
    let (_turn, install) = install_with_catalog_crds();
    let all = served_samples(&install, Vec::new());
    drop(install.serve_closed(&["--policy", &install.policy("exempt: {users: [restorer]}")]));
    let api = &install.api;
    for sample in all {
        // Not even an old violation is a reason for a call.
        let mut object = api
            .as_user("restorer")
            .create(&asking_for(sample.clone(), "secret"))
            .ok();
        let kind = sample["kind"].as_str().unwrap();
        if !["Pod", "Job"].contains(&kind) {
            rolled_out(&mut object["spec"]);
        }
        let object = with(
            object,
            json!({"metadata": {"annotations": {"release": "2"}}, "spec": {"version": "2"}}),
        );
        let path = path_of(&sample);
        assert_eq!(api.send("PUT", &path, &object).code, 200, "{object}");
        assert_eq!(
            api.patch(&path, asking_for(json!({}), "other")).code,
            500,
            "{kind}"
        );
        api.delete(&path).ok();
    }
}

#[test]
fn an_operator_that_is_installed_later_is_spared_calls_once_its_crd_is_noticed() {
    let install = Install::new();
    let policy = install.policy("catalog: [zalando-postgres]");
    let replica = install.serve_closed(&["--policy", &policy, "--timers", "resync=1s"]);
    let database = with(
        object("acid.zalan.do/v1", "postgresql", &install.namespace, "db"),
        json!({"spec": {"volume": {"size": "1Gi"}}}),
    );
    serve_kinds_of(&install, std::slice::from_ref(&database));
    let path = path_of(&install.api.create(&database).ok()) + "?dryRun=All";
    let update =
        |spec: Value| calls_for(&replica, || install.api.patch(&path, json!({"spec": spec})));
    until(
        "an update without a call",
        || update(json!({"dockerImage": "new"})),
        |(calls, reply)| *calls == [0.0, 0.0] && reply.is_ok(),
    );
    let (_, broken) = update(json!({"volume": {"size": "500m"}}));
    assert_says(&broken.refusal(), &["write 500Mi"]);
}

#[test]
fn an_apply_of_a_new_image_makes_no_call_but_one_of_a_misspelt_field_does() {
    let install = Install::new();
    let replica = install.serve_closed(&[]);
    let apply = |object: &Value| {
        install.plane().kubectl(
            &["apply", "--validate=false", "-f", "-"],
            &object.to_string(),
        )
    };
    let mut set = good_stateful_set(&install.namespace);
    apply(&set).succeeded();
    rolled_out(&mut set);
    set["spec"]["replicas"] = json!(3);
    let (calls, _) = calls_for(&replica, || {
        apply(&set).succeeded();
        install.api.get(&path_of(&set))
    });
    assert_eq!(calls, [0.0, 0.0]);
    set["spec"]["volumeClaimTemplates"][0]["spec"]["storage-class"] = json!("fast");
    assert_says(&apply(&set).stderr, &["unknown field \"storage-class\""]);
}

#[test]
fn an_update_is_sent_for_what_stands_beside_the_claims() {
    let install = Install::new();
    let search = |pod: Value| {
        let spec = json!({"nodeSets": [{"name": "hot", "podTemplate": {"spec": pod}}]});
        with(
            object(
                "elasticsearch.k8s.elastic.co/v1",
                "Elasticsearch",
                &install.namespace,
                "logs",
            ),
            json!({"spec": spec}),
        )
    };
    serve_kinds_of(&install, &[search(json!({}))]);
    let _replica = install.serve(&["--policy", &install.policy("catalog: [eck]")]);
    let scratch =
        json!({"name": "scratch", "ephemeral": {"volumeClaimTemplate": claim("a", "100m")}});
    for (old, new, says) in [
        (
            json!({}),
            json!({"volumes": [{"name": "elasticsearch-data", "emptyDir": {}}]}),
            "cannot be removed",
        ),
        (
            json!({"volumes": [with(scratch.clone(), json!({"emptyDir": {}}))]}),
            json!({"volumes": [scratch]}),
            "write 100Mi",
        ),
        (
            json!({"volumeClaimTemplates": []}),
            json!({"volumeClaimTemplates": [claim("a", "1Gi")]}),
            "no volume is made",
        ),
    ] {
        let path = path_of(&install.api.create(&search(old)).ok());
        assert_says(&install.api.patch(&path, search(new)).refusal(), &[says]);
        install.api.delete(&path).ok();
    }
}

#[test]
fn a_new_stateful_set_gets_each_warning_once() {
    let install = Install::new();
    let replica = install.serve(&[]);
    let claim = with(
        claim("data", "1Gi"),
        json!({"spec": {"storageClassName": "usaul"}}),
    );
    let set = stateful_set(&install.namespace, "db", &[claim]);
    let (calls, reply) = calls_for(&replica, || install.api.dry_run(&set));
    assert_eq!((calls, reply.warnings.len()), ([1.0, 1.0], 2));
    assert_says(
        &reply.warnings.concat(),
        &["did you mean", "no container mounts"],
    );
}

#[test]
fn each_of_many_targets_keeps_its_own_conditions() {
    let install = Install::new();
    let targets = (0..100).map(|number| {
        json!({"group": "many.example", "kind": format!("Kind{number}"), "resource": format!("kind{number}s"),
               "claimTemplates": [format!("spec.claims{number}")], "podTemplates": [format!("spec.pod{number}")]})
    });
    let policy = json!({"catalog": [], "targets": Vec::from_iter(targets)});
    let last = object("many.example/v1", "Kind99", &install.namespace, "a");
    serve_kinds_of(&install, std::slice::from_ref(&last));
    drop(install.serve_closed(&["--policy", &install.policy(&policy.to_string())]));
    let code = |field: &str| {
        install
            .api
            .dry_run(&with(
                last.clone(),
                json!({"spec": {field: [claim("data", "1Gi")]}}),
            ))
            .code
    };
    assert_eq!(["claims99", "claims98"].map(code), [500, 201]);
}

#[test]
fn a_binding_outside_the_policys_namespaces_makes_no_call_and_a_request_there_is_warned_of() {
    let install = Install::new();
    let (api, named) = (&install.api, &install.namespace);
    let requiring = api.namespace(json!({"doorward.dev/require-node-labels": "true"}));
    let replica = install.serve(&[
        "--policy",
        &install.policy(&format!("nodeLabels: {{namespaces: [{named}]}}")),
    ]);
    api.create(&labelled(
        object("v1", "Node", "", "limited"),
        json!({ZONE: "a"}),
    ))
    .ok();
    for (namespace, is_delivered) in [
        (named, true),
        (&requiring, true),
        (&api.namespace(json!({})), false),
    ] {
        let created = api.create(&asking_for(pod(namespace, "web"), ZONE));
        assert_eq!(
            created.warnings.concat().contains("nodeLabels.namespaces"),
            !is_delivered
        );
        let (calls, _) = calls_for(&replica, || api.bind(&created.ok(), "limited"));
        let zone = api.get(&path_of(&created.ok())).ok()["metadata"]["annotations"][ZONE].take();
        assert_eq!((calls[0] == 1.0, zone == "a"), (is_delivered, is_delivered));
    }
}
