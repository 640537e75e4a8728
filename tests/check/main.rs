//! `doorward check`, as its users run it. Nothing here needs a cluster.

mod formats;
mod gone;
mod limits;
mod misspelt;
mod pairing;
mod repositories;
mod templates;

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::{Child, ChildStderr, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

const DOORWARD: &str = env!("CARGO_BIN_EXE_doorward");

const SET: &str = "\
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
spec:
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests:
          storage: 10Gi
";
const POD: &str = "\
apiVersion: v1
kind: Pod
metadata:
  name: web
  annotations:
    doorward.dev/downward-node-labels: kubernetes.io/hostname
";
const SIZE: &str = "spec.volumeClaimTemplates[0].spec.resources.requests.storage";

fn sized(size: &str) -> String {
    SET.replace("10Gi", size)
}

fn in_namespace(manifest: &str, namespace: &str) -> String {
    manifest.replacen(
        "metadata:\n",
        &format!("metadata:\n  namespace: {namespace}\n"),
        1,
    )
}

/// The working directory of a run.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    fn command(&self, args: &str) -> Command {
        let mut command = Command::new(DOORWARD);
        command
            .args(args.split_whitespace())
            .current_dir(&self.0)
            .env_clear();
        command
    }

    fn check(&self, args: &str) -> Run {
        Run::of(&mut self.command(&format!("check {args}")))
    }
}

fn check_stdin(input: impl AsRef<[u8]>, args: &str) -> Run {
    let folder = Folder::new().with("input", input);
    let input = File::open(folder.0.path().join("input")).unwrap();
    Run::of(folder.command(&format!("check - {args}")).stdin(input))
}

#[derive(Debug, PartialEq)]
struct Run {
    status: i32,
    out: String,
    err: String,
}

impl Run {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            status: output.status.code().unwrap(),
            out: String::from_utf8(output.stdout).unwrap(),
            err: String::from_utf8(output.stderr).unwrap(),
        }
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    /// The given keys of each finding.
    fn findings(&self, keys: &[&str]) -> Value {
        let pick = |finding: &Value| {
            keys.iter()
                .map(|key| finding[key].clone())
                .collect::<Value>()
        };
        self.json()["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(pick)
            .collect()
    }

    #[track_caller]
    fn assert(&self, status: i32, words: &str) {
        let says = self.out.contains(words) || self.err.contains(words);
        assert!(
            self.status == status && says,
            "wanted {status} and {words:?}: {self:#?}"
        );
    }
}

#[test]
fn an_api_version_that_is_gone_is_an_error() {
    for (gone, kind, current) in [
        ("apps/v1beta1", "StatefulSet", "apps/v1"),
        ("apps/v1beta2", "DaemonSet", "apps/v1"),
        ("extensions/v1beta1", "Deployment", "apps/v1"),
        ("batch/v1beta1", "CronJob", "batch/v1"),
    ] {
        let manifest =
            |version| format!("apiVersion: {version}\nkind: {kind}\nmetadata: {{name: a}}");
        check_stdin(manifest(gone), "").assert(1, &format!("write {current}"));
        assert_eq!(check_stdin(manifest(current), "--strict").status, 0);
    }
}

#[test]
fn a_clean_run_prints_one_line() {
    let run = check_stdin(SET, "--strict");
    assert_eq!(
        (run.status, &*run.out, &*run.err),
        (0, "1 object checked: 0 errors, 0 warnings\n", "")
    );
}

#[test]
fn a_finding_looks_like_a_compilers() {
    let run = Folder::new()
        .with("db.yaml", sized("500m"))
        .check("db.yaml");
    let expected = format!(
        r#"error[volume-claims]: the size "500m" asks for a fraction of a byte
  --> db.yaml:13:20
   |
13 |           storage: 500m
   |                    ^^^^
   |
   = note: StatefulSet db: {SIZE}
   = help: "m" means thousandths, so write 500Mi

1 object checked: 1 error, 0 warnings
"#
    );
    assert_eq!((run.status, run.out), (1, expected));
}

#[test]
fn json_output_has_the_documented_fields() {
    let run = check_stdin(sized("100GB"), "--output json");
    let finding = json!({
        "file": "<stdin>", "line": 13, "column": 20, "severity": "error", "rule": "volume-claims", "field": SIZE,
        "message": "\"100GB\" is not a size that Kubernetes can read; write 100G (powers of 1000) or 100Gi (powers of 1024)",
    });
    assert_eq!(
        (run.status, run.json()),
        (1, json!({"findings": [finding], "errors": []}))
    );
    assert_eq!(check_stdin(SET, "-o json").json()["findings"], json!([]));
}

#[test]
fn each_mistake_is_pointed_at_exactly() {
    for (written, instead, line, column, words) in [
        ("  - metadata:", "    metadata:", 6, 3, "must be a list"),
        ("    spec:", "    spex:", 9, 5, "did you mean \"spec\"?"),
        (
            "10Gi",
            "10Gi\n    storageClassName: fast",
            14,
            5,
            "belongs under spec",
        ),
        (
            "name: data",
            "name: data\n      labels: {é: a, backup: no}",
            9,
            30,
            "the boolean false",
        ),
        ("name: data", "name: 0755", 8, 13, "the number 493"),
        (
            "[ReadWriteOnce]",
            "[ReadOnlyMany, RWO]",
            10,
            35,
            "write ReadWriteOnce",
        ),
        (" 10Gi", "", 13, 11, "the size is missing"),
    ] {
        let run = check_stdin(SET.replace(written, instead), "-o json");
        let findings = run.findings(&["line", "column", "message"]);
        let is_expected =
            |f: &Value| f[0] == line && f[1] == column && f[2].as_str().unwrap().contains(words);
        assert!(
            findings.as_array().unwrap().iter().any(is_expected),
            "{instead}: {findings:#}"
        );
        assert_eq!(run.status, 1);
    }
}

#[test]
fn how_a_file_is_saved_moves_no_finding() {
    let text = sized("500m");
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = |order: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(order).collect();
    let expected = check_stdin(&text, "");
    for bytes in [
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        windows.clone().into_bytes(),
        text.trim_end().into(),
    ] {
        assert_eq!(check_stdin(bytes, ""), expected);
    }
}

#[test]
fn how_an_object_is_written_changes_no_finding() {
    let yaml = sized("500m");
    let object: Value = serde_saphyr::from_str(&yaml).unwrap();
    let list = |items: Value| json!({"apiVersion": "v1", "kind": "List", "items": items});
    let mut exported = object.clone();
    exported["metadata"] = json!({
        "name": "db", "namespace": "shop", "creationTimestamp": "2026-01-01T00:00:00Z", "managedFields": [{}],
        "annotations": {"kubectl.kubernetes.io/last-applied-configuration": object.to_string()},
    });
    exported["spec"]["volumeClaimTemplates"][0]["status"] = json!({"phase": "Pending"});
    exported["spec"]["volumeClaimTemplates"][0]["metadata"]["creationTimestamp"] = json!(null);
    let expected = check_stdin(&yaml, "-o json").findings(&["field", "message"]);
    for text in [
        format!("---\n# Source: a\n---\n\n---\n{yaml}---\n"),
        object.to_string(),
        format!("{:#}{object:#}", list(json!([]))),
        list(json!([list(json!([object]))])).to_string(),
        json!({"apiVersion": "apps/v1", "kind": "StatefulSetList", "items": [{"spec": object["spec"]}]}).to_string(),
        serde_saphyr::to_string(&list(json!([exported]))).unwrap(),
        format!("x: &size {{storage: 500m}}\n{}", SET.replace("storage: 10Gi", "<<: *size")),
    ] {
        assert_eq!(check_stdin(&text, "-o json").findings(&["field", "message"]), expected, "{text}");
    }
    check_stdin(sized("10737418240"), "--strict").assert(0, "0 warnings");
}

#[test]
fn warnings_fail_only_under_strict() {
    check_stdin(sized("1.1Gi"), "").assert(0, "warning[volume-claims]");
    check_stdin(sized("1.1Gi"), "--strict").assert(1, "0 errors, 1 warning");
}

#[test]
fn an_unknown_field_on_a_built_in_kind_can_be_declared() {
    let folder = Folder::new()
        .with("db.yaml", format!("{SET}      encryption: aes\n"))
        .with("policy", "volumeClaims: {knownFields: [spec.encryption]}");
    folder
        .check("db.yaml")
        .assert(1, "unknown field \"encryption\"");
    folder
        .check("db.yaml --policy policy")
        .assert(0, "0 errors");
}

#[test]
fn the_policy_and_the_flag_decide_what_is_exposed() {
    let folder = Folder::new()
        .with("pod.yaml", POD)
        .with("open", "nodeLabels: {exposed: ['.*']}")
        .with("typo", "\nnodeLabel: {}");
    folder.check("pod.yaml").assert(1, "pod.yaml:6:40");
    folder.check("pod.yaml --policy open").assert(0, "0 errors");
    folder
        .check("pod.yaml --policy open --exposed-node-labels a,b")
        .assert(1, "(now: a, b)");
    folder
        .check("pod.yaml --exposed-node-labels kubernetes.io/*")
        .assert(1, "looks like a glob");
    folder
        .check("pod.yaml --policy typo")
        .assert(2, "line 2, column 1: unknown key \"nodeLabel\"");
}

#[test]
fn the_summary_owns_up_to_exempt_objects() {
    check_stdin(in_namespace(POD, "kube-system"), "").assert(0, "; 1 in an exempt namespace");
}

#[test]
fn a_folder_is_searched_once_and_other_yaml_is_counted() {
    let folder = Folder::new()
        .with("a/Chart.yaml", "apiVersion: v2\nname: a")
        .with("a/values.yml", "size: 500m")
        .with("a/kustomization.yaml", "resources: [b]")
        .with("a/README.md", "{{")
        .with("a/.git/x.json", "{{")
        .with("a/b/db.YAML", SET);
    #[cfg(unix)]
    std::os::unix::fs::symlink("..", folder.0.path().join("a/b/loop")).unwrap();
    folder.check("a a/b/db.YAML").assert(
        0,
        "1 object checked: 0 errors, 0 warnings; 3 other documents passed over\n",
    );
}

#[test]
fn unreadable_files_are_named_and_the_others_still_checked() {
    let folder = Folder::new()
        .with("a.yaml", "a: b: c\napiVersion: v1")
        .with("b.yaml", format!("{SET}{SET}"))
        .with("c.yaml", sized("{{ .Values.size }}"))
        .with("d.yaml", sized("'{{ size }}'"))
        .with("e.yaml", b"apiVersion: caf\xe9")
        .with("f.yaml", POD);
    let run = folder.check(".");
    for words in [
        "syntax error",
        "a.yaml:1:5",
        "\"apiVersion\" is repeated",
        "b.yaml:14:1",
        "unrendered template",
        "c.yaml:13:20",
        "d.yaml:13:20",
        "e.yaml: not UTF-8",
        "2 objects checked: 1 error, 0 warnings; 4 could not be read; 4 repeated keys",
    ] {
        run.assert(2, words);
    }
    let report = folder.check(". -o json").json();
    assert_eq!(
        (&report["errors"][1]["line"], &report["findings"][0]["line"]),
        (&json!(14), &json!(6))
    );
}

#[test]
fn checking_nothing_is_no_pass() {
    let folder = Folder::new()
        .with("db.yaml", SET)
        .with("chart/values.yaml", "a: 1");
    folder
        .check("db.yaml missing.yaml")
        .assert(2, "cannot read missing.yaml");
    folder
        .check("db.yaml --old missing")
        .assert(2, "cannot read missing");
    folder
        .check("chart")
        .assert(2, "no Kubernetes object was found");
    check_stdin("", "-o json").assert(2, "no Kubernetes object was found");
    check_stdin(SET, "--old -").assert(2, "only be read once");
}

#[test]
fn old_applies_the_update_checks() {
    let change = |old: &str, new: &str| {
        Folder::new()
            .with("old", old)
            .with("new", new)
            .check("new --old old")
    };
    change(SET, &sized("10240Mi")).assert(0, "0 warnings; 1 compared with --old");
    change(SET, &sized("5Gi")).assert(1, "cannot shrink, here from 10Gi to 5Gi");
    change(SET, &sized("20Gi")).assert(1, "the API server refuses to grow a StatefulSet's");
    change(POD, POD).assert(0, "as before this update");

    let (shop, shrunk) = (in_namespace(SET, "shop"), sized("5Gi"));
    change(&shop, &shrunk).assert(1, "1 compared");
    change(&shop, &in_namespace(&shrunk, "ads")).assert(1, "1 error, 0 warnings; 0 compared");
    change(SET, &shrunk.replace("name: db", "name: db2")).assert(1, "only in the old version");
}

#[test]
fn a_deletion_timestamp_excuses_only_an_update_of_what_has_it_already() {
    let mark = "name: db\n  deletionTimestamp: '2026-01-01T00:00:00Z'";
    let folder = Folder::new()
        .with("marked", sized("500m").replace("name: db", mark))
        .with("dying", SET.replace("name: db", mark))
        .with("living", SET)
        .with("other", SET.replace("name: db", "name: other"));
    for args in ["marked", "marked --old living", "marked --old other"] {
        folder.check(args).assert(1, "500Mi");
    }
    folder.check("marked --old dying").assert(0, "0 errors");
}

#[test]
fn a_required_label_that_the_server_would_supply_is_no_error() {
    let folder = Folder::new()
        .with("new", SET)
        .with(
            "old",
            SET.replace("name: db", "name: db\n  labels: {team: a}"),
        )
        .with("bare", "ownership: {labels: {team: {required: true}}}")
        .with(
            "valued",
            "ownership: {labels: {team: {required: true, value: a}}}",
        )
        .with(
            "inherited",
            "ownership: {labels: {team: {required: true, from: [namespace]}}}",
        );
    folder
        .check("new --policy bare")
        .assert(1, "this label is required");
    folder
        .check("new --policy bare --old old")
        .assert(0, "0 errors");
    folder.check("new --policy valued").assert(0, "0 warnings");
    folder
        .check("new --policy inherited")
        .assert(0, "not connected to a cluster");
}

#[test]
fn show_patch_lists_the_labels() {
    check_stdin(SET, "--show-patch --as bob").assert(
        0,
        "(<stdin>:1) would get:\n  + doorward.dev/created-by: bob\n",
    );
    let patch = json!([{"op": "add", "path": "/metadata/labels", "value": {"doorward.dev/created-by": "you"}}]);
    assert_eq!(
        check_stdin(SET, "--show-patch -o json").json()["patches"][0]["patch"],
        patch
    );
}

#[test]
fn fifty_thousand_documents_are_all_checked() {
    let stream = "apiVersion: v1\nkind: Service\n---\n".repeat(49_999) + POD;
    let run = check_stdin(stream, "");
    run.assert(1, "50000 objects checked: 1 error");
    run.assert(1, "<stdin>:150003:40");
}

#[test]
fn an_alias_bomb_and_an_oversized_file_are_refused() {
    let mut bomb = format!("{POD}a0: &a0 [x]\n");
    for level in 1..40 {
        bomb += &format!(
            "a{level}: &a{level} [{}]\n",
            format!("*a{},", level - 1).repeat(9)
        );
    }
    check_stdin(bomb, "").assert(2, "aliases expand this document past the limit");

    let folder = Folder::new();
    File::create(folder.0.path().join("big"))
        .unwrap()
        .set_len(129 << 20)
        .unwrap();
    folder
        .check("big")
        .assert(2, "larger than the limit of 128 MiB");
}

#[test]
fn no_input_can_write_to_the_terminal() {
    let escaped = r#""\e]0;title\a\u202e""#;
    let hostile = SET
        .replace("db", escaped)
        .replace("10Gi", escaped)
        .replace("accessModes", escaped);
    let folder = Folder::new()
        .with("a\u{202e}.yaml", hostile)
        .with("b.yaml", "apiVersion: \x1b]0;title\x07");
    // With colour forced, nothing strips escapes on their way out.
    let run = Run::of(
        folder
            .command("check . --show-patch")
            .env("CLICOLOR_FORCE", "1"),
    );
    run.assert(2, r"\u{1b}]0;title\u{7}\u{202e}");
    let all = run.out + &run.err;
    assert!(
        all.contains("\x1b[") && !all.contains("\x1b]") && !all.contains(['\x07', '\u{202e}']),
        "{all:?}"
    );
}

#[test]
fn no_color_wins() {
    let folder = Folder::new();
    let run = Run::of(
        folder
            .command("check missing")
            .envs([("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]),
    );
    assert!(run.status == 2 && !(run.out + &run.err).contains('\x1b'));
}

#[test]
fn a_broken_secret_is_not_quoted() {
    for kind in ["kind: Secret", "kind:  'Secret'"] {
        let run = check_stdin(format!("stringData:\n  password: hunter2: x\n{kind}"), "");
        run.assert(2, "<stdin>:2:20");
        assert!(!run.err.contains("hunter2"));
    }
}

/// A standalone server, stopped when dropped.
struct Server {
    process: Child,
    log: BufReader<ChildStderr>,
}

impl Server {
    fn start(folder: &Folder, flags: &str) -> Self {
        let args = format!(
            "serve --listen 127.0.0.1:0 --admin-listen 127.0.0.1:0 --cert-dir certs {flags}"
        );
        let mut process = folder
            .command(&args)
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let log = BufReader::new(process.stderr.take().unwrap());
        Self { process, log }
    }

    fn admin_url(&mut self) -> String {
        const START: &str = "http://127.0.0.1:";
        let port = (&mut self.log).lines().find_map(|line| {
            let line = line.unwrap();
            let (_, rest) = line.split_once(START)?;
            Some(
                rest.chars()
                    .take_while(char::is_ascii_digit)
                    .collect::<String>(),
            )
        });
        format!("{START}{}", port.expect("the server logs its admin port"))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[test]
fn a_server_gives_the_verdict_of_its_own_policy() {
    let folder = Folder::new()
        .with(
            "policy",
            "{nodeLabels: {action: warn}, ownership: {labels: {by: {from: [creator]}}}}",
        )
        .with("old", SET)
        .with("new", format!("{POD}---\n{}", sized("5Gi")));
    let mut server = Server::start(&folder, "--policy policy");
    let (url, args) = (
        server.admin_url(),
        "new --old old --as bob --show-patch -o json",
    );
    let remote = folder.check(&format!("{args} --server {url}"));
    assert_eq!(
        remote.findings(&["line", "severity"]),
        json!([[6, "warning"], [20, "error"]])
    );
    assert_eq!(remote, folder.check(&format!("{args} --policy policy")));
}

#[test]
fn a_server_allows_for_a_templates_parameters() {
    let object = sized("${{SIZE}}").replace('\n', "\n  ");
    let folder = Folder::new().with(
        "a",
        format!("apiVersion: v1\nkind: Template\nobjects:\n- {object}"),
    );
    let mut server = Server::start(&folder, "");
    folder
        .check(&format!("a --server {}", server.admin_url()))
        .assert(0, "0 errors, 1 warning");
}

#[test]
fn a_server_that_cannot_answer_is_no_pass() {
    let folder = Folder::new().with("db.yaml", SET);
    let ask = |url: &str| folder.check(&format!("db.yaml --server {url}"));
    let mut server = Server::start(&folder, "--no-debug-routes");
    ask(&server.admin_url()).assert(2, "with its debug routes on");

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let stranger = std::thread::spawn(move || listener.accept()?.0.write_all(b"SSH-2.0\r\n"));
    ask(&url).assert(2, "kubectl port-forward");
    stranger.join().unwrap().unwrap();
}

#[test]
fn an_owned_object_draws_warnings_unless_its_owner_is_checked_too() {
    let owned_by = |api_version: &str, kind: &str| {
        let owner = json!([{"apiVersion": api_version, "kind": kind, "name": "logs", "uid": "1", "controller": true}]);
        sized("500m").replacen(
            "metadata:\n",
            &format!("metadata:\n  ownerReferences: {owner}\n"),
            1,
        )
    };
    let owner = |api_version: &str, kind: &str| {
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "logs"}}).to_string()
    };
    let logstash = "logstash.k8s.elastic.co/v1alpha1";
    for (child, owner, warnings) in [
        (
            owned_by("v1", "ConfigMap"),
            owner("v1", "ConfigMap"),
            "1 warning",
        ),
        (
            owned_by(logstash, "Logstash"),
            owner("v1", "ConfigMap"),
            "1 warning",
        ),
        (
            owned_by(logstash, "Logstash"),
            owner(logstash, "Logstash"),
            "0 warnings",
        ),
    ] {
        let run = Folder::new()
            .with("a.yaml", child)
            .with("b.json", owner)
            .check(".");
        assert!(
            run.out
                .contains(&format!("2 objects checked: 0 errors, {warnings}")),
            "{}",
            run.out
        );
    }
}

#[test]
fn an_autoscaler_among_the_inputs_decides_the_sizes() {
    let search = |size: &str| {
        let claim = json!({"metadata": {"name": "elasticsearch-data"}, "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}});
        let spec = json!({"nodeSets": [{"name": "hot", "volumeClaimTemplates": [claim]}]});
        json!({"apiVersion": "elasticsearch.k8s.elastic.co/v1", "kind": "Elasticsearch", "metadata": {"name": "logs"}, "spec": spec}).to_string()
    };
    let autoscaler = "{apiVersion: autoscaling.k8s.elastic.co/v1alpha1, kind: ElasticsearchAutoscaler, metadata: {name: a}, spec: {elasticsearchRef: {name: logs}}}";
    let folder = Folder::new()
        .with("live.json", search("40Gi"))
        .with("git.json", search("2Gi"))
        .with("scaler.yaml", autoscaler);
    assert!(
        folder
            .check("--old live.json git.json")
            .out
            .contains("cannot shrink")
    );
    assert!(
        folder
            .check("--old live.json git.json scaler.yaml")
            .out
            .contains("0 errors, 0 warnings")
    );
}

#[test]
fn a_byte_order_mark_counts_inside_a_value_and_not_between_files() {
    let invisible = SET.replace("name: data", "name: da\u{feff}ta");
    check_stdin(invisible, "").assert(1, "is not a valid name for a volume");
    let json = r#"{"apiVersion": "v1", "kind": "Pod"}"#;
    for concatenated in [
        format!("\u{feff}{SET}---\n\u{feff}{SET}"),
        format!("\u{feff}{SET}---\n\u{feff}# a comment\n{SET}"),
        format!("\u{feff}{json}\n\u{feff}{json}"),
    ] {
        check_stdin(concatenated, "").assert(0, "2 objects checked");
    }
}

/// They are model-labelled.
#[test]
fn each_case_after_a_public_report_gets_its_verdict() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases/manifests");
    let read = |name: &str| std::fs::read_to_string(format!("{folder}/{name}"));
    let cases: Value = serde_json::from_str(&read("expected.json").unwrap()).unwrap();
    assert_eq!(cases.as_object().unwrap().len(), 32);
    for (name, expected) in cases.as_object().unwrap() {
        let mut command = Command::new(env!("CARGO_BIN_EXE_doorward"));
        command
            .current_dir(folder)
            .args(["check", "-o", "json", &format!("{name}.yaml")]);
        let old = format!("{name}.old.yaml");
        if read(&old).is_ok() {
            command.args(["--old", &old]);
        }
        let output = command.output().unwrap();
        let findings = serde_json::from_slice::<Value>(&output.stdout).unwrap()["findings"].take();
        assert_eq!(
            output.status.code().unwrap(),
            expected["exit"],
            "{name}: {findings}"
        );
        let findings = findings.as_array().unwrap();
        for (key, is_wanted) in [("says", true), ("never", false)] {
            if let Some(words) = expected[key].as_str() {
                let words = regex::bytes::Regex::new(&format!("(?i-u){words}")).unwrap();
                let says = |it: &Value| words.is_match(it["message"].as_str().unwrap().as_bytes());
                assert_eq!(findings.iter().any(says), is_wanted, "{name}: {findings:?}");
            }
        }
        if expected["accept"] == true {
            let codes = Vec::from_iter(findings.iter().filter_map(|it| it["accept"].as_str()));
            let output = command
                .args(["--strict", "--accept", &codes.join(",")])
                .output()
                .unwrap();
            let printed = String::from_utf8(output.stdout).unwrap();
            assert!(
                output.status.success() && printed.contains("is accepted by the code"),
                "{name}: {printed}"
            );
        }
    }
}

#[test]
fn argos_own_braces_are_no_unrendered_template() {
    let workflow = |name| {
        format!(
            "{{apiVersion: argoproj.io/v1alpha1, kind: Workflow, metadata: {{name: build}}, spec: {{volumeClaimTemplates: [
              {{metadata: {{name: '{name}'}}, spec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: 1Gi}}}}}}}}]}}}}"
        )
    };
    check_stdin(workflow("{{workflow.name}}"), "").assert(0, "0 errors");
    check_stdin(workflow("{{ .Values.name }}"), "").assert(2, "unrendered template");
}
