//! Carries the registration plan out, and remembers what it needs between passes.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::turns::Turns;
use super::{Channels, Reconciler};
use crate::admission::mode::FailureMode;
use crate::blocking::run_blocking;
use crate::cluster::ApiError;
use crate::diagnosis::lacking_trash_right;
use crate::policy::Policy;
use crate::registration::Address;
use crate::registration::Destination;
use crate::registration::{
    ConfigurationPatch, Configurations, FailurePolicy, WebhookEntry, opened_releases,
};
use crate::registration::{
    DesiredWebhooks, PlanInputs, RegistrationInputs, Stamp, TURN_ANNOTATION, guard_warnings,
    needs_turn, plan,
};
use crate::registration::{LAST_GOOD_POLICY_ANNOTATION, MAX_KEPT_POLICY_BYTES};
use crate::replica::{ReplicaError, release_free_memory};
use crate::trash::{Volumes, may_hold};

/// More writes than this within the window are no longer repairs.
const CONTENTION: (usize, Duration) = (20, Duration::from_secs(10));

/// The trash may hold up a pass for this long. What is left waits for the next.
const LONGEST_HOLDING: Duration = Duration::from_secs(10);

#[derive(PartialEq)]
enum Written {
    All,
    /// Another replica is writing new conditions.
    NotInTurn,
}

#[derive(Default)]
pub struct WebhookReconciler {
    /// The digest with which this replica last took over the registration.
    taken_over: Option<String>,
    /// The mode that is asked for, and since when.
    asked: Option<(FailureMode, Instant)>,
    /// It has been in force since then, so anything less is drift.
    was_in_force: bool,
    /// With `--external-certs`, entries that are new or were wiped get this bundle.
    last_live_bundle: Vec<u8>,
    served_versions: BTreeMap<String, Vec<String>>,
    /// The API server last said that this replica may not patch volumes.
    may_not_hold: bool,
    /// This is kept with its policy, since deriving it takes longer than the rest of a pass.
    desired: Option<(Arc<Policy>, Arc<DesiredWebhooks>)>,
    /// The policy file that this replica last stored as the last good one.
    kept_policy: Option<Arc<str>>,
    seen_versions: Vec<Option<String>>,
    recent_writes: VecDeque<Instant>,
    turns: Turns,
}

impl WebhookReconciler {
    /// Without a `bundle` of its own, the live one stays.
    pub async fn register(
        &mut self,
        reconciler: &Reconciler,
        mut live: Configurations,
        bundle: Option<&str>,
        channels: &Channels,
    ) -> Result<(), ApiError> {
        let desired = self.desired(reconciler, &live).await;
        reconciler.shared.status.send_if_modified(|status| {
            std::mem::replace(&mut status.wants, desired.digest.clone()) != desired.digest
        });
        self.observe(reconciler, &live);

        let results = channels.results.borrow().clone();
        let writer_is_gone = other_writer(&live, &desired)
            .is_some_and(|other_writer| Some(other_writer) == results.abandoned);
        let takes_over = writer_is_gone || self.taken_over.as_ref() != Some(&desired.digest);
        let is_fresh = results
            .passed_at
            .zip(self.asked)
            .is_some_and(|(passed, (_, asked))| passed >= asked);
        // A replica takes over the registration only while it is ready and not draining.
        let is_listed =
            reconciler.shared.warm.is_cancelled() && !reconciler.shared.draining.is_cancelled();
        let last_live_bundle = self.last_live_bundle.clone();
        let inputs = PlanInputs {
            desired: &desired,
            takes_over: takes_over && is_listed,
            keeps_shape: false,
            proven_address: results.proven_address.as_ref(),
            is_reachable: results.passed_at.is_some(),
            strictest_allowed_mode: (self.asked)
                .filter(|_| self.was_in_force || is_fresh)
                .map_or(FailureMode::Open, |(mode, _)| mode),
            bundle: bundle.map_or(&last_live_bundle, str::as_bytes),
            keeps_live_bundle: bundle.is_none(),
        };
        let written = self.write(reconciler, &mut live, &inputs).await;
        // Neither entries that the API server rejects nor another replica's turn may hold up a
        // rotation, or the switch.
        if written != Ok(Written::All) && !written.as_ref().is_err_and(ApiError::is_conflict) {
            let inputs = PlanInputs {
                keeps_shape: true,
                strictest_allowed_mode: match written {
                    Ok(_) => FailureMode::Open,
                    Err(_) => inputs.strictest_allowed_mode,
                },
                ..inputs
            };
            self.write(reconciler, &mut live, &inputs).await?;
        }
        if written? == Written::NotInTurn {
            return Ok(());
        }
        match other_writer(&live, &desired) {
            None => self.keep_policy(reconciler, &mut live).await?,
            Some(_) => self.kept_policy = None,
        }

        self.observe(reconciler, &live);
        let versions = [&live.mutating, &live.validating]
            .map(|found| found.as_ref()?.metadata.resource_version.clone());
        if self.seen_versions != versions {
            self.seen_versions = versions.into();
            channels.check_now.notify_one();
        }
        let other_writer = other_writer(&live, &desired);
        if channels
            .other_writer
            .borrow()
            .as_ref()
            .map(|(digest, _)| digest)
            != other_writer.as_ref()
        {
            channels
                .other_writer
                .send_replace(other_writer.map(|digest| (digest, Instant::now())));
        }
        if writer_is_gone {
            channels
                .results
                .send_modify(|results| results.abandoned = None);
        }
        if is_listed {
            self.taken_over = Some(desired.digest.clone());
        }
        Ok(())
    }

    async fn write(
        &mut self,
        reconciler: &Reconciler,
        live: &mut Configurations,
        inputs: &PlanInputs<'_>,
    ) -> Result<Written, ApiError> {
        for (kind, mut change) in plan(live, inputs) {
            let Some(mut read) = live.get(kind).cloned() else {
                continue;
            };
            if let Some(new) = &mut change.entries
                && let Some(releases) = opened_releases(&read, new)
                && !hold_waiting(reconciler).await
            {
                releases.failure_policy = FailurePolicy::Fail;
                if *new == read.entries && change.annotations.is_empty() {
                    continue;
                }
            }
            if change.entries.iter().any(|new| needs_turn(&read, new)) {
                match self.turns.take(reconciler, read).await? {
                    Some(own) => read = own,
                    None => return Ok(Written::NotInTurn),
                }
                change.annotations.push((TURN_ANNOTATION, None));
            }
            let written = reconciler.cluster.change(&read, change).await?;
            tracing::info!(
                entries = written.entries.len(),
                "updated the {}",
                kind.name()
            );
            self.recent_writes.truncate(CONTENTION.0 - 1);
            self.recent_writes.push_front(Instant::now());
            live.set(written);
        }
        Ok(Written::All)
    }

    /// Once for each file, since the kubelets deliver a new one to the replicas at different times.
    async fn keep_policy(
        &mut self,
        reconciler: &Reconciler,
        live: &mut Configurations,
    ) -> Result<(), ApiError> {
        let (text, is_current) = {
            let status = reconciler.shared.status.borrow();
            (status.policy_text.clone(), status.policy_error.is_none())
        };
        let (Some(text), Some(read)) = (text, &live.validating) else {
            return Ok(());
        };
        let is_news = is_current && self.kept_policy.as_ref() != Some(&text);
        let desired = Some(&*text).filter(|text| text.len() <= MAX_KEPT_POLICY_BYTES);
        if is_news && desired.is_none() {
            tracing::warn!(
                "the policy is over {} KiB, too large to be kept for a replica that starts on a bad one",
                MAX_KEPT_POLICY_BYTES >> 10
            );
        }
        let kept = live.last_good_policy();
        if kept != desired && (is_news || kept.is_none()) {
            let text = desired.map(str::to_owned);
            let change = ConfigurationPatch::annotating(LAST_GOOD_POLICY_ANNOTATION, text);
            live.set(reconciler.cluster.change(read, change).await?);
        }
        self.kept_policy = Some(text);
        Ok(())
    }

    pub fn is_contended(&self) -> bool {
        self.recent_writes
            .get(CONTENTION.0 - 1)
            .is_some_and(|oldest| oldest.elapsed() < CONTENTION.1)
    }

    fn observe(&mut self, reconciler: &Reconciler, live: &Configurations) {
        let modes = live.modes(reconciler.config.failure_mode);
        if self.asked.is_none_or(|(mode, _)| mode != modes.asked()) {
            (self.asked, self.was_in_force) = (Some((modes.asked(), Instant::now())), false);
        }
        self.was_in_force |= !modes.is_waiting();
        reconciler
            .shared
            .status
            .send_if_modified(|status| std::mem::replace(&mut status.modes, modes) != modes);

        if let Some(bundle) = live
            .entries()
            .map(WebhookEntry::bundle)
            .find(|bundle| !bundle.is_empty())
        {
            self.last_live_bundle = bundle.to_vec();
        }
    }

    async fn desired(
        &mut self,
        reconciler: &Reconciler,
        live: &Configurations,
    ) -> Arc<DesiredWebhooks> {
        let configured = reconciler.config.failure_mode;
        let modes = live.modes(configured);
        let may_guard = [configured, modes.asked(), modes.in_force].contains(&FailureMode::Guarded);
        let policy = reconciler.policy.borrow().clone();
        self.discover_versions(reconciler, &policy).await;
        let may_hold_volumes = self.may_hold_volumes(reconciler, &policy).await;
        if let Some((_, desired)) = self.desired.as_ref().filter(|(of, desired)| {
            Arc::ptr_eq(of, &policy) && desired.guards.is_empty() != may_guard
        }) {
            return desired.clone();
        }
        if may_guard {
            guard_warnings(&policy)
                .iter()
                .for_each(|warning| tracing::warn!("{warning}"));
        }
        let (config, of) = (reconciler.config.clone(), policy.clone());
        let served_versions = self.served_versions.clone();
        let desired = run_blocking(move || {
            let mut desired = DesiredWebhooks::new(&RegistrationInputs {
                policy: &of,
                namespace: &config.namespace,
                name: &config.name,
                destination: &config.destination,
                failure_mode: config.failure_mode,
                object_labels: &config.object_labels,
                served_versions: &served_versions,
                may_hold_volumes,
            });
            if !may_guard {
                // The guards take more memory than all other conditions.
                desired.guards = Vec::new();
            }
            release_free_memory();
            desired
        })
        .await;
        let desired = Arc::new(desired);
        self.desired = Some((policy, desired.clone()));
        desired
    }

    /// If the question fails, the answer from before stays.
    async fn may_hold_volumes(&mut self, reconciler: &Reconciler, policy: &Policy) -> bool {
        let before = !self.may_not_hold;
        let may = may_hold(&reconciler.cluster).await.unwrap_or(before);
        if may != before {
            match may {
                true => tracing::info!("doorward may now hold volumes in the trash"),
                false => tracing::warn!("{}", lacking_trash_right().detail),
            }
            (self.may_not_hold, self.desired) = (!may, None);
        }
        let lacks = !may && policy.file.trash.is_on();
        reconciler.shared.status.send_if_modified(|status| {
            std::mem::replace(&mut status.lacks_trash_right, lacks) != lacks
        });
        may
    }

    /// If discovery fails, the versions from before stay.
    async fn discover_versions(&mut self, reconciler: &Reconciler, policy: &Policy) {
        if policy
            .kinds
            .targets()
            .any(|target| !target.is_built_in() || target.versions.is_empty())
            && let Ok(versions) = reconciler.cluster.served_versions().await
            && versions != self.served_versions
        {
            (self.served_versions, self.desired) = (versions, None);
        }
    }
}

/// Returns whether no volume waits for doorward any more. This replica may not be reachable yet, so it
/// cannot count on being called for them.
async fn hold_waiting(reconciler: &Reconciler) -> bool {
    let (policy, cluster) = (reconciler.policy.borrow().clone(), &reconciler.cluster);
    let cluster = cluster.clone().with_timeout(
        cluster.timeout(),
        Some(std::time::Instant::now() + LONGEST_HOLDING),
    );
    let failure = match Volumes(&cluster).hold_waiting(&policy.file.trash).await {
        Ok((_, mut failures)) => failures.pop(),
        Err(error) => Some(error),
    };
    if let Some(error) = &failure {
        tracing::warn!(
            "the release of volumes stays closed until those that wait are held: {error}"
        );
    }
    failure.is_none()
}

fn other_writer(live: &Configurations, desired: &DesiredWebhooks) -> Option<String> {
    live.iter()
        .filter_map(Stamp::of)
        .map(|stamp| stamp.wants)
        .find(|wants| *wants != desired.digest)
}

/// A developer's laptop must not quietly become the webhook of a real installation.
pub fn check_takeover(
    live: &Configurations,
    destination: &Destination,
) -> Result<(), ReplicaError> {
    for configuration in live
        .iter()
        .filter(|_| matches!(destination, Destination::Url(_)))
    {
        let mut addresses = configuration
            .entries
            .iter()
            .filter_map(WebhookEntry::address);
        if let Some(service) = addresses.find(|address| matches!(address, Address::Service { .. }))
        {
            return Err(ReplicaError::PointsAtService {
                kind: configuration.kind.name(),
                service,
            });
        }
    }
    Ok(())
}
