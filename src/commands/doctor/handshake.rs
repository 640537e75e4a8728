//! Makes a TLS handshake as the API server would, keeps the chain that is served, and sends a GET.

use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Empty, Limited};
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use rustls::AlertDescription::{InternalError, UnrecognisedName};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, SignatureScheme};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::{Instant, timeout_at};
use tokio_rustls::TlsConnector;

use crate::diagnosis::{Cause, HandshakeError, Served, Symptom};
use crate::pki::crypto_provider;

/// A server has this long for the handshake and the answer together.
pub const PATIENCE: Duration = Duration::from_secs(3);
const MAX_BODY_BYTES: usize = 4096;

/// No credential is sent, so whoever answers may be trusted that far.
pub async fn handshake(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    host: &str,
    path: &str,
    time_left: Duration,
) -> Result<Served, HandshakeError> {
    let recorder = Arc::new(ChainRecorder {
        chain: OnceLock::new(),
        algorithms: crypto_provider().signature_verification_algorithms,
    });
    let tls = ClientConfig::builder_with_provider(crypto_provider())
        .with_safe_default_protocol_versions()
        .map_err(failed)?
        .dangerous()
        .with_custom_certificate_verifier(recorder.clone())
        .with_no_client_auth();
    let name = ServerName::try_from(host.to_owned()).map_err(failed)?;
    let connect = TlsConnector::from(Arc::new(tls)).connect(name, stream);
    let deadline = Instant::now() + time_left.min(PATIENCE);
    // Only a server that had all its time is blamed for silence.
    let is_patient = time_left >= PATIENCE;
    let (answers, body) = match timeout_at(deadline, connect).await {
        Ok(Ok(stream)) => match timeout_at(deadline, get(stream, host, path)).await {
            Ok(body) => (body.is_some().then_some(true), body),
            Err(_) => (is_patient.then_some(false), None),
        },
        // The server may want a client certificate, which the API server may have.
        Ok(Err(_)) if recorder.chain.get().is_some() => (None, None),
        Ok(Err(error)) => return blame(&error),
        Err(_) if is_patient => {
            let detail = "it takes the connection, and does not answer the handshake";
            return HandshakeError::broken(Symptom::SlowAnswer, detail);
        }
        Err(_) => return Err(HandshakeError::unseen("the time was up")),
    };
    Ok(Served {
        chain: recorder.chain.get().cloned().unwrap_or_default(),
        answers,
        body: body.unwrap_or_default().into(),
    })
}

async fn get(stream: impl AsyncRead + AsyncWrite + Unpin, host: &str, path: &str) -> Option<Bytes> {
    let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await.ok()?;
    let request = http::Request::get(path).header(http::header::HOST, host);
    let request = request.body(Empty::<Bytes>::new()).ok()?;
    let answer = async move {
        let body = sender.send_request(request).await.ok()?.into_body();
        let body = Limited::new(body, MAX_BODY_BYTES).collect().await;
        Some(body.map(|body| body.to_bytes()).unwrap_or_default())
    };
    let serve = async {
        connection.await.ok();
        std::future::pending().await
    };
    tokio::select! {
        body = answer => body,
        never = serve => never,
    }
}

fn blame(error: &io::Error) -> Result<Served, HandshakeError> {
    match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(rustls::Error::InvalidMessage(_)) => {
            HandshakeError::broken(Cause::WrongBackend, "it does not speak TLS")
        }
        Some(rustls::Error::AlertReceived(UnrecognisedName | InternalError)) => {
            HandshakeError::broken(Symptom::NoCertificate, "it has no certificate to serve")
        }
        // Any other error may be this client's own lack, such as of a cipher.
        Some(_) => Err(failed(error)),
        None => HandshakeError::broken(
            Cause::ConnectionClosed,
            "it closes the connection in the handshake",
        ),
    }
}

fn failed(error: impl std::fmt::Display) -> HandshakeError {
    HandshakeError::unseen(format!("the handshake failed: {error}"))
}

/// Accepts any chain and keeps it, to be judged later against each `caBundle`.
#[derive(Debug)]
struct ChainRecorder {
    chain: OnceLock<Vec<Vec<u8>>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for ChainRecorder {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        others: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let chain = [own].into_iter().chain(others).map(|der| der.to_vec());
        self.chain.get_or_init(|| chain.collect());
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, own, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, own, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
