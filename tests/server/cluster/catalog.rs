//! The catalog behind the API server: its entries, its rights, and what it costs without CRDs.

use serde_json::{Value, json};

use super::kinds::{samples, serve_kinds_of, served_samples};
use crate::support::api::path_of;
use crate::support::install::{Install, VALIDATING};
use crate::support::objects::*;
use crate::support::until;

const ROLE: &str = "/apis/rbac.authorization.k8s.io/v1/clusterroles/doorward";

fn sample(install: &Install, api_version: &str, kind: &str, spec: Value) -> Value {
    let made = with(
        object(api_version, kind, &install.namespace, "db"),
        json!({"spec": spec}),
    );
    serve_kinds_of(install, std::slice::from_ref(&made));
    made
}

fn database(install: &Install) -> Value {
    sample(
        install,
        "postgresql.cnpg.io/v1",
        "Cluster",
        json!({"storage": {"size": "20Gi"}}),
    )
}

fn volume(install: &Install, name: &str, size: &str) -> Value {
    with(
        claim(name, size),
        object("v1", "PersistentVolumeClaim", &install.namespace, name),
    )
}

#[test]
fn each_kind_is_sent_from_its_first_object_on_and_costs_nothing_before() {
    let install = Install::apart().with_catalog();
    let replica = install.serve_closed(&[]);
    replica.await_self_checks(1);
    let asked = install.plane().requests_by_doorward().concat();
    for object in samples::all() {
        let group = object["apiVersion"]
            .as_str()
            .unwrap()
            .split('/')
            .next()
            .unwrap();
        assert!(
            !group.contains('.') || !asked.contains(group) && !replica.log().contains(group),
            "{group}"
        );
    }

    let all = served_samples(&install, Vec::new());
    let alice = install.api.as_user("alice");
    for sound in &all {
        let reply = alice.dry_run(sound);
        assert!(reply.is_ok() && reply.warnings.is_empty(), "{reply:?}");
        assert!(
            reply.json()["metadata"]
                .to_string()
                .contains("doorward.dev/created-by"),
            "{reply:?}"
        );
        for (field, broken) in [
            samples::resized(sound, "500m"),
            samples::annotated(sound, REQUEST, "secret"),
        ]
        .concat()
        {
            let reply = alice.dry_run(&broken);
            assert_eq!(
                reply.json()["details"]["causes"][0]["field"],
                field,
                "{reply:?}"
            );
        }
    }
}

#[test]
fn the_way_back_to_the_volumes_size_is_found_among_many_claims() {
    let install = Install::new();
    let (api, cluster) = (&install.api, database(&install));
    // More than a page of them come first.
    for name in (0..510)
        .map(|number| format!("another-{number}"))
        .chain(["db-1".to_owned()])
    {
        api.create(&volume(&install, &name, "10Gi")).ok();
    }
    let _replica =
        install.serve_closed(&["--policy", &install.policy("catalog: [cloudnative-pg]")]);
    api.create(&cluster).ok();
    let resize = |size| {
        api.patch(
            &format!("{}?dryRun=All", path_of(&cluster)),
            json!({"spec": {"storage": {"size": size}}}),
        )
    };
    until(
        "a refusal",
        || resize("5Gi"),
        |reply| reply.code == 403 && reply.text.contains("keep at least 10Gi"),
    );
    until(
        "the way back",
        || resize("10Gi"),
        |reply| reply.is_ok() && reply.warnings.is_empty(),
    );
}

#[test]
fn closed_and_dead_it_stops_no_controllers_claim_and_no_report_of_progress() {
    let install = Install::new();
    let api = &install.api;
    let workflow = sample(
        &install,
        "argoproj.io/v1alpha1",
        "Workflow",
        json!({"volumeClaimTemplates": [claim("work", "1Gi")]}),
    );
    let replica = install.serve_closed(&["--policy", &install.policy("catalog: [argo-workflows]")]);
    api.create(&workflow).ok();
    // Whatever doorward has a word about is sent.
    for (size, says) in [
        ("500m", "write 500Mi"),
        ("1M", "is only"),
        ("1048575", "is only"),
        ("1.1Gi", "whole number"),
    ] {
        let reply = api.dry_run(&volume(&install, "doubtful", size));
        assert!(format!("{reply:?}").contains(says), "{reply:?}");
    }
    until(
        "the closed entry",
        || install.entry(VALIDATING),
        |entry| entry["failurePolicy"] == "Fail",
    );
    drop(replica);

    until(
        "a failed call",
        || api.dry_run(&volume(&install, "doubtful", "500m")),
        |reply| reply.code == 500,
    );
    let plain = volume(&install, "plain", "10Gi");
    assert_eq!(api.dry_run(&plain).code, 500);
    let controller = "system:serviceaccount:kube-system:statefulset-controller";
    let controller = api.as_user(controller);
    controller.create(&plain).ok();
    let noted = json!({"metadata": {"annotations": {"driver.example/note": "a"}}});
    api.patch(&path_of(&plain), noted).ok();
    let update = |change| {
        api.patch(
            &path_of(&workflow),
            with(json!({"status": {"phase": "Running"}}), change),
        )
        .code
    };
    assert_eq!(
        update(json!({"spec": {"volumeClaimTemplates": [claim("work", "500m")]}})),
        500
    );
    assert_eq!(
        update(json!({"metadata": {"annotations": {REQUEST: "secret"}}})),
        500
    );
    assert_eq!(
        update(json!({"metadata": {"labels": {"phase": "Running"}}})),
        200
    );
}

#[test]
fn a_replica_with_older_rights_keeps_working_and_says_what_it_lacks() {
    let install = Install::new();
    let (api, cluster) = (&install.api, database(&install));
    let rights = api.get(ROLE).ok()["rules"].take();
    let mut older = rights.as_array().unwrap().clone();
    for resources in older
        .iter_mut()
        .map(|rule| rule["resources"].as_array_mut().unwrap())
    {
        resources.retain(|name| {
            !["clusters", "rabbitmqclusters", "persistentvolumeclaims"]
                .contains(&name.as_str().unwrap())
        });
    }
    older.retain(|rule| rule["resources"] != json!([]));
    api.patch(ROLE, json!({"rules": older})).ok();

    let policy = install.policy("catalog: [cloudnative-pg, rabbitmq]");
    let replica = install.serve_closed(&["--policy", &policy, "--timers", "resync=1s"]);
    let lack = "may not read persistentvolumeclaims, clusters.postgresql.cnpg.io, so";
    replica.await_log(lack);
    assert!(replica.diagnostics().to_string().contains(lack));
    let doctor = install.doorward(&["doctor"]).succeeded().stdout;
    assert!(doctor.contains(lack), "{doctor}");

    let stored = api.create(&cluster).ok();
    let resize = |size| {
        api.patch(
            &path_of(&cluster),
            json!({"spec": {"storage": {"size": size}}}),
        )
    };
    assert_eq!(resize("500m").code, 403);
    let shrunk = resize("10Gi");
    assert!(
        shrunk.is_ok() && shrunk.warnings.concat().contains("may not read"),
        "{shrunk:?}"
    );
    let requiring = json!({"metadata": {"labels": {"doorward.dev/require-node-labels": "true"}}});
    api.patch(
        &format!("/api/v1/namespaces/{}", install.namespace),
        requiring,
    )
    .ok();
    let pod = api
        .create(&owned_by(pod(&install.namespace, "db-1"), &stored))
        .ok();
    // Its owner may ask for node labels, which the namespace requires.
    let refusal = api.bind(&pod, "any").refusal();
    assert!(refusal.contains("may not read clusters"), "{refusal}");

    api.patch(ROLE, json!({"rules": rights})).ok();
    replica.await_log("may now read all its targets");
}
