//! What a claim says, whatever its spelling: order is nothing, and neither is a default.

use std::collections::BTreeMap;

use super::schema;
use super::settings::VolumeClaims;
use crate::kinds::{Changes, Claim, Filled};
use crate::object::field::FieldPath;
use crate::object::json::Json;
use crate::object::quantity::Quantity;

/// Every setting that can never change, with its value in one fixed spelling.
pub type Meaning = BTreeMap<FieldPath, String>;

pub fn of(view: &Claim, settings: &VolumeClaims) -> Meaning {
    let (claim, options) = (&view.template, view.options);
    let mut meaning = Meaning::new();
    let mut set = |field: FieldPath, value: String| drop(meaning.insert(field, value));
    set(
        FieldPath::new("spec.volumeMode"),
        r#""Filesystem""#.to_owned(),
    );
    if view.may_lack(Filled::AccessModes) {
        set(
            FieldPath::new("spec.accessModes"),
            r#"["ReadWriteOnce"]"#.to_owned(),
        );
    }
    for map in ["labels", "annotations"] {
        for (key, value) in claim.at(&["metadata", map]).entries() {
            let value = if value.is_null() {
                r#""""#.to_owned()
            } else {
                spelled(value)
            };
            set(FieldPath::new("metadata").field(map).key(key), value);
        }
    }
    for (name, value) in claim.get("spec").entries() {
        let field = FieldPath::new("spec").field(name);
        let is_known =
            schema::shape_of(schema::SPEC, name).is_some() || settings.knows(view, &field);
        // An empty class turns the default class off; any other empty string is just unset.
        let is_unset =
            value.is_vacant() || value.as_str() == Some("") && name != "storageClassName";
        // To the API server an empty selector is one, and so is another order of the access modes.
        let counts_as_written = !value.is_null()
            && matches!(
                (options.changes, &**name),
                (Changes::Recreate, "accessModes" | "selector") | (Changes::Fixed, "selector")
            );
        if counts_as_written {
            set(field, serde_json::to_string(value).unwrap_or_default());
        } else if is_known && !is_unset && name != "resources" {
            set(field, spelled(value));
        }
    }
    for list in ["requests", "limits"] {
        for (name, amount) in claim.at(&["spec", "resources", list]).entries() {
            if (list, &**name) != ("requests", "storage") {
                let exact = Quantity::from_json(amount).map(|amount| amount.to_string());
                let field = FieldPath::new("spec.resources").field(list).field(name);
                set(field, exact.unwrap_or_else(|_| spelled(amount)));
            }
        }
    }
    meaning
}

fn spelled(value: &Json) -> String {
    match value {
        Json::List(items) => {
            let mut items: Vec<_> = items.iter().map(spelled).collect();
            items.sort();
            items.dedup();
            format!("[{}]", items.join(", "))
        }
        Json::Map(entries) => {
            let is_core_group =
                |key: &str, value: &Json| key == "apiGroup" && value.text().is_empty();
            let set = entries
                .iter()
                .filter(|(key, value)| !value.is_vacant() && !is_core_group(key, value));
            let set: Vec<_> = set
                .map(|(key, value)| format!("{key:?}: {}", spelled(value)))
                .collect();
            format!("{{{}}}", set.join(", "))
        }
        scalar => serde_json::to_string(scalar).unwrap_or_default(),
    }
}
