//! Why a command could not do its job.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use super::check::RemoteError;
use super::files::FileError;
use super::values::Listen;
use crate::cluster::{ApiError, ConnectError, StewardError};
use crate::pki::{Damage, IssueError};
use crate::policy::PolicyError;
use crate::server::TlsError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("the policy {origin} is invalid: {source}")]
    Policy { origin: String, source: PolicyError },
    #[error("cannot listen on {address}: {source}; choose another address with {flag}")]
    Listen {
        address: Listen,
        flag: &'static str,
        source: io::Error,
    },
    #[error(
        "cannot use the certificates in {}: {damage}. Restore the file, or empty the folder to get a \
         new CA; for certificates from another tool, pass --external-certs",
        folder.display()
    )]
    Folder { folder: PathBuf, damage: Damage },
    #[error("cannot use {what}: {source}")]
    Tls { what: String, source: TlsError },
    #[error(transparent)]
    Issue(#[from] IssueError),
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    Steward(#[from] StewardError),
    #[error(transparent)]
    Remote(#[from] RemoteError),
    #[error(
        "there is no ValidatingWebhookConfiguration {0}; pass the --name that doorward is installed under"
    )]
    NotInstalled(String),
    #[error("the namespace {0} does not exist")]
    NoSuchNamespace(String),
    #[error(
        "the Secret {0} holds no CA of doorward's. Check --namespace and --name; with \
         --external-certs, rotate in the tool that issues them"
    )]
    NothingToRotate(String),
    #[error(
        "the rotation has not finished after {} s. It stays requested, and a running replica will \
         carry it out; `doorward doctor` says whether there is one",
        .0.as_secs()
    )]
    RotationStalled(Duration),
    #[error("the API server's list of {0} is unreadable: {1}")]
    Page(String, serde_json::Error),
    #[error("{0}")]
    Usage(&'static str),
    #[error("a part of the server has crashed; this is a bug in doorward")]
    Crashed,
    #[error("cannot start: {0}")]
    Runtime(io::Error),
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
}

impl Error {
    pub fn is_empty_policy(&self) -> bool {
        matches!(
            self,
            Self::Policy {
                source: PolicyError::Empty,
                ..
            }
        )
    }
}
