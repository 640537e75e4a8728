//! Objects as people write them: YAML or JSON, read as kubectl reads it, with positions.

mod assess;
mod node;
mod scalar;
mod source;
mod split;
#[cfg(test)]
mod tests;
mod yaml;

pub use self::assess::{Applier, Assessment, Explanation, MAX_EXPLAIN_BYTES};
pub use self::node::{Node, Span};
pub use self::source::{Position, Source};
use self::yaml::{MAX_DEPTH, MAX_DOCUMENT_BYTES};
use crate::model::finding::Finding;
use crate::model::names::api_group;
use crate::model::text::{clipped, quoted};
use crate::policy::Policy;

/// Tools whose own files look like objects.
const NOT_API_GROUPS: [&str; 2] = ["kustomize.config.k8s.io", "doorward.dev"];

#[derive(Debug, PartialEq)]
pub struct ReadError {
    pub span: Span,
    pub fault: Fault,
    /// The document may be a Secret, so its text must not be shown.
    pub is_sensitive: bool,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("syntax error: {}", clipped(.0, 200))]
    Syntax(String),
    #[error("the key {} is repeated; keep one of them, or put --- between two objects", quoted(.0))]
    RepeatedKey(String),
    #[error(
        "this is an unrendered template; render it first, as in: helm template . | doorward check -"
    )]
    Template,
    #[error("a key must be a single value, not a list or an object")]
    CollectionAsKey,
    #[error("<< can only merge an object, or a list of objects")]
    BadMerge,
    #[error("this alias is inside its own anchor")]
    AliasOfItself,
    #[error("aliases expand this document past the limit: 100 times its size, or a million values")]
    AliasBomb,
    #[error("nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
    #[error("this document is larger than {} MiB; split it", MAX_DOCUMENT_BYTES >> 20)]
    TooLarge,
    #[error("this object has no {0}; add it, spelled just so")]
    Lacks(&'static str),
    #[error("the items of a list must be a list; start each with \"- \"")]
    ItemsNotAList,
}

impl Fault {
    fn at(self, span: Span) -> ReadError {
        ReadError {
            span,
            fault: self,
            is_sensitive: false,
        }
    }
}

pub enum Document<'a> {
    Object(Box<Manifest<'a>>),
    /// YAML that is no Kubernetes object, such as a values file.
    Other,
    Unreadable(ReadError),
}

impl Document<'_> {
    /// An object that the rules would read is unreadable while it still holds a template.
    pub fn screened(self, policy: &Policy) -> Self {
        match &self {
            Self::Object(manifest) if policy.covers(manifest.group(), &manifest.kind) => {
                manifest.unrendered().map_or(self, Self::Unreadable)
            }
            _ => self,
        }
    }
}

pub struct Manifest<'a> {
    pub api_version: String,
    pub kind: String,
    pub node: Node<'a>,
    /// The `request`, for an object that was written inside an AdmissionReview.
    pub request: Option<Node<'a>>,
}

impl<'a> Manifest<'a> {
    pub fn group(&self) -> &str {
        api_group(&self.api_version)
    }

    pub fn name(&self) -> &str {
        match self.node.text(&["metadata", "name"]) {
            "" => self.node.text(&["metadata", "generateName"]),
            name => name,
        }
    }

    pub fn namespace(&self) -> &str {
        match (self.node.text(&["metadata", "namespace"]), &self.request) {
            ("", Some(request)) => request.text(&["namespace"]),
            (namespace, _) => namespace,
        }
    }

    /// The `oldObject` of its AdmissionReview.
    pub fn old(&self) -> Option<&Node<'a>> {
        let old = self.request.as_ref()?.at(&["oldObject"])?;
        (!old.entries().is_empty()).then_some(old)
    }

    /// The `userInfo` of its AdmissionReview.
    pub fn user_info(&self) -> Option<&Node<'a>> {
        self.request.as_ref()?.at(&["userInfo"])
    }

    pub fn locate(&self, finding: &Finding) -> Span {
        self.node.locate(&finding.field, finding.blames_key)
    }

    /// A template that happens to be valid YAML. Braces alone are no sign of one: alerts and
    /// Vault annotations are full of them.
    fn unrendered(&self) -> Option<ReadError> {
        let is_helm = |text: &str| {
            let markers = [".Values", ".Release", ".Chart", "include \""];
            text.split_once("{{")
                .is_some_and(|(_, rest)| markers.iter().any(|m| rest.contains(m)))
        };
        let in_name = |field| {
            self.node
                .at(&["metadata", field])?
                .find_string(|text| text.contains("{{"))
        };
        let span = in_name("name").or_else(|| in_name("namespace"));
        Some(Fault::Template.at(span.or_else(|| self.node.find_string(is_helm))?))
    }
}

/// Reads one document at a time. Lists are opened, at any depth.
pub fn read(source: &Source) -> impl Iterator<Item = Document<'_>> {
    let text = source.text();
    split::documents(text).flat_map(move |span| {
        let mut documents = Vec::new();
        let document = &text[span.clone()];
        match yaml::parse(document, span.start) {
            Ok(nodes) => nodes
                .iter()
                .for_each(|node| classify(node, ("", ""), &mut documents)),
            Err(error) => documents.push(Document::Unreadable(ReadError {
                is_sensitive: ["kind: Secret", "\"Secret\""]
                    .iter()
                    .any(|kind| document.contains(kind)),
                ..blame_template(text, span, error)
            })),
        }
        documents
    })
}

/// `implied` is the apiVersion and kind that a typed list gives to its items.
fn classify<'a>(node: &Node<'a>, implied: (&str, &str), found: &mut Vec<Document<'a>>) {
    let or_implied = |key, implied| {
        Some(node.text(&[key]))
            .filter(|t| !t.is_empty())
            .unwrap_or(implied)
    };
    let (api_version, kind) = (
        or_implied("apiVersion", implied.0),
        or_implied("kind", implied.1),
    );
    let manifest = |node: &Node<'a>, api_version: &str, kind: &str, request: Option<&Node<'a>>| {
        Document::Object(Box::new(Manifest {
            api_version: api_version.to_owned(),
            kind: kind.to_owned(),
            node: node.clone(),
            request: request.cloned(),
        }))
    };
    let unreadable = |fault: Fault, node: &Node| {
        Document::Unreadable(fault.at(node.locate(&Default::default(), true)))
    };
    let has_metadata = node.at(&["metadata"]).is_some();
    let is_null =
        |node: &Node| matches!(&node.value, node::Value::Scalar(scalar) if scalar.is_null());

    if let (Some(item_kind), Some(items)) = (kind.strip_suffix("List"), node.at(&["items"])) {
        if !is_null(items) && !matches!(items.value, node::Value::List(_)) {
            found.push(unreadable(Fault::ItemsNotAList, items));
        }
        let implied = if item_kind.is_empty() {
            ("", "")
        } else {
            (api_version, item_kind)
        };
        items
            .items()
            .iter()
            .for_each(|item| classify(item, implied, found));
    } else if node
        .items()
        .iter()
        .any(|item| item.at(&["apiVersion"]).is_some())
    {
        node.items()
            .iter()
            .for_each(|item| classify(item, implied, found));
    } else if let ("AdmissionReview", Some(object)) = (kind, node.at(&["request", "object"])) {
        let (api_version, kind) = (object.text(&["apiVersion"]), object.text(&["kind"]));
        found.push(manifest(object, api_version, kind, node.at(&["request"])));
    } else if !is_null(node) {
        found.push(match (api_version, kind) {
            ("", "" | "Kustomization") => Document::Other,
            _ if NOT_API_GROUPS.contains(&api_group(api_version)) => Document::Other,
            ("", _) if has_metadata => unreadable(Fault::Lacks("apiVersion"), node),
            (_, "") if has_metadata => unreadable(Fault::Lacks("kind"), node),
            ("", _) | (_, "") => Document::Other,
            _ => manifest(node, api_version, kind, None),
        });
    }
}

/// A template breaks YAML in many ways, none of which names the cause.
fn blame_template(text: &str, document: Span, error: ReadError) -> ReadError {
    let error_at = text.floor_char_boundary(error.span.start.clamp(document.start, document.end));
    let end = text[error_at..document.end]
        .find('\n')
        .map_or(document.end, |at| error_at + at);
    let mut at = document.start;
    for line in text[document.start..end].split_inclusive('\n') {
        let is_failing_line = at + line.len() == end;
        let action = line.find("{{").filter(|column| {
            let before = line[..*column].trim();
            is_failing_line && !before.contains(['"', '\'']) || *column == 0
        });
        if let Some(column) = action {
            let length = line[column..].find("}}").map_or(2, |close| close + 2);
            return Fault::Template.at(at + column..at + column + length);
        }
        at += line.len();
    }
    error
}
