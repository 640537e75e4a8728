//! Reads and patches webhook configurations.

use std::time::Duration;

use json_patch::jsonptr::PointerBuf;
use kube::Api;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, ListParams, Patch, PatchParams};
use serde_json::{Value, json};

use super::{ApiError, Cluster};
use crate::pki::Certificate;
use crate::registration::{
    Configuration, ConfigurationKind, ConfigurationPatch, Configurations, WebhookEntry,
};

pub const FIELD_MANAGER: &str = "doorward";

pub fn resource_of(kind: ConfigurationKind) -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk(
        "admissionregistration.k8s.io",
        "v1",
        kind.name(),
    ))
}

/// Returns the CAs in the entry's `caBundle`.
pub fn authorities(entry: &WebhookEntry) -> Vec<Certificate> {
    Certificate::all_from_pem(entry.bundle()).unwrap_or_default()
}

fn configuration(kind: ConfigurationKind, mut object: DynamicObject) -> Configuration {
    let entries = object.data.get_mut("webhooks").map(Value::take);
    let entries = entries.and_then(|entries| serde_json::from_value(entries).ok());
    Configuration {
        kind,
        metadata: object.metadata,
        entries: entries.unwrap_or_default(),
    }
}

impl Cluster {
    fn configuration_api(&self, kind: ConfigurationKind) -> Api<DynamicObject> {
        Api::all_with(self.client.clone(), &resource_of(kind))
    }

    /// The switch is on the validating one, and `failure-mode open` writes that first. Reading it
    /// last means never seeing an opened mutating entry without the switch that explains it.
    pub async fn configurations(&self) -> Result<Configurations, ApiError> {
        let mut both = Configurations::default();
        for kind in ConfigurationKind::BOTH {
            let action = format!("get {} {}", resource_of(kind).plural, self.name);
            let found = self
                .call(&action, self.configuration_api(kind).get_opt(&self.name))
                .await?;
            if let Some(object) =
                found.filter(|object| object.metadata.deletion_timestamp.is_none())
            {
                both.set(configuration(kind, object));
            }
        }
        Ok(both)
    }

    /// Lists every configuration of this kind, whoever owns it.
    pub async fn all_configurations(
        &self,
        kind: ConfigurationKind,
    ) -> Result<Vec<Configuration>, ApiError> {
        let (api, all) = (self.configuration_api(kind), ListParams::default());
        let action = format!("list {}", resource_of(kind).plural);
        let all = self.call(&action, api.list(&all)).await?.into_iter();
        Ok(all.map(|object| configuration(kind, object)).collect())
    }

    /// Fails with a conflict if the configuration has changed since it was read.
    pub async fn change(
        &self,
        read: &Configuration,
        change: ConfigurationPatch,
    ) -> Result<Configuration, ApiError> {
        let set = |path: &str, value: Value| json!({"op": "add", "path": path, "value": value});
        let mut operations = vec![set(
            "/metadata/resourceVersion",
            json!(read.metadata.resource_version),
        )];
        operations.extend(
            change
                .entries
                .map(|entries| set("/webhooks", json!(entries))),
        );
        for (key, value) in change.annotations {
            let path = PointerBuf::from_tokens(["metadata", "annotations", key]);
            operations.extend(match value {
                Some(value) if read.metadata.annotations.is_none() => {
                    Some(set("/metadata/annotations", json!({key: value})))
                }
                Some(value) => Some(set(path.as_str(), json!(value))),
                None => read
                    .annotation(key)
                    .map(|_| json!({"op": "remove", "path": path})),
            });
        }
        let action = format!("patch {} {}", resource_of(read.kind).plural, self.name);
        let write = async {
            let patch =
                serde_json::from_value(operations.into()).map_err(kube::Error::SerdeError)?;
            self.configuration_api(read.kind)
                .patch(&self.name, &as_doorward(), &Patch::<()>::Json(patch))
                .await
        };
        // The API server compiles the match conditions first, and allows itself 34 s. To give up
        // sooner would only make a busy one start again.
        let patient = self.clone().with_timeout(Duration::from_secs(35), None);
        Ok(configuration(
            read.kind,
            patient.call(&action, write).await?,
        ))
    }
}

pub fn as_doorward() -> PatchParams {
    PatchParams {
        field_manager: Some(FIELD_MANAGER.to_owned()),
        ..PatchParams::default()
    }
}
