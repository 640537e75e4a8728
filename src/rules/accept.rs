//! How a user says that a refused change is meant.
//!
//! A code is a digest of the object's kind and name and of the change, as the manifests have it. No
//! fact of the cluster goes in, so `check` gives the same code. Nor does the namespace, which
//! manifests often leave out.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::json;

use super::commands::Commands;
use super::finding::{Finding, Severity};
use super::interest::Operation;
use super::subject::{Origin, Subject};
use crate::object::json::Json;
use crate::object::keys::ACCEPT_ANNOTATION;
use crate::object::metadata::{annotation, name_of};
use crate::text::short_digest;

/// YAML reads no word of these as a number or a boolean.
const LETTERS: &[u8; 16] = b"bcdfghjkmpqrstvw";
const LENGTH: usize = 8;
/// With more codes than this, each refusal names only its own.
const MOST_JOINED: usize = 32;

impl Finding {
    /// Gives a refusal the code of `change`. A warning needs none.
    pub fn acceptable(mut self, subject: &Subject, change: impl Serialize) -> Self {
        let (kind, name) = (subject.kind, subject.name());
        self.accept = self
            .is_error()
            .then(|| code(&kind.group, &kind.name, name, change));
        self
    }

    /// Makes it a warning, if its code is among `codes`.
    pub fn accept_with<'c>(&mut self, mut codes: impl Iterator<Item = &'c str>) {
        if let Some(code) = self
            .accept
            .as_ref()
            .filter(|own| codes.any(|it| it == *own))
        {
            self.fix = format!("this is accepted by the code {code}");
            self.severity = Severity::Warning;
        }
    }
}

pub fn code(group: &str, kind: &str, name: &str, change: impl Serialize) -> String {
    let digest = short_digest(json!([group, kind, name, change]).to_string().as_bytes());
    let digits = digest.chars().filter_map(|digit| digit.to_digit(16));
    let letters = digits.map(|digit| char::from(LETTERS[digit as usize]));
    letters.take(LENGTH).collect()
}

pub fn is_code(text: &str) -> bool {
    text.len() == LENGTH && text.bytes().all(|letter| LETTERS.contains(&letter))
}

/// Accepts what the object's annotation names, and tells how to accept the rest. The old version's
/// annotation counts too, since a replace drops what `kubectl annotate` has added.
pub fn apply(subject: &Subject, findings: &mut [Finding]) {
    let all = BTreeSet::from_iter(findings.iter().filter_map(|it| it.accept.clone()));
    if all.is_empty() {
        return;
    }
    let versions = [subject.object].into_iter().chain(subject.old);
    let given = versions.filter_map(|version| annotation(version, ACCEPT_ANNOTATION));
    let given = given.flat_map(|codes| codes.split(',')).map(str::trim);
    let given = BTreeSet::from_iter(given.filter(|code| all.contains(*code)));
    // The annotation is set as a whole, so each way names the codes of all findings.
    let joined = (all.len() <= MOST_JOINED).then(|| Vec::from_iter(all.iter().cloned()).join(","));
    for finding in findings {
        finding.accept_with(given.iter().copied());
        if let Some(code) = finding.accept.as_ref().filter(|_| finding.is_error()) {
            let ways = ways(subject, joined.as_ref().unwrap_or(code));
            finding.fix += &format!(". If you mean it, accept the code {code}: {ways}");
        }
    }
}

fn ways(subject: &Subject, codes: &str) -> String {
    let command = Commands::for_object(subject).accept(subject.kind, subject.name(), codes);
    let annotation = format!("put the annotation `{ACCEPT_ANNOTATION}: {codes}` in the manifest");
    let is_another = |old: &Json| {
        name_of(old) != name_of(subject.object) || old.get("kind") != subject.object.get("kind")
    };
    match (subject.operation, subject.origin) {
        // A workload that `check` takes for a renamed one cannot be annotated, since it is not there yet.
        _ if subject.old.is_some_and(is_another) => annotation,
        (Operation::Delete, Origin::Manifest) => {
            format!("{annotation}, in a change before this one")
        }
        (Operation::Delete, _) => format!("first run `{command}`"),
        _ => format!("{annotation}, or first run `{command}`"),
    }
}
