//! Applies the rules to an object, whether it comes in an AdmissionReview or in a manifest.

mod gate;
pub mod manifest;
mod owned;
mod patch;
mod ratchet;
mod response;
mod review;
mod stored;
#[cfg(test)]
mod tests;
mod verdict;

pub use gate::{Gate, Stage};
pub use response::{probe_response, response};
pub use review::Request;
pub use stored::Stored;
pub use verdict::{Outcome, Verdict};
