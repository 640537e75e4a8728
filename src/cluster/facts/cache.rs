//! One kind's store, cached current by a watch.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};
use std::time::Duration;

use futures::StreamExt;
use kube::runtime::watcher::{Config, Event};
use kube::{Api, ResourceExt};
use tokio_util::sync::CancellationToken;

use super::resource::{Trimmed, WatchedKind};
use super::store::Store;
use crate::cluster::Cluster;
use crate::cluster::watch::{follow, status_of};
use crate::policy::Policy;
use crate::rules::Cached;

/// After this, a listing goes on in the background and lookups fill the gap.
const LONGEST_LISTING: Duration = Duration::from_secs(20);
const FORBIDDEN_PAUSE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Cache {
    store: RwLock<Store>,
    /// The first listing is done, or has failed.
    settled: CancellationToken,
    ended: AtomicBool,
}

impl Cache {
    pub fn read(&self) -> RwLockReadGuard<'_, Store> {
        self.store.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn settled(&self) {
        let _in_time = tokio::time::timeout(LONGEST_LISTING, self.settled.cancelled()).await;
    }

    pub fn has_ended(&self) -> bool {
        self.ended.load(Ordering::Relaxed)
    }

    /// Runs until the kind is no longer served.
    pub async fn fill(
        self: Arc<Self>,
        cluster: Cluster,
        kind: WatchedKind,
        cached: Cached,
        policy: Arc<Policy>,
    ) {
        let metadata_page = Config::default().page_size(500);
        match cached {
            Cached::Owners | Cached::StorageClasses => {
                self.follow::<false>(
                    cluster,
                    &kind,
                    Config::default().page_size(200),
                    cached,
                    &policy,
                )
                .await
            }
            Cached::UnboundPods => {
                self.follow::<true>(
                    cluster,
                    &kind,
                    metadata_page.fields("spec.nodeName="),
                    cached,
                    &policy,
                )
                .await
            }
            Cached::Namespaces | Cached::Nodes => {
                self.follow::<true>(cluster, &kind, metadata_page, cached, &policy)
                    .await
            }
        }
        self.ended.store(true, Ordering::Relaxed);
        self.settled.cancel();
    }

    async fn follow<const METADATA_ONLY: bool>(
        &self,
        cluster: Cluster,
        kind: &WatchedKind,
        config: Config,
        cached: Cached,
        policy: &Policy,
    ) {
        let api = Api::<Trimmed<METADATA_ONLY>>::all_with(cluster.client, &kind.0);
        let mut events = follow(api.clone(), config.clone()).boxed();
        let mut is_forbidden = false;
        while let Some(event) = events.next().await {
            let error = match event {
                Ok(event) => {
                    self.apply(event, cached, policy);
                    continue;
                }
                Err(error) => error,
            };
            self.settled.cancel();
            let resource = &kind.0.plural;
            match status_of(&error) {
                Some(404) => return,
                Some(403) => {
                    // A cache that nothing updates would answer wrongly for ever.
                    *self.store.write().unwrap_or_else(PoisonError::into_inner) = Store::default();
                    if !std::mem::replace(&mut is_forbidden, true) {
                        tracing::warn!(
                            "doorward may not list and watch {resource}; it will try to look each one up"
                        );
                    }
                    // A new watcher, since the old one would resume without listing again.
                    tokio::time::sleep(FORBIDDEN_PAUSE).await;
                    events = follow(api.clone(), config.clone()).boxed();
                }
                _ => tracing::debug!(%error, "the watch of {resource} broke"),
            }
        }
    }

    fn apply<const METADATA_ONLY: bool>(
        &self,
        event: Event<Trimmed<METADATA_ONLY>>,
        cached: Cached,
        policy: &Policy,
    ) {
        let mut store = self.store.write().unwrap_or_else(PoisonError::into_inner);
        match event {
            Event::Init => store.begin_listing(),
            Event::InitDone => {
                store.end_listing();
                self.settled.cancel();
            }
            Event::Delete(object) => {
                store.remove(&object.namespace().unwrap_or_default(), &object.name_any())
            }
            Event::Apply(Trimmed { metadata, summary })
            | Event::InitApply(Trimmed { metadata, summary }) => {
                let [namespace, name, uid] = [metadata.namespace, metadata.name, metadata.uid]
                    .map(Option::unwrap_or_default);
                if !policy.exempts_namespace(&namespace) {
                    store.put(
                        &namespace,
                        &name,
                        &uid,
                        policy.needs.narrow(cached, summary),
                    );
                }
            }
        }
    }
}
