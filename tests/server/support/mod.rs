//! Real programs to test against, and ways to wait for them.

pub mod api;
pub mod browser;
pub mod chart;
pub mod control_plane;
pub mod http;
pub mod install;
pub mod objects;
pub mod pki;
pub mod process;
pub mod proxy;
pub mod relay;
pub mod replica;
pub mod webhook;
pub mod writes;

use std::fmt::Debug;
use std::time::{Duration, Instant};

/// Generous, since the machine may be busy. It only matters when a test fails.
const DEADLINE: Duration = Duration::from_secs(90);

/// Waits for `attempt` to succeed, and fails with its last error if it never does.
#[track_caller]
pub fn eventually<T, E: Debug>(what: &str, mut attempt: impl FnMut() -> Result<T, E>) -> T {
    let began = Instant::now();
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(last) => assert!(
                began.elapsed() < DEADLINE,
                "never saw {what}; last: {last:?}"
            ),
        }
        // A long wait asks less often, since the tests that run beside it need the CPU.
        let [least, most] = [50, 500].map(Duration::from_millis);
        std::thread::sleep((began.elapsed() / 5).clamp(least, most));
    }
}

/// Waits until what `read` returns is as wanted, and returns that.
#[track_caller]
pub fn until<T: Debug>(
    what: &str,
    mut read: impl FnMut() -> T,
    is_wanted: impl Fn(&T) -> bool,
) -> T {
    eventually(what, || {
        let value = read();
        if is_wanted(&value) {
            Ok(value)
        } else {
            Err(value)
        }
    })
}

/// A test kills its command after each of these writes. Each needs a fresh case, so only `ALL_CASES` tries all.
pub fn fatal_writes() -> impl Iterator<Item = usize> {
    (1..).step_by(std::env::var_os("ALL_CASES").map_or(3, |_| 1))
}

#[track_caller]
pub fn assert_says(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "{word:?} is not in:\n{text}");
    }
}

pub fn in_project(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}
