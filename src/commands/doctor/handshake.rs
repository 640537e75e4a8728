//! Connects to a webhook as the API server would, keeps the chain that it serves, and sends a GET.

use std::io;
use std::net::IpAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Empty, Limited};
use hyper_util::rt::TokioIo;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{AlertDescription, ClientConfig, DigitallySignedStruct, SignatureScheme};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout_at};
use tokio_rustls::TlsConnector;

use crate::cluster::Cluster;
use crate::diagnosis::{Cause, Fault, Seen, Served, Symptom, Unseen};
use crate::pki::crypto_provider;
use crate::registration::Address;

/// For the handshake and the answer together.
pub const PATIENCE: Duration = Duration::from_secs(3);
const MAX_BODY_BYTES: usize = 4096;

/// With the answer's body, if it had a short one.
pub type Greeted = Seen<Result<(Served, Bytes), Fault>>;

impl Cluster {
    /// From this machine, which may lack a route that the API server has.
    pub async fn greet_url(&self, url: &str) -> Greeted {
        let (host, port) = (
            Address::Url(url.to_owned()).host(),
            url.parse::<http::Uri>().ok().and_then(|it| it.port_u16()),
        );
        if is_loopback(&host) && !is_loopback(&Address::Url(self.url.clone()).host()) {
            return Err(Unseen::Failed(
                "the URL is on the API server's own machine".to_owned(),
            ));
        }
        let unreached = |why: &dyn std::fmt::Display| {
            Unseen::Failed(format!("this machine cannot connect to it: {why}"))
        };
        let connect = TcpStream::connect((host.as_str(), port.unwrap_or(443)));
        match tokio::time::timeout(self.timeout().min(PATIENCE), connect).await {
            Ok(Ok(stream)) => self.greet_over(stream, &host, "/").await,
            Ok(Err(error)) if error.kind() == io::ErrorKind::ConnectionRefused => Ok(Err((
                Symptom::Plain(Cause::ConnectionRefused),
                "it refuses this machine's connection".to_owned(),
            ))),
            Ok(Err(error)) => Err(unreached(&error)),
            Err(_) => Err(unreached(&"there is no answer")),
        }
    }

    /// It sends no credential, so whoever answers may be trusted that far.
    pub async fn greet_over(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        host: &str,
        path: &str,
    ) -> Greeted {
        let failed = |error: &dyn std::fmt::Display| {
            Unseen::Failed(format!("the handshake failed: {error}"))
        };
        let witness = Arc::new(Witness::default());
        let tls = ClientConfig::builder_with_provider(crypto_provider())
            .with_safe_default_protocol_versions()
            .map_err(|error| failed(&error))?
            .dangerous()
            .with_custom_certificate_verifier(witness.clone())
            .with_no_client_auth();
        let name = ServerName::try_from(host.to_owned()).map_err(|error| failed(&error))?;
        // Only a server that had all its time is blamed for silence.
        let (deadline, is_patient) = (
            Instant::now() + self.timeout().min(PATIENCE),
            self.timeout() >= PATIENCE,
        );
        let connected = timeout_at(
            deadline,
            TlsConnector::from(Arc::new(tls)).connect(name, stream),
        )
        .await;
        let (answers, body) = match connected {
            Ok(Ok(stream)) => match timeout_at(deadline, get(stream, host, path)).await {
                Ok(body) => (body.is_some().then_some(true), body),
                Err(_) => (is_patient.then_some(false), None),
            },
            // It may want a client certificate, which the API server may have.
            Ok(Err(_)) if witness.0.get().is_some() => (None, None),
            Ok(Err(error)) => return fault(&error).map(Err).ok_or_else(|| failed(&error)),
            Err(_) if is_patient => {
                return Ok(Err((
                    Symptom::SlowAnswer,
                    "it takes the connection, and does not answer the handshake".to_owned(),
                )));
            }
            Err(_) => return Err(Unseen::Failed("the time was up".to_owned())),
        };
        let chain = witness.0.get().cloned().unwrap_or_default();
        Ok(Ok((Served { chain, answers }, body.unwrap_or_default())))
    }
}

fn is_loopback(host: &str) -> bool {
    host == "localhost"
        || host
            .parse()
            .is_ok_and(|address: IpAddr| address.is_loopback())
}

async fn get(stream: impl AsyncRead + AsyncWrite + Unpin, host: &str, path: &str) -> Option<Bytes> {
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream))
        .await
        .ok()?;
    let request = http::Request::get(path)
        .header(http::header::HOST, host)
        .body(Empty::<Bytes>::new())
        .ok()?;
    let answer = async move {
        let response = sender.send_request(request).await.ok()?;
        let body = Limited::new(response.into_body(), MAX_BODY_BYTES)
            .collect()
            .await;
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

/// None for what may only be this client's lack, such as of a cipher.
fn fault(error: &io::Error) -> Option<Fault> {
    let (symptom, detail) = match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(rustls::Error::InvalidMessage(_)) => {
            (Symptom::Plain(Cause::WrongBackend), "it does not speak TLS")
        }
        Some(rustls::Error::AlertReceived(
            AlertDescription::UnrecognisedName | AlertDescription::InternalError,
        )) => (Symptom::NoCertificate, "it has no certificate to serve"),
        Some(_) => return None,
        None => (
            Symptom::Plain(Cause::ConnectionClosed),
            "it closes the connection in the handshake",
        ),
    };
    Some((symptom, detail.to_owned()))
}

/// Keeps the chain, which is judged later against each `caBundle`.
#[derive(Debug, Default)]
struct Witness(OnceLock<Vec<Vec<u8>>>);

impl ServerCertVerifier for Witness {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        others: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        self.0.get_or_init(|| {
            [own]
                .into_iter()
                .chain(others)
                .map(|der| der.to_vec())
                .collect()
        });
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(
            message,
            own,
            signature,
            &crypto_provider().signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(
            message,
            own,
            signature,
            &crypto_provider().signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        crypto_provider()
            .signature_verification_algorithms
            .supported_schemes()
    }
}
