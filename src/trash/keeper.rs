//! A replica's part in the trash: it holds volumes, completes their records and lets them expire.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder, Retryable};
use futures::{StreamExt, stream};
use jiff::Timestamp;
use tokio::sync::watch;

use super::deletions::Deletions;
use super::disks::Disks;
use super::events;
use super::plan;
use super::store::{AT_ONCE, Volumes};
use super::volume::{Listing, State, Volume};
use crate::cluster::{ApiError, Cluster, Reporter};
use crate::policy::Policy;

const BETWEEN_SWEEPS: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
const VOLUMES_AT_ONCE: usize = 4;

pub struct Keeper {
    pub(super) cluster: Cluster,
    pub(super) reporter: Reporter,
    policy: watch::Receiver<Arc<Policy>>,
    memory: Mutex<Memory>,
    /// Whether the watches of claims and of volumes have each started, or are forbidden.
    pub(super) has_started: watch::Sender<[bool; 2]>,
}

/// It only says where to look. Each change is decided from a fresh read.
#[derive(Default)]
pub(super) struct Memory {
    /// The volumes that have the trash's record, by their names.
    pub volumes: BTreeMap<String, Box<Watched>>,
    pub deletions: Deletions,
    pub disks: Disks,
}

pub(super) struct Watched {
    pub listing: Listing,
    pub is_in_trash: bool,
    pub due: Option<Timestamp>,
}

impl Watched {
    pub fn of(volume: &Volume) -> Self {
        Self {
            listing: volume.listing(),
            is_in_trash: volume.is_in_trash(),
            due: match (volume.state(), volume.is_released()) {
                (State::TakenOut, _) => Some(Timestamp::MIN),
                (State::Held, true) => volume.delete_after,
                _ => None,
            },
        }
    }
}

impl Keeper {
    pub fn new(
        cluster: Cluster,
        reporter: Reporter,
        policy: watch::Receiver<Arc<Policy>>,
    ) -> Arc<Self> {
        Arc::new(Self {
            cluster,
            reporter,
            policy,
            memory: Mutex::default(),
            has_started: watch::Sender::default(),
        })
    }

    pub(super) fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns once no deletion can pass this replica unseen.
    pub async fn warm(&self) {
        let mut has_started = self.has_started.subscribe();
        let _never_closed = has_started.wait_for(|both| *both == [true; 2]).await;
    }

    /// Calls `visit` for each volume in the trash.
    pub fn each(&self, visit: impl FnMut(&Listing)) {
        let memory = self.memory();
        let held = memory.volumes.values().filter(|it| it.is_in_trash);
        held.map(|it| &it.listing).for_each(visit);
    }

    /// Looks at each volume that is due by `now`. That also holds a volume for which the API
    /// server's call never arrives.
    pub async fn sweep_forever(&self, now: impl Fn() -> Timestamp) {
        let backoff = ExponentialBuilder::new().with_max_delay(LONGEST_PAUSE);
        let mut pauses = backoff.build();
        loop {
            let mut pause = BETWEEN_SWEEPS;
            match self.sweep(now()).await {
                None => pauses = backoff.build(),
                Some(error) => {
                    tracing::warn!("the trash will try again: {error}");
                    pause = error.retry_after + pauses.next().unwrap_or(LONGEST_PAUSE);
                }
            }
            tokio::time::sleep(pause).await;
        }
    }

    /// Returns the last error. One volume that cannot be patched does not hold up the others.
    async fn sweep(&self, now: Timestamp) -> Option<ApiError> {
        let due = {
            let mut memory = self.memory();
            let mut due = memory.deletions.due();
            let volumes = memory.volumes.iter();
            let volumes = volumes.filter(|(_, it)| it.due.is_some_and(|due| due <= now));
            due.extend(volumes.map(|(name, _)| (String::new(), name.clone())));
            due
        };
        let look = |(claim, volume): (String, String)| async move {
            let volume = match self.reconcile(&volume).await {
                // Without the right there is nothing to come back for, and `doctor` says so.
                Err(error) if error.is_forbidden() && !claim.is_empty() => None,
                outcome => outcome?,
            };
            let is_needed =
                volume.is_some_and(|it| it.goes_with_its_claim() && it.claim_ref.uid == claim);
            self.memory().deletions.looked_at(&claim, is_needed);
            Ok::<_, ApiError>(())
        };
        let mut looks = stream::iter(due)
            .map(look)
            .buffer_unordered(VOLUMES_AT_ONCE);
        let mut failure = None;
        while let Some(outcome) = looks.next().await {
            failure = outcome.err().or(failure);
            if failure.as_ref().is_some_and(|it| !it.retry_after.is_zero()) {
                break;
            }
        }
        failure
    }

    /// Makes the change that is due, if any. Returns the volume as it is then, unless it is gone.
    pub(super) async fn reconcile(&self, name: &str) -> Result<Option<Volume>, ApiError> {
        let attempt = || self.reconcile_once(name);
        attempt.retry(AT_ONCE).when(ApiError::is_conflict).await
    }

    async fn reconcile_once(&self, name: &str) -> Result<Option<Volume>, ApiError> {
        let (volumes, policy) = (Volumes(&self.cluster), self.policy.borrow().clone());
        let Some(volume) = volumes.get(name).await? else {
            return Ok(None);
        };
        let settings = &policy.file.trash;
        // All replicas go by the API server's clock, so that a wrong one expires nothing early.
        let (is_waiting, clock) =
            tokio::try_join!(volumes.is_waiting(&volume, settings), self.cluster.clock())?;
        let deletion = self.memory().deletions.get(&volume.claim_ref.uid);
        let is_waiting = is_waiting && !deletion.is_by_design;
        let is_shared = || self.memory().disks.is_shared(name, volume.disk);
        let next = plan::next(&volume, is_waiting, &deletion, settings, clock.now());
        let Some((change, patch)) = next.and_then(|next| plan::sparing(next, is_shared)) else {
            return Ok(Some(volume));
        };
        let changed = volumes.patch(&volume, patch).await?;
        let (cluster, reporter, news) =
            (self.cluster.clone(), self.reporter.clone(), changed.clone());
        tokio::spawn(async move { events::announce(&cluster, &reporter, change, &news).await });
        Ok(Some(changed))
    }
}
