//! Reads and sets the failure-mode switch.

use std::time::Duration;

use backon::{ConstantBuilder, Retryable};

use super::{ApiError, Cluster};
use crate::admission::mode::{FailureMode, Modes};
use crate::registration::switch_to;

impl Cluster {
    /// None if the validating configuration does not exist.
    pub async fn modes(&self) -> Result<Option<Modes>, ApiError> {
        let live = self.configurations().await?;
        Ok(live
            .validating
            .is_some()
            .then(|| live.modes(FailureMode::default())))
    }

    pub async fn set_switch(&self, mode: Option<FailureMode>) -> Result<(), ApiError> {
        let attempt = async || {
            let live = self.configurations().await?;
            for (read, change) in switch_to(&live, mode) {
                self.change(read, change).await?;
            }
            Ok(())
        };
        let at_once = ConstantBuilder::new()
            .with_delay(Duration::ZERO)
            .with_max_times(20);
        attempt.retry(at_once).when(ApiError::is_conflict).await
    }
}
