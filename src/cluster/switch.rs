//! The failure-mode switch: an annotation on the validating configuration.

use clap::ValueEnum;

use super::configuration::{Change, Configuration, Configurations, Entry, FailurePolicy, Kind};
use super::registration::{REQUIRED_DELIVERY_ENTRY, Stamp, VALIDATING_ENTRY};
use super::{ApiError, Cluster};
use crate::model::mode::{FailureMode, Modes};

pub const SWITCH_ANNOTATION: &str = "doorward.dev/failure-mode";

impl Configurations {
    /// `configured` applies until a replica has stamped the configuration with its own flag.
    pub fn modes(&self, configured: FailureMode) -> Modes {
        let validating = self.validating.as_ref();
        let entry = validating.and_then(|configuration| configuration.entry(VALIDATING_ENTRY));
        Modes {
            configured: validating
                .and_then(Stamp::of)
                .map_or(configured, |stamp| stamp.failure_mode),
            switch: self.switch().ok().flatten(),
            in_force: match entry.map(|entry| entry.failure_policy) {
                Some(FailurePolicy::Fail) => FailureMode::Closed,
                _ => FailureMode::Open,
            },
        }
    }

    /// The error is the annotation's text, if that is no mode.
    pub fn switch(&self) -> Result<Option<FailureMode>, &str> {
        match self
            .validating
            .as_ref()
            .and_then(|found| found.annotation(SWITCH_ANNOTATION))
        {
            None | Some("" | "default") => Ok(None),
            Some(text) => FailureMode::from_str(text.trim(), true)
                .map(Some)
                .map_err(|_| text),
        }
    }
}

impl Cluster {
    /// None if the validating configuration does not exist.
    pub async fn modes(&self) -> Result<Option<Modes>, ApiError> {
        let live = self.configurations().await?;
        Ok(live
            .validating
            .is_some()
            .then(|| live.modes(FailureMode::default())))
    }

    /// `open` takes effect by itself. Anything else is for a replica to carry out.
    pub async fn set_switch(&self, mode: Option<FailureMode>) -> Result<(), ApiError> {
        const ATTEMPTS: usize = 20;
        let mut outcome = Ok(());
        for _ in 0..ATTEMPTS {
            outcome = self.try_to_set_switch(mode).await;
            if !outcome.as_ref().is_err_and(ApiError::is_conflict) {
                break;
            }
        }
        outcome
    }

    async fn try_to_set_switch(&self, mode: Option<FailureMode>) -> Result<(), ApiError> {
        let live = self.configurations().await?;
        for configuration in live.validating.iter().chain(&live.mutating) {
            let is_switch = configuration.kind == Kind::Validating;
            let change = Change {
                entries: opened(configuration).filter(|_| mode == Some(FailureMode::Open)),
                annotation: is_switch
                    .then(|| (SWITCH_ANNOTATION, mode.map(|mode| mode.to_string()))),
            };
            if is_switch || change.entries.is_some() {
                self.change(configuration, change).await?;
            }
        }
        Ok(())
    }
}

/// Its entries with the switchable ones open, if that changes them.
fn opened(configuration: &Configuration) -> Option<Vec<Entry>> {
    let mut entries = configuration.entries.clone();
    for entry in &mut entries {
        if configuration.kind == Kind::Validating || entry.name == REQUIRED_DELIVERY_ENTRY {
            entry.failure_policy = FailurePolicy::Ignore;
        }
    }
    (entries != configuration.entries).then_some(entries)
}
