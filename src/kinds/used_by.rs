//! Claim templates that count only where other fields name them. The doc comments become the JSON
//! Schema's descriptions.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::object::checked::FieldName;
use crate::object::json::Json;
use crate::object::path::PathPattern;
use crate::object::place::Place;

const MOUNTS: &str = "spec.containers[].volumeMounts[].name";

/// Where an object names the claim templates that its Pods get. A pod template's mounts name them too.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct UsedBy {
    /// The maps that name templates. One in a list item overrides those around it, which come first.
    pub at: Vec<PathPattern>,
    /// The keys of those maps that each name one.
    pub keys: Vec<FieldName>,
    /// The key of those maps that names a pod template. With it, the mounts of the others do not count.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pod_template_key: Option<FieldName>,
}

impl UsedBy {
    pub fn fields(&self, pod_templates: &[PathPattern]) -> Vec<PathPattern> {
        let mounts = pod_templates
            .iter()
            .flat_map(|it| [it.then("name"), it.join(&PathPattern::of(MOUNTS))]);
        self.at.iter().cloned().chain(mounts).collect()
    }

    /// Gives the templates that anything names.
    pub fn named(&self, pod_templates: &[PathPattern], object: &Json) -> BTreeSet<String> {
        let keys = |map: &PathPattern| Vec::from_iter(self.keys.iter().map(|key| map.then(key)));
        let mut all = texts(self.at.iter().flat_map(keys), object);
        all.extend(self.mounted(pod_templates, object));
        all
    }

    /// Gives the templates that some Pods had and no longer get. The list items that go are not
    /// its business.
    pub fn dropped(
        &self,
        pod_templates: &[PathPattern],
        old: &Json,
        new: &Json,
    ) -> BTreeSet<String> {
        let mut dropped = &self.named(pod_templates, old) - &self.named(pod_templates, new);
        let [before, after] = [old, new].map(|version| self.by_item(version));
        let mounted = self.mounted(pod_templates, new);
        let kept = Vec::from_iter(before.keys().filter(|item| after.contains_key(*item)));
        for (index, item) in kept.iter().enumerate() {
            // Only the innermost items have Pods, and each sorts right before those inside it.
            if kept
                .get(index + 1)
                .is_none_or(|next| !next.starts_with(*item))
            {
                let lost = before[*item].difference(&after[*item]);
                dropped.extend(lost.filter(|name| !mounted.contains(*name)).cloned());
            }
        }
        dropped
    }

    fn mounted(&self, pod_templates: &[PathPattern], object: &Json) -> BTreeSet<String> {
        let key = self.pod_template_key.as_ref();
        let chosen = key.map(|key| texts(self.at.iter().map(|map| map.then(key)), object));
        let is_chosen = |pod: &Json| chosen.iter().all(|it| it.contains(pod.get("name").text()));
        let pods = pod_templates
            .iter()
            .flat_map(|it| it.places_where(object, None, &is_chosen));
        pods.flat_map(|pod| texts([PathPattern::of(MOUNTS)].into_iter(), pod.value))
            .collect()
    }

    /// Gives the templates that apply in each list item, which is told by its path with names.
    fn by_item(&self, object: &Json) -> BTreeMap<String, BTreeSet<String>> {
        let mut all = BTreeMap::new();
        for items in self.at.iter().filter_map(PathPattern::last_item) {
            let is_around =
                |map: &&PathPattern| items.is_within(&map.last_item().unwrap_or_default());
            let maps = Vec::from_iter(self.at.iter().filter(is_around));
            for place in items.places(object, None) {
                let nearest = |key: &FieldName| {
                    let names = maps
                        .iter()
                        .map(|map| place.value_along(map, object).get(key).text());
                    names.rev().find(|name| !name.is_empty()).map(str::to_owned)
                };
                all.insert(
                    with_names(&items, &place),
                    self.keys.iter().filter_map(nearest).collect(),
                );
            }
        }
        all
    }
}

fn texts(paths: impl Iterator<Item = PathPattern>, object: &Json) -> BTreeSet<String> {
    let mut all = BTreeSet::new();
    for path in paths {
        let places = path.places_where(object, None, &|value| !value.text().is_empty());
        all.extend(places.iter().map(|place| place.value.text().to_owned()));
    }
    all
}

fn with_names(items: &PathPattern, place: &Place) -> String {
    let steps = items.items().zip(place.names());
    steps
        .map(|(list, name)| format!("{list}{name:?}"))
        .collect()
}
