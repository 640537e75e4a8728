//! Claims that Kubernetes accepts, and that will probably never get a volume.

use crate::kinds::{Claim, ClaimPath};
use crate::object::field::FieldPath;
use crate::object::json::Json;
use crate::object::path::PathPattern;
use crate::rules::finding::Finding;
use crate::text::quoted;

pub fn fields(path: &ClaimPath) -> Vec<PathPattern> {
    let item = path.path.last_item().unwrap_or_default();
    path.replicas
        .iter()
        .map(|replicas| item.join(replicas))
        .collect()
}

/// Reports with paths that start at the claim.
pub fn check(claim: &Claim, report: &mut dyn FnMut(Finding)) {
    let spec = claim.template.get("spec");
    let (selector, volume) = (spec.get("selector"), spec.get("volumeName").text());
    let mut warn = |field: &str, problem: String, fix: &str| {
        report(Finding::warning(FieldPath::new(field), problem, fix).identified(field));
    };
    if !volume.is_empty() {
        if let Some(replicas @ 2..) = claim.replicas() {
            let problem = format!(
                "all {replicas} replicas ask for the volume {}, so the claims of all but one stay Pending",
                quoted(volume)
            );
            warn(
                "spec.volumeName",
                problem,
                "remove it, and give each volume a claimRef or labels to select",
            );
        }
    } else if is_empty_selector(selector) {
        let problem = "no volume is provisioned for a claim with a selector, even an empty one";
        warn("spec.selector", problem.to_owned(), "remove it");
    } else if spec.get("storageClassName").as_str() == Some("") && selector.is_null() {
        warn(
            "spec.storageClassName",
            "an empty class turns provisioning off, so the claim stays Pending unless a volume without a class is free".to_owned(),
            "name a class, or leave the field out for the default one",
        );
    }
}

pub fn is_empty_selector(value: &Json) -> bool {
    value.is_map() && value.is_vacant()
}
