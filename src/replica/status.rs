//! What a running replica knows about itself.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::admission::mode::Modes;
use crate::cluster::Clock;
use crate::diagnosis::{Cause, CertificateDates, Report};
use crate::kinds::Unserved;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Status {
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
    pub reconcile_error: Option<(Cause, String)>,
    /// Why the policy file was not taken over.
    pub policy_error: Option<String>,
    /// The targets that it may not read, as kubectl names them.
    pub lacks: Vec<String>,
    /// The trash is on, but holds nothing, since it may not patch volumes.
    pub lacks_trash_right: bool,
    pub unserved: Vec<Unserved>,
    /// The file that the policy in force was read from. None for the built-in policy.
    pub policy_text: Option<Arc<str>>,
    /// None until the API server has answered, and standalone.
    pub clock: Option<Clock>,
}

impl Status {
    pub fn now(&self) -> Timestamp {
        self.clock.map_or_else(Timestamp::now, |clock| clock.now())
    }

    /// What is wrong with this machine's clock.
    pub fn clock_fault(&self) -> Option<String> {
        let skew = self.clock?.skew;
        let side = if skew.is_positive() {
            "ahead of"
        } else {
            "behind"
        };
        (!skew.is_zero()).then(|| {
            format!(
                "this replica's clock is {:#} {side} the API server's, so it goes by that one for its certificates",
                skew.abs()
            )
        })
    }

    pub fn serving_certificate(&self) -> Option<&CertificateDates> {
        self.certificates
            .iter()
            .find(|dates| dates.role == "serving")
    }
}
