//! How long a replica waits for each thing. docs/faults.md has these as its limits.

use std::time::Duration;

use serde::Deserialize;

/// Tests shorten some of these with the hidden flag `--timers`, so that they run the binary that ships.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Timers {
    /// A handshake or a request may take this long. Each wait inside a request is a share of it.
    pub request: Duration,
    /// This outlasts the API server's 90 s: if that closes first, no request meets a closing connection.
    pub idle_connection: Duration,
    /// The policy file and external certificates are read this often.
    pub file_poll: Duration,
    /// One page of a list may take this long.
    pub list_page: Duration,
    /// A watch is asked to end after this. It is short, since a quiet watch gives no other sign of life.
    pub watch: Duration,
    /// A watch may outlast its end by this, and one that replaces a dropped one must have news within it.
    pub watch_slack: Duration,
    /// A cache whose task has panicked starts again after this.
    pub cache_restart: Duration,
    /// A kind that cannot be listed keeps a new replica out of the Service for no longer than this.
    pub warm_up: Duration,
    /// Past this, a new policy is more urgent than its caches.
    pub refill: Duration,
    /// A pass this often makes up for a missed event, and finds new CRDs and new rights.
    pub resync: Duration,
    /// Discovery is large and only feeds a note, so it is repeated this seldom.
    pub discovery: Duration,
    /// A failing self-check is repeated at least this often.
    pub self_check_retry: Duration,
    /// The first replica may check itself for this long before the Service leads to it.
    pub until_listed: Duration,
    /// Another replica's stamp is not questioned for this long, since it writes before the Service leads to it.
    pub takeover_grace: Duration,
    /// A replica looks this often whether the other one that wrote the entries is still there.
    pub takeover_check: Duration,
    /// A replica that is writing new conditions is left alone for this long.
    pub turn: Duration,
    /// A replica that has never seen the Secret leaves the others this long to put it back.
    pub secret_deferral: Duration,
}

impl Default for Timers {
    fn default() -> Self {
        let seconds = Duration::from_secs;
        Self {
            request: seconds(10),
            idle_connection: seconds(100),
            file_poll: Duration::from_millis(400),
            list_page: seconds(20),
            watch: seconds(40),
            watch_slack: seconds(5),
            cache_restart: seconds(5),
            warm_up: seconds(120),
            refill: seconds(30),
            resync: seconds(15),
            discovery: seconds(300),
            self_check_retry: seconds(5),
            until_listed: seconds(15),
            takeover_grace: seconds(8),
            takeover_check: seconds(2),
            turn: seconds(10),
            secret_deferral: seconds(2),
        }
    }
}
