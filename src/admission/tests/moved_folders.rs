//! Updates that put a container's persistent folder somewhere else.

use serde_json::{Value, json};

use super::harness::{Reply, Webhook};
use super::losses::{ACCEPT, bound};
use super::objects::*;
use crate::kinds::Kinds;

/// Each container is written as `NAME=VOLUME:PATH[:SUBPATH or ro],...`, and an init container starts with `^`.
/// A volume's name is that of its claim, unless it is `tmp` or `host`.
fn pod_spec(containers: &str) -> Value {
    let mut spec = json!({"containers": [], "initContainers": [], "volumes": []});
    for container in containers.split(' ') {
        let (name, mounts) = container.split_once('=').unwrap();
        let mounts = mounts.split(',').filter(|it| !it.is_empty()).map(|mount| {
            let parts = Vec::from_iter(mount.split(':'));
            let volume = match parts[0] {
                "tmp" => json!({"emptyDir": {}}),
                "host" => json!({"hostPath": {"path": "/mnt"}}),
                claim => json!({"persistentVolumeClaim": {"claimName": claim}}),
            };
            spec["volumes"]
                .as_array_mut()
                .unwrap()
                .push(volume.with("name", parts[0]));
            let mount = json!({"name": parts[0], "mountPath": parts[1]});
            match parts.get(2) {
                Some(&"ro") => mount.with("readOnly", true),
                sub_path => mount.with("subPath", json!(sub_path)),
            }
        });
        let container = json!({"name": name.trim_start_matches('^'), "image": name, "volumeMounts": Vec::from_iter(mounts)});
        let list = if name.starts_with('^') {
            "initContainers"
        } else {
            "containers"
        };
        spec[list].as_array_mut().unwrap().push(container);
    }
    spec
}

fn deployment(containers: &str) -> Value {
    object("apps/v1", "Deployment", "web").with("spec.template.spec", pod_spec(containers))
}

fn update(webhook: &Webhook, old: &str, new: &str) -> Reply {
    webhook.update(&deployment(old), &deployment(new))
}

fn with_claims() -> Webhook {
    Webhook::default().holding(
        ["a", "b"]
            .into_iter()
            .flat_map(|name| bound(name, "Delete")),
    )
}

#[test]
fn a_folder_that_leaves_its_claim_is_refused_and_passes_with_its_code_alone() {
    let (webhook, mut codes) = (with_claims(), Vec::new());
    for (old, new, words) in [
        ("app=a:/data", "app=tmp:/data", "now be on an emptyDir"),
        ("app=a:/data", "app=", "now be on no volume"),
        ("app=a:/data/db", "app=tmp:/data", "an emptyDir"),
        ("app=a:/srv", "app=tmp:/srv,a:/backup", "an emptyDir"),
        (
            "app=a:/x:x,a:/y:y",
            "app=a:/x:x",
            "\"/y\" in the container \"app\" was",
        ),
        (
            "app=a:/x:x,a:/y:y",
            "app=",
            "\"/x\", \"/y\" in the container \"app\" were",
        ),
        ("app=a:/one", "renamed=", "no volume"),
        ("log= app=a:/two", "log= renamed=tmp:/two", "an emptyDir"),
        (
            "app=a:/three backup=a:/from",
            "app= backup=a:/from",
            "no volume",
        ),
        (
            "app=a:/data side=a:/four",
            "app=a:/data side=tmp:/four",
            "an emptyDir",
        ),
        (
            "web=a:/html:html db=a:/db:db",
            "web=a:/html:html db=",
            "no volume",
        ),
        (
            "app=a:/six:x,a:/cfg:y",
            "app=a:/config:y",
            "\"/six\" in the container",
        ),
        (
            "app=a:/seven metrics=",
            "renamed=tmp:/other metrics=",
            "no volume",
        ),
        (
            "app=a:/eight side=a:/eight",
            "app=a:/eight side=",
            "no volume",
        ),
        (
            "app=a:/eight side=a:/eight",
            "app= side=a:/eight",
            "no volume",
        ),
        ("redis=a:/data:db", "redis=a:/logs:logs", "no volume"),
        ("app=a:/nine:x,a:/ten:y", "app=a:/cache:z", "no volume"),
        (
            "v1/wiki=a:/eleven backup=a:/from",
            "v2/wiki= backup=a:/from",
            "no volume",
        ),
        ("redis=a:/", "redis=a:/,tmp:/data", "hides the image's data"),
        ("app= ^fill=a:/five", "app= ^fill=tmp:/five", "an emptyDir"),
        ("app=a:/data", "app=missing:/data", "which does not exist"),
    ] {
        let reply = update(&webhook, old, new);
        assert!(
            reply.fields().len() == 1 && reply.message().contains(words),
            "{new}: {reply:?}"
        );
        let accepting = |codes: &str| {
            webhook.update(&deployment(old), &deployment(new).annotated(ACCEPT, codes))
        };
        accepting(reply.codes()).assert_warns("is accepted");
        assert!(!accepting(&codes.join(",")).is_allowed(), "{new}");
        codes.push(reply.codes().to_owned());
    }
}

#[test]
fn a_move_that_may_be_meant_says_where_the_old_files_are() {
    for (old, new, words) in [
        (
            "app=a:/data",
            "app=a:/srv",
            "mountPath of the claim \"a\" changes from \"/data\" to \"/srv\"",
        ),
        (
            "app=a:/data:db",
            "app=a:/srv",
            "the old files are at \"/srv/db\"",
        ),
        (
            "app=a:/data/db",
            "app=a:/data",
            "the old files are at \"/data\"",
        ),
        (
            "app=a:/data",
            "app=a:/data:live",
            "the old files are at the top of that claim",
        ),
        (
            "app=a:/data:one",
            "app=a:/data:two",
            "in the folder \"/one\" of that claim",
        ),
        (
            "app=a:/data",
            "app=b:/data",
            "the old files stay on the claim \"a\"",
        ),
        (
            "app=tmp:/app,a:/app/data",
            "app=tmp:/app,a:/app/store",
            "the old files are at \"/app/store\"",
        ),
        (
            "app=a:/data",
            "app=b:/srv",
            "the old files stay on the claim \"a\"",
        ),
        (
            "app=a:/html",
            "app=a:/html,b:/html/data",
            "hides any old files in the folder \"/data\"",
        ),
        (
            "app=a:/data",
            "app=missing:/data ^copy=a:/from,missing:/to",
            "the old files stay on",
        ),
        (
            "app=a:/data",
            "app=a:/data,tmp:/data/db",
            "an emptyDir is newly mounted at \"/data/db\"",
        ),
        (
            "app=a:/data:one",
            "app=a:/srv:two",
            "in the folder \"/one\" of that claim",
        ),
        ("app=a:/data", "app=host:/data", "a volume that is no claim"),
    ] {
        let reply = update(&with_claims(), old, new);
        reply.assert_warns(words);
        assert_eq!(reply.warnings().len(), 1, "{reply:?}");
    }
}

#[test]
fn what_leaves_the_data_in_place_is_silent() {
    for (old, new) in [
        ("app=a:/data", "renamed=a:/data/"),
        ("app=a:/data/db:db", "app=a:/data"),
        ("app=a:/data side=b:/logs", "app=a:/data"),
        ("app=a:/data side=b:/logs", "app=a:/data other="),
        ("app=a:/data side=a:/data", "side=a:/data app=a:/data"),
        ("side=b:/backup app=a:/data", "other= app=a:/data"),
        ("app=a:/data", "app=a:/data,a:/data/db:db"),
        ("app=a:/data ^chown=a:/data", "app=a:/data"),
        ("app=a:/data ^chown=a:/data", "app=a:/data ^chown=tmp:/data"),
        ("app=a:/data:ro", "app=tmp:/data"),
        ("app=a:/data", "app=a:/data:ro"),
        ("app=tmp:/data", "app=a:/data"),
        ("app=a:/data", "app=a:/data,tmp:/data/cache"),
        (
            "app=a:/data tail/busybox=a:/logs",
            "app=a:/data reload/busybox=",
        ),
        ("app=typo:/data", "app=a:/data"),
    ] {
        let reply = update(&with_claims(), old, new);
        assert!(
            reply.is_allowed() && reply.warnings().is_empty(),
            "{old} to {new}: {reply:?}"
        );
    }
}

#[test]
fn another_claim_is_refused_only_if_it_is_surely_empty() {
    let now = jiff::Timestamp::now();
    let [pending, _] = bound("new", "Delete").map(|it| it.with("spec.volumeName", ""));
    let provisioned = (pending.clone())
        .with("spec.volumeName", "pvc-PersistentVolumeClaim-new")
        .with("metadata.creationTimestamp", now.to_string());
    let to = |objects: Vec<Value>| {
        update(
            &with_claims().holding(objects),
            "app=a:/data",
            "app=new:/data",
        )
    };
    for claim in [&pending, &provisioned] {
        assert!(
            to(vec![claim.clone()])
                .message()
                .contains("is new and has no dataSource")
        );
    }
    let copier = pod().with("spec", pod_spec("copy=new:/to"));
    let pool = object("storage.k8s.io/v1", "StorageClass", "disks")
        .with("provisioner", "kubernetes.io/no-provisioner");
    for objects in [
        vec![pending.clone().with("spec.dataSource.name", "a")],
        vec![pending.clone().with("spec.storageClassName", "")],
        vec![pending, pool],
        vec![provisioned.clone().with("spec.volumeName", "by-hand")],
        vec![
            provisioned
                .clone()
                .with("metadata.creationTimestamp", "2020-01-01T00:00:00Z"),
        ],
        vec![provisioned, copier],
    ] {
        to(objects).assert_warns("the old files stay on");
    }
    let blind = with_claims().too_slow_to_read("PersistentVolumeClaim");
    update(&blind, "app=a:/data", "app=new:/data").assert_warns("the old files stay on");
}

#[test]
fn a_claim_template_counts_as_the_claim_that_it_makes() {
    let set = |containers| {
        stateful_set([claim("a", "1Gi")]).with("spec.template.spec", pod_spec(containers))
    };
    let said = |old, new| {
        let reply = with_claims().update(&set(old), &set(new));
        let warnings = reply
            .warnings()
            .into_iter()
            .filter(|it| it.contains("[mounts]"));
        String::from_iter(warnings) + reply.message()
    };
    assert!(said("app=a:/data", "app=tmp:/data").contains("was on the claim template \"a\""));
    assert!(said("app=a:/data", "app=a:/srv").contains("mountPath"));
    assert!(said("app=b:/data", "app=a:/data").contains("does not exist"));
    assert_eq!(said("app=a-db-0:/data", "app=a:/data"), "");

    // ECK mounts its claim by itself.
    let search = |containers| {
        elasticsearch([node_set("hot", "1Gi").with("podTemplate.spec", pod_spec(containers))])
    };
    let old = search("elasticsearch=elasticsearch-data:/usr/share/elasticsearch/data");
    with_claims()
        .update(&old, &search("elasticsearch="))
        .assert_silent();
}

#[test]
fn what_an_operator_mounts_or_runs_by_itself_counts() {
    let search =
        |spec: Value| elasticsearch([node_set("hot", "1Gi").with("podTemplate.spec", spec)]);
    let [old, new] = ["app=a:/data", "app=tmp:/data"].map(|it| {
        let volume = pod_spec(it)["volumes"][0]
            .take()
            .with("name", "elasticsearch-logs");
        search(json!({"volumes": [volume]}))
    });
    let reply = with_claims().update(&old, &new);
    reply.assert_refuses(
        "spec.nodeSets[0].podTemplate.spec.volumes[0]",
        "the volume \"elasticsearch-logs\" was on",
    );

    let [old, new] = ["app=a:/data", "app=tmp:/data"].map(|it| {
        let volume = pod_spec(it)["volumes"][0].take().with("name", "data");
        object("operator.victoriametrics.com/v1beta1", "VMSingle", "db")
            .with("spec.volumes", [volume])
    });
    with_claims()
        .update(&old, &new)
        .assert_refuses("spec.volumes[0]", "the volume \"data\" was on");

    let sidecar = search(pod_spec("backup=a:/snapshots"));
    let own = sidecar.clone().with(
        "spec.nodeSets.0.podTemplate.spec.containers.0.image",
        Value::Null,
    );
    let without = elasticsearch([node_set("hot", "1Gi")]);
    with_claims().update(&sidecar, &without).assert_silent();
    assert!(
        with_claims()
            .update(&own, &without)
            .message()
            .contains("now be on no volume")
    );
}

#[test]
fn every_pod_template_in_the_catalog_is_covered() {
    let kinds = Kinds::built_in();
    let templates = kinds
        .targets()
        .flat_map(|kind| kind.pod_templates.iter().map(move |it| (kind, it)));
    for (kind, path) in templates {
        let [old, new] = ["app=a:/data", "app=tmp:/data"].map(|containers| {
            let steps = path.segments().iter().rev();
            let mut all = steps.fold(
                json!({"spec": pod_spec(containers)}),
                |inner, step| match step.name() {
                    Some(name) => json!({name: inner}),
                    None => json!([inner]),
                },
            );
            let version = format!("{}/v1", kind.group);
            json_patch::merge(
                &mut all,
                &object(version.trim_start_matches('/'), &kind.name, "any"),
            );
            all
        });
        let reply = Webhook::default().update(&old, &new);
        assert!(
            reply.message().contains("[mounts]"),
            "{} {path}: {reply:?}",
            kind.name
        );
    }
}

#[test]
fn a_claim_that_is_a_hook_is_warned_of() {
    let hook = |key, value| {
        let [claim, _] = bound("a", "Delete");
        let claim = claim.with("spec.accessModes", ["ReadWriteOnce"]);
        Webhook::default().create(&claim.annotated(key, value))
    };
    hook("helm.sh/hook", "test, pre-upgrade").assert_warns("the claim is a hook");
    hook("argocd.argoproj.io/hook", "PreSync").assert_warns("the claim is a hook");
    hook("helm.sh/hook", "test").assert_silent();
    hook("argocd.argoproj.io/hook", "Skip").assert_silent();
}

#[test]
fn a_new_stateful_set_is_told_of_the_claims_of_its_former_name() {
    const APP: &str = "app.kubernetes.io/name";
    let [left, _] = bound("data-old-0", "Delete");
    let set =
        stateful_set([claim("data", "1Gi")]).with("spec.selector.matchLabels", json!({APP: "db"}));
    let beside = |objects: Vec<Value>| Webhook::default().holding(objects).create(&set);
    for claim in [left.clone(), left.clone().labelled(APP, "db")] {
        beside(vec![claim]).assert_warns(
            "\"data-old-0\" (10Gi) is unused, and would be theirs under the name \"old\"",
        );
    }
    for objects in [
        vec![left.clone().labelled(APP, "queue")],
        vec![left.clone().with("metadata.name", "logs-old-0")],
        vec![
            left.clone(),
            left.clone().with("metadata.name", "data-db-0"),
        ],
        vec![left.clone(), set.clone().with("metadata.name", "old")],
        vec![left, pod().with("spec", pod_spec("app=data-old-0:/data"))],
    ] {
        beside(objects).assert_silent();
    }
}
