//! What a cluster serves.

use std::collections::BTreeMap;

use kube::api::ApiResource;
use kube::discovery::{self, ApiCapabilities, Discovery, Scope};
use kube::error::DiscoveryError;

use super::list::Collection;
use super::{ApiError, Cluster, Object, optional};
use crate::kinds::{Listed, Unserved};
use crate::object::metadata::uid_of;
use crate::object::names::api_group;

pub struct ServedResource {
    pub resource: ApiResource,
    pub is_namespaced: bool,
}

impl Cluster {
    /// Finds the resource in the preferred version, or else in the most stable one that has it.
    pub async fn served(
        &self,
        group: &str,
        resource: &str,
    ) -> Result<Option<ServedResource>, ApiError> {
        let discover = async {
            match discovery::group(&self.client, group).await {
                Err(kube::Error::Discovery(DiscoveryError::MissingApiGroup(_))) => Ok(Vec::new()),
                found => found
                    .map(|it| [it.recommended_resources(), it.resources_by_stability()].concat()),
            }
        };
        let all = self.call(&format!("discover {resource}"), discover).await?;
        let found = all.into_iter().find(|(it, _)| it.plural == resource);
        Ok(found.map(|(resource, traits)| ServedResource {
            resource,
            is_namespaced: traits.scope == Scope::Namespaced,
        }))
    }

    /// Returns the metadata of the very object that an owner reference in `namespace` names.
    pub async fn owner(
        &self,
        namespace: &str,
        reference: &Object,
    ) -> Result<Option<Object>, ApiError> {
        let [version, kind, name, uid] =
            ["apiVersion", "kind", "name", "uid"].map(|key| reference.get(key).text());
        let is_it = |(it, _): &(ApiResource, _)| it.group == api_group(version) && it.kind == kind;
        let Some((resource, traits)) = self.resources().await?.into_iter().find(is_it) else {
            return Ok(None);
        };
        let namespace = Some(namespace).filter(|_| traits.scope == Scope::Namespaced);
        let api = self.api((&resource.api_version, &resource.plural), namespace);
        Ok(optional(api.get_metadata(name).await)?.filter(|it| uid_of(it) == uid))
    }

    /// Returns every resource, each in its most stable version.
    pub async fn resources(&self) -> Result<Vec<(ApiResource, ApiCapabilities)>, ApiError> {
        let discovery = Discovery::new(self.client.clone()).run_aggregated();
        let discovery = self.call("discover resources", discovery).await?;
        let groups = discovery.groups();
        Ok(groups.flat_map(|it| it.resources_by_stability()).collect())
    }

    pub async fn unserved(&self, listed: &[Listed]) -> Result<Vec<Unserved>, ApiError> {
        if listed.is_empty() {
            return Ok(Vec::new());
        }
        let resources = self.resources().await?.into_iter();
        let names = Vec::from_iter(resources.map(|(it, _)| Collection::of(&it, None).resource));
        let names = Vec::from_iter(names.iter().map(String::as_str));
        Ok(listed.iter().filter_map(|it| it.unserved(&names)).collect())
    }

    /// Returns the versions of each API group.
    pub async fn served_versions(&self) -> Result<BTreeMap<String, Vec<String>>, ApiError> {
        let list = self.call("list API groups", self.client.list_api_groups());
        let groups = list.await?.groups.into_iter().map(|group| {
            let versions = group.versions.into_iter().map(|it| it.version);
            (group.name, versions.collect())
        });
        Ok(groups.collect())
    }
}
