//! A claim's selector, as the API server validates it.

use crate::object::field::FieldPath;
use crate::object::json::Json;
use crate::object::names::{is_label_key, is_label_value};
use crate::rules::finding::Finding;
use crate::text::{nearest, quoted};

const OPERATORS: [&str; 4] = ["In", "NotIn", "Exists", "DoesNotExist"];
const KEY: &str =
    "write an optional domain and a slash, then up to 63 letters, digits, '-', '_' or '.'";
const VALUE: &str =
    "write up to 63 letters, digits, '-', '_' or '.', with a letter or digit at each end";

/// Reports with paths that start at the claim. Values of the wrong type are the shape check's.
pub fn check(selector: &Json, report: &mut dyn FnMut(Finding)) {
    let mut refuse = |field: FieldPath, problem: String, fix: &str| {
        report(Finding::error(field, &problem, fix).identified(("selector", problem)));
    };
    let is_not = |text: &str, what: &str| format!("{} is not {what}", quoted(text));
    for (key, value) in selector.get("matchLabels").string_entries() {
        let field = || FieldPath::new("spec.selector.matchLabels").key(key);
        if !is_label_key(key) {
            refuse(field(), is_not(key, "a label key"), KEY);
        } else if !is_label_value(value) {
            refuse(field(), is_not(value, "a label value"), VALUE);
        }
    }
    let terms = selector.get("matchExpressions").items().iter().enumerate();
    for (index, term) in terms.filter(|(_, term)| term.is_map()) {
        let field = |name| {
            FieldPath::new("spec.selector.matchExpressions")
                .index(index)
                .field(name)
        };
        let text = |name| {
            Some(term.get(name))
                .filter(|value| matches!(value, Json::Null | Json::String(_)))
                .map(Json::text)
        };
        if let Some(key) = text("key").filter(|key| !is_label_key(key)) {
            refuse(field("key"), is_not(key, "a label key"), KEY);
        }
        let values = term.get("values");
        match text("operator") {
            Some(operator @ ("In" | "NotIn")) if values.is_vacant() => {
                refuse(
                    field("values"),
                    format!("{operator} needs values"),
                    "list at least one",
                );
            }
            Some(operator @ ("Exists" | "DoesNotExist")) if !values.items().is_empty() => {
                refuse(
                    field("values"),
                    format!("{operator} takes no values"),
                    "remove them",
                );
            }
            Some(operator) if !OPERATORS.contains(&operator) => {
                let meant =
                    nearest(operator, OPERATORS).unwrap_or("In, NotIn, Exists or DoesNotExist");
                refuse(
                    field("operator"),
                    is_not(operator, "an operator"),
                    &format!("write {meant}"),
                );
            }
            _ => {}
        }
        for (index, value) in values.items().iter().enumerate() {
            if let Some(value) = value.as_str().filter(|value| !is_label_value(value)) {
                refuse(
                    field("values").index(index),
                    is_not(value, "a label value"),
                    VALUE,
                );
            }
        }
    }
}
