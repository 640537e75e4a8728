//! Tells Kubernetes objects from other YAML, and takes them out of lists and reviews.

use super::fault::Fault;
use super::node::{Node, Value};
use super::{Document, Manifest};
use crate::object::field::FieldPath;
use crate::object::names::api_group;

/// Tools whose own files look like objects.
const NOT_API_GROUPS: [&str; 2] = ["kustomize.config.k8s.io", "doorward.dev"];

#[derive(Clone, Copy, Default)]
struct Type<'t> {
    api_version: &'t str,
    kind: &'t str,
}

impl<'t> Type<'t> {
    /// The items of a typed list leave out what it `implies`.
    fn of(node: &'t Node, implies: Self) -> Self {
        let or_else = |key, implied| match node.text(&[key]) {
            "" => implied,
            written => written,
        };
        Self {
            api_version: or_else("apiVersion", implies.api_version),
            kind: or_else("kind", implies.kind),
        }
    }
}

pub fn documents<'a>(nodes: &[Node<'a>]) -> Vec<Document<'a>> {
    let mut found = Vec::new();
    collect(nodes, Type::default(), &mut found);
    found
}

fn collect<'a>(nodes: &[Node<'a>], implied: Type, found: &mut Vec<Document<'a>>) {
    let looks_typed = |item: &Node| item.at(&["apiVersion"]).is_some();
    for node in nodes.iter().filter(|node| !node.is_null()) {
        let own = Type::of(node, implied);
        if let (Some(kind), Some(items)) = (own.kind.strip_suffix("List"), node.at(&["items"])) {
            if !items.is_null() && !matches!(items.value, Value::List(_)) {
                found.push(unreadable(Fault::ItemsNotAList, items));
            }
            let implied = match kind {
                "" => Type::default(),
                _ => Type { kind, ..own },
            };
            collect(items.items(), implied, found);
        } else if node.items().iter().any(looks_typed) {
            collect(node.items(), implied, found);
        } else if let ("AdmissionReview", Some(request)) = (own.kind, node.at(&["request"])) {
            found.push(request.at(&["object"]).map_or(Document::Other, |object| {
                single(object, Type::of(object, Type::default()), Some(request))
            }));
        } else {
            found.push(single(node, own, None));
        }
    }
}

fn single<'a>(node: &Node<'a>, own: Type, request: Option<&Node<'a>>) -> Document<'a> {
    let has_metadata = node.at(&["metadata"]).is_some();
    match (own.api_version, own.kind) {
        ("", "" | "Kustomization") => Document::Other,
        _ if NOT_API_GROUPS.contains(&api_group(own.api_version)) => Document::Other,
        ("", _) if has_metadata => unreadable(Fault::Lacks("apiVersion"), node),
        (_, "") if has_metadata => unreadable(Fault::Lacks("kind"), node),
        ("", _) | (_, "") => Document::Other,
        ("v1", "List") => unreadable(Fault::Lacks("items"), node),
        (api_version, kind) => Document::Object(Box::new(Manifest {
            api_version: api_version.to_owned(),
            kind: kind.to_owned(),
            node: node.clone(),
            request: request.cloned(),
        })),
    }
}

fn unreadable<'a>(fault: Fault, node: &Node) -> Document<'a> {
    Document::Unreadable(fault.at(node.locate(&FieldPath::default(), true)))
}
