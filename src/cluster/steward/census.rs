//! Finds out whether the replica that stamped the configurations is still there. Each probe takes
//! a new connection, so it lands on any replica, and the answer says what that one wants.

use std::collections::HashMap;
use std::time::Duration;

use super::{Signals, Steward};
use crate::diagnosis::Probe;

#[derive(Default)]
pub struct Census {
    /// How often each rival was taken over from without any answer, since the path last worked.
    presumed_gone: HashMap<String, usize>,
}

impl Census {
    pub const PERIOD: Duration = Duration::from_secs(2);
    /// A new replica writes before the Service leads to it.
    const GRACE: Duration = Duration::from_secs(8);
    /// One replica among three is missed with a chance of 1 in 17,000.
    const ANSWERS: usize = 24;
    const FAILURES_IN_A_ROW: usize = 3;
    /// Enough for a misaddressed replica that restarts at once, and an end for two that are both cut off.
    const BLIND_TAKEOVERS: usize = 4;

    /// Returns whether there is a rival.
    pub async fn take(&mut self, steward: &Steward, signals: &Signals, is_healthy: bool) -> bool {
        let Some((rival, since)) = signals.rival.borrow().clone() else {
            if is_healthy {
                self.presumed_gone.clear();
            }
            return false;
        };
        if since.elapsed() > Self::GRACE && self.is_gone(steward, &rival).await {
            tracing::info!("the replica that wrote the configurations is gone; taking them over");
            signals
                .evidence
                .send_modify(|evidence| evidence.abandoned = Some(rival));
        }
        true
    }

    async fn is_gone(&mut self, steward: &Steward, rival: &str) -> bool {
        let (mut answers, mut failures) = (0, 0);
        while answers < Self::ANSWERS {
            match steward.cluster.probe(&steward.settings.object_labels).await {
                Probe::Answered { wants, .. } => {
                    self.presumed_gone.remove(&wants);
                    if wants == rival {
                        return false;
                    }
                    (answers, failures) = (answers + 1, 0);
                }
                Probe::CallFailed(_) if failures + 1 < Self::FAILURES_IN_A_ROW => failures += 1,
                Probe::CallFailed(_) => {
                    let times = self.presumed_gone.entry(rival.to_owned()).or_default();
                    *times += 1;
                    return *times <= Self::BLIND_TAKEOVERS;
                }
                _ => return false,
            }
        }
        true
    }
}
