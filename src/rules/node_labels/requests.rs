//! Refuses a request for a node label that is not exposed.

use std::collections::HashSet;

use super::settings::NodeLabels;
use super::{misspelt, namespaces};
use crate::kinds::Kind;
use crate::object::field::FieldPath;
use crate::object::identity::Identity;
use crate::object::json::Json;
use crate::object::keys::{REQUEST_ANNOTATIONS, requested_keys};
use crate::object::names::is_label_key;
use crate::object::path::PathPattern;
use crate::object::place::Place;
use crate::rules::finding::{Finding, Findings};
use crate::rules::{Field, Subject};
use crate::text::{clipped, quoted};

pub const ZONE_LABEL: &str = "topology.kubernetes.io/zone";

/// Gives the maps of annotations that may hold a request.
pub fn maps_of(kind: &Kind) -> impl Iterator<Item = PathPattern> {
    let own = PathPattern::of("metadata.annotations");
    [own].into_iter().chain(kind.pod_annotations.clone())
}

/// Other annotations change with each restart, and network plugins change them on every Pod.
pub fn fields(kind: &Kind) -> impl Iterator<Item = Field> {
    let of_maps = maps_of(kind).flat_map(|map| {
        let requests = REQUEST_ANNOTATIONS.map(|key| Field::from(map.then(key)));
        requests.into_iter().chain([misspelt::field(map)])
    });
    of_maps.chain(kind.zone_awareness.iter().cloned().map(Field::from))
}

pub fn check(settings: &NodeLabels, subject: &Subject, findings: &mut Findings) {
    check_requests(
        settings,
        subject,
        subject.metadata("annotations"),
        None,
        findings,
    );
    for path in &subject.kind.pod_annotations {
        for place in path.places(subject.object, None) {
            check_requests(settings, subject, place.value, Some(&place), findings);
        }
    }
    if settings.exposed.is_empty() {
        return;
    }
    for path in &subject.kind.zone_awareness {
        for place in path
            .places(subject.object, None)
            .iter()
            .filter(|p| p.value.is_map())
        {
            let key = topology_key(place.value);
            if !settings.exposes(key) {
                let field = place.field().field("topologyKey");
                findings.push(refusal(settings, key, field).identified((place.identity(), key)));
            }
        }
    }
}

/// The keys that the object asks for outside its pod templates.
pub fn for_all_pods<'a>(subject: &Subject<'a>) -> HashSet<&'a str> {
    let (kind, object) = (subject.kind, subject.object);
    let is_shared = |path: &&PathPattern| {
        !kind
            .pod_templates
            .iter()
            .any(|template| path.is_within(template))
    };
    let maps = kind
        .pod_annotations
        .iter()
        .filter(is_shared)
        .flat_map(|path| path.places(object, None));
    let maps = maps
        .map(|place| place.value)
        .chain([subject.metadata("annotations")]);
    let zones = kind
        .zone_awareness
        .iter()
        .flat_map(|path| path.places(object, None));
    let zones = zones
        .filter(|place| place.value.is_map())
        .map(|place| topology_key(place.value));
    maps.flat_map(requested_in).chain(zones).collect()
}

pub fn requested_in<'a>(annotations: &'a Json) -> impl Iterator<Item = &'a str> {
    REQUEST_ANNOTATIONS
        .iter()
        .flat_map(|request| requested_keys(annotations.get(request).text()))
}

fn topology_key<'a>(zone_awareness: &'a Json) -> &'a str {
    match zone_awareness.get("topologyKey").text().trim() {
        "" => ZONE_LABEL,
        key => key,
    }
}

/// `place` is none for the object's own metadata.
fn check_requests(
    settings: &NodeLabels,
    subject: &Subject,
    annotations: &Json,
    place: Option<&Place>,
    out: &mut Findings,
) {
    let map = || place.map_or_else(|| FieldPath::new("metadata.annotations"), Place::field);
    misspelt::check(annotations, map, out);
    for annotation in REQUEST_ANNOTATIONS {
        let field = || map().key(annotation);
        // The annotation is no part of the identity: a key may move from one to the other.
        let identity = |key: &str| Identity::of((place.map(Place::identity), key));
        match annotations.get(annotation) {
            Json::Null => {}
            Json::String(value) if subject.kind.has_placeholder_in(value) => {}
            Json::String(value) => {
                let keys = requested_keys(value);
                let unexposed = keys.iter().filter(|key| !settings.exposes(key));
                out.extend(
                    unexposed.map(|key| refusal(settings, key, field()).identified(identity(key))),
                );
                if !keys.is_empty() {
                    out.extend(namespaces::warning(settings, subject, field));
                }
            }
            other => {
                let problem = format!("must be a string, but is {}", other.describe());
                let fix = "write the keys in one string, separated by commas";
                let finding = Finding::error(field(), problem, fix);
                out.push(finding.identified(identity("")));
            }
        }
    }
}

fn refusal(settings: &NodeLabels, key: &str, field: FieldPath) -> Finding {
    if !is_label_key(key) {
        let problem = format!("{} is not a valid label key", quoted(key));
        let fix = format!("write whole keys such as {ZONE_LABEL}, separated by commas");
        return Finding::error(field, problem, fix);
    }
    let patterns = settings.exposed.iter();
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
    Finding::error(field, problem, fix)
}
