//! What a process has used, from /proc.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

/// User plus system, also of the threads that have ended, in Linux's ticks of 10 ms.
pub fn cpu(pid: u32) -> Duration {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let fields = stat.rsplit_once(") ").unwrap().1.split(' ');
    let ticks = fields.skip(11).take(2).map(|it| it.parse::<u32>().unwrap());
    Duration::from_millis(10) * ticks.sum()
}

pub fn resident_mib(pid: u32) -> f64 {
    status_mib(pid, "VmRSS:").unwrap()
}

pub fn own_mib(pid: u32) -> f64 {
    status_mib(pid, "RssAnon:").unwrap()
}

pub fn peak_mib(pid: u32) -> f64 {
    status_mib(pid, "VmHWM:").unwrap()
}

/// Runs `command` to its end.
pub fn peak_mib_of(mut command: Command) -> f64 {
    let (mut child, mut peak) = (command.stdout(Stdio::null()).spawn().unwrap(), 0.0);
    while let Some(so_far) = status_mib(child.id(), "VmHWM:") {
        peak = so_far;
        std::thread::sleep(Duration::from_millis(2));
    }
    assert_ne!(child.wait().unwrap().code(), Some(2), "{command:?} failed");
    peak
}

/// None once the process has ended.
fn status_mib(pid: u32, key: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kib = status.lines().find_map(|line| line.strip_prefix(key))?;
    Some(kib.trim_end_matches("kB").trim().parse::<f64>().ok()? / 1024.0)
}

/// Of the whole network namespace.
pub fn listen_overflows() -> u64 {
    let netstat = fs::read_to_string("/proc/net/netstat").unwrap();
    let mut lines = netstat.lines().map(str::split_whitespace);
    let mut counters = lines.next().unwrap().zip(lines.next().unwrap());
    let (_, count) = counters
        .find(|(name, _)| *name == "ListenOverflows")
        .unwrap();
    count.parse().unwrap()
}

/// `fraction` is 0.5 for the median.
pub fn percentile(samples: &mut [Duration], fraction: f64) -> Duration {
    samples.sort();
    samples[((samples.len() - 1) as f64 * fraction).round() as usize]
}
