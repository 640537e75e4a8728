//! The most recent decisions: who, what, the verdict and why. Never an object's body.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

use jiff::Timestamp;
use serde::Serialize;

use crate::admission::{Outcome, Request, Stage, Verdict};
use crate::text::clipped;

const KEPT: usize = 200;
const MAX_REASONS: usize = 5;
/// A controller that retries a refused write in a loop must not flood the log. Metrics count them all.
const MAX_LINES_A_SECOND: u32 = 100;

#[derive(Debug, Clone, Serialize)]
pub struct Decision {
    time: Timestamp,
    stage: Stage,
    verdict: Outcome,
    user: String,
    operation: String,
    kind: String,
    namespace: String,
    name: String,
    #[serde(rename = "dryRun")]
    dry_run: bool,
    reasons: Vec<String>,
}

#[derive(Default)]
pub struct Decisions(Mutex<Recent>);

#[derive(Default)]
struct Recent {
    decisions: VecDeque<Decision>,
    /// The current second, and the refusals and failures in it.
    complaints: (i64, u32),
}

impl Recent {
    fn may_log(&mut self, decision: &Decision) -> bool {
        if decision.verdict < Outcome::Refused {
            return true;
        }
        let (second, count) = (decision.time.as_second(), self.complaints.1);
        self.complaints = (
            second,
            if second == self.complaints.0 {
                count + 1
            } else {
                1
            },
        );
        if self.complaints.1 == MAX_LINES_A_SECOND + 1 {
            tracing::warn!("further refusals in this second are not logged");
        }
        self.complaints.1 <= MAX_LINES_A_SECOND
    }
}

impl Decisions {
    /// Logs a refusal or a failure, and remembers the decision if `keep` is set.
    pub fn record(&self, stage: Stage, request: &Request, verdict: &Verdict, keep: bool) {
        let text = |text| clipped(text, 253).into_owned();
        let decision = Decision {
            time: Timestamp::now(),
            stage,
            verdict: verdict.outcome(),
            user: text(request.user.name),
            operation: text(request.operation),
            kind: text(request.kind),
            namespace: text(request.namespace),
            name: text(request.name),
            dry_run: request.dry_run,
            reasons: reasons(verdict),
        };
        let mut recent = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if recent.may_log(&decision) {
            decision.log();
        }
        if keep {
            recent.decisions.truncate(KEPT - 1);
            recent.decisions.push_front(decision);
        }
    }

    /// The newest first.
    pub fn recent(&self) -> Vec<Decision> {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .decisions
            .iter()
            .cloned()
            .collect()
    }
}

impl Decision {
    fn log(&self) {
        let Self {
            user,
            operation,
            kind,
            namespace,
            name,
            ..
        } = self;
        let (verdict, why) = (self.verdict.name(), self.reasons.first());
        match self.verdict {
            Outcome::Failed => {
                tracing::error!(user, operation, kind, namespace, name, why, "{verdict}")
            }
            Outcome::Refused => {
                tracing::info!(user, operation, kind, namespace, name, why, "{verdict}")
            }
            _ => tracing::debug!(user, operation, kind, namespace, name, why, "{verdict}"),
        }
    }
}

fn reasons(verdict: &Verdict) -> Vec<String> {
    let failure = verdict
        .failure
        .iter()
        .map(|failure| failure.message.clone());
    let of_severity = |is_error| {
        verdict
            .findings
            .iter()
            .filter(move |f| f.is_error() == is_error)
    };
    let findings = of_severity(true).chain(of_severity(false));
    let findings = findings.map(|f| [f.field.as_str(), ": [", &f.rule, "] ", &f.problem].concat());
    let patch = verdict
        .patch
        .iter()
        .map(|add| ["add ", add.path.as_str()].concat());
    failure
        .chain(findings)
        .chain(patch)
        .take(MAX_REASONS)
        .collect()
}
