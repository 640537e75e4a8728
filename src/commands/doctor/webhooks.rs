//! Lists all that the API server calls.

use k8s_openapi::api::admissionregistration::v1::WebhookClientConfig;
use kube::api::{ApiResource, GroupVersionKind};
use serde_json::{Value, from_value, json};

use crate::cluster::list::Collection;
use crate::cluster::{ApiError, Cluster};
use crate::diagnosis::{ApiService, Conversion, Role, Webhook};
use crate::object::selection::Selection;
use crate::registration::{Address, ConfigurationKind};

/// Only these fields of a CRD are kept, since its schemas can be a megabyte.
const CRD_FIELDS: [&str; 7] = [
    "metadata",
    "spec.conversion",
    "spec.group",
    "spec.names.kind",
    "spec.versions.name",
    "spec.versions.served",
    "status.storedVersions",
];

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

    pub async fn webhooks(self, cluster: &Cluster) -> Result<Vec<Webhook>, ApiError> {
        match self {
            Self::Configurations => admission_webhooks(cluster).await,
            Self::Crds => {
                let kind = ("apiextensions.k8s.io", "CustomResourceDefinition");
                list(cluster, kind, &Selection::of(&CRD_FIELDS), conversion).await
            }
            Self::ApiServices => {
                let kind = ("apiregistration.k8s.io", "APIService");
                list(cluster, kind, &Selection::All, api_service).await
            }
        }
    }
}

async fn admission_webhooks(cluster: &Cluster) -> Result<Vec<Webhook>, ApiError> {
    let (mutating, validating) = tokio::try_join!(
        cluster.all_configurations(ConfigurationKind::Mutating),
        cluster.all_configurations(ConfigurationKind::Validating),
    )?;
    let mut webhooks = Vec::new();
    for configuration in mutating.into_iter().chain(validating) {
        webhooks.extend(configuration.entries.into_iter().map(|entry| Webhook {
            metadata: configuration.metadata.clone(),
            address: entry.address(),
            ca_bundle: entry.bundle().to_vec(),
            role: Role::Admission(configuration.kind, Box::new(entry)),
        }));
    }
    Ok(webhooks)
}

async fn list(
    cluster: &Cluster,
    (group, kind): (&str, &str),
    fields: &Selection,
    read: fn(&Value) -> Option<Webhook>,
) -> Result<Vec<Webhook>, ApiError> {
    let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", kind));
    let all = Collection::of(&resource, None);
    let action = format!("list {}", resource.plural);
    let (mut pages, mut found) = (cluster.pages(&all, &action), Vec::new());
    while let Some(page) = pages.next().await? {
        let objects = page.iter().flat_map(|it| fields.parse(it.get().as_bytes()));
        found.extend(objects.filter_map(|object| read(&json!(object))));
    }
    Ok(found)
}

fn conversion(crd: &Value) -> Option<Webhook> {
    let (spec, settings) = (&crd["spec"], &crd["spec"]["conversion"]);
    let versions = spec["versions"].as_array()?.iter();
    let served = versions.filter(|version| version["served"] == true);
    let role = Role::Conversion(Conversion {
        group: spec["group"].as_str()?.to_owned(),
        kind: spec["names"]["kind"].as_str()?.to_owned(),
        served: Vec::from_iter(served.filter_map(|it| Some(it["name"].as_str()?.to_owned()))),
        stored: from_value(crd["status"]["storedVersions"].clone()).unwrap_or_default(),
        settings: settings.clone(),
    });
    webhook(crd, &settings["webhook"]["clientConfig"], role)
}

fn api_service(object: &Value) -> Option<Webhook> {
    let is_known = |it: &&Value| it["type"] == "Available" && it["status"] != "Unknown";
    let conditions = object["status"]["conditions"].as_array();
    let available = conditions.and_then(|all| all.iter().find(is_known));
    let message = |it: &Value| it["message"].as_str().unwrap_or_default().to_owned();
    let api = ApiService {
        spec: object["spec"].clone(),
        available: available.map(|it| (it["status"] == "True", message(it))),
    };
    webhook(object, &object["spec"], Role::ApiService(api))
}

/// Returns None for what the API server does by itself.
fn webhook(object: &Value, client: &Value, role: Role) -> Option<Webhook> {
    let client: WebhookClientConfig = from_value(client.clone()).ok()?;
    Some(Webhook {
        metadata: from_value(object["metadata"].clone()).ok()?,
        address: Some(Address::of(&client)?),
        ca_bundle: client.ca_bundle.unwrap_or_default().0,
        role,
    })
}
