//! The state as named files: the keys of the Secret, and the files of a certificate folder.
//!
//! Every later release must read what this one writes.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::certificate::{Certificate, Credential, PemError};
use super::state::State;

pub const CA_CERT: &str = "ca.crt";
pub const CA_KEY: &str = "ca.key";
pub const TLS_CERT: &str = "tls.crt";
pub const TLS_KEY: &str = "tls.key";
const NEXT_CA_KEY: &str = "next-ca.key";
const PROGRESS: &str = "rotation.json";
pub const FILE_NAMES: [&str; 6] = [CA_CERT, CA_KEY, NEXT_CA_KEY, TLS_KEY, TLS_CERT, PROGRESS];

pub type Files = BTreeMap<String, Vec<u8>>;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Damage {
    #[error("{0} is missing")]
    Missing(&'static str),
    #[error("{0} is damaged: {1}")]
    Unreadable(&'static str, PemError),
    #[error("{key} is not the key of {certificate}")]
    Mismatched {
        key: &'static str,
        certificate: &'static str,
    },
    #[error("{TLS_CERT} was not issued by the CA of {CA_KEY}")]
    ForeignIssuer,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Progress {
    version: u32,
    generation: u64,
    published_at: Option<Timestamp>,
    switched_at: Option<Timestamp>,
}

impl State {
    /// Only the CA must be whole. What is wrong with the serving certificate comes beside the state.
    pub fn from_files(files: &Files) -> Result<(Self, Option<Damage>), Damage> {
        let mut bundle = certificates(files, CA_CERT)?;
        bundle.retain(Certificate::can_sign);
        let signer = pair(files, CA_KEY, &bundle, CA_CERT)?;
        bundle.retain(|ca| *ca != signer.certificate);
        let next = pair(files, NEXT_CA_KEY, &bundle, CA_CERT).ok();
        bundle.retain(|ca| next.as_ref().is_none_or(|next| *ca != next.certificate));

        let serving =
            certificates(files, TLS_CERT).and_then(|chain| pair(files, TLS_KEY, &chain, TLS_CERT));
        let serving = serving.and_then(|serving| {
            match serving.certificate.is_signed_by(&signer.certificate) {
                true => Ok(serving),
                false => Err(Damage::ForeignIssuer),
            }
        });
        // Without it, the waits of a rotation start over.
        let progress = files
            .get(PROGRESS)
            .and_then(|json| serde_json::from_slice(json).ok());
        let progress: Progress = progress.unwrap_or_default();
        let state = Self {
            generation: progress.generation,
            signer,
            serving: serving.as_ref().ok().cloned(),
            published_at: progress.published_at.filter(|_| next.is_some()),
            next,
            retired: bundle,
            switched_at: progress.switched_at,
        };
        Ok((state, serving.err()))
    }

    pub fn to_files(&self) -> Files {
        let progress = Progress {
            version: 1,
            generation: self.generation,
            published_at: self.published_at,
            switched_at: self.switched_at,
        };
        let serving = self.serving.as_ref();
        let files = [
            (
                CA_CERT,
                Some(self.bundle().map(Certificate::to_pem).collect()),
            ),
            (CA_KEY, Some(self.signer.key_pem.clone())),
            (
                NEXT_CA_KEY,
                self.next.as_ref().map(|next| next.key_pem.clone()),
            ),
            (
                TLS_CERT,
                serving.map(|serving| serving.certificate.to_pem()),
            ),
            (TLS_KEY, serving.map(|serving| serving.key_pem.clone())),
            (PROGRESS, serde_json::to_string(&progress).ok()),
        ];
        let present = files
            .into_iter()
            .filter_map(|(name, text)| Some((name.to_owned(), text?.into_bytes())));
        present.collect()
    }
}

fn file<'a>(files: &'a Files, name: &'static str) -> Result<&'a [u8], Damage> {
    files
        .get(name)
        .map(Vec::as_slice)
        .ok_or(Damage::Missing(name))
}

fn certificates(files: &Files, name: &'static str) -> Result<Vec<Certificate>, Damage> {
    Certificate::all_from_pem(file(files, name)?).map_err(|error| Damage::Unreadable(name, error))
}

fn pair(
    files: &Files,
    key: &'static str,
    among: &[Certificate],
    certificate: &'static str,
) -> Result<Credential, Damage> {
    let found = Credential::find(file(files, key)?, among)
        .map_err(|error| Damage::Unreadable(key, error))?;
    found.ok_or(Damage::Mismatched { key, certificate })
}
