//! Proves, again and again, that the API server can reach doorward.

use std::time::Duration;

use backon::BackoffBuilder;
use tokio::time::Instant;

use super::events::Announcer;
use super::replica_tracker::ReplicaTracker;
use super::{Channels, Reconciler, SelfCheckResults, backoff};
use crate::diagnosis::{Cause, Observations, Probe, Report, diagnose};
use crate::registration::Destination;
use crate::registration::PROBE_SECONDS;
use crate::replica::release_free_memory;

/// A fault may be just the API server loading a changed configuration, and is no news until then.
const RELOAD: Duration = Duration::from_secs(1);
/// The grace period while this replica rewrites the configurations after a passed check.
const OWN_WRITE: Duration = Duration::from_secs(10);

pub async fn run(reconciler: &Reconciler, channels: &Channels) {
    let (interval, timers) = (
        reconciler.config.self_check_interval,
        reconciler.config.timers,
    );
    // Short enough that dropped packets, which take a timeout to show, show within one interval.
    let period = interval
        .saturating_sub(Duration::from_secs(PROBE_SECONDS.into()))
        .max(interval / 2);
    let (mut announcer, mut tracker) = (Announcer::default(), ReplicaTracker::default());
    let backoff = backoff(timers.self_check_retry / 10, timers.self_check_retry);
    let (mut retries, started) = (backoff.build(), Instant::now());
    channels.check_now.notified().await;
    loop {
        let began = Instant::now();
        let report = check(reconciler, channels, announcer.last_cause()).await;
        let is_starting = announcer.is_silent() && started.elapsed() < timers.until_listed;
        let may_be_the_service = matches!(report.cause, Some(Cause::NoEndpoints))
            || matches!(
                report.cause,
                Some(Cause::Timeout | Cause::ConnectionRefused)
            ) && matches!(reconciler.config.destination, Destination::Service);
        if !(is_starting && may_be_the_service) {
            announcer.announce(reconciler, &report).await;
        }
        let has_other_writer = tracker.watch_writer(reconciler, channels, report.ok).await;

        // Each second that a new replica waits is one in which nothing is checked.
        if report.ok || started.elapsed() < timers.until_listed {
            retries = backoff.build();
        }
        let rest = match (report.ok, has_other_writer) {
            (true, false) => period,
            (true, true) => period.min(timers.takeover_check),
            (false, _) => period.min(retries.next().unwrap_or(timers.self_check_retry)),
        };
        release_free_memory();
        tokio::select! {
            () = tokio::time::sleep_until(began + rest) => {}
            () = channels.check_now.notified() => {}
        }
    }
}

async fn check(reconciler: &Reconciler, channels: &Channels, last_cause: Option<Cause>) -> Report {
    let (config, labels) = (&reconciler.config, &reconciler.config.object_labels);
    let first_began = Instant::now();
    loop {
        let began = Instant::now();
        let live = reconciler.cluster.configurations().await;
        // Only `doctor` has the right to port-forward to the replicas.
        let no_replicas = |_, _| std::future::ready(Vec::new());
        let seen = (reconciler.cluster).observe(&live, labels, config.failure_mode, no_replicas);
        let mut seen = seen.await;
        seen.now = reconciler.shared.status.borrow().now();
        let passed = has_passed(&seen);
        let is_own_answer = matches!(&seen.probe, Probe::Answered { echo, .. } if echo.wants == reconciler.shared.status.borrow().wants);
        channels
            .results
            .send_if_modified(|results| results.learn(&seen, began, is_own_answer));
        let report = diagnose(&seen);
        let settles_within = match (&seen.probe, report.cause) {
            (Probe::Answered { .. }, Some(Cause::NotRegistered)) if passed => OWN_WRITE,
            (
                _,
                Some(
                    Cause::NotRegistered
                    | Cause::UntrustedCertificate
                    | Cause::WrongBackend
                    | Cause::ConnectionClosed
                    | Cause::Unknown,
                ),
            ) => RELOAD,
            _ => Duration::ZERO,
        };
        if report.cause != last_cause && first_began.elapsed() < settles_within {
            tokio::time::sleep(Duration::from_millis(250)).await;
            continue;
        }
        reconciler.shared.status.send_modify(|status| {
            status.reachable = passed;
            status.report = Some(report.clone());
            if let (true, Probe::Answered { round_trip, .. }) = (passed, &seen.probe) {
                (status.last_success, status.round_trip) = (Some(seen.now), Some(*round_trip));
            }
        });
        return report;
    }
}

impl SelfCheckResults {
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
        && seen.is_registered(|found| {
            found.missing.is_empty() && found.addresses.len() == 1 && found.bundles.len() == 1
        })
}

fn is_as_asked(seen: &Observations) -> bool {
    seen.is_registered(|found| found.has_rules && found.modes.asked() == found.modes.in_force)
}
