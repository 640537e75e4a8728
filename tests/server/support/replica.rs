//! A running `doorward serve`.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use super::http::{Client, Reply};
use super::process::{DOORWARD, print_end_of};
use super::{eventually, until};

pub struct Replica {
    child: Child,
    /// Its working directory, so its certificates are in `certs` below.
    folder: TempDir,
    pub port: u16,
    pub admin_port: u16,
}

impl Replica {
    pub fn start(flags: &[&str]) -> Self {
        Self::start_with(Command::new(DOORWARD), flags)
    }

    pub fn start_with(command: Command, flags: &[&str]) -> Self {
        Self::spawn(command, flags).listening()
    }

    pub fn spawn(mut command: Command, flags: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        command.arg("serve").args(flags).current_dir(&folder);
        command
            .env("DOORWARD_LISTEN", "127.0.0.1:0")
            .env("DOORWARD_ADMIN_LISTEN", "127.0.0.1:0")
            .env_remove("HOSTNAME");
        let child = command
            .stderr(File::create(folder.path().join("log")).unwrap())
            .spawn()
            .unwrap();
        Self {
            child,
            folder,
            port: 0,
            admin_port: 0,
        }
    }

    pub fn listening(mut self) -> Self {
        let log = until(
            "the start-up lines",
            || self.log(),
            |log| log.contains("failure mode is") || log.contains("error: "),
        );
        let port = |before: &str| {
            let (_, address) = log.split_once(before).unwrap_or_else(|| panic!("{log}"));
            let address = address.split([',', '"']).next().unwrap();
            address.rsplit(':').next().unwrap().parse().unwrap()
        };
        (self.port, self.admin_port) = (port("listens on https://"), port("routes on http://"));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.path("log")).unwrap()
    }

    pub fn await_log(&self, words: &str) -> String {
        until(words, || self.log(), |log| log.contains(words))
    }

    pub fn admin_url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.admin_port)
    }

    pub fn admin(&self, path: &str) -> Reply {
        Client::trusting(b"")
            .send("GET", &self.admin_url(path), &[], b"")
            .unwrap()
    }

    pub fn diagnostics(&self) -> Value {
        self.admin("/diagnostics").ok()
    }

    pub fn await_ready(&self) {
        until("readiness", || self.admin("/readyz"), Reply::is_ok);
    }

    #[track_caller]
    pub fn await_cause(&self, cause: Option<&str>) -> Value {
        until(
            cause.unwrap_or("a passed self-check"),
            || self.diagnostics(),
            |now| now["cause"].as_str() == cause,
        )
    }

    /// Time enough for whatever must not happen.
    pub fn await_self_checks(&self, count: usize) {
        for _ in 0..count {
            let before = self.diagnostics()["lastSuccess"].clone();
            until(
                "another self-check",
                || self.diagnostics(),
                |now| now["lastSuccess"] != before,
            );
        }
    }

    #[track_caller]
    pub fn metric(&self, series: &str) -> f64 {
        let text = self.admin("/metrics").text;
        let value = text
            .lines()
            .find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok());
        value.unwrap_or_else(|| panic!("no {series} in {text}"))
    }

    /// With the CA of a standalone replica.
    pub fn client(&self) -> Client {
        Client::trusting(&fs::read(self.path("certs/ca.crt")).unwrap())
    }

    pub fn url(&self, path: &str) -> String {
        format!("https://localhost:{}{path}", self.port)
    }

    pub fn post(&self, path: &str, body: &[u8]) -> Reply {
        self.client()
            .send("POST", &self.url(path), &[], body)
            .unwrap()
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn terminate(&self) {
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
    }

    pub fn await_exit(&mut self) -> Option<i32> {
        eventually("the exit", || {
            self.child.try_wait().unwrap().ok_or("running")
        })
        .code()
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
        if std::thread::panicking() {
            print_end_of(&format!("replica {}", self.pid()), &self.path("log"));
        }
    }
}
