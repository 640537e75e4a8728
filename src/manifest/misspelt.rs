//! Tells a slip in a kind or an API group from the name of something else.

use super::fault::{Fault, ReadError};
use super::{Manifest, template};
use crate::object::field::FieldPath;
use crate::object::names::BUILT_IN_GROUPS;
use crate::policy::Policy;

/// A name of this length may have two slips, and a shorter one only one.
const LONG_NAME: usize = 8;
/// The kinds that hold other objects, each as its group, name and resource.
const CONTAINERS: [(&str, &str, &str); 3] = [
    ("", "List", "lists"),
    ("", template::KIND, "templates"),
    (template::GROUP, template::KIND, "templates"),
];

/// The error for an object that no rule covers, if it was meant to be one that they do.
pub fn misspelt(manifest: &Manifest, policy: &Policy) -> Option<ReadError> {
    let letters = manifest.kind.trim_matches(|c: char| !c.is_alphanumeric());
    let covered = policy.kinds.all().iter().filter(|kind| !kind.is_listed());
    let covered = covered.map(|kind| (&*kind.group, &*kind.name, &*kind.resource));
    let near = covered
        .chain(CONTAINERS)
        .filter_map(|(group, kind, resource)| {
            let in_kind = match letters.eq_ignore_ascii_case(resource) {
                true => 0,
                false => slips(letters, kind).filter(|_| !has_other_acronym(letters, kind))?,
            };
            Some((
                in_kind + slips_in_group(manifest.group(), group)?,
                group,
                kind,
            ))
        });
    let (_, group, kind) = near.min_by_key(|(slips, ..)| *slips)?;
    let (field, meant) = match group {
        _ if group == manifest.group() && kind == manifest.kind => return None,
        _ if group == manifest.group() => ("kind", kind.to_owned()),
        "" => ("apiVersion", format!("{kind} in v1")),
        _ if BUILT_IN_GROUPS.contains(&group) => ("apiVersion", format!("{kind} in {group}/v1")),
        _ => ("apiVersion", format!("{kind} in the group {group}")),
    };
    let fault = Fault::NoSuchKind {
        api_version: manifest.api_version.clone(),
        kind: manifest.kind.clone(),
        meant,
    };
    Some(fault.at(manifest.node.locate(&FieldPath::new(field), false)))
}

/// Other people's groups may well have a kind that is called Service or Job. Kubernetes' own are
/// mistaken for each other, and are written as `core` or with the suffix of the newer ones.
fn slips_in_group(written: &str, group: &str) -> Option<usize> {
    let stem = written.strip_suffix(".k8s.io").unwrap_or(written);
    let is_built_in = |group| BUILT_IN_GROUPS.contains(&group);
    let seems_built_in = || {
        let mut names = BUILT_IN_GROUPS.iter().chain(&["core", "extensions"]);
        is_built_in(stem) || names.any(|name| slips(written, name).is_some())
    };
    slips(written, group).or_else(|| (is_built_in(group) && seems_built_in()).then_some(1))
}

/// How many letters are wrong, missing, extra or swapped, if they are few enough to be slips.
fn slips(written: &str, name: &str) -> Option<usize> {
    let most = if name.len() < LONG_NAME { 1 } else { 2 };
    if written.len().abs_diff(name.len()) > most {
        return None;
    }
    let (written, name) = (written.to_ascii_lowercase(), name.to_ascii_lowercase());
    // KafkaConnector is no KafkaConnect, and azmonitoring.coreos.com is a group of its own.
    let is_derived = written.len() == name.len() + 2 && written.contains(&name);
    Some(strsim::osa_distance(&written, &name)).filter(|slips| *slips <= most && !is_derived)
}

/// Sibling kinds may differ in just a capital, as VLSingle and VMSingle do.
fn has_other_acronym(written: &str, name: &str) -> bool {
    let [written, name] = [written, name].map(|kind| {
        let word = kind.trim_start_matches(|c: char| c.is_ascii_uppercase());
        kind.split_at(kind.len() - word.len())
    });
    name.0.len() > 1
        && written.0.len() == name.0.len()
        && written.0 != name.0
        && written.1 == name.1
}
