//! Starts and kills replicas, and lets time pass as if under a stream of writes.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use jiff::SignedDuration;
use tokio::sync::watch;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use super::api_server::ApiServer;
use crate::admission::mode::FailureMode;
use crate::cluster::{Cluster, authorities};
use crate::pki::{Lifetimes, State};
use crate::policy::Compiler;
use crate::registration::{Configurations, Destination, PROBE_ENTRY, WebhookEntry};
use crate::replica::ReplicaConfig;
use crate::replica::certificates::ServingCertificate;
use crate::replica::reconciler::Reconciler;
use crate::replica::shared::Shared;
use crate::server::Listen;
use crate::timers::Timers;

/// An API server may still hold the entries of this many seconds ago.
const API_SERVER_LAG: usize = 5;

#[derive(Clone, Copy)]
pub struct Replica {
    pub url: &'static str,
    /// The API server's calls to its URL arrive.
    pub is_reachable: bool,
    pub policy: &'static str,
    pub mode: FailureMode,
    /// A CA lives this many seconds, a serving certificate half as long, and a wait is a tenth.
    pub ca_seconds: i64,
    /// Each of its requests takes this long.
    pub lag: Duration,
}

pub const USUAL: Replica = Replica {
    url: "https://service.example",
    is_reachable: true,
    policy: "catalog: []",
    mode: FailureMode::Closed,
    ca_seconds: 365 * 86_400,
    lag: Duration::from_millis(5),
};

pub struct Installation {
    api: Arc<ApiServer>,
    pub admin: Cluster,
    running: Vec<(Shared, AbortOnDropHandle<()>)>,
    /// The configurations of each of the last seconds, the newest first.
    recent: VecDeque<Configurations>,
}

impl Installation {
    /// Returns once they have registered.
    pub async fn of(replicas: &[Replica]) -> Self {
        Self::on(ApiServer::start(1), replicas).await
    }

    pub async fn on(api: Arc<ApiServer>, replicas: &[Replica]) -> Self {
        let mut installation = Self {
            admin: api.client(Duration::ZERO),
            api,
            running: Vec::new(),
            recent: VecDeque::new(),
        };
        replicas.iter().for_each(|one| installation.start(*one));
        sleep(Duration::from_secs(5)).await;
        let live = installation.admin.configurations().await.unwrap();
        let modes = live.modes(FailureMode::default());
        assert!(live.validating.is_some());
        assert_eq!(modes.in_force, replicas[0].mode);
        installation
    }

    pub fn start(&mut self, replica: Replica) {
        let name = format!("replica-{}", self.running.len());
        let config = config_of(replica, &name);
        let shared = Shared::new(name, replica.mode, true);
        shared.warm.cancel();
        if replica.is_reachable {
            let endpoint = (replica.url.to_owned(), shared.clone());
            self.api.endpoints.lock().unwrap().push(endpoint);
        }
        let policy = config.compiler.compile(replica.policy.as_bytes()).unwrap();
        let reconciler = Reconciler {
            cluster: self.api.client(replica.lag),
            config: Arc::new(config),
            shared: shared.clone(),
            policy: watch::Sender::new(Arc::new(policy)).subscribe(),
            serving: ServingCertificate {
                slot: Arc::default(),
                status: shared.status.clone(),
            },
        };
        let task = AbortOnDropHandle::new(tokio::spawn(reconciler.run()));
        self.running.push((shared, task));
    }

    pub fn kill_newest(&mut self) {
        let (killed, _task) = self.running.pop().unwrap();
        let mut endpoints = self.api.endpoints.lock().unwrap();
        endpoints.retain(|(_, other)| other.name != killed.name);
    }

    pub fn writes(&self) -> usize {
        *self.api.revision.borrow()
    }

    pub async fn entries(&self) -> Vec<WebhookEntry> {
        let live = self.admin.configurations().await.unwrap();
        live.entries().cloned().collect()
    }

    pub async fn certificates(&self) -> State {
        let secret = self.admin.secret().await.unwrap().unwrap();
        State::from_files(&secret.files).unwrap().0
    }

    /// Panics if a call for a user's write could fail meanwhile.
    pub async fn pass_seconds(&mut self, seconds: usize) {
        for _ in 0..seconds {
            sleep(Duration::from_secs(1)).await;
            self.recent.truncate(API_SERVER_LAG);
            let live = self.admin.configurations().await.unwrap();
            self.recent.push_front(live);
            let entries = self.recent.iter().flat_map(Configurations::entries);
            let mut for_users = Vec::from_iter(entries.filter(|entry| entry.name != PROBE_ENTRY));
            for_users.dedup_by_key(|entry| (entry.address(), entry.bundle()));
            for_users.iter().for_each(|it| self.assert_call_passes(it));
        }
    }

    fn assert_call_passes(&self, entry: &WebhookEntry) {
        let (address, trusted) = (entry.address().unwrap().to_string(), authorities(entry));
        let endpoints = self.api.endpoints.lock().unwrap();
        let called = Vec::from_iter(endpoints.iter().filter(|(url, _)| *url == address));
        assert!(!called.is_empty(), "{} calls {address}", entry.name);
        for (_, replica) in called {
            let status = replica.status.borrow();
            let signer = status.certificates.iter().find(|it| it.role == "ca");
            let is_signer = |fingerprint| signer.unwrap().fingerprint == fingerprint;
            let is_trusted = trusted.iter().any(|ca| is_signer(ca.fingerprint()));
            assert!(is_trusted, "{} does not trust {}", entry.name, replica.name);
            let dates = status.serving_certificate().unwrap();
            assert!((dates.not_before..dates.not_after).contains(&self.api.now()));
        }
    }
}

fn config_of(replica: Replica, name: &str) -> ReplicaConfig {
    let ca = SignedDuration::from_secs(replica.ca_seconds);
    ReplicaConfig {
        replica: name.to_owned(),
        namespace: "own".to_owned(),
        name: "doorward".to_owned(),
        connection: None,
        destination: Destination::Url(replica.url.parse().unwrap()),
        listen: Listen::Everywhere(0),
        admin_listen: Listen::Everywhere(0),
        debug_routes: false,
        client_ca: None,
        cert_dir: Default::default(),
        lifetimes: Some(Lifetimes {
            ca,
            serving: ca / 2,
        }),
        policy_file: None,
        compiler: Compiler {
            origin: String::new(),
            own_namespace: "own".to_owned(),
            exposed: None,
        },
        failure_mode: replica.mode,
        object_labels: Default::default(),
        self_check_interval: Duration::from_secs(30),
        timers: Timers::default(),
    }
}
