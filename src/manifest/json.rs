//! Builds nodes from a JSON document, whose strings may hold what YAML forbids.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::allowance::{Allowance, push_within_limit};
use super::fault::{Fault, MAX_DEPTH, ReadError};
use super::node::{MapEntry, Node, Span, Value};
use super::{scalar, yaml};
use crate::object::json::Json;

/// Parses `text`, which is known to be well-formed and starts at byte `offset` of the input.
pub fn parse<'a>(
    text: &'a str,
    offset: usize,
    allowance: &Allowance,
    repeats: &mut Vec<ReadError>,
) -> Result<Node<'a>, ReadError> {
    JsonReader {
        rest: text,
        end: offset + text.len(),
        allowance,
        repeats,
    }
    .node(0)
}

struct JsonReader<'a, 'l> {
    rest: &'a str,
    end: usize,
    allowance: &'l Allowance,
    repeats: &'l mut Vec<ReadError>,
}

impl<'a> JsonReader<'a, '_> {
    fn node(&mut self, depth: usize) -> Result<Node<'a>, ReadError> {
        let start = self.next_token();
        if depth > MAX_DEPTH {
            return Err(Fault::TooDeep.at(start));
        }
        self.allowance.spend(1, &start)?;
        let value = if self.takes('[') {
            let mut items = Vec::new();
            while !self.takes(']') {
                push_within_limit(&mut items, self.node(depth + 1)?, &start)?;
            }
            Value::List(items.into())
        } else if self.takes('{') {
            let mut entries = Vec::new();
            while !self.takes('}') {
                let key = self.node(depth + 1)?;
                let entry = MapEntry {
                    key_span: key.span.clone(),
                    key: yaml::key_text(key)?,
                    node: self.node(depth + 1)?,
                };
                push_within_limit(&mut entries, entry, &start)?;
            }
            Value::Map(yaml::sorted(entries, self.repeats).into())
        } else {
            let scalar = self.scalar();
            let scalar =
                scalar.map_err(|error| Fault::Syntax(error.to_string()).at(start.clone()))?;
            Value::Scalar(scalar)
        };
        self.allowance.spend_on(&value, &start)?;
        let span = start.start..self.end - self.rest.len();
        Ok(Node { span, value })
    }

    fn scalar(&mut self) -> serde_json::Result<Json<'a>> {
        let mut reader = serde_json::Deserializer::from_str(self.rest);
        let written = <&RawValue>::deserialize(&mut reader)?.get();
        self.rest = &self.rest[written.len()..];
        Ok(match written.starts_with('"') {
            true => Json::String(serde_json::from_str::<Text>(written)?.0),
            false => scalar::resolve(written.into()),
        })
    }

    /// Separators say nothing in a text that is well-formed, so they are skipped like spaces.
    fn next_token(&mut self) -> Span {
        self.rest = (self.rest).trim_start_matches([' ', '\n', '\r', '\t', ',', ':']);
        let at = self.end - self.rest.len();
        at..at
    }

    fn takes(&mut self, bracket: char) -> bool {
        self.next_token();
        let after = self.rest.strip_prefix(bracket);
        after.inspect(|after| self.rest = after).is_some()
    }
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);
