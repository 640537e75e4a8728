//! `ownership`: every object says who made it, who manages it and what it is part of.

mod conditions;
mod existing;
mod guard;
mod job;
mod labels;
mod pruning;
mod required;
mod selectors;
mod settings;
mod sources;
mod templates;
mod value;

use self::conditions::{breaks_a_rule, drops, lacks_any, newly_breaks_a_rule};
pub use self::existing::{Backfill, Hindrance};
pub use self::job::label_of;
pub use self::pruning::pruner;
pub use self::selectors::Selectors;
use self::settings::Enforcement;
pub use self::settings::Ownership;
use super::Operation::{Create, Update};
use super::facts::{LabelledNamespace, Need, Owner, StatefulSet};
use super::finding::Findings;
use super::{Action, Additions, Guard, Hook, Interest, Rule, Subject};
use crate::cel::Expr;
use crate::kinds::{Kind, Listed};
use crate::object::keys::OWN_PREFIX;
use crate::object::path::PathPattern;

/// These kinds are labelled without being targets.
const OTHER_KINDS: [(&str, &str, &str); 5] = [
    ("", "ConfigMap", "configmaps"),
    ("", "Secret", "secrets"),
    ("", "Service", "services"),
    ("", "ServiceAccount", "serviceaccounts"),
    ("policy", "PodDisruptionBudget", "poddisruptionbudgets"),
];

impl Rule for Ownership {
    fn name(&self) -> &'static str {
        "ownership"
    }

    fn action(&self) -> Action {
        match self.action {
            Enforcement::Deny => Action::Deny,
            Enforcement::Warn => Action::Warn,
        }
    }

    fn setting_warnings(&self) -> Vec<String> {
        let of_labels = self
            .labels()
            .flat_map(|(key, rule)| pruning::warning(key).into_iter().chain(rule.warnings(key)));
        let misspelt = self.kinds.iter().filter_map(Listed::misspelt);
        of_labels.chain(misspelt.map(|it| it.to_string())).collect()
    }

    fn other_kinds(&self) -> Vec<Kind> {
        let kinds = OTHER_KINDS
            .into_iter()
            .filter(|(_, name, _)| self.secrets || *name != "Secret");
        kinds
            .map(|(group, name, resource)| Kind::other(group, name, resource))
            .chain(self.kinds.iter().map(Kind::listed))
            .collect()
    }

    fn interests(&self, kind: &Kind) -> Vec<Interest> {
        let is_it = |other: &Kind| other.group == kind.group && other.resource == kind.resource;
        if !kind.is_target && !self.other_kinds().iter().any(is_it) {
            return Vec::new();
        }
        let keys = Vec::from_iter(self.labels().map(|(key, _)| key));
        // No template has doorward's own labels, and a condition costs the API server time.
        let lacks_one = match keys.iter().any(|key| key.starts_with(OWN_PREFIX)) {
            true if kind.is("", "Pod") => Expr::ALWAYS,
            _ => lacks_any(&keys),
        };
        let mut all = vec![
            Interest::new(Hook::Add, &[Create])
                .reading(job::fields(kind))
                .only_when(lacks_one),
            Interest::new(Hook::Add, &[Update])
                .reading(["metadata.managedFields[].manager"])
                .only_when(drops(&Vec::from_iter(self.required()))),
            Interest::new(Hook::Audit, &[Create]),
        ];
        let checked = Vec::from_iter(self.labels().filter(|(_, rule)| rule.is_checked()));
        if !checked.is_empty() {
            let labels = checked.iter();
            let labels = labels.map(|(key, _)| PathPattern::of("metadata.labels").then(key));
            all.extend([
                Interest::new(Hook::Check, &[Create])
                    .reading(labels)
                    .only_when(breaks_a_rule(&checked, kind)),
                Interest::new(Hook::Check, &[Update])
                    .only_when(newly_breaks_a_rule(&checked, kind)),
            ]);
            all.extend(templates::interests(&checked, kind));
        }
        all
    }

    fn guards<'k>(&self, kinds: &[&'k Kind]) -> Vec<Guard<'k>> {
        let required = self.labels().filter(|(_, rule)| rule.required);
        required
            .filter_map(|(key, rule)| guard::missing(key, rule, kinds))
            .collect()
    }

    fn needs(&self) -> Vec<Need> {
        let keys = || self.labels().map(|(key, _)| key);
        let sources = [
            Need::of::<LabelledNamespace>(),
            Need::of::<Owner>(),
            Need::of::<StatefulSet>(),
        ];
        let needed = sources.into_iter().filter(|_| keys().next().is_some());
        needed.map(|need| need.with_labels(keys())).collect()
    }

    fn check(&self, subject: &Subject, findings: &mut Findings) {
        required::check(self, subject, findings);
        templates::check(self, subject, findings);
    }

    fn add(&self, _: Hook, subject: &Subject, findings: &mut Findings) -> Additions {
        match subject.old {
            None => labels::add_missing(self, subject, findings),
            Some(_) if subject.is_being_deleted() => Additions::default(),
            Some(old) => labels::restore_dropped(self, subject, old, findings),
        }
    }

    fn audit(&self, subject: &Subject, findings: &mut Findings) {
        findings.extend(existing::findings(self, subject));
    }

    fn examples(&self) -> &'static str {
        include_str!("examples.yaml")
    }
}
