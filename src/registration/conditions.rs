//! The `matchConditions`. They keep a request in the API server when no rule could have anything
//! new to say about it.

use k8s_openapi::api::admissionregistration::v1::MatchCondition;

use super::operators;
use super::writes::{MatchedWrites, has_reason, is_exempt};
use crate::cel::{Expr, USER, literal};
use crate::object::keys::RESTORE_MANAGER;
use crate::policy::Policy;
use crate::rules::Operation;
use crate::rules::user::{
    CONTROL_PLANE_USERS, CONTROLLER_ACCOUNTS, KUBE_SYSTEM_ACCOUNT_PREFIX, NODE_PREFIX,
};

/// The kinds of `checked` are all made by controllers, or none is. A write is sent for `added_to` too.
pub fn checks(
    policy: &Policy,
    checked: &[MatchedWrites],
    added_to: &[MatchedWrites],
) -> Vec<MatchCondition> {
    let are_all = |operation| checked.iter().all(|writes| writes.operation == operation);
    let has_something = has_reason(checked);
    let mut is_sent = has_something.clone().and(is_judged(policy));
    let mut conditions = Vec::new();
    // Its controllers change nothing that a rule reads of a custom resource, but they do delete one.
    let is_owned = checked.iter().any(|it| it.kind.is_made_by_controllers());
    if is_owned || are_all(Operation::Delete) {
        is_sent = is_sent.and(!is_kubernetes_itself());
    }
    if is_owned {
        // The authorizer is slow, and network plugins update every Pod.
        let (object, is_worth_asking) = match are_all(Operation::Delete) {
            true => ("oldObject", Expr::ALWAYS),
            false if are_all(Operation::Update) => ("object", has_something),
            false => ("object", Expr::ALWAYS),
        };
        conditions.extend(operators::not_an_operator(policy, object, is_worth_asking));
        // Each condition costs a write some time, but a long one is slow to compile.
        if checked.iter().all(|writes| writes.kind.is("", "Pod")) {
            is_sent = is_sent.and(conditions.remove(0).1);
        }
    }
    if checked
        .iter()
        .any(|it| it.kind.is_claim() && it.operation == Operation::Create)
    {
        conditions.push(not_a_restore());
    }
    conditions.insert(0, ("has-something-new-to-check".to_owned(), is_sent));
    let (conditions, has_addition) = (conditions.into_iter(), has_reason(added_to));
    finish(conditions.map(|(name, holds)| (name, holds.or(has_addition.clone()))))
}

/// A restore brings back a claim that was there before, also while doorward is dead. Anybody can
/// name its field manager, so it also takes the right that the command needs.
pub fn not_a_restore() -> (String, Expr) {
    let is_restore = Expr::all([
        Expr::new("request.resource.resource == 'persistentvolumeclaims'"),
        Expr::new(format!(
            "request.?options.?fieldManager.orValue('') == '{RESTORE_MANAGER}'"
        )),
        Expr::new("authorizer.group('').resource('persistentvolumes').check('patch').allowed()"),
    ]);
    ("not-a-restore".to_owned(), !is_restore)
}

pub fn additions(writes: &[MatchedWrites]) -> Vec<MatchCondition> {
    finish([("has-something-to-add".to_owned(), has_reason(writes))])
}

pub fn placement(pods: &[MatchedWrites]) -> Vec<MatchCondition> {
    let is_binding = Expr::new("request.kind.kind == 'Binding'");
    finish([("names-a-node".to_owned(), is_binding.or(has_reason(pods)))])
}

pub fn longest(conditions: &[MatchCondition]) -> usize {
    let lengths = conditions.iter().map(|one| one.expression.len());
    lengths.max().unwrap_or_default()
}

/// Whether the user is not exempt, and the object is not being deleted.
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
