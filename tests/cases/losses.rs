//! Reads `losses.yaml`, for the unit tests and for those on a real API server.

use serde_json::{Map, Value, json};

pub struct Loss {
    pub old: Value,
    pub new: Value,
    pub refuses: Option<String>,
    pub warns: Option<String>,
}

/// Each object is named `db`, and has no namespace.
pub fn all() -> Vec<Loss> {
    let groups: Vec<Value> = serde_saphyr::from_str(include_str!("losses.yaml")).unwrap();
    let mut all = Vec::new();
    for mut group in groups {
        group["object"]["metadata"]["name"] = json!("db");
        for change in group["changes"].as_array().unwrap() {
            let old = changed(&group["object"], &change["from"]);
            let words = |key: &str| change[key].as_str().map(str::to_owned);
            all.push(Loss {
                new: changed(&old, &change["set"]),
                old,
                refuses: words("refuses"),
                warns: words("warns"),
            });
        }
    }
    all
}

fn changed(object: &Value, changes: &Value) -> Value {
    let mut object = object.clone();
    for (path, value) in changes.as_object().unwrap_or(&Map::new()) {
        let op = if value.is_null() { "remove" } else { "add" };
        let patch = json!([{"op": op, "path": path, "value": value}]);
        json_patch::patch(
            &mut object,
            &serde_json::from_value::<json_patch::Patch>(patch).unwrap(),
        )
        .unwrap();
    }
    object
}
