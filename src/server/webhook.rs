//! The HTTPS routes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::State;
use axum::http::{StatusCode, Uri};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use serde_json::{Value, json};

use super::body::MAX_BODY_BYTES;
use super::listener::Peer;
use super::{Server, closing, json_response, text_response};
use crate::admission::probe::Echo;
use crate::admission::{self, Route, Stage, Verdict};

const LONGEST_LOOKUP: Duration = Duration::from_secs(1);
const LONGEST_UNATTENDED: Duration = Duration::from_secs(6);
/// However it is made, a review of this size holds the others up for milliseconds only.
const LIGHT_BYTES: usize = 64 << 10;

type Rejection = (StatusCode, String);

struct Call {
    /// The probe has no route, since it runs no rule.
    route: Option<Route>,
    uri: Uri,
    peer: Peer,
    began: Instant,
}

impl Call {
    /// The API server's wait includes the handshake of a new connection.
    fn arrived(&self) -> Instant {
        match self.peer.is_pooled {
            true => self.began,
            false => self.peer.connected,
        }
    }
}

pub fn routes(server: &Arc<Server>) -> Router {
    let handler = |route| {
        post(move |State(server), Extension(peer), uri, body| {
            let began = Instant::now();
            answer(
                server,
                Call {
                    route,
                    uri,
                    peer,
                    began,
                },
                body,
            )
        })
    };
    let add = |router: Router<_>, route: Route| router.route(route.path, handler(Some(route)));
    (Route::ALL.into_iter().fold(Router::new(), add))
        .route("/probe", handler(None))
        .route("/ping", get(ping))
        .with_state(server.clone())
}

async fn answer(server: Arc<Server>, call: Call, body: Body) -> Response {
    let mut unanswered = Unanswered {
        server: &server,
        stage: call.route.map(|route| route.stage),
        since: call.arrived(),
    };
    let outcome = review(&server, call, body).await;
    let stage = unanswered.stage.take();
    match outcome {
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

/// Counts a review that is dropped unanswered, as it is when the API server hangs up.
struct Unanswered<'s> {
    server: &'s Server,
    stage: Option<Stage>,
    since: Instant,
}

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        if let Some(stage) = self.stage {
            (self.server.metrics).count_abandoned(stage, self.since.elapsed());
        }
    }
}

async fn review(server: &Arc<Server>, call: Call, body: Body) -> Result<Vec<u8>, Rejection> {
    if server.settings.require_client_certificate && !call.peer.has_certificate {
        let reason = "a client certificate is required";
        return Err((StatusCode::UNAUTHORIZED, reason.to_owned()));
    }
    let body = server.budget.read(body, MAX_BODY_BYTES).await;
    let body = body.map_err(|error| (error.status(), error.to_string()))?;
    if body.bytes.len() <= LIGHT_BYTES {
        return decide(server, call, &body.bytes).await;
    }
    let (shared, bytes) = (server.clone(), body.bytes.clone());
    let decided = async move { decide(&shared, call, &bytes).await };
    server.large_reviews.run(decided).await
}

async fn decide(server: &Server, call: Call, body: &[u8]) -> Result<Vec<u8>, Rejection> {
    let gate = server.gate.load_full();
    let review = gate.parse(call.route.unwrap_or(Route::MUTATE), body);
    let review = review.map_err(|error| (StatusCode::BAD_REQUEST, error.to_string()))?;
    let request = review.request();
    let Some(route) = call.route else {
        let echo = Echo {
            nonce: request.probe_nonce(),
            connection_age: call.peer.connected.elapsed(),
            ..server.status.echo()
        };
        return Ok(admission::probe_response(&request, &echo));
    };

    let modes = server.status.modes();
    let is_unattended = request.kind == "Binding" || route.is_for_trash;
    let deadline = call.began + lookup_time(call.uri.query(), is_unattended);
    let verdict = match &server.trash {
        _ if !route.is_for_trash => gate.decide(route, &request, modes, deadline).await,
        Some(trash) => trash.review(&request, deadline).await,
        None => Verdict::default(),
    };
    let response = admission::response(&request, &verdict);
    if route.is_recorded {
        server.decisions.record(
            route.stage,
            &request,
            &verdict,
            server.settings.debug_routes,
        );
        server
            .metrics
            .count_decision(route.stage, &verdict, call.arrived().elapsed());
    }
    Ok(response)
}

/// Lookups get a part of the time that the API server says it will wait. Nobody sits waiting for a
/// binding or a volume's release, and what those miss is lost for good.
fn lookup_time(query: Option<&str>, is_unattended: bool) -> Duration {
    let timeout = query
        .unwrap_or_default()
        .split('&')
        .find_map(|pair| pair.strip_prefix("timeout="));
    let timeout = timeout.and_then(|text| text.strip_suffix('s')?.parse().ok());
    let part = timeout.map(|seconds: u8| Duration::from_millis(600) * seconds.into());
    match part {
        Some(part) if is_unattended => part.min(LONGEST_UNATTENDED),
        part => part.unwrap_or(LONGEST_LOOKUP).min(LONGEST_LOOKUP),
    }
}

async fn ping(State(server): State<Arc<Server>>, Extension(peer): Extension<Peer>) -> Json<Value> {
    Json(json!({
        "replica": server.status.echo().replica,
        "version": env!("CARGO_PKG_VERSION"),
        "caller": peer.address,
    }))
}
