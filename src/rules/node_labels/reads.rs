//! Pods that read a node label which will not be there, and so get an empty string.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::sync::LazyLock;

use super::requests::{for_all_pods, requested_in};
use super::settings::NodeLabels;
use crate::cel::{Expr, has_type, literal};
use crate::kinds::Kind;
use crate::object::keys::REQUEST_ANNOTATIONS;
use crate::object::path::PathPattern;
use crate::rules::facts::OwnerRef;
use crate::rules::finding::{Finding, Findings};
use crate::rules::{Field, Hook, Interest, Operation, Subject};
use crate::text::quoted;

const COPIED_BY_KUBERNETES: [&str; 2] = [
    "topology.kubernetes.io/zone",
    "topology.kubernetes.io/region",
];
/// Where a Pod uses the downward API.
static READS: LazyLock<[PathPattern; 4]> = LazyLock::new(|| {
    [
        "spec.containers[].env[].valueFrom.fieldRef.fieldPath",
        "spec.initContainers[].env[].valueFrom.fieldRef.fieldPath",
        "spec.volumes[].downwardAPI.items[].fieldRef.fieldPath",
        "spec.volumes[].projected.sources[].downwardAPI.items[].fieldRef.fieldPath",
    ]
    .map(PathPattern::of)
});
static ITSELF: LazyLock<[PathPattern; 1]> = LazyLock::new(Default::default);

/// A container may have thousands of variables, and few read a node label.
pub fn fields(settings: &NodeLabels, kind: &Kind) -> Vec<Field> {
    let prefixes = settings.known_prefixes();
    let prefixes = Vec::from_iter(prefixes.map(|prefix| prefix.replace('.', "[.]")));
    let pattern = literal(format!("'({})", prefixes.join("|")));
    let names_one = has_type("x", "string").and(Expr::new(format!("x.matches({pattern})")));
    let pods = pods_of(kind).iter().filter(|_| !prefixes.is_empty());
    let reads = pods.flat_map(|pod| READS.iter().map(|read| pod.join(read)));
    let fields = reads.map(|read| Field {
        mark: Some("['"),
        ..Field::only_if(read, names_one.clone())
    });
    fields.collect()
}

/// A Pod's own label of that key only takes a warning back, so it is worth no call.
pub fn labels_of_pods(kind: &Kind) -> Interest {
    let labels = kind.pod_templates.iter();
    Interest::new(Hook::Check, &[Operation::Create, Operation::Update])
        .reading(labels.map(|pod| pod.then("metadata").then("labels")))
        .only_when(Expr::NEVER)
}

pub fn check(settings: &NodeLabels, subject: &Subject, findings: &mut Findings) {
    // Its controller may be the one that asks.
    if OwnerRef::parent_of(subject.object, subject.kinds).is_some() {
        return;
    }
    let for_all = LazyCell::new(|| for_all_pods(subject));
    for pod in pods_of(subject.kind)
        .iter()
        .flat_map(|pods| pods.places(subject.object, None))
    {
        let metadata = pod.value.get("metadata");
        let own =
            LazyCell::new(|| requested_in(metadata.get("annotations")).collect::<HashSet<_>>());
        for read in READS.iter().flat_map(|read| read.places(pod.value, None)) {
            let Some((map, key)) = subscript(read.value.text()) else {
                continue;
            };
            if metadata.get(map).entry(key).is_some() || !settings.is_known(key) {
                continue;
            }
            let is_requested = own.contains(key) || for_all.contains(key);
            let advice = advice(
                map,
                key,
                is_requested,
                !own.is_empty() || !for_all.is_empty(),
            );
            let field = || pod.field().join(&read.field());
            findings.extend(advice.map(|(problem, fix)| Finding::warning(field(), problem, fix)));
        }
    }
}

fn pods_of(kind: &Kind) -> &[PathPattern] {
    match kind.is("", "Pod") {
        true => &*ITSELF,
        false => &kind.pod_templates,
    }
}

/// Gives `labels` and `key` for `metadata.labels['key']`.
fn subscript(path: &str) -> Option<(&str, &str)> {
    path.strip_prefix("metadata.")?
        .strip_suffix("']")?
        .split_once("['")
}

/// Gives the problem and its fix.
fn advice(map: &str, key: &str, is_requested: bool, has_request: bool) -> Option<(String, String)> {
    let request = match has_request {
        true => format!("add {key} to the downward-node-labels annotation, after a comma"),
        false => format!(
            "add to metadata.annotations: {}: {key}",
            REQUEST_ANNOTATIONS[1]
        ),
    };
    let reread = format!("read metadata.annotations['{key}']");
    let as_label = || match COPIED_BY_KUBERNETES.contains(&key) {
        true => format!(
            "a Pod has the label {} only from Kubernetes 1.35 on",
            quoted(key)
        ),
        false => format!(
            "{} reaches a Pod as an annotation, not as a label",
            quoted(key)
        ),
    };
    match (map, is_requested) {
        ("annotations", false) => Some((
            format!("nothing asks for {}, so it reads as empty", quoted(key)),
            request,
        )),
        ("labels", true) => Some((as_label(), reread)),
        ("labels", false) => Some((as_label(), format!("{reread}, and {request}"))),
        _ => None,
    }
}
