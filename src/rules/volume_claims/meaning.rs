//! What a claim says, whatever its spelling: order is nothing, and neither is a default.

use std::collections::BTreeMap;

use super::schema;
use super::settings::VolumeClaims;
use crate::kinds::{Claim, Filled, Outcome};
use crate::object::field::FieldPath;
use crate::object::json::Json;
use crate::object::quantity::Quantity;
use crate::rules::finding::Findings;
use crate::text::short_digest;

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
        let entries = claim.at(&["metadata", map]).entries().iter();
        let entries = entries.map(|(key, value)| match value {
            Json::Null => (&**key, r#""""#.to_owned()),
            value => (&**key, spelled(value)),
        });
        set_entries(
            FieldPath::new("metadata").field(map),
            FieldPath::key,
            entries,
            &mut set,
        );
    }
    for (name, value) in claim.get("spec").entries() {
        let field = FieldPath::new("spec").field(name);
        let is_known =
            schema::shape_of(schema::SPEC, name).is_some() || settings.knows(view, &field);
        // An empty class turns the default class off; any other empty string is just unset.
        let is_unset =
            value.is_vacant() || value.as_str() == Some("") && name != "storageClassName";
        // To the API server an empty selector is one, and so is another order of the access modes.
        let is_recreated = options.on_change.other() == Outcome::Recreates;
        let counts_as_written = match &**name {
            _ if value.is_null() => false,
            "selector" => is_recreated || options.on_change.is_immutable(),
            "accessModes" => is_recreated,
            _ => false,
        };
        if counts_as_written {
            set(field, serde_json::to_string(value).unwrap_or_default());
        } else if is_known && !is_unset && name != "resources" {
            set(field, spelled(value));
        }
    }
    for list in ["requests", "limits"] {
        let entries = claim.at(&["spec", "resources", list]).entries().iter();
        let entries = entries.filter(|(name, _)| (list, &**name) != ("requests", "storage"));
        let entries = entries.map(|(name, amount)| {
            let exact = Quantity::from_json(amount).map(|amount| amount.to_string());
            (&**name, exact.unwrap_or_else(|_| spelled(amount)))
        });
        set_entries(
            FieldPath::new("spec.resources").field(list),
            FieldPath::field,
            entries,
            &mut set,
        );
    }
    meaning
}

/// A map with more entries than could be reported is one setting, which bounds the memory.
fn set_entries<'a>(
    map: FieldPath,
    step: fn(FieldPath, &str) -> FieldPath,
    entries: impl Iterator<Item = (&'a str, String)> + Clone,
    set: &mut dyn FnMut(FieldPath, String),
) {
    if entries.clone().nth(Findings::MOST_KEPT).is_none() {
        return entries.for_each(|(key, value)| set(step(map.clone(), key), value));
    }
    let text = String::from_iter(entries.map(|(key, value)| format!("{key:?}: {value}\n")));
    let (count, digest) = (text.lines().count(), short_digest(text.as_bytes()));
    set(map, format!("{count} entries with the digest {digest}"));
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
