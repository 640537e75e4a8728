//! doorward's own certificate authority: issuing, and the plan for rotating without a failed call.
//!
//! Nothing here reads a clock or does I/O. The time is an argument, and the state is a value.

mod certificate;
mod files;
mod issue;
#[cfg(test)]
mod model_check;
mod plan;
mod recover;
mod state;
#[cfg(test)]
mod tests;

pub use certificate::Certificate;
pub use files::{CA_CERT, Damage, FILE_NAMES, Files, TLS_CERT, TLS_KEY};
pub use issue::IssueError;
pub use plan::{Circumstances, Lifetimes, advance};
pub use recover::{Recovery, recover};
pub use state::{RotationPhase, State};

/// The one provider of cryptography, for serving and for calling.
#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but builds without cmake"
)]
pub fn crypto_provider() -> std::sync::Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}
