//! Failing open, closed, or only for what is surely wrong.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};

/// What happens to a write when doorward cannot judge it. Each refuses more than the one before.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum FailureMode {
    /// Admit it
    #[default]
    Open,
    /// Refuse it if the API server can tell that it is wrong, and admit it otherwise
    Guarded,
    /// Refuse it
    Closed,
}

impl FailureMode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Guarded => "guarded",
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

    /// `NOT CLOSED` or `STILL GUARDED`, while what is in force is not what is asked for.
    pub fn gap(self) -> Option<String> {
        let gap = match self.in_force.cmp(&self.asked()) {
            Ordering::Less => format!("not {}", self.asked()),
            Ordering::Greater => format!("still {}", self.in_force),
            Ordering::Equal => return None,
        };
        Some(gap.to_uppercase())
    }

    /// A mode that refuses more waits for a self-check.
    pub fn is_waiting(self) -> bool {
        self.in_force < self.asked()
    }

    pub fn is_overridden(self) -> bool {
        self.asked() != self.configured
    }

    /// Only the switch opens the namespaces that require node labels.
    pub fn is_emergency(self) -> bool {
        self.switch == Some(FailureMode::Open)
    }
}
