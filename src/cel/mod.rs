//! Builds the expressions of `matchConditions`.
//!
//! One that fails to evaluate refuses the request when failing closed, so each must be total. The
//! API server's time to compile one grows with the square of its size, so each should be small.

mod expr;
mod walk;

pub use expr::{Expr, literal};
pub use walk::{Walk, is_unchanged};

pub const USER: &str = "request.userInfo.?username.orValue('')";
pub const LABELS: &str = "object.metadata.?labels.orValue({})";

/// `CREATE` or `UPDATE`.
pub fn is_operation(operation: &str) -> Expr {
    Expr::new(format!("request.operation == {}", literal(operation)))
}
