//! `ownership`: every object says who made it, who manages it and what it is part of.

mod guard;
mod job;
mod labels;
mod pruning;
mod settings;
mod sources;
mod value;

pub use self::pruning::pruner;
pub use self::settings::Ownership;
use super::finding::Findings;
use super::{Action, Additions, Cached, Guard, Hook, Interest, Need, Rule, Subject};
use crate::cel::{Expr, LABELS, is_unchanged, literal};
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
            Hook::Check if !required.is_empty() => {
                let labels = required.iter();
                let fields = labels.map(|key| PathPattern::of("metadata.labels").then(key));
                let is_no_longer_held = job::changes_held_labels(kind).and(lacks_any(&required));
                let interest = Interest::reading(fields).on_create(lacks_any(&required));
                Some(interest.on_update(drops(&required, Expr::NEVER).or(is_no_longer_held)))
            }
            Hook::Add => {
                let all: Vec<_> = self.labels().map(|(key, _)| key).collect();
                let mut fields = job::fields(kind);
                fields.push(PathPattern::of("metadata.managedFields[].manager"));
                let is_own = Expr::new(format!("k.startsWith('{OWN_PREFIX}')"));
                // No template has doorward's own labels, and a condition costs the API server time.
                let lacks_one =
                    match kind.is("", "Pod") && all.iter().any(|key| key.starts_with(OWN_PREFIX)) {
                        true => Expr::ALWAYS,
                        false => lacks_any(&all),
                    };
                Some(
                    Interest::reading(fields)
                        .on_create(lacks_one)
                        .on_update(drops(&required, is_own)),
                )
            }
            _ => None,
        }
    }

    fn guards<'k>(&self, kinds: &[&'k Kind]) -> Vec<Guard<'k>> {
        let required = self.labels().filter(|(_, rule)| rule.required);
        required
            .filter_map(|(key, rule)| guard::missing(key, rule, kinds))
            .collect()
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

/// One of `required`, or another label `k` for which `is_protected` holds.
fn drops(required: &[&str], is_protected: Expr) -> Expr {
    let is_protected = is_protected.or(Expr::new(format!("k in {}", literal(required))));
    let is_dropped = !Expr::new(format!("k in {LABELS}"));
    let old = "oldObject.metadata.?labels.orValue({})";
    (!is_unchanged(&PathPattern::of("metadata.labels"))).and(Expr::exists(
        old,
        "k",
        is_protected.and(is_dropped),
    ))
}
