//! SIGTERM from the kubelet, and Ctrl-C from a person.

use std::io;

use tokio::signal::unix::{Signal, SignalKind, signal};

pub struct ShutdownSignals([Signal; 2]);

impl ShutdownSignals {
    /// From here on, neither ends the process by itself.
    pub fn listen() -> io::Result<Self> {
        Ok(Self([
            signal(SignalKind::terminate())?,
            signal(SignalKind::interrupt())?,
        ]))
    }

    pub async fn next(&mut self) {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}
