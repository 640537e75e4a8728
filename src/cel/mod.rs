//! Builds the expressions of `matchConditions`.
//!
//! One that fails to evaluate refuses the request when failing closed, so each must be total. The
//! API server takes about 4 ms to compile a kilobyte, and much more in a long expression.
//! Kubernetes 1.30 cannot compile `optMap` or `optFlatMap` after an index, so neither is used.

mod changes;
mod expr;
mod gather;
mod level;
mod request;
mod walk;

pub use changes::{changes, differs};
pub use expr::{Expr, literal};
pub use gather::{Gathered, UNSURE, ValueSource};
pub use request::{LABELS, USER, is_among, is_named_like};
pub use walk::{has_type, is_unchanged, optional, value_at};
