//! Expressions about the request as a whole.

use std::collections::BTreeSet;

use super::expr::{Expr, literal};
use crate::kinds::Kind;

pub const USER: &str = "request.userInfo.?username.orValue('')";
const RESOURCE: &str = "request.resource.group + '/' + request.resource.resource";
pub const LABELS: &str = "object.metadata.?labels.orValue({})";

/// Whether the request is for the resource of one of `kinds`.
pub fn is_among(kinds: &[&Kind]) -> Expr {
    let names = kinds.iter();
    let names = names.map(|kind| format!("{}/{}", kind.group, kind.resource));
    Expr::new(format!(
        "{RESOURCE} in {}",
        literal(BTreeSet::from_iter(names))
    ))
}

/// Whether the object has the kind that is given for its resource. A policy may misspell that.
pub fn is_named_like(kinds: &[&Kind]) -> Expr {
    let names = BTreeSet::from_iter(kinds.iter().map(|kind| &kind.name));
    Expr::new(format!("request.kind.kind in {}", literal(names)))
}
