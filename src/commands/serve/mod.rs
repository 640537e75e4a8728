//! `doorward serve`

mod args;
mod logging;

use tokio::runtime::Builder;

pub use self::args::Args;
use super::signals::ShutdownSignals;
use super::{Error, Exit};
use crate::replica::Supervisor;

/// One thread answers tens of thousands of reviews a second, and a second one spends more on
/// being woken than on reviews.
pub fn runtime() -> Builder {
    let mut builder = Builder::new_multi_thread();
    if std::env::var_os("TOKIO_WORKER_THREADS").is_none() {
        builder.worker_threads(1);
    }
    builder.max_blocking_threads(8);
    builder
}

pub async fn run(args: Args) -> Result<Exit, Error> {
    let _log = logging::start(args.log_level);
    let mut signals = ShutdownSignals::listen().map_err(Error::Runtime)?;
    let config = args.replica_config().map_err(Error::Usage)?;
    let mut replica = tokio::select! {
        started = Supervisor::start(config) => started?,
        () = signals.next() => return Ok(Exit::Clean),
    };
    tokio::select! {
        () = signals.next() => replica.drain(),
        error = replica.crash() => return Err(error.into()),
    }
    tracing::info!(
        "stopping in {} s; until then, API servers that still call are served",
        args.shutdown_delay().as_secs_f32()
    );
    // A second signal cuts the delay short.
    let _ = tokio::time::timeout(args.shutdown_delay(), signals.next()).await;
    replica.stop().await;
    tracing::info!("stopped");
    Ok(Exit::Clean)
}
