//! From what was seen of the path between the API server and a webhook, to a cause and a fix.
//!
//! Nothing here does I/O. `doctor` and `/diagnostics` observe from different places and share the rest.

mod cause;
mod checks;
mod diagnostics;
mod error_text;
mod explain;
mod firewall;
mod fixes;
mod handshake;
mod observations;
mod report;
mod survey;
mod symptom;
#[cfg(test)]
mod tests;

pub use cause::Cause;
pub use checks::{diagnose, lacking_rights, lacking_trash_right, may_settle, unserved_kinds};
pub use diagnostics::{CacheState, CertificateDates, Diagnostics};
pub use explain::explain;
pub use firewall::Provider;
pub use handshake::{Handshake, HandshakeError, Replica, Served};
pub use observations::*;
pub use report::{Check, Report};
pub use survey::{
    ApiService, CallMetrics, Calls, Conversion, DryRun, Examined, Role, Servers, Survey, Surveyed,
    Tried, Webhook, count_calls,
};
pub use symptom::Symptom;
