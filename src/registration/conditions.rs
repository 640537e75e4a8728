//! The `matchConditions`. They keep a request in the API server when no rule could act on it, and
//! must never keep one that a rule would say something about.

use std::collections::BTreeMap;

use k8s_openapi::api::admissionregistration::v1::MatchCondition;

use super::operators;
use crate::cel::{self, Expr, USER, literal};
use crate::kinds::Kind;
use crate::object::path::PathPattern;
use crate::policy::Policy;
use crate::rules::Hook;
use crate::rules::user::{
    CONTROL_PLANE_USERS, CONTROLLER_ACCOUNTS, KUBE_SYSTEM_ACCOUNT_PREFIX, NODE_PREFIX,
};

const MAX_CONDITIONS: usize = 64;

/// A kind that some rule has an interest in, with when to send it.
pub type Sent<'a> = (&'a Kind, Expr);

pub fn sent_for(policy: &Policy, hook: Hook) -> Vec<Sent<'_>> {
    let kinds = policy.kinds.all().iter().map(|kind| {
        let interests = policy.rules().filter_map(|rule| rule.interest(hook, kind));
        (
            kind,
            Expr::any(interests.map(|interest| interest.when)).finished(),
        )
    });
    kinds.filter(|(_, when)| *when != Expr::NEVER).collect()
}

/// For Kubernetes' own kinds.
pub fn validating(policy: &Policy, kinds: &[Sent]) -> Vec<MatchCondition> {
    let mut conditions = is_judged(policy);
    conditions.push((
        "not-a-routine-pod-update".to_owned(),
        !is_routine_pod_update(policy),
    ));
    conditions.extend(operators::not_an_operator(policy));
    conditions.extend(by_kind(kinds, "has-something-to-check"));
    finish(conditions)
}

/// For custom resources.
pub fn validating_custom(policy: &Policy, kinds: &[Sent]) -> Vec<MatchCondition> {
    let mut conditions = is_judged(policy);
    conditions.push((
        "not-a-report-of-progress".to_owned(),
        !is_report_of_progress(policy),
    ));
    conditions.extend(by_kind(kinds, "has-something-to-check"));
    finish(conditions)
}

fn is_judged(policy: &Policy) -> Vec<(String, Expr)> {
    vec![
        ("not-kubernetes-itself".to_owned(), !is_kubernetes_itself()),
        (
            "not-being-deleted".to_owned(),
            !Expr::new("has(object.metadata.deletionTimestamp)"),
        ),
        ("not-exempt".to_owned(), !is_exempt(policy)),
    ]
}

pub fn additions(policy: &Policy, kinds: &[Sent]) -> Vec<MatchCondition> {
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
    conditions.extend(by_kind(kinds, "has-something-to-add"));
    finish(conditions)
}

pub fn placement(policy: &Policy) -> Vec<MatchCondition> {
    let kinds = sent_for(policy, Hook::Placement).into_iter();
    let is_sent = kinds.map(|(kind, when)| {
        Expr::new(format!("request.kind.kind == {}", literal(&kind.name))).and(when)
    });
    finish(vec![("names-a-node".to_owned(), Expr::any(is_sent))])
}

/// One small condition for each group of kinds that are sent alike. Declared kinds come first, so
/// that the catalog does not use up their room.
fn by_kind(kinds: &[Sent], name: &str) -> Vec<(String, Expr)> {
    let mut groups: BTreeMap<&Expr, Vec<&Kind>> = BTreeMap::new();
    for (kind, when) in kinds {
        groups.entry(when).or_default().push(kind);
    }
    let is_for_all = groups.len() == 1;
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, kinds)| !kinds.iter().any(|kind| kind.is_declared));
    let conditions = (0..).zip(groups).map(|(index, (when, kinds))| {
        let resources: Vec<_> = kinds
            .iter()
            .map(|kind| format!("{}/{}", kind.group, kind.resource))
            .collect();
        let is_other_kind = match is_for_all {
            true => Expr::NEVER,
            false => !Expr::new(format!(
                "request.resource.group + '/' + request.resource.resource in {}",
                literal(resources)
            )),
        };
        (format!("{name}-{index}"), is_other_kind.or(when.clone()))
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

/// A kind without a status subresource, such as Argo's Workflow, is updated at each step of its
/// life. All that could be said of such an update is a warning about an old violation.
fn is_report_of_progress(policy: &Policy) -> Expr {
    let checked = policy
        .coverage("", "Pod")
        .into_iter()
        .flat_map(|(_, pod)| &pod.checked_paths);
    let metadata = checked.filter(|path| path.is_within(&PathPattern::of("metadata")));
    let has_only_spec = |version| {
        let known = literal(["apiVersion", "kind", "metadata", "spec", "status"]);
        Expr::new(format!("{version}.all(k, k in {known})"))
    };
    Expr::all(
        [
            cel::is_operation("UPDATE"),
            !cel::is_unchanged(&PathPattern::of("status")),
            has_only_spec("object"),
            has_only_spec("oldObject"),
            cel::is_unchanged(&PathPattern::of("spec")),
        ]
        .into_iter()
        .chain(metadata.map(cel::is_unchanged)),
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
