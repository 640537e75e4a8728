//! Who is judged: it depends on who asks, and never on the owner that an object names.

use serde_json::{Value, json};

use crate::support::api::{Api, path_of};
use crate::support::http::Reply;
use crate::support::install::Install;
use crate::support::objects::*;
use crate::support::{assert_says, until};

const RBAC: &str = "rbac.authorization.k8s.io/v1";
const POLICY: &str = "
ownership: {labels: {team: {from: [owner], required: true}}}
targets: [{group: db.example, kind: Redis, resource: redis}]";

/// Binds a ClusterRole to `user`: in `namespace`, or everywhere if that is empty.
fn bind(api: &Api, role: &str, user: &str, namespace: &str) {
    let kind = if namespace.is_empty() {
        "ClusterRoleBinding"
    } else {
        "RoleBinding"
    };
    let binding = json!({"roleRef": {"kind": "ClusterRole", "name": role}, "subjects": [{"kind": "User", "name": user}]});
    api.create(&with(
        object(RBAC, kind, namespace, &format!("{role}-{user}")),
        binding,
    ))
    .ok();
}

fn role(name: &str, rules: Value) -> Value {
    with(
        object(RBAC, "ClusterRole", "", name),
        json!({"rules": rules}),
    )
}

fn owner(api_version: &str, kind: &str) -> Value {
    with(
        object(api_version, kind, "", "kube-root-ca.crt"),
        json!({"metadata": {"uid": "1234"}}),
    )
}

#[test]
fn people_and_accounts_that_may_edit_are_judged_whatever_owner_they_name() {
    let install = Install::with_controllers();
    let (api, namespace) = (&install.api, install.namespace.as_str());
    // As cert-manager and Argo Rollouts do.
    let status = json!([{"apiGroups": ["certs.example"], "resources": ["certificates/status"], "verbs": ["update", "patch"]}]);
    let aggregated = json!({"rbac.authorization.k8s.io/aggregate-to-edit": "true"});
    api.create(&labelled(role("certs", status), aggregated))
        .ok();
    let _replica = install.serve_closed(&["--policy", &install.policy(POLICY)]);

    let mut authors = vec![api.clone()];
    for (user, role) in [
        ("alice", "edit"),
        ("system:serviceaccount:ci:editor", "edit"),
        ("system:serviceaccount:ci:owner", "admin"),
    ] {
        bind(api, role, user, namespace);
        let can_i = ["auth", "can-i", "--list", "--as", user, "-n", namespace];
        until(
            "the rights",
            || install.plane().kubectl(&can_i, "").stdout,
            |rights| rights.contains("certs.example"),
        );
        authors.push(api.with_own_rights(user));
    }
    for author in authors {
        for owner in [
            owner("v1", "ConfigMap"),
            owner("made-up.example/v1", "Thing"),
            owner("certs.example/v1", "Certificate"),
            with(
                owner("apps/v1", "Deployment"),
                json!({"metadata": {"name": "%zz"}}),
            ),
        ] {
            let refusal = author
                .dry_run(&owned_by(bad_stateful_set(namespace), &owner))
                .refusal();
            assert_says(&refusal, &["500m", "is repeated", "metadata.labels[team]"]);
        }
    }

    let template = asking_for(pod_template("legacy"), "billing/code");
    let legacy = with(
        object("v1", "ReplicationController", namespace, "legacy"),
        json!({"spec": {"template": template}}),
    );
    assert_says(&api.dry_run(&legacy).refusal(), &["billing/code"]);
}

#[test]
fn closed_and_dead_operators_still_make_pods_and_network_plugins_annotate_them() {
    let install = Install::new().with_catalog();
    let (api, namespace) = (&install.api, install.namespace.as_str());
    drop(install.serve_closed(&["--policy", &install.policy(POLICY)]));
    let pods = json!({"apiGroups": [""], "resources": ["pods"], "verbs": ["create", "patch"]});

    for (name, kind, plural, verb, scope) in [
        ("a", "Cluster", "clusters", "update", ""),
        ("b", "Prometheus", "prometheuses", "patch", ""),
        ("c", "Gateway", "gateways", "update", namespace),
        ("d", "Registry", "registries", "patch", namespace),
        ("e", "Redis", "redis", "update", namespace),
    ] {
        let status = json!({"apiGroups": ["db.example"], "resources": [format!("{plural}/status")], "verbs": [verb]});
        api.create(&role(name, json!([pods, status]))).ok();
        let account = format!("system:serviceaccount:operators:{name}");
        bind(api, name, &account, scope);
        let (operator, pod) = (
            api.with_own_rights(&account),
            asking_for(pod(namespace, name), ZONE),
        );
        let own = owned_by(pod.clone(), &owner("db.example/v1", kind));
        until(kind, || operator.create(&own), Reply::is_ok);
        for not_its_own in [owned_by(pod.clone(), &owner("db.example/v1", "Other")), pod] {
            assert_says(
                &operator.dry_run(&not_its_own).text,
                &["failed calling webhook"],
            );
        }
    }

    let (plugin, path) = (
        api.as_user("system:serviceaccount:network:cni"),
        path_of(&pod(namespace, "a")),
    );
    plugin
        .patch(
            &path,
            json!({"metadata": {"annotations": {"network-status": "up"}}}),
        )
        .ok();
    assert_eq!(
        api.patch(&path, asking_for(json!({}), "billing/code")).code,
        500
    );
}

#[test]
fn one_call_checks_a_pods_update_and_puts_its_labels_back_but_never_refuses_its_operator() {
    let install = Install::new();
    let (api, namespace) = (&install.api, install.namespace.as_str());
    let replica = install.serve(&[]);
    let account = format!("system:serviceaccount:{namespace}:operator");
    let rights = json!([{"apiGroups": ["", "db.example"], "resources": ["pods", "clusters/status"], "verbs": ["patch"]}]);
    api.create(&role(namespace, rights)).ok();
    bind(api, namespace, &account, namespace);
    let (operator, alice) = (api.with_own_rights(&account), api.as_user("alice"));
    let pod = owned_by(pod(namespace, "a"), &owner("db.example/v1", "Cluster"));
    let labels = alice.create(&pod).ok()["metadata"]["labels"].take();
    assert_eq!(labels["doorward.dev/created-by"], "alice");

    let path = format!("{}?dryRun=All", path_of(&pod));
    let drops = json!({"metadata": {"labels": {"doorward.dev/created-by": null}}});
    let asks = asking_for(json!({}), "billing/code");
    let both = asking_for(drops.clone(), "billing/code");
    let validations =
        || replica.metric(r#"doorward_review_duration_seconds_count{stage="validate"}"#);
    until(
        "the rights",
        || operator.patch(&path, json!({})),
        Reply::is_ok,
    );
    let before = validations();
    assert_eq!(alice.patch(&path, drops).ok()["metadata"]["labels"], labels);
    for change in [asks, both] {
        assert_says(
            &alice.patch(&path, change.clone()).refusal(),
            &["billing/code"],
        );
        assert_eq!(
            operator.patch(&path, change).ok()["metadata"]["labels"],
            labels
        );
    }
    assert_eq!(validations(), before);
}

#[test]
fn audit_warns_about_what_hides_behind_an_owner() {
    let install = Install::new();
    let (api, namespace) = (&install.api, install.namespace.as_str());
    let config = api
        .create(&object("v1", "ConfigMap", namespace, "config"))
        .ok();
    api.create(&owned_by(bad_stateful_set(namespace), &config))
        .ok();
    let audited = install
        .doorward(&["audit", "--only", namespace])
        .succeeded();
    assert_says(
        &audited.stdout,
        &[
            "warning: StatefulSet",
            "500m",
            "its owner, ConfigMap \"config\"",
        ],
    );
}

#[test]
fn an_autoscaled_elasticsearch_takes_its_autoscalers_sizes_and_its_manifest_again() {
    let install = Install::new();
    let (api, namespace) = (&install.api, install.namespace.as_str());
    let _replica = install.serve(&["--policy", &install.policy("catalog: [eck]")]);
    let create = |api_version: &str, kind: &str, plural: &str, spec: Value| {
        let (group, version) = api_version.split_once('/').unwrap();
        api.create(&crd(group, version, kind, plural, None)).ok();
        let object = with(object(api_version, kind, namespace, "logs"), spec);
        until(kind, || api.create(&object), Reply::is_ok).ok()
    };
    let in_git = json!({"spec": {"nodeSets": [{"name": "hot"}]}});
    let sized = |size| json!({"spec": {"nodeSets": [{"name": "hot", "volumeClaimTemplates": [claim("elasticsearch-data", size)]}]}});
    let path = path_of(&create(
        "elasticsearch.k8s.elastic.co/v1",
        "Elasticsearch",
        "elasticsearches",
        in_git.clone(),
    ));
    assert_says(
        &api.patch(&path, sized("512Mi")).refusal(),
        &["cannot shrink"],
    );

    let target = json!({"spec": {"elasticsearchRef": {"name": "logs"}}});
    create(
        "autoscaling.k8s.elastic.co/v1alpha1",
        "ElasticsearchAutoscaler",
        "elasticsearchautoscalers",
        target,
    );
    for spec in [sized("8Gi"), sized("512Mi"), sized("4Gi"), in_git] {
        let reply = api.patch(&path, spec);
        assert!(reply.is_ok() && reply.warnings.is_empty(), "{reply:?}");
    }
}
