//! What a running replica knows about its own standing.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use super::cause::Cause;
use super::report::Report;
use crate::model::mode::Modes;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Health {
    pub modes: Modes,
    /// The digest of the registration that this replica wants.
    pub wants: String,
    /// The last self-check. None before the first, and standalone.
    pub report: Option<Report>,
    pub reachable: bool,
    pub last_success: Option<Timestamp>,
    pub round_trip: Option<Duration>,
    pub certificates: Vec<CertificateDates>,
    /// Why the Secret or the configurations cannot be kept in order.
    pub upkeep_fault: Option<(Cause, String)>,
    /// Why the policy file was not taken over.
    pub policy_error: Option<String>,
    /// The file that the policy in force was read from. None for the built-in policy.
    pub policy_text: Option<Arc<str>>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CertificateDates {
    /// `serving`, `ca`, `next-ca` or `retired-ca`.
    pub role: &'static str,
    pub fingerprint: String,
    pub not_before: Timestamp,
    pub not_after: Timestamp,
}
