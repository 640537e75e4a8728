//! Reads what is in the trash, and what is on its way there.

use std::collections::HashMap;

use serde::Serialize;

use super::Action;
use crate::cluster::{ApiError, CLAIMS, Cluster, Object, PODS};
use crate::commands::scan::Only;
use crate::object::identity::Identity;
use crate::object::metadata::{is_being_deleted, name_of, namespace_of};
use crate::rules::TrashSettings;
use crate::text::quoted;
use crate::trash::{Volume, Volumes, volume_name};

pub struct Contents {
    pub held: Vec<Volume>,
    /// Their claims are gone, and no replica has held them yet.
    pub waiting: Vec<Volume>,
    /// The names of all volumes in the cluster are found by their disks.
    disks: HashMap<Identity, Vec<String>>,
}

/// The volumes that `keep` or `empty` is for.
pub struct Chosen<'a> {
    pub volumes: Vec<&'a Volume>,
    /// `--all` leaves out those that are kept for good.
    pub left_out: Vec<&'a Volume>,
    pub errors: Vec<String>,
}

#[derive(Serialize)]
pub struct TerminatingClaim {
    pub namespace: String,
    pub claim: String,
    pub volume: String,
    pub pods: Vec<String>,
}

impl Contents {
    pub async fn read(
        cluster: &Cluster,
        settings: &TrashSettings,
        is_chosen: impl Fn(&str) -> bool,
    ) -> Result<Self, ApiError> {
        let volumes = Volumes(cluster);
        let (mut all, mut disks) = (volumes.list(|_| true).await?, HashMap::<_, Vec<_>>::new());
        for (disk, name) in all.iter().filter_map(|it| Some((it.disk?, &it.name))) {
            disks.entry(disk).or_default().push(name.clone());
        }
        all.retain(|it| is_chosen(&it.origin().namespace));
        all.sort_by_cached_key(|it| {
            let listing = it.listing();
            (listing.namespace, listing.claim, listing.deleted_at)
        });
        let waiting = Vec::from_iter(volumes.waiting(&all, settings).await?.into_iter().cloned());
        all.retain(Volume::is_in_trash);
        Ok(Self {
            held: all,
            waiting,
            disks,
        })
    }

    /// Picks the volumes of these `names`. Without names, it picks all but those that are kept for good.
    pub(super) fn choose(&self, action: Action, names: &[String]) -> Chosen<'_> {
        let all = || self.held.iter().chain(&self.waiting);
        let (left_out, chosen): (Vec<_>, Vec<_>) = match names {
            [] => all().partition(|it| it.is_kept_for_good()),
            _ => (
                Vec::new(),
                all().filter(|it| names.contains(&it.name)).collect(),
            ),
        };
        let unknown = names
            .iter()
            .filter(|name| !all().any(|it| it.name == **name));
        let unknown = unknown.map(|name| {
            format!(
                "there is no volume {} in the trash; `doorward trash` lists them",
                quoted(name)
            )
        });
        let restoring = chosen.iter().filter(|it| it.journal().is_some()).map(|it| {
            let command = it.listing().restore_command();
            format!(
                "{} is being restored; finish that with `{command} --yes`",
                it.name
            )
        });
        let shared = chosen.iter().filter_map(|Volume { name, disk, .. }| {
            let others = self.disks.get(&disk.filter(|_| action == Action::Empty)?)?;
            let other = others.iter().find(|other| *other != name)?;
            Some(format!(
                "{name} has the same disk as {other}; to remove it and spare the disk, run `doorward trash keep {name}` and `kubectl delete pv {name}`"
            ))
        });
        Chosen {
            errors: unknown.chain(restoring).chain(shared).collect(),
            volumes: chosen,
            left_out,
        }
    }
}

/// The claims that are deleted, and that Pods still use.
pub async fn terminating_claims(
    cluster: &Cluster,
    only: &Only,
) -> Result<Vec<TerminatingClaim>, ApiError> {
    let is_wanted = |claim: &Object| {
        is_being_deleted(claim)
            && !volume_name(claim).is_empty()
            && only.includes(namespace_of(claim))
    };
    let claims = cluster.api(CLAIMS, None);
    let claims = claims
        .list_as(|claim| Some(claim).filter(is_wanted))
        .await?;
    let mut in_use = Vec::new();
    for claims in claims.chunk_by(|a, b| namespace_of(a) == namespace_of(b)) {
        let (namespace, names) = (
            namespace_of(&claims[0]),
            Vec::from_iter(claims.iter().map(name_of)),
        );
        let pods = pods_using(cluster, namespace, &names).await?;
        in_use.extend(claims.iter().map(|claim| {
            let users = pods.iter().filter(|pod| uses(pod, name_of(claim)));
            TerminatingClaim {
                namespace: namespace.to_owned(),
                claim: name_of(claim).to_owned(),
                volume: volume_name(claim).to_owned(),
                pods: users.map(|pod| name_of(pod).to_owned()).collect(),
            }
        }));
    }
    in_use.retain(|claim| !claim.pods.is_empty());
    Ok(in_use)
}

/// The Pods that name one of these claims, and have not ended.
pub async fn pods_using(
    cluster: &Cluster,
    namespace: &str,
    claims: &[&str],
) -> Result<Vec<Object>, ApiError> {
    let is_wanted = |pod: &Object| {
        let has_ended = matches!(pod.at(&["status", "phase"]).text(), "Succeeded" | "Failed");
        !has_ended && claims.iter().any(|claim| uses(pod, claim))
    };
    let pods = cluster.api(PODS, Some(namespace));
    pods.list_as(|pod| Some(pod).filter(is_wanted)).await
}

fn uses(pod: &Object, claim: &str) -> bool {
    let mut volumes = pod.at(&["spec", "volumes"]).items().iter();
    volumes.any(|volume| volume.at(&["persistentVolumeClaim", "claimName"]).text() == claim)
}
