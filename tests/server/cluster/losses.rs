//! Updates that lose data, on a real API server, and the ways to accept one.

use serde_json::{Value, json};

use super::kinds::{install_with_catalog_crds, serve_kinds_of, served_samples};
use crate::support::api::path_of;
use crate::support::chart::Release;
use crate::support::http::Reply;
use crate::support::install::Install;
use crate::support::objects::*;
use crate::support::{assert_says, in_project, until};

#[path = "../../cases/losses.rs"]
mod cases;

/// Gives the command with which a refusal says to accept it, and the codes in that.
#[track_caller]
pub fn way_to_accept(refusal: &str) -> (Vec<&str>, &str) {
    let (_, rest) = refusal.split_once("`kubectl annotate").expect(refusal);
    let words = rest.split('`').next().unwrap().split_whitespace();
    let words = Vec::from_iter(["annotate"].into_iter().chain(words));
    let codes = words
        .iter()
        .find_map(|it| it.strip_prefix("doorward.dev/accept="));
    (words.clone(), codes.unwrap())
}

#[test]
fn each_case_is_sent_and_refused_with_the_code_that_check_gives() {
    let (install, cases) = (Install::apart().with_catalog(), cases::all());
    let api = &install.api;
    let placed = |object: &Value, namespace: &Value| {
        with(
            object.clone(),
            json!({"metadata": {"namespace": namespace}}),
        )
    };
    let olds = Vec::from_iter(
        cases
            .iter()
            .map(|it| placed(&it.old, &json!(api.namespace(json!({}))))),
    );
    serve_kinds_of(&install, &olds);
    let stored = Vec::from_iter(olds.iter().map(|old| api.create(old).ok()));
    let _replica = install.serve_closed(&[]);

    for (case, old) in cases.iter().zip(&stored) {
        let namespace = &old["metadata"]["namespace"];
        let version = json!({"metadata": {"resourceVersion": old["metadata"]["resourceVersion"]}});
        let new = with(placed(&case.new, namespace), version);
        let reply = api.send("PUT", &format!("{}?dryRun=All", path_of(&new)), &new);
        let warnings = String::from_iter(
            reply
                .warnings
                .iter()
                .filter(|it| it.contains("doorward"))
                .cloned(),
        );
        let Some(words) = &case.refuses else {
            let is_right = case
                .warns
                .as_ref()
                .map_or(warnings.is_empty(), |it| warnings.contains(it));
            assert!(reply.is_ok() && is_right, "{new}: {reply:?}");
            continue;
        };
        assert_eq!(reply.code, 403, "{new}: {reply:?}");
        let refusal = reply.refusal();
        assert_says(&refusal, &[words]);
        let [old, new] = [&case.old, &case.new].map(|it| install.file(&it.to_string()));
        let codes = way_to_accept(&refusal).1;
        let checked = install.doorward(&["check", "--old", &old, &new, "--accept", codes]);
        assert_says(&checked.succeeded().stdout, &["is accepted by the code"]);
    }
}

#[test]
fn each_operators_case_after_a_public_report_gets_its_verdict() {
    let (_turn, install) = install_with_catalog_crds();
    let folder = in_project("tests/cases/manifests");
    let read = |file: String| -> Option<Value> {
        serde_saphyr::from_str(&std::fs::read_to_string(format!("{folder}/{file}")).ok()?).ok()
    };
    let cases = read("expected.json".to_owned()).unwrap();
    let updates = cases
        .as_object()
        .unwrap()
        .iter()
        .filter_map(|(name, expected)| {
            let namespace = json!({"metadata": {"namespace": install.api.namespace(json!({}))}});
            let [old, new] = ["old.yaml", "yaml"]
                .map(|end| Some(with(read(format!("{name}.{end}"))?, namespace.clone())));
            let is_operators = |it: &Value| it["apiVersion"].as_str().unwrap().contains('.');
            Some((name, expected, old.filter(is_operators)?, new?))
        });
    let updates = Vec::from_iter(updates);
    assert_eq!(updates.len(), 10);
    served_samples(&install, Vec::new());
    // Of two default classes, the newer one counts, and then the first by name.
    let annotations = json!({"storageclass.kubernetes.io/is-default-class": "true"});
    let class = json!({"metadata": {"annotations": annotations}, "provisioner": "example.com/none", "allowVolumeExpansion": true});
    let class = with(
        object("storage.k8s.io/v1", "StorageClass", "", "growing"),
        class,
    );
    install.api.create(&class).ok();
    for (.., old, _) in &updates {
        install.api.apply(old).ok();
    }
    let _replica = install.serve_closed(&[]);

    for (name, expected, _, new) in updates {
        let reply = install.api.apply(&new);
        let code = if expected["exit"] == 1 { 403 } else { 200 };
        assert_eq!(reply.code, code, "{name}: {reply:?}");
        let said = match reply.is_ok() {
            true => reply.warnings.concat(),
            false => reply.refusal(),
        };
        for (key, is_wanted) in [("says", true), ("never", false)] {
            if let Some(words) = expected[key].as_str() {
                let words = regex::bytes::Regex::new(&format!("(?i-u){words}")).unwrap();
                assert_eq!(words.is_match(said.as_bytes()), is_wanted, "{name}: {said}");
            }
        }
        if expected["accept"] == true {
            let annotations = json!({"doorward.dev/accept": way_to_accept(&said).1});
            let accepted = with(new, json!({"metadata": {"annotations": annotations}}));
            install.api.apply(&accepted).ok();
        }
    }
}

const POSTGRES: &str = "
apiVersion: acid.zalan.do/v1
kind: postgresql
metadata:
  name: db
  annotations: {{ toJson .Values.annotations }}
spec: {volume: {size: {{ .Values.size }}}}
";

#[test]
fn an_accepted_change_passes_through_helm_and_kubectl_and_the_next_one_does_not() {
    let install = Install::new();
    let postgres = |size, codes: Option<&str>| {
        let fields = json!({"metadata": {"annotations": {"doorward.dev/accept": codes}}, "spec": {"volume": {"size": size}}});
        with(
            object("acid.zalan.do/v1", "postgresql", &install.namespace, "db"),
            fields,
        )
    };
    serve_kinds_of(&install, &[postgres("9Gi", None)]);
    let replica =
        install.serve_closed(&["--policy", &install.policy("catalog: [zalando-postgres]")]);
    let kubectl = |words: &[&str], input: &str| install.plane().kubectl(words, input);
    let apply = |size, codes: Option<&str>| {
        kubectl(&["apply", "-f", "-"], &postgres(size, codes).to_string())
    };
    apply("9Gi", None).succeeded();
    let shrink = || {
        install.api.patch(
            &format!("{}?dryRun=All", path_of(&postgres("", None))),
            postgres("1Gi", None),
        )
    };
    until("a refusal", shrink, |reply: &Reply| reply.code == 403);

    let refusal = apply("8Gi", None).stderr;
    let codes = Some(way_to_accept(&refusal).1);
    assert_says(
        &apply("8Gi", codes).succeeded().stderr,
        &["cannot shrink", "is accepted"],
    );
    let refusal = apply("7Gi", codes).stderr;
    kubectl(&way_to_accept(&refusal).0, "").succeeded();
    apply("7Gi", None).succeeded();
    assert_eq!(apply("6Gi", None).code, 1);

    let release = Release::new(&install, "{size: 9Gi, annotations: {}}", POSTGRES);
    release.helm("install db .");
    let refusal = release.try_helm("upgrade db . --set size=8Gi").stderr;
    let annotated = format!(
        r"annotations.doorward\.dev/accept={}",
        way_to_accept(&refusal).1
    );
    release.helm(&format!("upgrade db . --set size=8Gi,{annotated}"));
    let refusal = release
        .try_helm(&format!("upgrade db . --set size=7Gi,{annotated}"))
        .stderr;
    assert_says(&refusal, &["from 8Gi to 7Gi"]);
    release.helm("upgrade db . --reset-values --set size=8Gi");
    kubectl(&way_to_accept(&refusal).0, "").succeeded();
    release.helm("upgrade db . --set size=7Gi");
    assert_eq!(release.try_helm("upgrade db . --set size=6Gi").code, 1);

    let logged = replica.await_log("is accepted by the code");
    assert_says(&logged, &[r#""message":"accepted""#, r#""user":"admin""#]);
    let series =
        r#"doorward_decisions_total{stage="validate",rule="volume-claims",verdict="accepted"}"#;
    assert_eq!(replica.metric(series), 4.0);
}
