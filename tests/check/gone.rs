//! `--old`, where an object is only in the old version.

use super::*;

const GONE: &str = "is only in the old version";
const OTHER: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}\n";
const NAMESPACE: &str = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: shop\n";

fn claim(name: &str) -> String {
    format!(
        "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata:\n  name: {name}\nspec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: 1Gi}}}}}}\n"
    )
}

fn definition(group: &str, kind: &str) -> String {
    format!(
        "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: all.{group}}}, spec: {{group: {group}, names: {{kind: {kind}}}}}}}\n"
    )
}

fn with_metadata(manifest: &str, line: &str) -> String {
    manifest.replacen("metadata:\n", &format!("metadata:\n  {line}\n"), 1)
}

fn versions(old: &[&str], new: &[&str]) -> Folder {
    let file = |documents: &[&str]| [&[OTHER], documents].concat().join("---\n");
    Folder::new()
        .with("old/all.yaml", file(old))
        .with("new/all.yaml", file(new))
}

fn compare(old: &[&str], new: &[&str]) -> Run {
    versions(old, new).check("new --old old")
}

#[test]
fn whatever_holds_data_may_not_just_disappear() {
    let deleting =
        format!("{SET}  persistentVolumeClaimRetentionPolicy: {{whenDeleted: Delete}}\n");
    let cluster = "{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: pg}, spec: {storage: {size: 1Gi}}}\n";
    let pool = |deletes| {
        format!(
            "{{apiVersion: kafka.strimzi.io/v1, kind: KafkaNodePool, metadata: {{name: a}}, spec: {{storage: {{type: persistent-claim, size: 1Gi, deleteClaim: {deletes}}}}}}}\n"
        )
    };
    let search = "{apiVersion: elasticsearch.k8s.elastic.co/v1, kind: Elasticsearch, metadata: {name: s}, spec: {nodeSets: [{name: a}]}}\n";
    for (old, words) in [
        (&*claim("data"), "deleted with its data"),
        (
            SET,
            "left behind in the PersistentVolumeClaims named data-db-*",
        ),
        (
            &deleting,
            "with it the data in the PersistentVolumeClaims named data-db-*",
        ),
        (cluster, "with it the data"),
        (&pool(true), "with it the data"),
        (&pool(false), "left behind"),
        (
            "{apiVersion: mongodbcommunity.mongodb.com/v1, kind: MongoDBCommunity, metadata: {name: m}}\n",
            "data-volume-m-*",
        ),
        (search, "elasticsearch-data-s-es-a-*"),
        (
            &definition("postgresql.cnpg.io", "Cluster"),
            "every Cluster in the cluster",
        ),
    ] {
        compare(&[old], &[]).assert(1, words);
        compare(&[old], &[old]).assert(0, "0 errors");
    }
    let workflow = "{apiVersion: argoproj.io/v1alpha1, kind: Workflow, metadata: {name: w}, spec: {volumeClaimTemplates: [{metadata: {name: a}}]}}\n";
    let stateless = "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: web}}\n";
    let others = [
        workflow,
        stateless,
        POD,
        NAMESPACE,
        &definition("example.com", "Thing"),
    ];
    compare(&others, &[]).assert(0, "0 errors, 0 warnings");
}

#[test]
fn a_namespace_counts_if_either_version_has_data_in_it() {
    let inside = in_namespace(&claim("data"), "shop");
    compare(&[NAMESPACE, &inside], &[&inside]).assert(1, "deleted with every claim in it");
    compare(&[NAMESPACE], &[&inside]).assert(1, "deleted with every claim in it");
    compare(&[NAMESPACE, &inside], &[]).assert(1, "2 errors");
    compare(&[NAMESPACE, &claim("data")], &[&claim("data")]).assert(1, "every claim in it");
    let elsewhere = in_namespace(&claim("data"), "other");
    compare(&[NAMESPACE, &elsewhere], &[&elsewhere]).assert(0, "0 errors");
    compare(&[&inside], &[&elsewhere]).assert(1, GONE);
}

#[test]
fn the_error_points_at_the_old_line_names_the_new_name_and_passes_with_its_code() {
    let folder = versions(
        &[&claim("recipes")],
        &[&claim("photos"), &claim("app-recipes")],
    );
    let finding = folder.check("new --old old -o json").json()["findings"][0].take();
    assert_eq!(
        json!([finding["file"], finding["line"]]),
        json!(["old/all.yaml", 6])
    );
    let message = finding["message"].as_str().unwrap();
    assert!(
        message.contains("new name seems to be \"app-recipes\""),
        "{message}"
    );

    let code = finding["accept"].as_str().unwrap();
    let accepted = folder.check(&format!("new --old old --accept {code}"));
    accepted.assert(0, "is accepted by the code");
    let annotated = |name| {
        with_metadata(
            &claim(name),
            &format!("annotations: {{doorward.dev/accept: {code}}}"),
        )
    };
    compare(&[&annotated("recipes")], &[]).assert(0, "is accepted by the code");
    compare(&[&annotated("photos")], &[]).assert(1, GONE);

    let deleting =
        format!("{SET}  persistentVolumeClaimRetentionPolicy: {{whenDeleted: Delete}}\n");
    let [left_behind, deleted] = [SET, &deleting].map(|set| {
        versions(&[set], &[]).check("new --old old -o json").json()["findings"][0]["accept"].take()
    });
    assert!(left_behind.is_string() && deleted.is_string() && left_behind != deleted);
}

#[test]
fn what_no_tool_prunes_is_not_lost() {
    for line in [
        "annotations: {helm.sh/resource-policy: keep}",
        "annotations: {argocd.argoproj.io/sync-options: 'Replace=true, Prune=false'}",
        "annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}",
        "labels: {kustomize.toolkit.fluxcd.io/prune: disabled}",
        "annotations: {helm.sh/hook: test}",
        "namespace: kube-system",
    ] {
        compare(&[&with_metadata(&claim("data"), line)], &[]).assert(0, "0 errors, 0 warnings");
    }
    let only_on_deletion = "annotations: {argocd.argoproj.io/sync-options: Delete=false}";
    compare(&[&with_metadata(&claim("data"), only_on_deletion)], &[]).assert(1, GONE);
    let protected = with_metadata(POD, "labels: {doorward.dev/protect: 'true'}");
    compare(&[&protected], &[]).assert(1, "is protected");
}

#[test]
fn single_files_are_a_part_of_an_old_folder_and_all_else_is_the_whole() {
    let folder = versions(&[&claim("data")], &[]).with("empty.yaml", "");
    folder.check("new/all.yaml --old old").assert(0, "0 errors");
    for args in [
        "new/all.yaml --old old/all.yaml",
        "new --old old/all.yaml",
        "empty.yaml --old old/all.yaml",
    ] {
        folder.check(args).assert(1, GONE);
    }
    for (action, code) in [("warn", "1 warning"), ("'off'", "0 warnings")] {
        let folder = versions(&[&claim("data")], &[])
            .with("policy", format!("deletions: {{action: {action}}}"));
        folder
            .check("new --old old --policy policy")
            .assert(0, code);
    }
}

#[test]
fn an_object_that_has_moved_or_was_not_read_has_not_disappeared() {
    let data = claim("data");
    let moved = versions(&[&data], &[]).with("new/deep/other.yaml", &data);
    moved.check("new --old old").assert(0, "0 errors");

    let ignored = versions(&[], &[])
        .with("new/.gitignore", "out.yaml")
        .with("new/.git/HEAD", "");
    let ignored = ignored
        .with("old/out.yaml", &data)
        .with("new/out.yaml", &data);
    ignored
        .check("new --old old")
        .assert(0, "0 errors, 0 warnings; 1 compared");

    let broken = compare(&[&data], &[&data.replace("spec: {", "spec: {{")]);
    broken.assert(2, "0 errors");

    let namesakes = versions(&[], &[])
        .with("old/prod/a.yaml", &data)
        .with("old/dev/a.yaml", &data);
    let namesakes = namesakes.with("new/dev/a.yaml", &data);
    namesakes
        .check("new --old old")
        .assert(1, "old/prod/a.yaml:4");

    let moved_between = |shared: &str| {
        let folders = ["old/prod", "old/dev", "new/prod", "new/dev"].iter();
        let all = folders.fold(Folder::new(), |all, it| {
            all.with(&format!("{it}/other.yaml"), shared)
        });
        all.with("old/prod/a.yaml", &data)
            .with("new/dev/a.yaml", &data)
            .check("new --old old")
    };
    moved_between(SET).assert(1, "old/prod/a.yaml:4");
    moved_between(NAMESPACE).assert(0, "0 errors");
}

#[test]
fn a_new_claim_is_known_to_be_empty_unless_it_has_a_source() {
    let using = |claim: &str| {
        format!("{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: web}}, spec: {{template: {{spec: {{
          containers: [{{name: app, args: ['{{{{ .Name }}}}'], volumeMounts: [{{name: a, mountPath: /a}}]}}],
          volumes: [{{name: a, persistentVolumeClaim: {{claimName: {claim}}}}}]}}}}}}}}\n")
    };
    let (old, new) = (claim("old"), claim("new"));
    let before = [&*old, &using("old")];
    compare(&before, &[&using("new"), &old, &new]).assert(1, "is new and has no dataSource");
    let copy = new.replace(
        "spec: {",
        "spec: {dataSource: {kind: PersistentVolumeClaim, name: old}, ",
    );
    compare(&before, &[&old, &copy, &using("new")]).assert(0, "the old files stay on");
    compare(&before, &[&old, &using("elsewhere")]).assert(0, "the old files stay on");

    let volume = "{apiVersion: v1, kind: PersistentVolume, metadata: {name: v}, spec: {claimRef: {name: new}}}\n";
    compare(&before, &[&old, &new, volume, &using("new")]).assert(0, "the old files stay on");

    // The workload has a new name too.
    let renamed = |claim| using(claim).replace("name: web", "name: site");
    compare(&before, &[&old, &renamed("old")]).assert(0, "0 errors, 0 warnings");
    compare(&before, &[&old, &new, &renamed("new")]).assert(1, "is new and has no dataSource");
}

#[test]
fn a_renamed_workload_is_told_from_others_that_run_its_image() {
    // The words are its kind, name, container and image, and the source of its volume.
    let workload = |words: &str| {
        let [kind, name, container, image, source] = Vec::from_iter(words.split(' '))[..] else {
            panic!("{words}")
        };
        let volume = match source {
            "claim" => json!({"name": "a", "persistentVolumeClaim": {"claimName": "data"}}),
            _ => json!({"name": "a", "emptyDir": {}}),
        };
        let mounts = (source != "none").then(|| json!([{"name": "a", "mountPath": "/a"}]));
        let containers = json!([{"name": container, "image": image, "volumeMounts": mounts}]);
        let spec = json!({"template": {"spec": {"containers": containers, "volumes": [volume]}}});
        let (version, spec) = match kind {
            "CronJob" => ("batch/v1", json!({"jobTemplate": {"spec": spec}})),
            _ => ("apps/v1", spec),
        };
        json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec})
            .to_string()
            + "\n"
    };
    let run = |old: &str, new: &str| {
        let [old, new] =
            [old, new].map(|all| Vec::from_iter(all.split(", ").map(workload)).join("---\n"));
        compare(&[&old], &[&new])
    };
    for (old, new) in [
        (
            "Deployment a app wiki claim, Deployment a-worker app wiki none",
            "Deployment b app wiki tmp, Deployment b-worker app wiki none",
        ),
        (
            "Deployment a app wiki claim",
            "DaemonSet a other blog tmp, Deployment b app wiki claim",
        ),
        (
            "Deployment a a docker.io/wiki claim",
            "Deployment b b wiki tmp",
        ),
        ("CronJob a app wiki claim", "CronJob b app wiki tmp"),
    ] {
        let refused = run(old, new);
        refused.assert(1, "was on the claim");
        assert!(!refused.out.contains("kubectl annotate"), "{}", refused.out);
    }
    run(
        "Deployment dump dump postgres claim",
        "Deployment migrate migrate postgres none",
    )
    .assert(0, "0 errors, 0 warnings");
    run(
        "CronJob backup main alpine claim",
        "CronJob ping main alpine none",
    )
    .assert(0, "0 errors, 0 warnings");
}

#[test]
fn a_comparison_says_that_it_did_not_build_a_kustomization() {
    let folder = versions(&[], &[]).with("new/kustomization.yaml", "namePrefix: a-");
    folder
        .check("new --old old")
        .assert(0, "kubectl kustomize ./new");
    let alone = folder.check("new");
    assert!(!(alone.out + &alone.err).contains("kustomize"));
}
