//! The conditions of the mode `guarded`. An entry that fails closed gets only the writes that a rule
//! would surely refuse, so with doorward dead the API server refuses those and no others.

use k8s_openapi::api::admissionregistration::v1::MatchCondition;

use super::conditions::{finish, is_judged, is_kubernetes_itself, longest, not_a_restore};
use super::groups::{LONGEST_CONDITION, PODS, for_guards, groups, in_parts};
use super::operators;
use crate::cel::{Expr, is_among, is_named_like};
use crate::kinds::Kind;
use crate::object::keys::CREATED_BY_LABEL;
use crate::policy::Policy;
use crate::rules::{Action, Guard, Hook, Rule};

/// Gives each guard with the name of its group of kinds, and its conditions.
pub fn all(policy: &Policy) -> Vec<(&'static str, Guard<'_>, Vec<MatchCondition>)> {
    let mut all = Vec::new();
    for rule in refusing(policy) {
        let checks = |kind: &&Kind| rule.interests(kind).iter().any(|it| it.hook == Hook::Check);
        let kinds = policy.kinds.all().iter().filter(checks);
        for (group, kinds) in groups(kinds, |kind| for_guards(kind)) {
            for whole in rule.guards(&kinds) {
                let kinds = Vec::from_iter(whole.kinds.iter().map(|(kind, _)| *kind));
                let parts = in_parts(&kinds, &|kinds| {
                    let mut guards = rule.guards(kinds).into_iter();
                    let guard = guards.find(|guard| guard.mistake == whole.mistake);
                    let conditions = guard.iter().flat_map(|guard| conditions(policy, guard));
                    let conditions = Vec::from_iter(conditions);
                    (longest(&conditions), guard.map(|guard| (guard, conditions)))
                });
                // A guard may miss a mistake, so one that is too long for a single kind is left out.
                let parts = parts.into_iter().flatten().filter(|(guard, conditions)| {
                    !guard.kinds.is_empty() && longest(conditions) <= LONGEST_CONDITION
                });
                all.extend(parts.map(|(guard, conditions)| match group {
                    PODS if !guard.is_for_deletions() => {
                        (group, while_dead(policy, guard), conditions)
                    }
                    _ => (group, guard, conditions),
                }));
            }
        }
    }
    all
}

/// Even a condition that is false costs a Pod 4%. A Pod that doorward has just labelled needs no
/// guard, since the ordinary entry will be answered too.
fn while_dead<'k>(policy: &Policy, guard: Guard<'k>) -> Guard<'k> {
    let mut labels = policy.file.ownership.labels();
    let is_added = labels.any(|(key, _)| key == CREATED_BY_LABEL);
    Guard {
        object_lacks: (guard.object_lacks).or(is_added.then(|| CREATED_BY_LABEL.to_owned())),
        ..guard
    }
}

fn conditions(policy: &Policy, guard: &Guard) -> Vec<MatchCondition> {
    let kinds = Vec::from_iter(guard.kinds.iter().map(|(kind, _)| *kind));
    // No rule knows a kind that the policy misspells.
    let is_known = match kinds.iter().any(|kind| kind.is_declared) {
        true => is_named_like(&kinds),
        false => Expr::ALWAYS,
    };
    let owned = Vec::from_iter(
        kinds
            .iter()
            .copied()
            .filter(|kind| kind.is_made_by_controllers()),
    );
    let object = match guard.is_for_deletions() {
        true => "oldObject",
        false => "object",
    };
    let is_operators = match owned.len() {
        0 => Expr::NEVER,
        all if all == kinds.len() => operators::may_be_an_operator(policy, object),
        _ => is_among(&owned).and(operators::may_be_an_operator(policy, object)),
    };
    let is_judged = Expr::all([
        is_known,
        is_judged(policy),
        !is_kubernetes_itself(),
        !is_operators,
    ]);
    // One condition is quicker, but each has a budget, and the authorizer takes most of that.
    // Kubernetes' own kinds have few enough paths for the rest.
    let is_wrong = guard.is_possible.clone().and(guard.is_made.clone());
    let (is_wrong, is_judged) = match kinds.iter().all(|kind| kind.has_builtin_schema()) {
        true => (is_wrong.and(is_judged), Expr::ALWAYS),
        false => (is_wrong, guard.is_possible.clone().and(is_judged)),
    };
    let conditions = [
        ("is-surely-wrong".to_owned(), is_wrong),
        ("is-judged".to_owned(), is_judged),
    ];
    // A restored claim may lack its labels. Its size is its volume's, and so is sound.
    let needs_label = guard.object_lacks.is_some() && kinds.iter().any(|kind| kind.is_claim());
    finish(
        conditions
            .into_iter()
            .chain(needs_label.then(not_a_restore)),
    )
}

pub fn warnings(policy: &Policy) -> Vec<String> {
    refusing(policy).flat_map(Rule::guard_warnings).collect()
}

fn refusing(policy: &Policy) -> impl Iterator<Item = &dyn Rule> {
    policy.rules().filter(|rule| rule.action() == Action::Deny)
}
