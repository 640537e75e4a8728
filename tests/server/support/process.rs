//! Programs, ports and their output.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError};

use super::in_project;

pub const DOORWARD: &str = env!("CARGO_BIN_EXE_doorward");

/// The path of a program, which is fetched if need be.
pub fn tool(name: &str) -> String {
    static FOUND: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
    let find = || run(Command::new(in_project("scripts/tool")).arg(name), "").succeeded();
    let mut found = FOUND.lock().unwrap_or_else(PoisonError::into_inner);
    let path = found.entry(name.to_owned());
    path.or_insert_with(|| find().stdout.trim().to_owned())
        .clone()
}

#[derive(Debug)]
pub struct Finished {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert_eq!(self.code, 0, "{self:?}");
        self
    }
}

pub fn run(command: &mut Command, input: &str) -> Finished {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(input.as_bytes())
        .unwrap();
    let output = child.wait_with_output().unwrap();
    Finished {
        code: output.status.code().unwrap_or(-1),
        stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    }
}

/// A program that ends with this process, however that ends: a shell kills it when its pipe closes.
pub struct Daemon(Child);

impl Daemon {
    pub fn start(program: &str, args: &[String], log: &Path) -> Self {
        let log = File::create(log).unwrap();
        let mut shell = Self::shell(r#""$@" </dev/null & read -r _; kill -9 $!; wait"#);
        shell.arg(tool(program)).args(args);
        // Tests trade memory for time. Benchmarks are optimised, and measure Kubernetes as it is.
        if cfg!(debug_assertions) && std::env::var_os("GOGC").is_none() {
            shell.envs([("GOGC", "800"), ("GOMEMLIMIT", "1GiB")]);
        }
        shell.stdout(log.try_clone().unwrap()).stderr(log);
        Self(shell.spawn().unwrap())
    }

    /// It removes `folder` when it ends, once the programs that write there have.
    pub fn removing(folder: &Path) -> Self {
        let mut shell = Self::shell(r#"read -r _; rm -rf "$1" || { sleep 2; rm -rf "$1"; }"#);
        Self(shell.arg(folder).stderr(Stdio::null()).spawn().unwrap())
    }

    fn shell(script: &str) -> Command {
        let mut shell = Command::new("sh");
        shell.args(["-c", script, "sh"]).stdin(Stdio::piped());
        shell
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.0.wait().unwrap();
    }
}

/// A failed test shows this, since the log goes with its folder.
pub fn print_end_of(program: &str, log: &Path) {
    let log = std::fs::read_to_string(log).unwrap_or_default();
    let lines = Vec::from_iter(log.lines());
    let end = &lines[lines.len().saturating_sub(40)..];
    eprintln!("--- {program} ---\n{}", end.join("\n"));
}

/// From below the ephemeral range, so that no outgoing connection takes it in the meantime.
pub fn free_port() -> u16 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    loop {
        let offset = std::process::id() % 100 * 200 + NEXT.fetch_add(1, Ordering::Relaxed);
        let port = 10_000 + (offset % 20_000) as u16;
        if TcpListener::bind(("127.0.0.1", port)).is_ok() {
            return port;
        }
    }
}
