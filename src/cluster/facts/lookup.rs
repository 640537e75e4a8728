//! Reads from the API server, for a query that the caches could not answer.

use std::sync::Arc;

use http_body_util::BodyExt;
use kube::api::{ApiResource, GroupVersionKind};
use kube::discovery::{self, ApiCapabilities, Scope};
use tokio::sync::Semaphore;

use super::memo::Memo;
use super::resource::{collection_of, fields_of};
use crate::cluster::{ApiError, Cluster};
use crate::object::names::{group_and_version, is_dns_label, is_dns_subdomain};
use crate::rules::facts::{Answer, FactList, Query, ResourceRef, Unavailable};

/// A burst of misses must be no burden to an API server that is already slow.
const MAX_IN_FLIGHT: usize = 32;

pub struct Lookups {
    cluster: Cluster,
    /// A server remembers only owners, whose UID makes even "not found" a lasting fact.
    remembers_all: bool,
    answers: Memo<Query, Answer>,
    discovered: Memo<ResourceRef, Option<ResourceRef>>,
    served: Memo<(), Arc<[ResourceRef]>>,
    in_flight: Semaphore,
}

impl Lookups {
    pub fn new(cluster: Cluster, remembers_all: bool) -> Self {
        Self {
            cluster,
            remembers_all,
            answers: Memo::new(),
            discovered: Memo::new(),
            served: Memo::new(),
            in_flight: Semaphore::new(MAX_IN_FLIGHT),
        }
    }

    pub async fn look_up(&self, query: &Query) -> Answer {
        let fetch = async {
            let _turn = self.in_flight.acquire().await;
            match self.fetch(query).await {
                Ok(found) => Ok(Ok(found)),
                Err(error) if error.is_not_found() => Ok(Ok(Vec::new())),
                Err(error) if error.is_forbidden() => Ok(Err(Unavailable::Forbidden {
                    resource: error.action,
                })),
                // A command has tried again already, and must not wait as long for each object.
                Err(error) if self.remembers_all => Ok(Err(Unavailable::Failed(error.reason))),
                Err(error) => Err(Unavailable::Failed(error.reason)),
            }
        };
        if !self.remembers_all && !is_for_owner(query) {
            return fetch.await?;
        }
        let answer = self.answers.get(query, fetch).await?;
        if query.name.is_some() && answer.iter().flatten().any(|fact| !fact.is_small()) {
            self.answers.forget(query);
        }
        answer
    }

    async fn fetch(&self, query: &Query) -> Result<FactList, ApiError> {
        let resource = match is_for_owner(query) {
            true => self.discover(&query.resource).await?,
            false if query.resource.is_of_any_version() => self.served(&query.resource).await?,
            false => Some(query.resource.clone()),
        };
        let Some(resource) = resource.filter(|resource| can_exist(query, resource)) else {
            return Ok(Vec::new());
        };
        let namespace = Some(&*query.namespace).filter(|_| resource.is_namespaced);
        let all = collection_of(&resource, namespace, &[query.fact]).with_labels(query.fact.labels);
        let fields = fields_of(&[query.fact]);
        let read = |text: &[u8]| -> kube::Result<_> {
            let object = fields.parse(text).map_err(kube::Error::SerdeError)?;
            let uid = object.at(&["metadata", "uid"]).text();
            let is_meant = query.uid.as_ref().is_none_or(|meant| meant == uid);
            Ok((query.fact.read)(&object, &|_| true).filter(|_| is_meant))
        };
        if let Some(name) = &query.name {
            let get = async {
                let body = self.cluster.open(all.get(name)).await?;
                read(&body.collect().await?.to_bytes()).map(Vec::from_iter)
            };
            return self.cluster.call(&all.resource, get).await;
        }
        let (mut pages, mut found) = (self.cluster.pages(&all, &all.resource), Vec::new());
        while let Some(page) = pages.next().await? {
            for text in page {
                let fact = read(text.get().as_bytes());
                found.extend(fact.map_err(|error| ApiError::new(&all.resource, error))?);
            }
        }
        Ok(found)
    }

    /// One discovery serves all the kinds of a policy, most of which no cluster has.
    async fn served(&self, wanted: &ResourceRef) -> Result<Option<ResourceRef>, ApiError> {
        let discover = async {
            let all = self.cluster.resources().await?.into_iter();
            Ok(Arc::from_iter(
                all.map(|(found, traits)| reference(&found, &traits)),
            ))
        };
        let all = self.served.get(&(), discover).await?;
        let found = all
            .iter()
            .find(|it| it.plural == wanted.plural && it.group() == wanted.group());
        Ok(found.map(|found| ResourceRef {
            is_namespaced: found.is_namespaced && wanted.is_namespaced,
            ..found.clone()
        }))
    }

    /// An owner reference is anybody's text, and ends up in a URL.
    async fn discover(&self, owner: &ResourceRef) -> Result<Option<ResourceRef>, ApiError> {
        let (group, version) = group_and_version(&owner.api_version);
        if !is_dns_label(version) || !group.is_empty() && !is_dns_subdomain(group) {
            return Ok(None);
        }
        let kind = GroupVersionKind::gvk(group, version, &owner.kind);
        let discover = async {
            match discovery::pinned_kind(&self.cluster.client, &kind).await {
                Ok((found, traits)) => Ok(Some(reference(&found, &traits))),
                Err(kube::Error::Discovery(_)) => Ok(None),
                Err(error) => Err(error),
            }
        };
        let discover = self.cluster.call("API discovery", discover);
        self.discovered.get(owner, discover).await
    }
}

fn reference(resource: &ApiResource, traits: &ApiCapabilities) -> ResourceRef {
    ResourceRef {
        is_namespaced: traits.scope == Scope::Namespaced,
        ..ResourceRef::named(&resource.api_version, &resource.kind, &resource.plural)
    }
}

/// An owner reference gives only a kind, and no plural.
pub fn is_for_owner(query: &Query) -> bool {
    query.resource.plural.is_empty()
}

/// A name may be anybody's text, and a malformed URL would pass for an outage.
fn can_exist(query: &Query, resource: &ResourceRef) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.:@".contains(&byte);
    let is_name = |name: &str| {
        !matches!(name, "" | "." | "..") && name.len() <= 253 && name.bytes().all(is_plain)
    };
    query.name.as_deref().is_none_or(is_name)
        && query.uid.as_deref() != Some("")
        && (!resource.is_namespaced || is_dns_label(&query.namespace))
}
