//! Keeps work that blocks off the thread that answers reviews.

use tokio::task::{JoinError, spawn_blocking};

/// If `work` panics, so does the caller, just as if it had done the work itself.
pub async fn run_blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match spawn_blocking(work)
        .await
        .map_err(JoinError::try_into_panic)
    {
        Ok(result) => result,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // Only a runtime that is shutting down cancels it.
        Err(Err(_cancelled)) => std::future::pending().await,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    #[should_panic(expected = "in the work")]
    async fn a_panic_reaches_the_caller() {
        run_blocking(|| panic!("in the work")).await
    }
}
