//! What people see when they write.

use serde_json::{Value, json};

use crate::support::api::path_of;
use crate::support::http::Reply;
use crate::support::install::Install;
use crate::support::objects::*;
use crate::support::{assert_says, in_project, until};

#[test]
fn only_exposed_node_labels_are_admitted() {
    let install = Install::new();
    let _replica = install.serve(&[]);
    let asking = |keys| {
        install.api.dry_run(&asking_for(
            workload("Deployment", &install.namespace, "web"),
            keys,
        ))
    };
    assert_says(
        &asking("kubernetes.io/hostname").refusal(),
        &["[node-labels]", REQUEST, "kubernetes.io/hostname"],
    );
    asking(ZONE).ok();
}

#[test]
fn kubectl_prints_every_finding_of_the_bad_example_and_the_good_one_is_labelled() {
    let install = Install::new().with_catalog();
    let _replica = install.serve(&[]);
    let apply = |name: &str| {
        install.plane().kubectl(
            &[
                "apply",
                "-n",
                &install.namespace,
                "-o",
                "json",
                "-f",
                &in_project(name),
            ],
            "",
        )
    };
    let refused = apply("examples/bad-statefulset.yaml");
    assert_eq!(refused.code, 1);
    assert_says(
        &refused.stderr,
        &[
            "spec.volumeClaimTemplates[1].metadata.name",
            "is repeated",
            "requests.storage",
            "write 500Mi",
        ],
    );
    let admitted = apply("examples/good-statefulset.yaml").succeeded();
    assert_eq!(
        admitted.json()["metadata"]["labels"],
        json!({"doorward.dev/created-by": "admin"})
    );
    assert_eq!(admitted.stderr, "");
}

#[test]
fn labels_are_added_and_nothing_else_changes() {
    let install = Install::new();
    let namespace = install
        .api
        .namespace(json!({"doorward.dev/part-of": "shop"}));
    let sent = [
        Value::Null,
        json!({}),
        json!({"team": "a", "doorward.dev/part-of": "mine"}),
    ]
    .map(|labels| labelled(good_stateful_set(&namespace), labels));
    let untouched = install.api.dry_run(&sent[0]).ok();
    let _replica = install.serve(&[]);
    let deployer = install.api.as_user("system:serviceaccount:ci:deployer");
    for object in sent {
        let admitted = deployer.dry_run(&object).ok();
        let ours = json!({"doorward.dev/managed-by": "deployer", "doorward.dev/part-of": "shop", "doorward.dev/created-by": "system.serviceaccount.ci.deployer-"});
        let mut labels = admitted["metadata"]["labels"].clone();
        labels["doorward.dev/created-by"] = labels["doorward.dev/created-by"]
            .as_str()
            .unwrap()
            .trim_end_matches(char::is_alphanumeric)
            .into();
        assert_eq!(
            labels,
            labelled(
                object.clone(),
                with(
                    ours,
                    json!(
                        object["metadata"]["labels"]
                            .as_object()
                            .cloned()
                            .unwrap_or_default()
                    )
                )
            )["metadata"]["labels"]
        );
        assert_eq!(admitted["spec"], untouched["spec"]);
    }
}

#[test]
fn a_dropped_label_is_put_back_and_a_required_one_is_demanded() {
    let install = Install::new();
    let policy = install.policy("ownership: {labels: {team: {from: [namespace], required: true}, note: {value: x}}}\nexempt: {users: [velero]}");
    let _replica = install.serve(&["--policy", &policy]);
    let config = object("v1", "ConfigMap", &install.namespace, "config");
    assert_says(
        &install.api.create(&config).refusal(),
        &["metadata.labels[team]", "required"],
    );
    install.api.as_user("velero").dry_run(&config).ok();
    install
        .api
        .as_user("system:serviceaccount:kube-system:root-ca-cert-publisher")
        .dry_run(&config)
        .ok();

    let path = path_of(
        &install
            .api
            .create(&labelled(config, json!({"team": "a"})))
            .ok(),
    );
    let updated = install
        .api
        .patch(&path, json!({"metadata": {"labels": null}}));
    assert_eq!(updated.ok()["metadata"]["labels"], json!({"team": "a"}));
    assert_says(
        &updated.warnings.concat(),
        &["metadata.labels[team]", "put back"],
    );
}

#[test]
fn an_old_violation_only_warns() {
    let install = Install::new();
    let path = path_of(
        &install
            .api
            .create(&with(
                bad_stateful_set(&install.namespace),
                json!({"metadata": {"name": "old"}}),
            ))
            .ok(),
    );
    let _replica = install.serve_closed(&[]);
    let judged = install.api.patch(&path, asking_for(json!({}), ZONE));
    judged.ok();
    assert_says(
        &judged.warnings.concat(),
        &["500m", "as before this update"],
    );
    install
        .api
        .patch(&path, asking_for(json!({}), "secret/label"))
        .refusal();
}

#[test]
fn a_typo_that_the_api_server_pruned_is_found() {
    let install = Install::new();
    let _replica = install.serve(&[]);
    let typo = with(
        claim("data", "1Gi"),
        json!({"spec": {"storageClass": "fast"}}),
    );
    let set = stateful_set(&install.namespace, "typo", &[typo]).to_string();
    let applied = install
        .plane()
        .kubectl(&["apply", "--validate=false", "-f", "-"], &set);
    assert_says(
        &applied.stderr,
        &[
            "volumeClaimTemplates[0].spec.storageClass",
            "did you mean \"storageClassName\"",
        ],
    );
}

#[test]
fn a_crd_that_comes_later_is_covered_in_whatever_version() {
    let install = Install::new();
    let policy = install.policy("catalog: [prometheus-operator]\ntargets: [{group: late.example, kind: Database, resource: databases, claimTemplates: ['spec.shards[].claims']}]");
    let replica = install.serve(&["--policy", &policy, "--timers", "resync=1s"]);
    let about_absent_kinds =
        |line: &String| line.contains("late.example") || line.contains("monitoring.coreos.com");
    assert!(
        !install
            .plane()
            .requests_by_doorward()
            .iter()
            .any(about_absent_kinds)
    );
    assert!(!replica.log().contains("late.example"));

    install
        .api
        .create(&crd(
            "late.example",
            "v7alpha9",
            "Database",
            "databases",
            None,
        ))
        .ok();
    let database = with(
        object(
            "late.example/v7alpha9",
            "Database",
            &install.namespace,
            "db",
        ),
        json!({"spec": {"shards": [{"claims": [claim("data", "100GB")]}]}}),
    );
    let refused = until(
        "a refusal",
        || install.api.dry_run(&database),
        |reply| reply.code == 403,
    );
    assert_says(
        &refused.refusal(),
        &[
            "spec.shards[0].claims[0].spec.resources.requests.storage",
            "100Gi",
        ],
    );
}

#[test]
fn growth_follows_the_storage_class_and_a_failed_expansion_can_be_undone() {
    let install = Install::new();
    let (api, namespace) = (&install.api, install.namespace.as_str());
    api.create(&crd(
        "elasticsearch.k8s.elastic.co",
        "v1",
        "Elasticsearch",
        "elasticsearches",
        None,
    ));
    let _replica = install.serve(&["--policy", &install.policy("catalog: [eck]")]);
    let class = |expands: bool| {
        with(
            object("storage.k8s.io/v1", "StorageClass", "", namespace),
            json!({"provisioner": "disk.example", "allowVolumeExpansion": expands}),
        )
    };
    let sized = |size| {
        let data = with(
            claim("elasticsearch-data", size),
            json!({"spec": {"storageClassName": namespace}}),
        );
        json!({"spec": {"nodeSets": [{"name": "hot", "volumeClaimTemplates": [data]}]}})
    };
    let search = with(
        object(
            "elasticsearch.k8s.elastic.co/v1",
            "Elasticsearch",
            namespace,
            "logs",
        ),
        sized("10Gi"),
    );
    let path = path_of(&until("the CRD", || api.create(&search), Reply::is_ok).ok());
    api.create(&stateful_set(
        namespace,
        "logs-es-hot",
        &[claim("elasticsearch-data", "10Gi")],
    ))
    .ok();
    let dry = format!("{path}?dryRun=All");

    assert_says(
        &api.patch(&dry, sized("20Gi")).warnings.concat(),
        &["was not found"],
    );
    api.create(&class(false)).ok();
    assert_says(
        &api.patch(&dry, sized("20Gi")).refusal(),
        &["does not allow expansion"],
    );
    api.patch(&path_of(&class(true)), class(true)).ok();
    until("growth", || api.patch(&path, sized("20Gi")), Reply::is_ok);
    assert_says(
        &api.patch(&dry, sized("9Gi")).refusal(),
        &["cannot shrink", "10Gi"],
    );
    api.patch(&path, sized("10240Mi")).ok();
}
