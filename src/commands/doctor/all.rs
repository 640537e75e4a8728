//! `doctor --all`

use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;

use super::survey::{call_metrics, survey};
use super::webhooks::Registry;
use crate::cluster::Cluster;
use crate::commands::Error;
use crate::diagnosis::{CallMetrics, Check, Seen, Survey, count_calls};

/// A call that fails within this time is failing now.
const WATCH: Duration = Duration::from_secs(4);

pub async fn run(cluster: &Cluster) -> Result<Survey, Error> {
    let of = async |it: Registry| Ok(survey(cluster, it.webhooks(cluster).await?).await);
    let (found, (before, last)) =
        tokio::join!(join_all(Registry::ALL.map(of)), read_metrics(cluster));
    let (mut surveyed, mut unlisted) = (Vec::new(), Vec::new());
    for (registry, found) in Registry::ALL.into_iter().zip(found) {
        match found {
            Ok(found) => surveyed.extend(found),
            Err(error) if registry == Registry::Configurations => return Err(Error::Api(error)),
            Err(error) => unlisted.push(Check::unread(registry.holds(), &error.into())),
        }
    }
    count_calls(&mut surveyed, before.as_ref(), &last);
    Ok(Survey::of(&surveyed, unlisted, Timestamp::now()))
}

/// Two readings tell which calls succeed or fail now.
async fn read_metrics(cluster: &Cluster) -> (Option<CallMetrics>, Seen<CallMetrics>) {
    let first = call_metrics(cluster).await;
    if first.is_err() {
        return (None, first);
    }
    tokio::time::sleep(WATCH).await;
    match call_metrics(cluster).await {
        Ok(second) => (first.ok(), Ok(second)),
        Err(_) => (None, first),
    }
}
