//! The `matchConditions`, in CEL. They keep a request in the API server when no rule could act
//! on it, and must never keep one that a rule would say something about.
//!
//! An expression that fails to evaluate refuses the request when failing closed, so each one
//! checks a custom resource's shape before it looks inside.

use k8s_openapi::api::admissionregistration::v1::MatchCondition;
use serde_json::json;

use crate::model::names::{BUILT_IN_GROUPS, OWN_PREFIX, REQUEST_ANNOTATIONS};
use crate::model::user::{
    CONTROL_PLANE_USERS, CONTROLLER_ACCOUNTS, KUBE_SYSTEM_ACCOUNT_PREFIX, NODE_PREFIX,
};
use crate::policy::{Action, Policy, Step, Target, TargetPath};

const USER: &str = "request.userInfo.?username.orValue('')";
const LABELS: &str = "object.metadata.?labels.orValue({})";
const IS_POD: &str = "request.resource.resource == 'pods' && request.resource.group == ''";
const IS_PLACED: &str = "object.spec.?nodeName.orValue('') != ''";

pub fn validating(policy: &Policy) -> Vec<MatchCondition> {
    let written_by_a_program = format!(
        "request.resource.group in {} && object.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false))",
        json!(BUILT_IN_GROUPS)
    );
    let mut work: Vec<_> = policy
        .targets
        .iter()
        .filter_map(|target| templates_to_check(policy, target))
        .collect();
    if policy.file.node_labels.action != Action::Off {
        work.push(asks_for_node_labels("object.metadata"));
    }
    work.extend(
        lacks_any(policy.required_labels())
            .map(|lacks| format!("{lacks} && !({})", is_kubernetes_itself())),
    );

    let mut conditions = vec![
        condition(
            "not-written-by-a-controller",
            format!("!({written_by_a_program})"),
        ),
        condition(
            "not-being-deleted",
            "!has(object.metadata.deletionTimestamp)".to_owned(),
        ),
        condition("has-something-to-check", any(work)),
    ];
    conditions.extend(not_exempt(policy));
    conditions
}

pub fn ownership(policy: &Policy, delivers: bool) -> Vec<MatchCondition> {
    let required: Vec<_> = policy.required_labels().collect();
    let drops_a_label = format!(
        "oldObject.metadata.?labels.orValue({{}}).exists(k, (k.startsWith('{OWN_PREFIX}') || k in {}) && !(k in {LABELS}))",
        json!(required)
    );
    let lacks_a_label = any(lacks_any(policy.labels().map(|(key, _)| key)));
    let mut conditions = vec![condition(
        "lacks-a-label",
        format!("request.operation == 'CREATE' ? {lacks_a_label} : {drops_a_label}"),
    )];
    if delivers {
        // The delivery entries send these to the same route, which labels them too.
        let is_placed_pod = format!("request.operation == 'CREATE' && {IS_POD} && {IS_PLACED}");
        conditions.push(condition(
            "not-sent-for-delivery",
            format!("!({is_placed_pod})"),
        ));
    }
    conditions.extend(not_exempt(policy));
    conditions
}

pub fn delivery() -> Vec<MatchCondition> {
    vec![condition(
        "names-a-node",
        format!("request.kind.kind == 'Binding' || {IS_PLACED}"),
    )]
}

fn not_exempt(policy: &Policy) -> Option<MatchCondition> {
    let exempt = &policy.file.exempt;
    let is_exempt = format!(
        "{USER} in {} || request.userInfo.?groups.orValue([]).exists(g, g in {})",
        json!(exempt.users),
        json!(exempt.groups)
    );
    (exempt.users.len() + exempt.groups.len() > 0)
        .then(|| condition("not-exempt", format!("!({is_exempt})")))
}

fn is_kubernetes_itself() -> String {
    let accounts = format!(
        "^{KUBE_SYSTEM_ACCOUNT_PREFIX}({})$",
        CONTROLLER_ACCOUNTS.join("|")
    );
    format!(
        "{USER} in {} || {USER}.startsWith('{NODE_PREFIX}') || {USER}.matches('{accounts}')",
        json!(CONTROL_PLANE_USERS)
    )
}

fn lacks_any<'a>(keys: impl Iterator<Item = &'a str>) -> Option<String> {
    let keys: Vec<_> = keys.collect();
    (!keys.is_empty()).then(|| format!("{}.exists(k, !(k in {LABELS}))", json!(keys)))
}

fn templates_to_check(policy: &Policy, target: &Target) -> Option<String> {
    let mut work = Vec::new();
    if policy.file.node_labels.action != Action::Off {
        work.extend(
            target
                .pod_metadata
                .iter()
                .map(|path| exists("object", path, asks_for_node_labels)),
        );
        work.extend(
            target
                .zone_awareness
                .iter()
                .map(|path| exists("object", path, |_| "true".to_owned())),
        );
    }
    if policy.file.volume_claims.action != Action::Off {
        for path in &target.claim_templates {
            work.extend(
                ["object", "oldObject"].map(|root| exists(root, path, |_| "true".to_owned())),
            );
        }
    }
    let is_target = format!(
        "request.resource.resource == '{}' && request.resource.group == '{}'",
        &*target.resource, &*target.group
    );
    (!work.is_empty()).then(|| format!("{is_target} && ({})", any(work)))
}

fn asks_for_node_labels(metadata: &str) -> String {
    let keys = json!(REQUEST_ANNOTATIONS);
    let steps = [Step::Field("annotations".to_owned())];
    descend(metadata, &steps, &|at| {
        format!("type({at}) == map && {keys}.exists(k, k in {at})")
    })
}

/// Whether `path` leads from `root` to a value for which `test` holds.
fn exists(root: &str, path: &TargetPath, test: fn(&str) -> String) -> String {
    descend(root, path.steps(), &test)
}

fn descend(at: &str, steps: &[Step], test: &dyn Fn(&str) -> String) -> String {
    match steps.split_first() {
        None => test(at),
        Some((Step::Field(name), rest)) => {
            let inside = descend(&format!("{at}['{name}']"), rest, test);
            format!("type({at}) == map && '{name}' in {at} && {inside}")
        }
        Some((Step::EachItem, rest)) => {
            let item = format!("item{}", rest.len());
            format!(
                "type({at}) == list && {at}.exists({item}, {})",
                descend(&item, rest, test)
            )
        }
    }
}

fn any(alternatives: impl IntoIterator<Item = String>) -> String {
    let alternatives: Vec<_> = alternatives.into_iter().collect();
    if alternatives.is_empty() {
        "false".to_owned()
    } else {
        alternatives.join(" ||\n")
    }
}

fn condition(name: &str, expression: String) -> MatchCondition {
    MatchCondition {
        name: name.to_owned(),
        expression,
    }
}
