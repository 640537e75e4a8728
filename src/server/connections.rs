//! Keeps count of open connections, so that stalled ones never keep the API server out.
//!
//! One sweep a second enforces every deadline, which spares each request its own timers.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use tokio::task::{AbortHandle, Id, JoinSet};

use crate::timers::Timers;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ConnectionState {
    /// No request has been answered yet.
    New,
    Idle,
    Busy,
}

impl ConnectionState {
    const ALL: [Self; 3] = [Self::New, Self::Idle, Self::Busy];

    /// Past this, the connection is closed without a word.
    fn limit(self, timers: &Timers) -> Duration {
        match self {
            Self::New | Self::Busy => timers.request,
            Self::Idle => timers.idle_connection,
        }
    }
}

/// A connection's phase and when that began, in one atomic.
pub struct Activity {
    pub opened: Instant,
    state: AtomicU64,
}

impl Activity {
    pub fn new(opened: Instant) -> Arc<Self> {
        let state = AtomicU64::new(0);
        let activity = Arc::new(Self { opened, state });
        activity.enter(ConnectionState::New);
        activity
    }

    /// Returns whether the connection has been used before.
    pub fn request_began(&self) -> bool {
        let is_reused = self.read().0 != ConnectionState::New;
        // A first request that never ends is worth no more than a handshake that never ends.
        self.enter(if is_reused {
            ConnectionState::Busy
        } else {
            ConnectionState::New
        });
        is_reused
    }

    pub fn request_ended(&self) {
        self.enter(ConnectionState::Idle);
    }

    fn enter(&self, phase: ConnectionState) {
        let millis = self.opened.elapsed().as_millis() as u64;
        self.state
            .store(millis << 2 | phase as u64, Ordering::Relaxed);
    }

    fn read(&self) -> (ConnectionState, Instant) {
        let state = self.state.load(Ordering::Relaxed);
        let phase = ConnectionState::ALL
            .into_iter()
            .find(|phase| *phase as u64 == state & 3);
        (
            phase.unwrap_or(ConnectionState::New),
            self.opened + Duration::from_millis(state >> 2),
        )
    }
}

pub struct Connections {
    capacity: usize,
    tasks: JoinSet<()>,
    open: HashMap<Id, (Arc<Activity>, AbortHandle)>,
}

impl Connections {
    pub fn new(capacity: usize) -> Self {
        Self {
            capacity,
            tasks: JoinSet::new(),
            open: HashMap::new(),
        }
    }

    pub fn spawn(
        &mut self,
        activity: Arc<Activity>,
        serve: impl Future<Output = ()> + Send + 'static,
    ) {
        if self.open.len() >= self.capacity {
            self.give_up_one(Duration::ZERO);
        }
        let task = self.tasks.spawn(serve);
        self.open.insert(task.id(), (activity, task));
    }

    /// Waits for a connection to close. Returns nothing if there is none.
    pub async fn one_closed(&mut self) -> Option<()> {
        let ended = self.tasks.join_next_with_id().await?;
        self.open
            .remove(&ended.map_or_else(|aborted| aborted.id(), |(id, ())| id));
        Some(())
    }

    /// Closes the oldest connection of the most crowded phase, which is the flood's.
    pub fn give_up_one(&mut self, least_age: Duration) {
        let in_phase = |phase| {
            self.open
                .iter()
                .filter(move |(_, (activity, _))| activity.read().0 == phase)
        };
        let crowded = ConnectionState::ALL
            .into_iter()
            .max_by_key(|phase| in_phase(*phase).count());
        let worst = crowded
            .and_then(|phase| in_phase(phase).min_by_key(|(_, (activity, _))| activity.read().1));
        let worst = worst.filter(|(_, (activity, _))| activity.read().1.elapsed() >= least_age);
        if let Some((_, task)) = worst
            .map(|(id, _)| *id)
            .and_then(|id| self.open.remove(&id))
        {
            task.abort();
        }
    }

    pub fn close_overdue(&self, timers: &Timers) {
        for (activity, task) in self.open.values() {
            let (phase, since) = activity.read();
            if since.elapsed() > phase.limit(timers) {
                task.abort();
            }
        }
    }
}
