//! The admin routes that anybody who can reach the port may call.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};

use super::trash::TrashSummary;
use super::{Server, debug, text_response};

pub fn routes(server: &Arc<Server>) -> Router {
    let routes =
        Router::new()
            .route("/healthz", get(|| async { "ok\n" }))
            .route("/readyz", get(readyz))
            .route("/metrics", get(metrics))
            .route(
                "/diagnostics",
                get(|State(server): State<Arc<Server>>| async move {
                    Json(server.status.diagnostics())
                }),
            );
    let debug = if server.settings.debug_routes {
        debug::routes()
    } else {
        Router::new()
    };
    routes.merge(debug).with_state(server.clone())
}

async fn readyz(State(server): State<Arc<Server>>) -> Response {
    match server.status.readiness() {
        Ok(()) => text_response(StatusCode::OK, "ok"),
        Err(reason) => text_response(StatusCode::SERVICE_UNAVAILABLE, reason),
    }
}

async fn metrics(State(server): State<Arc<Server>>) -> Response {
    const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    let trash = server.trash.as_deref().map(TrashSummary::of);
    match server.metrics.render(&server.status.diagnostics(), trash) {
        Ok(text) => ([(header::CONTENT_TYPE, OPEN_METRICS)], text).into_response(),
        Err(error) => text_response(StatusCode::INTERNAL_SERVER_ERROR, error),
    }
}
