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
    facts: Option<(Cluster, Arc<ClusterFacts>)>,
}

impl InForce {
    pub fn new(policy: Policy, cluster: Option<Cluster>) -> Self {
        policy
            .warnings()
            .iter()
            .for_each(|warning| tracing::warn!("{warning}"));
        let policy = Arc::new(policy);
        let facts = cluster.map(|cluster| {
            (
                cluster.clone(),
                ClusterFacts::watching(&cluster, policy.clone()),
            )
        });
        Self {
            policy: watch::Sender::new(policy),
            facts,
        }
    }

    pub fn gate(&self) -> Gate {
        let policy = self.policy.borrow().clone();
        match &self.facts {
            Some((_, facts)) => Gate::new(policy, facts.clone()),
            None => Gate::new(policy, Arc::new(NoCluster)),
        }
    }

    pub fn warm_up(&self) -> impl Future<Output = ()> + use<> {
        let facts = self.facts.as_ref().map(|(_, facts)| facts.clone());
        async move {
            if let Some(facts) = facts {
                facts.warm_up().await;
            }
        }
    }

    fn replace(&mut self, policy: Policy) {
        policy
            .warnings()
            .iter()
            .for_each(|warning| tracing::warn!("{warning}"));
        let policy = Arc::new(policy);
        if let Some((cluster, facts)) = self
            .facts
            .as_mut()
            .filter(|(_, facts)| !facts.covers(&policy))
        {
            *facts = ClusterFacts::watching(cluster, policy.clone());
            tokio::spawn(self.warm_up());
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
            match read
                .map_err(ReplicaError::from)
                .and_then(|bytes| self.reload(&bytes))
            {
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

    fn reload(&mut self, bytes: &[u8]) -> Result<(), ReplicaError> {
        let policy = self.compiler.compile(bytes)?;
        let text = decode(bytes).ok().map(Arc::from);
        self.status
            .send_modify(|status| (status.policy_text, status.policy_error) = (text, None));
        self.in_force.replace(policy);
        self.server.policy_reloaded(Some(self.in_force.gate()));
        Ok(())
    }
}
