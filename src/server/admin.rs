//! The admin routes that anybody who can reach the port may call.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use jiff::Timestamp;
use serde::Serialize;

use super::{Server, debug, text_response};
use crate::diagnosis::{Cause, CertificateDates, Check, Health, Report};
use crate::model::mode::FailureMode;

pub fn routes(server: &Arc<Server>) -> Router {
    let routes = Router::new()
        .route("/healthz", get(|| async { "ok\n" }))
        .route("/readyz", get(readyz))
        .route("/metrics", get(metrics))
        .route(
            "/diagnostics",
            get(|State(server): State<Arc<Server>>| async move { Json(diagnostics(&server)) }),
        );
    let debug = if server.settings.debug_routes {
        debug::routes()
    } else {
        Router::new()
    };
    routes.merge(debug).with_state(server.clone())
}

/// The self-check has no say here: it needs the endpoints that readiness grants.
async fn readyz(State(server): State<Arc<Server>>) -> Response {
    let obstacle = if server.is_draining() {
        "shutting down"
    } else if serving(&server.health.borrow()).is_none() {
        "no serving certificate yet"
    } else if !server.warmed_up.load(Ordering::Relaxed) {
        "filling caches"
    } else {
        return text_response(StatusCode::OK, "ok");
    };
    text_response(StatusCode::SERVICE_UNAVAILABLE, obstacle)
}

async fn metrics(State(server): State<Arc<Server>>) -> Response {
    const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    match server.metrics.render(&server.health.borrow()) {
        Ok(text) => ([(header::CONTENT_TYPE, OPEN_METRICS)], text).into_response(),
        Err(error) => text_response(StatusCode::INTERNAL_SERVER_ERROR, error),
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diagnostics {
    #[serde(flatten)]
    report: Report,
    replica: String,
    version: &'static str,
    last_success: Option<Timestamp>,
    round_trip_seconds: Option<f64>,
    failure_mode: Modes,
    certificates: Vec<CertificateDates>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Modes {
    configured: FailureMode,
    asked: FailureMode,
    in_force: FailureMode,
}

pub fn diagnostics(server: &Server) -> Diagnostics {
    let health = server.health.borrow().clone();
    let (mut checks, cause) = match (&health.report, server.settings.in_cluster) {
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
    let upkeep = health.upkeep_fault.as_ref().map(|(cause, detail)| {
        Check::failed(
            "upkeep",
            *cause,
            detail,
            "Until this is mended, certificates are not renewed or drift is not repaired.",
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
        [certificate(&health), policy(&health)]
            .into_iter()
            .chain(upkeep),
    );
    Diagnostics {
        report: Report::new(checks, cause),
        replica: server.settings.replica.clone(),
        version: env!("CARGO_PKG_VERSION"),
        last_success: health.last_success,
        round_trip_seconds: health.round_trip.map(|time| time.as_secs_f64()),
        failure_mode: Modes {
            configured: health.modes.configured,
            asked: health.modes.asked(),
            in_force: health.modes.in_force,
        },
        certificates: health.certificates,
    }
}

fn serving(health: &Health) -> Option<&CertificateDates> {
    health
        .certificates
        .iter()
        .find(|dates| dates.role == "serving")
}

fn certificate(health: &Health) -> Check {
    const NAME: &str = "certificate";
    const FIX: &str = "This replica's log says what keeps it from getting a valid certificate.";
    let now = Timestamp::now();
    match serving(health) {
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
                "Mend time synchronisation (NTP).",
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
fn policy(health: &Health) -> Check {
    match &health.policy_error {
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
