//! `ownership`: every object says who made it, who manages it and what it is part of.

mod job;
mod labels;
mod pruning;
mod settings;
mod sources;
mod value;

pub use self::pruning::pruner;
pub use self::settings::Ownership;
use super::finding::Findings;
use super::{Action, Additions, Cached, Hook, Interest, Need, Rule, Subject};
use crate::cel::{Expr, LABELS, is_operation, literal};
use crate::kinds::Kind;
use crate::object::keys::OWN_PREFIX;
use crate::object::path::PathPattern;

/// Those that are labelled without being targets.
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
        Action::Deny
    }

    fn setting_warnings(&self) -> Vec<String> {
        self.labels()
            .filter_map(|(key, _)| pruning::warning(key))
            .collect()
    }

    fn other_kinds(&self) -> Vec<Kind> {
        let kinds = OTHER_KINDS
            .into_iter()
            .filter(|(_, name, _)| self.secrets || *name != "Secret");
        kinds
            .map(|(group, name, resource)| Kind::other(group, name, resource))
            .collect()
    }

    fn interest(&self, hook: Hook, kind: &Kind) -> Option<Interest> {
        let required: Vec<_> = self.required().collect();
        match hook {
            _ if !kind.is_target && !self.other_kinds().contains(kind) => None,
            Hook::Check if !required.is_empty() => Some(Interest {
                fields: required
                    .iter()
                    .map(|key| PathPattern::of("metadata.labels").then(key))
                    .collect(),
                when: lacks_any(&required),
            }),
            Hook::Add => {
                let all: Vec<_> = self.labels().map(|(key, _)| key).collect();
                let mut fields = job::fields(kind);
                fields.push(PathPattern::of("metadata.managedFields[].manager"));
                let when = is_operation("CREATE")
                    .and(lacks_any(&all))
                    .or(is_operation("UPDATE").and(drops_any(&required)));
                Some(Interest { fields, when })
            }
            _ => None,
        }
    }

    fn needs(&self) -> Vec<Need> {
        let keys = self.labels().map(|(key, _)| key);
        let on_both = |key: &str| {
            [Cached::Namespaces, Cached::Owners].map(|of| Need::Label(of, key.to_owned()))
        };
        keys.flat_map(on_both).collect()
    }

    fn check(&self, subject: &Subject, findings: &mut Findings) {
        labels::check_required(self, subject, findings);
    }

    fn add(&self, _: Hook, subject: &Subject, findings: &mut Findings) -> Additions {
        match subject.old {
            None => labels::add_missing(self, subject, findings),
            Some(_) if subject.is_being_deleted() => Additions::default(),
            Some(old) => labels::restore_dropped(self, subject, old, findings),
        }
    }

    fn missed(&self, _: Hook, subject: &Subject, findings: &mut Findings) {
        findings.extend(labels::unlabelled(self, subject));
    }

    fn examples(&self) -> &'static str {
        include_str!("examples.yaml")
    }
}

fn lacks_any(keys: &[&str]) -> Expr {
    match keys {
        [] => Expr::NEVER,
        _ => Expr::exists(&literal(keys), "k", !Expr::new(format!("k in {LABELS}"))),
    }
}

/// One of `required`, or of doorward's own.
fn drops_any(required: &[&str]) -> Expr {
    let is_own = Expr::new(format!("k.startsWith('{OWN_PREFIX}')"));
    let is_protected = is_own.or(Expr::new(format!("k in {}", literal(required))));
    let is_dropped = !Expr::new(format!("k in {LABELS}"));
    Expr::exists(
        "oldObject.metadata.?labels.orValue({})",
        "k",
        is_protected.and(is_dropped),
    )
}
