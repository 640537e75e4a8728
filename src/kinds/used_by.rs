//! Claim templates that count only where other fields name them. The doc comments become the JSON
//! Schema's descriptions.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::other_field::{OtherField, count};
use crate::object::checked::FieldName;
use crate::object::json::Json;
use crate::object::path::PathPattern;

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
    /// The field of a pod template that goes into the names of its Pods' claims.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pod_name: Option<FieldName>,
}

/// The object, or one of its list items, with what applies to its Pods.
struct Level<'a> {
    value: &'a Json<'a>,
    templates: BTreeSet<&'a str>,
    pod_name: &'a str,
    /// For an item that a number can stand for: the level around it, that number's path there, and its own position.
    counted: Option<(String, PathPattern, u64)>,
}

impl UsedBy {
    pub fn fields(&self, pod_templates: &[PathPattern]) -> Vec<PathPattern> {
        let own = ["name", MOUNTS].into_iter().chain(self.pod_name.as_deref());
        let of_pods = own.flat_map(|field| {
            pod_templates
                .iter()
                .map(|it| it.join(&PathPattern::of(field)))
        });
        self.at.iter().cloned().chain(of_pods).collect()
    }

    /// Gives the templates that anything names.
    pub fn named(&self, pod_templates: &[PathPattern], object: &Json) -> BTreeSet<String> {
        let keys = |map: &PathPattern| Vec::from_iter(self.keys.iter().map(|key| map.then(key)));
        let mut all = texts(self.at.iter().flat_map(keys), object);
        all.extend(self.mounted(pod_templates, object));
        all
    }

    /// Gives the templates whose volumes some Pods had and no longer get. `others` tell which list
    /// items a number stands for; those that go are their business.
    pub fn dropped(
        &self,
        pod_templates: &[PathPattern],
        others: &[OtherField],
        old: &Json,
        new: &Json,
    ) -> BTreeSet<String> {
        let mut dropped = &self.named(pod_templates, old) - &self.named(pod_templates, new);
        let lists = Vec::from_iter(
            self.at
                .iter()
                .map(|map| map.last_item().unwrap_or_default()),
        );
        let [before, after] =
            [old, new].map(|version| self.levels(pod_templates, &lists, others, version));
        let [was_mounted, mounted] = [old, new].map(|version| self.mounted(pod_templates, version));
        let counted_in = |level: &Level| {
            let (outer, path, position) = level.counted.as_ref()?;
            before
                .get(outer)
                .filter(|it| *position < count(path.value_in(it.value)).max(1))
        };
        let kept = after.iter().filter_map(|(key, now)| {
            Some((key, before.get(key).or_else(|| counted_in(now))?, now))
        });
        let (kept, mut is_renamed) = (Vec::from_iter(kept), false);
        for (index, (key, then, now)) in kept.iter().enumerate() {
            // Only the innermost levels have Pods, and each sorts right before those inside it.
            if kept
                .get(index + 1)
                .is_none_or(|(next, ..)| !next.starts_with(*key))
            {
                let keeps_name = then.pod_name == now.pod_name;
                let stays = |name: &&&str| {
                    keeps_name && (now.templates.contains(*name) || mounted.contains(**name))
                };
                dropped.extend(
                    then.templates
                        .iter()
                        .filter(|it| !stays(it))
                        .map(ToString::to_string),
                );
                is_renamed |= !keeps_name;
            }
        }
        dropped.extend(was_mounted.into_iter().filter(|_| is_renamed));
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

    /// Gives the items of `lists`. Each is found by its path, with the names of the list items.
    fn levels<'a>(
        &self,
        pod_templates: &[PathPattern],
        lists: &'a [PathPattern],
        others: &[OtherField],
        object: &'a Json<'a>,
    ) -> BTreeMap<String, Level<'a>> {
        let pods = pod_templates
            .iter()
            .flat_map(|it| it.parent().value_in(object).items());
        let pod_names = pods.filter_map(|pod| {
            Some((
                pod.get("name").text(),
                pod.get(self.pod_name.as_ref()?).text(),
            ))
        });
        let (pod_names, mut all) = (BTreeMap::from_iter(pod_names), BTreeMap::new());
        for items in lists {
            let is_around =
                |map: &&PathPattern| items.is_within(&map.last_item().unwrap_or_default());
            let maps = Vec::from_iter(self.at.iter().filter(is_around));
            let outer = items.parent().last_item().unwrap_or_default();
            let counted_by = others
                .iter()
                .find(|it| it.path() == *items)
                .and_then(|it| it.counted_by.as_ref());
            let count = counted_by.and_then(|it| items.parent().sibling(it).below(&outer));
            for place in items.places(object, None) {
                let nearest = |key: &FieldName| {
                    let names = maps
                        .iter()
                        .map(|map| place.value_along(map, object).get(key).text());
                    names.rev().find(|name| !name.is_empty())
                };
                let (pod, names) = (
                    self.pod_template_key.as_ref().and_then(nearest),
                    place.names(),
                );
                let position = names.last().and_then(|name| name.parse().ok());
                let level = Level {
                    value: place.value,
                    templates: self.keys.iter().filter_map(nearest).collect(),
                    pod_name: pod.and_then(|it| pod_names.get(it)).unwrap_or(&""),
                    counted: count
                        .clone()
                        .zip(position)
                        .map(|(count, at)| (with_names(&outer, &names), count, at)),
                };
                all.insert(with_names(items, &names), level);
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

fn with_names(items: &PathPattern, names: &[String]) -> String {
    let steps = items.items().zip(names);
    steps
        .map(|(list, name)| format!("{list}{name:?}"))
        .collect()
}
