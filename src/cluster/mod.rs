//! Everything that talks to the API server. No other module holds a client.

mod configuration;
mod connect;
mod error;
mod facts;
mod inspect;
mod inventory;
mod policy;
mod registration;
mod secret;
mod steward;
mod switch;
mod watch;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

pub use connect::{ConnectError, Connection};
pub use error::ApiError;
pub use facts::ClusterFacts;
pub use registration::Destination;
pub use steward::{Steward, StewardError, StewardSettings};

pub type Labels = BTreeMap<String, String>;

/// One installation of doorward in one cluster.
#[derive(Clone)]
pub struct Cluster {
    client: kube::Client,
    /// The API server's URL.
    pub url: String,
    pub namespace: String,
    /// Of the Service and of both webhook configurations.
    pub name: String,
    /// How long any one request may take.
    patience: Duration,
    /// When all of them must be over.
    deadline: Option<Instant>,
}

impl Cluster {
    pub fn with_patience(self, patience: Duration, deadline: Option<Instant>) -> Self {
        Self {
            patience,
            deadline,
            ..self
        }
    }

    fn patience(&self) -> Duration {
        let left = self
            .deadline
            .map(|deadline| deadline.saturating_duration_since(Instant::now()));
        left.map_or(self.patience, |left| left.min(self.patience))
    }

    /// `action` words the request as the right that it needs: "get secrets in ns".
    async fn call<T>(
        &self,
        action: &str,
        request: impl Future<Output = kube::Result<T>>,
    ) -> Result<T, ApiError> {
        let patience = self.patience();
        match tokio::time::timeout(patience, request).await {
            Ok(outcome) => outcome.map_err(|error| ApiError::new(action, error)),
            Err(_) => Err(ApiError::no_answer(action, patience)),
        }
    }
}
