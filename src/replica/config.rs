//! What a replica is started with. The flags of `serve` explain each setting.

use std::path::PathBuf;
use std::time::Duration;

use crate::admission::mode::FailureMode;
use crate::cluster::{Connection, Reporter};
use crate::object::Labels;
use crate::pki::Lifetimes;
use crate::policy::Compiler;
use crate::registration::Destination;
use crate::server::Listen;
use crate::timers::Timers;

pub struct ReplicaConfig {
    /// This replica's name.
    pub replica: String,
    pub namespace: String,
    /// The installation's name.
    pub name: String,
    /// None when standalone.
    pub connection: Option<Connection>,
    pub destination: Destination,
    pub listen: Listen,
    pub admin_listen: Listen,
    pub debug_routes: bool,
    pub client_ca: Option<PathBuf>,
    pub cert_dir: PathBuf,
    /// None if another tool issues the certificates.
    pub lifetimes: Option<Lifetimes>,
    pub policy_file: Option<PathBuf>,
    pub compiler: Compiler,
    pub failure_mode: FailureMode,
    pub object_labels: Labels,
    pub self_check_interval: Duration,
    pub timers: Timers,
}

impl ReplicaConfig {
    pub fn reporter(&self) -> Reporter {
        Reporter {
            replica: self.replica.clone(),
            labels: self.object_labels.clone(),
        }
    }
}
