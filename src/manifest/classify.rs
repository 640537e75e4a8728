//! Tells Kubernetes objects from other YAML, and takes them out of lists and reviews.

use super::allowance::Allowance;
use super::fault::{Fault, MAX_DOCUMENTS, MAX_OBJECT_VALUES, ReadError};
use super::node::{Node, Value};
use super::{Document, Manifest, template};
use crate::object::field::FieldPath;
use crate::object::names::api_group;

/// Tools whose own files look like objects.
const NOT_API_GROUPS: [&str; 2] = ["kustomize.config.k8s.io", "doorward.dev"];
/// What a [`Document`] takes beside its nodes.
const BYTES_PER_OBJECT: usize = 192;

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

    /// Before OpenShift 4, a Template was in `v1`.
    fn is_template(self) -> bool {
        self.kind == template::KIND
            && (self.api_version == "v1" || api_group(self.api_version) == template::GROUP)
    }
}

pub fn documents<'a>(
    nodes: &[Node<'a>],
    allowance: &Allowance,
) -> Result<Vec<Document<'a>>, ReadError> {
    let mut found = Vec::new();
    collect(nodes, Type::default(), allowance, &mut found)?;
    Ok(found)
}

fn collect<'a>(
    nodes: &[Node<'a>],
    implied: Type,
    allowance: &Allowance,
    found: &mut Vec<Document<'a>>,
) -> Result<(), ReadError> {
    let looks_typed = |item: &Node| item.at(&["apiVersion"]).is_some();
    let unless_a_list = |node: &Node, what| {
        let is_list = node.is_null() || matches!(node.value, Value::List(_));
        (!is_list).then(|| unreadable(Fault::NotAList(what), node))
    };
    for node in nodes.iter().filter(|node| !node.is_null()) {
        if found.len() > MAX_DOCUMENTS {
            break;
        }
        let own = Type::of(node, implied);
        allowance.spend_bytes(
            BYTES_PER_OBJECT + own.api_version.len() + own.kind.len(),
            &node.span,
        )?;
        if let (Some(kind), Some(items)) = (own.kind.strip_suffix("List"), node.at(&["items"])) {
            found.extend(unless_a_list(items, "items of a list"));
            let implied = match kind {
                "" => Type::default(),
                _ => Type { kind, ..own },
            };
            collect(items.items(), implied, allowance, found)?;
        } else if let Some(objects) = node.at(&["objects"]).filter(|_| own.is_template()) {
            found.extend(unless_a_list(objects, "objects of a Template"));
            let first = found.len();
            collect(
                &template::objects(node, allowance)?,
                Type::default(),
                allowance,
                found,
            )?;
            for document in &mut found[first..] {
                if let Document::Object(manifest) = document {
                    manifest.is_from_a_template = true;
                }
            }
        } else if node.items().iter().any(looks_typed) {
            collect(node.items(), implied, allowance, found)?;
        } else if let ("AdmissionReview", Some(request)) = (own.kind, node.at(&["request"])) {
            found.push(request.at(&["object"]).map_or(Document::Other, |object| {
                single(object, Type::of(object, Type::default()), Some(request))
            }));
        } else {
            found.push(single(node, own, None));
        }
    }
    Ok(())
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
        _ if request.unwrap_or(node).size() > MAX_OBJECT_VALUES => {
            unreadable(Fault::ObjectTooFull, node)
        }
        (api_version, kind) => Document::Object(Box::new(Manifest {
            api_version: api_version.to_owned(),
            kind: kind.to_owned(),
            node: node.clone(),
            request: request.cloned(),
            is_from_a_template: false,
            is_gone: request.is_some_and(|it| it.text(&["operation"]) == "DELETE"),
        })),
    }
}

fn unreadable<'a>(fault: Fault, node: &Node) -> Document<'a> {
    Document::Unreadable(fault.at(node.locate(&FieldPath::default(), true)))
}
