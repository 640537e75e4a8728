//! `doctor --try`

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use futures::future::join_all;
use futures::{StreamExt, stream};
use jiff::Timestamp;

use super::dry_run::try_object;
use super::plan::{TrialObject, objects_to_try};
use super::survey::{call_metrics, survey};
use super::webhooks::Registry;
use super::{TIME_LIMIT, TIMEOUT};
use crate::cluster::Cluster;
use crate::diagnosis::{Survey, count_calls};
use crate::files::{self, FileError};
use crate::manifest::Source;

const MAX_BYTES: usize = 32 << 20;
const IN_FLIGHT: usize = 16;
/// The API server itself gives a write up after 34 s.
const WRITE_TIMEOUT: Duration = Duration::from_secs(40);

pub fn read(path: &Path) -> Result<Vec<TrialObject>, FileError> {
    let source = Source::decode(&files::read(path, MAX_BYTES)?).map_err(io::Error::other);
    let objects = source.and_then(|source| objects_to_try(&source).map_err(io::Error::other));
    objects.map_err(FileError::on("try", path))
}

pub async fn run(
    cluster: Cluster,
    objects: &[TrialObject],
    namespace: Option<&str>,
    deletes: bool,
) -> Survey {
    let before = call_metrics(&cluster).await.ok();
    let cluster = cluster.with_timeout(WRITE_TIMEOUT, None);
    let dry_runs =
        stream::iter(objects).map(|object| try_object(&cluster, object, namespace, deletes));
    let tried: Vec<_> = dry_runs.buffered(IN_FLIGHT).collect().await;

    let cluster = cluster.with_timeout(TIMEOUT, Some(Instant::now() + TIME_LIMIT));
    let (before, after) = (before.as_ref(), call_metrics(&cluster).await);
    // Without the right to list the webhooks, the errors are explained by their words alone.
    let suspects_in = async |registry: Registry| {
        let mut webhooks = registry.webhooks(&cluster).await.unwrap_or_default();
        let after = after.as_ref().ok();
        webhooks.retain(|webhook| tried.iter().any(|it| it.suspects(webhook, before, after)));
        survey(&cluster, webhooks).await
    };
    let mut suspects = join_all(Registry::ALL.map(suspects_in)).await.concat();
    count_calls(&mut suspects, before, &after);
    Survey::of_trial(&tried, &suspects, Timestamp::now())
}
