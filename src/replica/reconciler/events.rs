//! One log line and one Event for each change of state.

use super::Reconciler;
use crate::admission::mode::Modes;
use crate::cluster::{Announcement, reference_to};
use crate::diagnosis::{Cause, Report};

#[derive(Default)]
pub struct Announcer {
    last: Option<(Option<Cause>, Modes)>,
}

impl Announcer {
    pub fn is_silent(&self) -> bool {
        self.last.is_none()
    }

    pub fn last_cause(&self) -> Option<Cause> {
        self.last?.0
    }

    pub async fn announce(&mut self, reconciler: &Reconciler, report: &Report) {
        let modes = reconciler.shared.status.borrow().modes;
        let before = self.last.replace((report.cause, modes));
        if before == self.last {
            return;
        }
        let mode = match (modes.gap(), modes.in_force) {
            (Some(gap), mode) if modes.is_waiting() => {
                format!("doorward is {gap}, though that is asked for: writes fail {mode}")
            }
            (_, mode) if modes.is_overridden() => format!("failing {mode}, by the switch"),
            (_, mode) => format!("failing {mode}"),
        };
        let (reason, message) = match report.cause {
            None => {
                let message = format!("the API server can reach doorward; {mode}");
                tracing::info!("{message}");
                let was_ok = before.is_some_and(|(cause, _)| cause.is_none());
                (
                    if was_ok {
                        "FailureModeChanged"
                    } else {
                        "Reachable"
                    },
                    message,
                )
            }
            Some(cause) => {
                let culprit = report.culprit();
                let detail = culprit.map_or(cause.meaning(), |check| &check.detail);
                let message = format!("the self-check fails ({cause}): {detail}; {mode}");
                tracing::error!(%cause, fix = culprit.and_then(|check| check.fix.as_deref()), "{message}");
                ("Unreachable", message)
            }
        };
        publish(reconciler, report.ok, reason, &message).await;
    }
}

/// The log line comes from whoever reads the file.
pub async fn policy_changes(reconciler: &Reconciler) {
    let (mut status, mut announced) = (reconciler.shared.status.subscribe(), None);
    while let Ok(error) = status
        .wait_for(|status| status.policy_error != announced)
        .await
        .map(|status| status.policy_error.clone())
    {
        match &error {
            Some(error) => publish(reconciler, false, "PolicyRefused", error).await,
            None => {
                publish(
                    reconciler,
                    true,
                    "PolicyAccepted",
                    "the policy file is in force",
                )
                .await
            }
        }
        announced = error;
    }
}

pub async fn clock_changes(reconciler: &Reconciler) {
    let (mut status, mut is_wrong) = (reconciler.shared.status.subscribe(), false);
    while let Ok(fault) = status
        .wait_for(|status| status.clock_fault().is_some() != is_wrong)
        .await
        .map(|status| status.clock_fault())
    {
        is_wrong = fault.is_some();
        match fault {
            Some(fault) => {
                tracing::warn!("{fault}; fix time synchronisation (NTP)");
                publish(reconciler, false, "ClockSkew", &fault).await;
            }
            None => tracing::info!("this replica's clock agrees with the API server's again"),
        }
    }
}

/// The Event is about the Service: one about a configuration could not be in doorward's namespace.
async fn publish(reconciler: &Reconciler, is_normal: bool, reason: &str, message: &str) {
    let (cluster, reporter) = (&reconciler.cluster, reconciler.config.reporter());
    let announcement = Announcement {
        about: reference_to("Service", &cluster.namespace, &cluster.name, ""),
        is_normal,
        reason,
        message,
    };
    cluster.announce(&reporter, announcement).await;
}
