//! Failing open or closed.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What happens to a write when doorward cannot judge it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum FailureMode {
    /// Admit it
    #[default]
    Open,
    /// Refuse it
    Closed,
}

impl FailureMode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Closed => "closed",
        }
    }
}

impl fmt::Display for FailureMode {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

/// Where the failure mode stands.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Modes {
    /// From `--failure-mode`.
    pub configured: FailureMode,
    /// From `doorward failure-mode`; none at `default`.
    pub switch: Option<FailureMode>,
    /// What the API server applies.
    pub in_force: FailureMode,
}

impl Modes {
    pub fn asked(self) -> FailureMode {
        self.switch.unwrap_or(self.configured)
    }

    pub fn is_overridden(self) -> bool {
        self.asked() != self.configured
    }

    /// Only the switch opens the namespaces that require node labels.
    pub fn is_emergency(self) -> bool {
        self.switch == Some(FailureMode::Open)
    }
}
