//! Decides from what the cluster holds what is left to do, and describes it. Nothing here does I/O.

use super::handover::{FINALIZER, ORPHAN_FINALIZER, controlling_namespace, is_left_as_by_a_resize};
use super::journal::Journal;
use super::report::{ClaimProgress, ClaimState, Precondition, ResizeReport};
use super::request::Resize;
use crate::cluster::Object;
use crate::commands::output::PlanState;
use crate::object::metadata::{finalizers, is_being_deleted};

pub struct ResizePlan {
    pub next: NextStep,
    pub checks: Vec<Precondition>,
}

pub enum NextStep {
    Refuse,
    /// The StatefulSet is as it was.
    Start {
        set: Object,
        has_journal: bool,
    },
    /// An earlier run has begun to replace the StatefulSet.
    Resume {
        journal: Journal,
        is_recreated: bool,
    },
    /// Somebody has deleted the StatefulSet, and an earlier run still holds it or its Pods.
    Abandon(Journal),
}

impl ResizePlan {
    pub fn refused(check: &'static str, why: String) -> Self {
        let (next, checks) = (NextStep::Refuse, vec![Precondition::of(check, [why], "")]);
        Self { next, checks }
    }

    pub fn after_checks(set: Object, has_journal: bool, checks: Vec<Precondition>) -> Self {
        let next = match checks.iter().any(Precondition::has_failed) {
            true => NextStep::Refuse,
            false => NextStep::Start { set, has_journal },
        };
        Self { next, checks }
    }

    /// `set` is the StatefulSet that has the name now. Returns None if the run that wrote `journal`
    /// has changed nothing else but claims.
    pub fn after_earlier_run(
        resize: &Resize,
        journal: Journal,
        set: Option<&Object>,
        pods: &[Object],
        revisions: &[Object],
    ) -> Option<Self> {
        let has = |finalizer| set.is_some_and(|set| finalizers(set).contains(&finalizer));
        let is_held = has(FINALIZER) || pods.iter().any(|it| controlling_namespace(it).is_some());
        let is_orphaned = is_left_as_by_a_resize(&journal.set(), pods, revisions);
        let is_recreated = set.is_some_and(|set| !journal.is_of(set) && !is_being_deleted(set));
        let goes_on = match set {
            _ if is_recreated => true,
            Some(set) if !is_being_deleted(set) && !is_held => return None,
            Some(set) if !is_being_deleted(set) => true,
            Some(set) if journal.is_of(set) => has(ORPHAN_FINALIZER) || is_orphaned,
            Some(_) => false,
            None => journal.is_deleted && is_orphaned,
        };
        let (next, problem) = match goes_on {
            false if is_held => (NextStep::Abandon(journal), Some(deleted_on_purpose(resize))),
            false => (NextStep::Refuse, Some(deleted_on_purpose(resize))),
            true if journal.request != resize.to_string() => {
                let command = format!("doorward resize {} --yes", journal.arguments());
                let why = format!("another resize is not finished; first run `{command}`");
                (NextStep::Refuse, Some(why))
            }
            true => (
                NextStep::Resume {
                    journal,
                    is_recreated,
                },
                None,
            ),
        };
        let detail = "an earlier run has begun to replace the StatefulSet, and kept a copy";
        let checks = vec![Precondition::of("journal", problem, detail)];
        Some(Self { next, checks })
    }

    /// The StatefulSet as it was before any run, unless the resize is refused.
    pub fn old_set(&self) -> Option<Object> {
        match &self.next {
            NextStep::Refuse => None,
            NextStep::Start { set, .. } => Some(set.clone()),
            NextStep::Resume { journal, .. } | NextStep::Abandon(journal) => Some(journal.set()),
        }
    }

    /// `all` are the namespace's claims.
    pub fn report(&self, resize: &Resize, set: Option<Object>, all: &[Object]) -> ResizeReport {
        let claims = resize.claims_among(all, &self.old_set().or(set).unwrap_or_default());
        let claims = Vec::from_iter(claims.iter().map(|claim| ClaimProgress::of(claim, true)));
        let plan = self.steps(resize, &claims);
        let (state, message) = match self.next {
            NextStep::Refuse => (PlanState::Refused, "Refused. Nothing was changed."),
            _ if plan.is_empty() => (PlanState::Planned, "There is nothing to change."),
            _ => (
                PlanState::Planned,
                "Nothing was changed. To carry this out, add --yes.",
            ),
        };
        ResizeReport {
            namespace: resize.namespace.clone(),
            name: resize.name.clone(),
            state,
            message: message.to_owned(),
            checks: self.checks.clone(),
            plan,
            claims,
        }
    }

    fn steps(&self, resize: &Resize, claims: &[ClaimProgress]) -> Vec<String> {
        let mut steps = Vec::new();
        for claim in claims.iter().filter(|it| it.state == ClaimState::ToGrow) {
            let (name, from, to) = (&claim.name, &claim.capacity, &claim.wanted);
            steps.push(format!("grow the claim {name} from {from} to {to}"));
        }
        if claims.iter().any(ClaimProgress::is_pending) {
            steps.push("wait for the volumes, and stop if their driver refuses".to_owned());
        }
        let sizes = resize.sizes.iter();
        let sizes = Vec::from_iter(sizes.map(|(name, size)| format!("{name} at {size}")));
        let (sizes, journal) = (sizes.join(" and "), resize.journal_name());
        match &self.next {
            NextStep::Refuse => steps.clear(),
            NextStep::Abandon(_) => steps = vec!["let go of the StatefulSet and of its Pods, which keep running".to_owned()],
            NextStep::Start { set, .. } if !resize.replaces(set) => {}
            NextStep::Start { .. } => steps.extend([
                format!("keep a copy of the StatefulSet in the ConfigMap {journal}, until it is made again"),
                "delete the StatefulSet alone: its Pods keep running, and its claims stay".to_owned(),
                format!("create it again with {sizes}, and all else as it was"),
            ]),
            NextStep::Resume { is_recreated, .. } => {
                let first = match is_recreated {
                    true => format!("give the Pods to the StatefulSet that was made again, and delete the ConfigMap {journal}"),
                    false => format!("create the StatefulSet again with {sizes}, and all else as it was"),
                };
                steps.insert(0, first);
            }
        }
        steps
    }
}

pub fn deleted_on_purpose(resize: &Resize) -> String {
    let (journal, namespace) = (resize.journal_name(), &resize.namespace);
    format!(
        "the StatefulSet was deleted after this resize began, so it is not made again. If that was meant, drop its copy with \
         `kubectl delete configmap {journal} -n {namespace}`. If not, apply its manifest, and run this command again"
    )
}
