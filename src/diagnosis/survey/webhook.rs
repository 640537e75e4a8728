//! Something that the API server calls: an admission webhook, a conversion webhook or an APIService.

use k8s_openapi::api::admissionregistration::v1::RuleWithOperations;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::Value;

use crate::diagnosis::error_text::{Called, ErrorText};
use crate::registration::{Address, ConfigurationKind, FailurePolicy, WebhookEntry};
use crate::text::shell_word;

/// The API server's own timeout for a conversion.
const CONVERSION_SECONDS: i32 = 30;

#[derive(Debug, Clone)]
pub struct Webhook {
    /// The metadata of its configuration, its CRD or its APIService.
    pub metadata: ObjectMeta,
    pub role: Role,
    pub address: Option<Address>,
    pub ca_bundle: Vec<u8>,
}

#[derive(Debug, Clone)]
pub enum Role {
    Admission(ConfigurationKind, Box<WebhookEntry>),
    Conversion(Conversion),
    ApiService(ApiService),
}

#[derive(Debug, Clone)]
pub struct Conversion {
    pub group: String,
    pub kind: String,
    pub served: Vec<String>,
    /// The versions in which objects may be stored.
    pub stored: Vec<String>,
    /// The CRD's `spec.conversion`.
    pub settings: Value,
}

#[derive(Debug, Clone)]
pub struct ApiService {
    pub spec: Value,
    /// The condition `Available`, with its message.
    pub available: Option<(bool, String)>,
}

impl Webhook {
    pub fn kind(&self) -> &'static str {
        match &self.role {
            Role::Admission(kind, _) => kind.name(),
            Role::Conversion(_) => "CustomResourceDefinition",
            Role::ApiService(_) => "APIService",
        }
    }

    pub fn configuration(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    /// The kind and the name of what registers the webhook, as words for kubectl.
    pub fn kubectl_name(&self) -> String {
        let kind = self.kind().to_lowercase();
        format!("{kind} {}", shell_word(self.configuration()))
    }

    pub fn name(&self) -> &str {
        match &self.role {
            Role::Admission(_, entry) => &entry.name,
            Role::Conversion(_) => "conversion",
            Role::ApiService(_) => "apiservice",
        }
    }

    pub fn entry(&self) -> Option<&WebhookEntry> {
        match &self.role {
            Role::Admission(_, entry) => Some(entry),
            _ => None,
        }
    }

    pub fn fails_closed(&self) -> bool {
        self.entry()
            .is_none_or(|entry| entry.failure_policy == FailurePolicy::Fail)
    }

    pub fn is_doorwards(&self) -> bool {
        self.name().ends_with(".doorward.dev")
    }

    pub fn timeout_seconds(&self) -> i32 {
        self.entry()
            .map_or(CONVERSION_SECONDS, |entry| entry.timeout_seconds)
    }

    pub fn skips_verification(&self) -> bool {
        matches!(&self.role, Role::ApiService(api) if api.spec["insecureSkipTLSVerify"] == true)
    }

    pub fn called(&self) -> Called {
        match &self.role {
            Role::Admission(_, entry) => Called::Admission(entry.name.clone()),
            Role::Conversion(Conversion { group, kind, .. }) => Called::Conversion {
                group: group.clone(),
                kind: kind.clone(),
            },
            Role::ApiService(_) => Called::ApiService,
        }
    }

    /// Two configurations may have entries of one name.
    pub fn is_named_by(&self, failure: &ErrorText) -> bool {
        let is_elsewhere = matches!(failure.address, Some(Address::Service { .. }))
            && failure.address != self.address;
        failure.called == self.called() && !is_elsewhere
    }

    /// Whether a write of this resource can come to it.
    pub fn covers(&self, group: &str, resource: &str) -> bool {
        let has = |list: &Option<Vec<String>>, wanted: &str| {
            list.iter()
                .flatten()
                .any(|it| ["*", "*/*", wanted].contains(&it.as_str()))
        };
        match &self.role {
            Role::Admission(_, entry) => entry
                .rules
                .iter()
                .any(|rule| has(&rule.api_groups, group) && has(&rule.resources, resource)),
            Role::Conversion(_) => self.configuration() == format!("{resource}.{group}"),
            Role::ApiService(api) => api.spec["group"] == group,
        }
    }

    /// What fails while it is down.
    pub fn blocks(&self) -> String {
        match &self.role {
            Role::Admission(_, entry) if self.fails_closed() => writes(entry),
            Role::Admission(_, entry) => format!(
                "nothing: after up to {} s, it is passed over for {}",
                entry.timeout_seconds,
                writes(entry)
            ),
            Role::Conversion(conversion) if !conversion.is_needed() => {
                "nothing, while only one version is served and stored".to_owned()
            }
            Role::Conversion(_) => format!(
                "reads and writes of {} that involve two versions, and with them garbage collection and the deletion of namespaces",
                self.configuration()
            ),
            Role::ApiService(api) => format!(
                "all of {}/{}, and with it full discovery and the deletion of namespaces",
                api.spec["group"].as_str().unwrap_or_default(),
                api.spec["version"].as_str().unwrap_or_default()
            ),
        }
    }
}

impl Conversion {
    pub fn is_needed(&self) -> bool {
        let mut versions = self.served.iter().chain(&self.stored);
        let first = versions.next();
        versions.any(|version| Some(version) != first)
    }
}

/// Describes the writes that an entry is sent.
pub fn writes(entry: &WebhookEntry) -> String {
    let of_rule = |rule: &RuleWithOperations| {
        let mut names = Vec::new();
        for group in rule.api_groups.iter().flatten() {
            let name = |it| format!("{it}.{group}").trim_end_matches('.').to_owned();
            names.extend(rule.resources.iter().flatten().map(name));
        }
        let operations = rule.operations.as_deref().unwrap_or_default().join("/");
        let operations = operations.replace('*', "any write");
        format!("{operations} of {}", names.join(", "))
    };
    let rules = Vec::from_iter(entry.rules.iter().map(of_rule)).join("; ");
    let is_limited = !entry.match_conditions.is_empty()
        || [&entry.namespace_selector, &entry.object_selector]
            .iter()
            .any(|it| **it != Default::default());
    match (rules.is_empty(), is_limited) {
        (true, _) => "no write".to_owned(),
        (false, true) => format!("{rules} (those that it selects)"),
        (false, false) => rules,
    }
}
