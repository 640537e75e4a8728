//! The most recent decisions: who, what, the verdict and why. Never an object's body.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use serde::Serialize;

use crate::admission::{Request, Stage, Verdict, VerdictKind};
use crate::rules::finding::Finding;
use crate::text::clipped;

const KEPT: usize = 200;
const MAX_REASONS: usize = 5;
/// A controller that retries a refused write in a loop must not flood the log. Metrics count them all.
const MAX_LINES_A_SECOND: u32 = 100;

#[derive(Debug, Clone, Serialize)]
pub struct Decision {
    time: Timestamp,
    stage: Stage,
    verdict: VerdictKind,
    user: String,
    operation: String,
    kind: String,
    namespace: String,
    name: String,
    #[serde(rename = "dryRun")]
    dry_run: bool,
    reasons: Vec<String>,
    /// These are the findings among the reasons, with their severity and their fix.
    findings: Vec<Finding>,
    /// This many further reasons are not kept.
    omitted: usize,
}

/// The latest of those that differ only in their time.
#[derive(Clone, Serialize)]
pub struct Refusal {
    #[serde(flatten)]
    latest: Decision,
    count: u64,
}

#[derive(Default)]
pub struct Decisions(Mutex<Recent>);

#[derive(Default)]
struct Recent {
    decisions: VecDeque<Decision>,
    /// Failures too. They are kept apart, since a busy cluster makes 200 decisions in seconds.
    refusals: VecDeque<Refusal>,
    /// The current second, and the refusals and failures in it.
    complaints: (i64, u32),
}

impl Recent {
    fn keep(&mut self, decision: Decision) {
        if decision.verdict >= VerdictKind::Refused {
            let earlier = self
                .refusals
                .iter()
                .position(|it| it.latest.repeats(&decision));
            let earlier = earlier.and_then(|index| self.refusals.remove(index));
            self.refusals.truncate(KEPT - 1);
            self.refusals.push_front(Refusal {
                latest: decision.clone(),
                count: earlier.map_or(1, |it| it.count + 1),
            });
        }
        self.decisions.truncate(KEPT - 1);
        self.decisions.push_front(decision);
    }

    fn may_log(&mut self, decision: &Decision) -> bool {
        if decision.verdict < VerdictKind::Accepted {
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
    /// Logs a refusal, an accepted one or a failure, and remembers the decision if `keep` is set.
    pub fn record(&self, stage: Stage, request: &Request, verdict: &Verdict, keep: bool) {
        let text = |text| clipped(text, 253).into_owned();
        let mut findings = Vec::from_iter(&verdict.findings);
        findings.sort_by_key(|it| (!it.is_error(), !it.is_accepted()));
        let all = findings.len() + verdict.patch.len() + verdict.failure.iter().len();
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
            reasons: reasons(verdict, &findings),
            findings: findings.into_iter().take(MAX_REASONS).cloned().collect(),
            omitted: all.saturating_sub(MAX_REASONS),
        };
        let mut recent = self.lock();
        if recent.may_log(&decision) {
            decision.log();
        }
        if keep {
            recent.keep(decision);
        }
    }

    /// Gives the decisions, the newest first.
    pub fn recent(&self) -> Vec<Decision> {
        self.lock().decisions.clone().into()
    }

    /// Gives the refusals, the newest first.
    pub fn refusals(&self) -> Vec<Refusal> {
        self.lock().refusals.clone().into()
    }

    fn lock(&self) -> MutexGuard<'_, Recent> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Decision {
    fn repeats(&self, other: &Self) -> bool {
        (&self.name, &self.namespace, &self.kind) == (&other.name, &other.namespace, &other.kind)
            && (&self.user, &self.operation, self.dry_run)
                == (&other.user, &other.operation, other.dry_run)
            && self.reasons == other.reasons
    }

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
            VerdictKind::Failed => {
                tracing::error!(user, operation, kind, namespace, name, why, "{verdict}")
            }
            VerdictKind::Refused | VerdictKind::Accepted => {
                tracing::info!(user, operation, kind, namespace, name, why, "{verdict}")
            }
            _ => tracing::debug!(user, operation, kind, namespace, name, why, "{verdict}"),
        }
    }
}

fn reasons(verdict: &Verdict, findings: &[&Finding]) -> Vec<String> {
    let failure = verdict
        .failure
        .iter()
        .map(|failure| failure.message.clone());
    let findings = findings.iter().map(|it| match it.is_accepted() {
        true => it.to_string(),
        false => [it.field.as_str(), ": [", &it.rule, "] ", &it.problem].concat(),
    });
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
