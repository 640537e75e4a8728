//! Walks the path from the API server to doorward, in order.

mod backend;
mod install;
mod probe;
mod registration;

use self::backend::replica;
pub use self::backend::{endpoints, service};
pub use self::install::{lacking_rights, may_settle, unserved_kinds};
use self::probe::probe;
pub use self::probe::refined;
pub use self::registration::ca_bundle;
use self::registration::{configurations, failure_mode};
use super::fixes::Site;
use super::{Observations, Probe, Report};

pub fn diagnose(seen: &Observations) -> Report {
    let registration = seen.registration.as_ref().ok();
    let address = registration.and_then(|registration| registration.addresses.first());
    let site = Site {
        address,
        doorward: Some((&seen.namespace, &seen.name)),
        pod_port: seen
            .backend
            .as_ref()
            .zip(address)
            .and_then(|(backend, at)| backend.pod_port(at)),
        network: Some(&seen.network),
        replica_answers: seen
            .replicas
            .iter()
            .any(|replica| matches!(replica.answer, Ok(Ok(_)))),
        ..Site::default()
    };
    let is_reached = matches!(seen.probe, Probe::Answered { .. });

    let mut checks = vec![configurations(seen, &site)];
    if let Some(backend) = &seen.backend {
        checks.push(service(backend, &site));
        checks.push(endpoints(backend, &site, is_reached));
    }
    if let Some(bundle) = registration.and_then(|registration| registration.bundles.first()) {
        checks.push(ca_bundle(bundle, seen.now, &site, is_reached));
    }
    checks.extend(seen.replicas.iter().map(|found| replica(found, &site)));
    let probe = probe(seen, &site);
    let is_missing = registration.is_some_and(|registration| !registration.missing.is_empty());
    let deciding = probe
        .cause
        .filter(|_| matches!(seen.probe, Probe::CallFailed(_)) && !is_missing);
    checks.push(probe);
    checks.extend(
        registration
            .filter(|_| !is_missing)
            .map(|found| failure_mode(found, seen)),
    );
    checks.extend(
        seen.install
            .as_ref()
            .map(|found| install::policy(seen, found, &site)),
    );
    if let Probe::Answered { echo, .. } = &seen.probe
        && seen.install.is_some()
    {
        checks.extend(lacking_rights(&echo.lacks));
        checks.extend(unserved_kinds(&echo.unserved));
    }
    install::excusing_start(seen, &site, Report::new(checks, deciding))
}
