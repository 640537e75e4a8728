//! doorward's own manifests in a real API server. Replicas run as the manifests' service account,
//! behind a relay that stands in for the Service.

use std::process::Command;
use std::sync::{LazyLock, Mutex};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::api::Api;
use super::control_plane::ControlPlane;
use super::http::Reply;
use super::process::{DOORWARD, Finished, run, tool};
use super::proxy::Proxy;
use super::relay::Relay;
use super::replica::Replica;
use super::{in_project, objects, until};

pub const VALIDATING: &str =
    "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/doorward";
pub const MUTATING: &str =
    "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/doorward";
pub const SECRET: &str = "/api/v1/namespaces/doorward-system/secrets/doorward-tls";

pub type Pool = Mutex<Vec<ControlPlane>>;

/// API servers take seconds to start, so tests hand them on.
static IDLE: Pool = Mutex::new(Vec::new());
static IDLE_WITH_CONTROLLERS: Pool = Mutex::new(Vec::new());
static IDLE_WITH_PROVISIONER: Pool = Mutex::new(Vec::new());

static MANIFESTS: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let mut kubectl = Command::new(tool("kubectl"));
    let rendered = run(kubectl.args(["kustomize", &in_project("manifests")]), "");
    serde_saphyr::from_multiple(&rendered.succeeded().stdout).unwrap()
});

pub struct Install {
    plane: Option<ControlPlane>,
    /// Where the control plane goes afterwards.
    pool: Option<&'static Pool>,
    /// Without the catalog, the API server has far less to compile.
    has_catalog: bool,
    pub api: Api,
    pub service: Relay,
    /// A namespace for the test's objects.
    pub namespace: String,
    /// doorward's own.
    pub kubeconfig: String,
}

impl Install {
    /// Other tests' namespaces may be there, but none of their cluster-scoped objects.
    pub fn new() -> Self {
        Self::from_pool(&IDLE)
    }

    pub fn from_pool(pool: &'static Pool) -> Self {
        Self::prepared(pool, |_| ())
    }

    /// On an API server that no other test sees, for what cannot be undone.
    pub fn apart() -> Self {
        Self::on(ControlPlane::start(), None)
    }

    pub fn with_controllers() -> Self {
        Self::prepared(&IDLE_WITH_CONTROLLERS, ControlPlane::start_controllers)
    }

    pub fn with_provisioner() -> Self {
        Self::prepared(
            &IDLE_WITH_PROVISIONER,
            ControlPlane::start_volume_controllers,
        )
    }

    fn prepared(pool: &'static Pool, prepare: fn(&mut ControlPlane)) -> Self {
        let idle = pool.lock().unwrap().pop();
        let plane = idle.unwrap_or_else(|| {
            // An idle API server costs CPU too, so a plain one is put to this use.
            let plain = IDLE.lock().unwrap().pop();
            let mut plane = plain.unwrap_or_else(ControlPlane::start);
            prepare(&mut plane);
            plane
        });
        Self::on(plane, Some(pool))
    }

    /// Its control plane is not handed on.
    pub fn used_up(mut self) -> Self {
        self.pool = None;
        self
    }

    /// Its policies cover every operator, as they do by default.
    pub fn with_catalog(mut self) -> Self {
        self.has_catalog = true;
        self
    }

    fn on(mut plane: ControlPlane, pool: Option<&'static Pool>) -> Self {
        for object in MANIFESTS.iter() {
            plane.api.apply(object).ok();
        }
        let namespace = plane.api.namespace(json!({}));
        let bad = objects::bad_stateful_set(&namespace);
        let write = || plane.api.dry_run(&bad);
        until("the end of the last test's entries", write, Reply::is_ok);
        plane.forget_requests();
        Self {
            api: plane.api.clone(),
            service: Relay::to(&[]),
            namespace,
            kubeconfig: plane.kubeconfig_of("doorward-system", "doorward", plane.port),
            plane: Some(plane),
            pool,
            has_catalog: false,
        }
    }

    pub fn plane(&self) -> &ControlPlane {
        self.plane.as_ref().unwrap()
    }

    pub fn plane_mut(&mut self) -> &mut ControlPlane {
        self.plane.as_mut().unwrap()
    }

    /// `serve`, as the tests run it. Flags override all of this.
    pub fn command(&self) -> Command {
        let mut command = Command::new(DOORWARD);
        command
            .env("DOORWARD_KUBECONFIG", &self.kubeconfig)
            .env("DOORWARD_SELF_CHECK_INTERVAL", "1s")
            // The guards take the API server long to compile, so a test that needs them asks for them.
            .env("DOORWARD_FAILURE_MODE", "open");
        command.env(
            "DOORWARD_URL",
            format!("https://127.0.0.1:{}", self.service.port),
        );
        if !self.has_catalog {
            command.env("DOORWARD_POLICY", self.policy("{}"));
        }
        command
    }

    /// It joins the Service once it is ready.
    pub fn start(&self, flags: &[&str]) -> Replica {
        self.enlist(Replica::start_with(self.command(), flags))
    }

    pub fn enlist(&self, replica: Replica) -> Replica {
        replica.await_ready();
        self.service.add(replica.port);
        replica
    }

    /// Starts a replica, and waits until the API server calls it.
    pub fn serve(&self, flags: &[&str]) -> Replica {
        let replica = self.start(flags);
        self.await_working(&replica);
        replica
    }

    pub fn serve_closed(&self, flags: &[&str]) -> Replica {
        self.serve_in("closed", flags)
    }

    pub fn serve_in(&self, mode: &str, flags: &[&str]) -> Replica {
        self.serve(&[flags, &["--failure-mode", mode]].concat())
    }

    pub fn await_in_force(&self, mode: &str) {
        let in_force = || self.doorward(&["failure-mode", "-o", "json"]).json()["inForce"].take();
        until(mode, in_force, |now| now == mode);
    }

    pub fn await_working(&self, replica: &Replica) {
        replica.await_cause(None);
        let bad = objects::bad_stateful_set(&self.namespace);
        until(
            "a judged write",
            || self.api.dry_run(&bad),
            |reply| reply.text.contains("[volume-claims]"),
        );
    }

    /// A client command, as the administrator.
    pub fn doorward(&self, args: &[&str]) -> Finished {
        run(
            Command::new(DOORWARD)
                .args(args)
                .env("KUBECONFIG", &self.plane().kubeconfig),
            "",
        )
    }

    /// Runs a client command as the administrator, and kills it right after its write of this
    /// number. Returns whether it made that many.
    pub fn is_killed_after(&self, writes: usize, mut command: Command) -> bool {
        let proxy = Proxy::for_user_of(self, &self.plane().kubeconfig);
        proxy.stall_after_writes(writes);
        command.env("KUBECONFIG", &proxy.kubeconfig);
        let log = self.file("");
        let output = std::fs::File::create(&log).unwrap();
        let mut child = command.stdout(output).spawn().unwrap();
        let is_over = || proxy.has_stalled() || child.try_wait().unwrap().is_some();
        until("the write, or the end", is_over, |is_over| *is_over);
        child.kill().and_then(|()| child.wait()).unwrap();
        println!("{}", std::fs::read_to_string(log).unwrap());
        proxy.has_stalled()
    }

    /// The path of a new policy file. Unless it names operators itself, it has this install's.
    pub fn policy(&self, yaml: &str) -> String {
        let catalog = json!({"catalog": (!self.has_catalog).then_some([""; 0])});
        let base = objects::with(json!({}), catalog);
        self.file(&objects::with(base, serde_saphyr::from_str(yaml).unwrap()).to_string())
    }

    /// The path of a new file.
    pub fn file(&self, text: &str) -> String {
        let (_, path) = tempfile::NamedTempFile::new_in(&self.plane().folder)
            .unwrap()
            .keep()
            .unwrap();
        std::fs::write(&path, text).unwrap();
        path.display().to_string()
    }

    pub fn events(&self) -> Vec<Value> {
        self.api.list("/api/v1/namespaces/doorward-system/events")
    }

    /// A Deployment that asks for its Pods' zone, and then its ReplicaSet.
    pub fn replica_set_that_inherits_a_request(&self) -> Value {
        let named = |kind, name| objects::workload(kind, &self.namespace, name);
        let deployment = objects::asking_for(named("Deployment", "web"), objects::ZONE);
        let deployment = self.api.create(&deployment).ok();
        self.api
            .create(&objects::owned_by(
                named("ReplicaSet", "web-1"),
                &deployment,
            ))
            .ok()
    }

    /// The first entry of a configuration.
    pub fn entry(&self, configuration: &str) -> Value {
        self.api.get(configuration).ok()["webhooks"][0].clone()
    }

    pub fn bundle(&self) -> Vec<u8> {
        decoded(&self.entry(VALIDATING)["clientConfig"]["caBundle"])
    }

    /// Empty if the Secret, or the key, is not there.
    pub fn secret(&self, key: &str) -> Vec<u8> {
        decoded(&self.api.get(SECRET).json()["data"][key])
    }

    /// How often doorward has written its configurations or its Secret.
    pub fn writes_by_doorward(&self) -> usize {
        let requests = self.plane().requests_by_doorward();
        requests
            .iter()
            .filter(|line| line.starts_with("patch ") || line.starts_with("update "))
            .count()
    }
}

impl Drop for Install {
    fn drop(&mut self) {
        if let Some(pool) = self.pool.filter(|_| !std::thread::panicking()) {
            for path in [VALIDATING, MUTATING, SECRET] {
                self.api.delete(path);
            }
            self.api.delete("/api/v1/namespaces/doorward-system/events");
            self.api.clean_up();
            pool.lock().unwrap().extend(self.plane.take());
        }
    }
}

fn decoded(base64: &Value) -> Vec<u8> {
    STANDARD
        .decode(base64.as_str().unwrap_or_default())
        .unwrap()
}

pub fn encoded(bytes: impl AsRef<[u8]>) -> String {
    STANDARD.encode(bytes)
}
