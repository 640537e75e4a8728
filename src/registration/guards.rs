//! The conditions of the mode `guarded`. An entry that fails closed gets only the writes that a rule
//! would surely refuse, so with doorward dead the API server refuses those and no others.

use k8s_openapi::api::admissionregistration::v1::MatchCondition;

use super::conditions::{finish, is_judged, is_kubernetes_itself};
use super::groups::{PODS, for_guards, groups};
use super::operators;
use crate::cel::{Expr, is_among};
use crate::object::keys::CREATED_BY_LABEL;
use crate::policy::Policy;
use crate::rules::{Action, Guard, Hook, Rule};

/// Each with the name of its group of kinds.
pub fn all(policy: &Policy) -> Vec<(&'static str, Guard<'_>)> {
    let of_rule = |rule: &dyn Rule| {
        let kinds = policy.kinds.all().iter();
        let kinds = kinds.filter(|kind| rule.interest(Hook::Check, kind).is_some());
        let mut guards = Vec::new();
        for (group, kinds) in groups(kinds, |kind| for_guards(kind)) {
            guards.extend(rule.guards(&kinds).into_iter().map(|guard| (group, guard)));
        }
        guards
    };
    let all = refusing(policy).flat_map(of_rule);
    all.filter(|(_, guard)| !guard.kinds.is_empty())
        .map(|(group, guard)| match group {
            PODS => (group, while_dead(policy, guard)),
            _ => (group, guard),
        })
        .collect()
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

pub fn conditions(policy: &Policy, guard: &Guard) -> Vec<MatchCondition> {
    let kinds = Vec::from_iter(guard.kinds.iter().map(|(kind, _)| *kind));
    // No rule knows a kind that the policy misspells.
    let is_known = match kinds.iter().any(|kind| kind.is_declared) {
        true => is_among(&kinds),
        false => Expr::ALWAYS,
    };
    let owned = Vec::from_iter(
        kinds
            .iter()
            .copied()
            .filter(|kind| kind.is_made_by_controllers()),
    );
    let is_operators = match owned.len() {
        0 => Expr::NEVER,
        all if all == kinds.len() => operators::may_be_an_operator(policy),
        _ => is_among(&owned).and(operators::may_be_an_operator(policy)),
    };
    let is_judged = Expr::all([
        is_known,
        is_judged(policy),
        !is_kubernetes_itself(),
        !is_operators,
    ]);
    // Two small conditions compile faster than a large one.
    let conditions = [
        ("is-surely-wrong", guard.is_made.clone()),
        ("is-judged", is_judged),
    ];
    finish(conditions.map(|(name, holds)| (name.to_owned(), guard.is_possible.clone().and(holds))))
}

pub fn warnings(policy: &Policy) -> Vec<String> {
    refusing(policy).flat_map(Rule::guard_warnings).collect()
}

fn refusing(policy: &Policy) -> impl Iterator<Item = &dyn Rule> {
    policy.rules().filter(|rule| rule.action() == Action::Deny)
}
