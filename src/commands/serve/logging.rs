//! The server's log: text on a terminal, JSON elsewhere.

use std::io::IsTerminal;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use tracing::level_filters::LevelFilter;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

const MAX_QUEUED_LINES: usize = 4096;
const LONGEST_FLUSH: Duration = Duration::from_secs(2);

/// What is queued is written when this is dropped.
pub struct Log(Option<WorkerGuard>);

impl Drop for Log {
    fn drop(&mut self) {
        // With its queue full, the guard complains on standard output, which may be blocked too.
        let (guard, (flushed, is_flushed)) = (self.0.take(), mpsc::channel::<()>());
        let _ = thread::Builder::new().spawn(move || drop((guard, flushed)));
        let _ = is_flushed.recv_timeout(LONGEST_FLUSH);
    }
}

pub fn start(level: LevelFilter) -> Log {
    // A log collector that stalls costs log lines, not reviews.
    let (writer, guard) = NonBlockingBuilder::default()
        .buffered_lines_limit(MAX_QUEUED_LINES)
        .lossy(true)
        .finish(std::io::stderr());
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(writer)
        .with_target(false);
    let lines = match std::io::stderr().is_terminal() {
        true => lines.boxed(),
        false => lines
            .json()
            .flatten_event(true)
            .with_span_list(false)
            .boxed(),
    };
    // Libraries stay silent: at some levels they log whole objects.
    tracing_subscriber::registry()
        .with(lines)
        .with(Targets::new().with_target("doorward", level))
        .init();
    // The message of a panic may quote the object.
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(
            at = panic.location().map(tracing::field::display),
            "a panic: this is a bug in doorward"
        );
    }));
    Log(Some(guard))
}
