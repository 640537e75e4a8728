//! What the rules' findings amount to.

use super::patch::Add;
use crate::rules::finding::Finding;

#[derive(Debug, Default, PartialEq)]
pub struct Verdict {
    pub findings: Vec<Finding>,
    pub patch: Vec<Add>,
    /// The rules that the patch comes from.
    pub patched_by: Vec<&'static str>,
    /// This is set if the rules could not be applied.
    pub failure: Option<Failure>,
}

#[derive(Debug, PartialEq)]
pub struct Failure {
    pub message: String,
    pub refuses: bool,
}

/// A verdict in one word, the mildest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum VerdictKind {
    Allowed,
    Patched,
    Warned,
    /// It would be refused, but for an accept code.
    Accepted,
    Refused,
    Failed,
}

impl VerdictKind {
    pub const ALL: [Self; 6] = [
        Self::Allowed,
        Self::Patched,
        Self::Warned,
        Self::Accepted,
        Self::Refused,
        Self::Failed,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Allowed => "allowed",
            Self::Patched => "patched",
            Self::Warned => "warned",
            Self::Accepted => "accepted",
            Self::Refused => "refused",
            Self::Failed => "failed",
        }
    }
}

impl From<Vec<Finding>> for Verdict {
    fn from(findings: Vec<Finding>) -> Self {
        Self {
            findings,
            ..Self::default()
        }
    }
}

impl Verdict {
    pub fn outcome(&self) -> VerdictKind {
        self.outcome_among(|_| true)
    }

    pub fn outcome_of(&self, rule: &str) -> VerdictKind {
        self.outcome_among(|name| name == rule)
    }

    fn outcome_among(&self, counts: impl Fn(&str) -> bool) -> VerdictKind {
        let findings = self.findings.iter().filter(|finding| counts(&finding.rule));
        let kind = |finding: &Finding| match (finding.is_error(), finding.is_accepted()) {
            (true, _) => VerdictKind::Refused,
            (false, true) => VerdictKind::Accepted,
            (false, false) => VerdictKind::Warned,
        };
        match findings.map(kind).max() {
            _ if self.failure.is_some() => VerdictKind::Failed,
            Some(gravest) => gravest,
            None if self.patched_by.iter().any(|rule| counts(rule)) => VerdictKind::Patched,
            None => VerdictKind::Allowed,
        }
    }

    /// This one, and then the verdict of the checks.
    pub fn followed_by(mut self, checked: Self) -> Self {
        self.findings.extend(checked.findings);
        self.failure = checked.failure.or(self.failure);
        if !self.is_allowed() {
            (self.patch, self.patched_by) = (Vec::new(), Vec::new());
        }
        self
    }

    pub fn failed(message: String, refuses: bool) -> Self {
        Self {
            failure: Some(Failure { message, refuses }),
            ..Self::default()
        }
    }

    pub fn is_allowed(&self) -> bool {
        !self.findings.iter().any(Finding::is_error)
            && self.failure.as_ref().is_none_or(|failure| !failure.refuses)
    }
}
