//! `doorward serve`

mod args;
mod external;
mod first_policy;
mod folder;
mod logging;
mod poll;
mod reload;
mod served;
mod signals;

use std::io::ErrorKind;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::runtime::Builder;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

pub use self::args::Args;
use self::first_policy::FirstPolicy;
use self::folder::Folder;
use self::reload::{InForce, Reloader};
use self::served::Served;
use self::signals::Signals;
use super::values::Listen;
use super::{Error, Exit, files};
use crate::cluster::{Cluster, Connection, Destination, Steward, StewardSettings};
use crate::diagnosis::Health;
use crate::model::mode::{FailureMode, Modes};
use crate::model::names::is_dns_subdomain;
use crate::server::{self, CertificateSlot, Server, Settings};

/// One thread answers tens of thousands of reviews a second, and a second one spends more on
/// being woken than on reviews.
pub fn runtime() -> Builder {
    let mut builder = Builder::new_multi_thread();
    if std::env::var_os("TOKIO_WORKER_THREADS").is_none() {
        builder.worker_threads(1);
    }
    builder.max_blocking_threads(8);
    builder
}

pub async fn run(args: Args) -> Result<Exit, Error> {
    let _log = logging::start(args.log_level);
    let mut signals = Signals::listen().map_err(Error::Runtime)?;
    let mut running = tokio::select! {
        started = start(&args) => started?,
        () = signals.next() => return Ok(Exit::Clean),
    };
    loop {
        // Without one of its tasks a replica would look healthy, and let its certificate expire.
        tokio::select! {
            () = signals.next() => break,
            Some(ended) = running.tasks.join_next() => ended.map_err(|_| Error::Crashed)?,
            _ = &mut running.listeners => return Err(Error::Crashed),
        }
    }

    running.server.begin_draining();
    running.draining.cancel();
    tracing::info!(
        "stopping in {} s; until then, API servers that still call are served",
        args.shutdown_delay().as_secs_f32()
    );
    // A second signal cuts the delay short.
    let _ = tokio::time::timeout(args.shutdown_delay(), signals.next()).await;
    running.stop.cancel();
    let _ = running.listeners.await;
    tracing::info!("stopped");
    Ok(Exit::Clean)
}

struct Running {
    server: Arc<Server>,
    listeners: tokio::task::JoinHandle<()>,
    draining: CancellationToken,
    stop: CancellationToken,
    /// They end when this is dropped.
    tasks: JoinSet<()>,
}

async fn start(args: &Args) -> Result<Running, Error> {
    let connection = args.connection().map_err(Error::Usage)?;
    let served = Served {
        slot: Arc::default(),
        health: watch::Sender::new(first_health(args, connection.is_some())),
    };
    let tls = tls_config(args, &served.slot)?;
    let https = bind(args.listen(), "--listen").await?;
    let admin = bind(args.admin_listen(), "--admin-listen").await?;
    let cluster = match &connection {
        Some(connection) => Some(join(args, connection).await?),
        None => None,
    };
    let read = args.policy.read();
    let policy_bytes = read.as_ref().ok().cloned();
    let FirstPolicy {
        policy,
        text,
        error,
    } = match read.and_then(|bytes| FirstPolicy::from_file(args, &bytes)) {
        Ok(first) => first,
        Err(error) => FirstPolicy::in_place_of_file(args, cluster.as_ref(), error).await?,
    };
    served
        .health
        .send_modify(|health| (health.policy_text, health.policy_error) = (text, error));

    let (mut tasks, draining, replica) = (JoinSet::new(), CancellationToken::new(), replica_name());
    let warm = CancellationToken::new();
    let in_force = InForce::new(policy, cluster.clone());
    if args.external_certs {
        tasks.spawn(external::open(&args.cert_dir, served.clone()).await?);
    } else if cluster.is_none() {
        tasks.spawn(
            Folder {
                path: args.cert_dir.clone(),
                lifetimes: args.lifetimes(),
                served: served.clone(),
            }
            .open()?,
        );
    }
    if let Some(cluster) = &cluster {
        let (origin, to) = (
            format!("the Secret {}/{}", cluster.namespace, cluster.secret_name()),
            served.clone(),
        );
        let steward = Steward {
            cluster: cluster.clone(),
            settings: steward_settings(args, &replica),
            policy: in_force.policy.subscribe(),
            health: served.health.clone(),
            serve: Box::new(move |state| to.own(state, &origin)),
            warm: warm.clone(),
            draining: draining.clone(),
        };
        steward.check_takeover().await?;
        tasks.spawn(steward.run());
    }
    announce(args, &https, &admin, cluster.as_ref());

    let settings = Settings {
        replica,
        in_cluster: cluster.is_some(),
        debug_routes: !args.no_debug_routes,
        require_client_certificate: args.client_ca.is_some(),
    };
    let server = Server::new(settings, in_force.gate(), served.health.subscribe());
    let (warming, warmed) = (in_force.warm_up(), server.clone());
    tasks.spawn(async move {
        warming.await;
        warmed.caches_are_warm();
        warm.cancel();
    });
    // A pipe, as in `--policy <(...)`, can only be read once.
    if let Some(path) = args
        .policy
        .policy
        .clone()
        .filter(|path| path.is_file() || !path.exists())
    {
        let reloader = Reloader {
            options: args.policy.clone(),
            own_namespace: args.namespace.clone(),
            in_force,
            server: server.clone(),
            health: served.health,
        };
        tasks.spawn(reloader.run(path, policy_bytes));
    }
    let stop = CancellationToken::new();
    let listeners = tokio::spawn(server.clone().serve(https, tls, admin, stop.clone()));
    Ok(Running {
        server,
        listeners,
        draining,
        stop,
        tasks,
    })
}

/// In a cluster, what is in force is what the live entry says.
fn first_health(args: &Args, in_cluster: bool) -> Health {
    let in_force = if in_cluster {
        FailureMode::Open
    } else {
        args.failure_mode
    };
    Health {
        modes: Modes {
            configured: args.failure_mode,
            switch: None,
            in_force,
        },
        ..Health::default()
    }
}

fn tls_config(args: &Args, slot: &Arc<CertificateSlot>) -> Result<rustls::ServerConfig, Error> {
    let client_ca = args
        .client_ca
        .as_ref()
        .map(|path| files::read(path, files::SMALL_FILE_BYTES))
        .transpose()?;
    server::tls_config(slot.clone(), client_ca.as_deref()).map_err(|source| Error::Tls {
        what: format!(
            "--client-ca {}",
            args.client_ca.clone().unwrap_or_default().display()
        ),
        source,
    })
}

async fn bind(address: Listen, flag: &'static str) -> Result<TcpListener, Error> {
    let bound = match address {
        Listen::At(address) => TcpListener::bind(address).await,
        Listen::Everywhere(port) => match TcpListener::bind((Ipv6Addr::UNSPECIFIED, port)).await {
            Err(error) if error.kind() != ErrorKind::AddrInUse => {
                TcpListener::bind((Ipv4Addr::UNSPECIFIED, port)).await
            }
            bound => bound,
        },
    };
    bound.map_err(|source| Error::Listen {
        address,
        flag,
        source,
    })
}

/// A Pod waits a while for its API server, since each exit lengthens the kubelet's back-off.
async fn join(args: &Args, connection: &Connection) -> Result<Cluster, Error> {
    let cluster = Cluster::new(connection, &args.namespace, &args.name).await?;
    for attempt in 0..if args.in_cluster { 20 } else { 0 } {
        match cluster.greet().await {
            Ok(()) => return Ok(cluster),
            Err(error) if attempt == 0 => tracing::error!("{error}; trying again"),
            Err(_) => {}
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    cluster.greet().await?;
    Ok(cluster)
}

fn steward_settings(args: &Args, replica: &str) -> StewardSettings {
    StewardSettings {
        replica: replica.to_owned(),
        destination: args
            .url
            .clone()
            .map_or(Destination::Service, Destination::Url),
        failure_mode: args.failure_mode,
        object_labels: args.object_labels.clone().unwrap_or_default(),
        lifetimes: (!args.external_certs).then(|| args.lifetimes()),
        self_check_interval: args.self_check_interval,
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

fn announce(args: &Args, https: &TcpListener, admin: &TcpListener, cluster: Option<&Cluster>) {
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
    let policy = args
        .policy
        .policy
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
        args.failure_mode
    );
}
