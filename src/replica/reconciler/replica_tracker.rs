//! Finds out whether the replica that stamped the configurations is still there. Each probe takes
//! a new connection, so it lands on any replica, and the answer says what that one wants.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::{Channels, Reconciler};
use crate::admission::probe::Echo;
use crate::diagnosis::Probe;

#[derive(Default)]
pub struct ReplicaTracker {
    /// How often each writer was taken over from without any answer, since the path last worked.
    presumed_gone: HashMap<String, usize>,
    /// Since when every answer has come from a replica that serves all of this version's routes.
    current_since: Option<Instant>,
}

impl ReplicaTracker {
    pub const PERIOD: Duration = Duration::from_secs(2);
    /// A new replica writes before the Service leads to it.
    const GRACE: Duration = Duration::from_secs(8);
    /// One replica among three is missed with a chance of 1 in 17,000.
    const ANSWERS: usize = 24;
    const FAILURES_IN_A_ROW: usize = 3;
    /// Enough for a misaddressed replica that restarts at once, and an end for two that are both cut off.
    const BLIND_TAKEOVERS: usize = 4;

    /// A replica that has left the Service still gets calls over old connections while it drains.
    const DRAIN: Duration = Duration::from_secs(15);

    /// Finds out when the last replica of an older version has gone. Returns whether an entry
    /// waits for that.
    pub async fn await_upgrade(&mut self, reconciler: &Reconciler, channels: &Channels) -> bool {
        let is_waiting = *channels.has_old_route.borrow();
        self.current_since = match is_waiting && Self::are_all_current(reconciler).await {
            true => self.current_since.or(Some(Instant::now())),
            false => None,
        };
        let is_over = self
            .current_since
            .is_some_and(|since| since.elapsed() > Self::DRAIN);
        channels.results.send_if_modified(|results| {
            std::mem::replace(&mut results.all_serve_new_routes, is_over) != is_over
        });
        is_waiting
    }

    async fn are_all_current(reconciler: &Reconciler) -> bool {
        for _ in 0..Self::ANSWERS {
            let probe = reconciler
                .cluster
                .probe(&reconciler.config.object_labels)
                .await;
            if !matches!(probe, Probe::Answered { echo, .. } if echo.routes >= Echo::ROUTES) {
                return false;
            }
        }
        true
    }

    /// Returns whether another replica wrote the configurations.
    pub async fn watch_writer(
        &mut self,
        reconciler: &Reconciler,
        channels: &Channels,
        is_healthy: bool,
    ) -> bool {
        let Some((other_writer, since)) = channels.other_writer.borrow().clone() else {
            if is_healthy {
                self.presumed_gone.clear();
            }
            return false;
        };
        if since.elapsed() > Self::GRACE && self.is_gone(reconciler, &other_writer).await {
            tracing::info!("the replica that wrote the configurations is gone; taking them over");
            channels
                .results
                .send_modify(|results| results.abandoned = Some(other_writer));
        }
        true
    }

    async fn is_gone(&mut self, reconciler: &Reconciler, other_writer: &str) -> bool {
        let (mut answers, mut failures) = (0, 0);
        while answers < Self::ANSWERS {
            match reconciler
                .cluster
                .probe(&reconciler.config.object_labels)
                .await
            {
                Probe::Answered { echo, .. } => {
                    self.presumed_gone.remove(&echo.wants);
                    if echo.wants == other_writer {
                        return false;
                    }
                    (answers, failures) = (answers + 1, 0);
                }
                Probe::CallFailed(_) if failures + 1 < Self::FAILURES_IN_A_ROW => failures += 1,
                Probe::CallFailed(_) => {
                    let times = self
                        .presumed_gone
                        .entry(other_writer.to_owned())
                        .or_default();
                    *times += 1;
                    return *times <= Self::BLIND_TAKEOVERS;
                }
                _ => return false,
            }
        }
        true
    }
}
