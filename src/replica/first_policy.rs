//! The policy that a replica starts with.

use std::path::Path;
use std::sync::Arc;

use super::error::ReplicaError;
use crate::cluster::Cluster;
use crate::files;
use crate::policy::{Compiler, MAX_POLICY_BYTES, Policy};
use crate::text::decode;

pub struct FirstPolicy {
    pub policy: Policy,
    /// What it was read from, unless it is the built-in one.
    pub text: Option<Arc<str>>,
    /// Why that is not the file.
    pub error: Option<String>,
    /// What the file held, if it could be read.
    pub file: Option<Vec<u8>>,
}

impl FirstPolicy {
    /// In place of a file that is refused: the last good policy, if the cluster keeps one.
    pub async fn load(
        path: Option<&Path>,
        compiler: &Compiler,
        cluster: Option<&Cluster>,
    ) -> Result<Self, ReplicaError> {
        let read = path.map(|path| files::read(path, MAX_POLICY_BYTES));
        let file = read.as_ref().and_then(|read| read.as_ref().ok().cloned());
        let from = |bytes: &[u8]| -> Result<Self, ReplicaError> {
            Ok(Self {
                policy: compiler.compile(bytes)?,
                text: decode(bytes).ok().map(Arc::from),
                error: None,
                file: file.clone(),
            })
        };
        let defaults = || {
            Ok(Self {
                text: None,
                ..from(b"{}")?
            })
        };
        let error = match read.map(|read| from(&read?)) {
            None => return defaults(),
            Some(Ok(first)) => return Ok(first),
            Some(Err(error)) => error,
        };
        // Without an answer the replica does not start: the defaults would drop every exemption.
        let kept = match cluster {
            Some(cluster) => cluster.last_good_policy().await?,
            None => None,
        };
        match (kept.map(|text| from(text.as_bytes())), &error) {
            (Some(Ok(kept)), _) => {
                let error = format!("{error}; the last good policy is in force");
                tracing::error!("{error}");
                Ok(Self {
                    error: Some(error),
                    ..kept
                })
            }
            (None, ReplicaError::Policy(invalid)) if invalid.is_empty() => {
                tracing::warn!("the policy file is empty, so the defaults apply");
                defaults()
            }
            _ => Err(error),
        }
    }
}
