//! Objects of any kind, trimmed to their summary while they are being read.

use std::borrow::Cow;

use k8s_openapi::api::core::v1::{Namespace, Node, Pod};
use k8s_openapi::api::storage::v1::StorageClass;
use kube::Resource;
use kube::api::{ApiResource, GroupVersionKind, ObjectMeta};
use kube::core::DynamicResourceScope;
use serde::{Deserialize, Deserializer};

use crate::kinds::Kind;
use crate::object::selection;
use crate::rules::summary::{SUMMARY_FIELDS, Summary};

#[derive(Debug, Clone)]
pub struct WatchedKind(pub ApiResource);

impl WatchedKind {
    pub fn namespace() -> Self {
        Self(ApiResource::erase::<Namespace>(&()))
    }

    pub fn node() -> Self {
        Self(ApiResource::erase::<Node>(&()))
    }

    pub fn pod() -> Self {
        Self(ApiResource::erase::<Pod>(&()))
    }

    pub fn storage_class() -> Self {
        Self(ApiResource::erase::<StorageClass>(&()))
    }

    pub fn of_target(target: &Kind, version: &str) -> Self {
        let kind = GroupVersionKind::gvk(&target.group, version, &target.name);
        Self(ApiResource::from_gvk_with_plural(&kind, &target.resource))
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.0.kind == kind && self.0.group == group
    }
}

/// With `METADATA_ONLY`, the API server does not even send the rest.
#[derive(Debug, Clone)]
pub struct Trimmed<const METADATA_ONLY: bool> {
    pub metadata: ObjectMeta,
    pub summary: Summary,
}

impl<'de, const METADATA_ONLY: bool> Deserialize<'de> for Trimmed<METADATA_ONLY> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let object = selection::read(&*SUMMARY_FIELDS, deserializer)?;
        let text = |field| object.at(&["metadata", field]).as_str().map(str::to_owned);
        let metadata = ObjectMeta {
            name: text("name"),
            namespace: text("namespace"),
            uid: text("uid"),
            resource_version: text("resourceVersion"),
            ..ObjectMeta::default()
        };
        Ok(Self {
            metadata,
            summary: Summary::of(&object),
        })
    }
}

impl<const METADATA_ONLY: bool> Resource for Trimmed<METADATA_ONLY> {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        resource.kind.as_str().into()
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        resource.group.as_str().into()
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        resource.version.as_str().into()
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        resource.plural.as_str().into()
    }

    fn metadata_api() -> bool {
        METADATA_ONLY
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}
