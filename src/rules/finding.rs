//! What a rule has to say about an object.

use std::borrow::Cow;
use std::fmt;
use std::hash::Hash;

use serde::{Deserialize, Serialize};

use super::ratchet::Excuses;
use crate::object::field::FieldPath;
use crate::object::identity::Identity;
use crate::text::printable;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub severity: Severity,
    /// Its name, which [`Findings::push`] fills in.
    pub rule: Cow<'static, str>,
    pub field: FieldPath,
    /// What is wrong.
    pub problem: String,
    /// What to do about it.
    pub fix: String,
    /// The field's name is at fault, not its value.
    pub blames_key: bool,
    /// The code that accepts this refusal. On a warning, the code that has accepted it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accept: Option<String>,
    /// Tells the same violation in the old object, wherever it stood in its lists.
    /// None for a finding about the change itself.
    #[serde(skip)]
    pub identity: Option<Identity>,
}

impl Finding {
    pub fn error(field: FieldPath, problem: impl Into<String>, fix: impl Into<String>) -> Self {
        // The API server drops a whole warning for one control character.
        Self {
            severity: Severity::Error,
            rule: Cow::default(),
            field,
            problem: printable(&problem.into()).into_owned(),
            fix: printable(&fix.into()).into_owned(),
            blames_key: false,
            accept: None,
            identity: None,
        }
    }

    pub fn warning(field: FieldPath, problem: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            severity: Severity::Warning,
            ..Self::error(field, problem, fix)
        }
    }

    pub fn identified(self, parts: impl Hash) -> Self {
        Self {
            identity: Some(Identity::of(parts)),
            ..self
        }
    }

    pub fn blaming_key(self) -> Self {
        Self {
            blames_key: true,
            ..self
        }
    }

    pub fn refusing_if(self, is_sure: bool) -> Self {
        let severity = if is_sure {
            Severity::Error
        } else {
            Severity::Warning
        };
        let accept = self.accept.filter(|_| is_sure);
        Self {
            severity,
            accept,
            ..self
        }
    }

    /// Only a warning, with the reason.
    pub fn in_doubt(mut self, why: String) -> Self {
        self.problem += &format!(" ({})", printable(&why));
        self.refusing_if(false)
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    pub fn is_accepted(&self) -> bool {
        self.accept.is_some() && !self.is_error()
    }

    pub fn message(&self) -> String {
        format!("{}; {}", self.problem, self.fix)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self {
            field,
            problem,
            fix,
            ..
        } = self;
        write!(formatter, "{field}: [{}] {problem}; {fix}", self.rule)
    }
}

/// Collects one rule's findings, up to a number that bounds their memory. Errors and warnings are
/// bounded apart, and after the ratchet, so that the bound changes no verdict.
#[derive(Debug, Default)]
pub struct Findings {
    rule: &'static str,
    all: Vec<Finding>,
    errors: usize,
    warnings: usize,
    excuses: Excuses,
    /// It is given the old version's findings, and keeps only their excuses.
    is_of_old_version: bool,
}

impl Findings {
    /// The most errors, and the most warnings, that one rule reports for one object.
    pub const MOST_KEPT: usize = 1000;

    pub fn of(rule: &'static str) -> Self {
        Self {
            rule,
            ..Self::default()
        }
    }

    /// For an update: what `check_old` finds is only a warning when it is found again.
    pub fn excusing(rule: &'static str, check_old: impl FnOnce(&mut Self)) -> Self {
        let mut findings = Self::of(rule);
        findings.is_of_old_version = true;
        check_old(&mut findings);
        findings.is_of_old_version = false;
        findings
    }

    pub fn push(&mut self, mut finding: Finding) {
        match finding.identity {
            Some(identity) if self.is_of_old_version => return self.excuses.add(identity),
            None if self.is_of_old_version => return,
            Some(identity) if finding.is_error() && self.excuses.use_up(identity) => {
                finding.severity = Severity::Warning;
                finding.problem += " (as before this update)";
            }
            _ => {}
        }
        let count = match finding.severity {
            Severity::Error => &mut self.errors,
            Severity::Warning => &mut self.warnings,
        };
        *count += 1;
        if *count == Self::MOST_KEPT + 1 {
            finding.problem = format!("there are more than {} findings", Self::MOST_KEPT);
            finding.fix = "fix the first ones and try again".to_owned();
        }
        if *count <= Self::MOST_KEPT + 1 {
            finding.rule = self.rule.into();
            self.all.push(finding);
        }
    }

    pub fn errors(&self) -> usize {
        self.errors
    }

    /// Whether no further finding can change the verdict, so that a walk may stop.
    pub fn is_full(&self) -> bool {
        self.errors > Self::MOST_KEPT
    }

    /// Whether the next finding is likely to be read, and so is worth advice that is slow to make.
    pub fn wants_advice(&self) -> bool {
        !self.is_of_old_version && self.all.len() < Self::MOST_KEPT
    }

    pub fn into_vec(self) -> Vec<Finding> {
        self.all
    }
}

impl Extend<Finding> for Findings {
    fn extend<I: IntoIterator<Item = Finding>>(&mut self, findings: I) {
        let mut findings = findings.into_iter();
        while !self.is_full()
            && let Some(finding) = findings.next()
        {
            self.push(finding);
        }
    }
}
