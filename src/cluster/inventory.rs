//! What a cluster holds, a page at a time.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Namespace;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIGroup;
use kube::api::{ApiResource, DynamicObject, ListParams};
use kube::core::Request;
use kube::discovery::{self, Scope};
use kube::error::DiscoveryError;
use kube::{Api, Resource};

use super::{ApiError, Cluster};

const PAGE_SIZE: u32 = 250;

/// A kind that the cluster serves.
pub struct ServedResource {
    resource: ApiResource,
    pub is_namespaced: bool,
}

impl Cluster {
    pub async fn has_namespace(&self, name: &str) -> Result<bool, ApiError> {
        let api = Api::<Namespace>::all(self.client.clone());
        Ok(self
            .call("get namespaces", api.get_metadata_opt(name))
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

    /// One page of the list, as JSON. `token` is the `metadata.continue` of the page before.
    pub async fn page(
        &self,
        kind: &ServedResource,
        namespace: Option<&str>,
        metadata_only: bool,
        token: &str,
    ) -> Result<String, ApiError> {
        let mut params = ListParams::default().limit(PAGE_SIZE);
        params.continue_token = (!token.is_empty()).then(|| token.to_owned());
        let list = async {
            let request = Request::new(DynamicObject::url_path(&kind.resource, namespace));
            let request = if metadata_only {
                request.list_metadata(&params)
            } else {
                request.list(&params)
            };
            self.client
                .request_text(request.map_err(kube::Error::BuildRequest)?)
                .await
        };
        let scope = namespace
            .map(|namespace| format!(" in {namespace}"))
            .unwrap_or_default();
        self.call(&format!("list {}{scope}", kind.resource.plural), list)
            .await
    }
}
