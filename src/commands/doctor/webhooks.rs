//! Lists all that the API server calls.

use k8s_openapi::api::admissionregistration::v1::WebhookClientConfig;
use kube::api::{ApiResource, GroupVersionKind};
use serde_json::{Value, from_value, json};

use crate::cluster::list::Collection;
use crate::cluster::{ApiError, Cluster};
use crate::diagnosis::{ApiService, Conversion, Role, Webhook};
use crate::object::selection::Selection;
use crate::registration::{Address, ConfigurationKind};

/// What registers a webhook.
#[derive(Clone, Copy, PartialEq)]
pub enum Registry {
    Configurations,
    Crds,
    ApiServices,
}

impl Registry {
    pub const ALL: [Self; 3] = [Self::Configurations, Self::Crds, Self::ApiServices];

    pub fn holds(self) -> &'static str {
        match self {
            Self::Configurations => "admission webhooks",
            Self::Crds => "conversion webhooks",
            Self::ApiServices => "APIServices",
        }
    }
}

impl Cluster {
    pub async fn webhooks(&self, registry: Registry) -> Result<Vec<Webhook>, ApiError> {
        match registry {
            Registry::Configurations => self.admission_webhooks().await,
            Registry::Crds => {
                // Their schemas can be a megabyte each.
                let fields = [
                    "metadata",
                    "spec.conversion",
                    "spec.group",
                    "spec.names.kind",
                    "spec.versions.name",
                    "spec.versions.served",
                    "status.storedVersions",
                ];
                self.each(
                    "apiextensions.k8s.io",
                    "CustomResourceDefinition",
                    &Selection::of(&fields),
                    conversion,
                )
                .await
            }
            Registry::ApiServices => {
                self.each(
                    "apiregistration.k8s.io",
                    "APIService",
                    &Selection::All,
                    api_service,
                )
                .await
            }
        }
    }

    async fn admission_webhooks(&self) -> Result<Vec<Webhook>, ApiError> {
        let (mutating, validating) = tokio::try_join!(
            self.everybodys_configurations(ConfigurationKind::Mutating),
            self.everybodys_configurations(ConfigurationKind::Validating),
        )?;
        let of_each = mutating
            .iter()
            .chain(&validating)
            .flat_map(|configuration| {
                configuration.entries.iter().map(|entry| Webhook {
                    metadata: configuration.metadata.clone(),
                    address: entry.address(),
                    ca_bundle: entry.bundle().to_vec(),
                    role: Role::Admission(configuration.kind, Box::new(entry.clone())),
                })
            });
        Ok(of_each.collect())
    }

    async fn each(
        &self,
        group: &str,
        kind: &str,
        fields: &Selection,
        read: fn(&Value) -> Option<Webhook>,
    ) -> Result<Vec<Webhook>, ApiError> {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", kind));
        let (collection, action) = (
            Collection::of(&resource, None),
            format!("list {}", resource.plural),
        );
        let (mut pages, mut found) = (self.pages(&collection, &action), Vec::new());
        while let Some(page) = pages.next().await? {
            let objects = page
                .iter()
                .filter_map(|text| fields.parse(text.get().as_bytes()).ok());
            found.extend(objects.filter_map(|object| read(&json!(object))));
        }
        Ok(found)
    }
}

fn conversion(crd: &Value) -> Option<Webhook> {
    let (spec, settings) = (&crd["spec"], &crd["spec"]["conversion"]);
    let versions = spec["versions"]
        .as_array()?
        .iter()
        .filter(|version| version["served"] == true);
    let conversion = Conversion {
        group: spec["group"].as_str()?.to_owned(),
        kind: spec["names"]["kind"].as_str()?.to_owned(),
        served: versions
            .filter_map(|version| Some(version["name"].as_str()?.to_owned()))
            .collect(),
        stored: from_value(crd["status"]["storedVersions"].clone()).unwrap_or_default(),
        settings: settings.clone(),
    };
    webhook(
        crd,
        &settings["webhook"]["clientConfig"],
        Role::Conversion(conversion),
    )
}

fn api_service(object: &Value) -> Option<Webhook> {
    let mut conditions = object["status"]["conditions"]
        .as_array()
        .into_iter()
        .flatten();
    let available = conditions.find(|it| it["type"] == "Available" && it["status"] != "Unknown");
    let api = ApiService {
        spec: object["spec"].clone(),
        available: available.map(|it| {
            (
                it["status"] == "True",
                it["message"].as_str().unwrap_or_default().to_owned(),
            )
        }),
    };
    webhook(object, &object["spec"], Role::ApiService(api))
}

/// None for what the API server does by itself.
fn webhook(object: &Value, client: &Value, role: Role) -> Option<Webhook> {
    let client: WebhookClientConfig = from_value(client.clone()).ok()?;
    Some(Webhook {
        metadata: from_value(object["metadata"].clone()).ok()?,
        address: Some(Address::of(&client)?),
        ca_bundle: client.ca_bundle.unwrap_or_default().0,
        role,
    })
}
