//! Makes keys and certificates: ECDSA P-256.

use jiff::{SignedDuration, Timestamp};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, PKCS_ECDSA_P256_SHA256,
};
use time::OffsetDateTime;

use super::certificate::{Certificate, Credential, PemError};
use crate::text::short_digest;

/// An API server whose clock is this far behind still accepts a new certificate.
pub const BACKDATE: SignedDuration = SignedDuration::from_hours(1);

#[derive(Debug, thiserror::Error)]
pub enum IssueError {
    #[error("cannot issue a certificate: {0}")]
    Signing(#[from] rcgen::Error),
    #[error("cannot issue a certificate: its dates are out of range")]
    Dates,
    #[error("cannot read the certificate just issued: {0}")]
    ReadBack(#[from] PemError),
}

pub fn authority(now: Timestamp, validity: SignedDuration) -> Result<Credential, IssueError> {
    let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?;
    // Verifiers pick a CA from the bundle by its subject, so no two may share one.
    let name = format!("doorward CA {}", short_digest(key.public_key_raw()));
    let mut params = params(&name, Vec::new(), now, later(now, validity))?;
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    credential(&params.self_signed(&key)?, &key)
}

/// It never outlives `ca`.
pub fn serving(
    ca: &Credential,
    names: Vec<String>,
    now: Timestamp,
    validity: SignedDuration,
) -> Result<Credential, IssueError> {
    let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?;
    let not_after = later(now, validity).min(ca.certificate.not_after);
    let mut params = params("doorward", names, now, not_after)?;
    params.is_ca = IsCa::ExplicitNoCa;
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    params.use_authority_key_identifier_extension = true;
    let ca_der = ca.certificate.der.as_slice().into();
    let issuer = Issuer::from_ca_cert_der(&ca_der, KeyPair::from_pem(&ca.key_pem)?)?;
    credential(&params.signed_by(&key, &issuer)?, &key)
}

pub fn later(time: Timestamp, by: SignedDuration) -> Timestamp {
    time.saturating_add(by).unwrap_or(time)
}

fn params(
    common_name: &str,
    names: Vec<String>,
    now: Timestamp,
    not_after: Timestamp,
) -> Result<CertificateParams, IssueError> {
    let date = |at: Timestamp| {
        OffsetDateTime::from_unix_timestamp(at.as_second()).map_err(|_| IssueError::Dates)
    };
    let mut params = CertificateParams::new(names)?;
    params
        .distinguished_name
        .push(DnType::CommonName, common_name);
    params.not_before = date(later(now, -BACKDATE))?;
    params.not_after = date(not_after)?;
    Ok(params)
}

fn credential(certificate: &rcgen::Certificate, key: &KeyPair) -> Result<Credential, IssueError> {
    Ok(Credential {
        certificate: Certificate::from_der(certificate.der())?,
        key_pem: key.serialize_pem(),
    })
}
