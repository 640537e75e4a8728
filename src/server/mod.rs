//! The two listeners: HTTPS for the API server, plain HTTP for people and probes.

mod address;
mod admin;
mod body;
mod connections;
mod debug;
mod decisions;
mod lane;
mod listener;
mod lobby;
mod metrics;
mod tls;
mod trash;
mod webhook;

use std::sync::Arc;

use arc_swap::ArcSwap;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

pub use self::address::Listen;
use self::body::Budget;
use self::decisions::Decisions;
use self::lane::Lane;
use self::listener::Listener;
use self::metrics::Metrics;
pub use self::tls::{CertificateSlot, TlsError, tls_config};
use crate::admission::Gate;
use crate::admission::mode::Modes;
use crate::admission::probe::Echo;
use crate::diagnosis::Diagnostics;
use crate::rules::Rule;
use crate::timers::Timers;
use crate::trash::Keeper;

pub struct Settings {
    pub debug_routes: bool,
    pub require_client_certificate: bool,
    pub timers: Timers,
}

/// What the routes need to know about the replica that they run in.
pub trait StatusSource: Send + Sync {
    /// The error says why it is not ready.
    fn readiness(&self) -> Result<(), &'static str>;
    /// Then each connection is closed after its answer.
    fn is_draining(&self) -> bool;
    fn modes(&self) -> Modes;
    /// Without what depends on the call.
    fn echo(&self) -> Echo;
    fn diagnostics(&self) -> Diagnostics;
}

/// What the routes share.
pub struct Server {
    settings: Settings,
    gate: ArcSwap<Gate>,
    status: Box<dyn StatusSource>,
    /// A standalone server has none.
    trash: Option<Arc<Keeper>>,
    metrics: Metrics,
    decisions: Decisions,
    budget: Budget,
    large_reviews: Lane,
    /// Apart, so that no person holds up the API server.
    manifests: Lane,
}

impl Server {
    pub fn new(
        settings: Settings,
        gate: Gate,
        status: impl StatusSource + 'static,
        trash: Option<Arc<Keeper>>,
    ) -> Arc<Self> {
        Arc::new(Self {
            metrics: Metrics::new(&Vec::from_iter(gate.policy.file.rules().map(Rule::name))),
            budget: Budget::new(&settings.timers),
            settings,
            gate: ArcSwap::from_pointee(gate),
            status: Box::new(status),
            trash,
            decisions: Decisions::default(),
            large_reviews: Lane::of_width(2),
            manifests: Lane::of_width(1),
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
        let timers = &self.settings.timers;
        let https = Listener::https(https, tls).serve(webhook::routes(&self), timers, stop.clone());
        let admin = Listener::plain(admin).serve(admin::routes(&self), timers, stop);
        tokio::join!(https, admin);
    }

    pub fn count_undelivered_pod(&self) {
        self.metrics.undelivered_pods.inc();
    }

    /// Takes the outcome of reading a changed policy file.
    pub fn policy_reloaded(&self, gate: Option<Gate>) {
        self.metrics.count_reload(gate.is_some());
        if let Some(gate) = gate {
            self.gate.store(Arc::new(gate));
        }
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
