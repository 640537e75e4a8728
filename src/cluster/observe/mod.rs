//! Looks at the path from the API server to a webhook. It changes nothing.

pub mod backend;
pub mod network;
mod probe;

use jiff::Timestamp;

use super::{ApiError, Cluster};
use crate::admission::mode::FailureMode;
use crate::diagnosis::{Bundle, Network, Observations, Probe, Registration};
use crate::object::Labels;
use crate::object::names::is_dns_label;
use crate::registration::{ConfigurationKind, Configurations, WebhookEntry};
use crate::registration::{PROBE_ENTRY, Stamp, probed_namespace};

#[derive(Clone, Copy)]
pub enum Vantage<'a> {
    /// `doctor`, which also tries each replica over a port-forward.
    Laptop,
    Replica {
        object_labels: &'a Labels,
        configured: FailureMode,
    },
}

impl Cluster {
    /// The probe's entry says which namespace doorward is in, whatever `--namespace` was given.
    pub async fn examine(&mut self) -> Observations {
        let live = self.configurations().await;
        let entries = live.iter().flat_map(Configurations::entries);
        if let Some(namespace) = entries
            .filter_map(probed_namespace)
            .find(|name| is_dns_label(name))
        {
            self.namespace = namespace.to_owned();
        }
        let install = async { Some(self.install(live.as_ref().ok()?).await) };
        let (seen, install) = tokio::join!(self.observe(&live, Vantage::Laptop), install);
        Observations { install, ..seen }
    }

    pub async fn observe(
        &self,
        live: &Result<Configurations, ApiError>,
        vantage: Vantage<'_>,
    ) -> Observations {
        let (labels, configured) = match vantage {
            Vantage::Replica {
                object_labels,
                configured,
            } => (object_labels.clone(), configured),
            Vantage::Laptop => {
                let stamp = live
                    .iter()
                    .flat_map(Configurations::iter)
                    .find_map(Stamp::of);
                (
                    stamp.map(|stamp| stamp.object_labels).unwrap_or_default(),
                    FailureMode::default(),
                )
            }
        };
        let registration = live
            .as_ref()
            .map(|live| registration(live, configured))
            .map_err(|error| error.clone().into());
        let entry = live.iter().flat_map(Configurations::entries).next();

        let behind_the_service = async {
            let address = entry?.address()?;
            let (backend, pods) = self.backend_of_doorward(&address).await?;
            let replicas = match vantage {
                Vantage::Laptop => self.try_replicas(&address, &backend, entry?.bundle()).await,
                Vantage::Replica { .. } => Vec::new(),
            };
            Some((backend, pods, replicas))
        };
        let (behind_the_service, probe) = tokio::join!(behind_the_service, self.probe(&labels));
        let (backend, pods, replicas) = match behind_the_service {
            Some((backend, pods, replicas)) => (Some(backend), pods, replicas),
            None => Default::default(),
        };
        let network = match (&probe, &backend) {
            (Probe::CallFailed(_), Some(_)) => self.network(&self.namespace, &pods).await,
            _ => Network::default(),
        };
        Observations {
            now: Timestamp::now(),
            namespace: self.namespace.clone(),
            name: self.name.clone(),
            registration,
            backend,
            replicas,
            probe,
            network,
            install: None,
        }
    }
}

fn registration(live: &Configurations, configured: FailureMode) -> Registration {
    let missing = ConfigurationKind::BOTH
        .into_iter()
        .filter(|kind| live.get(*kind).is_none());
    Registration {
        missing: missing.map(ConfigurationKind::name).collect(),
        addresses: distinct(live.entries().filter_map(WebhookEntry::address)),
        bundles: distinct(live.entries().map(WebhookEntry::bundle))
            .into_iter()
            .map(Bundle::of)
            .collect(),
        has_probe: live.mutating.as_ref().is_some_and(|found| {
            found.entry(PROBE_ENTRY).is_some()
                && Stamp::of(found).is_some_and(|stamp| stamp.describes(&found.entries))
        }),
        has_rules: live
            .iter()
            .all(|found| found.entries.iter().any(|entry| entry.name != PROBE_ENTRY)),
        modes: live.modes(configured),
        unreadable_switch: live.switch().err().map(str::to_owned),
    }
}

pub fn distinct<T: PartialEq>(all: impl Iterator<Item = T>) -> Vec<T> {
    all.fold(Vec::new(), |mut seen, one| {
        if !seen.contains(&one) {
            seen.push(one);
        }
        seen
    })
}
