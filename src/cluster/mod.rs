//! What every user of a Kubernetes client shares: connecting, retries, lists, watches and facts.

mod clock;
mod configuration;
mod connect;
mod discovery;
mod error;
mod events;
mod facts;
pub mod list;
mod objects;
pub mod observe;
mod policy;
mod retry;
mod rights;
mod secret;
mod watch;

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;

pub use clock::Clock;
pub use configuration::authorities;
pub use connect::{ConnectError, Connection};
pub use discovery::ServedResource;
pub use error::{ApiError, denied};
pub use events::{Announcement, Reporter, reference_to};
pub use facts::{ClusterFacts, FailedLookups};
pub use objects::{
    CLAIMS, CLASSES, NAMESPACES, Object, ObjectApi, PODS, ResourceName, VOLUMES, optional,
    unless_forbidden,
};
pub use secret::StoredSecret;
pub use watch::Event as WatchEvent;

use crate::timers::Timers;

/// One installation of doorward in one cluster.
#[derive(Clone)]
pub struct Cluster {
    /// A request that uses the client directly goes through [`Self::call`], for its timeout.
    pub client: kube::Client,
    /// The API server's URL.
    pub url: String,
    pub namespace: String,
    /// The name of the Service and of both webhook configurations.
    pub name: String,
    /// How long any one request may take.
    timeout: Duration,
    /// When all requests must be over.
    deadline: Option<Instant>,
    timers: Timers,
    /// Bounds the pages in memory when every watch lists again at once.
    page_turns: Arc<Semaphore>,
}

impl Cluster {
    pub fn with_timeout(self, timeout: Duration, deadline: Option<Instant>) -> Self {
        Self {
            timeout,
            deadline,
            ..self
        }
    }

    pub fn with_timers(self, timers: Timers) -> Self {
        Self { timers, ..self }
    }

    pub fn timeout(&self) -> Duration {
        let left = self
            .deadline
            .map(|deadline| deadline.saturating_duration_since(Instant::now()));
        left.map_or(self.timeout, |left| left.min(self.timeout))
    }

    /// `action` words the request as the right that it needs: "get secrets in ns".
    pub async fn call<T>(
        &self,
        action: &str,
        request: impl Future<Output = kube::Result<T>>,
    ) -> Result<T, ApiError> {
        let timeout = self.timeout();
        match tokio::time::timeout(timeout, request).await {
            Ok(outcome) => outcome.map_err(|error| ApiError::new(action, error)),
            Err(_) => Err(ApiError::timed_out(action, timeout)),
        }
    }
}
