//! Adds what only a replica knows to the report of its self-check.

use jiff::Timestamp;

use super::status::Status;
use crate::diagnosis::{Cause, Check, Diagnostics, Report, lacking_rights};

pub fn diagnostics(status: Status, replica: &str, in_cluster: bool) -> Diagnostics {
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
            .chain(lacking_rights(&status.lacks))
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
        certificates: status.certificates,
    }
}

fn certificate(status: &Status) -> Check {
    const NAME: &str = "certificate";
    const FIX: &str = "This replica's log says what keeps it from getting a valid certificate.";
    let now = Timestamp::now();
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
        Some(dates) => Check::passed(NAME, format!("valid until {}", dates.not_after)),
    }
}

/// A refused policy file has no cause: the API server reaches doorward all the same.
fn policy(status: &Status) -> Check {
    match &status.policy_error {
        None => Check::passed("policy", "in force"),
        Some(error) => {
            let fix = "Fix the file. Until then, the last good policy applies.";
            Check {
                cause: None,
                ..Check::failed("policy", Cause::Unknown, error, fix)
            }
        }
    }
}
