//! Values of the right type that Kubernetes cannot use, or that will hurt later.

use super::{selector, size};
use crate::kinds::{Claim, ClaimPath, Filled, Kind, Outcome};
use crate::object::field::FieldPath;
use crate::object::json::Json;
use crate::object::names::is_dns_label;
use crate::rules::finding::{Finding, Severity};
use crate::text::{nearest, quoted};

/// Each access mode has kubectl's abbreviation.
pub const ACCESS_MODES: [(&str, &str); 4] = [
    ("ReadWriteOnce", "RWO"),
    ("ReadOnlyMany", "ROX"),
    ("ReadWriteMany", "RWX"),
    ("ReadWriteOncePod", "RWOP"),
];
pub const VOLUME_MODES: [&str; 2] = ["Filesystem", "Block"];
const RELEASE_LABELS: [&str; 2] = ["helm.sh/chart", "app.kubernetes.io/version"];
/// Other labels that end in one of these change with each release if they hold a version.
const RELEASE_WORDS: [&str; 3] = ["chart", "version", "release"];

/// Reports with paths that start at the claim.
pub fn check(view: &Claim, kind: &Kind, report: &mut dyn FnMut(Finding)) {
    // Each problem quotes the value at fault, and a size that can be read holds no placeholder.
    let report = &mut |finding: Finding| {
        if !kind.has_placeholder_in(&finding.problem) || finding.field == size::field() {
            report(finding);
        }
    };
    let (claim, options) = (&*view.template, view.options);
    let (metadata, spec) = (claim.get("metadata"), claim.get("spec"));
    if is_object_or_absent(metadata) {
        name(metadata.get("name"), options)
            .into_iter()
            .for_each(&mut *report);
    }
    size::check(view).into_iter().for_each(&mut *report);
    if is_object_or_absent(spec) {
        access_modes(
            spec.get("accessModes"),
            view,
            kind.is_built_in() && !spec.is_vacant(),
            report,
        );
    }
    if let Some(mode) = spec
        .get("volumeMode")
        .as_str()
        .filter(|m| !VOLUME_MODES.contains(m))
    {
        let problem = format!("{} is not a volume mode", quoted(mode));
        let fix = format!(
            "write {}",
            nearest(mode, VOLUME_MODES).unwrap_or("Filesystem or Block")
        );
        report(
            Finding::error(FieldPath::new("spec.volumeMode"), problem, fix)
                .identified(("mode", mode)),
        );
    }
    selector::check(spec.get("selector"), report);
    let outcome = options.outcome_for_metadata();
    let labels = metadata
        .get("labels")
        .entries()
        .iter()
        .filter(|_| outcome != Outcome::Harmless);
    for (key, _) in labels.filter(|(key, value)| changes_with_each_release(key, value.text())) {
        let problem = match outcome == Outcome::Recreates {
            true => "changes with each release, and each change recreates the StatefulSet",
            false => "changes with each release, but a claim template can never be edited",
        };
        let problem = format!("the label {} {problem}", quoted(key));
        let field = FieldPath::new("metadata.labels").key(key);
        let finding = Finding::warning(field, problem, "leave it out of new templates");
        report(finding.blaming_key().identified(key));
    }
}

fn changes_with_each_release(key: &str, value: &str) -> bool {
    let is_version = |around: &[u8]| matches!(around, [b'0'..=b'9', b'.', b'0'..=b'9']);
    let key_in_lower_case = key.to_ascii_lowercase();
    RELEASE_LABELS.contains(&key)
        || RELEASE_WORDS
            .iter()
            .any(|word| key_in_lower_case.ends_with(word))
            && value.as_bytes().windows(3).any(is_version)
}

fn is_object_or_absent(value: &Json) -> bool {
    value.is_map() || value.is_null()
}

fn name(name: &Json, options: &ClaimPath) -> Option<Finding> {
    let (problem, fix) = match name {
        Json::String(name) if is_dns_label(name) => return None,
        Json::String(name) if !name.is_empty() => (
            format!("{} is not a valid name for a volume", quoted(name)),
            "use up to 63 lowercase letters, digits and '-', with a letter or digit at each end",
        ),
        Json::Null | Json::String(_) if !options.may_lack(Filled::Name) => (
            "the claim has no name".to_owned(),
            "give it the name that the containers' volumeMounts use",
        ),
        _ => return None,
    };
    Some(Finding::error(FieldPath::new("metadata.name"), problem, fix).identified("name"))
}

fn access_modes(modes: &Json, claim: &Claim, is_built_in: bool, report: &mut dyn FnMut(Finding)) {
    let field = || FieldPath::new("spec.accessModes");
    let names = ACCESS_MODES.map(|(name, _)| name);
    let is_missing = match modes {
        Json::Null => !claim.may_lack(Filled::AccessModes),
        Json::List(modes) => modes.is_empty(),
        _ => false,
    };
    if is_missing {
        let problem = "the claim has no access modes, so no volume can be made from it";
        let mut finding = Finding::warning(field(), problem, "add accessModes: [ReadWriteOnce]");
        // An operator might fill them in without the catalog's knowing; Kubernetes does not.
        if is_built_in {
            finding.severity = Severity::Error;
        }
        report(finding.identified("no access modes"));
    }
    let is_exclusive = |mode: &Json| mode.text() == "ReadWriteOncePod";
    let is_shared = |mode: &Json| names.contains(&mode.text()) && !is_exclusive(mode);
    if modes.items().iter().any(is_exclusive) && modes.items().iter().any(is_shared) {
        let problem = "ReadWriteOncePod cannot stand beside another access mode";
        report(
            Finding::error(field(), problem, "keep either it or the others")
                .identified("exclusive"),
        );
    }
    for (index, mode) in modes.items().iter().enumerate() {
        if !matches!(mode, Json::Null | Json::String(_)) || names.contains(&mode.text()) {
            continue;
        }
        let mode = mode.text();
        let abbreviated = ACCESS_MODES
            .iter()
            .find(|(_, short)| short.eq_ignore_ascii_case(mode));
        let fix = match abbreviated
            .map(|(name, _)| *name)
            .or_else(|| nearest(mode, names))
        {
            Some(meant) => format!("write {meant}"),
            None => format!("write one of {}", names.join(", ")),
        };
        let problem = format!("{} is not an access mode", quoted(mode));
        report(
            Finding::error(field().index(index), problem, fix).identified(("access mode", mode)),
        );
    }
}
