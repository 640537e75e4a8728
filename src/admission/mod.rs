//! Applies the rules to an object: reviews in, verdicts and patches out.

mod case;
mod gate;
pub mod mode;
mod owned;
mod patch;
pub mod probe;
mod response;
mod review;
mod route;
mod stored;
#[cfg(test)]
mod tests;
mod verdict;

pub use case::Case;
pub use gate::Gate;
pub use owned::{Owned, validate_unattributed};
pub use patch::Add;
pub use response::{probe_response, response};
pub use review::Request;
pub use route::{Route, Stage};
pub use stored::StoredObject;
pub use verdict::{Verdict, VerdictKind};
