//! The flags of `serve`.

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::BoolishValueParser;
use jiff::SignedDuration;
use tracing::level_filters::LevelFilter;

use crate::admission::mode::FailureMode;
use crate::cluster::Connection;
use crate::commands::options::PolicyOptions;
use crate::commands::values;
use crate::object::Labels;
use crate::object::names::is_dns_subdomain;
use crate::pki::Lifetimes;
use crate::policy::DEFAULT_NAMESPACE;
use crate::registration::Destination;
use crate::replica::ReplicaConfig;
use crate::server::Listen;
use crate::timers::Timers;

#[derive(clap::Args)]
#[command(
    mut_arg("policy", |flag| flag.env("DOORWARD_POLICY").help("The policy file, reloaded when it changes [default: built in]")),
    mut_arg("exposed_node_labels", |flag| flag.env("DOORWARD_EXPOSED_NODE_LABELS")),
)]
pub struct Args {
    #[command(flatten)]
    policy: PolicyOptions,
    /// Where to serve HTTPS [default: 127.0.0.1:9443, or :9443 with --in-cluster]
    #[arg(long, env = "DOORWARD_LISTEN", value_name = "ADDR", value_parser = values::listen)]
    listen: Option<Listen>,
    /// Where to serve the admin routes [default: 127.0.0.1:8080, or :8080 with --in-cluster]
    #[arg(long, env = "DOORWARD_ADMIN_LISTEN", value_name = "ADDR", value_parser = values::listen)]
    admin_listen: Option<Listen>,
    /// Join the cluster that this Pod runs in
    #[arg(long, env = "DOORWARD_IN_CLUSTER", value_parser = BoolishValueParser::new())]
    in_cluster: bool,
    /// Join the cluster of this kubeconfig
    #[arg(long, env = "DOORWARD_KUBECONFIG", value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// doorward's own namespace
    #[arg(long, env = "DOORWARD_NAMESPACE", default_value = DEFAULT_NAMESPACE, value_parser = values::dns_label)]
    namespace: String,
    /// The name of the Service and of both webhook configurations; the Secret is <NAME>-tls
    #[arg(long, env = "DOORWARD_NAME", default_value = "doorward", value_parser = values::dns_label)]
    name: String,
    /// Register this base URL in place of the Service, for a server outside the cluster
    #[arg(long, env = "DOORWARD_URL", value_parser = values::https_url)]
    url: Option<http::Uri>,
    /// Where certificates are kept when standalone, or read with --external-certs
    #[arg(
        long,
        env = "DOORWARD_CERT_DIR",
        value_name = "DIR",
        default_value = "certs"
    )]
    cert_dir: PathBuf,
    /// Serve what another tool puts in --cert-dir, and leave caBundle to that tool
    #[arg(long, env = "DOORWARD_EXTERNAL_CERTS", value_parser = BoolishValueParser::new())]
    external_certs: bool,
    /// How long a CA lives; at least 10s
    #[arg(long, env = "DOORWARD_CA_VALIDITY", value_name = "DURATION", default_value = "365d", value_parser = values::duration::<10_000>)]
    ca_validity: Duration,
    /// How long a serving certificate lives; at least 5s
    #[arg(long, env = "DOORWARD_CERT_VALIDITY", value_name = "DURATION", default_value = "30d", value_parser = values::duration::<5_000>)]
    cert_validity: Duration,
    /// What happens to a write that doorward cannot judge, while the switch is at default
    #[arg(
        long,
        env = "DOORWARD_FAILURE_MODE",
        value_name = "MODE",
        value_enum,
        default_value = "guarded"
    )]
    failure_mode: FailureMode,
    /// How often to prove that the API server can reach doorward; sooner while it cannot
    #[arg(long, env = "DOORWARD_SELF_CHECK_INTERVAL", value_name = "DURATION", default_value = "30s", value_parser = values::duration::<100>)]
    self_check_interval: Duration,
    /// How long to keep serving after SIGTERM [default: 10s with --in-cluster, else 0s]
    #[arg(long, env = "DOORWARD_SHUTDOWN_DELAY", value_name = "DURATION", value_parser = values::duration::<0>)]
    shutdown_delay: Option<Duration>,
    /// Require a client certificate from this CA on the admission routes
    #[arg(long, env = "DOORWARD_CLIENT_CA", value_name = "FILE")]
    client_ca: Option<PathBuf>,
    /// Extra labels on all that doorward itself creates
    #[arg(long, env = "DOORWARD_OBJECT_LABELS", value_name = "K=V,...", value_parser = values::labels)]
    object_labels: Option<Labels>,
    /// Turn off the status page and /debug, as is needed with hostNetwork
    #[arg(long, env = "DOORWARD_NO_DEBUG_ROUTES", value_parser = BoolishValueParser::new())]
    no_debug_routes: bool,
    /// For doorward's own tests
    #[arg(long, env = "DOORWARD_TIMERS", hide = true, value_name = "NAME=DURATION,...", value_parser = values::timers)]
    timers: Option<Timers>,
    /// error, warn, info, or debug for a line per review
    #[arg(
        long,
        env = "DOORWARD_LOG_LEVEL",
        value_name = "LEVEL",
        default_value = "info"
    )]
    pub log_level: LevelFilter,
}

impl Args {
    pub fn replica_config(&self) -> Result<ReplicaConfig, &'static str> {
        Ok(ReplicaConfig {
            replica: replica_name(),
            namespace: self.namespace.clone(),
            name: self.name.clone(),
            connection: self.connection()?,
            destination: self
                .url
                .clone()
                .map_or(Destination::Service, Destination::Url),
            listen: self.listen.unwrap_or(self.on_port(9443)),
            admin_listen: self.admin_listen.unwrap_or(self.on_port(8080)),
            debug_routes: !self.no_debug_routes,
            client_ca: self.client_ca.clone(),
            cert_dir: self.cert_dir.clone(),
            lifetimes: (!self.external_certs).then(|| self.lifetimes()),
            policy_file: self.policy.policy.clone(),
            compiler: self.policy.compiler(&self.namespace),
            failure_mode: self.failure_mode,
            object_labels: self.object_labels.clone().unwrap_or_default(),
            self_check_interval: self.self_check_interval,
            timers: self.timers.unwrap_or_default(),
        })
    }

    fn on_port(&self, port: u16) -> Listen {
        if self.in_cluster {
            Listen::Everywhere(port)
        } else {
            Listen::At((Ipv4Addr::LOCALHOST, port).into())
        }
    }

    pub fn shutdown_delay(&self) -> Duration {
        self.shutdown_delay
            .unwrap_or(Duration::from_secs(if self.in_cluster { 10 } else { 0 }))
    }

    /// None when standalone. The parser cannot judge these: a flag from the environment may be false.
    fn connection(&self) -> Result<Option<Connection>, &'static str> {
        match (self.in_cluster, &self.kubeconfig) {
            (true, Some(_)) => Err("pass either --in-cluster or --kubeconfig, not both"),
            (true, None) => Ok(Some(Connection::InCluster)),
            (false, Some(path)) => Ok(Some(Connection::Kubeconfig {
                path: Some(path.clone()),
                context: None,
            })),
            (false, None) if self.url.is_some() => Err(
                "--url registers doorward in a cluster, so it needs --kubeconfig or --in-cluster",
            ),
            (false, None) => Ok(None),
        }
    }

    fn lifetimes(&self) -> Lifetimes {
        let signed = |duration: Duration| duration.try_into().unwrap_or(SignedDuration::MAX);
        Lifetimes {
            ca: signed(self.ca_validity),
            serving: signed(self.cert_validity),
        }
    }
}

/// With `hostNetwork` the host name is the node's, so the chart sets `POD_NAME`.
fn replica_name() -> String {
    let name = ["POD_NAME", "HOSTNAME"]
        .into_iter()
        .find_map(|variable| std::env::var(variable).ok());
    name.filter(|name| is_dns_subdomain(name))
        .unwrap_or_else(|| format!("pid-{}", std::process::id()))
}
