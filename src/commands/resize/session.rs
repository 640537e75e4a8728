//! The reads and writes that the dry run and the real run have in common.

use kube::api::{DeleteParams, Preconditions};
use serde_json::{Value, json};

use super::handover::namespace_as_controller;
use super::journal::Journal;
use super::object::{CONFIG_MAPS, STATEFUL_SETS, has_match_labels};
use super::request::{Resize, TemplateClaim};
use crate::cluster::{
    ApiError, CLAIMS, Cluster, NAMESPACES, Object, ObjectApi, PODS, ResourceName, optional,
};
use crate::object::keys::RESIZE_MANAGER;
use crate::object::metadata::{name_of, uid_of, version_of};

#[derive(Clone, Copy)]
pub struct Session<'a> {
    pub cluster: &'a Cluster,
    pub resize: &'a Resize,
    pub dry_run: bool,
}

impl<'a> Session<'a> {
    pub fn api(self, resource: ResourceName) -> ObjectApi<'a> {
        let api = self.cluster.api(resource, Some(&self.resize.namespace));
        api.writing_as(RESIZE_MANAGER, self.dry_run)
    }

    pub async fn stateful_set(self) -> Result<Option<Object>, ApiError> {
        optional(self.api(STATEFUL_SETS).get(&self.resize.name).await)
    }

    /// Returns the metadata of the Pods or revisions that `set` has made, whoever owns them now.
    pub async fn made_by(
        self,
        set: &Object,
        resource: ResourceName<'_>,
    ) -> Result<Vec<Object>, ApiError> {
        let mut all = self.api(resource).list_metadata().await?;
        all.retain(|object| {
            let (stem, suffix) = name_of(object).rsplit_once('-').unwrap_or_default();
            let is_its_suffix = resource != PODS || suffix.parse::<u32>().is_ok();
            stem == name_of(set) && is_its_suffix && has_match_labels(object, set)
        });
        Ok(all)
    }

    pub async fn namespace_as_controller(self) -> Result<Value, ApiError> {
        let namespaces = self.cluster.api(NAMESPACES, None);
        let namespace = namespaces.get(&self.resize.namespace).await?;
        Ok(namespace_as_controller(&namespace))
    }

    pub async fn request_size(self, claim: &TemplateClaim<'_>) -> Result<Object, ApiError> {
        let claims = self.api(CLAIMS);
        claims.merge_patch(claim.name(), claim.size_patch()).await
    }

    /// The patch is a conflict if the object has changed since it was read.
    pub async fn set_metadata(
        self,
        resource: ResourceName<'_>,
        object: &Object,
        field: &str,
        value: Value,
    ) -> Result<(), ApiError> {
        let (api, name) = (self.api(resource), name_of(object));
        api.patch_metadata((name, version_of(object)), field, value)
            .await
    }

    /// Takes the owner with the UID `without` off the object, and puts `added` on it.
    pub async fn change_owner(
        self,
        resource: ResourceName<'_>,
        object: &Object,
        without: &str,
        added: Option<Value>,
    ) -> Result<(), ApiError> {
        let owners = object.at(&["metadata", "ownerReferences"]).items().iter();
        let kept = owners.filter(|owner| owner.get("uid").text() != without);
        let owners = kept.map(|owner| json!(owner)).chain(added).collect();
        self.set_metadata(resource, object, "ownerReferences", owners)
            .await
    }

    pub async fn set_finalizers(self, set: &Object, names: &[&str]) -> Result<(), ApiError> {
        self.set_metadata(STATEFUL_SETS, set, "finalizers", json!(names))
            .await
    }

    pub async fn store(self, journal: &Journal) -> Result<(), ApiError> {
        let (maps, map) = (self.api(CONFIG_MAPS), journal.to_config_map());
        let name = self.resize.journal_name();
        if optional(maps.merge_patch(&name, map.clone()).await)?.is_none() {
            maps.create(&map).await?;
        }
        Ok(())
    }

    pub async fn discard_journal(self) -> Result<(), ApiError> {
        let (maps, name) = (self.api(CONFIG_MAPS), self.resize.journal_name());
        optional(maps.delete(&name, DeleteParams::default()).await).map(drop)
    }

    pub async fn orphan_delete(self, set: &Object) -> Result<(), ApiError> {
        let params = DeleteParams::orphan().preconditions(Preconditions {
            uid: Some(uid_of(set).to_owned()),
            resource_version: None,
        });
        self.api(STATEFUL_SETS).delete(name_of(set), params).await
    }
}
