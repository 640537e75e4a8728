//! What a deletion draws before the trash gets its volumes.

use super::*;
use crate::cluster::kinds::serve_kinds_of;
use crate::cluster::losses::way_to_accept;

const PROTECT: &str = "doorward.dev/protect";

fn kubectl(install: &Install, words: &str) -> Finished {
    install
        .plane()
        .kubectl(&Vec::from_iter(words.split(' ')), "")
}

/// Runs the first command of `text` that starts with `start`, as a shell would.
#[track_caller]
fn follow(install: &Install, text: &str, start: &str) {
    let command = text
        .split('`')
        .find(|it| it.starts_with(start))
        .expect(text);
    let words = command.strip_prefix("kubectl ").unwrap().replace('\'', "");
    kubectl(install, &words).succeeded();
}

fn try_delete(install: &Install, path: &str) -> crate::support::http::Reply {
    install.api.delete(&format!("{path}?dryRun=All"))
}

fn protect(install: &Install, path: &str) {
    let patch = json!({"metadata": {"labels": {PROTECT: "true"}}});
    install.api.patch(path, patch).ok();
}

#[test]
fn kubectl_shows_which_volumes_go_and_the_way_back_works() {
    let install = cluster();
    let replica = serve(&install, "guarded", "{}");
    let namespace = &install.namespace;
    let policy = json!({"whenDeleted": "Delete", "whenScaled": "Delete"});
    let spec = json!({"replicas": 2, "podManagementPolicy": "Parallel", "persistentVolumeClaimRetentionPolicy": policy});
    let set = with(database(namespace), json!({"spec": spec}));
    install.api.create(&set).ok();
    let disks = ["data-db-0", "data-db-1"].map(|name| Disk::of(&install, namespace, name));
    let warning = |words: &str| {
        let said = kubectl(&install, &format!("{words} -n {namespace}"))
            .succeeded()
            .stderr;
        assert!(said.matches("doorward:").count() <= 1, "{said}");
        said
    };

    let both = "data-db-0, data-db-1 (2Gi); the trash would hold the data for 10m";
    assert_says(&warning("delete sts db --dry-run=server"), &[both]);
    assert_says(
        &warning(&format!("delete namespace {namespace} --dry-run=server")),
        &[both],
    );
    assert_eq!(
        warning("delete sts db --cascade=orphan --dry-run=server"),
        ""
    );
    let tried = install.doorward(&[
        "doctor",
        "--try",
        &install.file(&set.to_string()),
        "--delete",
    ]);
    assert_says(
        &tried.succeeded().stdout.replace('\n', " "),
        &["admitted in a dry run", "data-db-1"],
    );
    assert!(install.api.get(&path_of(&set)).ok()["metadata"]["deletionTimestamp"].is_null());

    let restore = format!("`doorward restore {namespace}/data-db-1`");
    assert_says(
        &warning("scale sts db --replicas=1"),
        &["data-db-1 (1Gi)", &restore],
    );
    disks[1].await_held();
    disks[1].restore("");
    disks[1].assert_is_back();

    // Kinds without storage make no call.
    let calls = || {
        replica.metric(
            r#"doorward_decisions_total{stage="validate",rule="deletions",verdict="allowed"}"#,
        )
    };
    let others = [
        workload("Deployment", namespace, "web"),
        pod(namespace, "web"),
        good_stateful_set(namespace),
    ];
    others
        .iter()
        .for_each(|it| drop(install.api.create(it).ok()));
    let before = calls();
    others
        .iter()
        .for_each(|it| drop(install.api.delete(&path_of(it)).ok()));
    assert_eq!(calls(), before);
    try_delete(&install, "/api/v1/namespaces/kube-node-lease").ok();
    assert_eq!(calls(), before + 1.0);
}

#[test]
fn what_is_protected_stays_also_while_doorward_is_dead() {
    for mode in ["guarded", "closed"] {
        let install = cluster();
        let replica = serve(&install, mode, "{}");
        let (api, namespace) = (&install.api, &install.namespace);
        let disk = Disk::create(&install, &new_claim(namespace, "data"));
        let web = workload("Deployment", namespace, "web");
        api.create(&web).ok();
        let whole = format!("/api/v1/namespaces/{namespace}");
        for path in [
            path_of(&disk.claim),
            disk.path(),
            path_of(&web),
            whole.clone(),
        ] {
            protect(&install, &path);
            assert_says(&api.delete(&whole).refusal(), &["protected"]);
            follow(&install, &api.delete(&path).refusal(), "kubectl label");
            try_delete(&install, &whole).ok();
        }

        let other = Disk::create(&install, &new_claim(namespace, "other"));
        let protected = [path_of(&disk.claim), path_of(&web), whole];
        protected.iter().for_each(|path| protect(&install, path));
        drop(replica);
        for path in protected.iter().chain([&other.path()]) {
            assert_says(&api.delete(path).text, &["deletion-of-"]);
        }
        other.delete_claim();
        other.await_claim_gone();
        assert!(disk.has_its_file() && other.has_its_file());

        doorward(&install, "failure-mode open").succeeded();
        until(
            "the way out",
            || try_delete(&install, &protected[0]),
            |it| it.is_ok(),
        );
    }
}

#[test]
fn the_three_refusals_pass_with_their_codes_and_audit_tells_how_to_save_the_data() {
    let install = cluster();
    let (api, namespace) = (&install.api, &install.namespace);
    let postgres = object("postgresql.cnpg.io/v1", "Cluster", namespace, "pg");
    let postgres = with(postgres, json!({"spec": {"storage": {"size": "1Gi"}}}));
    serve_kinds_of(&install, std::slice::from_ref(&postgres));
    api.create(&postgres).ok();
    let _replica = serve(&install, "guarded", "catalog: [cloudnative-pg]");
    let [used, of_postgres] =
        ["data", "pg-1"].map(|name| Disk::create(&install, &new_claim(namespace, name)));
    let web = with(
        workload("Deployment", namespace, "web"),
        json!({"spec": {"template": mounting(Some("data"))}}),
    );
    api.create(&web).ok();
    scheduled_pod(&install, namespace, &Value::Null);

    protect(&install, &path_of(&postgres));
    let refusal = api
        .delete(&format!("/api/v1/namespaces/{namespace}"))
        .refusal();
    follow(
        &install,
        &refusal,
        "kubectl label clusters.postgresql.cnpg.io pg",
    );

    let definition =
        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/clusters.postgresql.cnpg.io";
    for (path, words) in [
        (
            &*path_of(&used.claim),
            "the Deployment \"web\" names this claim",
        ),
        (&of_postgres.path(), "would go for good"),
        (
            definition,
            "with them the PersistentVolumeClaims pg-1 (1Gi)",
        ),
    ] {
        let refusal = api.delete(path).refusal();
        assert_says(&refusal, &[words]);
        install
            .plane()
            .kubectl(&way_to_accept(&refusal).0, "")
            .succeeded();
        let reply = api.delete(path);
        assert!(
            reply.is_ok() && reply.warnings.concat().contains("is accepted"),
            "{reply:?}"
        );
    }

    let audit = doorward(&install, "audit").stdout;
    assert_says(
        &audit,
        &[&format!(
            "`doorward restore {namespace}/data --yes` saves it"
        )],
    );
    used.restore("");
    assert!(used.assert_is_back()["metadata"]["annotations"]["doorward.dev/accept"].is_null());
    follow(
        &install,
        &audit,
        &format!("kubectl patch persistentvolumes {}", of_postgres.volume),
    );
    of_postgres.delete_claim();
    until(
        "the volume's end",
        || of_postgres.read(),
        |it| it["code"] == 404,
    );
    assert!(of_postgres.has_its_file());
}
