//! Flags that several commands share.

use std::path::PathBuf;
use std::time::Duration;

use clap::ValueEnum;

use super::Error;
use super::output::Format;
use super::values::{self, Patterns};
use crate::cluster::{Cluster, Connection};
use crate::files;
use crate::policy::{Compiler, DEFAULT_NAMESPACE, MAX_POLICY_BYTES};
use crate::text::shell_word;

/// A write waits for the cluster's webhooks.
const WRITE_TIMEOUT: Duration = Duration::from_secs(35);

#[derive(clap::Args)]
#[command(next_help_heading = "Common options")]
pub struct ClientOptions<F: ValueEnum + Send + Sync + 'static = Format> {
    /// The kubeconfig to use in place of $KUBECONFIG or ~/.kube/config
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context to use
    #[arg(long)]
    context: Option<String>,
    /// The namespace that doorward is installed in [default: doorward-system]
    #[arg(long = "namespace", short = 'n', value_name = "NAMESPACE", value_parser = values::dns_label)]
    pub given_namespace: Option<String>,
    /// The name that doorward is installed under
    #[arg(long, default_value = "doorward", value_parser = values::dns_label)]
    pub name: String,
    /// For people, or for programs
    #[arg(long, short, value_enum, value_name = "FORMAT", default_value = "text")]
    pub output: F,
}

impl<F: ValueEnum + Send + Sync + 'static> ClientOptions<F> {
    pub fn namespace(&self) -> &str {
        self.given_namespace.as_deref().unwrap_or(DEFAULT_NAMESPACE)
    }

    /// Returns the flags that chose the cluster, as words for a shell. kubectl has the same ones.
    pub fn cluster_flags(&self) -> Vec<String> {
        let path = self.kubeconfig.as_ref().map(|path| path.to_string_lossy());
        let flags = [
            ("kubeconfig", path.as_deref()),
            ("context", self.context.as_deref()),
        ];
        let words = flags.map(|(name, value)| Some(format!("--{name}={}", shell_word(value?))));
        words.into_iter().flatten().collect()
    }

    pub async fn connect(&self) -> Result<Cluster, Error> {
        let connection = Connection::Kubeconfig {
            path: self.kubeconfig.clone(),
            context: self.context.clone(),
        };
        let cluster = Cluster::new(&connection, self.namespace(), &self.name)
            .await?
            .retrying();
        cluster.greet().await?;
        Ok(cluster)
    }

    pub async fn connect_to_write(&self) -> Result<Cluster, Error> {
        Ok(self.connect().await?.with_timeout(WRITE_TIMEOUT, None))
    }
}

#[derive(Debug, Clone, clap::Args)]
pub struct PolicyOptions {
    /// The policy file
    #[arg(long, value_name = "FILE")]
    pub policy: Option<PathBuf>,
    /// Patterns that replace the policy's nodeLabels.exposed
    #[arg(long, value_name = "A,B", value_parser = values::patterns)]
    exposed_node_labels: Option<Patterns>,
}

impl PolicyOptions {
    pub fn file(policy: Option<PathBuf>) -> Self {
        Self {
            policy,
            exposed_node_labels: None,
        }
    }

    /// Without `--policy` there is nothing to read.
    pub fn read(&self) -> Result<Vec<u8>, Error> {
        let bytes = self
            .policy
            .as_ref()
            .map(|path| files::read(path, MAX_POLICY_BYTES));
        Ok(bytes.transpose()?.unwrap_or_default())
    }

    pub fn compiler(&self, own_namespace: &str) -> Compiler {
        let path = self.policy.as_ref();
        Compiler {
            origin: path.map_or("ConfigMap".to_owned(), |path| path.display().to_string()),
            own_namespace: own_namespace.to_owned(),
            exposed: self
                .exposed_node_labels
                .clone()
                .map(|Patterns(exposed)| exposed),
        }
    }
}
