use super::*;

fn parse(yaml: &str) -> Policy {
    Policy::parse(yaml.as_bytes(), DEFAULT_NAMESPACE).unwrap()
}

fn error(yaml: &str) -> String {
    Policy::parse(yaml.as_bytes(), DEFAULT_NAMESPACE)
        .unwrap_err()
        .to_string()
}

#[test]
fn the_example_of_the_defaults_is_the_defaults() {
    let defaults = parse("");
    assert_eq!(parse(include_str!("../../examples/policy.yaml")), defaults);
    assert_eq!(parse("---\n# nothing\n---\nnodeLabels:\n"), defaults);
}

#[test]
fn an_unknown_key_has_its_line_and_the_nearest_known_key() {
    assert_eq!(
        error("kind: Policy\nnodeLabels:\n  exposd: []\n"),
        r#"line 3, column 3: unknown key "exposd"; did you mean "exposed"?"#
    );
}

#[test]
fn a_bad_value_has_its_line_and_its_cause() {
    for (yaml, cause) in [
        ("\nnodeLabels: {action: block}", "one of: deny, warn, off"),
        ("\nnodeLabels: {exposed: ['a(']}", "unclosed group"),
        ("\nnodeLabels: {exposed: ['a)|(b']}", "unopened group"),
        ("\nnodeLabels: {exposed: ['*.io/a']}", r"write '.*\.io/a'"),
        ("\nownership: {labels: {'a b': {}}}", "not a label key"),
        (
            "\nownership: {labels: {a: {value: 'x y'}}}",
            "not a label value",
        ),
        (
            "\nownership: {labels: {a: {from: [Owner]}}}",
            "did you mean \"owner\"",
        ),
        ("\nexempt: {namespaces: ['dev-*']}", "without patterns"),
        ("\napiVersion: doorward.dev/v2", "doorward.dev/v1"),
        (
            "\ntargets: [{group: '*', kind: A, resource: as}]",
            "wildcards",
        ),
        ("\ntargets: [{group: a.io, kind: A}]", "resource"),
        (
            "\ntargets: [{group: a, kind: A, resource: b, podTemplates: ['a[0]']}]",
            "not a path",
        ),
        ("kind: Policy\nkind: Policy", "kind"),
        ("\nnodeLabels: {exposed: [\"a\\.b\"]}", "single quotes"),
        ("nodeLabels:\n  action:\n", "the value is missing"),
        ("ownership:\n  secrets: maybe\n", "true or false"),
        ("ownership:\n  secrets:\u{a0}true\n", "no-break spaces"),
        ("nodeLabels:\n  exposed:\n  # - a\n", "a list"),
    ] {
        let error = error(yaml);
        assert!(
            error.starts_with("line 2") && error.contains(cause),
            "{yaml}: {error}"
        );
    }
}

#[test]
fn what_a_cluster_needs_to_recover_is_never_a_target() {
    for target in [
        "{group: '', kind: Node, resource: nodes}",
        "{group: coordination.k8s.io, kind: Lease, resource: leases}",
    ] {
        assert!(error(&format!("targets: [{target}]")).contains("recovering"));
    }
}

#[test]
fn off_survives_a_yaml_1_1_round_trip() {
    for spelling in ["off", "'off'", "false"] {
        let policy = parse(&format!("volumeClaims: {{action: {spelling}}}"));
        assert_eq!(policy.file.volume_claims.action, Action::Off);
    }
}

#[test]
fn patterns_match_whole_keys() {
    let policy = parse("nodeLabels: {exposed: ['a|b', 'x\\.io/\\w+']}");
    assert!(
        policy.file.node_labels.exposes("a")
            && policy.file.node_labels.exposes("b")
            && policy.file.node_labels.exposes("x.io/rack")
    );
    assert!(
        !policy.file.node_labels.exposes("ab")
            && !policy.file.node_labels.exposes("evil-x.io/rack")
    );
}

#[test]
fn globs_and_argo_tracking_labels_draw_a_warning() {
    assert!(
        parse("nodeLabels: {exposed: ['a/.*', 'a/[a-z]*', 'a/\\w*']}")
            .warnings()
            .is_empty()
    );
    let warnings = parse(
        "nodeLabels: {exposed: ['topology.kubernetes.io/*']}\n\
         ownership: {labels: {app.kubernetes.io/instance: {from: [owner]}}}",
    )
    .warnings();
    assert!(
        warnings[0].contains(r"topology\.kubernetes\.io/.*"),
        "{warnings:?}"
    );
    assert!(warnings[1].contains("prune"));
}

#[test]
fn declaring_a_built_in_kind_adds_to_it() {
    let policy = parse(
        "targets: [{group: apps, kind: StatefulSet, resource: statefulsets, podTemplates: [spec.x]}]",
    );
    let target = policy.kinds.target("apps", "StatefulSet").unwrap();
    assert_eq!(target.pod_annotations.len(), 2);
    assert!(target.claims[0].on_change.is_immutable());
}

#[test]
fn a_list_that_is_empty_by_default_may_be_commented_out() {
    let policy = parse("exempt:\n  users:\n  # - velero\ntargets:\n# - kind: Database\n");
    assert_eq!(policy, parse(""));
}

#[test]
fn a_target_that_could_never_work_is_refused() {
    let database = "group: a.io, kind: Db, resource: dbs";
    for (target, cause) in [
        (
            "group: apps, kind: Statefulset, resource: statefulsets",
            "another kind",
        ),
        (
            "group: apps, kind: StatefulSet, resource: statefulset",
            "another resource",
        ),
        (
            &format!("{database}, claimTemplates: ['spec.claims[]']"),
            "drop the []",
        ),
        (
            &format!("{database}, claims: {{statefulSet: '{{name}}-{{shard}}'}}"),
            "placeholders",
        ),
    ] {
        let error = error(&format!("targets: [{{{target}}}]"));
        assert!(
            error.starts_with("targets[0]") && error.contains(cause),
            "{error}"
        );
    }
}

#[test]
fn a_wildcard_among_the_exempt_draws_a_warning() {
    let warnings = parse("exempt: {users: ['system:serviceaccount:velero:*']}").warnings();
    assert!(warnings[0].contains("system:serviceaccounts:NAMESPACE"));
}

#[test]
fn every_file_without_content_is_empty() {
    for text in [
        "",
        "\n",
        "# gone\n",
        "---\n",
        "null",
        "~\n",
        "--- null\n...\n",
        "\u{feff}\r\n",
        "---\n---\n",
    ] {
        let parsed = PolicyFile::parse(text.as_bytes());
        assert!(
            matches!(parsed, Err(PolicyError::Empty)),
            "{text:?}: {parsed:?}"
        );
    }
    assert_eq!(PolicyFile::parse(b"{}").unwrap(), PolicyFile::default());
}

#[test]
fn a_label_that_a_tool_prunes_by_draws_a_warning() {
    for (key, tool) in [
        ("tanka.dev/environment", "Tanka"),
        ("aws.cdk.eks/prune-c8", "CDK"),
    ] {
        let warnings = parse(&format!(
            "ownership: {{labels: {{{key}: {{from: [owner]}}}}}}"
        ))
        .warnings();
        assert!(
            warnings[0].contains(tool) && warnings[0].contains(key),
            "{warnings:?}"
        );
    }
}

#[test]
fn a_mistake_in_a_paths_options_is_named() {
    for (entry, cause) in [
        (
            "{path: spec.a, shap: spec}",
            "unknown key \"shap\"; did you mean \"shape\"?",
        ),
        ("{shape: spec}", "needs its path"),
        ("{path: spec.a, shape: fields}", "needs size"),
        ("{path: spec.a, size: size}", "go with shape: fields"),
        ("{path: spec.a, key: 'names[]'}", "hold no []"),
        ("7", "a path, or an object"),
    ] {
        let error = error(&format!(
            "targets: [{{group: a.io, kind: A, resource: as, claimTemplates: [{entry}]}}]"
        ));
        assert!(error.contains(cause), "{error}");
    }
}
