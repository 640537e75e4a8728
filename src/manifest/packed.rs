//! An object as compact text, for when many have to be kept.

use super::allowance::Allowance;
use super::fault::ReadError;
use super::json;
use super::node::Node;
use crate::object::selection::Selection;

#[derive(PartialEq, Hash)]
pub struct Packed(Box<str>);

impl From<&serde_json::Value> for Packed {
    fn from(object: &serde_json::Value) -> Self {
        Self(object.to_string().into())
    }
}

impl Packed {
    pub fn of(node: &Node, fields: &Selection) -> Self {
        let text = serde_json::to_string(&node.to_json(fields));
        Self(text.unwrap_or_default().as_str().into())
    }

    pub fn bytes(&self) -> usize {
        self.0.len()
    }

    /// The spans of the result mean nothing in the original input.
    pub fn unpack(&self) -> Result<Node<'_>, ReadError> {
        json::parse(&self.0, 0, &Allowance::of(usize::MAX), &mut Vec::new())
    }
}
