//! What a rule has to say about an object.

use std::fmt;
use std::hash::Hash;

use serde::{Deserialize, Serialize};

use crate::object::field::FieldPath;
use crate::object::identity::Identity;
use crate::text::printable;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    NodeLabels,
    VolumeClaims,
    Ownership,
}

impl Rule {
    pub const ALL: [Self; 3] = [Self::NodeLabels, Self::VolumeClaims, Self::Ownership];

    pub fn name(self) -> &'static str {
        match self {
            Self::NodeLabels => "node-labels",
            Self::VolumeClaims => "volume-claims",
            Self::Ownership => "ownership",
        }
    }
}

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
    pub rule: Rule,
    pub field: FieldPath,
    /// What is wrong.
    pub problem: String,
    /// What to do about it.
    pub fix: String,
    /// The field's name is at fault, not its value.
    pub blames_key: bool,
    /// Tells the same violation in the old object, wherever it stood in its lists.
    /// None for a finding about the change itself.
    #[serde(skip)]
    pub identity: Option<Identity>,
}

impl Finding {
    pub fn error(
        rule: Rule,
        field: FieldPath,
        problem: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        // The API server drops a whole warning for one control character.
        Self {
            severity: Severity::Error,
            rule,
            field,
            problem: printable(&problem.into()).into_owned(),
            fix: printable(&fix.into()).into_owned(),
            blames_key: false,
            identity: None,
        }
    }

    pub fn warning(
        rule: Rule,
        field: FieldPath,
        problem: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self {
            severity: Severity::Warning,
            ..Self::error(rule, field, problem, fix)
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

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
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
        write!(
            formatter,
            "{field}: [{}] {problem}; {fix}",
            self.rule.name()
        )
    }
}

/// Collects findings, up to a number that bounds their memory.
#[derive(Debug, Default)]
pub struct Findings(Vec<Finding>);

impl Findings {
    pub const MAX: usize = 50_000;

    pub fn push(&mut self, finding: Finding) {
        match self.0.len() {
            0..Self::MAX => self.0.push(finding),
            Self::MAX => {
                let problem = format!("there are more than {} findings", Self::MAX);
                let fix = "fix the first ones and try again";
                let overflow = Finding::error(finding.rule, finding.field, problem, fix);
                self.0.push(overflow.identified("overflow"));
            }
            _ => {}
        }
    }

    pub fn into_vec(self) -> Vec<Finding> {
        self.0
    }
}
