//! `label` and `owners`, on a cluster that was filled before doorward came.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::support::api::path_of;
use crate::support::install::Install;
use crate::support::objects::*;
use crate::support::process::DOORWARD;
use crate::support::{assert_says, until};

const POLICY: &str = "
ownership:
  labels:
    team: {from: [owner, namespace], required: true}
    doorward.dev/created-by: {from: [owner, creator]}
";
const GIB: u64 = 1 << 30;

fn all(install: &Install, namespace: &str, resource: &str) -> Vec<Value> {
    let root = match resource {
        "deployments" | "replicasets" | "statefulsets" => "apis/apps/v1",
        "endpointslices" => "apis/discovery.k8s.io/v1",
        _ => "api/v1",
    };
    (install.api).list(&format!("/{root}/namespaces/{namespace}/{resource}"))
}

fn each(objects: &[Value], pointer: &str) -> Vec<Value> {
    let field = |object: &Value| object.pointer(pointer).cloned().unwrap_or_default();
    objects.iter().map(field).collect()
}

fn service(namespace: &str, name: &str, selector: Value) -> Value {
    let spec = json!({"selector": selector, "ports": [{"port": 80}]});
    with(
        object("v1", "Service", namespace, name),
        json!({"spec": spec}),
    )
}

/// Three Pods behind a Service, and two with a claim each.
fn fill(install: &Install, labels: Value) -> String {
    let (api, namespace) = (&install.api, install.api.namespace(labels));
    let web = workload("Deployment", &namespace, "web");
    let db = stateful_set(&namespace, "db", &[claim("data", "3Gi")]);
    let parallel = json!({"spec": {"replicas": 2, "podManagementPolicy": "Parallel"}});
    api.create(&with(web, json!({"spec": {"replicas": 3}})))
        .ok();
    api.create(&with(db, parallel)).ok();
    api.create(&service(&namespace, "web", json!({"app": "web"})))
        .ok();
    let pods = until(
        "the Pods",
        || all(install, &namespace, "pods"),
        |all| all.len() == 5,
    );
    api.create(&object("v1", "Node", "", "node"));
    for (index, listed) in pods.into_iter().enumerate() {
        let pod = &with(listed, json!({"apiVersion": "v1", "kind": "Pod"}));
        // What a scheduler and a kubelet would do.
        api.bind(pod, "node").ok();
        let ip = format!("10.1.0.{}", index + 1);
        let status = json!({"status": {"podIP": ip, "podIPs": [{"ip": ip}]}});
        api.patch(&format!("{}/status", path_of(pod)), status).ok();
    }
    until(
        "the endpoints",
        || endpoints(install, &namespace),
        |all| all.len() == 3,
    );
    let read = || {
        all(install, &namespace, "configmaps").len()
            + all(install, &namespace, "serviceaccounts").len()
    };
    until("what each namespace is given", read, |count| *count == 2);
    namespace
}

fn endpoints(install: &Install, namespace: &str) -> Vec<String> {
    let slices = each(&all(install, namespace, "endpointslices"), "/endpoints");
    let endpoints = slices.iter().filter_map(Value::as_array).flatten();
    let mut pods = Vec::from_iter(endpoints.map(|it| it["targetRef"]["uid"].to_string()));
    pods.sort();
    pods
}

#[test]
fn a_filled_cluster_is_labelled_with_the_same_pods_and_the_sums_match() {
    const KINDS: [(&str, usize); 8] = [
        ("deployments", 1),
        ("replicasets", 1),
        ("statefulsets", 1),
        ("pods", 5),
        ("persistentvolumeclaims", 2),
        ("services", 1),
        ("configmaps", 1),
        ("serviceaccounts", 1),
    ];
    let install = Install::with_controllers();
    let (api, policy) = (&install.api, install.policy(POLICY));
    let shop = fill(&install, json!({"team": "shop"}));
    let nobodys = fill(&install, json!({}));
    // An owner's value goes before the namespace's.
    let db = json!({"metadata": {"labels": {"team": "data", "doorward.dev/created-by": "bob"}}});
    api.patch(&path_of(&workload("StatefulSet", &shop, "db")), db)
        .ok();
    let only = format!("{shop},{nobodys}");
    let run = |args: &[&str]| {
        let common = ["--only", &only, "--policy", &policy];
        install.doorward(&[args, &common].concat()).succeeded()
    };
    let sums = || {
        let owners = run(&["owners", "-o", "json"]).json();
        let row = |it: &Value| json!([it["value"], it["objects"], it["pods"], it["storageBytes"]]);
        Value::from_iter(owners["owners"].as_array().unwrap().iter().map(row))
    };
    let identity = || {
        let uids = KINDS.map(|(kind, _)| each(&all(&install, &shop, kind), "/metadata/uid"));
        let specs = KINDS.map(|(kind, _)| each(&all(&install, &shop, kind), "/spec"));
        (uids, specs, endpoints(&install, &shop))
    };
    let (before, unlabelled) = (
        identity(),
        json!([["data", 1, 0, 0], [null, 25, 10, 12 * GIB]]),
    );
    assert_eq!(sums(), unlabelled);

    let _replica = install.serve_closed(&["--policy", &policy]);
    assert_says(
        &run(&["label"]).stdout,
        &["team=shop", "12 to label among 26 objects", "--yes"],
    );
    assert_eq!(sums(), unlabelled);
    let done = run(&["label", "--yes", "-o", "json"]).json();
    assert_eq!(
        [&done["state"], &done["labelled"]],
        [&json!("done"), &json!(12)]
    );

    for (kind, count) in KINDS {
        let objects = all(&install, &shop, kind);
        assert_eq!(objects.len(), count, "{kind}");
        for metadata in each(&objects, "/metadata") {
            let labels = &metadata["labels"];
            let expected = match metadata["name"]
                .as_str()
                .unwrap()
                .split('-')
                .any(|part| part == "db")
            {
                true => json!(["data", "bob"]),
                false => json!(["shop", null]),
            };
            assert_eq!(
                json!([labels["team"], labels["doorward.dev/created-by"]]),
                expected,
                "{metadata}"
            );
        }
    }
    assert_eq!(
        sums(),
        json!([
            ["data", 5, 2, 6 * GIB],
            ["shop", 8, 3, 0],
            [null, 13, 5, 6 * GIB]
        ])
    );
    assert_says(&run(&["owners"]).stdout, &["(unlabelled)", "12.00 GiB"]);
    assert_eq!(
        run(&["owners", "-o", "csv"]).stdout.lines().nth(1).unwrap(),
        format!("data,5,2,{},{shop},0", 6 * GIB)
    );

    // The controllers work in order, so they have seen the labels once they have seen this.
    let web = path_of(&workload("Deployment", &shop, "web"));
    let touch = json!({"metadata": {"annotations": {"touched": "yes"}}});
    let generation = api.patch(&web, touch).ok()["metadata"]["generation"].take();
    until(
        "the controller",
        || api.get(&web).ok(),
        |web| web["status"]["observedGeneration"] == generation,
    );
    assert_eq!(identity(), before);

    let versions = || each(&all(&install, &shop, "pods"), "/metadata/resourceVersion");
    let (before, again) = (versions(), run(&["label", "--yes", "-o", "json"]).json());
    assert_eq!(
        [&again["plan"], &again["labelled"]],
        [&json!([]), &json!(0)]
    );
    assert_eq!(versions(), before);
}

#[test]
fn what_a_selector_would_take_is_skipped_and_so_is_what_cannot_be_told() {
    let install = Install::new();
    let (api, policy) = (&install.api, install.policy(POLICY));
    let namespace = api.namespace(json!({"team": "shop"}));
    let [web, db] = ["web", "db"].map(|name| api.create(&pod(&namespace, name)).ok());
    api.create(&service(
        &namespace,
        "front",
        json!({"app": "web", "team": "shop"}),
    ))
    .ok();
    let label = |more: &[&str]| {
        install.doorward(
            &[
                &["label", "--yes", "--only", &namespace, "--policy", &policy],
                more,
            ]
            .concat(),
        )
    };
    let team = |pod| api.get(&path_of(pod)).ok()["metadata"]["labels"]["team"].take();

    // doorward's own account may not list Services.
    let blind = label(&["--kubeconfig", &install.kubeconfig]);
    assert_eq!(blind.code, 2);
    assert_says(&blind.stdout, &["db, web: a selector may match it"]);

    let unsure = install.doorward(&["label", "--yes", "--kubeconfig", &install.kubeconfig]);
    assert_eq!(unsure.code, 2, "nor may it read the installed policy");
    assert_says(&unsure.stderr, &["pass --policy"]);

    let why = format!(
        "Pod {namespace}/web: with team=shop, Service {namespace}/front would begin to select it"
    );
    assert_says(
        &label(&[]).succeeded().stdout,
        &[&why, "2 labelled", "1 skipped"],
    );
    assert_eq!([team(&web), team(&db)], [json!(null), json!("shop")]);
}

/// A `label --yes` that has printed its plan.
struct Running {
    child: Child,
    stdout: BufReader<ChildStdout>,
}

impl Running {
    fn start(install: &Install, namespace: &str, rate: &str) -> Self {
        let mut child = Command::new(DOORWARD)
            .args(["label", "--yes", "--only", namespace, "--rate", rate])
            .args(["--policy", &install.policy(POLICY)])
            .env("KUBECONFIG", &install.plane().kubeconfig)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut stdout = BufReader::new(child.stdout.take().unwrap());
        stdout.read_line(&mut String::new()).unwrap();
        Self { child, stdout }
    }

    fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
    }

    fn finish(mut self) -> (Option<i32>, String) {
        let mut rest = String::new();
        self.stdout.read_to_string(&mut rest).unwrap();
        (self.child.wait().unwrap().code(), rest)
    }
}

fn config_maps(install: &Install, count: usize) -> (String, Vec<String>) {
    let namespace = install.api.namespace(json!({"team": "shop"}));
    let create = |index| {
        let map = object("v1", "ConfigMap", &namespace, &format!("map-{index:03}"));
        path_of(&install.api.create(&map).ok())
    };
    let paths = (0..count).map(create).collect();
    (namespace, paths)
}

#[test]
fn it_survives_what_changes_or_vanishes_after_the_plan() {
    let install = Install::new();
    let (api, (namespace, paths)) = (&install.api, config_maps(&install, 60));
    let running = Running::start(&install, &namespace, "20");
    running.signal("STOP");
    api.patch(&paths[57], json!({"data": {"key": "new"}})).ok();
    api.patch(&paths[58], labelled(json!({}), json!({"team": "other"})))
        .ok();
    api.delete(&paths[59]).ok();
    running.signal("CONT");

    let (code, said) = running.finish();
    assert_says(
        &said,
        &["58 labelled", "2 were deleted or labelled meanwhile"],
    );
    assert_eq!(code, Some(0));
    let mut teams = vec![json!("shop"); 58];
    teams.push(json!("other"));
    assert_eq!(
        each(
            &all(&install, &namespace, "configmaps"),
            "/metadata/labels/team"
        ),
        teams
    );
}

#[test]
fn interrupted_it_says_so_and_the_same_command_does_the_rest() {
    let install = Install::new();
    let (namespace, _) = config_maps(&install, 100);
    let labelled = || {
        let teams = each(
            &all(&install, &namespace, "configmaps"),
            "/metadata/labels/team",
        );
        teams.iter().filter(|team| *team == "shop").count()
    };
    let slow = Running::start(&install, &namespace, "1");
    until("the first write", labelled, |count| *count > 0);
    slow.signal("INT");
    let (code, said) = slow.finish();
    assert_says(&said, &["interrupted", "The same command does the rest"]);
    assert!(code == Some(1) && labelled() < 100);

    assert_eq!(
        Running::start(&install, &namespace, "1000").finish().0,
        Some(0)
    );
    assert_eq!(labelled(), 100);
}

#[test]
fn an_owner_is_labelled_before_its_children() {
    let install = Install::new();
    let (api, namespace) = (&install.api, install.api.namespace(json!({"team": "shop"})));
    let mut chain = vec![api.create(&object("v1", "ConfigMap", &namespace, "z")).ok()];
    for child in [
        workload("ReplicaSet", &namespace, "y"),
        object("v1", "ConfigMap", &namespace, "x"),
        pod(&namespace, "w"),
    ] {
        chain.push(api.create(&owned_by(child, chain.last().unwrap())).ok());
    }
    assert_eq!(
        Running::start(&install, &namespace, "1000").finish().0,
        Some(0)
    );
    let written = chain.iter().map(|object| {
        let metadata = api.get(&path_of(object)).ok()["metadata"].take();
        assert_eq!(metadata["labels"]["team"], "shop");
        metadata["resourceVersion"]
            .as_str()
            .unwrap()
            .parse::<u64>()
            .unwrap()
    });
    assert!(written.is_sorted());
}
