//! What the parts of a replica share, and what its routes see of that.

use std::sync::Arc;

use arc_swap::ArcSwapOption;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::diagnostics::diagnostics;
use super::status::Status;
use crate::admission::mode::{FailureMode, Modes};
use crate::admission::probe::Echo;
use crate::cluster::ClusterFacts;
use crate::diagnosis::Diagnostics;
use crate::server::StatusSource;

#[derive(Clone)]
pub struct Shared {
    /// This replica's.
    pub name: String,
    pub status: watch::Sender<Status>,
    /// Those of the policy in force. None when standalone.
    pub facts: Arc<ArcSwapOption<ClusterFacts>>,
    /// Cancelled once the caches are filled.
    pub warm: CancellationToken,
    /// Cancelled once the replica has been told to stop.
    pub draining: CancellationToken,
    in_cluster: bool,
}

impl Shared {
    pub fn new(name: String, configured: FailureMode, in_cluster: bool) -> Self {
        let modes = Modes {
            configured,
            switch: None,
            // In a cluster, what is in force is what the live entry says.
            in_force: if in_cluster {
                FailureMode::Open
            } else {
                configured
            },
        };
        Self {
            name,
            status: watch::Sender::new(Status {
                modes,
                ..Status::default()
            }),
            facts: Arc::default(),
            warm: CancellationToken::new(),
            draining: CancellationToken::new(),
            in_cluster,
        }
    }
}

impl StatusSource for Shared {
    /// The self-check has no say here: it needs the endpoints that readiness grants.
    fn readiness(&self) -> Result<(), &'static str> {
        let status = self.status.borrow();
        let valid_until = status.serving_certificate().map(|dates| dates.not_after);
        if self.is_draining() {
            Err("shutting down")
        } else if valid_until.is_none() {
            Err("no serving certificate yet")
        } else if valid_until < Some(status.now()) {
            Err("the serving certificate has expired")
        } else if !self.warm.is_cancelled() {
            Err("filling caches")
        } else {
            Ok(())
        }
    }

    fn is_draining(&self) -> bool {
        self.draining.is_cancelled()
    }

    fn modes(&self) -> Modes {
        self.status.borrow().modes
    }

    fn echo(&self) -> Echo {
        let status = self.status.borrow();
        Echo {
            replica: self.name.clone(),
            wants: status.wants.clone(),
            lacks: status.lacks.clone(),
            lacks_trash_right: status.lacks_trash_right,
            unserved: status.unserved.clone(),
            policy_error: status.policy_error.clone(),
            ..Echo::default()
        }
    }

    fn diagnostics(&self) -> Diagnostics {
        let caches = self.facts.load_full().map(|facts| facts.states());
        let status = self.status.borrow().clone();
        diagnostics(
            status,
            caches.unwrap_or_default(),
            &self.name,
            self.in_cluster,
        )
    }
}
