//! Reads and writes the objects of one resource through `kube::Api`.
//!
//! The objects stay untyped. So a field that k8s-openapi does not know survives a round trip, and
//! the binary holds no code to parse a whole Pod.

use kube::Api;
use kube::api::{
    ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ListParams, Patch, PatchParams,
    PostParams,
};
use serde::Serialize;
use serde_json::{Value, json};

use super::list::Collection;
use super::{ApiError, Cluster};
use crate::object::json::Json;
use crate::object::names::group_and_version;

pub type Object = Json<'static>;
/// An API version and a resource's plural name, such as `("apps/v1", "statefulsets")`.
pub type ResourceName<'a> = (&'a str, &'a str);

pub const PODS: ResourceName = ("v1", "pods");
pub const CLAIMS: ResourceName = ("v1", "persistentvolumeclaims");
pub const VOLUMES: ResourceName = ("v1", "persistentvolumes");
pub const CLASSES: ResourceName = ("storage.k8s.io/v1", "storageclasses");
pub const NAMESPACES: ResourceName = ("v1", "namespaces");

/// A `kube::Api` whose calls have the cluster's timeout, and whose errors name the right they need.
pub struct ObjectApi<'a> {
    cluster: &'a Cluster,
    api: Api<DynamicObject>,
    pub collection: Collection,
    /// The end of an error's action, such as "pods in shop".
    subject: String,
    params: PatchParams,
}

impl Cluster {
    /// A cluster-scoped resource takes no namespace.
    pub fn api(&self, (version, plural): ResourceName, namespace: Option<&str>) -> ObjectApi<'_> {
        let (group, version) = group_and_version(version);
        let kind = GroupVersionKind::gvk(group, version, "");
        let (resource, client) = (
            ApiResource::from_gvk_with_plural(&kind, plural),
            self.client.clone(),
        );
        ObjectApi {
            cluster: self,
            api: match namespace {
                Some(namespace) => Api::namespaced_with(client, namespace, &resource),
                None => Api::all_with(client, &resource),
            },
            collection: Collection::of(&resource, namespace),
            subject: namespace.map_or(plural.to_owned(), |name| format!("{plural} in {name}")),
            params: PatchParams::default(),
        }
    }
}

impl ObjectApi<'_> {
    pub fn writing_as(mut self, field_manager: &str, dry_run: bool) -> Self {
        self.params.field_manager = Some(field_manager.to_owned());
        self.params.dry_run = dry_run;
        self
    }

    /// Errors name the objects by `subject`, in place of their resource and namespace.
    pub fn described_as(self, subject: String) -> Self {
        Self { subject, ..self }
    }

    pub async fn get(&self, name: &str) -> Result<Object, ApiError> {
        self.call("get", self.api.get(name)).await
    }

    pub async fn get_metadata(&self, name: &str) -> Result<Object, ApiError> {
        self.call("get", self.api.get_metadata(name)).await
    }

    /// Returns the first page of the objects that `params` select.
    pub async fn select(&self, params: &ListParams) -> Result<Vec<Object>, ApiError> {
        let list = self.call("list", self.api.list(params)).await?;
        Ok(list.get("items").items().to_vec())
    }

    pub async fn list(&self) -> Result<Vec<Object>, ApiError> {
        self.list_as(Some).await
    }

    pub async fn list_metadata(&self) -> Result<Vec<Object>, ApiError> {
        let collection = self.collection.clone().metadata_only(true);
        self.pages(&collection, Some).await
    }

    /// Keeps only what `pick` makes of each object, so that a long list takes little memory.
    pub async fn list_as<T>(
        &self,
        pick: impl FnMut(Object) -> Option<T>,
    ) -> Result<Vec<T>, ApiError> {
        self.pages(&self.collection, pick).await
    }

    pub async fn create(&self, object: &impl Serialize) -> Result<Object, ApiError> {
        let params = PostParams {
            dry_run: self.params.dry_run,
            field_manager: self.params.field_manager.clone(),
        };
        let create = async { self.api.create(&params, &convert(object)?).await };
        self.call("create", create).await
    }

    pub async fn merge_patch(&self, name: &str, patch: Value) -> Result<Object, ApiError> {
        let patch = Patch::Merge(patch);
        self.call("patch", self.api.patch(name, &self.params, &patch))
            .await
    }

    pub async fn json_patch(&self, name: &str, operations: &[Value]) -> Result<Object, ApiError> {
        let patch = async {
            let patch = Patch::<()>::Json(convert(&operations)?);
            self.api.patch(name, &self.params, &patch).await
        };
        self.call("patch", patch).await
    }

    /// Merges `value` into one field of the metadata. It is a conflict if the object is no longer
    /// at `version`, so no newer value is overwritten.
    pub async fn patch_metadata(
        &self,
        (name, version): (&str, &str),
        field: &str,
        value: Value,
    ) -> Result<(), ApiError> {
        let patch = Patch::Merge(json!({"metadata": {"resourceVersion": version, field: value}}));
        let patch = self.api.patch_metadata(name, &self.params, &patch);
        self.call("patch", patch).await.map(drop)
    }

    pub async fn delete(&self, name: &str, mut params: DeleteParams) -> Result<(), ApiError> {
        params.dry_run = self.params.dry_run;
        let delete = async { self.api.delete(name, &params).await.map(drop) };
        self.call("delete", delete).await.map(drop)
    }

    async fn pages<T>(
        &self,
        collection: &Collection,
        mut pick: impl FnMut(Object) -> Option<T>,
    ) -> Result<Vec<T>, ApiError> {
        let action = format!("list {}", self.subject);
        let (mut pages, mut all) = (self.cluster.pages(collection, &action), Vec::new());
        while let Some(page) = pages.next().await? {
            let page: Vec<Value> = convert(&page).map_err(|error| ApiError::new(&action, error))?;
            all.extend(page.into_iter().map(Object::from).filter_map(&mut pick));
        }
        Ok(all)
    }

    async fn call(
        &self,
        verb: &str,
        request: impl Future<Output = kube::Result<impl Serialize>>,
    ) -> Result<Object, ApiError> {
        let action = format!("{verb} {}", self.subject);
        Ok(json!(self.cluster.call(&action, request).await?).into())
    }
}

/// Turns the error for an object that does not exist into `None`.
pub fn optional<T>(answer: Result<T, ApiError>) -> Result<Option<T>, ApiError> {
    match answer {
        Err(error) if error.is_not_found() => Ok(None),
        answer => answer.map(Some),
    }
}

/// Turns the error for a request that this client may not make into `None`.
pub fn unless_forbidden<T>(answer: Result<T, ApiError>) -> Result<Option<T>, ApiError> {
    match answer {
        Err(error) if error.is_forbidden() => Ok(None),
        answer => answer.map(Some),
    }
}

fn convert<T: serde::de::DeserializeOwned>(value: &impl Serialize) -> kube::Result<T> {
    let converted = serde_json::to_value(value).and_then(serde_json::from_value);
    converted.map_err(kube::Error::SerdeError)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering};

    use axum::Router;
    use http::{StatusCode, Uri};

    use super::*;

    const SETS: ResourceName = ("apps/v1", "statefulsets");

    #[tokio::test]
    async fn fields_that_k8s_openapi_does_not_know_survive_a_create() {
        let echo = async |uri: Uri, body: String| {
            assert_eq!(uri.path(), "/apis/apps/v1/namespaces/shop/statefulsets");
            assert!(uri.query().unwrap().contains("dryRun=All&fieldManager=me"));
            body
        };
        let cluster = Cluster::answered_by(Router::new().fallback(echo));
        let spec = json!({"future": {"a": [1]}, "template": {"spec": {"tomorrow": true}}});
        let set = json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "db"}, "spec": spec});
        let api = cluster.api(SETS, Some("shop")).writing_as("me", true);
        assert_eq!(api.create(&set).await.unwrap(), set.into());
    }

    #[tokio::test(start_paused = true)]
    async fn a_read_is_retried_and_its_error_names_the_right() {
        let has_failed = Arc::new(AtomicBool::new(false));
        let answer = async move || match has_failed.swap(true, Ordering::Relaxed) {
            false => StatusCode::SERVICE_UNAVAILABLE,
            true => StatusCode::FORBIDDEN,
        };
        let cluster = Cluster::answered_by(Router::new().fallback(answer)).retrying();
        let error = cluster.api(SETS, Some("shop")).get("db").await.unwrap_err();
        assert!(error.is_forbidden(), "{error}");
        assert_eq!(error.action, "get statefulsets in shop");
    }
}
