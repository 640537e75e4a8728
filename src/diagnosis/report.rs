//! The outcome of a diagnosis, as `doctor` and `/diagnostics` give it.

use serde::Serialize;

use super::cause::Cause;
use super::observations::Unseen;
use super::symptom::Symptom;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Report {
    pub ok: bool,
    pub cause: Option<Cause>,
    pub checks: Vec<Check>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Check {
    pub name: String,
    /// This is None if the check was not made.
    pub ok: Option<bool>,
    pub detail: String,
    pub fix: Option<String>,
    #[serde(skip)]
    pub cause: Option<Cause>,
    /// The symptom is set if the fault makes calls fail now, as opposed to being a risk.
    #[serde(skip)]
    pub symptom: Option<Symptom>,
    /// The check was not made because a read from the API server failed, for this cause.
    #[serde(skip)]
    pub failed_read: Option<Cause>,
}

impl Check {
    pub fn passed(name: &str, detail: impl Into<String>) -> Self {
        Self {
            ok: Some(true),
            ..Self::not_made(name, detail)
        }
    }

    pub fn failed(
        name: &str,
        cause: Cause,
        detail: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self {
            ok: Some(false),
            fix: Some(fix.into()),
            cause: Some(cause),
            ..Self::not_made(name, detail)
        }
    }

    /// The failure has no cause, since the API server reaches doorward all the same.
    pub fn impaired(name: &str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            cause: None,
            ..Self::failed(name, Cause::Unknown, detail, fix)
        }
    }

    pub fn not_made(name: &str, detail: impl Into<String>) -> Self {
        Self {
            name: name.to_owned(),
            detail: detail.into(),
            ..Self::default()
        }
    }

    pub fn not_checked(name: &str, reason: impl std::fmt::Display) -> Self {
        Self::not_made(name, format!("not checked: {reason}"))
    }

    /// Keeps the cause and the fix of a failure that is not certain.
    pub fn inconclusive(self) -> Self {
        Self { ok: None, ..self }
    }

    pub fn unread(name: &str, reason: &Unseen) -> Self {
        Self {
            failed_read: Some(match reason {
                Unseen::Forbidden(_) => Cause::Forbidden,
                Unseen::Failed(_) => Cause::Unknown,
            }),
            ..Self::not_checked(name, reason)
        }
    }
}

impl Report {
    /// Without a `cause`, the first check that has one decides.
    pub fn new(checks: Vec<Check>, cause: Option<Cause>) -> Self {
        let cause = cause.or_else(|| checks.iter().find_map(|check| check.cause));
        Self {
            ok: cause.is_none(),
            cause,
            checks,
        }
    }

    /// Finding no fault is no all-clear if a read has failed.
    pub fn failing_on_failed_reads(self) -> Self {
        let cause = self.cause.or_else(|| self.failed_read());
        Self::new(self.checks, cause)
    }

    pub fn failed_read(&self) -> Option<Cause> {
        self.checks.iter().find_map(|check| check.failed_read)
    }

    /// Of several errors, a broken webhook matters more than a refusal.
    pub fn by_worst(checks: Vec<Check>) -> Self {
        let mut causes = checks.iter().filter_map(|check| check.cause);
        let cause = causes.find(|cause| cause.is_a_webhooks_fault());
        Self::new(checks, cause)
    }

    /// The check that best tells of the root cause: the last, since the probe has the API server's words.
    pub fn culprit(&self) -> Option<&Check> {
        self.checks
            .iter()
            .rfind(|check| check.cause.is_some() && check.cause == self.cause)
    }

    /// Whether a fault was seen, as opposed to not being able to look.
    pub fn found_fault(&self) -> bool {
        self.checks.iter().any(|check| check.ok == Some(false))
    }
}
