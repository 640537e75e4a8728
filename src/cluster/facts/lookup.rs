//! Reads one object from the API server, for a question that the caches could not answer.

use std::collections::HashSet;
use std::sync::Arc;

use kube::Api;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, ListParams};
use kube::discovery::{self, Scope};
use tokio::sync::Semaphore;

use super::memo::Memo;
use super::resource::{Trimmed, WatchedKind};
use super::volumes;
use crate::cluster::{ApiError, Cluster};
use crate::kinds::AutoscalerKind;
use crate::object::json::Json;
use crate::object::names::{is_dns_label, is_dns_subdomain};
use crate::rules::facts::{Answer, Unavailable};
use crate::rules::summary::{OwnerRef, Summary};
use crate::rules::volumes::{VolumeNames, Volumes};

/// So that a burst of misses is no burden to an API server that is already slow.
const MAX_IN_FLIGHT: usize = 32;
/// A question that owns its strings.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Lookup {
    Namespace(String),
    Node(String),
    Pod {
        namespace: String,
        name: String,
        uid: String,
    },
    Owner {
        namespace: String,
        owner: OwnerRef,
    },
    StatefulSet {
        namespace: String,
        name: String,
    },
    Volumes {
        namespace: String,
        names: String,
    },
    StorageClass(String),
    DefaultStorageClass,
    StorageClasses,
    UserOfClaim {
        namespace: String,
        claim: String,
    },
    Autoscaler {
        kind: Box<AutoscalerKind>,
        namespace: String,
        name: String,
    },
}

pub struct Lookups {
    cluster: Cluster,
    /// Otherwise only owners are, whose UID makes even "not found" a lasting fact.
    remembers_all: bool,
    answers: Memo<Lookup, Answer>,
    /// Each with whether it is namespaced.
    kinds: Memo<GroupVersionKind, Option<(ApiResource, bool)>>,
    /// These two are by namespace.
    claims: Memo<String, Arc<Vec<(String, Volumes)>>>,
    used_claims: Memo<String, Arc<HashSet<String>>>,
    in_flight: Semaphore,
}

impl Lookups {
    pub fn new(cluster: Cluster, remembers_all: bool) -> Self {
        Self {
            cluster,
            remembers_all,
            answers: Memo::new(),
            kinds: Memo::new(),
            claims: Memo::new(),
            used_claims: Memo::new(),
            in_flight: Semaphore::new(MAX_IN_FLIGHT),
        }
    }

    pub async fn look_up(&self, lookup: &Lookup) -> Answer {
        let fetch = async {
            let _turn = self.in_flight.acquire().await;
            match self.fetch(lookup).await {
                Ok(found) => Ok(Ok(found.map(Arc::new))),
                Err(error) if error.is_not_found() => Ok(Ok(None)),
                Err(error) if error.is_forbidden() => Ok(Err(Unavailable::Forbidden {
                    resource: error.action,
                })),
                Err(error) => Err(Unavailable::Failed(error.reason)),
            }
        };
        match self.remembers_all || matches!(lookup, Lookup::Owner { .. }) {
            true => self.answers.get(lookup, fetch).await?,
            false => fetch.await?,
        }
    }

    async fn fetch(&self, lookup: &Lookup) -> Result<Option<Summary>, ApiError> {
        match lookup {
            Lookup::Namespace(name) => {
                self.get::<true>(&WatchedKind::namespace().0, "", name, "")
                    .await
            }
            Lookup::Node(name) => self.get::<true>(&WatchedKind::node().0, "", name, "").await,
            Lookup::Pod {
                namespace,
                name,
                uid,
            } => {
                self.get::<true>(&WatchedKind::pod().0, namespace, name, uid)
                    .await
            }
            Lookup::StorageClass(name) => {
                self.get::<false>(&WatchedKind::storage_class().0, "", name, "")
                    .await
            }
            Lookup::StatefulSet { namespace, name } => {
                let kind =
                    ApiResource::from_gvk(&GroupVersionKind::gvk("apps", "v1", "StatefulSet"));
                self.get::<false>(&kind, namespace, name, "").await
            }
            Lookup::Owner { namespace, owner } => match self.discover(owner).await? {
                Some((kind, is_namespaced)) if !owner.uid.is_empty() => {
                    let namespace = if is_namespaced { namespace } else { "" };
                    let mut found = self
                        .get::<false>(&kind, namespace, &owner.name, &owner.uid)
                        .await?;
                    found
                        .iter_mut()
                        .for_each(|summary| summary.annotation_keys = Vec::new());
                    Ok(found)
                }
                _ => Ok(None),
            },
            Lookup::Autoscaler {
                kind,
                namespace,
                name,
            } => self.autoscaler(kind, namespace, name).await,
            Lookup::Volumes { namespace, names } => {
                let all = self
                    .listed(
                        &self.claims,
                        namespace,
                        volumes::claims(&self.cluster, namespace),
                    )
                    .await?;
                let volumes = VolumeNames::new(names).among(&*all).map(Box::new);
                Ok(volumes.is_some().then(|| Summary {
                    volumes,
                    ..Summary::default()
                }))
            }
            Lookup::UserOfClaim { namespace, claim } => {
                let used = self
                    .listed(
                        &self.used_claims,
                        namespace,
                        volumes::in_use(&self.cluster, namespace),
                    )
                    .await?;
                Ok(used.contains(claim).then(Summary::default))
            }
            Lookup::DefaultStorageClass => {
                let all = self.storage_classes().await?.map(Box::new);
                Ok(Summary::default_class(all).map(|class| *class))
            }
            Lookup::StorageClasses => {
                let storage_classes = self
                    .storage_classes()
                    .await?
                    .flat_map(|class| class.storage_classes)
                    .collect();
                Ok(Some(Summary {
                    storage_classes,
                    ..Summary::default()
                }))
            }
        }
    }

    /// One review may ask about several claims of a namespace at once, and `audit` about each in turn.
    async fn listed<T>(
        &self,
        memo: &Memo<String, Arc<T>>,
        namespace: &String,
        list: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<Arc<T>, ApiError> {
        let list = async { list.await.map(Arc::new) };
        let listed = memo.get(namespace, list).await;
        if !self.remembers_all {
            memo.forget(namespace);
        }
        listed
    }

    async fn storage_classes(&self) -> Result<impl Iterator<Item = Summary>, ApiError> {
        let api = Api::<Trimmed<false>>::all_with(
            self.cluster.client.clone(),
            &WatchedKind::storage_class().0,
        );
        let all = self
            .cluster
            .call("storageclasses", api.list(&ListParams::default()))
            .await?;
        Ok(all.into_iter().map(|class| class.summary))
    }

    async fn autoscaler(
        &self,
        kind: &AutoscalerKind,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Summary>, ApiError> {
        let resource = ApiResource::from_gvk_with_plural(
            &GroupVersionKind::gvk(&kind.group, &kind.version, &kind.kind),
            &kind.resource,
        );
        let api = Api::<DynamicObject>::namespaced_with(
            self.cluster.client.clone(),
            namespace,
            &resource,
        );
        let action = format!("{}.{}", &*kind.resource, &*kind.group);
        let all = self
            .cluster
            .call(&action, api.list(&ListParams::default()))
            .await?;
        let mut all = all
            .into_iter()
            .map(|autoscaler| Json::from(autoscaler.data));
        Ok(all
            .any(|autoscaler| kind.target_of(&autoscaler) == name)
            .then(Summary::default))
    }

    /// An empty `uid` matches any.
    async fn get<const METADATA_ONLY: bool>(
        &self,
        kind: &ApiResource,
        namespace: &str,
        name: &str,
        uid: &str,
    ) -> Result<Option<Summary>, ApiError> {
        // An owner's name is anybody's text, and a malformed URL would pass for an outage.
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.:@".contains(&byte);
        if matches!(name, "" | "." | "..") || name.len() > 253 || !name.bytes().all(is_plain) {
            return Ok(None);
        }
        let client = self.cluster.client.clone();
        let api: Api<Trimmed<METADATA_ONLY>> = match namespace {
            "" => Api::all_with(client, kind),
            namespace => Api::namespaced_with(client, namespace, kind),
        };
        let resource = [kind.plural.as_str(), &kind.group].join(".");
        let found = self
            .cluster
            .call(resource.trim_end_matches('.'), api.get(name))
            .await?;
        Ok((uid.is_empty() || found.metadata.uid.as_deref() == Some(uid)).then_some(found.summary))
    }

    /// An owner reference is anybody's text, and ends up in a URL.
    async fn discover(&self, owner: &OwnerRef) -> Result<Option<(ApiResource, bool)>, ApiError> {
        let (group, version) = owner
            .api_version
            .split_once('/')
            .unwrap_or(("", &owner.api_version));
        if !is_dns_label(version) || !group.is_empty() && !is_dns_subdomain(group) {
            return Ok(None);
        }
        let kind = GroupVersionKind::gvk(group, version, &owner.kind);
        let discover = async {
            match discovery::pinned_kind(&self.cluster.client, &kind).await {
                Ok((resource, traits)) => Ok(Some((resource, traits.scope == Scope::Namespaced))),
                Err(kube::Error::Discovery(_)) => Ok(None),
                Err(error) => Err(error),
            }
        };
        self.kinds
            .get(&kind, self.cluster.call("API discovery", discover))
            .await
    }
}
