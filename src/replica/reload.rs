//! Puts a changed policy file into force.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::watch;

use super::error::ReplicaError;
use super::poll::Poll;
use super::status::Status;
use crate::admission::Gate;
use crate::cluster::{Cluster, ClusterFacts};
use crate::policy::{Compiler, Policy};
use crate::rules::facts::NoCluster;
use crate::server::Server;
use crate::text::decode;

/// The policy in force, and the caches that go with it.
pub struct InForce {
    pub policy: watch::Sender<Arc<Policy>>,
    facts: Option<Arc<ClusterFacts>>,
}

impl InForce {
    pub fn new(policy: Policy, cluster: Option<Cluster>) -> Self {
        policy
            .warnings()
            .iter()
            .for_each(|warning| tracing::warn!("{warning}"));
        let policy = Arc::new(policy);
        let facts = cluster.map(|cluster| ClusterFacts::watching(&cluster, policy.clone()));
        Self {
            policy: watch::Sender::new(policy),
            facts,
        }
    }

    pub fn gate(&self) -> Gate {
        let policy = self.policy.borrow().clone();
        match &self.facts {
            Some(facts) => Gate::new(policy, facts.clone()),
            None => Gate::new(policy, Arc::new(NoCluster)),
        }
    }

    pub fn warm_up(&self) -> impl Future<Output = ()> + use<> {
        let facts = self.facts.clone();
        async move {
            if let Some(facts) = facts {
                facts.warm_up().await;
            }
        }
    }

    /// The policy from before and its caches answer until the new ones are filled.
    async fn replace(&mut self, policy: Policy) {
        policy
            .warnings()
            .iter()
            .for_each(|warning| tracing::warn!("{warning}"));
        let policy = Arc::new(policy);
        if let Some(facts) = self.facts.as_mut().filter(|facts| !facts.covers(&policy)) {
            *facts = facts.refilled_for(policy.clone()).await;
        }
        self.policy.send_replace(policy);
    }
}

pub struct Reloader {
    pub compiler: Compiler,
    pub in_force: InForce,
    pub server: Arc<Server>,
    pub status: watch::Sender<Status>,
}

impl Reloader {
    /// `loaded` is what the file held at the start, if it could be read.
    pub async fn run(mut self, path: PathBuf, loaded: Option<Vec<u8>>) {
        let mut poll = Poll::new([path.clone()], [loaded]);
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
        &mut self,
        read: Result<Vec<u8>, impl Into<ReplicaError>>,
    ) -> Result<(), ReplicaError> {
        let bytes = read.map_err(Into::into)?;
        let policy = self.compiler.compile(&bytes)?;
        self.in_force.replace(policy).await;
        let text = decode(&bytes).ok().map(Arc::from);
        self.status
            .send_modify(|status| (status.policy_text, status.policy_error) = (text, None));
        self.server.policy_reloaded(Some(self.in_force.gate()));
        Ok(())
    }
}
