//! The `matchConditions`. They keep a request in the API server when no rule could act on it, and
//! must never keep one that a rule would say something about.

use std::collections::BTreeMap;

use k8s_openapi::api::admissionregistration::v1::MatchCondition;

use super::operators;
use crate::cel::{self, Expr, USER, literal};
use crate::kinds::Kind;
use crate::policy::Policy;
use crate::rules::Hook;
use crate::rules::user::{
    CONTROL_PLANE_USERS, CONTROLLER_ACCOUNTS, KUBE_SYSTEM_ACCOUNT_PREFIX, NODE_PREFIX,
};

const MAX_CONDITIONS: usize = 64;

/// Each kind that some rule has an interest in, with when to send it.
pub fn sent_for(policy: &Policy, hook: Hook) -> Vec<(&Kind, Expr)> {
    let kinds = policy.kinds.all().iter().map(|kind| {
        let interests = policy.rules().filter_map(|rule| rule.interest(hook, kind));
        (kind, Expr::any(interests.map(|interest| interest.when)))
    });
    kinds.filter(|(_, when)| *when != Expr::NEVER).collect()
}

pub fn validating(policy: &Policy) -> Vec<MatchCondition> {
    let mut conditions = vec![
        ("not-kubernetes-itself".to_owned(), !is_kubernetes_itself()),
        (
            "not-being-deleted".to_owned(),
            !Expr::new("has(object.metadata.deletionTimestamp)"),
        ),
        (
            "not-a-routine-pod-update".to_owned(),
            !is_routine_pod_update(policy),
        ),
        ("not-exempt".to_owned(), !is_exempt(policy)),
    ];
    conditions.extend(operators::not_an_operator(policy));
    conditions.extend(by_kind(policy, Hook::Check, "has-something-to-check"));
    finish(conditions)
}

pub fn additions(policy: &Policy) -> Vec<MatchCondition> {
    // The placement entries send these to the same route, which makes all additions.
    let placed = sent_for(policy, Hook::Placement)
        .into_iter()
        .find(|(kind, _)| kind.is("", "Pod"));
    let is_placed_pod = placed.map_or(Expr::NEVER, |(_, when)| {
        Expr::all([cel::is_operation("CREATE"), is_pod(), when])
    });
    let mut conditions = vec![
        ("not-sent-for-delivery".to_owned(), !is_placed_pod),
        ("not-exempt".to_owned(), !is_exempt(policy)),
    ];
    conditions.extend(by_kind(policy, Hook::Add, "has-something-to-add"));
    finish(conditions)
}

pub fn placement(policy: &Policy) -> Vec<MatchCondition> {
    let kinds = sent_for(policy, Hook::Placement).into_iter();
    let is_sent = kinds.map(|(kind, when)| {
        Expr::new(format!("request.kind.kind == {}", literal(&kind.name))).and(when)
    });
    finish(vec![("names-a-node".to_owned(), Expr::any(is_sent))])
}

/// One small condition for each group of kinds that are sent alike.
fn by_kind(policy: &Policy, hook: Hook, name: &str) -> Vec<(String, Expr)> {
    let mut groups: BTreeMap<Expr, Vec<String>> = BTreeMap::new();
    for (kind, when) in sent_for(policy, hook) {
        groups
            .entry(when)
            .or_default()
            .push(format!("{}/{}", kind.group, kind.resource));
    }
    let is_for_all = groups.len() == 1;
    let conditions = (0..).zip(groups).map(|(index, (when, resources))| {
        let is_other_kind = match is_for_all {
            true => Expr::NEVER,
            false => !Expr::new(format!(
                "request.resource.group + '/' + request.resource.resource in {}",
                literal(resources)
            )),
        };
        (format!("{name}-{index}"), is_other_kind.or(when))
    });
    conditions.collect()
}

/// A kind that is left without a condition is always sent.
fn finish(conditions: Vec<(String, Expr)>) -> Vec<MatchCondition> {
    let filtering = conditions
        .into_iter()
        .filter(|(_, holds)| *holds != Expr::ALWAYS);
    let conditions = filtering.map(|(name, holds)| MatchCondition {
        name,
        expression: holds.to_string(),
    });
    conditions.take(MAX_CONDITIONS).collect()
}

fn is_exempt(policy: &Policy) -> Expr {
    let exempt = &policy.file.exempt;
    let is_among = |name: &str, names: &[String]| {
        (!names.is_empty()).then(|| Expr::new(format!("{name} in {}", literal(names))))
    };
    let in_group = is_among("g", &exempt.groups)
        .map(|test| Expr::exists("request.userInfo.?groups.orValue([])", "g", test));
    Expr::any(is_among(USER, &exempt.users).into_iter().chain(in_group))
}

fn is_routine_pod_update(policy: &Policy) -> Expr {
    let has_controller = Expr::exists(
        "oldObject.metadata.?ownerReferences.orValue([])",
        "o",
        Expr::new("o.?controller.orValue(false)"),
    );
    let checked = policy
        .coverage("", "Pod")
        .into_iter()
        .flat_map(|(_, pod)| &pod.checked_paths);
    Expr::all(
        [cel::is_operation("UPDATE"), is_pod(), has_controller]
            .into_iter()
            .chain(checked.map(cel::is_unchanged)),
    )
}

fn is_kubernetes_itself() -> Expr {
    let accounts = format!(
        "^{KUBE_SYSTEM_ACCOUNT_PREFIX}({})$",
        CONTROLLER_ACCOUNTS.join("|")
    );
    Expr::any([
        Expr::new(format!("{USER} in {}", literal(CONTROL_PLANE_USERS))),
        Expr::new(format!("{USER}.startsWith('{NODE_PREFIX}')")),
        Expr::new(format!("{USER}.matches('{accounts}')")),
    ])
}

fn is_pod() -> Expr {
    Expr::new("request.resource.resource == 'pods'").and(Expr::new("request.resource.group == ''"))
}
