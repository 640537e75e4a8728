//! Answers the rules' questions: from caches that are fresh, and otherwise by one lookup.

mod cache;
mod inquiry;
mod lookup;
mod memo;
mod resource;
mod store;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard};

use tokio::sync::mpsc;

use self::cache::Cache;
use self::inquiry::ClusterInquiry;
use self::lookup::Lookups;
use self::resource::CachedKind;
use super::Cluster;
use crate::diagnosis::CacheState;
use crate::policy::Policy;
use crate::rules::facts::{Departure, FactSource, Inquiry, Query, ResourceRef, Unavailable};

/// The caches keep only what one policy reads, so another policy may need new ones.
pub struct ClusterFacts {
    cluster: Cluster,
    policy: Arc<Policy>,
    lookups: Lookups,
    caches: RwLock<Vec<Arc<Cache>>>,
    /// A command has no such channel, since it watches nothing.
    departures: Option<mpsc::Sender<Departure>>,
    /// These are found by their kind. A server keeps none, since it warns in each answer.
    failed: Mutex<BTreeMap<String, FailedLookups>>,
}

#[derive(Clone)]
pub struct FailedLookups {
    /// The first of them was for this object.
    pub first: String,
    pub why: Unavailable,
    pub count: usize,
}

impl ClusterFacts {
    /// A server's facts come from lookups until the caches are [warm](Self::warm).
    pub fn watching(
        cluster: &Cluster,
        policy: Arc<Policy>,
        departures: mpsc::Sender<Departure>,
    ) -> Arc<Self> {
        let facts = Self::new(cluster, policy, Some(departures));
        for kind in CachedKind::built_in(&facts.policy) {
            facts.watch(kind);
        }
        facts
    }

    /// A command's facts are all looked up, so that a whole cluster takes little memory.
    pub fn looking_up(cluster: &Cluster, policy: Arc<Policy>) -> Arc<Self> {
        Self::new(cluster, policy, None)
    }

    /// Gives the facts for another policy, with those of these caches that still serve.
    pub fn under(&self, policy: Arc<Policy>) -> Arc<Self> {
        let new = Self::new(&self.cluster, policy, self.departures.clone());
        let old = self.caches().clone();
        let resources = old.iter().map(|cache| &cache.kind().resource);
        let custom = resources.flat_map(|resource| CachedKind::custom(&new.policy, resource));
        for kind in CachedKind::built_in(&new.policy).into_iter().chain(custom) {
            let is_it = |cache: &&Arc<Cache>| *cache.kind() == kind;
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

    fn note_failure(&self, query: &Query, why: &Unavailable) {
        if self.departures.is_none() {
            let (kind, name) = (&query.resource.kind, query.name.as_deref());
            let path = format!("{}/{}", query.namespace, name.unwrap_or("*"));
            let mut failed = self.failed.lock().unwrap_or_else(PoisonError::into_inner);
            let new = || FailedLookups {
                first: format!("{kind} {}", path.trim_start_matches('/')),
                why: why.clone(),
                count: 0,
            };
            failed.entry(kind.clone()).or_insert_with(new).count += 1;
        }
    }

    fn caches(&self) -> RwLockReadGuard<'_, Vec<Arc<Cache>>> {
        self.caches.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// A custom resource is watched from the first time that it owns something. So a CRD that
    /// comes later is picked up, and one that never comes costs nothing.
    fn watch_kind_of(&self, owner: &ResourceRef) {
        for kind in CachedKind::custom(&self.policy, owner) {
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

    /// Adds a cache unless there is one already, perhaps of another version.
    fn add(&self, kind: &CachedKind, cache: impl FnOnce() -> Arc<Cache>) {
        let mut caches = self.caches.write().unwrap_or_else(PoisonError::into_inner);
        caches.retain(|cache| !cache.has_ended());
        let is_it = |known: &CachedKind| {
            known.resource.is_same_kind(&kind.resource) && known.facts == kind.facts
        };
        if !caches.iter().any(|cache| is_it(cache.kind())) {
            caches.push(cache());
        }
    }
}

impl FactSource for ClusterFacts {
    fn inquiry(&self) -> Box<dyn Inquiry + '_> {
        Box::new(ClusterInquiry::new(self))
    }
}
