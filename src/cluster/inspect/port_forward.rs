//! Calls `/ping` on each replica over a port-forward, which takes the kubelet's route and not the
//! API server's. A replica that answers here and not there has the network against it.

use std::sync::Arc;

use bytes::Bytes;
use http_body_util::{BodyExt, Empty, Limited};
use hyper_util::rt::TokioIo;
use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{CertificateError, ClientConfig, RootCertStore};
use tokio::io::DuplexStream;
use tokio_rustls::TlsConnector;

use super::backend::MAX_PODS;
use crate::cluster::{ApiError, Cluster};
use crate::diagnosis::{Backend, Cause, Replica, Seen, Unseen};
use crate::pki::crypto_provider;
use crate::registration::Address;
use crate::text::with_causes;

type Diagnosis = (Cause, String);

#[derive(serde::Deserialize)]
struct Pong {
    version: String,
}

impl Cluster {
    pub(super) async fn try_replicas(
        &self,
        address: &Address,
        backend: &Backend,
        bundle: &[u8],
    ) -> Vec<Replica> {
        let Address::Service {
            namespace, name, ..
        } = address
        else {
            return Vec::new();
        };
        let host = format!("{name}.{namespace}.svc");
        let mut tries = Vec::new();
        for endpoint in backend
            .endpoints
            .iter()
            .flatten()
            .filter(|one| one.ready && !one.is_foreign)
            .take(MAX_PODS)
        {
            if let (Some(pod), Some(Ok(port))) = (&endpoint.pod, endpoint.port.map(u16::try_from)) {
                let answer = self.try_replica(namespace, pod, port, &host, bundle);
                tries.push(async move {
                    Replica {
                        pod: pod.clone(),
                        answer: answer.await,
                    }
                });
            }
        }
        futures::future::join_all(tries).await
    }

    async fn try_replica(
        &self,
        namespace: &str,
        pod: &str,
        port: u16,
        host: &str,
        bundle: &[u8],
    ) -> Seen<Result<String, Diagnosis>> {
        let pods = Api::<Pod>::namespaced(self.client.clone(), namespace);
        let right = format!("get and create pods/portforward in {namespace}");
        let attempt = async {
            let mut forward = pods.portforward(pod, &[port]).await.map_err(|error| {
                match ApiError::new(&right, error) {
                    error if error.is_forbidden() => Unseen::from(error),
                    error => Unseen::Failed(format!("the port-forward failed: {}", error.reason)),
                }
            })?;
            let stream = forward
                .take_stream(port)
                .ok_or(Unseen::Failed("the port-forward has no stream".to_owned()))?;
            let answer = ping(stream, host, bundle).await;
            // The kubelet says on a channel of its own why it closed the stream.
            let answer = match (answer, forward.take_error(port)) {
                (Err((Cause::Unknown, detail)), Some(why)) => match why.await {
                    Some(why) if why.contains("refused") => Err((
                        Cause::ConnectionRefused,
                        format!("nothing listens on port {port}"),
                    )),
                    why => {
                        return Err(Unseen::Failed(format!(
                            "the port-forward failed: {}",
                            why.unwrap_or(detail)
                        )));
                    }
                },
                (answer, _) => answer,
            };
            forward.abort();
            Ok(answer)
        };
        let late = Unseen::Failed("there was no answer over the port-forward".to_owned());
        tokio::time::timeout(self.timeout(), attempt)
            .await
            .unwrap_or(Err(late))
    }
}

/// Verifies the replica as the API server would, and returns its version.
async fn ping(stream: DuplexStream, host: &str, bundle: &[u8]) -> Result<String, Diagnosis> {
    let broken = |error: &dyn std::error::Error| (Cause::Unknown, with_causes(error));
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(bundle).flatten());
    let tls = ClientConfig::builder_with_provider(crypto_provider())
        .with_safe_default_protocol_versions()
        .map_err(|error| broken(&error))?
        .with_root_certificates(roots)
        .with_no_client_auth();
    let name = ServerName::try_from(host.to_owned()).map_err(|error| broken(&error))?;
    let stream = TlsConnector::from(Arc::new(tls))
        .connect(name, stream)
        .await
        .map_err(handshake_fault)?;

    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream))
        .await
        .map_err(|error| broken(&error))?;
    tokio::spawn(connection);
    let request = http::Request::get("/ping")
        .header(http::header::HOST, host)
        .body(Empty::<Bytes>::new());
    let response = sender
        .send_request(request.map_err(|error| broken(&error))?)
        .await
        .map_err(|error| broken(&error))?;
    let body = Limited::new(response.into_body(), 4096)
        .collect()
        .await
        .ok();
    let pong = body.and_then(|body| serde_json::from_slice::<Pong>(&body.to_bytes()).ok());
    pong.map(|pong| pong.version).ok_or((
        Cause::WrongBackend,
        "it answers, but not as doorward does".to_owned(),
    ))
}

fn handshake_fault(error: std::io::Error) -> Diagnosis {
    use CertificateError::*;
    let cause = match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(fault)) => match fault {
            Expired | ExpiredContext { .. } | NotValidYet | NotValidYetContext { .. } => {
                Cause::ExpiredCertificate
            }
            NotValidForName | NotValidForNameContext { .. } => Cause::WrongCertificateName,
            _ => Cause::UntrustedCertificate,
        },
        Some(_) => Cause::WrongBackend,
        None => Cause::Unknown,
    };
    (cause, error.to_string())
}
