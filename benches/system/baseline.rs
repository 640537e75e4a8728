//! The webhook that one writes first: axum, kube's admission types, and only the node-label rule.

use std::path::Path;
use std::sync::Arc;

use axum::routing::post;
use axum::{Json, Router};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use kube::ResourceExt;
use kube::core::DynamicObject;
use kube::core::admission::{AdmissionResponse, AdmissionReview};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::support::objects::REQUEST;

async fn validate(
    Json(review): Json<AdmissionReview<DynamicObject>>,
) -> Json<AdmissionReview<DynamicObject>> {
    let request = review.request.unwrap();
    let requested = request
        .object
        .as_ref()
        .and_then(|object| object.annotations().get(REQUEST));
    let is_exposed = requested.is_none_or(|keys| {
        keys.split(',')
            .all(|key| key.starts_with("topology.kubernetes.io/"))
    });
    let response = AdmissionResponse::from(&request);
    Json(
        if is_exposed {
            response
        } else {
            response.deny("not exposed")
        }
        .into_review(),
    )
}

#[tokio::main]
pub async fn serve(port: u16, certs: &Path) {
    let chain = vec![CertificateDer::from_pem_file(certs.join("tls.crt")).unwrap()];
    let key = PrivateKeyDer::from_pem_file(certs.join("tls.key")).unwrap();
    let tls = rustls::ServerConfig::builder_with_provider(doorward::internals::crypto_provider());
    let tls = tls
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(chain, key);
    let tls = tokio_rustls::TlsAcceptor::from(Arc::new(tls.unwrap()));
    let routes = TowerToHyperService::new(
        Router::new()
            .route("/validate", post(validate))
            .with_state(()),
    );
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port))
        .await
        .unwrap();
    while let Ok((stream, _)) = listener.accept().await {
        let (tls, routes) = (tls.clone(), routes.clone());
        tokio::spawn(async move {
            stream.set_nodelay(true).ok()?;
            let stream = TokioIo::new(tls.accept(stream).await.ok()?);
            hyper::server::conn::http1::Builder::new()
                .serve_connection(stream, routes)
                .await
                .ok()
        });
    }
}
