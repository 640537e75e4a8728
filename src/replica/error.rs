//! Why a replica cannot start, or cannot do a part of its work.

use std::io;
use std::path::PathBuf;

use crate::cluster::{ApiError, ConnectError};
use crate::files::FileError;
use crate::pki::{Damage, IssueError};
use crate::policy::InvalidPolicy;
use crate::registration::Address;
use crate::server::{Listen, TlsError};

#[derive(Debug, thiserror::Error)]
pub enum ReplicaError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Policy(#[from] InvalidPolicy),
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
    #[error(
        "--url will not take over the {kind} that points at the Service {service}; \
         choose another --name, or uninstall that doorward first"
    )]
    PointsAtService {
        kind: &'static str,
        service: Address,
    },
    #[error("a part of the server has crashed; this is a bug in doorward")]
    Crashed,
}
