//! Puts a changed policy file into force.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwapOption;
use tokio::sync::watch;

use super::error::ReplicaError;
use super::poll::Poll;
use super::status::Status;
use crate::admission::Gate;
use crate::cluster::ClusterFacts;
use crate::policy::{Compiler, Policy};
use crate::rules::facts::NoCluster;
use crate::server::Server;
use crate::text::decode;
use crate::timers::Timers;

/// The policy in force, and the caches that go with it.
#[derive(Clone)]
pub struct InForce {
    pub policy: watch::Sender<Arc<Policy>>,
    pub facts: Arc<ArcSwapOption<ClusterFacts>>,
}

impl InForce {
    pub fn gate(&self) -> Gate {
        let policy = self.policy.borrow().clone();
        match self.facts.load_full() {
            Some(facts) => Gate::new(policy, facts),
            None => Gate::new(policy, Arc::new(NoCluster)),
        }
    }

    /// The policy from before and its caches answer until the new ones are filled.
    async fn replace(&self, policy: Arc<Policy>, longest_refill: Duration) {
        if let Some(old) = self.facts.load_full() {
            let new = old.under(policy.clone());
            let _in_time = tokio::time::timeout(longest_refill, new.warm()).await;
            self.facts.store(Some(new));
        }
        self.policy.send_replace(policy);
    }
}

pub fn announced(policy: Policy) -> Arc<Policy> {
    for warning in policy.warnings() {
        tracing::warn!("{warning}");
    }
    Arc::new(policy)
}

pub struct Reloader {
    pub compiler: Compiler,
    pub in_force: InForce,
    pub server: Arc<Server>,
    pub status: watch::Sender<Status>,
    pub timers: Timers,
}

impl Reloader {
    /// `loaded` is what the file held at the start, if it could be read.
    pub async fn run(self, path: PathBuf, loaded: Option<Vec<u8>>) {
        let mut poll = Poll::new([path.clone()], [loaded], self.timers.file_poll);
        loop {
            let [read] = poll.changed().await;
            match self.reload(read).await {
                Ok(()) => tracing::info!("reloaded the policy {}", path.display()),
                Err(error) => {
                    let error = format!("{error}; the policy from before stays in force");
                    tracing::error!("{error}");
                    self.server.policy_reloaded(None);
                    self.status
                        .send_modify(|status| status.policy_error = Some(error));
                }
            }
        }
    }

    async fn reload(
        &self,
        read: Result<Vec<u8>, impl Into<ReplicaError>>,
    ) -> Result<(), ReplicaError> {
        let bytes = read.map_err(Into::into)?;
        let policy = self.compiler.compile(&bytes)?;
        self.in_force
            .replace(announced(policy), self.timers.refill)
            .await;
        let text = decode(&bytes).ok().map(Arc::from);
        self.status
            .send_modify(|status| (status.policy_text, status.policy_error) = (text, None));
        self.server.policy_reloaded(Some(self.in_force.gate()));
        Ok(())
    }
}
