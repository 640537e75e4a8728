//! Pods that have a node, and not the labels that they ask for.

use super::delivery::{Surroundings, requests};
use super::namespaces;
use super::settings::NodeLabels;
use crate::kinds::Kinds;
use crate::object::field::FieldPath;
use crate::object::keys::DELIVERY_ERROR_ANNOTATION;
use crate::rules::facts::{AnnotatedPod, Departure, Facts, Pod, Unavailable};
use crate::rules::finding::Finding;
use crate::rules::lineage::GapCause;
use crate::rules::{Action, Subject};
use crate::text::quoted;

/// Warns of each exposed label that a stored Pod lacks.
pub fn findings(settings: &NodeLabels, subject: &Subject) -> Vec<Finding> {
    if subject.object.at(&["spec", "nodeName"]).text().is_empty() {
        return Vec::new();
    }
    let annotations = subject.metadata("annotations");
    let blanked = annotations.entry(DELIVERY_ERROR_ANNOTATION).is_some();
    let is_missing = |key: &str| {
        annotations
            .entry(key)
            .is_none_or(|v| blanked && v.text().is_empty())
    };
    let (keys, _) = requests(subject.into(), &Pod::new(subject.object));
    let missing = keys
        .iter()
        .filter(|key| settings.exposes(key) && is_missing(key));
    let finding = |key: &String| {
        Finding::warning(
            FieldPath::new("metadata.annotations").key(key),
            format!(
                "the node label {} was asked for, but not delivered",
                quoted(key)
            ),
            "check that the node has it, then recreate the Pod",
        )
    };
    missing.map(finding).collect()
}

impl NodeLabels {
    /// Only a Pod that asks for something is looked up. If it still exists, it was bound.
    pub fn was_bound_without(
        &self,
        facts: &dyn Facts,
        kinds: &Kinds,
        pod: &Departure,
    ) -> Result<bool, Unavailable> {
        let Departure {
            namespace,
            name,
            uid,
            cached,
        } = pod;
        if self.action == Action::Off || !namespaces::delivers_in(self, facts, namespace) {
            return Ok(false);
        }
        let as_it_is = || facts.get_with_uid::<AnnotatedPod>(namespace, name, uid);
        let asking = match cached {
            Some(cached) => Some(cached.clone()),
            None => as_it_is()?.map(|found| found.pod.clone()),
        };
        let Some(asking) = asking else {
            return Ok(false);
        };
        let (mut keys, gap) = requests(
            Surroundings {
                facts,
                kinds,
                namespace,
            },
            &asking,
        );
        if let Some(GapCause::Unavailable(reason)) = gap.map(|gap| gap.cause) {
            return Err(reason);
        }
        keys.retain(|key| self.exposes(key));
        Ok(!keys.is_empty()
            && as_it_is()?.is_some_and(|bound| {
                bound.annotations.contains(DELIVERY_ERROR_ANNOTATION)
                    || !keys.iter().all(|key| bound.annotations.contains(key))
            }))
    }
}
