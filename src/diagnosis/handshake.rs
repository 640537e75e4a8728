//! Whether the API server would accept the chain that a server presents.

use jiff::Timestamp;
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, RootCertStore};

use super::Cause::{ExpiredCertificate, UntrustedCertificate, WrongBackend, WrongCertificateName};
use super::{Symptom, Unseen};
use crate::pki::{Certificate, crypto_provider};
use crate::text::clipped;

/// A connection to one Pod, or to the server at a URL.
#[derive(Debug, Clone)]
pub struct Handshake {
    pub peer: String,
    pub served: Result<Served, HandshakeError>,
}

#[derive(Debug, Clone, Default)]
pub struct Served {
    /// The certificates in DER, the server's own first.
    pub chain: Vec<Vec<u8>>,
    /// Whether a GET had any answer, if that was found out.
    pub answers: Option<bool>,
    /// The answer's body, if it had a short one.
    pub body: Vec<u8>,
}

#[derive(Debug, Clone)]
pub enum HandshakeError {
    /// The server is at fault.
    Broken(Symptom, String),
    Unseen(Unseen),
}

impl HandshakeError {
    pub fn broken<T>(symptom: impl Into<Symptom>, detail: impl Into<String>) -> Result<T, Self> {
        Err(Self::Broken(symptom.into(), detail.into()))
    }

    pub fn unseen(why: impl Into<String>) -> Self {
        Self::Unseen(Unseen::Failed(why.into()))
    }
}

#[derive(Debug, Clone)]
pub struct Replica {
    pub pod: String,
    pub version: Result<String, HandshakeError>,
}

impl Replica {
    /// Reads the handshake with one of doorward's Pods, and its answer at `/ping`.
    pub fn of(ping: Handshake, host: &str, ca_bundle: &[u8], now: Timestamp) -> Self {
        let version = ping.served.and_then(|served| {
            served.verify(host, ca_bundle, now)?;
            let pong: serde_json::Value = serde_json::from_slice(&served.body).unwrap_or_default();
            match (served.answers, pong["version"].as_str()) {
                (Some(true), Some(version)) => Ok(version.to_owned()),
                (Some(true), None) => {
                    HandshakeError::broken(WrongBackend, "it answers, but not as doorward does")
                }
                _ => Err(HandshakeError::unseen(
                    "there was no answer over the port-forward",
                )),
            }
        });
        let pod = ping.peer;
        Self { pod, version }
    }
}

impl Served {
    /// Returns when the certificate ends. The faults come in the order in which Go reports them.
    pub fn verify(
        &self,
        host: &str,
        ca_bundle: &[u8],
        now: Timestamp,
    ) -> Result<Timestamp, HandshakeError> {
        let chain = Vec::from_iter(self.chain.iter().map(|der| CertificateDer::from_slice(der)));
        let (der, intermediates) = chain.split_first().ok_or(unverified("there is none"))?;
        let own = Certificate::from_der(der).map_err(|_| unverified("it is unreadable"))?;
        let (start, end) = (own.not_before, own.not_after);
        if now < start {
            let detail = format!("its certificate is valid only from {start}");
            return HandshakeError::broken(Symptom::NotYetValid, detail);
        } else if now > end {
            let detail = format!("its certificate expired at {end}");
            return HandshakeError::broken(ExpiredCertificate, detail);
        } else if own.names.is_empty() {
            let detail =
                format!("its certificate has no subject alternative name, and needs {host}");
            return HandshakeError::broken(WrongCertificateName, detail);
        }
        let parsed = ParsedCertificate::try_from(der).map_err(unverified)?;
        let name = ServerName::try_from(host).map_err(unverified)?;
        if verify_server_name(&parsed, &name).is_err() {
            let names = clipped(&own.names.join(", "), 300).into_owned();
            let detail = format!("its certificate is valid for {names}, not {host}");
            let symptom = Symptom::of_call(&detail).filter(|it| it.cause() == WrongCertificateName);
            return HandshakeError::broken(symptom.unwrap_or(WrongCertificateName.into()), detail);
        }
        let authorities = Certificate::all_from_pem(ca_bundle).map_err(|_| {
            unverified("caBundle has no CA, and the API server's own are not known")
        })?;
        let signed_by = |is_valid: bool| {
            let mut roots = RootCertStore::empty();
            let cas = authorities
                .iter()
                .filter(|ca| ca.is_valid_at(now) == is_valid);
            roots.add_parsable_certificates(cas.map(|ca| CertificateDer::from_slice(&ca.der)));
            let time = UnixTime::since_unix_epoch(now.as_duration().unsigned_abs());
            let algorithms = crypto_provider().signature_verification_algorithms.all;
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &roots,
                intermediates,
                time,
                algorithms,
            )
        };
        let foreign = "its certificate is not signed by a CA in caBundle";
        let lapsed = "the CA that signed its certificate is outside its dates";
        use CertificateError::*;
        let (cause, detail) = match signed_by(true) {
            Ok(()) => return Ok(end),
            // Go takes a certificate that is itself in the bundle, even a CA's.
            Err(_) if authorities.contains(&own) => return Ok(end),
            Err(_) if signed_by(false).is_ok() => (ExpiredCertificate, lapsed),
            Err(rustls::Error::InvalidCertificate(UnknownIssuer | BadSignature)) => {
                (UntrustedCertificate, foreign)
            }
            Err(rustls::Error::InvalidCertificate(Expired | ExpiredContext { .. })) => (
                ExpiredCertificate,
                "an intermediate certificate has expired",
            ),
            Err(_)
                if own.is_signed_by(&own) && !authorities.iter().any(|ca| own.is_signed_by(ca)) =>
            {
                (UntrustedCertificate, foreign)
            }
            // Go accepts some keys and certificates that this library does not.
            Err(error) => return Err(unverified(error)),
        };
        HandshakeError::broken(cause, detail)
    }
}

fn unverified(why: impl std::fmt::Display) -> HandshakeError {
    HandshakeError::unseen(format!("its certificate cannot be verified here: {why}"))
}
