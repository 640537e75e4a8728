//! The `matchConditions`, in CEL. They keep a request in the API server when no rule could act
//! on it, and must never keep one that a rule would say something about.
//!
//! An expression that fails to evaluate refuses the request when failing closed, so each one
//! checks a custom resource's shape before it looks inside. The API server's time to compile an
//! expression grows with the square of its size, so there are many small ones.

use std::collections::BTreeMap;

use k8s_openapi::api::admissionregistration::v1::MatchCondition;
use serde_json::json;

use crate::object::keys::{OWN_PREFIX, REQUEST_ANNOTATIONS};
use crate::object::path::Segment;
use crate::policy::{Action, Policy, Target};
use crate::rules::user::{
    CONTROL_PLANE_USERS, CONTROLLER_ACCOUNTS, KUBE_SYSTEM_ACCOUNT_PREFIX, NODE_PREFIX,
};

const MAX_CONDITIONS: usize = 64;
const RESERVED_WORDS: [&str; 21] = [
    "as",
    "break",
    "const",
    "continue",
    "else",
    "false",
    "for",
    "function",
    "if",
    "import",
    "in",
    "let",
    "loop",
    "namespace",
    "null",
    "package",
    "return",
    "true",
    "var",
    "void",
    "while",
];
pub const USER: &str = "request.userInfo.?username.orValue('')";
const LABELS: &str = "object.metadata.?labels.orValue({})";
const IS_POD: &str = "request.resource.resource == 'pods' && request.resource.group == ''";
const IS_PLACED: &str = "object.spec.?nodeName.orValue('') != ''";

pub fn validating(policy: &Policy) -> Vec<MatchCondition> {
    let mut conditions = vec![
        condition(
            "not-kubernetes-itself",
            format!("!({})", is_kubernetes_itself()),
        ),
        condition(
            "not-being-deleted",
            "!has(object.metadata.deletionTimestamp)".to_owned(),
        ),
        condition(
            "not-a-routine-pod-update",
            format!("!({})", is_routine_pod_update(policy)),
        ),
    ];
    conditions.extend(super::operators::not_an_operator(policy));
    conditions.extend(not_exempt(policy));

    let mut on_any_kind = Vec::from_iter(lacks_any(policy.required_labels()));
    if policy.file.node_labels.action != Action::Off {
        on_any_kind.push(format!(
            "has(object.metadata.annotations) && {}",
            has_request("object.metadata.annotations")
        ));
    }
    let labelled = policy
        .labelled_kinds()
        .filter(|kind| policy.target(kind.group, kind.kind).is_none());
    let labelled = labelled.map(|kind| (Vec::new(), kind.group, kind.resource));
    let targets = policy.targets.iter().map(|target| {
        (
            templates_to_check(policy, target),
            &*target.group,
            &*target.resource,
        )
    });
    let mut resources_by_work: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (work, group, resource) in labelled.chain(targets) {
        resources_by_work
            .entry(work)
            .or_default()
            .push(format!("{group}/{resource}"));
    }
    // A kind that is left without a condition is always sent.
    for (index, (work, resources)) in resources_by_work
        .into_iter()
        .take(MAX_CONDITIONS - conditions.len())
        .enumerate()
    {
        let is_other_kind = format!(
            "!(request.resource.group + '/' + request.resource.resource in {})",
            json!(resources)
        );
        let alternatives = [is_other_kind]
            .into_iter()
            .chain(on_any_kind.clone())
            .chain(work);
        conditions.push(condition(
            &format!("has-something-to-check-{index}"),
            any(alternatives),
        ));
    }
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

fn is_routine_pod_update(policy: &Policy) -> String {
    let are_unchanged = |map: &str, keys: Vec<&str>| {
        format!(
            "{}.all(k, object.metadata.?{map}[?k] == oldObject.metadata.?{map}[?k])",
            json!(keys)
        )
    };
    format!(
        "request.operation == 'UPDATE' && {IS_POD} &&\n\
         oldObject.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false)) &&\n{} &&\n{}",
        are_unchanged("annotations", REQUEST_ANNOTATIONS.into()),
        are_unchanged("labels", policy.required_labels().collect()),
    )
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

fn templates_to_check(policy: &Policy, target: &Target) -> Vec<String> {
    let walk = Walk {
        checks_shape: !target.is_built_in() || is_declared(policy, target),
    };
    let mut work = Vec::new();
    if policy.file.node_labels.action != Action::Off {
        for metadata in &target.pod_metadata {
            let test = |at: &str| format!("{}{}", walk.guard(at, "map"), has_request(at));
            work.push(walk.descend("object", metadata.then("annotations").segments(), &test));
        }
        work.extend(
            target
                .zone_awareness
                .iter()
                .map(|path| walk.descend("object", path.segments(), &|_| "true".to_owned())),
        );
    }
    if policy.file.volume_claims.action != Action::Off {
        for path in &target.claim_templates {
            let has_claims = walk.descend("version", path.segments(), &|_| "true".to_owned());
            work.push(format!(
                "[object, oldObject].exists(version, version != null && {has_claims})"
            ));
        }
    }
    work
}

pub fn is_declared(policy: &Policy, target: &Target) -> bool {
    policy
        .file
        .targets
        .iter()
        .any(|declared| declared.is(&target.group, &target.kind))
}

fn has_request(annotations: &str) -> String {
    format!(
        "{}.exists(k, k in {annotations})",
        json!(REQUEST_ANNOTATIONS)
    )
}

struct Walk {
    /// Not needed where the API server's own schema vouches for the path.
    checks_shape: bool,
}

impl Walk {
    /// Whether `steps` lead from `at` to a value for which `test` holds.
    fn descend(&self, at: &str, steps: &[Segment], test: &dyn Fn(&str) -> String) -> String {
        match steps.split_first() {
            None => test(at),
            Some((Segment::Field(name), rest)) => {
                // `has` is the cheaper to compile, but only takes an identifier.
                let is_identifier = name.bytes().all(|byte| byte.is_ascii_alphabetic())
                    && !RESERVED_WORDS.contains(&name.as_str());
                let (exists, inner) = match is_identifier {
                    true => (format!("has({at}.{name})"), format!("{at}.{name}")),
                    false => (format!("'{name}' in {at}"), format!("{at}['{name}']")),
                };
                format!(
                    "{}{exists} && {}",
                    self.guard(at, "map"),
                    self.descend(&inner, rest, test)
                )
            }
            Some((Segment::EachItem, rest)) => {
                let item = format!("item{}", rest.len());
                format!(
                    "{}{at}.exists({item}, {})",
                    self.guard(at, "list"),
                    self.descend(&item, rest, test)
                )
            }
        }
    }

    fn guard(&self, at: &str, shape: &str) -> String {
        match self.checks_shape && !matches!(at, "object" | "version") {
            true => format!("type({at}) == {shape} && "),
            false => String::new(),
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

pub fn condition(name: &str, expression: String) -> MatchCondition {
    MatchCondition {
        name: name.to_owned(),
        expression,
    }
}
