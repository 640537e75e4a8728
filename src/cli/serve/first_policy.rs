//! The policy that a replica starts with.

use std::sync::Arc;

use super::Args;
use crate::cli::Error;
use crate::cluster::Cluster;
use crate::model::text::decode;
use crate::policy::Policy;

pub struct FirstPolicy {
    pub policy: Policy,
    /// What it was read from, unless it is the built-in one.
    pub text: Option<Arc<str>>,
    /// Why that is not the file.
    pub error: Option<String>,
}

impl FirstPolicy {
    pub fn from_file(args: &Args, bytes: &[u8]) -> Result<Self, Error> {
        Ok(Self {
            policy: args.policy.compile(bytes, &args.namespace)?,
            text: decode(bytes).ok().map(Arc::from),
            error: None,
        })
    }

    /// For a file that was refused with `error`: the last good policy, if the cluster keeps one.
    pub async fn in_place_of_file(
        args: &Args,
        cluster: Option<&Cluster>,
        error: Error,
    ) -> Result<Self, Error> {
        let has_file = args.policy.policy.is_some();
        // Without an answer the replica does not start: the defaults would drop every exemption.
        let kept = match cluster.filter(|_| has_file) {
            Some(cluster) => cluster.last_good_policy().await?,
            None => None,
        };
        match kept.map(|text| Self::from_file(args, text.as_bytes())) {
            Some(Ok(kept)) => {
                let error = format!("{error}; the last good policy is in force");
                tracing::error!("{error}");
                Ok(Self {
                    error: Some(error),
                    ..kept
                })
            }
            None if error.is_empty_policy() => {
                if has_file {
                    tracing::warn!("the policy file is empty, so the defaults apply");
                }
                Ok(Self {
                    text: None,
                    ..Self::from_file(args, b"{}")?
                })
            }
            _ => Err(error),
        }
    }
}
