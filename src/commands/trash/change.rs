//! Keeps and deletes volumes with the user's rights. Each change returns why any failed.

use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use jiff::Timestamp;

use crate::cluster::{ApiError, Cluster};
use crate::rules::TrashSettings;
use crate::trash::plan::{self, Deletion};
use crate::trash::{Volume, Volumes};

const VOLUMES_AT_ONCE: usize = 8;
/// After a refusal, Kubernetes tries a release again within 15 s.
const LONGEST_RELEASE: Duration = Duration::from_secs(45);

pub struct Changer<'a> {
    pub cluster: &'a Cluster,
    pub settings: &'a TrashSettings,
    pub now: Timestamp,
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error("it has been restored, changed or deleted meanwhile")]
    Changed,
    #[error("Kubernetes has not released it yet; run this command again")]
    NotReleased,
}

impl Changer<'_> {
    pub async fn keep(&self, chosen: &[&Volume]) -> Vec<String> {
        let keep = async |chosen: &Volume| {
            let patch = |now: &Volume| {
                let is_there = now.still_waits_as(chosen) || is_held(chosen, now);
                is_there.then(|| plan::hold(now, &Deletion::default(), None, self.now))
            };
            let kept = Volumes(self.cluster).update(&chosen.name, patch).await?;
            kept.filter(|now| is_held(chosen, now))
                .map(drop)
                .ok_or(Failure::Changed)
        };
        each(chosen, keep).await
    }

    /// A volume that got its policy back before its release would only be held again.
    pub async fn empty(&self, chosen: &[&Volume]) -> Vec<String> {
        let waiting = Vec::from_iter(chosen.iter().copied().filter(|it| !it.is_in_trash()));
        let hold = async |it: &Volume| {
            Ok(Volumes(self.cluster)
                .hold(it, self.settings, self.now)
                .await?)
        };
        let failures = each(&waiting, hold).await;
        if !failures.is_empty() {
            return failures;
        }
        let deadline = Instant::now() + LONGEST_RELEASE;
        let delete = async |chosen: &Volume| loop {
            let patch = |now: &Volume| {
                (is_held(chosen, now) && now.is_released()).then(|| plan::give_back(now))
            };
            match Volumes(self.cluster).update(&chosen.name, patch).await? {
                None => return Ok(()),
                Some(now) if !now.has_its_disk() => return Ok(()),
                Some(now) if !is_held(chosen, &now) => return Err(Failure::Changed),
                Some(_) if Instant::now() > deadline => return Err(Failure::NotReleased),
                Some(_) => tokio::time::sleep(Duration::from_millis(200)).await,
            }
        };
        each(chosen, delete).await
    }
}

fn is_held(chosen: &Volume, now: &Volume) -> bool {
    now.claim_ref == chosen.claim_ref && now.is_in_trash() && now.journal().is_none()
}

async fn each(
    volumes: &[&Volume],
    change: impl AsyncFn(&Volume) -> Result<(), Failure>,
) -> Vec<String> {
    let one =
        async |volume: &&Volume| Some(format!("{}: {}", volume.name, change(volume).await.err()?));
    let failures = stream::iter(volumes).map(one).buffered(VOLUMES_AT_ONCE);
    failures.filter_map(std::future::ready).collect().await
}
