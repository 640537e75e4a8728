//! Valid YAML that would pass only because the rules cannot make sense of it.

use super::blame::is_helm;
use super::fault::{Fault, ReadError};
use super::misspelt::misspelt;
use super::node::{MapEntry, Node, Span};
use super::{Document, Manifest};
use crate::object::field::FieldPath;
use crate::object::keys::REQUEST_ANNOTATIONS;
use crate::object::selection::Selection;
use crate::policy::Policy;

impl Document<'_> {
    /// An object is unreadable while it still holds a template, or if its kind is misspelt.
    pub fn screened(self, policy: &Policy) -> Self {
        let Self::Object(manifest) = &self else {
            return self;
        };
        let error = match policy.coverage_of_writes(manifest.group(), &manifest.kind) {
            // Its operator's own braces are no sign of a chart.
            Some((kind, _)) if kind.has_placeholder_in("{{") => {
                unrendered(manifest, &Selection::of(&[]))
            }
            Some((_, coverage)) => unrendered(manifest, &coverage.all_fields),
            None => misspelt(manifest, policy).or_else(|| typeless(manifest)),
        };
        error.map_or(self, Self::Unreadable)
    }
}

fn unrendered(manifest: &Manifest, fields: &Selection) -> Option<ReadError> {
    // Text of several lines is a file, which may be some program's own template.
    let is_placeholder = |text: &str| is_helm(text) && !text.contains('\n');
    let span =
        braces_in(&manifest.node, fields).or_else(|| manifest.node.find_string(is_placeholder))?;
    Some(Fault::Template.at(span))
}

/// Of what the rules read, only other people's annotations, and what a container runs, can rightly hold braces.
fn braces_in(node: &Node, fields: &Selection) -> Option<Span> {
    if node.text(&[]).contains("{{") {
        return Some(node.span.clone());
    }
    let in_entry = |MapEntry { key, node, .. }: &MapEntry| match (&**key, fields.field(key)?) {
        ("annotations", fields) => {
            let mut requests = REQUEST_ANNOTATIONS.iter();
            requests.find_map(|key| braces_in(node.at(&[key])?, fields))
        }
        ("image" | "command" | "args" | "value", _) => None,
        (_, fields) => braces_in(node, fields),
    };
    let in_items = node
        .items()
        .iter()
        .filter_map(|item| braces_in(item, fields));
    let spans = in_items.chain(node.entries().iter().filter_map(in_entry));
    spans.min_by_key(|span| span.start)
}

/// Nobody can tell whether the rules would apply to such an object.
fn typeless(manifest: &Manifest) -> Option<ReadError> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
    let (field, fault) = match (&manifest.api_version, &manifest.kind) {
        (api_version, _) if api_version.contains("{{") => ("apiVersion", Fault::Template),
        (_, kind) if kind.contains("{{") => ("kind", Fault::Template),
        (_, kind) if !kind.bytes().all(is_plain) => ("kind", Fault::NotAKind(kind.clone())),
        _ => return None,
    };
    Some(fault.at(manifest.node.locate(&FieldPath::new(field), false)))
}
