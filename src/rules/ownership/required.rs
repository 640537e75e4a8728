//! Refuses an object that lacks a `required` label, or has a value that is not `allowed`.

use super::job::{label_of, may_be_from_template};
use super::labels::field;
use super::settings::{LabelRule, LabelSource, Ownership};
use super::sources::{Doubt, Sources};
use crate::object::field::FieldPath;
use crate::rules::finding::{Finding, Findings};
use crate::rules::{Origin, Subject};
use crate::text::quoted;

pub fn check(settings: &Ownership, subject: &Subject, findings: &mut Findings) {
    let sources = Sources::new(subject);
    for (key, rule) in settings.labels() {
        findings.extend(match label_of(subject.kind, subject.object, key) {
            None if rule.required => absent(subject, &sources, key, rule),
            Some(value) if !rule.allows(value) && !may_be_from_template(subject, key, value) => {
                let finding = unsound(field(key), rule, value);
                // To the ratchet, an empty label is as good as none.
                Some(match value.is_empty() && rule.required {
                    true => finding.identified(key),
                    false => finding.identified((key, value)),
                })
            }
            _ => None,
        });
    }
}

/// For a `value` that `rule` does not allow.
pub fn unsound(field: FieldPath, rule: &LabelRule, value: &str) -> Finding {
    if value.is_empty() && rule.required {
        let fix = format!("give it a value{}", rule.choices());
        return Finding::error(field, "this label is required, and is empty", fix);
    }
    let problem = format!("the value {} is not allowed", quoted(value));
    Finding::error(field, problem, format!("set another{}", rule.choices()))
}

fn absent(subject: &Subject, sources: &Sources, key: &str, rule: &LabelRule) -> Option<Finding> {
    let resolved = sources.resolve(key, rule);
    let mut of_users = [LabelSource::Creator, LabelSource::ServiceAccount].iter();
    let is_supplied = match subject.old {
        Some(old) => !old.at(&["metadata", "labels", key]).text().is_empty(),
        // Who created a stored object is not known, and a new one would have a creator.
        None if subject.origin == Origin::Stored && of_users.any(|it| rule.from.contains(it)) => {
            true
        }
        None => resolved.value.is_some(),
    };
    // /mutate would add it, or put it back.
    if subject.origin != Origin::Review && is_supplied {
        return None;
    }
    let fix = fix(subject, rule, resolved.value.as_deref()) + &rule.choices();
    let required_and = |more: &dyn std::fmt::Display| format!("this label is required, and {more}");
    let excuse = resolved.doubts.iter().find(|doubt| doubt.excuses);
    let finding = match (excuse, resolved.passed_over.first()) {
        (Some(Doubt { reason, .. }), _) => Finding::warning(field(key), required_and(reason), fix),
        (None, Some(passed)) => Finding::error(field(key), required_and(passed), fix),
        (None, None) => Finding::error(field(key), "this label is required", fix),
    };
    Some(finding.identified(key))
}

/// Only an object that is being created inherits from its namespace.
fn fix(subject: &Subject, rule: &LabelRule, inherited: Option<&str>) -> String {
    let from_namespace = rule.from.contains(&LabelSource::Namespace)
        && (!subject.namespace.is_empty() || subject.origin == Origin::Manifest);
    match inherited {
        Some(value) => format!(
            "set it on this object; a new one would get {}",
            quoted(value)
        ),
        None if from_namespace && subject.origin == Origin::Stored => {
            "set it on this object, or on its namespace and then run `doorward label`".to_owned()
        }
        None if from_namespace && subject.old.is_none() => {
            "set it on this object or on its namespace".to_owned()
        }
        None => "set it on this object".to_owned(),
    }
}
