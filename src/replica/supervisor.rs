//! Starts the parts of a replica, notices when one of them ends, and stops them.

use std::sync::Arc;
use std::time::Duration;

use backon::{ConstantBuilder, Retryable};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, watch};
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::certificates::{Folder, ServingCertificate, external};
use super::config::ReplicaConfig;
use super::error::ReplicaError;
use super::first_policy::FirstPolicy;
use super::reconciler::Reconciler;
use super::reload::{InForce, Reloader, announced};
use super::shared::Shared;
use super::undelivered;
use crate::cluster::{Cluster, ClusterFacts, Connection};
use crate::files;
use crate::server::{self, CertificateSlot, Listen, Server, Settings};
use crate::trash::Keeper;

pub struct Supervisor {
    shared: Shared,
    listeners: JoinHandle<()>,
    stop: CancellationToken,
    /// They end when this is dropped.
    tasks: JoinSet<()>,
}

impl Supervisor {
    pub async fn start(config: ReplicaConfig) -> Result<Self, ReplicaError> {
        let config = Arc::new(config);
        let shared = Shared::new(
            config.replica.clone(),
            config.failure_mode,
            config.connection.is_some(),
        );
        let serving = ServingCertificate {
            slot: Arc::default(),
            status: shared.status.clone(),
        };
        let tls = tls_config(&config, &serving.slot)?;
        let https = bind(config.listen, "--listen")?;
        let admin = bind(config.admin_listen, "--admin-listen")?;
        let cluster = match &config.connection {
            Some(connection) => Some(join(&config, connection).await?),
            None => None,
        };
        let path = config.policy_file.as_deref();
        let first = FirstPolicy::load(path, &config.compiler, cluster.as_ref()).await?;
        shared.status.send_modify(|status| {
            (status.policy_text, status.policy_error) = (first.text, first.error)
        });
        let policy = announced(first.policy);
        let (departed, departures) = mpsc::channel(undelivered::MAX_WAITING);
        let watching = |cluster| ClusterFacts::watching(cluster, policy.clone(), departed);
        shared.facts.store(cluster.as_ref().map(watching));
        let in_force = InForce {
            policy: watch::Sender::new(policy),
            facts: shared.facts.clone(),
        };

        let mut tasks = JoinSet::new();
        match (config.lifetimes, &cluster) {
            (None, _) => {
                let period = config.timers.file_poll;
                tasks.spawn(external::open(&config.cert_dir, serving.clone(), period).await?);
            }
            (Some(lifetimes), None) => {
                let (path, serving) = (config.cert_dir.clone(), serving.clone());
                tasks.spawn(
                    Folder {
                        path,
                        lifetimes,
                        serving,
                    }
                    .open()?,
                );
            }
            // The reconciler keeps them in the Secret.
            (Some(_), Some(_)) => {}
        }
        if let Some(cluster) = &cluster {
            let reconciler = Reconciler {
                cluster: cluster.clone(),
                config: config.clone(),
                shared: shared.clone(),
                policy: in_force.policy.subscribe(),
                serving,
            };
            reconciler.check_takeover().await?;
            tasks.spawn(reconciler.run());
        }
        log_start(&config, &https, &admin, cluster.as_ref());

        let settings = Settings {
            debug_routes: config.debug_routes,
            require_client_certificate: config.client_ca.is_some(),
            timers: config.timers,
        };
        let keep = |cluster| Keeper::new(cluster, config.reporter(), in_force.policy.subscribe());
        let trash = cluster.map(keep);
        if let Some(trash) = trash.clone() {
            let status = shared.status.clone();
            let now = move || status.borrow().now();
            tasks.spawn(async move {
                _ = tokio::join!(trash.watch_forever(), trash.sweep_forever(now))
            });
        }
        let server = Server::new(settings, in_force.gate(), shared.clone(), trash.clone());
        tasks.spawn(warm_up(shared.clone(), trash, config.timers.warm_up));
        tasks.spawn(undelivered::count(
            departures,
            in_force.clone(),
            server.clone(),
        ));
        // A pipe, as in `--policy <(...)`, can only be read once.
        if let Some(path) = path.filter(|path| path.is_file() || !path.exists()) {
            let reloader = Reloader {
                compiler: config.compiler.clone(),
                in_force,
                server: server.clone(),
                status: shared.status.clone(),
                timers: config.timers,
            };
            tasks.spawn(reloader.run(path.to_owned(), first.file));
        }
        super::release_free_memory();
        let stop = CancellationToken::new();
        let listeners = tokio::spawn(server.serve(https, tls, admin, stop.clone()));
        Ok(Self {
            shared,
            listeners,
            stop,
            tasks,
        })
    }

    /// Without one of its tasks a replica would look healthy, and let its certificate expire.
    pub async fn crash(&mut self) -> ReplicaError {
        loop {
            tokio::select! {
                Some(ended) = self.tasks.join_next() => if ended.is_err() { break },
                _ = &mut self.listeners => break,
            }
        }
        ReplicaError::Crashed
    }

    /// Stops being ready, and goes on serving.
    pub fn drain(&self) {
        self.shared.draining.cancel();
    }

    /// Returns once the requests in flight are answered.
    pub async fn stop(self) {
        self.stop.cancel();
        let _ = self.listeners.await;
    }
}

async fn warm_up(shared: Shared, trash: Option<Arc<Keeper>>, longest: Duration) {
    if let Some((facts, trash)) = shared.facts.load_full().zip(trash)
        && timeout(longest, futures::future::join(facts.warm(), trash.warm()))
            .await
            .is_err()
    {
        tracing::warn!("becoming ready with caches that are not filled; lookups take their place");
    }
    shared.warm.cancel();
}

fn tls_config(
    config: &ReplicaConfig,
    slot: &Arc<CertificateSlot>,
) -> Result<rustls::ServerConfig, ReplicaError> {
    let path = config.client_ca.as_deref();
    let client_ca = path
        .map(|path| files::read(path, files::SMALL_FILE_BYTES))
        .transpose()?;
    server::tls_config(slot.clone(), client_ca.as_deref()).map_err(|source| ReplicaError::Tls {
        what: format!("--client-ca {}", path.unwrap_or("".as_ref()).display()),
        source,
    })
}

fn bind(address: Listen, flag: &'static str) -> Result<TcpListener, ReplicaError> {
    address.bind().map_err(|source| ReplicaError::Listen {
        address,
        flag,
        source,
    })
}

/// A Pod waits a while for its API server, since each exit lengthens the kubelet's back-off.
async fn join(config: &ReplicaConfig, connection: &Connection) -> Result<Cluster, ReplicaError> {
    let cluster = Cluster::new(connection, &config.namespace, &config.name).await?;
    let retries = if matches!(connection, Connection::InCluster) {
        20
    } else {
        0
    };
    let each_second = ConstantBuilder::new().with_delay(Duration::from_secs(1));
    (|| cluster.greet())
        .retry(each_second.with_max_times(retries))
        .notify(|error, _| tracing::error!("{error}; trying again"))
        .await?;
    Ok(cluster.with_timers(config.timers))
}

fn log_start(
    config: &ReplicaConfig,
    https: &TcpListener,
    admin: &TcpListener,
    cluster: Option<&Cluster>,
) {
    let [https, admin] = [https, admin].map(|socket| {
        socket
            .local_addr()
            .map(|at| at.to_string())
            .unwrap_or_default()
    });
    tracing::info!(
        "doorward {} listens on https://{https}, with admin routes on http://{admin}",
        env!("CARGO_PKG_VERSION")
    );
    let policy = config
        .policy_file
        .as_ref()
        .map_or("the built-in policy".to_owned(), |path| {
            format!("the policy {}", path.display())
        });
    let place = cluster.map_or("standalone".to_owned(), |cluster| {
        format!(
            "joined {} as {}/{}",
            cluster.url, cluster.namespace, cluster.name
        )
    });
    tracing::info!(
        "{place}, with {policy}; the configured failure mode is {}",
        config.failure_mode
    );
}
