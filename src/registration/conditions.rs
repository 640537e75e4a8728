//! The `matchConditions`. They keep a request in the API server when no rule could have anything
//! new to say about it.

use k8s_openapi::api::admissionregistration::v1::MatchCondition;

use super::operators;
use super::sent::{Sent, has_reason, is_exempt};
use crate::cel::{Expr, USER, literal};
use crate::policy::Policy;
use crate::rules::Operations;
use crate::rules::user::{
    CONTROL_PLANE_USERS, CONTROLLER_ACCOUNTS, KUBE_SYSTEM_ACCOUNT_PREFIX, NODE_PREFIX,
};

pub fn checks(policy: &Policy, kinds: &[Sent]) -> Vec<MatchCondition> {
    finish(of_checks(policy, kinds))
}

pub fn checks_or_additions(
    policy: &Policy,
    checked: &[Sent],
    added_to: &[Sent],
) -> Vec<MatchCondition> {
    let all = of_checks(policy, checked).into_iter();
    finish(all.map(|(name, holds)| (name, holds.or(has_reason(added_to)))))
}

/// `kinds` are all made by controllers, or none is.
fn of_checks(policy: &Policy, kinds: &[Sent]) -> Vec<(String, Expr)> {
    let has_something = has_reason(kinds);
    let mut is_sent = has_something.clone().and(is_judged(policy));
    let mut conditions = Vec::new();
    // Its controllers change nothing that a rule reads of a custom resource.
    if kinds.iter().any(|sent| sent.kind.is_made_by_controllers()) {
        is_sent = is_sent.and(!is_kubernetes_itself());
        // The authorizer is slow, and network plugins update every Pod.
        let is_worth_asking = match kinds
            .iter()
            .all(|sent| sent.operations == Operations::Update)
        {
            true => has_something,
            false => Expr::ALWAYS,
        };
        conditions.extend(operators::not_an_operator(policy, is_worth_asking));
        // Each condition costs a write some time, but a long one is slow to compile.
        if kinds.iter().all(|sent| sent.kind.is("", "Pod")) {
            is_sent = is_sent.and(conditions.remove(0).1);
        }
    }
    conditions.insert(0, ("has-something-new-to-check".to_owned(), is_sent));
    conditions
}

pub fn additions(kinds: &[Sent]) -> Vec<MatchCondition> {
    finish([("has-something-to-add".to_owned(), has_reason(kinds))])
}

pub fn placement(kinds: &[Sent]) -> Vec<MatchCondition> {
    finish([("names-a-node".to_owned(), has_reason(kinds))])
}

/// Neither exempt nor being deleted.
pub fn is_judged(policy: &Policy) -> Expr {
    let is_being_deleted =
        Expr::new("oldObject != null").and(Expr::new("has(oldObject.metadata.deletionTimestamp)"));
    !is_being_deleted.or(is_exempt(policy))
}

pub fn is_kubernetes_itself() -> Expr {
    let account = format!("{USER}.substring({})", KUBE_SYSTEM_ACCOUNT_PREFIX.len());
    Expr::any([
        Expr::new(format!("{USER} in {}", literal(CONTROL_PLANE_USERS))),
        Expr::new(format!("{USER}.startsWith('{NODE_PREFIX}')")),
        Expr::new(format!("{USER}.startsWith('{KUBE_SYSTEM_ACCOUNT_PREFIX}')")).and(Expr::new(
            format!("{account} in {}", literal(&CONTROLLER_ACCOUNTS[..])),
        )),
    ])
}

pub fn finish(conditions: impl IntoIterator<Item = (String, Expr)>) -> Vec<MatchCondition> {
    let filtering = conditions
        .into_iter()
        .filter(|(_, holds)| *holds != Expr::ALWAYS);
    let conditions = filtering.map(|(name, holds)| MatchCondition {
        name,
        expression: holds.to_string(),
    });
    conditions.collect()
}
