//! Adds and restores the labels.

use super::job;
use super::job::label_of;
use super::settings::{LabelRule, Ownership};
use super::sources::{Doubt, Sources};
use crate::object::field::FieldPath;
use crate::object::json::Json;
use crate::object::keys::{RESIZE_MANAGER, RESTORE_MANAGER, is_put_back};
use crate::rules::facts::Unavailable;
use crate::rules::finding::{Finding, Findings};
use crate::rules::{Addition, Additions, Subject};
use crate::text::quoted;

/// Labels an object that is being created.
pub fn add_missing(settings: &Ownership, subject: &Subject, findings: &mut Findings) -> Additions {
    // It is no new object, and whoever grows or restores it has not created it.
    if [RESIZE_MANAGER, RESTORE_MANAGER].contains(&subject.field_manager()) {
        return Additions::default();
    }
    let sources = Sources::new(subject);
    let mut labels = Vec::new();
    let mut doubts: Vec<(&str, Doubt)> = Vec::new();
    for (key, rule) in missing(settings, subject) {
        let mut resolved = sources.resolve(key, rule);
        findings.extend(resolved.passed_over.iter().map(|passed| {
            let fix = format!("it is not used, so correct it there{}", rule.choices());
            Finding::warning(field(key), passed.to_string(), fix)
        }));
        if let Some(value) = resolved.value {
            match sources.owner_allows(key) {
                Ok(true) => labels.push(Addition::new(key, value)),
                Ok(false) => {}
                Err(doubt) => resolved.doubts.push(doubt),
            }
        }
        for doubt in resolved.doubts {
            if doubts.iter().all(|(_, known)| known.source != doubt.source) {
                doubts.push((key, doubt));
            }
        }
    }
    let warnings = doubts.into_iter().map(|(key, doubt)| {
        let fix = match doubt.unavailable {
            _ if doubt.is_passing() => {
                "the labels that it may have given are left out, so add them yourself"
            }
            Some(Unavailable::Forbidden { .. }) => {
                "to inherit labels from it, give doorward that right"
            }
            _ => "no label is inherited from it",
        };
        Finding::warning(field(key), doubt.reason, fix)
    });
    findings.extend(warnings);
    let mut additions = Additions::default();
    if !labels.is_empty() && job::takes_template_labels(subject) {
        additions.annotations.push(job::holding(subject, &labels));
        additions.resets_labels = !subject.metadata("labels").is_vacant();
    } else {
        additions.labels = labels;
    }
    additions
}

/// Puts back the protected labels that an update drops.
pub fn restore_dropped(
    settings: &Ownership,
    subject: &Subject,
    old: &Json,
    findings: &mut Findings,
) -> Additions {
    let sources = Sources::new(subject);
    let present = subject.metadata("labels");
    let mut additions = Additions::default();
    for (key, value) in old.at(&["metadata", "labels"]).string_entries() {
        let must_stay = !value.is_empty() && settings.required().any(|required| required == key)
            || is_put_back(key) && !is_by_terraform(subject);
        let is_dropped = present.entry(key).is_none() && must_stay;
        if is_dropped && sources.owner_allows(key) == Ok(true) {
            additions.labels.push(Addition::new(key, value));
            findings.push(Finding::warning(
                field(key),
                format!(
                    "this update dropped the label {}, so {} was put back",
                    quoted(key),
                    quoted(value)
                ),
                "keep it in the manifest, or set another value",
            ));
        }
    }
    additions
}

/// Terraform and OpenTofu plan to remove each label that they do not declare, so one that is put
/// back is drift for ever. Most of their resources name no field manager, and a removal leaves no
/// trace, so then those of the object's earlier writes tell.
fn is_by_terraform(subject: &Subject) -> bool {
    // The API server takes the first from the provider's user agent.
    const MANAGERS: [&str; 3] = ["HashiCorp", "Terraform", "OpenTofu"];
    let mut entries = subject.metadata("managedFields").items().iter();
    match subject.field_manager() {
        "" => entries.any(|entry| MANAGERS.contains(&entry.get("manager").text())),
        named => MANAGERS.contains(&named),
    }
}

pub fn missing<'a>(
    settings: &'a Ownership,
    subject: &Subject<'a>,
) -> impl Iterator<Item = (&'a str, &'a LabelRule)> {
    let subject = *subject;
    let is_missing =
        move |(key, _): &(&str, _)| label_of(subject.kind, subject.object, key).is_none();
    settings.labels().filter(is_missing)
}

pub fn field(key: &str) -> FieldPath {
    FieldPath::new("metadata.labels").key(key)
}
