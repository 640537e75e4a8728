//! Takes heavy work off the thread that answers reviews.

use std::sync::Arc;

use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use crate::blocking::run_blocking;

/// Its width bounds the memory of that work.
pub struct Lane(Arc<Semaphore>);

impl Lane {
    pub fn of_width(width: usize) -> Self {
        Self(Arc::new(Semaphore::new(width)))
    }

    /// Work that is still waiting when its caller leaves is never begun.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> T {
        let (turn, runtime) = (self.0.clone().acquire_owned().await, Handle::current());
        run_blocking(move || {
            let _turn = turn;
            runtime.block_on(work)
        })
        .await
    }
}
