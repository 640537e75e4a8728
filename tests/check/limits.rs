//! Inputs that are large, and those that are too large.

use super::*;

fn list_of(item: &str, count: usize) -> String {
    format!("[{}]", vec![item; count].join(","))
}

/// A ConfigMap with `data`, as YAML and as JSON.
fn holding(data: &str) -> [String; 2] {
    [
        format!("apiVersion: v1\nkind: ConfigMap\ndata: {data}"),
        format!(r#"{{"apiVersion":"v1","kind":"ConfigMap","data":{data}}}"#),
    ]
}

#[test]
fn too_many_values_are_refused_by_the_name_of_the_limit() {
    for (data, limit) in [
        (list_of("1", 400_001), "limit of 400000 items"),
        (
            list_of(&list_of("1", 1000), 401),
            "object is past the limit of 400000 values",
        ),
        (
            list_of(&list_of("1", 1000), 6001),
            "document is past the limit of 6000000 values",
        ),
    ] {
        for text in holding(&data) {
            let run = check_stdin(format!("{text}\n---\n{SET}"), "");
            run.assert(2, limit);
            run.assert(2, "1 object checked");
        }
    }
}

#[test]
fn too_many_documents_are_refused() {
    for document in ["---\n1\n", "{}"] {
        check_stdin(document.repeat(250_001), "").assert(2, "limit of 250000 documents");
    }
}

#[test]
fn a_large_file_without_objects_is_passed_over() {
    Folder::new()
        .with("data.json", list_of("0", 1_000_000))
        .with("db.yaml", SET)
        .check(".")
        .assert(0, "1 other document passed over");
}

#[test]
fn a_list_may_hold_more_values_than_an_object() {
    let item = "- apiVersion: v1\n  kind: ConfigMap\n  metadata:\n    name: a\n";
    let last = POD.replace('\n', "\n  ");
    let list = format!(
        "apiVersion: v1\nitems:\n{}- {last}\nkind: List",
        item.repeat(50_000)
    );
    let run = check_stdin(list, "");
    run.assert(1, "50001 objects checked: 1 error");
    run.assert(1, "<stdin>:200008:42");
}

#[test]
fn errors_past_the_first_thousand_are_only_counted() {
    let run = check_stdin("a: [\n---\n".repeat(1500), "-o json");
    run.assert(2, "only the first 1000 errors");
    assert_eq!(run.json()["errors"].as_array().unwrap().len(), 1000);
}
