//! What the trash keeps of a claim, since its volume says little about it.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::object::json::Json;
use crate::object::keys::{ACCEPT_ANNOTATION, CLASS_ANNOTATION, SAVED_CLAIM_ANNOTATION};
use crate::object::metadata::{annotation, managed_fields, name_of};

/// An object's annotations may hold 256 KiB in all.
const MAX_BYTES: usize = 64 << 10;
const SHORT_ANNOTATION_BYTES: usize = 1 << 10;

/// The JSON of a claim's name, `spec`, labels, annotations and field managers. It has no owners: they are
/// likely to be gone, and the garbage collector would delete a claim that names them.
#[derive(Debug, Clone, PartialEq)]
pub struct SavedClaim(Arc<str>);

impl SavedClaim {
    /// A claim that is too large loses its field managers and its long annotations.
    pub fn of(claim: &Json) -> Option<Self> {
        let version = |longest_annotation: usize, managers: &[Json]| {
            let annotations = claim.at(&["metadata", "annotations"]).string_entries();
            // What has accepted this deletion must not accept the next.
            let annotations = annotations
                .filter(|(key, _)| *key != ACCEPT_ANNOTATION)
                .filter(|(key, value)| !is_about_binding(key) && value.len() <= longest_annotation);
            let managers = managers.iter().filter(|it| it.get("subresource").is_null());
            let metadata = json!({
                "name": name_of(claim),
                "labels": claim.at(&["metadata", "labels"]),
                "annotations": Value::from_iter(annotations),
                "managedFields": Vec::from_iter(managers),
            });
            let text = json!({"metadata": metadata, "spec": claim.get("spec")}).to_string();
            (text.len() <= MAX_BYTES).then(|| Self(text.into()))
        };
        version(MAX_BYTES, managed_fields(claim)).or_else(|| version(SHORT_ANNOTATION_BYTES, &[]))
    }

    /// Gives what a claim of the name `name` starts from. Under another name it has no labels, for
    /// which a controller would take it over, and carries the original along for the way back.
    pub fn under(&self, name: &str) -> Option<Self> {
        let own = self.parse()?;
        let original = annotation(&own, SAVED_CLAIM_ANNOTATION).map_or(self.clone(), Self::from);
        if name_of(&original.parse()?) == name {
            return Some(original);
        }
        let metadata =
            json!({"name": name, "annotations": {SAVED_CLAIM_ANNOTATION: original.as_str()}});
        Self::of(&json!({"metadata": metadata, "spec": own.get("spec")}).into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn parse(&self) -> Option<Json<'static>> {
        let claim = Json::from(serde_json::from_str::<Value>(&self.0).ok()?);
        claim.get("spec").is_map().then_some(claim)
    }
}

impl From<&str> for SavedClaim {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

/// Kubernetes writes these as it binds a claim, and a new claim that has them is never bound.
fn is_about_binding(annotation: &str) -> bool {
    let (prefix, _) = annotation.split_once('/').unwrap_or_default();
    let is_of_volumes = prefix.starts_with("volume.") && prefix.ends_with(".kubernetes.io");
    (prefix == "pv.kubernetes.io" || is_of_volumes) && annotation != CLASS_ANNOTATION
}

pub fn volume_name<'a>(claim: &'a Json) -> &'a str {
    claim.at(&["spec", "volumeName"]).text()
}
