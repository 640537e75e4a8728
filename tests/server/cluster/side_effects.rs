//! doorward takes nothing away from an object, and is no drift to the tool that wrote it.

use serde_json::{Value, json};

use crate::support::api::{Api, path_of};
use crate::support::install::Install;
use crate::support::objects::*;
use crate::support::{assert_says, until};

const CREATED_BY: &str = "doorward.dev/created-by";

/// Each covered kind that Kubernetes serves, with and without labels wherever it may lack them.
fn every_kind(namespace: &str) -> Vec<Value> {
    let named = |api_version, kind, rest| with(object(api_version, kind, namespace, "x"), rest);
    let once = with(
        pod_template("x"),
        json!({"spec": {"restartPolicy": "Never"}}),
    );
    let unlabelled_once = with(once.clone(), json!({"metadata": null}));
    let mut kinds = vec![
        with(pod(namespace, "x"), json!({"metadata": {"labels": null}})),
        workload("Deployment", namespace, "x"),
        workload("ReplicaSet", namespace, "x"),
        workload("DaemonSet", namespace, "x"),
        stateful_set(namespace, "x", &[claim("data", "1Gi")]),
        named(
            "v1",
            "ReplicationController",
            json!({"spec": {"template": pod_template("x")}}),
        ),
        named(
            "v1",
            "Service",
            json!({"spec": {"clusterIP": "None", "ports": [{"port": 80}]}}),
        ),
        named("v1", "PersistentVolumeClaim", claim("x", "1Gi")),
        named(
            "policy/v1",
            "PodDisruptionBudget",
            json!({"spec": {"minAvailable": 1}}),
        ),
    ];
    kinds
        .extend(["ConfigMap", "Secret", "ServiceAccount"].map(|kind| named("v1", kind, json!({}))));
    for template in [once, unlabelled_once] {
        let job = json!({"spec": {"template": template}});
        kinds.push(named(
            "batch/v1",
            "CronJob",
            json!({"spec": {"schedule": "@yearly", "jobTemplate": job}}),
        ));
        kinds.push(named("batch/v1", "Job", job));
    }
    let all_labels = [Value::Null, json!({"app": "x"}), json!({"tier": "db"})];
    kinds
        .iter()
        .flat_map(|kind| {
            all_labels
                .clone()
                .map(|labels| labelled(kind.clone(), labels))
        })
        .collect()
}

/// Without what differs from one create to the next.
fn as_stored(api: &Api, object: &Value) -> Value {
    api.create(object).ok();
    let stored = api.get(&path_of(object)).ok();
    api.send(
        "DELETE",
        &path_of(object),
        &json!({"propagationPolicy": "Background"}),
    )
    .ok();
    api.patch(&path_of(object), json!({"metadata": {"finalizers": null}}));
    let text = stored
        .to_string()
        .replace(stored["metadata"]["uid"].as_str().unwrap(), "UID");
    let volatile = json!({"metadata": {"resourceVersion": null, "creationTimestamp": null, "managedFields": null}});
    with(serde_json::from_str(&text).unwrap(), volatile)
}

#[test]
fn with_doorward_an_object_has_all_that_it_has_without() {
    let install = Install::new();
    let objects = every_kind(&install.namespace);
    let without: Vec<_> = objects
        .iter()
        .map(|object| as_stored(&install.api, object))
        .collect();
    let _replica = install.serve(&["--policy", &install.policy("ownership: {secrets: true}")]);
    for (object, without) in objects.iter().zip(without) {
        let stored = as_stored(&install.api, object);
        let (metadata, before) = (&stored["metadata"], without["metadata"].clone());
        assert_eq!(with(metadata.clone(), before), *metadata);
        let rest = |object: &Value| with(object.clone(), json!({"metadata": null}));
        assert_eq!(rest(&stored), rest(&without));
        assert_says(&metadata.to_string(), &[CREATED_BY]);
    }
}

#[test]
fn a_job_is_found_by_its_name_and_its_pods_are_attributed() {
    let install = Install::with_controllers();
    let _replica = install.serve(&[]);
    let kubectl = |args: &str, input: &str| {
        let args: Vec<_> = args.split(' ').chain(["-n", &install.namespace]).collect();
        install.plane().kubectl(&args, input).succeeded().stdout
    };
    kubectl("create job j --image=app:1", "");
    assert_eq!(
        kubectl("get job -l job-name=j -o name", ""),
        "job.batch/j\n"
    );
    let pods = || {
        kubectl(
            &format!("get pods -l job-name=j,{CREATED_BY}=admin -o name"),
            "",
        )
    };
    until("its Pod", pods, |names| !names.is_empty());

    // An apply shows that labels which equal the template's are the Job's own.
    for (name, apply) in [("a", "apply -f -"), ("b", "apply --server-side -f -")] {
        let template = with(
            pod_template(name),
            json!({"spec": {"restartPolicy": "Never"}}),
        );
        let job = with(
            object("batch/v1", "Job", "", name),
            json!({"spec": {"template": template}}),
        );
        kubectl(apply, &labelled(job, json!({"app": name})).to_string());
    }
    assert_eq!(
        kubectl(&format!("get job -l {CREATED_BY} -o name"), ""),
        "job.batch/a\njob.batch/b\n"
    );
}

#[test]
fn a_label_that_terraform_removes_stays_away_unless_it_is_required() {
    let install = Install::new();
    let policy = "ownership: {labels: {doorward.dev/created-by: {from: [creator]}, team: {value: a, required: true}}}";
    let _replica = install.serve(&["--policy", &install.policy(policy)]);
    let terraform = install
        .api
        .with_header("User-Agent", "HashiCorp/1.0 Terraform/1.11.5");
    let config = with(
        object("v1", "ConfigMap", &install.namespace, "config"),
        json!({"data": {"a": "b"}}),
    );
    let path = path_of(&terraform.create(&config).ok());
    let remove = |api: &Api, path: &str| {
        api.patch(path, json!({"metadata": {"labels": null}})).ok()["metadata"]["labels"].take()
    };
    assert_eq!(
        remove(&install.api, &format!("{path}?fieldManager=kubectl-label")),
        json!({CREATED_BY: "admin", "team": "a"})
    );
    assert_eq!(remove(&terraform, &path), json!({"team": "a"}));
}
