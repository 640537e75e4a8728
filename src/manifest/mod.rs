//! Objects as people write them: YAML or JSON, read as kubectl reads it, with positions.

mod allowance;
mod assess;
mod batch;
mod blame;
mod classify;
mod explain;
mod fault;
mod json;
mod misspelt;
mod node;
mod packed;
mod scalar;
mod screen;
mod signs;
mod source;
mod split;
mod template;
#[cfg(test)]
mod tests;
mod yaml;

use self::allowance::Allowance;
pub use self::assess::{Applier, Assessment, Reach};
pub use self::batch::Batch;
pub use self::explain::{Explanation, MAX_EXPLAIN_BYTES};
pub use self::fault::ReadError;
use self::fault::{Fault, MAX_DOCUMENT_BYTES};
pub use self::node::{Node, Span};
pub use self::packed::Packed;
pub use self::signs::{seems_to_hold_objects, storage_in};
pub use self::source::{Position, Source};
use self::split::Syntax;
use crate::object::json::Json;
use crate::object::names::api_group;
use crate::object::selection::Selection;
use crate::rules::finding::Finding;

pub enum Document<'a> {
    Object(Box<Manifest<'a>>),
    /// YAML that is no Kubernetes object, such as a values file.
    Other,
    Unreadable(ReadError),
}

pub struct Manifest<'a> {
    pub api_version: String,
    pub kind: String,
    pub node: Node<'a>,
    /// The `request`, for an object that was written inside an AdmissionReview.
    pub request: Option<Node<'a>>,
    /// The manifest is one of the `objects` of an OpenShift Template, and may hold parameters.
    is_from_a_template: bool,
    /// It is only in the old version, and so is judged as a deletion.
    pub is_gone: bool,
}

impl<'a> Manifest<'a> {
    /// A workload from before these moved to `apps` gets today's group.
    pub fn group(&self) -> &str {
        match (api_group(&self.api_version), &*self.kind) {
            ("extensions", "Deployment" | "DaemonSet" | "ReplicaSet") => "apps",
            (group, _) => group,
        }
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

    /// Returns the whole object with its type, which the items of a typed list leave out.
    pub fn to_value(&self) -> serde_json::Value {
        let text = |text: &str| Json::String(text.to_owned().into());
        let object = self.node.to_json(&Selection::All);
        let object = object.with(&["apiVersion"], text(&self.api_version));
        serde_json::json!(object.with(&["kind"], text(&self.kind)))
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

    /// Turns the errors that rest on a Template's unknown parameters into warnings.
    pub fn allowing_for_parameters(&self, findings: Vec<Finding>) -> Vec<Finding> {
        match self.is_from_a_template {
            true => template::doubt(findings, &self.node),
            false => findings,
        }
    }

    pub fn locate(&self, finding: &Finding) -> Span {
        self.node.locate(&finding.field, finding.blames_key)
    }
}

/// Reads one document at a time. Lists and Templates are opened, at any depth.
pub fn read(source: &Source) -> impl Iterator<Item = Document<'_>> {
    read_within(source, usize::MAX)
}

/// Reading ends with an error after so many values.
fn read_within(source: &Source, values: usize) -> impl Iterator<Item = Document<'_>> {
    let (text, allowance) = (source.text(), Allowance::of(values));
    let each = split::documents(text).map_while(move |(span, syntax)| {
        (!allowance.is_spent()).then(|| {
            read_document(text, span.clone(), syntax, &allowance).unwrap_or_else(|error| {
                vec![Document::Unreadable(blame::explain(text, span, error))]
            })
        })
    });
    each.flatten()
}

fn read_document<'a>(
    text: &'a str,
    span: Span,
    syntax: Syntax,
    allowance: &Allowance,
) -> Result<Vec<Document<'a>>, ReadError> {
    let (document, start) = (&text[span.clone()], span.start..span.start);
    allowance.start_document(&start)?;
    let mut repeats = Vec::new();
    let nodes = match syntax {
        _ if span.len() > MAX_DOCUMENT_BYTES => return Err(Fault::TooLarge.at(start)),
        Syntax::Json => vec![json::parse(document, span.start, allowance, &mut repeats)?],
        Syntax::Yaml => yaml::parse(document, span.start, allowance, &mut repeats)?,
    };
    let documents = classify::documents(&nodes, allowance)?;
    allowance.spend_documents(documents.len().saturating_sub(1), &start)?;
    if repeats.is_empty() || documents.iter().all(|it| matches!(it, Document::Other)) {
        return Ok(documents);
    }
    repeats.sort_by_key(|repeat| repeat.span.start);
    let repeats = repeats
        .into_iter()
        .map(|repeat| Document::Unreadable(blame::explain(text, span.clone(), repeat)));
    Ok(repeats.chain(documents).collect())
}
