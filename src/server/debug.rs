//! The admin routes for `kubectl port-forward`, which calls from the Pod's own loopback.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::Arc;
use std::time::Instant;

use axum::extract::{Query, Request, State};
use axum::http::uri::{Authority, Uri};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{Next, from_fn};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;
use tokio::time::timeout;

use super::listener::Peer;
use super::trash::TrashSummary;
use super::{Server, text_response};
use crate::manifest::{Applier, MAX_EXPLAIN_BYTES, Source};

const PAGE: &str = include_str!("page/index.html");
const STYLE: &str = include_str!("page/style.css");
const SCRIPT: &str = include_str!("page/script.js");

pub fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/", get(page))
        .route(
            "/debug/decisions",
            get(|State(server): State<Arc<Server>>| async move { Json(server.decisions.recent()) }),
        )
        .route("/debug/explain", post(explain_in_time))
        .route_layer(from_fn(only_port_forward))
}

async fn only_port_forward(
    Extension(peer): Extension<Peer>,
    request: Request,
    next: Next,
) -> Response {
    // Exactly these: mesh sidecars pass other people's calls on from 127.0.0.6.
    let loopback = [
        IpAddr::V4(Ipv4Addr::LOCALHOST),
        IpAddr::V6(Ipv6Addr::LOCALHOST),
    ];
    if !loopback.contains(&peer.address.ip()) || !is_meant_for_localhost(request.headers()) {
        let reason = "this route only answers at http://localhost, over kubectl port-forward";
        return text_response(StatusCode::FORBIDDEN, reason);
    }
    next.run(request).await
}

/// A web page can reach a port-forward too, by DNS rebinding or by a cross-site POST.
fn is_meant_for_localhost(headers: &HeaderMap) -> bool {
    let Some(host) = headers
        .get(header::HOST)
        .and_then(|host| Authority::try_from(host.as_bytes()).ok())
    else {
        return false;
    };
    let is_same_origin = headers.get(header::ORIGIN).is_none_or(|origin| {
        Uri::try_from(origin.as_bytes()).is_ok_and(|origin| origin.authority() == Some(&host))
    });
    let is_local = ["localhost", "127.0.0.1", "[::1]"]
        .iter()
        .any(|name| name.eq_ignore_ascii_case(host.host()));
    is_same_origin && is_local && !host.as_str().contains('@')
}

/// The page comes with its data, and asks for the data alone to refresh itself.
async fn page(State(server): State<Arc<Server>>, headers: HeaderMap) -> Response {
    let state = json!({
        "diagnostics": server.status.diagnostics(),
        "decisions": server.decisions.recent(),
        "refusals": server.decisions.refusals(),
        "trash": server.trash.as_deref().map(TrashSummary::of),
        "policy": serde_saphyr::to_string(&server.gate.load().policy.file).unwrap_or_default(),
    });
    if headers
        .get(header::ACCEPT)
        .is_some_and(|accept| accept == "application/json")
    {
        return ([(header::CACHE_CONTROL, "no-store")], Json(state)).into_response();
    }
    // Without a `<`, no name or message can end the element that holds them.
    let state = state.to_string().replace('<', "\\u003c");
    let html = PAGE
        .replace("/*style*/", STYLE)
        .replace("/*script*/", SCRIPT)
        .replace("/*state*/", &state);
    let digest =
        |text: &str| STANDARD.encode(ring::digest::digest(&ring::digest::SHA256, text.as_bytes()));
    let only_its_own = format!(
        "default-src 'none'; connect-src 'self'; img-src data:; style-src 'sha256-{}'; script-src 'sha256-{}'; frame-ancestors 'none'",
        digest(STYLE),
        digest(SCRIPT)
    );
    let headers = [
        (header::CONTENT_SECURITY_POLICY, only_its_own.as_str()),
        (header::CACHE_CONTROL, "no-store"),
    ];
    (headers, Html(html)).into_response()
}

#[derive(serde::Deserialize)]
struct ExplainQuery {
    /// The body starts with this many bytes of the old version.
    #[serde(default)]
    old: usize,
}

async fn explain_in_time(
    State(server): State<Arc<Server>>,
    Query(query): Query<ExplainQuery>,
    request: Request,
) -> Response {
    let in_time = server.settings.timers.request * 9 / 10;
    let answer = timeout(in_time, explain(&server, query.old, request)).await;
    answer.unwrap_or_else(|_| {
        let why = "the manifest was not explained in time; try again, or with a smaller one";
        text_response(StatusCode::SERVICE_UNAVAILABLE, why)
    })
}

async fn explain(server: &Server, old_bytes: usize, request: Request) -> Response {
    let body = match server
        .budget
        .read(request.into_body(), MAX_EXPLAIN_BYTES)
        .await
    {
        Ok(body) => body,
        Err(error) => return text_response(error.status(), error),
    };
    let (gate, bytes) = (server.gate.load_full(), body.bytes.clone());
    // From now and not from its turn, so that a queue stays within a request's time.
    let deadline = Instant::now() + server.settings.timers.request / 2;
    let explained = server.manifests.run(async move {
        let Some((old, new)) = bytes.split_at_checked(old_bytes) else {
            return text_response(
                StatusCode::BAD_REQUEST,
                "`old` is more than the body's length",
            );
        };
        let (old, source) = match (Source::decode(old), Source::decode(new)) {
            (Ok(old), Ok(new)) => (old, new),
            (Err(error), _) | (_, Err(error)) => {
                return text_response(StatusCode::BAD_REQUEST, error);
            }
        };
        let applier = Applier {
            namespace: "default",
            ..Applier::UNKNOWN
        };
        Json(gate.explain(&source, Some(&old), applier, deadline).await).into_response()
    });
    explained.await
}
