//! The JSON Patch for added labels and annotations.
//!
//! A patch that does not apply fails the request even when failing open, so where the metadata
//! has the wrong shape there is none.

use json_patch::jsonptr::PointerBuf;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::object::json::Json;
use crate::rules::{Addition, Additions};

/// doorward only ever adds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "op", rename = "add")]
pub struct Add {
    pub path: PointerBuf,
    pub value: Value,
}

impl Add {
    /// The keys and values that it sets.
    pub fn pairs(&self) -> Vec<(String, &str)> {
        fn leaves<'v>(key: &str, value: &'v Value) -> Vec<(String, &'v str)> {
            match value {
                Value::Object(map) => map
                    .iter()
                    .flat_map(|(key, value)| leaves(key, value))
                    .collect(),
                other => vec![(key.to_owned(), other.as_str().unwrap_or_default())],
            }
        }
        let key = self.path.last().map(|token| token.decoded().into_owned());
        leaves(&key.unwrap_or_default(), &self.value)
    }
}

pub fn build(object: &Json, all: &Additions) -> Vec<Add> {
    let metadata = object.get("metadata");
    let maps = [("labels", &all.labels), ("annotations", &all.annotations)];
    let maps = maps
        .into_iter()
        .filter(|(_, additions)| !additions.is_empty());
    let whole = |additions: &[Addition]| -> Value {
        additions
            .iter()
            .map(|new| (new.key.as_str(), new.value.as_str()))
            .collect()
    };

    let mut patch = Vec::new();
    let mut add = |tokens: &[&str], value| {
        let path = PointerBuf::from_tokens(tokens.iter().copied());
        patch.push(Add { path, value });
    };
    if object.is_map() && metadata.is_null() && maps.clone().next().is_some() {
        let maps = maps.map(|(name, additions)| (name, whole(additions)));
        add(&["metadata"], maps.collect());
    } else if metadata.is_map() {
        for (name, additions) in maps {
            match metadata.get(name) {
                Json::Null => add(&["metadata", name], whole(additions)),
                Json::Map(_) => {
                    for Addition { key, value } in additions {
                        add(&["metadata", name, key], value.as_str().into());
                    }
                }
                _ => {}
            }
        }
    }
    if all.resets_labels {
        add(&["metadata", "labels"], whole(&all.labels));
    }
    patch
}
