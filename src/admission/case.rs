//! Runs the rules on one object, wherever it comes from.

use jiff::Timestamp;

use super::patch;
use super::verdict::Verdict;
use crate::kinds::Kind;
use crate::object::json::Json;
use crate::policy::{Coverage, Policy};
use crate::rules::facts::Facts;
use crate::rules::finding::{Finding, Findings};
use crate::rules::user::User;
use crate::rules::{
    Action, Additions, DeliveryMode, Hook, Operation, Origin, Rule, Subject, accept,
};

#[derive(Clone, Copy)]
pub struct Case<'a> {
    policy: &'a Policy,
    coverage: &'a Coverage,
    pub subject: Subject<'a>,
}

impl<'a> Case<'a> {
    /// Makes the create of `object` in its own namespace. Callers change what they know better.
    pub fn new(
        policy: &'a Policy,
        (kind, coverage): (&'a Kind, &'a Coverage),
        origin: Origin,
        user: &'a User<'a>,
        object: &'a Json<'a>,
        facts: &'a dyn Facts,
    ) -> Self {
        let subject = Subject {
            kinds: &policy.kinds,
            kind,
            fields: &coverage.validate_fields,
            wrong_places: &coverage.wrong_places,
            facts,
            trash: &policy.file.trash,
            now: Timestamp::now(),
            origin,
            user,
            operation: Operation::Create,
            subresource: "",
            options: &Json::Null,
            delivery: DeliveryMode::default(),
            namespace: object.at(&["metadata", "namespace"]).text(),
            object,
            old: None,
        };
        Self {
            policy,
            coverage,
            subject,
        }
    }

    /// Gives what `/validate`, `check` and `audit` say of the object.
    pub fn validate(&self) -> Vec<Finding> {
        let rules = self.rules_at(Hook::Check).filter(|_| self.may_be_refused());
        let mut findings = Vec::from_iter(rules.flat_map(|rule| self.check(rule)));
        accept::apply(&self.subject, &mut findings);
        findings
    }

    /// Gives what `/mutate` adds.
    pub fn mutate(&self) -> Verdict {
        let (mut verdict, mut all) = (Verdict::default(), Additions::default());
        for hook in [Hook::Placement, Hook::Add] {
            for rule in self.rules_at(hook).filter(|_| self.takes_additions(hook)) {
                let mut findings = Findings::of(rule.name());
                let additions = rule.add(hook, &self.subject, &mut findings);
                verdict.findings.extend(findings.into_vec());
                if additions != Additions::default() {
                    verdict.patched_by.push(rule.name());
                }
                all.labels.extend(additions.labels);
                all.annotations.extend(additions.annotations);
                all.resets_labels |= additions.resets_labels;
            }
        }
        match verdict.is_allowed() {
            true => verdict.patch = patch::build(self.subject.object, &all),
            false => verdict.patched_by.clear(),
        }
        verdict
    }

    /// Gives what `audit` says of a stored object besides.
    pub fn audit(&self) -> Vec<Finding> {
        let mut case = *self;
        if self.subject.is_being_deleted() {
            case.subject.operation = Operation::Delete;
        }
        let findings = case.rules_at(Hook::Audit).flat_map(|rule| {
            let mut findings = Findings::of(rule.name());
            rule.audit(&case.subject, &mut findings);
            findings.into_vec()
        });
        findings.collect()
    }

    /// The validating entries' `matchConditions` say the same to the API server. They also keep
    /// operators' objects back, which takes its authorizer.
    pub fn may_be_refused(&self) -> bool {
        self.rules_at(Hook::Check).next().is_some()
            && !self.is_exempt()
            && !self.subject.user.is_kubernetes_itself()
            && !self.subject.is_being_deleted()
    }

    fn rules_at(&self, hook: Hook) -> impl Iterator<Item = &'a dyn Rule> {
        self.policy
            .rules()
            .filter(move |rule| self.coverage.runs(*rule, hook, &self.subject))
    }

    fn check(&self, rule: &dyn Rule) -> Vec<Finding> {
        let run = |mut findings: Findings| {
            rule.check(&self.subject, &mut findings);
            findings.into_vec()
        };
        let mut findings = run(Findings::of(rule.name()));
        if rule.action() == Action::Warn {
            findings = findings
                .into_iter()
                .map(|it| it.refusing_if(false))
                .collect();
        } else if let Some(object) = self.subject.old
            && findings
                .iter()
                .any(|finding| finding.is_error() && finding.identity.is_some())
        {
            let old = Subject {
                object,
                ..self.subject
            };
            // The first run may have stopped among old violations, before it reached a new one.
            findings = run(Findings::excusing(rule.name(), |found| {
                rule.check(&old, found)
            }));
        }
        findings
    }

    fn takes_additions(&self, hook: Hook) -> bool {
        match hook {
            Hook::Placement => !self.policy.exempts_namespace(self.subject.namespace),
            _ => !self.is_exempt(),
        }
    }

    pub fn is_exempt(&self) -> bool {
        self.policy.exempts_namespace(self.subject.namespace)
            || self.policy.exempts_user(self.subject.user)
    }
}
