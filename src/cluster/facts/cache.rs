//! One kind's store, which a watch keeps current. It answers only while that is known to work.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, PoisonError, RwLock, RwLockWriteGuard};

use futures::FutureExt;
use serde_json::value::RawValue;
use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::resource::CachedKind;
use super::store::Store;
use crate::cluster::watch::Event;
use crate::cluster::{ApiError, Cluster};
use crate::diagnosis::CacheState;
use crate::object::json::Json;
use crate::object::selection::Selection;
use crate::policy::Policy;
use crate::rules::facts::Departure;
use crate::rules::summary::{SUMMARY_FIELDS, Summary};
use crate::rules::{Cached, Needs};

/// Its watch ends when it is dropped.
pub struct Cache {
    filler: Arc<Filler>,
    _task: AbortOnDropHandle<()>,
}

struct Filler {
    kind: CachedKind,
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
    store: Store,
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

    /// None unless it is fresh.
    pub fn read<T>(&self, read: impl FnOnce(&Store) -> Option<T>) -> Option<T> {
        let contents = self.filler.contents.read().ok()?;
        contents.is_fresh().then(|| read(&contents.store))?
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
        own.needs.of(kind.role).eq(policy.needs.of(kind.role))
            && (!kind.is_workload() || own.exempt_namespaces == policy.exempt_namespaces)
    }

    pub fn state(&self) -> CacheState {
        let contents = (self.filler.contents.read()).unwrap_or_else(PoisonError::into_inner);
        CacheState {
            resource: self.kind().collection(None).resource,
            fresh: contents.is_fresh(),
            fault: contents.fault.clone(),
        }
    }
}

impl Filler {
    async fn run(self: Arc<Self>, cluster: Cluster) {
        let (collection, apply) = (self.kind.collection(None), |event: Event| self.apply(event));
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

    /// What is unreadable or too large to keep is left to lookups.
    fn put(&self, text: &RawValue) {
        let Ok(object) = SUMMARY_FIELDS.parse(text.get().as_bytes()) else {
            return drop(self.forget(text));
        };
        let [namespace, name, uid] = identity(&object);
        if self.is_exempt(namespace) {
            return;
        }
        let summary = self.needs.narrow(self.kind.role, Summary::of(&object));
        match self.kind.is_workload() && !summary.is_small() {
            true => drop(self.write().store.remove(namespace, name)),
            false => self.write().store.put(namespace, name, uid, summary),
        }
    }

    fn remove(&self, text: &RawValue) {
        let is_pod = self.kind.role == Cached::UnboundPods;
        if let Some(pod) = self.forget(text).filter(|_| is_pod)
            && !self.is_exempt(&pod.namespace)
            && self.departures.try_send(pod).is_err()
        {
            tracing::debug!("too many Pods are bound at once to look at each one's node labels");
        }
    }

    fn forget(&self, text: &RawValue) -> Option<Departure> {
        let fields = Selection::of(&["metadata.namespace", "metadata.name", "metadata.uid"]);
        let object = fields.parse(text.get().as_bytes()).ok()?;
        let [namespace, name, uid] = identity(&object).map(str::to_owned);
        Some(Departure {
            summary: self.write().store.remove(&namespace, &name),
            namespace,
            name,
            uid,
        })
    }
}

fn identity<'a>(object: &'a Json) -> [&'a str; 3] {
    ["namespace", "name", "uid"].map(|field| object.at(&["metadata", field]).text())
}
