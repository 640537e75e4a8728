//! The Secret that holds the certificates. Every write is a compare-and-swap.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use kube::api::{ObjectMeta, Patch};
use serde_json::json;

use super::configuration::{as_doorward, resource_of};
use super::{ApiError, Cluster};
use crate::object::Labels;
use crate::pki::{FILE_NAMES, Files, State};
use crate::registration::Configuration;

/// Holds the fingerprint of the CA to replace. Once that CA is gone it means nothing, so nobody
/// has to remove it.
const ROTATE_ANNOTATION: &str = "doorward.dev/rotate";

pub struct StoredSecret {
    metadata: ObjectMeta,
    pub files: Files,
}

impl StoredSecret {
    pub fn unwanted_ca(&self) -> Option<&str> {
        Some(self.metadata.annotations.as_ref()?.get(ROTATE_ANNOTATION)?)
    }
}

impl Cluster {
    pub fn secret_name(&self) -> String {
        format!("{}-tls", self.name)
    }

    pub(super) fn secret_api(&self) -> Api<Secret> {
        Api::namespaced(self.client.clone(), &self.namespace)
    }

    fn on_secret(&self, verb: &str) -> String {
        format!(
            "{verb} secrets {} in {}",
            self.secret_name(),
            self.namespace
        )
    }

    pub async fn secret(&self) -> Result<Option<StoredSecret>, ApiError> {
        let secret = self
            .call(
                &self.on_secret("get"),
                self.secret_api().get_opt(&self.secret_name()),
            )
            .await?;
        Ok(secret.map(|secret| StoredSecret {
            metadata: secret.metadata,
            files: secret
                .data
                .into_iter()
                .flatten()
                .map(|(name, bytes)| (name, bytes.0))
                .collect(),
        }))
    }

    pub async fn ask_for_rotation(&self, state: &State) -> Result<(), ApiError> {
        let fingerprint = state.signer.certificate.fingerprint();
        let patch =
            Patch::Merge(json!({"metadata": {"annotations": {ROTATE_ANNOTATION: fingerprint}}}));
        self.patch_secret("patch", patch).await
    }

    /// Keys that are not doorward's stay.
    pub async fn update_secret(&self, read: &StoredSecret, state: &State) -> Result<(), ApiError> {
        let mut files = state.to_files();
        let data =
            BTreeMap::from(FILE_NAMES.map(|name| (name, files.remove(name).map(ByteString))));
        let version = &read.metadata.resource_version;
        let patch = Patch::Merge(json!({"metadata": {"resourceVersion": version}, "data": data}));
        self.patch_secret("patch", patch).await
    }

    /// An apply, because only that can be limited to one name by RBAC. The made-up version turns
    /// it into a conflict if another replica came first.
    pub async fn create_secret(
        &self,
        state: &State,
        owner: Option<&Configuration>,
        labels: &Labels,
    ) -> Result<(), ApiError> {
        let data: BTreeMap<_, _> = state
            .to_files()
            .into_iter()
            .map(|(name, bytes)| (name, ByteString(bytes)))
            .collect();
        let owners = owner.iter().map(|owner| {
            json!({
                "apiVersion": resource_of(owner.kind).api_version,
                "kind": owner.kind.name(),
                "name": owner.metadata.name,
                "uid": owner.metadata.uid,
            })
        });
        let secret = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {
                "name": self.secret_name(),
                "resourceVersion": "1",
                "labels": labels,
                "ownerReferences": owners.collect::<Vec<_>>(),
            },
            "data": data,
        });
        self.patch_secret("create", Patch::Apply(secret)).await
    }

    async fn patch_secret(
        &self,
        verb: &str,
        patch: Patch<serde_json::Value>,
    ) -> Result<(), ApiError> {
        let (api, name, params) = (self.secret_api(), self.secret_name(), as_doorward());
        self.call(&self.on_secret(verb), api.patch(&name, &params, &patch))
            .await
            .map(drop)
    }
}
