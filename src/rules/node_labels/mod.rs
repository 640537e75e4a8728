//! `node-labels`: a workload may ask only for the node labels that the policy exposes.

pub mod delivery;

use super::Subject;
use crate::object::field::FieldPath;
use crate::object::identity::Identity;
use crate::object::json::Json;
use crate::object::keys::{REQUEST_ANNOTATIONS, requested_keys};
use crate::object::names::is_label_key;
use crate::object::path::Place;
use crate::policy::Policy;
use crate::rules::finding::{Finding, Findings, Rule};
use crate::text::{clipped, quoted};

const ZONE_LABEL: &str = "topology.kubernetes.io/zone";

pub fn check(subject: &Subject, findings: &mut Findings) {
    let Some(target) = subject.target() else {
        return;
    };
    let policy = subject.policy;
    check_requests(policy, subject.object.get("metadata"), None, findings);
    for path in &target.pod_metadata {
        for place in path.places(subject.object) {
            check_requests(policy, place.value, Some(&place), findings);
        }
    }
    if policy.file.node_labels.exposed.is_empty() {
        return;
    }
    for path in &target.zone_awareness {
        for place in path
            .places(subject.object)
            .iter()
            .filter(|p| p.value.is_map())
        {
            let key = place.value.get("topologyKey").text().trim();
            let key = if key.is_empty() { ZONE_LABEL } else { key };
            if !policy.exposes(key) {
                let field = place.field().field("topologyKey");
                findings.push(refusal(policy, key, field).identified((place.identity(), key)));
            }
        }
    }
}

/// `place` is none for the object's own metadata.
fn check_requests(policy: &Policy, metadata: &Json, place: Option<&Place>, out: &mut Findings) {
    for annotation in REQUEST_ANNOTATIONS {
        let field = || {
            let metadata = place.map_or_else(|| FieldPath::new("metadata"), Place::field);
            metadata.field("annotations").key(annotation)
        };
        // The annotation is no part of the identity: a key may move from one to the other.
        let identity = |key: &str| Identity::of((place.map(Place::identity), key));
        match metadata.get("annotations").get(annotation) {
            Json::Null => {}
            Json::String(value) => {
                for key in requested_keys(value)
                    .into_iter()
                    .filter(|k| !policy.exposes(k))
                {
                    out.push(refusal(policy, key, field()).identified(identity(key)));
                }
            }
            other => {
                let problem = format!("must be a string, but is {}", other.describe());
                let fix = "write the keys in one string, separated by commas";
                let finding = Finding::error(Rule::NodeLabels, field(), problem, fix);
                out.push(finding.identified(identity("")));
            }
        }
    }
}

fn refusal(policy: &Policy, key: &str, field: FieldPath) -> Finding {
    if !is_label_key(key) {
        let problem = format!("{} is not a valid label key", quoted(key));
        let fix = format!("write whole keys such as {ZONE_LABEL}, separated by commas");
        return Finding::error(Rule::NodeLabels, field, problem, fix);
    }
    let patterns = policy.file.node_labels.exposed.iter();
    let patterns: Vec<_> = patterns.map(ToString::to_string).collect();
    let exposed = match patterns.is_empty() {
        true => "nothing".into(),
        false => patterns.join(", "),
    };
    let problem = format!("the node label {} is not exposed", quoted(key));
    let fix = format!(
        "remove it, or ask an administrator to add it to the policy's nodeLabels.exposed (now: {})",
        clipped(&exposed, 200)
    );
    Finding::error(Rule::NodeLabels, field, problem, fix)
}
