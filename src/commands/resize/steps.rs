//! Carries a plan out: first the claims grow, and then the StatefulSet is replaced.

use std::time::{Duration, Instant};

use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::journal::Journal;
use super::plan::NextStep;
use super::replacement::Replacement;
use super::report::{ClaimProgress, ClaimState, ResizeReport, Stopped};
use super::request::{Resize, TemplateClaim};
use super::session::Session;
use crate::cluster::{ApiError, CLAIMS, Object};
use crate::commands::output::PlanState;
use crate::kinds::{CLAIM_SIZE, Kinds};
use crate::object::metadata::{managed_fields, name_of, uid_of};
use crate::text::quoted;

const BETWEEN_LISTS: Duration = Duration::from_millis(500);
/// A replacement gets this long even after the timeout or a signal, so that the Pods are not left
/// without their StatefulSet.
const FOR_THE_REPLACEMENT: Duration = Duration::from_secs(15);
const MANIFEST: &str =
    "Write the new size in your manifest or values, or their next apply is refused.";
const REVERTED: &str = " Somebody applied another pod template meanwhile, which was set back so that no Pod restarts: apply it again.";

pub struct Steps<'a> {
    pub session: Session<'a>,
    pub deadline: Instant,
    /// Once this is cancelled, only a replacement that has begun goes on.
    pub stop: CancellationToken,
    pub old_set: Object,
    /// This is told of each step, and of each change in a claim.
    pub say: &'a dyn Fn(&str),
    pub report: &'a mut ResizeReport,
    /// The claims that this run has patched, as the API server returned them.
    pub patched: Vec<Object>,
}

impl Steps<'_> {
    pub async fn carry_out(mut self, next: NextStep, kinds: &Kinds) {
        let ending = match next {
            NextStep::Refuse => return,
            NextStep::Start { has_journal, .. } => self.start(has_journal, kinds).await,
            NextStep::Resume { journal, .. } => self.replace(journal).await,
            NextStep::Abandon(journal) => {
                Replacement::new(self.session, journal, self.say)
                    .abandon()
                    .await
            }
        };
        (self.report.state, self.report.message) = match ending {
            Ok(message) => (PlanState::Done, message),
            Err(stopped) => (PlanState::Pending, stopped.to_string()),
        };
    }

    async fn start(&mut self, has_journal: bool, kinds: &Kinds) -> Result<String, Stopped> {
        let (session, checked) = (self.session, self.old_set.clone());
        let replaces = session.resize.replaces(&checked);
        if has_journal && !replaces {
            session.discard_journal().await?;
        }
        // A template must not name a size that the driver refuses, or no new Pod would get a volume.
        self.await_volumes("The StatefulSet is as it was.").await?;
        if !replaces {
            return self.summary("");
        }
        let dependents = session.related(&checked, kinds).await?.dependents;
        let set = session.stateful_set().await?.ok_or(Stopped::Changed)?;
        if uid_of(&set) != uid_of(&checked) || set.get("spec") != checked.get("spec") {
            return Err(Stopped::Changed);
        }
        let journal = Journal::new(session.resize, &set, dependents);
        self.replace(journal).await
    }

    async fn replace(&mut self, journal: Journal) -> Result<String, Stopped> {
        // Each Pod and each dependent takes two writes.
        let objects = self.report.claims.len() + journal.dependents.len();
        let enough = FOR_THE_REPLACEMENT + Duration::from_millis(100 * objects as u64);
        let mut replacement = Replacement::new(self.session, journal, self.say);
        let set = tokio::select! {
            set = replacement.run(self.deadline.max(Instant::now() + enough)) => set?,
            () = async { self.stop.cancelled().await; sleep(enough).await } => {
                return Err(replacement.unfinished("it was interrupted".to_owned()));
            }
        };
        let note = match replacement.has_reverted_template {
            true => REVERTED,
            false => "",
        };
        if self.session.resize.replaces(&set) {
            let advice = recreated_with_other_sizes(self.session.resize, &set);
            return Err(Stopped::Other(advice + note));
        }
        // A claim may have been made from the old template meanwhile.
        self.await_volumes("The StatefulSet has the new size.")
            .await?;
        self.summary(note)
    }

    /// Requests the size, and waits until the driver has answered or the time is up. `state` is a
    /// sentence on the StatefulSet, in case this is where the resize stops.
    async fn await_volumes(&mut self, state: &str) -> Result<(), Stopped> {
        let stop = self.stop.clone();
        let wait = async {
            loop {
                self.request_sizes().await?;
                let claims = &self.report.claims;
                if let Some(claim) = claims.iter().find(|it| it.state == ClaimState::Failed) {
                    return Err(Stopped::Other(format!(
                        "{} {}. {state} To go back, run this command with a smaller size that is above {}.",
                        claim.name, claim.detail, claim.capacity
                    )));
                }
                if Instant::now() >= self.deadline || !claims.iter().any(ClaimProgress::is_pending)
                {
                    return Ok(());
                }
                sleep(BETWEEN_LISTS).await;
            }
        };
        let interrupted = format!("Interrupted. {state} The same command goes on from here.");
        let waited = stop.run_until_cancelled(wait).await;
        waited.unwrap_or(Err(Stopped::Other(interrupted)))
    }

    async fn request_sizes(&mut self) -> Result<(), ApiError> {
        let all = self.list_claims().await?;
        let mut due = self.session.resize.claims_among(&all, &self.old_set);
        due.retain(|claim| claim.needs_new_size() && claim.phase() == "Bound");
        for claim in &due {
            self.patched.push(self.session.request_size(claim).await?);
            (self.say)(&format!("asked for {} on {}", claim.wanted, claim.name()));
        }
        if !due.is_empty() {
            self.list_claims().await?;
        }
        Ok(())
    }

    /// Returns the namespace's claims, and reports each of the StatefulSet's that has changed.
    async fn list_claims(&mut self) -> Result<Vec<Object>, ApiError> {
        let all = self.session.api(CLAIMS).list().await?;
        let progress = |claim: &TemplateClaim| {
            let status = claim.object.get("status");
            let is_same = |it: &Object| name_of(it) == claim.name() && it.get("status") == status;
            ClaimProgress::of(claim, !self.patched.iter().any(is_same))
        };
        let claims = self.session.resize.claims_among(&all, &self.old_set);
        let now = Vec::from_iter(claims.iter().map(progress));
        for claim in now.iter().filter(|it| !self.report.claims.contains(it)) {
            (self.say)(&format!("{} {}", claim.name, claim.detail));
        }
        self.report.claims = now;
        Ok(all)
    }

    fn summary(&self, note: &str) -> Result<String, Stopped> {
        let named = |state| {
            let claims = self.report.claims.iter().filter(|it| it.state == state);
            let names = Vec::from_iter(claims.map(|claim| &*claim.name));
            (!names.is_empty()).then(|| names.join(", "))
        };
        let pending = named(ClaimState::Growing).or_else(|| named(ClaimState::ToGrow));
        match (pending, named(ClaimState::AwaitsPodRestart)) {
            (Some(pending), _) => Err(Stopped::Other(format!(
                "The StatefulSet has the new size, but still pending: {pending}. `kubectl describe persistentvolumeclaims -n {}` \
                 says why, and the same command waits again. {MANIFEST}{note}",
                self.report.namespace
            ))),
            (_, Some(waiting)) => Ok(format!(
                "Done. Kubernetes grows these file systems by itself, within minutes if they are mounted: {waiting}. {MANIFEST}{note}"
            )),
            _ => Ok(format!("Done. {MANIFEST}{note}")),
        }
    }
}

fn recreated_with_other_sizes(resize: &Resize, set: &Object) -> String {
    let size = CLAIM_SIZE.join(".");
    let fields = resize.changes(set).into_iter().map(|it| {
        let (index, name, from, to) = (it.index, it.name, it.from, it.to);
        format!("spec.volumeClaimTemplates[{index}].{size} ({name}) from {from} to {to}")
    });
    let fields = Vec::from_iter(fields).join(" and ");
    let mut managers = managed_fields(set).iter();
    let author = managers.find(|entry| entry.get("subresource").is_null());
    let author = author.map_or("somebody".to_owned(), |it| quoted(it.get("manager").text()));
    format!(
        "The StatefulSet was made again meanwhile by {author}, with another size. Its claims keep the new one. \
         In git, or wherever it comes from, change {fields}. Its next sync will fail until you run this command again."
    )
}
