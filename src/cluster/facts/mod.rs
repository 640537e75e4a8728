//! Answers the rules' questions: from caches that are fresh, and otherwise by one lookup.

mod cache;
mod inquiry;
mod lookup;
mod memo;
mod resource;
mod store;
#[cfg(test)]
mod tests;
mod volumes;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard};

use tokio::sync::mpsc;

use self::cache::Cache;
use self::inquiry::ClusterInquiry;
use self::lookup::{Lookup, Lookups};
use self::resource::CachedKind;
use self::store::Store;
use super::Cluster;
use crate::diagnosis::CacheState;
use crate::policy::Policy;
use crate::rules::facts::{Departure, FactSource, Inquiry, Unavailable};
use crate::rules::summary::OwnerRef;

/// The caches keep only what one policy reads, so another policy may need new ones.
pub struct ClusterFacts {
    cluster: Cluster,
    policy: Arc<Policy>,
    lookups: Lookups,
    caches: RwLock<Vec<Arc<Cache>>>,
    /// None where nothing is watched.
    departures: Option<mpsc::Sender<Departure>>,
    /// By kind. A server keeps none, since it warns in each answer.
    failed: Mutex<BTreeMap<String, FailedLookups>>,
}

#[derive(Clone)]
pub struct FailedLookups {
    /// What the first of them was for.
    pub first: String,
    pub why: Unavailable,
    pub count: usize,
}

impl ClusterFacts {
    /// For a server. It answers by lookups until the caches are [warm](Self::warm).
    pub fn watching(
        cluster: &Cluster,
        policy: Arc<Policy>,
        departures: mpsc::Sender<Departure>,
    ) -> Arc<Self> {
        let facts = Self::new(cluster, policy, Some(departures));
        facts.built_in_kinds().for_each(|kind| facts.watch(kind));
        facts
    }

    /// For one run over a whole cluster, in flat memory.
    pub fn looking_up(cluster: &Cluster, policy: Arc<Policy>) -> Arc<Self> {
        Self::new(cluster, policy, None)
    }

    /// For another policy, with those of these caches that still serve.
    pub fn under(&self, policy: Arc<Policy>) -> Arc<Self> {
        let new = Self::new(&self.cluster, policy, self.departures.clone());
        let old = self.caches().clone();
        let custom = old.iter().filter_map(|cache| {
            let kind = &cache.kind().resource;
            new.custom_kind(&kind.group, &kind.version, &kind.kind)
        });
        for kind in new.built_in_kinds().chain(custom) {
            let is_it = |cache: &&Arc<Cache>| cache.kind().resource == kind.resource;
            match old.iter().find(is_it).filter(|it| it.serves(&new.policy)) {
                Some(kept) => new.add(&kind, || kept.clone()),
                None => new.watch(kind),
            }
        }
        new
    }

    fn new(
        cluster: &Cluster,
        policy: Arc<Policy>,
        departures: Option<mpsc::Sender<Departure>>,
    ) -> Arc<Self> {
        Arc::new(Self {
            cluster: cluster.clone(),
            lookups: Lookups::new(cluster.clone(), departures.is_none()),
            policy,
            caches: RwLock::default(),
            departures,
            failed: Mutex::default(),
        })
    }

    /// Returns once each cache has been filled, or has been found to lack the right to.
    pub async fn warm(&self) {
        let caches = self.caches().clone();
        for cache in caches {
            cache.warm().await;
        }
    }

    pub fn states(&self) -> Vec<CacheState> {
        let caches = self.caches();
        let live = caches.iter().filter(|cache| !cache.has_ended());
        live.map(|cache| cache.state()).collect()
    }

    pub fn failed_lookups(&self) -> BTreeMap<String, FailedLookups> {
        let failed = self.failed.lock().unwrap_or_else(PoisonError::into_inner);
        failed.clone()
    }

    fn note_failure(&self, lookup: &Lookup, why: &Unavailable) {
        if self.departures.is_none() {
            let (kind, first) = lookup.subject();
            let mut failed = self.failed.lock().unwrap_or_else(PoisonError::into_inner);
            let new = || FailedLookups {
                first,
                why: why.clone(),
                count: 0,
            };
            failed.entry(kind).or_insert_with(new).count += 1;
        }
    }

    fn built_in_kinds(&self) -> impl Iterator<Item = CachedKind> {
        let targets = self.policy.kinds.targets();
        let workloads = targets.filter(|kind| kind.is_built_in() && !kind.pod_templates.is_empty());
        let others = [
            CachedKind::namespace(),
            CachedKind::storage_class(),
            CachedKind::node(),
            CachedKind::pod(),
        ];
        (others.into_iter()).chain(workloads.map(|kind| CachedKind::owner(kind, "v1")))
    }

    fn custom_kind(&self, group: &str, version: &str, kind: &str) -> Option<CachedKind> {
        let target = self.policy.kinds.target(group, kind)?;
        Some(CachedKind::owner(target, version)).filter(|kind| kind.is_custom)
    }

    fn caches(&self) -> RwLockReadGuard<'_, Vec<Arc<Cache>>> {
        self.caches.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn cached<T>(
        &self,
        group: &str,
        kind: &str,
        read: impl FnOnce(&Store) -> Option<T>,
    ) -> Option<T> {
        let caches = self.caches();
        let is_it = |cache: &&Arc<Cache>| cache.kind().is(group, kind) && !cache.has_ended();
        caches.iter().find(is_it)?.read(read)
    }

    /// A custom resource is watched from the first time that it owns something. So a CRD that
    /// comes later is picked up, and one that never comes costs nothing.
    fn watch_kind_of(&self, owner: &OwnerRef) {
        if let Some((group, version)) = owner.api_version.split_once('/')
            && let Some(kind) = self.custom_kind(group, version, &owner.kind)
        {
            self.watch(kind);
        }
    }

    fn watch(&self, kind: CachedKind) {
        if let Some(departures) = &self.departures {
            self.add(&kind, || {
                let (cluster, policy) = (self.cluster.clone(), &self.policy);
                Arc::new(Cache::start(
                    cluster,
                    kind.clone(),
                    policy,
                    departures.clone(),
                ))
            });
        }
    }

    /// Unless no rule needs it, or there is one already.
    fn add(&self, kind: &CachedKind, cache: impl FnOnce() -> Arc<Cache>) {
        let mut caches = self.caches.write().unwrap_or_else(PoisonError::into_inner);
        caches.retain(|cache| !cache.has_ended());
        let is_it = |cache: &Arc<Cache>| cache.kind().is(&kind.resource.group, &kind.resource.kind);
        if self.policy.needs.of(kind.role).next().is_some() && !caches.iter().any(is_it) {
            caches.push(cache());
        }
    }
}

impl FactSource for ClusterFacts {
    fn inquiry(&self) -> Box<dyn Inquiry + '_> {
        Box::new(ClusterInquiry::new(self))
    }
}
