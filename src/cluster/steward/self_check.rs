//! Proves, again and again, that the API server can reach doorward.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::announce::Announcer;
use super::{Signals, Steward};
use crate::cluster::inspect::Vantage;
use crate::cluster::registration::PROBE_SECONDS;
use crate::diagnosis::{Cause, Observations, Probe, Report, diagnose};

const FIRST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(5);
/// The API server takes a moment to load a changed configuration.
const SETTLING: (usize, Duration) = (4, Duration::from_millis(250));

pub async fn run(steward: &Steward, signals: &Signals) {
    let interval = steward.settings.self_check_interval;
    // Short enough that dropped packets, which take a timeout to show, show within one interval.
    let period = interval
        .saturating_sub(Duration::from_secs(PROBE_SECONDS.into()))
        .max(interval / 2);
    let (mut announcer, mut census) = (Announcer::default(), Census::default());
    let mut retry = FIRST_RETRY;
    signals.check_now.notified().await;
    loop {
        let began = Instant::now();
        let report = check(steward, signals, announcer.last_cause()).await;
        announcer.announce(steward, &report).await;
        let has_rival = census.take(steward, signals).await;

        retry = if report.ok {
            FIRST_RETRY
        } else {
            (retry * 2).min(LONGEST_RETRY)
        };
        let rest = match (report.ok, has_rival) {
            (true, false) => period,
            (true, true) => period.min(Census::PERIOD),
            (false, _) => period.min(retry),
        };
        tokio::select! {
            () = tokio::time::sleep_until((began + rest).into()) => {}
            () = signals.check_now.notified() => {}
        }
    }
}

async fn check(steward: &Steward, signals: &Signals, last_cause: Option<Cause>) -> Report {
    let vantage = Vantage::Replica {
        object_labels: &steward.settings.object_labels,
        configured: steward.settings.failure_mode,
    };
    let mut settling = SETTLING.0;
    loop {
        let began = Instant::now();
        let seen = steward.cluster.observe(vantage).await;
        let passed = has_passed(&seen);
        // Only a failed call disproves the path. A wiped entry must be put back as it was.
        if passed || matches!(seen.probe, Probe::CallFailed(_)) {
            let is_news =
                |before: Option<Instant>| passed && (before.is_none() || !is_as_asked(&seen));
            signals.evidence.send_if_modified(|evidence| {
                is_news(std::mem::replace(
                    &mut evidence.passed_at,
                    passed.then_some(began),
                ))
            });
        }
        let report = diagnose(&seen);
        let may_pass_by_itself = matches!(
            report.cause,
            Some(Cause::NotRegistered | Cause::UntrustedCertificate | Cause::Unknown)
        );
        if may_pass_by_itself && report.cause != last_cause && settling > 0 {
            settling -= 1;
            tokio::time::sleep(SETTLING.1).await;
            continue;
        }
        steward.health.send_modify(|health| {
            health.reachable = passed;
            health.report = Some(report.clone());
            if let (true, Probe::Answered { round_trip, .. }) = (passed, &seen.probe) {
                (health.last_success, health.round_trip) =
                    (Some(Timestamp::now()), Some(*round_trip));
            }
        });
        return report;
    }
}

/// The probe only speaks for the other entries if they have its address and its bundle.
fn has_passed(seen: &Observations) -> bool {
    matches!(seen.probe, Probe::Answered { .. })
        && seen.registration.as_ref().is_ok_and(|found| {
            found.missing.is_empty() && found.addresses.len() == 1 && found.bundles.len() == 1
        })
}

fn is_as_asked(seen: &Observations) -> bool {
    seen.registration
        .as_ref()
        .is_ok_and(|found| found.has_rules && found.modes.asked() == found.modes.in_force)
}

/// Finds out whether the replica that stamped the configurations is still there. Each probe takes
/// a new connection, so it lands on any replica, and the answer says what that one wants.
#[derive(Default)]
struct Census {
    /// Taken over from while no replica could be reached. Doing so only once rules out a loop.
    presumed_gone: HashSet<String>,
}

impl Census {
    const PERIOD: Duration = Duration::from_secs(2);
    /// A new replica writes before the Service leads to it.
    const GRACE: Duration = Duration::from_secs(5);
    /// One replica among three is missed with a chance of 1 in 17,000.
    const ANSWERS: usize = 24;
    const FAILURES_IN_A_ROW: usize = 3;

    /// Returns whether there is a rival.
    async fn take(&mut self, steward: &Steward, signals: &Signals) -> bool {
        let Some((rival, since)) = signals.rival.borrow().clone() else {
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
                Probe::CallFailed(_) => return self.presumed_gone.insert(rival.to_owned()),
                _ => return false,
            }
        }
        true
    }
}
