//! A real etcd and kube-apiserver on loopback.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::api::Api;
use super::eventually;
use super::pki::Authority;
use super::process::{Daemon, Finished, free_port, print_end_of, run, tool};

const ADMIN_TOKEN: &str = "admin-token";
pub const DOORWARD_USER: &str = "system:serviceaccount:doorward-system:doorward";

pub struct ControlPlane {
    pub api: Api,
    pub port: u16,
    pub folder: PathBuf,
    pub kubeconfig: String,
    server_flags: [(&'static str, String); 2],
    /// How many bytes of the audit log are an earlier test's.
    audit_log_start: usize,
    /// These are dropped in this order, and the last removes the folder.
    clients: Vec<Daemon>,
    servers: Vec<Daemon>,
    _folder: Daemon,
}

impl ControlPlane {
    pub fn start() -> Self {
        let folder = tempfile::Builder::new()
            .prefix("doorward-cluster-")
            .tempdir()
            .unwrap()
            .keep();
        let file = |name: &str, contents: &str| {
            fs::write(folder.join(name), contents).unwrap();
            folder.join(name).display().to_string()
        };
        let key = rcgen::KeyPair::generate().unwrap();
        // The API server would make RSA keys, which are slow to make and to sign with.
        let authority = Authority::valid();
        let serving = authority.issue_for_loopback();
        file("apiserver.crt", &(serving.certificate + &authority.pem()));
        file("apiserver.key", &serving.key);
        let audit = json!({
            "apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"],
            "rules": [{"level": "Metadata", "users": [DOORWARD_USER]}],
        });
        let [client, peer, port] = [(); 3].map(|()| free_port());
        let at = folder.display();

        let etcd = format!(
            "--data-dir={at}/etcd --unsafe-no-fsync --quota-backend-bytes=8000000000 \
             --listen-client-urls=http://127.0.0.1:{client} --advertise-client-urls=http://127.0.0.1:{client} \
             --listen-peer-urls=http://127.0.0.1:{peer}"
        );
        // With aggregator routing, a Service without endpoints is never dialled.
        let api_server = format!(
            "--etcd-servers=http://127.0.0.1:{client} --bind-address=127.0.0.1 --secure-port={port} --cert-dir={at} \
             --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --service-cluster-ip-range=10.96.0.0/16 \
             --enable-aggregator-routing --authorization-mode=RBAC --disable-admission-plugins=ServiceAccount \
             --enable-priority-and-fairness=false --service-account-issuer=https://kubernetes.default.svc \
             --service-account-key-file={} --service-account-signing-key-file={} --token-auth-file={} \
             --audit-policy-file={} --audit-log-path={at}/audit.log",
            file("accounts.pub", &key.public_key_pem()),
            file("accounts.key", &key.serialize_pem()),
            file(
                "tokens.csv",
                &format!("{ADMIN_TOKEN},admin,admin,system:masters")
            ),
            file("audit.json", &audit.to_string()),
        );
        let server_flags = [("kube-apiserver", api_server), ("etcd", etcd)];
        let (_folder, servers) = (
            Daemon::removing(&folder),
            start_servers(&folder, &server_flags),
        );
        let api = await_ready(&folder, port);
        // As most clusters have one.
        api.apply(&json!({
            "apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "provisioner": "example.com/none",
            "metadata": {"name": "usual", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
        }))
        .ok();
        let mut plane = Self {
            api,
            port,
            folder,
            kubeconfig: String::new(),
            server_flags,
            audit_log_start: 0,
            clients: Vec::new(),
            servers,
            _folder,
        };
        plane.kubeconfig = plane.kubeconfig_with(ADMIN_TOKEN, port);
        plane
    }

    pub fn start_controllers(&mut self) {
        self.start_controllers_with("");
    }

    /// With these, Kubernetes provisions, binds and deletes real volumes, in `/tmp/hostpath_pv`.
    pub fn start_volume_controllers(&mut self) {
        self.start_controllers_with(
            "--controllers=persistentvolume-binder,pvc-protection,pv-protection,ephemeral-volume,namespace \
             --enable-hostpath-provisioner --pvclaimbinder-sync-period=1s",
        );
    }

    fn start_controllers_with(&mut self, more_flags: &str) {
        let at = self.folder.display();
        let flags = format!(
            "--kubeconfig={} --leader-elect=false --secure-port=0 --use-service-account-credentials \
             --service-account-private-key-file={at}/accounts.key --root-ca-file={at}/apiserver.crt \
             --kube-api-qps=1000 --kube-api-burst=1000 --controllers=deployment,replicaset,statefulset,job,\
             endpointslice,garbagecollector,replicationcontroller,clusterrole-aggregation,serviceaccount,root-ca-cert-publisher \
             {more_flags}",
            self.kubeconfig
        );
        self.clients
            .push(self.run("kube-controller-manager", &flags));
    }

    /// It runs until the result is dropped.
    pub fn run(&self, program: &str, flags: &str) -> Daemon {
        let log = self.folder.join(format!("{program}.log"));
        Daemon::start(program, &words(flags), &log)
    }

    /// Stops etcd and the API server for as long as `change` has etcd's folder.
    pub fn while_down(&mut self, change: impl FnOnce(&Path)) {
        self.servers.clear();
        change(&self.folder.join("etcd"));
        self.servers = start_servers(&self.folder, &self.server_flags);
        await_ready(&self.folder, self.port);
    }

    /// For a service account, reaching the API server at `port`.
    pub fn kubeconfig_of(&self, namespace: &str, account: &str, port: u16) -> String {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token");
        let issued = self
            .api
            .send(
                "POST",
                &path,
                &json!({"spec": {"expirationSeconds": 86_400}}),
            )
            .ok();
        self.kubeconfig_with(issued["status"]["token"].as_str().unwrap(), port)
    }

    pub fn kubeconfig_with(&self, token: &str, port: u16) -> String {
        let cluster = json!({"server": format!("https://127.0.0.1:{port}"), "certificate-authority": self.folder.join("apiserver.crt")});
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        });
        let (_, path) = tempfile::NamedTempFile::new_in(&self.folder)
            .unwrap()
            .keep()
            .unwrap();
        fs::write(&path, config.to_string()).unwrap();
        path.display().to_string()
    }

    pub fn kubectl(&self, args: &[&str], input: &str) -> Finished {
        let cache = format!("--cache-dir={}/cache", self.folder.display());
        run(
            Command::new(tool("kubectl"))
                .args(["--kubeconfig", &self.kubeconfig, &cache])
                .args(args),
            input,
        )
    }

    fn audit_log(&self) -> String {
        fs::read_to_string(self.folder.join("audit.log")).unwrap_or_default()
    }

    pub fn forget_requests(&mut self) {
        self.audit_log_start = self.audit_log().len();
    }

    /// Every request of doorward's since then, as "verb /path".
    pub fn requests_by_doorward(&self) -> Vec<String> {
        let log = self.audit_log();
        let events = log[self.audit_log_start..]
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok());
        events
            .map(|event| {
                format!(
                    "{} {}",
                    event["verb"].as_str().unwrap(),
                    event["requestURI"].as_str().unwrap()
                )
            })
            .collect()
    }
}

impl Drop for ControlPlane {
    fn drop(&mut self) {
        if std::thread::panicking() {
            print_end_of("kube-apiserver", &self.folder.join("kube-apiserver.log"));
        }
    }
}

fn start_servers(folder: &Path, flags: &[(&str, String)]) -> Vec<Daemon> {
    let start = |(program, flags): &(&str, String)| {
        Daemon::start(
            program,
            &words(flags),
            &folder.join(format!("{program}.log")),
        )
    };
    flags.iter().map(start).collect()
}

fn await_ready(folder: &Path, port: u16) -> Api {
    eventually("a ready API server", || {
        let ca = fs::read(folder.join("apiserver.crt")).unwrap_or_default();
        let api = Api::new(format!("https://127.0.0.1:{port}"), &ca, ADMIN_TOKEN);
        let is_ok = |path| {
            api.try_send("GET", path, "", &Value::Null)
                .is_ok_and(|reply| reply.is_ok())
        };
        let log = || {
            fs::read_to_string(folder.join("kube-apiserver.log"))
                .unwrap_or_default()
                .lines()
                .last()
                .map(str::to_owned)
        };
        if is_ok("/readyz") && is_ok("/api/v1/namespaces/kube-system") {
            Ok(api)
        } else {
            Err(log())
        }
    })
}

fn words(flags: &str) -> Vec<String> {
    flags.split_whitespace().map(str::to_owned).collect()
}
