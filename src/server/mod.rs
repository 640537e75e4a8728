//! The two listeners: HTTPS for the API server, plain HTTP for people and probes.

mod admin;
mod body;
mod connections;
mod debug;
mod decisions;
mod listener;
mod metrics;
mod tls;
mod webhook;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arc_swap::ArcSwap;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use self::body::Budget;
use self::decisions::Decisions;
use self::listener::Listener;
use self::metrics::Metrics;
pub use self::tls::{CertificateSlot, TlsError, tls_config};
use crate::admission::Gate;
use crate::diagnosis::Health;

pub struct Settings {
    /// This replica's name.
    pub replica: String,
    pub in_cluster: bool,
    pub debug_routes: bool,
    pub require_client_certificate: bool,
}

/// What the routes share.
pub struct Server {
    settings: Settings,
    gate: ArcSwap<Gate>,
    health: watch::Receiver<Health>,
    metrics: Metrics,
    decisions: Decisions,
    budget: Budget,
    warmed_up: AtomicBool,
    draining: AtomicBool,
}

impl Server {
    pub fn new(settings: Settings, gate: Gate, health: watch::Receiver<Health>) -> Arc<Self> {
        Arc::new(Self {
            metrics: Metrics::new(settings.in_cluster),
            settings,
            gate: ArcSwap::from_pointee(gate),
            health,
            decisions: Decisions::default(),
            budget: Budget::default(),
            warmed_up: AtomicBool::new(false),
            draining: AtomicBool::new(false),
        })
    }

    /// Serves until `stop`, and then until the requests in flight are answered.
    pub async fn serve(
        self: Arc<Self>,
        https: TcpListener,
        tls: rustls::ServerConfig,
        admin: TcpListener,
        stop: CancellationToken,
    ) {
        let https = Listener::https(https, tls).serve(webhook::routes(&self), stop.clone());
        let admin = Listener::plain(admin).serve(admin::routes(&self), stop);
        tokio::join!(https, admin);
    }

    /// Takes the outcome of reading a changed policy file.
    pub fn policy_reloaded(&self, gate: Option<Gate>) {
        self.metrics.count_reload(gate.is_some());
        if let Some(gate) = gate {
            self.gate.store(Arc::new(gate));
        }
    }

    pub fn caches_are_warm(&self) {
        self.warmed_up.store(true, Ordering::Relaxed);
    }

    /// Stops being ready, and from now on closes each connection after its answer.
    pub fn begin_draining(&self) {
        self.draining.store(true, Ordering::Relaxed);
    }

    fn is_draining(&self) -> bool {
        self.draining.load(Ordering::Relaxed)
    }
}

fn json_response(body: Vec<u8>) -> Response {
    let mut response = Response::new(body.into());
    let json = header::HeaderValue::from_static("application/json");
    response.headers_mut().insert(header::CONTENT_TYPE, json);
    response
}

fn text_response(status: StatusCode, text: impl std::fmt::Display) -> Response {
    let no_sniffing = [(header::X_CONTENT_TYPE_OPTIONS, "nosniff")];
    (status, no_sniffing, format!("{text}\n")).into_response()
}

fn closing(mut response: Response) -> Response {
    let close = header::HeaderValue::from_static("close");
    response.headers_mut().insert(header::CONNECTION, close);
    response
}
