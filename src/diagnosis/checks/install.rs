//! What a new install or a new policy looks like before it has taken effect.

use jiff::{SignedDuration, Timestamp};

use crate::diagnosis::fixes::Site;
use crate::diagnosis::{Cause, Check, Install, Observations, PodStatus, Probe, Report};
use crate::kinds::Unserved;
use crate::text::clipped;

/// For so long after a change, a fault may be that of the change and is worth a second look.
const RECENT: SignedDuration = SignedDuration::from_secs(30);
/// This is enough to pull the image and fill the caches.
const UNTIL_READY: SignedDuration = SignedDuration::from_secs(120);
/// Every proxy must learn of a ready Pod, and then the first self-check must pass.
const UNTIL_ROUTED: SignedDuration = SignedDuration::from_secs(8);
const UNTIL_REGISTERED: SignedDuration = SignedDuration::from_secs(20);

pub fn policy(probe: &Probe, install: &Install, site: &Site) -> Check {
    const NAME: &str = "policy";
    let refused = |who: &str, error: &str| {
        let detail = format!("{}: {}", clipped(who, 253), clipped(error, 1000));
        site.fault(NAME, Cause::PolicyRefused, detail)
    };
    match (probe, &install.policy_error) {
        (Probe::Answered { echo, .. }, _) if let Some(error) = &echo.policy_error => {
            refused(&echo.replica, error)
        }
        (_, Some(error)) => refused("the replicas will refuse what the ConfigMap holds", error),
        (Probe::Answered { echo, .. }, None) => Check::passed(
            NAME,
            format!("{} has it in force", clipped(&echo.replica, 253)),
        ),
        _ => Check::not_checked(NAME, "no replica has said"),
    }
}

/// The replica works as it did before it knew these kinds.
pub fn lacking_rights(resources: &[String]) -> Option<Check> {
    const FIX: &str = "apply the chart or the manifests of this version, or leave the operator out of the policy's catalog";
    (!resources.is_empty()).then(|| {
        let detail = format!(
            "doorward may not read {}, so it cannot inherit from them or look at them; {FIX}",
            clipped(&resources.join(", "), 2000)
        );
        Check::impaired("rights", detail, FIX)
    })
}

pub fn lacking_trash_right() -> Check {
    const FIX: &str = "apply the chart or the manifests of this version";
    let detail = format!(
        "doorward may not patch persistentvolumes, so the trash holds nothing and a deleted claim's data is lost; {FIX}"
    );
    Check::impaired("trash", detail, FIX)
}

/// A kind that is not served is no fault, since its CRD may come later.
pub fn unserved_kinds(unserved: &[Unserved]) -> Option<Check> {
    let notes = Vec::from_iter(unserved.iter().map(Unserved::to_string));
    (!notes.is_empty()).then(|| Check::not_made("kinds", clipped(&notes.join(". "), 2000)))
}

/// Whether looking again in a moment may give another result.
pub fn may_settle(seen: &Observations, report: &Report) -> bool {
    let is_recent = |time: Timestamp| seen.now.duration_since(time) < RECENT;
    let has_changed = |install: &Install| {
        let mut pods = install.pods.iter();
        install.created.is_some_and(is_recent) || pods.any(|pod| pod.is_starting(seen.now, RECENT))
    };
    report.cause == Some(Cause::Starting)
        || is_usual_at_start(seen, report) && seen.install.as_ref().is_some_and(has_changed)
}

/// Returns `report`, unless all that it found is explained by replicas that are still starting.
pub fn allowing_for_start(seen: &Observations, site: &Site, mut report: Report) -> Report {
    let grace = match seen.is_registered(|found| found.has_rules) {
        true => UNTIL_ROUTED,
        false => UNTIL_REGISTERED,
    };
    let pods = Vec::from_iter(seen.install.iter().flat_map(|install| &install.pods));
    let are_starting = !pods.is_empty() && pods.iter().all(|pod| pod.is_starting(seen.now, grace));
    if !are_starting || !is_usual_at_start(seen, &report) {
        return report;
    }
    for check in &mut report.checks {
        if check.cause.is_some_and(is_transient) {
            *check = Check::not_made(&check.name, format!("not yet: {}", check.detail));
        }
    }
    let (all, ready) = (
        pods.len(),
        pods.iter().flat_map(|it| it.ready_since).count(),
    );
    let detail = format!("still starting: {ready} of {all} ready, and none for long");
    let starting = site.fault("replicas", Cause::Starting, detail);
    report.checks.push(starting.inconclusive());
    Report::new(report.checks, None)
}

fn is_usual_at_start(seen: &Observations, report: &Report) -> bool {
    seen.is_registered(|found| found.missing.is_empty()) && report.cause.is_some_and(is_transient)
}

fn is_transient(cause: Cause) -> bool {
    matches!(
        cause,
        Cause::NotRegistered | Cause::NoEndpoints | Cause::ConnectionRefused | Cause::Timeout
    )
}

impl PodStatus {
    fn is_starting(&self, now: Timestamp, grace: SignedDuration) -> bool {
        match self.ready_since {
            Some(ready) => now.duration_since(ready) < grace,
            None => !self.is_failing && now.duration_since(self.created) < UNTIL_READY,
        }
    }
}
