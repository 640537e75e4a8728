//! Which rules apply to an object, and what their findings amount to.

use super::patch::{self, Add};
use super::ratchet::excuse_old_violations;
use crate::object::keys::REQUEST_ANNOTATIONS;
use crate::policy::Action;
use crate::rules::finding::{Finding, Findings, Rule, Severity};
use crate::rules::node_labels::delivery::{self, Delivery, Terms};
use crate::rules::ownership::Labelling;
use crate::rules::summary::OwnerRef;
use crate::rules::{Subject, node_labels, ownership, volume_claims};

#[derive(Debug, Default, PartialEq)]
pub struct Verdict {
    pub findings: Vec<Finding>,
    pub patch: Vec<Add>,
    /// The rules that the patch comes from.
    patched_by: Vec<Rule>,
    /// Set if the rules could not be applied.
    pub failure: Option<Failure>,
}

#[derive(Debug, PartialEq)]
pub struct Failure {
    pub message: String,
    pub refuses: bool,
}

/// A verdict in one word, the mildest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Allowed,
    Patched,
    Warned,
    Refused,
    Failed,
}

impl Outcome {
    pub const ALL: [Self; 5] = [
        Self::Allowed,
        Self::Patched,
        Self::Warned,
        Self::Refused,
        Self::Failed,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Allowed => "allowed",
            Self::Patched => "patched",
            Self::Warned => "warned",
            Self::Refused => "refused",
            Self::Failed => "failed",
        }
    }
}

impl From<Vec<Finding>> for Verdict {
    fn from(findings: Vec<Finding>) -> Self {
        Self {
            findings,
            ..Self::default()
        }
    }
}

impl Verdict {
    pub fn outcome(&self) -> Outcome {
        Rule::ALL
            .into_iter()
            .map(|rule| self.outcome_of(rule))
            .fold(Outcome::Allowed, Outcome::max)
    }

    pub fn outcome_of(&self, rule: Rule) -> Outcome {
        let mut findings = self
            .findings
            .iter()
            .filter(|finding| finding.rule == rule)
            .peekable();
        match findings.peek() {
            _ if self.failure.is_some() => Outcome::Failed,
            None if self.patched_by.contains(&rule) => Outcome::Patched,
            None => Outcome::Allowed,
            Some(_) => {
                if findings.any(Finding::is_error) {
                    Outcome::Refused
                } else {
                    Outcome::Warned
                }
            }
        }
    }

    pub fn failed(message: String, refuses: bool) -> Self {
        Self {
            failure: Some(Failure { message, refuses }),
            ..Self::default()
        }
    }

    pub fn is_allowed(&self) -> bool {
        !self.findings.iter().any(Finding::is_error)
            && self.failure.as_ref().is_none_or(|failure| !failure.refuses)
    }
}

type Check = fn(&Subject, &mut Findings);

/// What `/validate`, `check` and `audit` say of an object.
pub fn validate(subject: &Subject) -> Vec<Finding> {
    if !may_be_refused(subject) {
        return Vec::new();
    }
    let file = &subject.policy.file;
    let rules: [(Action, Check); 4] = [
        (file.node_labels.action, node_labels::check),
        (file.volume_claims.action, volume_claims::check),
        (file.volume_claims.action, volume_claims::check_update),
        (Action::Deny, ownership::check),
    ];
    let mut all = Vec::new();
    for (action, check) in rules
        .into_iter()
        .filter(|(action, _)| *action != Action::Off)
    {
        let mut findings = run(check, subject);
        if action == Action::Warn {
            findings
                .iter_mut()
                .for_each(|f| f.severity = Severity::Warning);
        } else if let Some(object) = subject.old
            && findings
                .iter()
                .any(|f| f.is_error() && f.identity.is_some())
        {
            let old = run(
                check,
                &Subject {
                    object,
                    old: Some(object),
                    ..*subject
                },
            );
            excuse_old_violations(&mut findings, &old);
        }
        all.append(&mut findings);
    }
    all
}

fn run(check: Check, subject: &Subject) -> Vec<Finding> {
    let mut findings = Findings::default();
    check(subject, &mut findings);
    findings.into_vec()
}

/// The validating entry's `matchConditions` say the same to the API server. They also keep
/// operators' objects back, which takes its authorizer.
pub(super) fn may_be_refused(subject: &Subject) -> bool {
    is_governed(subject)
        && !subject.user.is_kubernetes_itself()
        && !subject.is_being_deleted()
        && !is_routine_pod_update(subject)
}

/// Network plugins and their like annotate controllers' Pods, and must never wait for doorward.
fn is_routine_pod_update(subject: &Subject) -> bool {
    let Some(old) = subject.old.filter(|_| subject.is_core("Pod")) else {
        return false;
    };
    let is_unchanged =
        |map, key| subject.metadata(map).entry(key) == old.at(&["metadata", map]).entry(key);
    OwnerRef::controller_of(old).is_some()
        && (REQUEST_ANNOTATIONS.iter()).all(|key| is_unchanged("annotations", *key))
        && (subject.policy.required_labels()).all(|key| is_unchanged("labels", key))
}

fn is_governed(subject: &Subject) -> bool {
    let policy = subject.policy;
    policy.covers(subject.group, subject.kind)
        && !policy.exempts_namespace(subject.namespace)
        && !policy.exempts_user(subject.user)
}

/// What `/mutate` adds.
pub fn mutate(subject: &Subject, terms: Terms) -> Verdict {
    let Labelling {
        labels,
        annotations: held,
        resets_labels,
        warnings,
    } = match is_governed(subject) {
        true => ownership::label(subject),
        false => Labelling::default(),
    };
    // No user is exempt from delivery: the scheduler binds everybody's Pods.
    let delivers = subject.old.is_none()
        && subject.policy.file.node_labels.action != Action::Off
        && !subject.policy.exempts_namespace(subject.namespace);
    let Delivery {
        annotations,
        mut findings,
    } = if delivers && subject.is_core("Binding") {
        delivery::to_binding(subject, terms)
    } else if delivers && subject.is_core("Pod") {
        delivery::to_placed_pod(subject, terms)
    } else {
        Delivery::default()
    };
    findings.extend(warnings);
    let mut verdict = Verdict::from(findings);
    if verdict.is_allowed() {
        verdict.patch = patch::build(subject.object, &labels, &[&held[..], &annotations].concat());
        verdict.patch.extend(resets_labels.then(patch::no_labels));
        verdict
            .patched_by
            .extend(labels.first().or(held.first()).map(|_| Rule::Ownership));
        verdict
            .patched_by
            .extend(annotations.first().map(|_| Rule::NodeLabels));
    }
    verdict
}
