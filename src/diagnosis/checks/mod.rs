//! Walks the path from the API server to doorward, in order.

mod backend;
mod install;
mod probe;
mod registration;

pub use self::install::{lacking_rights, lacking_trash_right, may_settle, unserved_kinds};
pub use self::registration::ca_bundle;
use super::fixes::Site;
use super::{Cause, Check, Observations, Probe, Report};

pub fn diagnose(seen: &Observations) -> Report {
    let registered = seen.registration.as_ref().ok();
    let site = &Site {
        address: registered.and_then(|found| found.addresses.first()),
        doorward: Some((&seen.namespace, &seen.name)),
        backend: seen.backend.as_ref(),
        network: Some(&seen.network),
        replica_answers: seen.replicas.iter().any(|it| it.version.is_ok()),
        ..Site::default()
    };
    let is_reached = matches!(seen.probe, Probe::Answered { .. });

    let mut checks = vec![registration::configurations(seen, site)];
    checks.extend(site.check_backend(is_reached).into_iter().flatten());
    if let Some(bundle) = registered.and_then(|found| found.bundles.first()) {
        checks.push(ca_bundle(bundle, seen.now, site, is_reached));
    }
    checks.extend(seen.replicas.iter().map(|it| backend::replica(it, site)));
    let probe = probe::probe(seen, site);
    let has_failed_call = matches!(seen.probe, Probe::CallFailed(_));
    let deciding = probe.cause.filter(|_| has_failed_call);
    checks.push(probe);
    if let Some(found) = registered.filter(|found| found.missing.is_empty()) {
        checks.push(registration::failure_mode(found, &seen.name));
    }
    if let Some(found) = &seen.install {
        checks.push(install::policy(&seen.probe, found, site));
        if let Probe::Answered { echo, .. } = &seen.probe {
            checks.extend(lacking_rights(&echo.lacks));
            // Data is lost without this right, so its lack is no all-clear.
            checks.extend(echo.lacks_trash_right.then(|| Check {
                cause: Some(Cause::Forbidden),
                ..lacking_trash_right()
            }));
            checks.extend(unserved_kinds(&echo.unserved));
        }
    }
    install::allowing_for_start(seen, site, Report::new(checks, deciding))
}
