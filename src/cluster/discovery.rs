//! What a cluster serves.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Namespace;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIGroup;
use kube::Api;
use kube::api::ApiResource;
use kube::discovery::{self, Discovery, Scope};
use kube::error::DiscoveryError;

use super::list::Collection;
use super::{ApiError, Cluster};
use crate::kinds::{Listed, Unserved};

/// A kind that the cluster serves.
pub struct ServedResource {
    resource: ApiResource,
    pub is_namespaced: bool,
}

impl ServedResource {
    pub fn kind(&self) -> &str {
        &self.resource.kind
    }

    pub fn collection(&self, namespace: Option<&str>) -> Collection {
        Collection::of(&self.resource, namespace)
    }
}

impl Cluster {
    pub async fn has_namespace(&self, name: &str) -> Result<bool, ApiError> {
        let api = Api::<Namespace>::all(self.client.clone());
        Ok(self
            .call(
                &format!("get the namespace {name}"),
                api.get_metadata_opt(name),
            )
            .await?
            .is_some())
    }

    /// In the preferred version, or else in the most stable one that has it.
    pub async fn served(
        &self,
        group: &str,
        resource: &str,
    ) -> Result<Option<ServedResource>, ApiError> {
        let discover = async {
            match discovery::group(&self.client, group).await {
                Err(kube::Error::Discovery(DiscoveryError::MissingApiGroup(_))) => Ok(None),
                found => found.map(Some),
            }
        };
        let group = self.call(&format!("discover {resource}"), discover).await?;
        let mut resources = group
            .iter()
            .flat_map(|group| {
                [
                    group.recommended_resources(),
                    group.resources_by_stability(),
                ]
            })
            .flatten();
        let found = resources.find(|(served, _)| served.plural == resource);
        Ok(found.map(|(resource, traits)| ServedResource {
            resource,
            is_namespaced: traits.scope == Scope::Namespaced,
        }))
    }

    pub async fn unserved(&self, listed: &[Listed]) -> Result<Vec<Unserved>, ApiError> {
        if listed.is_empty() {
            return Ok(Vec::new());
        }
        let discovery = Discovery::new(self.client.clone()).run_aggregated();
        let discovery = self.call("discover resources", discovery).await?;
        let resources = discovery
            .groups()
            .flat_map(|group| group.resources_by_stability());
        let names =
            Vec::from_iter(resources.map(|(served, _)| Collection::of(&served, None).resource));
        let names = Vec::from_iter(names.iter().map(String::as_str));
        Ok(listed.iter().filter_map(|it| it.unserved(&names)).collect())
    }

    /// The versions of each API group.
    pub async fn served_versions(&self) -> Result<BTreeMap<String, Vec<String>>, ApiError> {
        let list = self
            .call("list API groups", self.client.list_api_groups())
            .await?;
        let versions = |group: APIGroup| {
            (
                group.name,
                group.versions.into_iter().map(|v| v.version).collect(),
            )
        };
        Ok(list.groups.into_iter().map(versions).collect())
    }
}
