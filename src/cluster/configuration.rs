//! Validating and mutating webhook configurations, as one type.

use std::time::Duration;

use k8s_openapi::api::admissionregistration::v1::{
    MatchCondition, RuleWithOperations, WebhookClientConfig,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::Api;
use kube::api::{
    ApiResource, DynamicObject, GroupVersionKind, ListParams, ObjectMeta, Patch, PatchParams,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{ApiError, Cluster};
use crate::diagnosis::Address;
use crate::pki::Certificate;

pub const FIELD_MANAGER: &str = "doorward";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Mutating,
    Validating,
}

impl Kind {
    pub const BOTH: [Self; 2] = [Self::Mutating, Self::Validating];

    pub fn name(self) -> &'static str {
        match self {
            Self::Mutating => "MutatingWebhookConfiguration",
            Self::Validating => "ValidatingWebhookConfiguration",
        }
    }

    pub fn resource(self) -> ApiResource {
        ApiResource::from_gvk(&GroupVersionKind::gvk(
            "admissionregistration.k8s.io",
            "v1",
            self.name(),
        ))
    }
}

#[derive(Debug, Clone)]
pub struct Configuration {
    pub kind: Kind,
    pub metadata: ObjectMeta,
    pub entries: Vec<Entry>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Entry {
    pub name: String,
    pub client_config: WebhookClientConfig,
    pub rules: Vec<RuleWithOperations>,
    pub failure_policy: FailurePolicy,
    pub match_policy: String,
    pub namespace_selector: LabelSelector,
    pub object_selector: LabelSelector,
    pub match_conditions: Vec<MatchCondition>,
    pub side_effects: String,
    pub timeout_seconds: i32,
    pub admission_review_versions: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reinvocation_policy: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum FailurePolicy {
    #[default]
    Fail,
    Ignore,
}

impl Entry {
    pub fn bundle(&self) -> &[u8] {
        self.client_config
            .ca_bundle
            .as_ref()
            .map_or(&[], |bundle| &bundle.0)
    }

    pub fn authorities(&self) -> Vec<Certificate> {
        Certificate::all_from_pem(self.bundle()).unwrap_or_default()
    }

    pub fn address(&self) -> Option<Address> {
        if let Some(service) = &self.client_config.service {
            return Some(Address::Service {
                namespace: service.namespace.clone(),
                name: service.name.clone(),
                port: service.port.unwrap_or(443),
            });
        }
        let url = self.client_config.url.as_ref()?;
        let authority = url.trim_start_matches("https://").split('/').next()?;
        Some(Address::Url(format!("https://{authority}")))
    }
}

impl Configuration {
    fn new(kind: Kind, mut object: DynamicObject) -> Self {
        let entries = object.data.get_mut("webhooks").map(Value::take);
        let entries = entries.and_then(|entries| serde_json::from_value(entries).ok());
        Self {
            kind,
            metadata: object.metadata,
            entries: entries.unwrap_or_default(),
        }
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        Some(self.metadata.annotations.as_ref()?.get(key)?)
    }

    pub fn entry(&self, name: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.name == name)
    }
}

/// This installation's two. One that does not exist, or is being deleted, is none.
#[derive(Debug, Clone, Default)]
pub struct Configurations {
    pub mutating: Option<Configuration>,
    pub validating: Option<Configuration>,
}

impl Configurations {
    pub fn get(&self, kind: Kind) -> Option<&Configuration> {
        match kind {
            Kind::Mutating => self.mutating.as_ref(),
            Kind::Validating => self.validating.as_ref(),
        }
    }

    pub fn set(&mut self, configuration: Configuration) {
        match configuration.kind {
            Kind::Mutating => self.mutating = Some(configuration),
            Kind::Validating => self.validating = Some(configuration),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Configuration> {
        self.mutating.iter().chain(&self.validating)
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.iter().flat_map(|configuration| &configuration.entries)
    }
}

/// A change to one configuration. Each is a JSON Patch, since a server-side apply would fight
/// over `namespaceSelector` and would make a deleted configuration again.
#[derive(Debug, Default)]
pub struct Change {
    pub entries: Option<Vec<Entry>>,
    /// Without a value, the annotation is removed.
    pub annotation: Option<(&'static str, Option<String>)>,
}

impl Cluster {
    pub(super) fn configuration_api(&self, kind: Kind) -> Api<DynamicObject> {
        Api::all_with(self.client.clone(), &kind.resource())
    }

    /// The switch is on the validating one, and `failure-mode open` writes that first. Reading it
    /// last means never seeing an opened mutating entry without the switch that explains it.
    pub(super) async fn configurations(&self) -> Result<Configurations, ApiError> {
        let mut both = Configurations::default();
        for kind in Kind::BOTH {
            let action = format!("get {} {}", kind.resource().plural, self.name);
            let found = self
                .call(&action, self.configuration_api(kind).get_opt(&self.name))
                .await?;
            if let Some(object) =
                found.filter(|object| object.metadata.deletion_timestamp.is_none())
            {
                both.set(Configuration::new(kind, object));
            }
        }
        Ok(both)
    }

    /// Whether any entry still has `ca` in its bundle.
    pub async fn trusts(&self, ca: &Certificate) -> Result<bool, ApiError> {
        Ok(self
            .configurations()
            .await?
            .entries()
            .any(|entry| entry.authorities().contains(ca)))
    }

    pub(super) async fn everybodys_configurations(
        &self,
        kind: Kind,
    ) -> Result<Vec<Configuration>, ApiError> {
        let action = format!("list {}", kind.resource().plural);
        let all = self
            .call(
                &action,
                self.configuration_api(kind).list(&ListParams::default()),
            )
            .await?;
        Ok(all
            .into_iter()
            .map(|object| Configuration::new(kind, object))
            .collect())
    }

    /// Fails with a conflict if the configuration has changed since it was read.
    pub(super) async fn change(
        &self,
        read: &Configuration,
        change: Change,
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
        if let Some((key, value)) = change.annotation {
            let path = format!("/metadata/annotations/{}", key.replace('/', "~1"));
            operations.extend(match value {
                Some(value) if read.metadata.annotations.is_none() => {
                    Some(set("/metadata/annotations", json!({key: value})))
                }
                Some(value) => Some(set(&path, json!(value))),
                None => read
                    .annotation(key)
                    .map(|_| json!({"op": "remove", "path": path})),
            });
        }
        let action = format!("patch {} {}", read.kind.resource().plural, self.name);
        let write = async {
            let patch =
                serde_json::from_value(operations.into()).map_err(kube::Error::SerdeError)?;
            self.configuration_api(read.kind)
                .patch(&self.name, &as_doorward(), &Patch::<()>::Json(patch))
                .await
        };
        // The API server compiles the match conditions first, and a busy one takes its time.
        let patient = self.clone().with_patience(Duration::from_secs(20), None);
        Ok(Configuration::new(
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
