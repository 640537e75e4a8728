//! Warnings that reach kubectl above the API server's own refusal.

use serde_json::{Value, json};

use crate::support::api::path_of;
use crate::support::install::Install;
use crate::support::objects::*;
use crate::support::{assert_says, until};

#[test]
fn a_forbidden_update_is_explained_above_its_422_and_others_make_no_call() {
    let install = Install::new();
    let (api, namespace) = (&install.api, &install.namespace);
    let replica = install.serve_closed(&[]);
    let sized = |size| stateful_set(namespace, "db", &[claim("data", size)]);
    let apply = |how: &[&str], set: &Value| {
        install
            .plane()
            .kubectl(&[&["apply", "-f", "-"], how].concat(), &set.to_string())
    };
    for how in [&[][..], &["--server-side"]] {
        api.delete(&path_of(&sized("1Gi")));
        apply(how, &sized("1Gi")).succeeded();
        let command = format!("`doorward resize {namespace}/db data=2Gi`");
        assert_says(
            &apply(how, &sized("2Gi")).stderr,
            &[
                &command,
                "from 1Gi to 2Gi",
                "Forbidden: updates to statefulset spec",
            ],
        );
    }
    let path = path_of(&sized("1Gi"));
    for (change, field) in [
        (json!({"serviceName": "other"}), "spec.serviceName"),
        (
            json!({"podManagementPolicy": "Parallel"}),
            "spec.podManagementPolicy",
        ),
        (
            json!({"selector": {"matchExpressions": [{"key": "app", "operator": "Exists"}]}}),
            "spec.selector",
        ),
        (
            json!({"volumeClaimTemplates": null}),
            "spec.volumeClaimTemplates",
        ),
    ] {
        let reply = api.patch(&path, json!({"spec": change}));
        assert!(
            reply.code == 422 && reply.warnings.concat().contains(field),
            "{reply:?}"
        );
    }

    let calls = || replica.metric(r#"doorward_review_duration_seconds_count{stage="mutate"}"#);
    let before = calls();
    api.patch(&path, json!({"spec": {"replicas": 3}})).ok();
    apply(
        &["--server-side", "--force-conflicts"],
        &with(sized("1Gi"), json!({"spec": {"minReadySeconds": 1}})),
    )
    .succeeded();
    assert_eq!(calls(), before);

    drop(replica);
    let unexplained = api.patch(&path, json!({"spec": {"serviceName": "other"}}));
    assert!(
        unexplained.code == 422 && unexplained.warnings.is_empty(),
        "{unexplained:?}"
    );
}

#[test]
fn a_create_is_told_of_its_claims_and_its_class_even_if_it_needs_no_label() {
    let install = Install::new();
    let _replica = install.serve(&["--policy", &install.policy("ownership: {labels: {}}")]);
    let of = |spec| with(claim("data", "1Gi"), json!({"spec": spec}));
    let bare = with(
        of(json!({"storageClassName": "usaul"})),
        object("v1", "PersistentVolumeClaim", &install.namespace, "data"),
    );
    let set = |claim| stateful_set(&install.namespace, "db", &[claim]);
    for (object, words) in [
        (
            set(of(json!({"accessModes": ["RWO"]}))),
            "write ReadWriteOnce",
        ),
        (set(of(json!({"accessModes": null}))), "has no access modes"),
        (
            set(of(
                json!({"accessModes": ["ReadWriteOncePod", "ReadWriteMany"]}),
            )),
            "cannot stand beside",
        ),
        (set(of(json!({"volumeMode": "block"}))), "write Block"),
        (set(of(json!({"resources": null}))), "the size is missing"),
        (set(claim("data", "0")), "is not above zero"),
        (set(claim("Data", "1Gi")), "is not a valid name"),
        (
            set(of(
                json!({"selector": {"matchExpressions": [{"key": "a", "operator": "in", "values": ["b"]}]}}),
            )),
            "write In",
        ),
        (
            set(of(json!({"storageClassName": "usaul"}))),
            "did you mean",
        ),
        (bare, "did you mean"),
        (
            with(
                set(claim("data", "1Gi")),
                json!({"spec": {"template": {"spec": {"containers": [
                    {"name": "app", "image": "app", "volumeMounts": [{"name": "dtaa", "mountPath": "/data"}]},
                ]}}}}),
            ),
            "which nothing mounts",
        ),
    ] {
        until(
            words,
            || install.api.dry_run(&object),
            |reply| reply.warnings.concat().contains(words),
        );
    }
}
