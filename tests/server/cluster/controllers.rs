//! With a real kube-controller-manager.

use serde_json::{Value, json};

use crate::support::api::{collection_of, path_of};
use crate::support::http::Reply;
use crate::support::install::{Install, MUTATING, SECRET, VALIDATING};
use crate::support::objects::*;
use crate::support::{assert_says, in_project, until};

closed_and_guarded!(with_every_replica_dead_controllers_still_make_pods_that_can_be_bound,);

fn await_all(
    install: &Install,
    api_version: &str,
    kind: &str,
    namespace: &str,
    count: usize,
) -> Vec<Value> {
    let collection = collection_of(&object(api_version, kind, namespace, ""));
    until(
        &collection,
        || install.api.list(&collection),
        |all| all.len() >= count,
    )
}

#[test]
fn labels_flow_from_owners_to_all_that_controllers_make() {
    let install = Install::with_controllers();
    let _replica = install.serve(&[]);
    apply_twice(&install, &["apply", "-f", "-"]);
    apply_twice(&install, &["apply", "--server-side", "-f", "-"]);
}

fn apply_twice(install: &Install, apply: &[&str]) {
    let namespace = install
        .api
        .namespace(json!({"doorward.dev/part-of": "shop"}));
    let inherited = |object: &Value| {
        let labels = &object["metadata"]["labels"];
        assert_eq!(
            [
                &labels["doorward.dev/created-by"],
                &labels["doorward.dev/part-of"]
            ],
            ["admin", "shop"],
            "{object}"
        );
        assert!(labels["doorward.dev/managed-by"].is_null());
    };
    let web = with(
        workload("Deployment", &namespace, "web"),
        json!({"spec": {"replicas": 30}}),
    );
    let db = stateful_set(&namespace, "my-db", &[claim("my-data", "1Gi")]);
    let job = json!({"spec": {"template": with(pod_template("report"), json!({"spec": {"restartPolicy": "Never"}}))}});
    let nightly = with(
        object("batch/v1", "CronJob", &namespace, "nightly"),
        json!({"spec": {"schedule": "@yearly", "jobTemplate": job}}),
    );
    let file = json!({"apiVersion": "v1", "kind": "List", "items": [web, db, nightly]}).to_string();
    let kubectl = |args: &[&str]| {
        install
            .plane()
            .kubectl(&[args, &["-n", &namespace]].concat(), &file)
            .succeeded()
            .stdout
    };

    kubectl(apply);
    kubectl(&[
        "create",
        "job",
        "now",
        "--from=cronjob/nightly",
        "--as=system:serviceaccount:kube-system:cronjob-controller",
    ]);
    await_all(install, "v1", "Pod", &namespace, 32)
        .iter()
        .for_each(inherited);
    await_all(install, "v1", "PersistentVolumeClaim", &namespace, 1)
        .iter()
        .for_each(inherited);
    let of_owners = |line: &&String| {
        line.starts_with("get ") && line.contains(&format!("/apis/apps/v1/namespaces/{namespace}/"))
    };
    let lookups = install
        .plane()
        .requests_by_doorward()
        .iter()
        .filter(of_owners)
        .count();
    assert!(lookups <= 8, "{lookups} lookups for 32 Pods");

    let state = || {
        [&web, &db, &nightly].map(|sent| {
            let live = install.api.get(&path_of(sent)).ok();
            (live["spec"].clone(), live["metadata"]["labels"].clone())
        })
    };
    let before = state();
    kubectl(apply);
    assert_eq!(state(), before);
    assert_eq!(
        await_all(install, "apps/v1", "ReplicaSet", &namespace, 1).len(),
        1
    );
}

#[test]
fn under_the_standard_policy_all_that_an_operator_makes_says_who_manages_it() {
    // The garbage collector would wait for the kinds of deleted CRDs.
    let install = Install::with_controllers().used_up();
    let (api, namespace) = (&install.api, install.namespace.as_str());
    api.create(&crd(
        "kibana.k8s.elastic.co",
        "v1",
        "Kibana",
        "kibanas",
        None,
    ))
    .ok();
    api.create(&crd("unread.example", "v1", "Widget", "widgets", None))
        .ok();
    let _replica = install.serve(&[
        "--policy",
        &in_project("examples/standard-labels-policy.yaml"),
    ]);
    let create = |object: Value| until("the CRD", || api.create(&object), Reply::is_ok).ok();
    let kibana = create(labelled(
        object("kibana.k8s.elastic.co/v1", "Kibana", namespace, "ui"),
        json!({"app.kubernetes.io/part-of": "search"}),
    ));
    let widget = create(object("unread.example/v1", "Widget", namespace, "widget"));
    let operator = api.as_user("system:serviceaccount:operators:elastic-operator");
    let standard = |object: &Value| {
        ["managed-by", "part-of"]
            .map(|key| object["metadata"]["labels"][format!("app.kubernetes.io/{key}")].clone())
    };

    let mut made = [
        stateful_set(namespace, "ui", &[claim("data", "1Gi")]),
        object("v1", "Secret", namespace, "ui"),
        object("v1", "ConfigMap", namespace, "ui"),
    ]
    .map(|child| operator.create(&owned_by(child, &kibana)).ok())
    .to_vec();
    made.extend(await_all(&install, "v1", "Pod", namespace, 1));
    made.extend(await_all(
        &install,
        "v1",
        "PersistentVolumeClaim",
        namespace,
        1,
    ));
    for object in &made {
        assert_eq!(standard(object), ["elastic-operator", "search"], "{object}");
    }

    let of_unreadable = operator.create(&owned_by(
        object("v1", "ConfigMap", namespace, "other"),
        &widget,
    ));
    assert_eq!(
        standard(&of_unreadable.ok()),
        ["elastic-operator", "unassigned"]
    );
    assert_says(
        &of_unreadable.warnings.concat(),
        &["may not read widgets.unread.example"],
    );
}

fn with_every_replica_dead_controllers_still_make_pods_that_can_be_bound(mode: &str) {
    let install = Install::with_controllers();
    let (api, namespace) = (&install.api, install.namespace.as_str());
    let policy = install.policy("ownership: {labels: {team: {value: a, required: true}}}");
    let replica = install.serve_in(mode, &["--policy", &policy]);
    let template = json!({"spec": {"replicas": 0, "template": asking_for(json!({}), ZONE)}});
    let workloads = [
        workload("Deployment", namespace, "web"),
        good_stateful_set(namespace),
    ]
    .map(|set| api.create(&with(set, template.clone())).ok());
    drop(replica);
    let by_hand = api.dry_run(&object("v1", "ConfigMap", namespace, "by-hand"));
    assert_eq!(by_hand.code, if mode == "closed" { 500 } else { 201 });
    assert_eq!(api.dry_run(&bad_stateful_set(namespace)).code, 500);

    for workload in &workloads {
        api.patch(
            &format!("{}/scale", path_of(workload)),
            json!({"spec": {"replicas": 1}}),
        )
        .ok();
    }
    api.create(&object("v1", "Node", "", "node")).ok();
    for pod in await_all(&install, "v1", "Pod", namespace, 2) {
        api.bind(
            &with(pod, json!({"apiVersion": "v1", "kind": "Pod"})),
            "node",
        )
        .ok();
    }
    await_all(
        &install,
        "v1",
        "ServiceAccount",
        &api.namespace(json!({})),
        1,
    );
    api.create(&object(
        "coordination.k8s.io/v1",
        "Lease",
        namespace,
        "lease",
    ))
    .ok();
    api.dry_run(&bad_stateful_set("kube-system")).ok();
}

#[test]
fn a_secret_that_doorward_made_again_goes_with_an_uninstall() {
    let install = Install::with_controllers();
    let replica = install.serve(&["--timers", "resync=1s"]);
    install.api.delete(SECRET).ok();
    until("the Secret", || install.api.get(SECRET), Reply::is_ok);
    install.api.delete(VALIDATING).ok();
    install.api.delete(MUTATING).ok();
    replica.await_cause(Some("not-registered"));
    until(
        "the Secret's end",
        || install.api.get(SECRET).code,
        |code| *code == 404,
    );
    let reads = || {
        install
            .plane()
            .requests_by_doorward()
            .iter()
            .filter(|line| line.starts_with(&format!("get {SECRET}")))
            .count()
    };
    let before = reads();
    until("another pass", reads, |now| *now > before);
    assert_eq!(install.api.get(SECRET).code, 404);
}
