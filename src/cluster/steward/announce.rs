//! One log line and one Event for each change of state.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Event, EventSource, ObjectReference};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::Api;
use kube::api::{ObjectMeta, PostParams};

use super::Steward;
use crate::diagnosis::{Cause, Report};
use crate::model::mode::{FailureMode, Modes};
use crate::model::text::clipped;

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

    pub async fn announce(&mut self, steward: &Steward, report: &Report) {
        let modes = steward.health.borrow().modes;
        let before = self.last.replace((report.cause, modes));
        if before == self.last {
            return;
        }
        let mode = match (modes.asked(), modes.in_force) {
            (FailureMode::Closed, FailureMode::Open) => {
                "doorward is NOT CLOSED, though that is asked for: writes fail open".to_owned()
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
        publish(steward, report.ok, reason, &message).await;
    }
}

/// The log line comes from whoever reads the file.
pub async fn policy_changes(steward: &Steward) {
    let (mut health, mut announced) = (steward.health.subscribe(), None);
    while let Ok(error) = health
        .wait_for(|health| health.policy_error != announced)
        .await
        .map(|health| health.policy_error.clone())
    {
        match &error {
            Some(error) => publish(steward, false, "PolicyRefused", error).await,
            None => {
                publish(
                    steward,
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

async fn publish(steward: &Steward, is_normal: bool, reason: &str, message: &str) {
    let cluster = &steward.cluster;
    let events = Api::<Event>::namespaced(cluster.client.clone(), &cluster.namespace);
    let (params, event) = (
        PostParams::default(),
        event(steward, is_normal, reason, message),
    );
    if let Err(error) = cluster
        .call("create events", events.create(&params, &event))
        .await
    {
        tracing::debug!("{error}");
    }
}

/// It is about the Service: an Event about a configuration could not be in doorward's namespace.
fn event(steward: &Steward, is_normal: bool, reason: &str, message: &str) -> Event {
    let (cluster, now) = (&steward.cluster, Some(Time(Timestamp::now())));
    Event {
        metadata: ObjectMeta {
            generate_name: Some(format!("{}-", cluster.name)),
            labels: Some(steward.settings.object_labels.clone()),
            ..ObjectMeta::default()
        },
        involved_object: ObjectReference {
            api_version: Some("v1".to_owned()),
            kind: Some("Service".to_owned()),
            namespace: Some(cluster.namespace.clone()),
            name: Some(cluster.name.clone()),
            ..ObjectReference::default()
        },
        type_: Some(if is_normal { "Normal" } else { "Warning" }.to_owned()),
        reason: Some(reason.to_owned()),
        message: Some(clipped(message, 1000).into_owned()),
        source: Some(EventSource {
            component: Some("doorward".to_owned()),
            host: Some(steward.settings.replica.clone()),
        }),
        first_timestamp: now.clone(),
        last_timestamp: now,
        count: Some(1),
        ..Event::default()
    }
}
