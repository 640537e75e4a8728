//! Reads one object from the API server, for a question that the caches could not answer.

use std::collections::HashSet;
use std::sync::Arc;

use http_body_util::BodyExt;
use kube::Api;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, ListParams};
use kube::discovery::{self, Scope};
use tokio::sync::Semaphore;

use super::memo::Memo;
use super::resource::CachedKind;
use super::volumes;
use crate::cluster::list::Collection;
use crate::cluster::{ApiError, Cluster};
use crate::kinds::AutoscalerKind;
use crate::object::json::Json;
use crate::object::names::{is_dns_label, is_dns_subdomain};
use crate::rules::facts::{Answer, Unavailable};
use crate::rules::summary::{OwnerRef, SUMMARY_FIELDS, Summary};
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

impl Lookup {
    /// The kind that it reads, and which objects of that.
    pub fn subject(&self) -> (String, String) {
        let (kind, namespace, name) = match self {
            Self::Namespace(name) => ("Namespace", "", &**name),
            Self::Node(name) => ("Node", "", &**name),
            Self::Pod {
                namespace, name, ..
            } => ("Pod", &**namespace, &**name),
            Self::Owner { namespace, owner } => (&*owner.kind, &**namespace, &*owner.name),
            Self::StatefulSet { namespace, name } => ("StatefulSet", &**namespace, &**name),
            Self::StorageClass(name) => ("StorageClass", "", &**name),
            Self::DefaultStorageClass | Self::StorageClasses => ("StorageClass", "", "*"),
            Self::Volumes { namespace, .. } => ("PersistentVolumeClaim", &**namespace, "*"),
            Self::UserOfClaim { namespace, .. } => ("Pod", &**namespace, "*"),
            Self::Autoscaler {
                kind, namespace, ..
            } => (&*kind.kind, &**namespace, "*"),
        };
        let path = format!("{namespace}/{name}");
        (
            kind.to_owned(),
            format!("{kind} {}", path.trim_start_matches('/')),
        )
    }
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
                // A command has tried again already, and must not wait as long for each object.
                Err(error) if self.remembers_all => Ok(Err(Unavailable::Failed(error.reason))),
                Err(error) => Err(Unavailable::Failed(error.reason)),
            }
        };
        if !self.remembers_all && !matches!(lookup, Lookup::Owner { .. }) {
            return fetch.await?;
        }
        let answer = self.answers.get(lookup, fetch).await?;
        if matches!(&answer, Ok(Some(summary)) if !summary.is_small()) {
            self.answers.forget(lookup);
        }
        answer
    }

    async fn fetch(&self, lookup: &Lookup) -> Result<Option<Summary>, ApiError> {
        let one_of = |kind: CachedKind, name| self.get(kind.collection(None), name, "");
        match lookup {
            Lookup::Namespace(name) => one_of(CachedKind::namespace(), name).await,
            Lookup::Node(name) => one_of(CachedKind::node(), name).await,
            Lookup::StorageClass(name) => one_of(CachedKind::storage_class(), name).await,
            Lookup::Pod {
                namespace,
                name,
                uid,
            } => {
                self.get(CachedKind::pod().collection(scope(namespace)), name, uid)
                    .await
            }
            Lookup::StatefulSet { namespace, name } => {
                let kind =
                    ApiResource::from_gvk(&GroupVersionKind::gvk("apps", "v1", "StatefulSet"));
                self.get(Collection::of(&kind, scope(namespace)), name, "")
                    .await
            }
            Lookup::Owner { namespace, owner } => match self.discover(owner).await? {
                Some((kind, is_namespaced)) if !owner.uid.is_empty() => {
                    let all = Collection::of(&kind, scope(namespace).filter(|_| is_namespaced));
                    let mut found = self.get(all, &owner.name, &owner.uid).await?;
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
        let collection = CachedKind::storage_class().collection(None);
        let (mut pages, mut all) = (
            self.cluster.pages(&collection, "storageclasses"),
            Vec::new(),
        );
        while let Some(page) = pages.next().await? {
            let classes = page
                .iter()
                .map(|text| SUMMARY_FIELDS.parse(text.get().as_bytes()));
            all.extend(classes.flatten().map(|class| Summary::of(&class)));
        }
        Ok(all.into_iter())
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
    async fn get(
        &self,
        among: Collection,
        name: &str,
        uid: &str,
    ) -> Result<Option<Summary>, ApiError> {
        // An owner's name is anybody's text, and a malformed URL would pass for an outage.
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.:@".contains(&byte);
        if matches!(name, "" | "." | "..") || name.len() > 253 || !name.bytes().all(is_plain) {
            return Ok(None);
        }
        let get = async {
            let body = self.cluster.open(among.get(name)).await?;
            let text = body.collect().await?.to_bytes();
            let object = SUMMARY_FIELDS
                .parse(&text)
                .map_err(kube::Error::SerdeError)?;
            let is_it = uid.is_empty() || object.at(&["metadata", "uid"]).text() == uid;
            Ok(is_it.then(|| Summary::of(&object)))
        };
        self.cluster.call(&among.resource, get).await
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

/// A manifest may name no namespace.
fn scope(namespace: &str) -> Option<&str> {
    Some(namespace).filter(|namespace| !namespace.is_empty())
}
