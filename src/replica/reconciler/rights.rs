//! Finds the targets that the cluster serves and that doorward may not read, as when the image is
//! newer than the chart.

use std::collections::HashSet;

use super::Reconciler;
use crate::cluster::{ApiError, Cluster};
use crate::diagnosis::lacking_rights;
use crate::policy::Policy;

pub async fn watch(reconciler: &Reconciler) {
    // A right is asked for until it is there. A lookup tells of one that is taken away later.
    let mut granted = HashSet::new();
    loop {
        let policy = reconciler.policy.borrow().clone();
        match unreadable(&reconciler.cluster, &policy, &mut granted).await {
            Ok(lacks) if lacks != reconciler.shared.status.borrow().lacks => {
                match lacking_rights(&lacks) {
                    Some(check) => tracing::warn!("{}", check.detail),
                    None => tracing::info!("doorward may now read all its targets"),
                }
                reconciler
                    .shared
                    .status
                    .send_modify(|status| status.lacks = lacks);
            }
            Ok(_) => {}
            Err(error) => tracing::debug!("{error}"),
        }
        drop(policy);
        tokio::time::sleep(reconciler.config.timers.resync).await;
    }
}

async fn unreadable(
    cluster: &Cluster,
    policy: &Policy,
    granted: &mut HashSet<String>,
) -> Result<Vec<String>, ApiError> {
    let groups = cluster.served_versions().await?;
    let mut lacks = Vec::new();
    for kind in policy
        .kinds
        .targets()
        .filter(|kind| kind.is_built_in() || groups.contains_key(&kind.group))
    {
        let name = kind.qualified_resource();
        if granted.contains(&name)
            || cluster
                .may("list", (&kind.group, &kind.resource), None, None)
                .await?
        {
            granted.insert(name);
        } else if cluster.served(&kind.group, &kind.resource).await?.is_some() {
            lacks.push(name);
        }
    }
    Ok(lacks)
}
