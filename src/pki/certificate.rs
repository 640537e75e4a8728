//! Certificates and keys, parsed once.

use std::collections::HashSet;
use std::fmt;
use std::net::IpAddr;

use jiff::Timestamp;
use pem::{EncodeConfig, LineEnding, Pem};
use rcgen::KeyPair;
use x509_parser::prelude::{GeneralName, X509Certificate, parse_x509_certificate};

use crate::text::short_digest;

#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
pub enum PemError {
    #[error("it holds no certificate in PEM form")]
    NoCertificate,
    #[error("it holds no PKCS #8 private key in PEM form")]
    NoKey,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Certificate {
    pub der: Vec<u8>,
    pub not_before: Timestamp,
    pub not_after: Timestamp,
    /// Its DNS names and IP addresses.
    pub names: Vec<String>,
}

impl Certificate {
    pub fn from_der(der: &[u8]) -> Result<Self, PemError> {
        let (_, parsed) = parse_x509_certificate(der).map_err(|_| PemError::NoCertificate)?;
        // The largest X.509 date is a day past the largest timestamp.
        let at = |seconds| Timestamp::from_second(seconds).unwrap_or(Timestamp::MAX);
        Ok(Self {
            der: der.to_vec(),
            not_before: at(parsed.validity().not_before.timestamp()),
            not_after: at(parsed.validity().not_after.timestamp()),
            names: alternative_names(&parsed),
        })
    }

    /// At least one.
    pub fn all_from_pem(pem: &[u8]) -> Result<Vec<Self>, PemError> {
        let blocks = pem::parse_many(pem).map_err(|_| PemError::NoCertificate)?;
        let blocks = blocks.iter().filter(|block| block.tag() == "CERTIFICATE");
        let all: Result<Vec<_>, _> = blocks
            .map(|block| Self::from_der(block.contents()))
            .collect();
        all.ok()
            .filter(|all| !all.is_empty())
            .ok_or(PemError::NoCertificate)
    }

    pub fn to_pem(&self) -> String {
        let unix = EncodeConfig::new().set_line_ending(LineEnding::LF);
        pem::encode_config(&Pem::new("CERTIFICATE", self.der.clone()), unix)
    }

    /// The start of its SHA-256 fingerprint.
    pub fn fingerprint(&self) -> String {
        short_digest(&self.der)
    }

    pub fn is_valid_at(&self, now: Timestamp) -> bool {
        self.not_before <= now && now < self.not_after
    }

    pub fn is_signed_by(&self, ca: &Self) -> bool {
        self.parsed().zip(ca.parsed()).is_some_and(|(own, ca)| {
            own.issuer() == ca.subject() && own.verify_signature(Some(ca.public_key())).is_ok()
        })
    }

    /// rcgen can only repeat a subject as an issuer if each part of it is one attribute of its own type.
    pub(super) fn can_sign(&self) -> bool {
        self.parsed().is_some_and(|own| {
            let types: HashSet<_> = own
                .subject()
                .iter_attributes()
                .map(|part| part.attr_type())
                .collect();
            let mut parts = own.subject().iter_rdn();
            own.is_ca()
                && own.subject().iter_rdn().count() == types.len()
                && parts.all(|part| part.iter().count() == 1)
        })
    }

    fn parsed(&self) -> Option<X509Certificate<'_>> {
        Some(parse_x509_certificate(&self.der).ok()?.1)
    }
}

fn alternative_names(certificate: &X509Certificate) -> Vec<String> {
    let extension = certificate.subject_alternative_name().ok().flatten();
    let names = extension
        .iter()
        .flat_map(|found| &found.value.general_names);
    names
        .filter_map(|name| match name {
            GeneralName::DNSName(name) => Some((*name).to_owned()),
            GeneralName::IPAddress(bytes) => {
                let v4 = <[u8; 4]>::try_from(*bytes).map(IpAddr::from);
                let address = v4.or_else(|_| <[u8; 16]>::try_from(*bytes).map(IpAddr::from));
                Some(address.ok()?.to_string())
            }
            _ => None,
        })
        .collect()
}

/// A certificate with its private key.
#[derive(Clone, PartialEq, Eq)]
pub struct Credential {
    pub certificate: Certificate,
    pub key_pem: String,
}

impl Credential {
    /// Pairs a key with the one of `certificates` that it belongs to.
    pub(super) fn find(
        key_pem: &[u8],
        certificates: &[Certificate],
    ) -> Result<Option<Self>, PemError> {
        let key_pem = str::from_utf8(key_pem).map_err(|_| PemError::NoKey)?;
        let key = KeyPair::from_pem(key_pem).map_err(|_| PemError::NoKey)?;
        let owner = certificates.iter().find(|certificate| {
            let parsed = certificate.parsed();
            parsed.is_some_and(|c| *c.public_key().subject_public_key.data == *key.public_key_raw())
        });
        Ok(owner.map(|certificate| Self {
            certificate: certificate.clone(),
            key_pem: key_pem.to_owned(),
        }))
    }
}

/// Leaves the key out.
impl fmt::Debug for Credential {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Credential({})", self.certificate.fingerprint())
    }
}
