//! Claim templates that count only where other fields name them. The doc comments become the JSON
//! Schema's descriptions.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::object::checked::FieldName;
use crate::object::json::Json;
use crate::object::path::PathPattern;
use crate::object::place::Place;

/// Where an object names the claim templates that its Pods get. A pod template's mounts name them too.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct UsedBy {
    /// The maps that name templates. One in a list item overrides those around it, which come first.
    pub at: Vec<PathPattern>,
    /// The keys of those maps that each name one.
    pub keys: Vec<FieldName>,
}

impl UsedBy {
    pub fn fields(&self, pod_templates: &[PathPattern]) -> Vec<PathPattern> {
        let mounts = pod_templates.iter().map(mounts_of);
        self.at.iter().cloned().chain(mounts).collect()
    }

    /// Gives the templates that anything names.
    pub fn named<'a>(&self, pod_templates: &[PathPattern], object: &Json<'a>) -> BTreeSet<String> {
        let keys = |map: &PathPattern| Vec::from_iter(self.keys.iter().map(|key| map.then(key)));
        let mut all = texts(self.at.iter().flat_map(keys), object);
        all.extend(texts(pod_templates.iter().map(mounts_of), object));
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
        let mounted = texts(pod_templates.iter().map(mounts_of), new);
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

fn mounts_of(pod_template: &PathPattern) -> PathPattern {
    pod_template.join(&PathPattern::of("spec.containers[].volumeMounts[].name"))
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
