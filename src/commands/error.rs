//! Why a command could not do its job.

use std::io;
use std::time::Duration;

use super::check::RemoteError;
use crate::cluster::{ApiError, ConnectError};
use crate::files::FileError;
use crate::policy::InvalidPolicy;
use crate::replica::ReplicaError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Policy(#[from] InvalidPolicy),
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    Replica(#[from] ReplicaError),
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
    #[error("one of the {0} is unreadable: {1}")]
    Unreadable(String, serde_json::Error),
    #[error("{0}")]
    Usage(&'static str),
    #[error("cannot start: {0}")]
    Runtime(io::Error),
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
}
