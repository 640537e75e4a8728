//! The reads and writes of volumes that replicas and commands share.

use std::collections::BTreeSet;
use std::time::Duration;

use backon::{ConstantBuilder, Retryable};
use futures::future::join_all;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::plan::{self, Deletion};
use super::volume::Volume;
use crate::cluster::{ApiError, CLAIMS, CLASSES, Cluster, Object, VOLUMES, optional};
use crate::object::metadata::uid_of;
use crate::rules::TrashSettings;
use crate::rules::facts::NO_PROVISIONER;

const FIELD_MANAGER: &str = "doorward";
const HELD_AT_ONCE: usize = 8;

/// After a conflict, there is nothing to wait for.
pub(super) const AT_ONCE: ConstantBuilder = ConstantBuilder::new()
    .with_delay(Duration::ZERO)
    .with_max_times(5);

#[derive(Clone, Copy)]
pub struct Volumes<'a>(pub &'a Cluster);

/// Whether this client has the right that holding a volume takes.
pub async fn may_hold(cluster: &Cluster) -> Result<bool, ApiError> {
    cluster.may("patch", ("", VOLUMES.1), None, None).await
}

impl Volumes<'_> {
    pub async fn get(self, name: &str) -> Result<Option<Volume>, ApiError> {
        let found = optional(self.0.api(VOLUMES, None).get(name).await)?;
        Ok(found.as_ref().map(Volume::of))
    }

    pub async fn list(self, is_wanted: impl Fn(&Volume) -> bool) -> Result<Vec<Volume>, ApiError> {
        let pick = |object: Object| Some(Volume::of(&object)).filter(&is_wanted);
        self.0.api(VOLUMES, None).list_as(pick).await
    }

    /// It is a conflict if the volume has changed since it was read.
    pub async fn patch(self, read: &Volume, mut patch: Value) -> Result<Volume, ApiError> {
        patch["metadata"]["resourceVersion"] = json!(read.version);
        let api = self.0.api(VOLUMES, None).writing_as(FIELD_MANAGER, false);
        Ok(Volume::of(&api.merge_patch(&read.name, patch).await?))
    }

    /// Writes what `change` makes of the volume, and reads it again after a conflict. Returns the
    /// volume as it is then, unless it is gone.
    pub async fn update(
        self,
        name: &str,
        change: impl Fn(&Volume) -> Option<Value>,
    ) -> Result<Option<Volume>, ApiError> {
        let attempt = async || {
            let volume = self.get(name).await?;
            match volume.as_ref().and_then(|it| Some((it, change(it)?))) {
                Some((read, patch)) => optional(self.patch(read, patch).await),
                None => Ok(volume),
            }
        };
        attempt.retry(AT_ONCE).when(ApiError::is_conflict).await
    }

    /// Gives the claim that has the name which the volume refers to. It may be a new one.
    pub async fn namesake(self, volume: &Volume) -> Result<Option<Object>, ApiError> {
        let claims = self.0.api(CLAIMS, Some(&volume.claim_ref.namespace));
        optional(claims.get_metadata(&volume.claim_ref.name).await)
    }

    /// Whether only doorward stands between the volume and its deletion, and the policy covers it.
    pub async fn is_waiting(
        self,
        volume: &Volume,
        settings: &TrashSettings,
    ) -> Result<bool, ApiError> {
        if !is_covered(volume, settings) {
            return Ok(false);
        }
        let is_its_own = |claim: Object| uid_of(&claim) == volume.claim_ref.uid;
        let has_claim = self.namesake(volume).await?.is_some_and(is_its_own);
        Ok(!has_claim && !self.is_fixed_pool(&volume.class).await?)
    }

    /// Picks those of `volumes` that [are waiting](Self::is_waiting). The claims are listed after
    /// the volumes, so one that is missing is gone, and not just new.
    pub async fn waiting<'v>(
        self,
        volumes: &'v [Volume],
        settings: &TrashSettings,
    ) -> Result<Vec<&'v Volume>, ApiError> {
        let mut waiting = Vec::from_iter(volumes.iter().filter(|it| is_covered(it, settings)));
        if !waiting.is_empty() {
            let claims = self.0.api(CLAIMS, None);
            let uids = claims.list_as(|claim| Some(uid_of(&claim).to_owned()));
            let uids = BTreeSet::from_iter(uids.await?);
            waiting.retain(|volume| !uids.contains(&volume.claim_ref.uid));
        }
        for class in BTreeSet::from_iter(waiting.clone().into_iter().map(|it| &it.class)) {
            if self.is_fixed_pool(class).await? {
                waiting.retain(|volume| volume.class != *class);
            }
        }
        Ok(waiting)
    }

    /// Holds a volume that was waiting when it was read. One that has stopped needs nothing more.
    pub async fn hold(
        self,
        read: &Volume,
        settings: &TrashSettings,
        now: Timestamp,
    ) -> Result<(), ApiError> {
        let patch = |volume: &Volume| {
            let until = Some(plan::deadline(volume, settings, now));
            volume
                .still_waits_as(read)
                .then(|| plan::hold(volume, &Deletion::default(), until, now))
        };
        self.update(&read.name, patch).await.map(drop)
    }

    /// Holds all that wait, since they are deleted once their releases no longer fail closed.
    /// Returns how many waited, and why any still does.
    pub async fn hold_waiting(
        self,
        settings: &TrashSettings,
    ) -> Result<(usize, Vec<ApiError>), ApiError> {
        let covered = self.list(|it| is_covered(it, settings)).await?;
        let waiting = self.waiting(&covered, settings).await?;
        let (now, mut failures) = (self.0.clock().await?.now(), Vec::new());
        for some in waiting.chunks(HELD_AT_ONCE) {
            let outcomes = join_all(some.iter().map(|it| self.hold(it, settings, now))).await;
            failures.extend(outcomes.into_iter().filter_map(Result::err));
        }
        Ok((waiting.len(), failures))
    }

    /// A class that is gone, or may not be read, is no reason to lose a volume.
    async fn is_fixed_pool(self, class: &str) -> Result<bool, ApiError> {
        if class.is_empty() {
            return Ok(false);
        }
        match self.0.api(CLASSES, None).get(class).await {
            Err(error) if error.is_not_found() || error.is_forbidden() => Ok(false),
            class => Ok(class?.get("provisioner").text() == NO_PROVISIONER),
        }
    }
}

fn is_covered(volume: &Volume, settings: &TrashSettings) -> bool {
    volume.goes_with_its_claim() && settings.covers(&volume.class, &volume.claim_ref.namespace)
}
