//! What `restore` plans and has done, as text and as JSON.

use jiff::Timestamp;
use serde::Serialize;

use super::choice::Choice;
use super::plan::{Action, Observed, Refusal, Step};
use crate::cluster::ApiError;
use crate::commands::output::{BOLD, PlanState, mark, numbered};
use crate::commands::trash::describe;
use crate::object::metadata::name_of;
use crate::text::{counted, printable};

#[derive(Serialize)]
pub struct RestoreReport {
    namespace: String,
    pub state: PlanState,
    message: String,
    claims: Vec<ClaimReport>,
}

#[derive(Default, Serialize)]
pub struct ClaimReport {
    pub claim: String,
    volume: Option<String>,
    pub state: PlanState,
    /// Why it is refused or not finished, or that there was nothing to do.
    message: Option<String>,
    #[serde(flatten)]
    plan: Plan,
    #[serde(skip)]
    source: String,
}

#[derive(Default, Serialize)]
pub struct Plan {
    #[serde(rename = "plan")]
    steps: Vec<String>,
    /// The Pods that restart.
    restarts: Vec<String>,
    notes: Vec<&'static str>,
}

/// Why a restore cannot begin, or has ended before it was done.
#[derive(Debug, thiserror::Error)]
pub enum Stopped {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("a dry run was refused: {0}")]
    DryRun(ApiError),
    #[error(
        "something keeps making a claim of this name that the volume does not fit; pause that first"
    )]
    Contested,
    #[error("the time ran out at this step: {0}")]
    TimedOut(String),
    #[error("the Pod {0} restarts only once its other claims are restored too")]
    SharedPod(String),
}

impl Plan {
    pub fn of(observed: &Observed, steps: &[Step], is_beside: bool) -> Self {
        let mut plan = Self::default();
        let is_unknown = observed.saved_claim().is_none() && !is_beside;
        for Step { action, text, .. } in steps {
            match action {
                Action::Wait => continue,
                Action::DeletePod(pod) => plan.restarts.push(name_of(pod).to_owned()),
                Action::CreateClaim { .. } if is_unknown => plan.notes.push(
                    "The deleted claim is not known, so the new one may differ from its manifest. To avoid that, apply the manifest before you restore. Otherwise, pass --take-ownership to the next `helm install` or `helm upgrade`.",
                ),
                _ => {}
            }
            plan.steps.push(text.clone());
        }
        plan
    }
}

impl ClaimReport {
    pub fn of(claim: &str, choice: &Choice, now: Timestamp) -> Self {
        let mut report = Self {
            claim: claim.to_owned(),
            ..Self::default()
        };
        match choice {
            Choice::Restore(volume) => {
                report.volume = Some(volume.name.clone());
                report.source = describe(&volume.listing(), now);
            }
            Choice::Done(volume) => {
                report.volume = Some((*volume).to_owned());
                report.state = PlanState::Done;
                report.message = Some(format!(
                    "it already has {volume}; --volume would give it another"
                ));
            }
            Choice::Refused(why) => {
                (report.state, report.message) = (PlanState::Refused, Some(why.clone()))
            }
        }
        report
    }

    pub fn note_plan(&mut self, plan: Result<Plan, Stopped>) {
        match plan {
            Ok(plan) => self.plan = plan,
            Err(why) => (self.state, self.message) = (PlanState::Refused, Some(why.to_string())),
        }
    }

    pub fn restarts(&self) -> &[String] {
        &self.plan.restarts
    }

    pub fn note_end(&mut self, end: Result<(), Stopped>) {
        self.state = if end.is_ok() {
            PlanState::Done
        } else {
            PlanState::Pending
        };
        self.message = end.err().map(|why| why.to_string());
    }

    pub fn plan_as_text(&self, namespace: &str) -> String {
        if self.state != PlanState::Planned {
            return String::new();
        }
        let Plan {
            steps,
            restarts,
            notes,
        } = &self.plan;
        let quiet = restarts.is_empty().then_some(&"No Pod restarts.");
        let notes = String::from_iter(
            quiet
                .into_iter()
                .chain(notes)
                .map(|note| format!("{note}\n")),
        );
        let (claim, source) = (printable(&self.claim), printable(&self.source));
        format!(
            "{BOLD}{namespace}/{claim}{BOLD:#} gets {source}\n{}{notes}\n",
            numbered(steps)
        )
    }
}

impl RestoreReport {
    pub fn of(namespace: &str, claims: Vec<ClaimReport>) -> Self {
        use PlanState::{Done, Pending, Planned, Refused};
        let count = |state| claims.iter().filter(|it| it.state == state).count();
        let restored = counted(count(Done), "claim");
        let (state, message) = match (count(Refused), count(Pending), count(Planned), count(Done)) {
            (0, 0, 0, 0) => (
                Refused,
                format!(
                    "No such volume is left of a deleted claim in {namespace}. `doorward trash` lists those that are."
                ),
            ),
            (_, 1.., _, _) => (
                Pending,
                "Not finished. The same command goes on from here.".to_owned(),
            ),
            (0, _, 0, _) => (Done, format!("Done: {restored} restored.")),
            (0, ..) => (
                Planned,
                "Nothing was changed. To carry the plan out, add --yes.".to_owned(),
            ),
            (_, _, 1.., _) => (
                Refused,
                "Nothing was changed. With --yes, the claims that have a plan are restored."
                    .to_owned(),
            ),
            (_, _, _, 0) => (Refused, "Nothing was changed.".to_owned()),
            _ => (Pending, format!("Partly done: {restored} restored.")),
        };
        Self {
            namespace: namespace.to_owned(),
            state,
            message,
            claims,
        }
    }

    pub fn end_as_text(&self) -> String {
        let line = |it: &ClaimReport| {
            let text = format!("{}/{}: {}", self.namespace, it.claim, it.message.as_ref()?);
            Some(format!(
                "{} {}\n",
                mark(Some(it.state == PlanState::Done)),
                printable(&text)
            ))
        };
        let lines = String::from_iter(self.claims.iter().filter_map(line));
        format!("{lines}{BOLD}{}{BOLD:#}\n", self.message)
    }
}
