//! Finds the cluster, and the credentials for it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use tokio::sync::Semaphore;
use tower::retry::Retry;
use tower::service_fn;

use super::retry::Retries;
use super::{ApiError, Cluster};
use crate::blocking::run_blocking;
use crate::text::{clipped, with_causes};
use crate::timers::Timers;

#[derive(Debug, Clone)]
pub enum Connection {
    /// The Pod's service account.
    InCluster,
    /// Without a path: `$KUBECONFIG`, then `~/.kube/config`, then the Pod's service account.
    Kubeconfig {
        path: Option<PathBuf>,
        context: Option<String>,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error("--in-cluster needs a Pod's service account ({0}); outside a Pod, pass --kubeconfig")]
    NotInCluster(String),
    #[error("cannot use the kubeconfig: {0}")]
    Kubeconfig(String),
    #[error("cannot reach the cluster at {url}: {reason}")]
    Unreachable { url: String, reason: String },
}

impl Connection {
    async fn config(&self) -> Result<Config, ConnectError> {
        let Self::Kubeconfig { path, context } = self else {
            return Config::incluster()
                .map_err(|error| ConnectError::NotInCluster(with_causes(&error)));
        };
        let file = match path
            .as_ref()
            .map_or_else(Kubeconfig::read, Kubeconfig::read_from)
        {
            Ok(file) => file,
            Err(error) => {
                let in_pod = Config::incluster()
                    .ok()
                    .filter(|_| path.is_none() && context.is_none());
                return in_pod.ok_or_else(|| unusable(&error));
            }
        };
        let options = KubeConfigOptions {
            context: context.clone(),
            ..KubeConfigOptions::default()
        };
        Config::from_custom_kubeconfig(file, &options)
            .await
            .map_err(|error| unusable(&error))
    }
}

/// Only the first line: a YAML error goes on to quote the file, tokens and all.
fn unusable(error: &dyn std::error::Error) -> ConnectError {
    let reason = with_causes(error);
    ConnectError::Kubeconfig(clipped(reason.lines().next().unwrap_or_default(), 500).into_owned())
}

impl Cluster {
    /// Sends no request yet.
    pub async fn new(
        connection: &Connection,
        namespace: &str,
        name: &str,
    ) -> Result<Self, ConnectError> {
        let mut config = connection.config().await?;
        // Its own policy would repeat a create whose answer was lost.
        config.default_retry = false;
        let agent = concat!("doorward/", env!("CARGO_PKG_VERSION"));
        config.headers.push((
            http::header::USER_AGENT,
            http::HeaderValue::from_static(agent),
        ));
        let url = config
            .cluster_url
            .to_string()
            .trim_end_matches('/')
            .to_owned();
        // A credential plugin runs here, and may hang.
        let client = run_blocking(|| Client::try_from(config)).await;
        let client = client.map_err(|error| unusable(&error))?;
        Ok(Self::over(client, url, namespace, name))
    }

    /// Its requests stay in this process, so a paused clock can drive them.
    #[cfg(test)]
    pub fn answered_by(api: axum::Router) -> Self {
        Self::over(Client::new(api, "own"), String::new(), "own", "doorward")
    }

    fn over(client: Client, url: String, namespace: &str, name: &str) -> Self {
        Self {
            client,
            url,
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            timeout: Duration::from_secs(5),
            deadline: None,
            timers: Timers::default(),
            page_turns: Arc::new(Semaphore::new(3)),
        }
    }

    /// For a command, which has no loop that would come back to a failed request.
    pub fn retrying(self) -> Self {
        let (inner, namespace) = (self.client.clone(), self.client.default_namespace());
        let send = service_fn(move |request| {
            let inner = inner.clone();
            async move { inner.send(request).await }
        });
        Self {
            client: Client::new(Retry::new(Retries::default(), send), namespace),
            ..self
        }
    }

    /// Fails unless the API server answers.
    pub async fn greet(&self) -> Result<(), ConnectError> {
        match self
            .call("get the API versions", self.client.list_core_api_versions())
            .await
        {
            Err(error) if !error.is_forbidden() => {
                let ApiError { reason, .. } = error;
                Err(ConnectError::Unreachable {
                    url: self.url.clone(),
                    reason,
                })
            }
            _ => Ok(()),
        }
    }
}
