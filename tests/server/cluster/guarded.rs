//! The mode `guarded`, with doorward alive and dead. `soundness` has its property test.

use serde_json::{Value, json};

use super::kinds::{install_with_catalog_crds, samples, serve_kinds_of, served_samples};
use crate::support::api::path_of;
use crate::support::http::Reply;
use crate::support::install::{Install, VALIDATING};
use crate::support::objects::*;
use crate::support::{assert_says, until};

/// The mistake that the failed entry is named for, or "" if the write passed.
#[track_caller]
fn mistake(reply: Reply) -> String {
    match reply.text.split_once("failed calling webhook \\\"") {
        Some((_, name)) => name.split('.').next().unwrap().to_owned(),
        None => {
            reply.ok();
            String::new()
        }
    }
}

/// Guarded under `policy`, and then dead. Returns its log.
fn dead_under(install: &Install, policy: &str) -> String {
    let replica = install.start(&[
        "--failure-mode",
        "guarded",
        "--policy",
        &install.policy(policy),
    ]);
    install.await_in_force("guarded");
    // By then the API server has loaded the entries.
    replica.await_cause(None);
    replica.await_self_checks(1);
    replica.log()
}

#[test]
fn alive_it_explains_once_and_dead_it_refuses_only_what_is_surely_wrong() {
    let install = Install::new();
    let (api, namespace) = (&install.api, install.namespace.as_str());
    let replica = install.serve(&[]);
    let set = |claims: &[Value]| stateful_set(namespace, "db", claims);
    let old = asking_for(set(&[claim("data", "500m")]), "billing/code");
    install.doorward(&["failure-mode", "guarded"]).succeeded();
    until(
        "the mode",
        || replica.metric(r#"doorward_failure_mode_guarded{state="in_force"}"#),
        |is| *is == 1.0,
    );
    replica.await_self_checks(1);
    let reviews = || replica.metric(r#"doorward_review_duration_seconds_count{stage="validate"}"#);
    let before = reviews();
    assert_says(
        &api.dry_run(&old).refusal(),
        &["write 500Mi", "is not exposed"],
    );
    assert_eq!(reviews(), before + 1.0);
    api.as_user("system:kube-controller-manager")
        .create(&old)
        .ok();
    drop(replica);

    let repeated = api.dry_run(&set(&[claim("data", "1Gi"), claim("data", "1Gi")]));
    let explained = install.doorward(&[
        "doctor",
        "--explain",
        repeated.json()["message"].as_str().unwrap(),
    ]);
    assert_says(
        &explained.stdout,
        &["claim name is repeated or missing", "doorward check"],
    );
    let tiny = stateful_set(namespace, "tiny", &[claim("data", "500m")]);
    assert_eq!(
        mistake(api.dry_run(&tiny)),
        "claim-size-is-missing-zero-or-a-fraction-of-a-byte"
    );
    assert_eq!(
        mistake(api.dry_run(&asking_for(good_stateful_set(namespace), ZONE))),
        ""
    );
    assert_eq!(mistake(api.dry_run(&bad_stateful_set("kube-system"))), "");

    let update = |change| mistake(api.patch(&format!("{}?dryRun=All", path_of(&old)), change));
    assert_eq!(
        update(
            json!({"spec": {"template": {"spec": {"containers": [{"name": "app", "image": "app:2"}]}}}})
        ),
        ""
    );
    assert_eq!(
        update(asking_for(json!({}), &format!("{ZONE}, billing/code"))),
        ""
    );
    assert_eq!(
        update(asking_for(json!({}), "billing/code,other")),
        "node-label-is-not-exposed"
    );

    assert_says(
        &install
            .doorward(&["failure-mode", "open"])
            .succeeded()
            .stdout,
        &["in force:   open"],
    );
    until("a write", || api.dry_run(&tiny), Reply::is_ok);
    let _replica = install.serve(&[]);
    until(
        "the guards' end",
        || api.get(VALIDATING).text.contains("is-surely-wrong"),
        |are_there| !are_there,
    );
}

#[test]
fn a_pod_meets_its_guard_only_if_doorward_has_not_labelled_it() {
    let install = Install::new();
    let api = &install.api;
    let nosy = asking_for(pod(&install.namespace, "nosy"), "billing/code");
    let copied = labelled(nosy.clone(), json!({"doorward.dev/created-by": "alice"}));
    let guard = "node-label-is-not-exposed";

    dead_under(&install, "ownership: {labels: {team: {from: [namespace]}}}");
    assert_eq!(mistake(api.dry_run(&copied)), guard);

    let replica = install.serve(&["--failure-mode", "guarded"]);
    until(
        "the new entries",
        || api.get(VALIDATING).text.contains("doorward.dev/created-by"),
        |are_there| *are_there,
    );
    replica.await_self_checks(1);
    for pod in [&nosy, &copied] {
        assert_says(&api.dry_run(pod).refusal(), &["is not exposed"]);
    }
    drop(replica);
    assert_eq!(mistake(api.dry_run(&nosy)), guard);
    assert_eq!(mistake(api.dry_run(&copied)), "");
}

#[test]
fn each_kind_of_the_catalog_is_guarded() {
    let (_turn, install) = install_with_catalog_crds();
    let all = served_samples(&install, Vec::new());
    dead_under(&install, "{}");
    let alice = install.api.as_user("alice");
    for sound in &all {
        assert_eq!(mistake(alice.dry_run(sound)), "", "{sound}");
        let requests = [
            vec![(String::new(), asking_for(sound.clone(), "secret"))],
            samples::annotated(sound, REQUEST, "secret"),
        ];
        for (broken, words) in [
            (samples::resized(sound, "1500m"), "a-fraction-of-a-byte"),
            (requests.concat(), "node-label-is-not-exposed"),
        ] {
            for (field, broken) in broken {
                assert!(
                    mistake(alice.dry_run(&broken)).contains(words),
                    "{field} in {broken}"
                );
            }
        }
    }

    // What holds no claim in the old version had no mistake that could excuse a new one.
    let with_storage = |api_version, kind, storage| {
        let object = object(api_version, kind, &install.namespace, "updated");
        with(object, json!({"spec": {"storage": storage}}))
    };
    let pool = |storage| with_storage("kafka.strimzi.io/v1", "KafkaNodePool", storage);
    let prometheus = |storage| with_storage("monitoring.coreos.com/v1", "Prometheus", storage);
    let volume = |size| json!({"id": 0, "type": "persistent-claim", "size": size});
    let jbod = |size| pool(json!({"type": "jbod", "volumes": [volume(size)]}));
    let tiny = json!({"volumeClaimTemplate": claim("data", "500m")});
    let empty = json!({"metadata": {}, "spec": {"resources": {}}, "status": {}});
    for (old, new, is_refused) in [
        (jbod("7Gi"), jbod("500m"), true),
        (jbod("500m"), jbod("500m"), false),
        (
            pool(json!({"type": "ephemeral"})),
            pool(volume("500m")),
            true,
        ),
        (
            prometheus(with(tiny.clone(), json!({"emptyDir": {}}))),
            prometheus(tiny.clone()),
            true,
        ),
        (
            prometheus(json!({"volumeClaimTemplate": empty})),
            prometheus(tiny),
            true,
        ),
    ] {
        let by_kubernetes = install.api.as_user("system:kube-controller-manager");
        let mut stored = by_kubernetes.create(&old).ok();
        stored["spec"] = new["spec"].clone();
        let found = mistake(alice.send("PUT", &path_of(&old), &stored));
        assert_eq!(found.starts_with("claim-size"), is_refused, "{old}");
        install.api.delete(&path_of(&old)).ok();
    }
}

#[test]
fn a_required_label_is_guarded_unless_it_has_a_source() {
    let install = Install::new();
    dead_under(
        &install,
        "exempt: {users: [restorer]}\n\
         ownership: {labels: {example.com/Team: {from: [owner, namespace, serviceAccount], required: true}, tier: {value: a, required: true}}}",
    );
    let (api, bare) = (
        &install.api,
        object("v1", "ConfigMap", &install.namespace, "config"),
    );
    assert_eq!(
        mistake(api.dry_run(&bare)),
        "required-label-example-com-team-is-missing"
    );
    let team = json!({"example.com/Team": "a"});
    let owner = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "uid": "1"}});
    for reply in [
        api.dry_run(&labelled(bare.clone(), team.clone())),
        api.dry_run(&object("v1", "ConfigMap", &api.namespace(team), "config")),
        api.dry_run(&owned_by(bare.clone(), &owner)),
        api.as_user("system:serviceaccount:ci:bot").dry_run(&bare),
        api.as_user("restorer").create(&bare),
        api.patch(&path_of(&bare), json!({"data": {"a": "b"}})),
    ] {
        reply.ok();
    }
}

#[test]
fn what_only_warns_is_not_guarded_and_neither_is_a_pattern_that_cel_reads_otherwise() {
    let install = Install::new();
    let log = dead_under(
        &install,
        "volumeClaims: {action: warn}\nnodeLabels: {exposed: ['rack/[a-z&&[^x]]+', '(?i)ZONE']}",
    );
    assert_says(&log, &["left out of the guard", "rack/[a-z&&[^x]]+"]);
    let asking = |keys| {
        mistake(
            install
                .api
                .dry_run(&asking_for(bad_stateful_set(&install.namespace), keys)),
        )
    };
    assert_eq!(["rack/a", "rack/x", "zone"].map(asking), [""; 3]);
    assert_eq!(asking("row/a"), "node-label-is-not-exposed");
}

#[test]
fn many_targets_fit_into_the_entries() {
    let install = Install::new();
    let targets = (0..31).map(|number| {
        let paths = ["hot", "cold"].map(|tier| format!("spec.{tier}{number}[].claims"));
        json!({"group": "many.example", "kind": format!("Kind{number}"), "resource": format!("kind{number}s"), "claimTemplates": paths})
    });
    let last = object("many.example/v1", "Kind30", &install.namespace, "a");
    serve_kinds_of(&install, std::slice::from_ref(&last));
    dead_under(
        &install,
        &json!({"catalog": [], "targets": Vec::from_iter(targets)}).to_string(),
    );
    let broken = with(
        last,
        json!({"spec": {"cold30": [{"claims": [claim("", "1Gi")]}]}}),
    );
    assert_eq!(
        mistake(install.api.dry_run(&broken)),
        "claim-name-is-repeated-or-missing"
    );
}

#[test]
fn with_nothing_to_refuse_it_is_guarded_all_the_same() {
    let install = Install::new();
    dead_under(
        &install,
        "{volumeClaims: {action: warn}, nodeLabels: {action: warn}}",
    );
    install
        .api
        .dry_run(&bad_stateful_set(&install.namespace))
        .ok();
}
