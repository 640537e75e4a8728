//! The fields that every object has.

use jiff::Timestamp;

use super::json::Json;
use super::keys::PROTECT_LABEL;

pub fn name_of<'a>(object: &'a Json) -> &'a str {
    object.at(&["metadata", "name"]).text()
}

pub fn namespace_of<'a>(object: &'a Json) -> &'a str {
    object.at(&["metadata", "namespace"]).text()
}

pub fn uid_of<'a>(object: &'a Json) -> &'a str {
    object.at(&["metadata", "uid"]).text()
}

pub fn version_of<'a>(object: &'a Json) -> &'a str {
    object.at(&["metadata", "resourceVersion"]).text()
}

pub fn annotation<'a>(object: &'a Json, key: &str) -> Option<&'a str> {
    object.at(&["metadata", "annotations", key]).as_str()
}

pub fn created_at(object: &Json) -> Option<Timestamp> {
    let time = object.at(&["metadata", "creationTimestamp"]);
    time.text().parse().ok()
}

pub fn deleted_at(object: &Json) -> Option<Timestamp> {
    let time = object.at(&["metadata", "deletionTimestamp"]);
    time.text().parse().ok()
}

pub fn is_being_deleted(object: &Json) -> bool {
    !object.at(&["metadata", "deletionTimestamp"]).is_null()
}

pub fn is_protected(object: &Json) -> bool {
    object.at(&["metadata", "labels", PROTECT_LABEL]).text() == "true"
}

pub fn finalizers<'a>(object: &'a Json) -> Vec<&'a str> {
    let all = object.at(&["metadata", "finalizers"]).items();
    all.iter().map(Json::text).collect()
}

pub fn managed_fields<'a, 'j>(object: &'a Json<'j>) -> &'a [Json<'j>] {
    object.at(&["metadata", "managedFields"]).items()
}

pub fn owners<'a, 'j>(object: &'a Json<'j>) -> &'a [Json<'j>] {
    object.at(&["metadata", "ownerReferences"]).items()
}
