//! Answers the rules' questions: from caches, and on a miss by one lookup.

mod cache;
mod inquiry;
mod lookup;
mod memo;
mod resource;
mod store;
mod volumes;

use std::sync::{Arc, PoisonError, RwLock};

use tokio_util::sync::{CancellationToken, DropGuard};

use self::cache::Cache;
use self::inquiry::ClusterInquiry;
use self::lookup::Lookups;
use self::resource::WatchedKind;
use super::Cluster;
use crate::policy::Policy;
use crate::rules::Cached;
use crate::rules::facts::{FactSource, Inquiry};
use crate::rules::summary::OwnerRef;

/// The caches keep only what one policy reads, so another policy may need new ones.
pub struct ClusterFacts {
    cluster: Cluster,
    policy: Arc<Policy>,
    lookups: Lookups,
    caches: RwLock<Vec<(WatchedKind, Arc<Cache>)>>,
    /// None where nothing is watched.
    watches: Option<(CancellationToken, DropGuard)>,
}

impl ClusterFacts {
    /// For a server. It answers by lookups until [`Self::warm_up`] has filled the caches.
    pub fn watching(cluster: &Cluster, policy: Arc<Policy>) -> Arc<Self> {
        let stop = CancellationToken::new();
        Self::new(cluster, policy, Some((stop.clone(), stop.drop_guard())))
    }

    /// For one run over a whole cluster, in flat memory.
    pub fn looking_up(cluster: &Cluster, policy: Arc<Policy>) -> Arc<Self> {
        Self::new(cluster, policy, None)
    }

    fn new(
        cluster: &Cluster,
        policy: Arc<Policy>,
        watches: Option<(CancellationToken, DropGuard)>,
    ) -> Arc<Self> {
        Arc::new(Self {
            cluster: cluster.clone(),
            lookups: Lookups::new(cluster.clone(), watches.is_none()),
            policy,
            caches: RwLock::default(),
            watches,
        })
    }

    /// Starts the watches one after another, so that only one page is in memory at a time.
    pub async fn warm_up(&self) {
        let mut kinds = vec![
            (WatchedKind::namespace(), Cached::Namespaces),
            (WatchedKind::storage_class(), Cached::StorageClasses),
            (WatchedKind::node(), Cached::Nodes),
            (WatchedKind::pod(), Cached::UnboundPods),
        ];
        let workloads = self
            .policy
            .kinds
            .targets()
            .filter(|kind| kind.is_built_in() && !kind.pod_templates.is_empty());
        kinds.extend(workloads.map(|kind| (WatchedKind::of_target(kind, "v1"), Cached::Owners)));
        for (kind, cached) in kinds {
            if let Some(cache) = self.watch(kind, cached) {
                cache.settled().await;
            }
        }
    }

    /// New caches for `policy`, with the custom resources that these have come to watch.
    pub async fn refilled_for(&self, policy: Arc<Policy>) -> Arc<Self> {
        let new = Self::watching(&self.cluster, policy);
        new.warm_up().await;
        let watched = {
            let caches = self.caches.read().unwrap_or_else(PoisonError::into_inner);
            Vec::from_iter(caches.iter().map(|(kind, _)| kind.0.clone()))
        };
        for kind in watched {
            if let Some(cache) = new.watch_custom(&kind.group, &kind.version, &kind.kind) {
                cache.settled().await;
            }
        }
        new
    }

    /// Whether the caches hold all that `policy` reads.
    pub fn covers(&self, policy: &Policy) -> bool {
        let old = &self.policy;
        (&old.needs, &old.kinds, &old.exempt_namespaces)
            == (&policy.needs, &policy.kinds, &policy.exempt_namespaces)
    }

    fn cache(&self, group: &str, kind: &str) -> Option<Arc<Cache>> {
        let caches = self.caches.read().unwrap_or_else(PoisonError::into_inner);
        let (_, cache) = caches
            .iter()
            .find(|(known, cache)| known.is(group, kind) && !cache.has_ended())?;
        Some(cache.clone())
    }

    /// A custom resource is watched from the first time that it owns something. So a CRD that
    /// comes later is picked up, and one that never comes costs nothing.
    fn watch_kind_of(&self, owner: &OwnerRef) {
        if let Some((group, version)) = owner.api_version.split_once('/') {
            self.watch_custom(group, version, &owner.kind);
        }
    }

    fn watch_custom(&self, group: &str, version: &str, kind: &str) -> Option<Arc<Cache>> {
        let target = self.policy.kinds.target(group, kind);
        let target = target.filter(|target| !target.is_built_in())?;
        self.watch(WatchedKind::of_target(target, version), Cached::Owners)
    }

    fn watch(&self, kind: WatchedKind, cached: Cached) -> Option<Arc<Cache>> {
        let (stop, _) = self
            .watches
            .as_ref()
            .filter(|_| self.policy.needs.include(cached))?;
        let mut caches = self.caches.write().unwrap_or_else(PoisonError::into_inner);
        caches.retain(|(_, cache)| !cache.has_ended());
        if caches
            .iter()
            .any(|(known, _)| known.is(&kind.0.group, &kind.0.kind))
        {
            return None;
        }
        let cache = Arc::new(Cache::default());
        let filling = cache.clone().fill(
            self.cluster.clone(),
            kind.clone(),
            cached,
            self.policy.clone(),
        );
        tokio::spawn(stop.clone().run_until_cancelled_owned(filling));
        caches.push((kind, cache.clone()));
        Some(cache)
    }
}

impl FactSource for ClusterFacts {
    fn inquiry(&self) -> Box<dyn Inquiry + '_> {
        Box::new(ClusterInquiry::new(self))
    }
}
