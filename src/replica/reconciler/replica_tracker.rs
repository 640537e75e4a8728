//! Finds out whether the replica that stamped the configurations is still there. Each probe takes
//! a new connection, so it lands on any replica, and the answer says what that one wants.

use std::collections::HashMap;

use super::{Channels, Reconciler};
use crate::diagnosis::Probe;

#[derive(Default)]
pub struct ReplicaTracker {
    /// How often each writer was taken over from without any answer, since the path last worked.
    presumed_gone: HashMap<String, usize>,
}

impl ReplicaTracker {
    /// One replica among three is missed with a chance of 1 in 17,000.
    const ANSWERS: usize = 24;
    const FAILURES_IN_A_ROW: usize = 3;
    /// Enough for a misaddressed replica that restarts at once, and an end for two that are both cut off.
    const BLIND_TAKEOVERS: usize = 4;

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
        let is_past_grace = since.elapsed() > reconciler.config.timers.takeover_grace;
        if is_past_grace && self.is_gone(reconciler, &other_writer).await {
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
