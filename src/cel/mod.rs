//! Builds the expressions of `matchConditions`.
//!
//! One that fails to evaluate refuses the request when failing closed, so each must be total. The
//! API server takes about 10 ms to compile a kilobyte, and more for each that follows.

mod changes;
mod expr;
mod gather;
mod request;
mod table;
mod walk;
mod watch;

pub use changes::{changes, changes_by_table, finds};
pub use expr::{Expr, literal};
pub use gather::{Gathered, Source, UNSURE};
pub use request::{LABELS, USER, for_each_kind, is_among, is_operation};
pub use walk::{has_type, is_unchanged, may_have, value_at, values_along};
pub use watch::Watch;
