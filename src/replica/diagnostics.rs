//! Adds what only a replica knows to the report of its self-check.

use jiff::{SignedDuration, Timestamp};

use super::status::Status;
use crate::diagnosis::{
    CacheState, Cause, CertificateDates, Check, Diagnostics, Report, lacking_rights,
    lacking_trash_right, unserved_kinds,
};

pub fn diagnostics(
    status: Status,
    caches: Vec<CacheState>,
    replica: &str,
    in_cluster: bool,
) -> Diagnostics {
    let (mut checks, cause) = match (&status.report, in_cluster) {
        (Some(report), _) => (report.checks.clone(), report.cause),
        (None, true) => (
            vec![Check::not_made(
                "probe",
                "the first self-check is under way",
            )],
            Some(Cause::NotRegistered),
        ),
        (None, false) => (
            vec![Check::not_made(
                "probe",
                "standalone: there is no API server",
            )],
            None,
        ),
    };
    let upkeep = status.reconcile_error.as_ref().map(|(cause, detail)| {
        Check::failed(
            "upkeep",
            *cause,
            detail,
            "Until this is fixed, certificates are not renewed or drift is not repaired.",
        )
    });
    // Not being registered follows from not being able to register.
    let of_upkeep = upkeep
        .as_ref()
        .and_then(|check| check.cause)
        .filter(|own| *own == Cause::Forbidden);
    let cause = if cause == Some(Cause::NotRegistered) {
        of_upkeep.or(cause)
    } else {
        cause
    };
    checks.extend(
        [certificate(&status), policy(&status)]
            .into_iter()
            .chain(freshness(&caches))
            .chain(clock(&status))
            .chain(lacking_rights(&status.lacks))
            .chain(status.lacks_trash_right.then(lacking_trash_right))
            .chain(unserved_kinds(&status.unserved))
            .chain(upkeep),
    );
    Diagnostics {
        report: Report::new(checks, cause),
        replica: replica.to_owned(),
        version: env!("CARGO_PKG_VERSION"),
        last_success: status.last_success,
        round_trip_seconds: status.round_trip.map(|time| time.as_secs_f64()),
        failure_mode: status.modes,
        is_reachable: in_cluster.then_some(status.reachable),
        is_policy_valid: status.policy_error.is_none(),
        clock_skew_seconds: status.clock.map(|clock| clock.skew.as_secs()),
        certificates: status.certificates,
        caches,
    }
}

fn certificate(status: &Status) -> Check {
    const NAME: &str = "certificate";
    const FIX: &str = "This replica's log says what keeps it from getting a valid certificate.";
    let now = status.now();
    match status.serving_certificate() {
        None => Check::failed(
            NAME,
            Cause::UntrustedCertificate,
            "this replica has none to serve yet",
            FIX,
        ),
        Some(dates) if now < dates.not_before => {
            let detail = format!(
                "not valid before {}, which means clock skew",
                dates.not_before
            );
            Check::failed(
                NAME,
                Cause::ExpiredCertificate,
                detail,
                "Fix time synchronisation (NTP).",
            )
        }
        Some(dates) if dates.not_after < now => Check::failed(
            NAME,
            Cause::ExpiredCertificate,
            format!("expired at {}", dates.not_after),
            FIX,
        ),
        Some(dates) => match status
            .certificates
            .iter()
            .find(|it| is_running_out(it, now))
        {
            Some(short) => Check::impaired(
                NAME,
                format!(
                    "the {} certificate expires at {}",
                    short.role, short.not_after
                ),
                "It should have been renewed by now. With --external-certs, check its issuer; otherwise read this replica's log.",
            ),
            None => Check::passed(NAME, format!("valid until {}", dates.not_after)),
        },
    }
}

/// Issuers renew a certificate while a third of its life is left.
fn is_running_out(dates: &CertificateDates, now: Timestamp) -> bool {
    let life = dates.not_after.duration_since(dates.not_before);
    let least = (life / 10).max(SignedDuration::from_mins(10));
    ["serving", "ca"].contains(&dates.role) && dates.not_after.duration_since(now) < least
}

fn policy(status: &Status) -> Check {
    const FIX: &str = "Fix the file. Until then, the last good policy applies.";
    match &status.policy_error {
        None => Check::passed("policy", "in force"),
        Some(error) => Check::impaired("policy", error, FIX),
    }
}

fn freshness(caches: &[CacheState]) -> Option<Check> {
    const NAME: &str = "caches";
    const FIX: &str = "Until they are fresh, each fact is looked up, or left out with a warning. \
                       Check the API server's health, and doorward's rights.";
    let stale = Vec::from_iter(caches.iter().filter(|cache| !cache.fresh));
    let names = Vec::from_iter(stale.iter().map(|cache| &*cache.resource)).join(", ");
    Some(match stale.iter().find_map(|cache| cache.fault.as_ref()) {
        _ if caches.is_empty() => return None,
        _ if stale.is_empty() => Check::passed(NAME, format!("all {} are fresh", caches.len())),
        Some(fault) => Check::impaired(NAME, format!("stale: {names} ({fault})"), FIX),
        None => Check::not_made(NAME, format!("being filled: {names}")),
    })
}

fn clock(status: &Status) -> Option<Check> {
    status.clock.map(|_| match status.clock_fault() {
        None => Check::passed("clock", "agrees with the API server's"),
        Some(fault) => Check::impaired("clock", fault, "Fix time synchronisation (NTP)."),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_certificate_runs_out_in_the_last_tenth_of_its_life_or_its_last_minutes() {
        let at = |minutes: i64| Timestamp::from_second(minutes * 60).unwrap();
        let runs_out = |role, life, now| {
            let dates = CertificateDates {
                role,
                fingerprint: String::new(),
                not_before: at(0),
                not_after: at(life),
            };
            is_running_out(&dates, at(now))
        };
        assert!(
            runs_out("serving", 1000, 901)
                && runs_out("ca", 1000, 901)
                && runs_out("serving", 1, 0)
        );
        assert!(!runs_out("serving", 1000, 899) && !runs_out("retired-ca", 1000, 999));
    }
}
