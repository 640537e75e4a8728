//! The objects of an OpenShift Template, as `oc process` makes them from the parameters' defaults.

use std::borrow::Cow;
use std::collections::HashMap;

use super::allowance::Allowance;
use super::fault::{Fault, MAX_DEPTH, ReadError};
use super::node::{MapEntry, Node, Span, Value};
use super::{json, yaml};
use crate::object::json::Json;
use crate::rules::finding::Finding;

pub const GROUP: &str = "template.openshift.io";
pub const KIND: &str = "Template";
/// What starts a reference to a parameter.
const REFERENCE: &str = "${";

pub fn objects<'a>(template: &Node, allowance: &Allowance) -> Result<Vec<Node<'a>>, ReadError> {
    let items = |key| template.at(&[key]).map_or(&[][..], Node::items);
    let defaults = items("parameters").iter().filter_map(|parameter| {
        let default = match &parameter.at(&["value"])?.value {
            Value::Scalar(Json::Number(number)) => number.to_string().into(),
            Value::Scalar(Json::Bool(flag)) => flag.to_string().into(),
            _ => Cow::from(parameter.text(&["value"])),
        };
        (!default.is_empty()).then(|| (parameter.text(&["name"]), default))
    });
    let parameters = Parameters {
        defaults: defaults.collect(),
        allowance,
    };
    let objects = items("objects").iter().map(|object| {
        let labelled = template
            .entry("labels")
            .map(|labels| with_labels(object, labels));
        parameters.node(labelled.as_ref().unwrap_or(object), None, 0)
    });
    objects.collect()
}

/// An error is only a warning if it rests on a parameter whose value is not known.
pub fn doubt(findings: Vec<Finding>, object: &Node) -> Vec<Finding> {
    let may_mount_any_claim = has_unknown_mount(object, false);
    let doubted = |finding: Finding| {
        let field = finding.field.as_str();
        let grounds = [object.text_towards(&finding.field), field, &finding.problem];
        let is_in_doubt = grounds.iter().any(|text| text.contains(REFERENCE))
            || may_mount_any_claim && field.ends_with("].metadata.name");
        match finding.is_error() && is_in_doubt {
            true => finding.in_doubt("this depends on a parameter that has no default".to_owned()),
            false => finding,
        }
    };
    findings.into_iter().map(doubted).collect()
}

fn has_unknown_mount(node: &Node, is_mount: bool) -> bool {
    let in_entry = |entry: &MapEntry| match &*entry.key {
        "volumeMounts" | "volumeDevices" => has_unknown_mount(&entry.node, true),
        key => has_unknown_mount(&entry.node, is_mount && key == "name"),
    };
    is_mount && node.text(&[]).contains(REFERENCE)
        || node
            .items()
            .iter()
            .any(|item| has_unknown_mount(item, is_mount))
        || node.entries().iter().any(in_entry)
}

/// The Template's labels go on each of its objects, and replace those of the same key.
fn with_labels<'a>(object: &Node<'a>, labels: &MapEntry<'a>) -> Node<'a> {
    let with = |map: &Node<'a>, more: &[MapEntry<'a>]| Node {
        span: map.span.clone(),
        value: Value::Map(yaml::sorted([map.entries(), more].concat(), &mut Vec::new()).into()),
    };
    let Some(mut metadata) = object.entry("metadata").cloned() else {
        return object.clone();
    };
    let mut own = metadata.node.entry("labels").unwrap_or(labels).clone();
    own.node = with(&own.node, labels.node.entries());
    metadata.node = with(&metadata.node, &[own]);
    with(object, &[metadata])
}

struct Parameters<'t> {
    defaults: HashMap<&'t str, Cow<'t, str>>,
    allowance: &'t Allowance,
}

impl Parameters<'_> {
    /// Copies `node` with its references replaced. Within a default, `reference` is where that is used.
    fn node<'a>(
        &self,
        node: &Node,
        reference: Option<&Span>,
        depth: usize,
    ) -> Result<Node<'a>, ReadError> {
        let span = reference.unwrap_or(&node.span).clone();
        if depth > MAX_DEPTH {
            return Err(Fault::TooDeep.at(span));
        }
        self.allowance.spend(2, &span)?;
        let written = node.text(&[]);
        let whole = written
            .strip_prefix("${{")
            .and_then(|rest| rest.strip_suffix("}}"));
        // `${{NAME}}` stands for its value as JSON, and for the text if that is no JSON.
        if let Some(default) = whole.and_then(|name| self.defaults.get(name))
            && reference.is_none()
        {
            self.allowance.spend(default.len() / 8, &span)?;
            if serde_json::from_str::<serde::de::IgnoredAny>(default).is_ok() {
                let parsed = json::parse(default, 0, self.allowance, &mut Vec::new());
                let parsed = parsed.map_err(|error| error.fault.at(span.clone()))?;
                return self.node(&parsed, Some(&span), depth);
            }
        }
        let value = match &node.value {
            Value::Scalar(Json::Bool(flag)) => Value::Scalar(Json::Bool(*flag)),
            Value::Scalar(Json::Number(number)) => Value::Scalar(Json::Number(number.clone())),
            Value::Scalar(Json::String(text)) => {
                Value::Scalar(Json::String(self.text(text, &span)?.into()))
            }
            Value::Scalar(_) => Value::Scalar(Json::Null),
            Value::Block(text) => Value::Block(self.text(text, &span)?.into()),
            Value::List(items) => {
                let items = items
                    .iter()
                    .map(|item| self.node(item, reference, depth + 1));
                Value::List(items.collect::<Result<_, _>>()?)
            }
            Value::Map(entries) => {
                let entries = entries.iter().map(|entry| {
                    Ok(MapEntry {
                        key: self.text(&entry.key, &span)?.into(),
                        key_span: reference.unwrap_or(&entry.key_span).clone(),
                        node: self.node(&entry.node, reference, depth + 1)?,
                    })
                });
                let entries = entries.collect::<Result<_, _>>()?;
                Value::Map(yaml::sorted(entries, &mut Vec::new()).into())
            }
        };
        Ok(Node { span, value })
    }

    fn text(&self, written: &str, span: &Span) -> Result<String, ReadError> {
        self.allowance.spend(written.len() / 16, span)?;
        let mut parts = written.split(REFERENCE);
        let mut filled = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let doubled = part
                .strip_prefix('{')
                .and_then(|rest| rest.split_once("}}"));
            let Some((name, after)) = doubled.or(part.split_once('}')) else {
                filled.extend([REFERENCE, part]);
                continue;
            };
            match self.defaults.get(name) {
                Some(default) => {
                    self.allowance.spend(default.len().div_ceil(16), span)?;
                    filled.extend([&**default, after]);
                }
                // Single braces are not taken for a chart that was not rendered.
                None => filled.extend([REFERENCE, name, "}", after]),
            }
        }
        Ok(filled)
    }
}
