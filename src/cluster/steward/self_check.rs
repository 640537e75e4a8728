//! Proves, again and again, that the API server can reach doorward.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::announce::Announcer;
use super::census::Census;
use super::{Evidence, Signals, Steward};
use crate::cluster::Destination;
use crate::cluster::inspect::Vantage;
use crate::cluster::registration::PROBE_SECONDS;
use crate::diagnosis::{Cause, Observations, Probe, Report, diagnose};

const FIRST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(5);
/// A fault may be just the API server loading a changed configuration, and is no news until then.
const RELOAD: Duration = Duration::from_secs(1);
/// Likewise while a passed check is being answered by registering or arming.
const OWN_WRITE: Duration = Duration::from_secs(10);
/// The first replica checks itself before the Service leads to it, which is no news.
const UNTIL_LISTED: Duration = Duration::from_secs(15);

pub async fn run(steward: &Steward, signals: &Signals) {
    let interval = steward.settings.self_check_interval;
    // Short enough that dropped packets, which take a timeout to show, show within one interval.
    let period = interval
        .saturating_sub(Duration::from_secs(PROBE_SECONDS.into()))
        .max(interval / 2);
    let (mut announcer, mut census) = (Announcer::default(), Census::default());
    let (mut retry, started) = (FIRST_RETRY, Instant::now());
    signals.check_now.notified().await;
    loop {
        let began = Instant::now();
        let report = check(steward, signals, announcer.last_cause()).await;
        let is_starting = announcer.is_silent() && started.elapsed() < UNTIL_LISTED;
        let may_be_the_service = matches!(report.cause, Some(Cause::NoEndpoints))
            || matches!(
                report.cause,
                Some(Cause::Timeout | Cause::ConnectionRefused)
            ) && matches!(steward.settings.destination, Destination::Service);
        if !(is_starting && may_be_the_service) {
            announcer.announce(steward, &report).await;
        }
        let has_rival = census.take(steward, signals, report.ok).await;
        let is_upgrading = census.await_upgrade(steward, signals).await;

        // Each second that a new replica waits is one in which nothing is checked.
        retry = if report.ok || started.elapsed() < UNTIL_LISTED {
            FIRST_RETRY
        } else {
            (retry * 2).min(LONGEST_RETRY)
        };
        let rest = match (report.ok, has_rival || is_upgrading) {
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
    let first_began = Instant::now();
    loop {
        let began = Instant::now();
        let live = steward.cluster.configurations().await;
        let seen = steward.cluster.observe(&live, vantage).await;
        let passed = has_passed(&seen);
        let is_own_answer = matches!(&seen.probe, Probe::Answered { echo, .. } if echo.wants == steward.health.borrow().wants);
        signals
            .evidence
            .send_if_modified(|evidence| evidence.learn(&seen, began, is_own_answer));
        let report = diagnose(&seen);
        let settles_within = match (&seen.probe, report.cause) {
            (Probe::Answered { .. }, Some(Cause::NotRegistered)) if passed => OWN_WRITE,
            (
                _,
                Some(
                    Cause::NotRegistered
                    | Cause::UntrustedCertificate
                    | Cause::WrongBackend
                    | Cause::Unknown,
                ),
            ) => RELOAD,
            _ => Duration::ZERO,
        };
        if report.cause != last_cause && first_began.elapsed() < settles_within {
            tokio::time::sleep(Duration::from_millis(250)).await;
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

impl Evidence {
    /// Returns whether the pass has something to act on.
    fn learn(&mut self, seen: &Observations, began: Instant, is_own_answer: bool) -> bool {
        let before = (self.passed_at.is_some(), self.proven_address.clone());
        match &seen.probe {
            // Just after the probe has moved, the answer may still come from the address before.
            Probe::Answered { .. } if has_passed(seen) || is_own_answer => {
                self.proven_address = seen
                    .registration
                    .iter()
                    .flat_map(|found| &found.addresses)
                    .next()
                    .cloned();
                self.passed_at = has_passed(seen).then_some(began).or(self.passed_at);
            }
            Probe::CallFailed(_) => self.passed_at = None,
            // That disproves nothing: a wiped entry must be put back as it was.
            _ => {}
        }
        before != (self.passed_at.is_some(), self.proven_address.clone())
            || has_passed(seen) && !is_as_asked(seen)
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
