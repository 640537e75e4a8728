//! Reconciles the Secret and the webhook configurations, and runs the self-check.
//!
//! There is no leader. Each replica runs the same pass whenever something changes: read both
//! configurations and the Secret afresh, take the steps that are due, write by compare-and-swap.
//! Watches only say when; nothing is decided from a cache.

mod events;
mod listed;
mod replica_tracker;
mod rights;
mod self_check;
#[cfg(test)]
mod tests;
mod turns;
mod webhooks;

use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use tokio::sync::{Notify, watch};
use tokio::time::Instant;

use self::webhooks::WebhookReconciler;
use super::certificates::{CertificateReconciler, ServingCertificate};
use super::config::ReplicaConfig;
use super::error::ReplicaError;
use super::release_free_memory;
use super::shared::Shared;
use crate::cluster::{Clock, Cluster};
use crate::diagnosis::Cause;
use crate::pki::State;
use crate::policy::Policy;
use crate::registration::Address;

/// Bounds the writes if another controller does fight doorward.
const LEAST_PAUSE: Duration = Duration::from_millis(50);
const CONTENDED_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(4);

pub struct Reconciler {
    pub cluster: Cluster,
    pub config: Arc<ReplicaConfig>,
    pub shared: Shared,
    pub policy: watch::Receiver<Arc<Policy>>,
    pub serving: ServingCertificate,
}

/// What the self-check tells the pass.
#[derive(Debug, Clone, Default)]
struct SelfCheckResults {
    /// When the last self-check began, if it passed.
    passed_at: Option<Instant>,
    /// Where the probe was last answered.
    proven_address: Option<Address>,
    /// A digest that no live replica wants any more.
    abandoned: Option<String>,
}

/// How the pass and the self-check, which run side by side, reach each other.
#[derive(Default)]
struct Channels {
    results: watch::Sender<SelfCheckResults>,
    /// Another replica's digest on the configurations, and since when.
    other_writer: watch::Sender<Option<(String, Instant)>>,
    check_now: Notify,
    /// A configuration or the Secret has changed.
    changed: Notify,
}

impl Reconciler {
    /// Fails if this replica must not register at all.
    pub async fn check_takeover(&self) -> Result<(), ReplicaError> {
        match self.cluster.configurations().await {
            Ok(live) => webhooks::check_takeover(&live, &self.config.destination),
            Err(_) => Ok(()),
        }
    }

    pub async fn run(self) {
        let channels = Channels::default();
        tokio::join!(
            self.reconcile_forever(&channels),
            (self.cluster).follow_own_objects(self.config.lifetimes.is_some(), &channels.changed),
            self_check::run(&self, &channels),
            events::policy_changes(&self),
            events::clock_changes(&self),
            rights::watch(&self),
            listed::watch(&self),
        );
    }

    async fn reconcile_forever(&self, channels: &Channels) {
        let mut certificates = CertificateReconciler::new(
            self.cluster.clone(),
            self.config.clone(),
            self.serving.clone(),
        );
        let mut webhooks = WebhookReconciler::default();
        let (mut policy, mut results) = (self.policy.clone(), channels.results.subscribe());
        let backoff = backoff(LEAST_PAUSE * 2, LONGEST_RETRY);
        let mut retries = backoff.build();
        loop {
            let was_warm = self.shared.warm.is_cancelled();
            let rest = match self.pass(&mut certificates, &mut webhooks, channels).await {
                Ok(rest) => {
                    self.report(None, channels);
                    retries = backoff.build();
                    rest.min(self.config.timers.resync)
                }
                Err(ReplicaError::Api(error)) if error.is_conflict() => Duration::ZERO,
                Err(error) => {
                    let asked = match &error {
                        ReplicaError::Api(error) => error.retry_after,
                        _ => Duration::ZERO,
                    };
                    self.report(Some(error), channels);
                    asked + retries.next().unwrap_or(LONGEST_RETRY)
                }
            };
            let pause = if webhooks.is_contended() {
                CONTENDED_PAUSE
            } else {
                LEAST_PAUSE
            };
            tokio::time::sleep(pause).await;
            release_free_memory();
            tokio::select! {
                () = tokio::time::sleep(rest.saturating_sub(pause)) => {}
                () = channels.changed.notified() => {}
                () = self.shared.warm.cancelled(), if !was_warm => {}
                Ok(()) = policy.changed() => {}
                Ok(()) = results.changed() => {}
            }
        }
    }

    fn report(&self, error: Option<ReplicaError>, channels: &Channels) {
        let fault = error.map(|error| match &error {
            ReplicaError::Api(api) if api.is_forbidden() => (Cause::Forbidden, error.to_string()),
            _ => (Cause::Unknown, error.to_string()),
        });
        if self.shared.status.borrow().reconcile_error != fault {
            fault
                .iter()
                .for_each(|(_, message)| tracing::error!("{message}"));
            self.shared
                .status
                .send_modify(|status| status.reconcile_error = fault);
            channels.check_now.notify_one();
        }
    }

    async fn read_clock(&self) -> Result<Clock, ReplicaError> {
        let clock = self.cluster.clock().await?;
        (self.shared.status).send_modify(|status| status.clock = Some(clock));
        Ok(clock)
    }

    /// Returns how long it may rest.
    async fn pass(
        &self,
        certificates: &mut CertificateReconciler,
        webhooks: &mut WebhookReconciler,
        channels: &Channels,
    ) -> Result<Duration, ReplicaError> {
        let clock = self.read_clock().await?;
        // The configurations come first: a patch guarded by their versions then never carries a
        // bundle that is older than the one it replaces.
        let live = self.cluster.configurations().await?;
        webhooks::check_takeover(&live, &self.config.destination)?;
        let kept = match self.config.lifetimes {
            Some(lifetimes) => certificates.reconcile(&live, lifetimes, clock).await,
            None => Ok(self.config.timers.resync),
        };
        // A Secret that cannot be read or written must not hold up the switch.
        let bundle = certificates.just_confirmed().map(State::bundle_pem);
        if !matches!(&kept, Err(ReplicaError::Api(error)) if error.is_conflict()) {
            webhooks
                .register(self, live, bundle.as_deref(), channels)
                .await?;
        }
        kept
    }
}

fn backoff(first: Duration, longest: Duration) -> ExponentialBuilder {
    ExponentialBuilder::new()
        .with_min_delay(first)
        .with_max_delay(longest)
        .without_max_times()
}
