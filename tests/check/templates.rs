//! The objects of an OpenShift Template.

use super::*;

/// The object starts in line 4.
fn template(object: &str, rest: &str) -> String {
    let object = object.trim_end().replace('\n', "\n  ");
    format!("apiVersion: template.openshift.io/v1\nkind: Template\nobjects:\n- {object}\n{rest}")
}

#[test]
fn its_objects_are_judged_with_the_defaults_at_their_own_lines() {
    let defaults = "parameters: [{name: SIZE, value: 500m}, {name: COUNT, value: '500'}]";
    for size in ["500m", "${SIZE}", "${{SIZE}}", "${COUNT}m"] {
        let text = template(&sized(size).replace("name: db", "name: ${NAME}"), defaults);
        for text in [text.replace("template.openshift.io/", ""), text] {
            let run = check_stdin(text, "-o json");
            run.assert(1, "write 500Mi");
            assert_eq!(
                run.findings(&["line", "column", "field"]),
                json!([[16, 22, SIZE]])
            );
        }
    }
    let modes = template(
        &SET.replace("[ReadWriteOnce]", "${{MODES}}"),
        r#"parameters: [{name: MODES, value: '["ReadWriteOnce"]'}]"#,
    );
    check_stdin(&modes, "").assert(0, "0 errors, 0 warnings");
    check_stdin(modes.replace("Once", "Twice"), "").assert(1, "<stdin>:13:");
    check_stdin(template(SET, "").replace("\n- ", "\n  "), "").assert(2, "must be a list");
}

#[test]
fn a_parameter_without_a_default_is_no_error() {
    let mounting = "{apiVersion: elasticsearch.k8s.elastic.co/v1, kind: Elasticsearch, metadata: {name: a}, spec: {nodeSets: [{name: a,
        podTemplate: {spec: {containers: [{name: elasticsearch, volumeMounts: [{name: '${X}', mountPath: /usr/share/elasticsearch/data}]}]}},
        volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}]}}";
    for object in [
        sized("${X}"),
        sized("${{X}}"),
        sized("${X}Gi"),
        SET.replace("name: data", "name: ${X}-data"),
        SET.replace("[ReadWriteOnce]", "${{X}}"),
        SET.replace("\n        requests:\n          storage: 10Gi", " ${{X}}"),
        POD.replace("kubernetes.io/hostname", "${X}"),
        mounting.to_owned(),
    ] {
        check_stdin(
            template(&object, "parameters: [{name: X, required: true}]"),
            "",
        )
        .assert(0, "a parameter that has no default");
    }
    check_stdin(sized("${X}"), "").assert(1, "1 error");
}

#[test]
fn its_labels_go_on_its_objects() {
    let folder = Folder::new()
        .with("policy", "ownership: {labels: {team: {required: true}}}")
        .with("bare", template(SET, ""))
        .with("labelled", template(SET, "labels: {team: shop}"));
    let findings = |file| {
        folder
            .check(&format!("{file} --policy policy -o json"))
            .findings(&["rule"])
    };
    assert_eq!(findings("bare"), json!([["ownership"]]));
    assert_eq!(findings("labelled"), json!([]));
}

#[test]
fn a_smaller_default_is_a_shrink() {
    let with = |size| {
        template(
            &sized("${SIZE}"),
            &format!("parameters: [{{name: SIZE, value: {size}}}]"),
        )
    };
    Folder::new()
        .with("old", with("9Gi"))
        .with("new", with("5Gi"))
        .check("new --old old")
        .assert(1, "from 9Gi to 5Gi");
}

#[test]
fn parameters_cannot_expand_without_bound() {
    let parameters = format!("parameters: [{{name: X, value: {}}}]", "x".repeat(100_000));
    check_stdin(template(&sized(&"${X}".repeat(100_000)), &parameters), "")
        .assert(2, "limit of 6000000 values");
}
