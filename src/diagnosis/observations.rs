//! What can be seen of the path from the API server to a webhook.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ServicePort, ServiceSpec};

use super::firewall::Provider;
use super::handshake::Replica;
use crate::admission::mode::Modes;
use crate::admission::probe::Echo;
use crate::pki::Certificate;
use crate::registration::Address;

/// Why something was not looked at.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Unseen {
    #[error("it needs the right to {0}")]
    Forbidden(String),
    #[error("{0}")]
    Failed(String),
}

pub type Seen<T> = Result<T, Unseen>;

#[derive(Debug, Clone)]
pub struct Observations {
    pub now: Timestamp,
    pub namespace: String,
    pub name: String,
    pub registration: Seen<Registration>,
    /// There is a backend only if the configurations point at a Service.
    pub backend: Option<Backend>,
    /// Only `doctor` tries the replicas.
    pub replicas: Vec<Replica>,
    pub probe: Probe,
    pub network: Network,
    /// Only `doctor` reads this, since a replica knows its own state.
    pub install: Option<Install>,
}

impl Observations {
    /// Whether the configurations were read, and are as `holds` wants them.
    pub fn is_registered(&self, holds: impl Fn(&Registration) -> bool) -> bool {
        self.registration.as_ref().is_ok_and(holds)
    }
}

/// What was installed, whether or not it is in force yet.
#[derive(Debug, Clone, Default)]
pub struct Install {
    /// When the configurations were created.
    pub created: Option<Timestamp>,
    /// The Pods that the Service selects, apart from those that are stopping.
    pub pods: Vec<PodStatus>,
    /// Why the replicas will refuse what the policy ConfigMap holds.
    pub policy_error: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct PodStatus {
    pub created: Timestamp,
    pub ready_since: Option<Timestamp>,
    /// The Pod crashes, or cannot be scheduled or pulled, so waiting will not help.
    pub is_failing: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Registration {
    /// The kinds of the configurations that do not exist.
    pub missing: Vec<&'static str>,
    /// The addresses of all entries, without repeats.
    pub addresses: Vec<Address>,
    pub bundles: Vec<Bundle>,
    pub has_probe: bool,
    pub has_rules: bool,
    pub modes: Modes,
    /// The switch's annotation, if it says neither `open` nor `closed`.
    pub unreadable_switch: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Bundle {
    Empty,
    Unreadable,
    Authorities(Vec<Certificate>),
}

impl Bundle {
    pub fn of(pem: &[u8]) -> Self {
        match Certificate::all_from_pem(pem) {
            Ok(all) => Self::Authorities(all),
            Err(_) if pem.is_empty() => Self::Empty,
            Err(_) => Self::Unreadable,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Backend {
    pub service: Seen<Option<ServiceSpec>>,
    pub endpoints: Seen<Vec<Endpoint>>,
}

impl Backend {
    pub fn spec(&self) -> Option<&ServiceSpec> {
        self.service.as_ref().ok()?.as_ref()
    }
}

pub fn service_port(spec: &ServiceSpec, number: i32) -> Option<&ServicePort> {
    spec.ports.iter().flatten().find(|it| it.port == number)
}

/// Returns the Service's namespace, name and port, or None for a URL.
pub fn service_of(address: &Address) -> Option<(&str, &str, i32)> {
    match address {
        Address::Service {
            namespace,
            name,
            port,
        } => Some((namespace, name, *port)),
        Address::Url(_) => None,
    }
}

#[derive(Debug, Clone, Default)]
pub struct Endpoint {
    pub address: String,
    pub port: Option<i32>,
    pub ready: bool,
    pub pod: Option<String>,
    /// The Pod was read, and is not one of doorward's.
    pub is_foreign: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Probe {
    Answered {
        echo: Echo,
        round_trip: Duration,
    },
    /// The dry run went through, and `/probe` was not called.
    Unanswered,
    /// The API server's words for why it could not call `/probe`.
    CallFailed(String),
    /// The dry run ended before it came to doorward.
    Intercepted(String),
    NamespaceMissing,
    NotMade(Unseen),
}

#[derive(Debug, Clone, Default)]
pub struct Network {
    pub provider: Option<Provider>,
    /// The NetworkPolicies that limit what may reach the Pods.
    pub policies: Vec<String>,
}
