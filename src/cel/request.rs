//! Expressions about the request as a whole.

use super::expr::{Expr, literal};
use crate::kinds::Kind;

pub const USER: &str = "request.userInfo.?username.orValue('')";
pub const KIND: &str = "request.kind.group + '/' + request.kind.kind";
pub const LABELS: &str = "object.metadata.?labels.orValue({})";

/// `CREATE` or `UPDATE`.
pub fn is_operation(operation: &str) -> Expr {
    Expr::new(format!("request.operation == {}", literal(operation)))
}

/// Whether the object is of one of `kinds`.
pub fn is_among(kinds: &[&Kind]) -> Expr {
    let names = Vec::from_iter(kinds.iter().map(|kind| name_of(kind)));
    Expr::new(format!("{KIND} in {}", literal(names)))
}

/// Whether a test of the object's kind holds, which is one of `count`. Many are the same.
pub fn for_each_kind<'k>(count: usize, tests: impl IntoIterator<Item = (&'k Kind, Expr)>) -> Expr {
    let mut alike: Vec<(Expr, Vec<&Kind>)> = Vec::new();
    for (kind, test) in tests {
        match alike.iter_mut().find(|(known, _)| *known == test) {
            Some((_, kinds)) if kinds.contains(&kind) => {}
            Some((_, kinds)) => kinds.push(kind),
            None => alike.push((test, vec![kind])),
        }
    }
    Expr::any(
        alike
            .into_iter()
            .map(|(test, kinds)| match kinds.len() == count {
                true => test.finished(),
                false => is_among(&kinds).and(test.finished()),
            }),
    )
}

/// As [`KIND`] gives it.
pub fn name_of(kind: &Kind) -> String {
    format!("{}/{}", kind.group, kind.name)
}
