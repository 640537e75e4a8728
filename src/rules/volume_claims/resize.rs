//! A changed size: volumes never shrink, and grow only where their class can expand.

use super::advice::{self, Goal};
use super::autoscaler::unless_autoscaled;
use super::update::Update;
use super::{classes, size};
use crate::kinds::{Changes, Claim};
use crate::object::quantity::Quantity;
use crate::rules::Origin;
use crate::rules::facts::Question;
use crate::rules::finding::Finding;
use crate::text::quoted;

pub fn check(update: &Update, claim: &Claim, declared: Quantity, to: Quantity) -> Option<Finding> {
    let subject = update.subject;
    // The operator only changes its StatefulSet once it has expanded the volumes, so this size is
    // the one to go back to after an expansion has failed.
    let from = update.live_size(claim).unwrap_or(declared);
    // What reaches a webhook on one of its own kinds, the API server has accepted.
    let is_fixed = claim.options.changes == Changes::Fixed
        && (subject.origin == Origin::Manifest || !subject.kind.is_built_in());
    let finding = if to == from {
        None
    } else if to < from {
        let problem = format!("a volume cannot shrink, here from {from} to {to}");
        Some(Finding::error(
            size::field(),
            problem,
            advice::way(update, Goal::Shrink(from)),
        ))
    } else if is_fixed {
        let who = if subject.kind.is_built_in() {
            "the API server"
        } else {
            "its operator"
        };
        let problem = format!(
            "{who} refuses to grow {}'s claim template, here from {from} to {to}",
            with_article(&subject.kind.name)
        );
        let goal = Goal::Grow {
            claim: claim.name,
            from,
            to,
        };
        Some(Finding::error(
            size::field(),
            problem,
            advice::way(update, goal),
        ))
    } else if update.settings.check_expansion {
        check_expansion(update, claim, None, from, to)
    } else {
        None
    };
    unless_autoscaled(subject, claim, finding?)
}

/// `class` is the one that the volumes really have, if that is known.
pub fn check_expansion(
    update: &Update,
    claim: &Claim,
    class: Option<&str>,
    from: Quantity,
    to: Quantity,
) -> Option<Finding> {
    let named = classes::annotated(claim).or(class).or(claim.class());
    let unknown = |why: String| {
        let problem =
            format!("whether the volume can grow from {from} to {to} is not known, since {why}");
        Some(Finding::warning(
            size::field(),
            problem,
            "make sure that its class has allowVolumeExpansion: true",
        ))
    };
    let (answer, class) = match named {
        Some("") => return unknown("the claim has no storage class".to_owned()),
        Some(name) => (
            Question::StorageClass(name),
            format!("the storage class {}", quoted(name)),
        ),
        None => (
            Question::DefaultStorageClass,
            "the default storage class".to_owned(),
        ),
    };
    let found = match update.subject.facts.ask(answer) {
        Ok(found) => found.and_then(|summary| summary.storage_classes.first().cloned()),
        Err(reason) => return unknown(format!("{class} could not be read: {reason}")),
    };
    match found {
        None => unknown(format!("{class} was not found")),
        Some(found) if found.expandable => None,
        Some(found) => {
            let default = if named.is_none() { "default " } else { "" };
            let problem = format!(
                "the volume cannot grow from {from} to {to}, since the {default}storage class {} does not allow expansion",
                quoted(&found.name)
            );
            let fix = format!(
                "have allowVolumeExpansion: true set on the class; otherwise {}",
                advice::way(update, Goal::Spec(claim.name))
            );
            Some(Finding::error(size::field(), problem, fix))
        }
    }
}

fn with_article(kind: &str) -> String {
    let article = if kind.starts_with(['A', 'E', 'I', 'O']) {
        "an"
    } else {
        "a"
    };
    format!("{article} {kind}")
}
