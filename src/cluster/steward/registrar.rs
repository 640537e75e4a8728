//! Carries the registration plan out, and remembers what it needs between passes.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Signals, Steward, StewardError};
use crate::cluster::configuration::{Change, Configurations, Entry};
use crate::cluster::policy::{LAST_GOOD_POLICY_ANNOTATION, MAX_KEPT_POLICY_BYTES};
use crate::cluster::registration::{Stamp, Stance, Wanted, Wish, has_old_route, plan};
use crate::cluster::{ApiError, Destination};
use crate::diagnosis::Address;
use crate::model::mode::FailureMode;
use crate::policy::Policy;

/// More writes than this within the window are no longer repairs.
const FIGHT: (usize, Duration) = (20, Duration::from_secs(10));

#[derive(Default)]
pub struct Registrar {
    /// The digest that this replica last saw to it that the configurations held.
    claimed: Option<String>,
    /// Since when `closed` has been asked for.
    closing_since: Option<Instant>,
    /// It has been closed since then, so an `Ignore` is drift.
    is_armed: bool,
    /// With `--external-certs`, for entries that are new or were wiped.
    last_live_bundle: Vec<u8>,
    served_versions: BTreeMap<String, Vec<String>>,
    /// The policy file that this replica last saw to it that the cluster kept.
    kept_policy: Option<Arc<str>>,
    seen_versions: Vec<Option<String>>,
    recent_writes: VecDeque<Instant>,
}

impl Registrar {
    /// Without a `bundle` of its own, the live one stays.
    pub async fn register(
        &mut self,
        steward: &Steward,
        mut live: Configurations,
        bundle: Option<&str>,
        signals: &Signals,
    ) -> Result<(), ApiError> {
        let wanted = self.wanted(steward).await;
        steward.health.send_if_modified(|health| {
            std::mem::replace(&mut health.wants, wanted.digest.clone()) != wanted.digest
        });
        self.take_note(steward, &live);

        let evidence = signals.evidence.borrow().clone();
        let writer_is_gone =
            rival(&live, &wanted).is_some_and(|rival| Some(rival) == evidence.abandoned);
        let claims = writer_is_gone || self.claimed.as_ref() != Some(&wanted.digest);
        let is_fresh = evidence
            .passed_at
            .zip(self.closing_since)
            .is_some_and(|(passed, asked)| passed >= asked);
        let is_listed = steward.warm.is_cancelled() && !steward.draining.is_cancelled();
        let last_live_bundle = self.last_live_bundle.clone();
        let stance = Stance {
            wanted: &wanted,
            claims: claims && is_listed,
            keeps_shape: false,
            proven_address: evidence.proven_address.as_ref(),
            all_serve_new_routes: evidence.all_serve_new_routes,
            is_reachable: evidence.passed_at.is_some(),
            may_arm: self.is_armed || is_fresh,
            bundle: bundle.map_or(&last_live_bundle, str::as_bytes),
            keeps_live_bundle: bundle.is_none(),
        };
        if let Err(error) = self.write(steward, &mut live, &stance).await {
            // Entries that the API server rejects must not hold up a rotation, or the switch.
            if !error.is_conflict() {
                self.write(
                    steward,
                    &mut live,
                    &Stance {
                        keeps_shape: true,
                        ..stance
                    },
                )
                .await?;
            }
            return Err(error);
        }
        match rival(&live, &wanted) {
            None => self.keep_policy(steward, &mut live).await?,
            Some(_) => self.kept_policy = None,
        }

        self.take_note(steward, &live);
        signals
            .has_old_route
            .send_replace(live.entries().any(has_old_route));
        let versions = [&live.mutating, &live.validating]
            .map(|found| found.as_ref()?.metadata.resource_version.clone());
        if self.seen_versions != versions {
            self.seen_versions = versions.into();
            signals.check_now.notify_one();
        }
        let rival = rival(&live, &wanted);
        if signals.rival.borrow().as_ref().map(|(digest, _)| digest) != rival.as_ref() {
            signals
                .rival
                .send_replace(rival.map(|digest| (digest, Instant::now())));
        }
        if writer_is_gone {
            signals
                .evidence
                .send_modify(|evidence| evidence.abandoned = None);
        }
        if is_listed {
            self.claimed = Some(wanted.digest);
        }
        Ok(())
    }

    async fn write(
        &mut self,
        steward: &Steward,
        live: &mut Configurations,
        stance: &Stance<'_>,
    ) -> Result<(), ApiError> {
        for (kind, change) in plan(live, stance) {
            let Some(read) = live.get(kind) else { continue };
            let written = steward.cluster.change(read, change).await?;
            tracing::info!(
                entries = written.entries.len(),
                "updated the {}",
                kind.name()
            );
            self.recent_writes.truncate(FIGHT.0 - 1);
            self.recent_writes.push_front(Instant::now());
            live.set(written);
        }
        Ok(())
    }

    /// Once for each file, since the kubelets deliver a new one to the replicas at different times.
    async fn keep_policy(
        &mut self,
        steward: &Steward,
        live: &mut Configurations,
    ) -> Result<(), ApiError> {
        let (text, is_current) = {
            let health = steward.health.borrow();
            (health.policy_text.clone(), health.policy_error.is_none())
        };
        let (Some(text), Some(read)) = (text, &live.validating) else {
            return Ok(());
        };
        let is_news = is_current && self.kept_policy.as_ref() != Some(&text);
        let wanted = Some(&*text).filter(|text| text.len() <= MAX_KEPT_POLICY_BYTES);
        if is_news && wanted.is_none() {
            tracing::warn!(
                "the policy is over {} KiB, too large to be kept for a replica that starts on a bad one",
                MAX_KEPT_POLICY_BYTES >> 10
            );
        }
        let kept = live.last_good_policy();
        if kept != wanted && (is_news || kept.is_none()) {
            let change = Change {
                entries: None,
                annotation: Some((LAST_GOOD_POLICY_ANNOTATION, wanted.map(str::to_owned))),
            };
            live.set(steward.cluster.change(read, change).await?);
        }
        self.kept_policy = Some(text);
        Ok(())
    }

    pub fn is_in_a_fight(&self) -> bool {
        self.recent_writes
            .get(FIGHT.0 - 1)
            .is_some_and(|oldest| oldest.elapsed() < FIGHT.1)
    }

    fn take_note(&mut self, steward: &Steward, live: &Configurations) {
        let modes = live.modes(steward.settings.failure_mode);
        if modes.asked() == FailureMode::Closed {
            self.closing_since.get_or_insert_with(Instant::now);
            self.is_armed |= modes.in_force == FailureMode::Closed;
        } else {
            (self.closing_since, self.is_armed) = (None, false);
        }
        steward
            .health
            .send_if_modified(|health| std::mem::replace(&mut health.modes, modes) != modes);

        if let Some(bundle) = live
            .entries()
            .map(Entry::bundle)
            .find(|bundle| !bundle.is_empty())
        {
            self.last_live_bundle = bundle.to_vec();
        }
    }

    async fn wanted(&mut self, steward: &Steward) -> Wanted {
        let policy = steward.policy.borrow().clone();
        self.discover_versions(steward, &policy).await;
        Wanted::new(&Wish {
            policy: &policy,
            namespace: &steward.cluster.namespace,
            name: &steward.cluster.name,
            destination: &steward.settings.destination,
            failure_mode: steward.settings.failure_mode,
            object_labels: &steward.settings.object_labels,
            served_versions: &self.served_versions,
        })
    }

    /// If discovery fails, the versions from before stay.
    async fn discover_versions(&mut self, steward: &Steward, policy: &Policy) {
        let cluster = &steward.cluster;
        if policy
            .targets
            .iter()
            .any(|target| target.versions.is_empty())
            && let Ok(list) = cluster
                .call("list API groups", cluster.client.list_api_groups())
                .await
        {
            let groups = list.groups.into_iter();
            self.served_versions = groups
                .map(|group| {
                    (
                        group.name,
                        group.versions.into_iter().map(|v| v.version).collect(),
                    )
                })
                .collect();
        }
    }
}

fn rival(live: &Configurations, wanted: &Wanted) -> Option<String> {
    live.iter()
        .filter_map(Stamp::of)
        .map(|stamp| stamp.wants)
        .find(|wants| *wants != wanted.digest)
}

/// A developer's laptop must not quietly become the webhook of a real installation.
pub fn check_takeover(
    live: &Configurations,
    destination: &Destination,
) -> Result<(), StewardError> {
    for configuration in live
        .iter()
        .filter(|_| matches!(destination, Destination::Url(_)))
    {
        let mut addresses = configuration.entries.iter().filter_map(Entry::address);
        if let Some(service) = addresses.find(|address| matches!(address, Address::Service { .. }))
        {
            return Err(StewardError::PointsAtService {
                kind: configuration.kind.name(),
                service,
            });
        }
    }
    Ok(())
}
