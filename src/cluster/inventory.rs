//! What a cluster holds, a page at a time.

use k8s_openapi::api::core::v1::Namespace;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, ListParams};
use kube::core::Request;
use kube::{Api, Resource};

use super::{ApiError, Cluster};

const PAGE_SIZE: u32 = 250;

/// A kind that the cluster serves.
pub struct Served {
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

    /// In the first version that serves it, the preferred one first.
    pub async fn served(
        &self,
        group: &str,
        kind: &str,
        resource: &str,
    ) -> Result<Option<Served>, ApiError> {
        let discover = async {
            if group.is_empty() {
                return Ok(Some(("v1".to_owned(), true)));
            }
            let groups = self.client.list_api_groups().await?.groups;
            let Some(found) = groups.into_iter().find(|found| found.name == group) else {
                return Ok(None);
            };
            for version in found.preferred_version.into_iter().chain(found.versions) {
                let served = self
                    .client
                    .list_api_group_resources(&version.group_version)
                    .await?
                    .resources;
                if let Some(served) = served.iter().find(|served| served.name == resource) {
                    return Ok(Some((version.version, served.namespaced)));
                }
            }
            Ok(None)
        };
        let found = self.call(&format!("discover {resource}"), discover).await?;
        Ok(found.map(|(version, is_namespaced)| Served {
            resource: ApiResource::from_gvk_with_plural(
                &GroupVersionKind::gvk(group, &version, kind),
                resource,
            ),
            is_namespaced,
        }))
    }

    /// One page of the list, as JSON. `token` is the `metadata.continue` of the page before.
    pub async fn page(
        &self,
        kind: &Served,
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
