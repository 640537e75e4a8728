//! One kind's stores, which a watch keeps current. They answer only while that is known to work.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, PoisonError, RwLock, RwLockWriteGuard};

use futures::FutureExt;
use serde_json::value::RawValue;
use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::resource::{CachedKind, fields_of};
use super::store::Store;
use crate::cluster::watch::Event;
use crate::cluster::{ApiError, Cluster};
use crate::diagnosis::CacheState;
use crate::object::json::Json;
use crate::object::selection::Selection;
use crate::policy::Policy;
use crate::rules::facts::{Departure, FactList, FactType, Needs, Pod, Query, typed};

/// Its watch ends when it is dropped.
pub struct Cache {
    filler: Arc<Filler>,
    _task: AbortOnDropHandle<()>,
}

struct Filler {
    kind: CachedKind,
    fields: Selection,
    needs: Needs,
    exempt_namespaces: Vec<String>,
    contents: RwLock<Contents>,
    departures: mpsc::Sender<Departure>,
    /// It has been filled once, or never can be.
    warm: CancellationToken,
    /// The kind is no longer served.
    ended: CancellationToken,
}

#[derive(Default)]
struct Contents {
    stores: HashMap<FactType, Store>,
    fresh_until: Option<Instant>,
    /// Why it was last given up.
    fault: Option<String>,
}

impl Contents {
    fn is_fresh(&self) -> bool {
        self.fresh_until.is_some_and(|end| Instant::now() < end)
    }
}

impl Cache {
    pub fn start(
        cluster: Cluster,
        kind: CachedKind,
        policy: &Policy,
        departures: mpsc::Sender<Departure>,
    ) -> Self {
        let filler = Arc::new(Filler {
            fields: fields_of(&kind.facts),
            kind,
            needs: policy.needs.clone(),
            exempt_namespaces: policy.exempt_namespaces.clone(),
            contents: RwLock::default(),
            departures,
            warm: CancellationToken::new(),
            ended: CancellationToken::new(),
        });
        Self {
            _task: AbortOnDropHandle::new(tokio::spawn(filler.clone().run(cluster))),
            filler,
        }
    }

    pub fn kind(&self) -> &CachedKind {
        &self.filler.kind
    }

    /// Gives nothing unless it is fresh, and holds such facts.
    pub fn answer(&self, query: &Query) -> Option<FactList> {
        let kind = self.kind();
        if !kind.resource.is_same_kind(&query.resource) || self.has_ended() {
            return None;
        }
        let contents = self.filler.contents.read().ok()?;
        let store = contents.stores.get(&query.fact);
        let store = store.filter(|_| contents.is_fresh())?;
        let Some(name) = &query.name else {
            // A store does not know its objects' namespaces.
            return (!kind.resource.is_namespaced).then(|| store.all());
        };
        // An owner may be cluster-scoped.
        let get = |namespace| store.get(namespace, name, query.uid.as_deref());
        Some(vec![get(&query.namespace).or_else(|| get(""))?])
    }

    pub async fn warm(&self) {
        self.filler.warm.cancelled().await;
    }

    pub fn has_ended(&self) -> bool {
        self.filler.ended.is_cancelled()
    }

    /// Whether it holds just what `policy` reads.
    pub fn serves(&self, policy: &Policy) -> bool {
        let (own, kind) = (&self.filler, self.kind());
        let is_needed_alike = |fact: &FactType| own.needs.of(*fact).eq(policy.needs.of(*fact));
        kind.facts.iter().all(is_needed_alike)
            && (!kind.resource.is_namespaced || own.exempt_namespaces == policy.exempt_namespaces)
    }

    pub fn state(&self) -> CacheState {
        let contents = (self.filler.contents.read()).unwrap_or_else(PoisonError::into_inner);
        CacheState {
            resource: self.kind().collection().resource,
            fresh: contents.is_fresh(),
            fault: contents.fault.clone(),
        }
    }
}

impl Filler {
    async fn run(self: Arc<Self>, cluster: Cluster) {
        let (collection, apply) = (self.kind.collection(), |event: Event| self.apply(event));
        loop {
            // Nothing is left half done, since the contents are given up.
            let following = AssertUnwindSafe(cluster.follow(&collection, &apply)).catch_unwind();
            let Some(Err(_panic)) = self.ended.run_until_cancelled(following).await else {
                return;
            };
            self.contents.clear_poison();
            self.give_up("doorward had an internal error; see its log".to_owned());
            tokio::time::sleep(cluster.timers.cache_restart).await;
        }
    }

    fn write(&self) -> RwLockWriteGuard<'_, Contents> {
        self.contents
            .write()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn is_exempt(&self, namespace: &str) -> bool {
        self.exempt_namespaces.iter().any(|name| name == namespace)
    }

    fn apply(&self, event: Event) {
        match event {
            Event::Put(object) => self.put(object),
            Event::Removed(object) => self.remove(object),
            Event::Current(until) => {
                let mut contents = self.write();
                contents.fresh_until = Some(until);
                if contents.fault.take().is_some() {
                    tracing::info!("the cache of {} is fresh again", self.kind.resource.plural);
                }
                self.warm.cancel();
            }
            Event::Broken(error) => self.broke(error),
        }
    }

    fn broke(&self, error: &ApiError) {
        if error.is_not_found() && self.kind.is_custom {
            self.ended.cancel();
            self.warm.cancel();
        } else if error.is_forbidden() {
            self.give_up(format!("doorward may not {}", error.action));
            self.warm.cancel();
        } else {
            self.give_up(error.to_string());
        }
    }

    fn give_up(&self, fault: String) {
        let mut contents = self.write();
        if contents.fault.is_none() {
            tracing::warn!("{fault}; each of those is looked up until their cache is fresh");
        }
        *contents = Contents {
            fault: Some(fault),
            ..Contents::default()
        };
    }

    /// What is unreadable or too large to keep is left to lookups. Only administrators write
    /// cluster-scoped objects, so those may have any size.
    fn put(&self, text: &RawValue) {
        let Ok(object) = self.fields.parse(text.get().as_bytes()) else {
            return drop(self.forget(text));
        };
        let [namespace, name, uid] = identity(&object);
        if self.is_exempt(namespace) {
            return;
        }
        for fact in &self.kind.facts {
            let read = self.needs.read(*fact, &object);
            let read = read.filter(|read| !self.kind.resource.is_namespaced || read.is_small());
            let mut contents = self.write();
            let store = contents.stores.entry(*fact).or_default();
            match read {
                Some(read) => store.put(namespace, name, uid, read),
                None => drop(store.remove(namespace, name)),
            }
        }
    }

    fn remove(&self, text: &RawValue) {
        let is_pod = self.kind.facts.contains(&FactType::of::<Pod>());
        if let Some(pod) = self.forget(text).filter(|_| is_pod)
            && !self.is_exempt(&pod.namespace)
            && self.departures.try_send(pod).is_err()
        {
            tracing::debug!("too many Pods are bound at once to look at each one's node labels");
        }
    }

    fn forget(&self, text: &RawValue) -> Option<Departure> {
        let object = fields_of(&[]).parse(text.get().as_bytes()).ok()?;
        let [namespace, name, uid] = identity(&object).map(str::to_owned);
        let mut contents = self.write();
        let stores = contents.stores.values_mut();
        let removed = stores.filter_map(|store| store.remove(&namespace, &name));
        Some(Departure {
            cached: typed(removed.collect()).pop(),
            namespace,
            name,
            uid,
        })
    }
}

fn identity<'a>(object: &'a Json) -> [&'a str; 3] {
    ["namespace", "name", "uid"].map(|field| object.at(&["metadata", field]).text())
}
