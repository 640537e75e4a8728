//! The HTTPS routes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use serde_json::{Value, json};

use super::body::MAX_BODY_BYTES;
use super::listener::Peer;
use super::{Server, closing, json_response, text_response};
use crate::admission::probe::Echo;
use crate::admission::{self, Stage};
use crate::registration::{GUARD_ROUTE, REQUIRE_NODE_LABELS_ROUTE};

const LONGEST_LOOKUP: Duration = Duration::from_secs(1);

pub fn routes(server: &Arc<Server>) -> Router {
    let route = |stage| post(move |State(server), request| answer(server, stage, request));
    Router::new()
        .route("/validate", route(Some(Stage::Validate)))
        .route(GUARD_ROUTE, route(Some(Stage::Validate)))
        .route("/mutate", route(Some(Stage::Mutate)))
        .route(REQUIRE_NODE_LABELS_ROUTE, route(Some(Stage::Mutate)))
        .route("/probe", route(None))
        .route("/ping", get(ping))
        .with_state(server.clone())
}

/// `stage` is none for the probe.
async fn answer(server: Arc<Server>, stage: Option<Stage>, request: Request) -> Response {
    match review(&server, stage, request).await {
        // A pooled connection would hide a new firewall from the probe, and keep calls coming
        // to a replica that is stopping.
        Ok(body) if stage.is_none() || server.status.is_draining() => closing(json_response(body)),
        Ok(body) => json_response(body),
        Err((status, reason)) => {
            server.metrics.count_rejection(status);
            tracing::debug!(%status, reason, "rejected a request");
            closing(text_response(status, reason))
        }
    }
}

async fn review(
    server: &Server,
    stage: Option<Stage>,
    request: Request,
) -> Result<Vec<u8>, (StatusCode, String)> {
    let began = Instant::now();
    let (head, body) = request.into_parts();
    let peer = || head.extensions.get::<Peer>();
    if server.settings.require_client_certificate
        && !peer().is_some_and(|peer| peer.has_certificate)
    {
        return Err((
            StatusCode::UNAUTHORIZED,
            "a client certificate is required".to_owned(),
        ));
    }
    let body = server.budget.read(body, MAX_BODY_BYTES).await;
    let body = body.map_err(|error| (error.status(), error.to_string()))?;
    let gate = server.gate.load_full();
    let review = gate
        .parse(stage.unwrap_or(Stage::Mutate), &body.bytes)
        .map_err(|error| (StatusCode::BAD_REQUEST, error.to_string()))?;
    let mut request = review.request();
    request.requires_node_labels = head.uri.path() == REQUIRE_NODE_LABELS_ROUTE;
    let Some(stage) = stage else {
        let echo = Echo {
            nonce: request.probe_nonce(),
            pooled: peer().is_some_and(|peer| peer.is_pooled),
            ..server.status.echo()
        };
        return Ok(admission::probe_response(&request, &echo));
    };

    let modes = server.status.modes();
    let deadline = began + lookup_time(head.uri.query());
    let verdict = gate.decide(stage, &request, modes, deadline).await;
    let response = admission::response(&request, &verdict);
    if head.uri.path() != GUARD_ROUTE {
        server
            .decisions
            .record(stage, &request, &verdict, server.settings.debug_routes);
        server
            .metrics
            .count_decision(stage, &verdict, began.elapsed());
    }
    Ok(response)
}

/// Lookups get a part of the time that the API server says it will wait.
fn lookup_time(query: Option<&str>) -> Duration {
    let timeout = query
        .unwrap_or_default()
        .split('&')
        .find_map(|pair| pair.strip_prefix("timeout="));
    let timeout = timeout.and_then(|text| text.strip_suffix('s')?.parse().ok());
    timeout.map_or(LONGEST_LOOKUP, |seconds: u8| {
        (Duration::from_millis(600) * seconds.into()).min(LONGEST_LOOKUP)
    })
}

async fn ping(State(server): State<Arc<Server>>, Extension(peer): Extension<Peer>) -> Json<Value> {
    Json(json!({
        "replica": server.status.echo().replica,
        "version": env!("CARGO_PKG_VERSION"),
        "caller": peer.address,
    }))
}
