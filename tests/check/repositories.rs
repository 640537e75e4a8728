//! `check .` at the root of a repository, which holds much besides manifests.

use super::*;

const TEMPLATE: &str = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: {{ .Release.Name }}\n";

fn repository() -> Folder {
    Folder::new()
        .with(".git/HEAD", "")
        .with("deploy/db.yaml", SET)
}

#[test]
fn templates_editors_and_what_git_ignores_are_passed_over_and_each_said_once() {
    let folder = repository()
        .with("charts/a/Chart.yaml", "name: a")
        .with("charts/a/templates/pod.yaml", TEMPLATE)
        .with("charts/a/templates/tests/pod.yaml", TEMPLATE)
        .with("charts/b b/Chart.yaml", "name: b")
        .with("charts/b b/templates/pod.yaml", TEMPLATE)
        .with(".vscode/pod.json", POD)
        .with(".gitignore", "/out\n*.gen.yaml\n!kept.gen.yaml")
        .with("out/pod.yaml", POD)
        .with("deploy/pod.gen.yaml", POD)
        .with("deploy/kept.gen.yaml", SET)
        .with("deploy/templates/db.yaml", SET);
    let run = folder.check(".");
    run.assert(0, "3 objects checked");
    assert_eq!(
        run.err,
        "note: passed over the chart templates of ./charts/a, ./charts/b b; to check a chart: helm template ./charts/a | doorward check -\n\
         note: passed over editors' folders: ./.vscode\n\
         note: passed over what git ignores: ./deploy/pod.gen.yaml, ./out; a file that you name is always read\n"
    );
    folder.check("deploy").assert(0, "3 objects checked");
    folder
        .check("charts/a")
        .assert(2, "helm template ./charts/a |");
    for named in ["out", "deploy deploy/pod.gen.yaml", ".vscode/pod.json"] {
        folder.check(named).assert(1, "1 error");
    }
    folder
        .check("charts/a/templates/pod.yaml")
        .assert(2, "unrendered template");
}

#[test]
fn a_gitignore_above_the_repository_does_not_count() {
    let folder = Folder::new()
        .with(".gitignore", "*")
        .with("clone/.git/HEAD", "")
        .with("clone/pod.yaml", POD)
        .with("copy/pod.yaml", POD);
    folder.check("clone copy").assert(1, "2 errors");
}

#[test]
fn exclude_takes_a_name_or_a_path_and_spares_a_named_file() {
    let folder = repository().with("test/data/pod.yaml", POD);
    for glob in [
        "data",
        "pod.*",
        "test/data/",
        "./test",
        "/test",
        "test/**/*.yaml",
        "**/data/*",
    ] {
        folder
            .check(&format!(". --exclude a --exclude {glob}"))
            .assert(0, "passed over what --exclude names");
    }
    folder
        .check("test deploy --exclude data/pod.yaml")
        .assert(0, "1 object checked");
    for glob in ["t*.yaml", "./data", "/data"] {
        folder
            .check(&format!(". --exclude {glob}"))
            .assert(1, "1 error");
    }
    folder
        .check("test/data/pod.yaml --exclude *.yaml")
        .assert(1, "1 error");
    folder
        .check(". --exclude [")
        .assert(2, "unclosed character class");
}

#[test]
fn a_dangling_link_is_an_error_unless_it_is_passed_over() {
    let folder = repository();
    std::os::unix::fs::symlink("missing", folder.0.path().join("local.yaml")).unwrap();
    folder.check(".").assert(2, "local.yaml");
    folder.check(". --exclude local.*").assert(0, "1 object");
    let folder = folder.with(".gitignore", "local.yaml");
    folder.check(".").assert(0, "1 object");
}

#[test]
fn old_objects_are_read_where_git_does_not_look_and_never_excluded_in_silence() {
    let folder = repository()
        .with(".gitignore", "old/*")
        .with("old/db.yaml", SET);
    folder.check(". --old old").assert(0, "1 compared");
    folder
        .check("deploy --old old --exclude old/**")
        .assert(0, "--exclude names: old/db.yaml");
}

#[test]
fn a_finding_in_a_submodule_has_its_path_from_the_outer_root() {
    let folder = repository()
        .with("vendor/db/.git", "")
        .with("vendor/db/pod.yaml", POD);
    folder
        .check(". -o github")
        .assert(1, "file=vendor/db/pod.yaml,");
}

#[test]
fn a_kustomize_patch_is_not_taken_for_an_incomplete_object() {
    let patch = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}, spec: {storageClassName: fast}}";
    let folder = repository()
        .with(
            "prod/kustomization.yaml",
            "{patches: [{path: a.yaml}, {path: c.yaml, target: {kind: Pod}}], patchesStrategicMerge: [../common/b.yaml]}",
        )
        .with("prod/a.yaml", patch)
        .with("prod/c.yaml", "{kind: any, metadata: {name: any}}")
        .with("common/b.yaml", patch);
    folder
        .check(".")
        .assert(0, "kubectl kustomize ./prod | doorward check -");
    folder.check("prod/a.yaml").assert(1, "is missing");
    let tiny = patch.replace(
        "storageClassName: fast",
        "resources: {requests: {storage: 5m}}",
    );
    folder
        .with("prod/a.yaml", tiny)
        .check(".")
        .assert(1, "1 error, 0 warnings");
}

#[test]
fn a_file_that_is_not_text_is_named_unless_it_is_excluded() {
    let folder = repository().with("latin.yaml", b"caf\xe9: 1");
    folder.check(".").assert(2, "latin.yaml: not UTF-8");
    folder
        .check(". --exclude latin.yaml")
        .assert(0, "1 object checked");
}

#[test]
fn a_broken_file_is_an_error_only_if_it_is_meant_for_kubernetes() {
    let folder = repository()
        .with("tsconfig.json", "// a comment\n{\"a\": 1,,}")
        .with("values.yaml", "a: 1\na: 2")
        .with("play.yml", "- hosts: {{ hosts }}");
    folder.check(".").assert(0, "3 other documents passed over");
    folder
        .check("deploy play.yml")
        .assert(0, "1 other document");
    folder
        .with("pod.yaml", format!("{POD}---\nspec: ["))
        .check(".")
        .assert(2, "syntax error");
    check_stdin("a: [", "").assert(2, "syntax error");
}

#[test]
fn a_change_can_mend_a_repeated_key() {
    let folder = Folder::new()
        .with("old", format!("kind: Pod\n{SET}"))
        .with("new", SET);
    folder.check("new --old old").assert(0, "1 compared");
}

#[test]
fn it_says_how_much_was_examined_and_what_storage_is_not_covered() {
    let jar = "{apiVersion: pantry.example/v1, kind: Jar, metadata: {name: a}, spec: {disk: {size: 500m}}}";
    let run = repository()
        .with("jar.yaml", jar)
        .with("service.yaml", "{apiVersion: v1, kind: Service}")
        .check(".");
    run.assert(
        0,
        "3 objects checked: 0 errors, 0 warnings; the rules examined 2, and storage in 1\n",
    );
    run.assert(
        0,
        "storage that is not covered: Jar.pantry.example (spec.disk.size);",
    );
}

#[test]
fn nothing_of_a_secrets_data_goes_to_a_server() {
    let copy = json!({"kind": "Secret", "data": {"a": "hunter2"}}).to_string();
    let metadata = json!({"name": "login", "annotations": {"kubectl.kubernetes.io/last-applied-configuration": copy}});
    let mut secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": {"a": "hunter2"}, "stringdata": {"b": "hunter2"}});
    secret["metadata"]["annotations"]["tool.example/original"] = json!("hunter2");
    secret["metadata"]["stringData"] = json!({"c": "hunter2"});
    for input in [
        json!({"apiVersion": "v1", "kind": "SecretList", "items": [{"metadata": metadata, "stringData": {"a": "hunter2"}}]}),
        json!({"apiVersion": "a.example/v1", "kind": "Bundle", "metadata": metadata, "spec": {"objects": [secret]}}),
        secret,
    ] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let heard = std::thread::spawn(move || {
            let mut request = BufReader::new(listener.accept().unwrap().0);
            (&mut request)
                .lines()
                .find(|line| line.as_ref().unwrap().is_empty());
            serde_json::Deserializer::from_reader(request)
                .into_iter::<Value>()
                .next()
                .unwrap()
                .unwrap()
        });
        Folder::new()
            .with("a", input.to_string())
            .check(&format!("a --old a --server {url}"));
        let request = heard.join().unwrap()["request"].take();
        assert_eq!(request["oldObject"]["metadata"]["name"], "login");
        assert!(!request.to_string().contains("hunter2"), "{request}");
    }
}

#[test]
fn under_kubectl_its_help_says_so() {
    let folder = Folder::new();
    let plugin = folder.0.path().join("kubectl-doorward");
    std::os::unix::fs::symlink(DOORWARD, &plugin).unwrap();
    Run::of(Command::new(&plugin).args(["check", "--help"]))
        .assert(0, "Usage: kubectl doorward check");
    folder.check("--help").assert(0, "Usage: doorward check");
}

fn git(folder: &Folder, args: &str) {
    let mut git = Command::new("git");
    git.args(args.split(' ')).current_dir(&folder.0).env_clear();
    let run = Run::of(&mut git);
    assert_eq!(run.status, 0, "{run:#?}");
}

#[test]
fn a_tracked_file_is_read_whatever_ignores_it() {
    let folder = Folder::new()
        .with(".gitignore", "*.gen.yaml\nout/")
        .with("deploy/é.gen.yaml", POD)
        .with("deploy/local.gen.yaml", POD)
        .with("out/deep/kept.yaml", POD)
        .with("out/deep/local.yaml", POD)
        .with("inner/.gitignore", "*.yaml")
        .with("inner/kept.yaml", POD)
        .with("inner/local.yaml", POD);
    git(&folder, "init -q");
    git(&folder, "add -f deploy/é.gen.yaml out/deep/kept.yaml");
    git(&folder, "-C inner init -q");
    git(&folder, "-C inner add -f kept.yaml");
    assert_eq!(
        folder.check(". -o json").findings(&["file"]),
        json!([
            ["./deploy/é.gen.yaml"],
            ["./inner/kept.yaml"],
            ["./out/deep/kept.yaml"]
        ])
    );
    folder.check("deploy").assert(1, "1 object checked");
    Run::of(folder.command("check .").env("GIT_INDEX_FILE", "other"))
        .assert(1, "3 objects checked");
    // Without git, nobody can tell what is tracked.
    Run::of(folder.command("check .").env("PATH", folder.0.path())).assert(1, "6 objects checked");
}
