//! Reads these cases, and breaks them. The unit tests and the cluster tests both include it.

use serde_json::{Value, json};

pub const SOUND_SIZE: &str = "7Gi";

pub fn all() -> Vec<Value> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases/operators");
    let files = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let files = files.filter(|file| file.extension().is_some_and(|ending| ending == "yaml"));
    let objects = |file| {
        serde_saphyr::from_multiple::<Value>(&std::fs::read_to_string(file).unwrap()).unwrap()
    };
    files.flat_map(objects).collect()
}

/// A copy of `object` for each of its sizes, with the field that is now `size`.
pub fn resized(object: &Value, size: &str) -> Vec<(String, Value)> {
    replaced(object, &json!(SOUND_SIZE), &json!(size))
}

/// Likewise for each map of its Pods' annotations.
pub fn annotated(object: &Value, key: &str, value: &str) -> Vec<(String, Value)> {
    let copies = replaced(object, &json!({"note": "here"}), &json!({key: value})).into_iter();
    copies
        .map(|(map, copy)| (format!("{map}[{key}]"), copy))
        .collect()
}

fn replaced(value: &Value, old: &Value, new: &Value) -> Vec<(String, Value)> {
    let inner: Vec<(String, String, &Value)> = match value {
        _ if value == old => return vec![(String::new(), new.clone())],
        Value::Object(map) => map
            .iter()
            .map(|(key, inner)| (key.clone(), format!("/{key}"), inner))
            .collect(),
        Value::Array(items) => (0..)
            .zip(items)
            .map(|(at, inner)| (format!("[{at}]"), format!("/{at}"), inner))
            .collect(),
        _ => Vec::new(),
    };
    let mut copies = Vec::new();
    for (step, pointer, inner) in inner {
        for (rest, changed) in replaced(inner, old, new) {
            let mut copy = value.clone();
            *copy.pointer_mut(&pointer).unwrap() = changed;
            let dot = if rest.is_empty() || rest.starts_with('[') {
                ""
            } else {
                "."
            };
            copies.push((format!("{step}{dot}{rest}"), copy));
        }
    }
    copies
}
