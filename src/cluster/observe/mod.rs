//! Looks at the path from the API server to a webhook, for a replica's self-check and for `doctor`.
//! It changes nothing.

mod backend;
mod network;
mod probe;

use jiff::Timestamp;

pub use self::backend::MAX_PODS;
pub use self::network::selects;
use super::{ApiError, Cluster};
use crate::admission::mode::FailureMode;
use crate::diagnosis::{
    Backend, Bundle, Network, Observations, Probe, Registration, Replica, service_of,
};
use crate::object::Labels;
use crate::registration::{
    Address, ConfigurationKind, Configurations, PROBE_ENTRY, Stamp, WebhookEntry,
};

impl Cluster {
    /// `try_replicas` runs while the probe is under way, since each may take seconds to time out.
    pub async fn observe<F: Future<Output = Vec<Replica>>>(
        &self,
        live: &Result<Configurations, ApiError>,
        object_labels: &Labels,
        configured: FailureMode,
        try_replicas: impl FnOnce(Address, Backend) -> F,
    ) -> Observations {
        let entry = live.iter().flat_map(Configurations::entries).next();
        let behind_service = async {
            let address = entry?.address()?;
            let mut backend = self.backend(&address).await?;
            let pods = self.own_pods(service_of(&address)?.0, &mut backend).await;
            let replicas = try_replicas(address, backend.clone()).await;
            Some((Some(backend), pods, replicas))
        };
        let (behind_service, probe) = tokio::join!(behind_service, self.probe(object_labels));
        let (backend, pods, replicas) = behind_service.unwrap_or_default();
        let network = match (&probe, &backend) {
            (Probe::CallFailed(_), Some(_)) => self.network(&self.namespace, &pods).await,
            _ => Network::default(),
        };
        let live = live.as_ref().map_err(|error| error.clone().into());
        Observations {
            now: Timestamp::now(),
            namespace: self.namespace.clone(),
            name: self.name.clone(),
            registration: live.map(|live| registration(live, configured)),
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
    let bundles = distinct(live.entries().map(WebhookEntry::bundle));
    Registration {
        missing: missing.map(ConfigurationKind::name).collect(),
        addresses: distinct(live.entries().filter_map(WebhookEntry::address)),
        bundles: bundles.into_iter().map(Bundle::of).collect(),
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
