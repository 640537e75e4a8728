//! A kind as the catalog and a policy's `targets` declare it. The doc comments become the JSON
//! Schema's descriptions.

use std::fmt;
use std::ops::Not;

use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::claim_path::{ClaimPath, Filled, Mounts, Shape};
use super::on_change::{Changes, OnChange};
use crate::object::checked::{Group, KindName, Resource, Version};
use crate::object::path::PathPattern;

/// A kind that the rules apply to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Target {
    /// The API group, without a version.
    pub group: Group,
    pub kind: KindName,
    /// The lowercase plural, as in URLs and RBAC rules.
    pub resource: Resource,
    /// The API versions. Without them: the usual ones, and those that the CRD serves.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub versions: Vec<Version>,
    /// Its owner references count as a controller's, though they do not say so.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub owns_without_control: bool,
    /// Its objects are in no namespace. A declared kind is covered either way.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub cluster_scoped: bool,
    /// Its operator copies its labels to its Pods and restarts them, so `doorward label` adds none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub labels_reach_pods: Option<Box<LabelsReachPods>>,
    /// What marks a string that the operator fills in later, and that is not checked, such as `{{`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub placeholder: String,
    /// Pod templates, whose annotations may ask for node labels.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pod_templates: Vec<PathPattern>,
    /// Metadata for Pods that stands outside a pod template.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pod_metadata: Vec<PathPattern>,
    /// Maps of annotations for Pods that stand outside any metadata.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pod_annotations: Vec<PathPattern>,
    /// Volumes outside a pod template, which may be `ephemeral` ones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub volume_sources: Vec<PathPattern>,
    /// Objects whose `topologyKey`, by default the zone label, must be exposed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub zone_awareness: Vec<PathPattern>,
    /// Where it keeps claims: each a path, or a path with options.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub claim_templates: Vec<ClaimEntry>,
    #[serde(default)]
    pub claims: SharedOptions,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct LabelsReachPods {
    /// How the keys start that it does not copy.
    pub except: Vec<String>,
    /// It copies them only from an object with this annotation.
    pub if_annotated: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum ClaimEntry {
    Plain(PathPattern),
    WithOptions(Box<ClaimPath>),
}

/// Options for the entries of `claimTemplates` that are plain paths. Each key changes one option.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct SharedOptions {
    /// This stands for `shape: template`.
    single: Option<bool>,
    operator_fills: Option<Vec<Filled>>,
    /// This stands for `changes: recreate`.
    recreated_on_change: Option<bool>,
    /// This stands for `changes: fixed`.
    fixed_size: Option<bool>,
    stateful_set: Option<String>,
    set_noun: Option<String>,
    mounts: Option<Box<Mounts>>,
}

impl SharedOptions {
    /// A mistake is refused even if there is no path yet for these options to apply to.
    pub(super) fn objection(&self) -> Option<&'static str> {
        let mut any = ClaimPath::default().beside(&PathPattern::of("spec"));
        self.apply_to(&mut any);
        any.objection()
    }

    pub(super) fn apply_to(&self, path: &mut ClaimPath) {
        let shape = |single| if single { Shape::Template } else { Shape::List };
        path.shape = self.single.map_or(path.shape, shape);
        let switches = [
            (self.fixed_size, Changes::Fixed),
            (self.recreated_on_change, Changes::Recreate),
        ];
        for (switch, changes) in switches {
            match switch {
                Some(true) => *path.on_change = changes.into(),
                Some(false) if *path.on_change == changes.into() => {
                    *path.on_change = OnChange::default()
                }
                _ => {}
            }
        }
        if let Some(filled) = &self.operator_fills {
            path.operator_fills.clone_from(filled);
        }
        path.stateful_set = self.stateful_set.clone().or(path.stateful_set.take());
        path.set_noun = self.set_noun.clone().or(path.set_noun.take());
        path.mounts = self.mounts.clone().or(path.mounts.take());
    }

    /// Whether these options can be laid over those of `path`. They know only two shapes.
    pub(super) fn fit(&self, path: &ClaimPath) -> bool {
        self.single.is_none() || path.has_templates()
    }
}

impl ClaimPath {
    /// Gives another path of the same kind, with those of these options that can be shared.
    pub(super) fn beside(&self, path: &PathPattern) -> Self {
        // A condition is about its own path.
        let on_change = OnChange {
            expands_if: Vec::new(),
            unsure_if: Vec::new(),
            recreates_if: Vec::new(),
            ..*self.on_change.clone()
        };
        Self {
            path: path.clone(),
            shape: self.shape,
            operator_fills: self.operator_fills.clone(),
            on_change: Box::new(on_change),
            stateful_set: self.stateful_set.clone(),
            set_noun: self.set_noun.clone(),
            mounts: self.mounts.clone(),
            ..Self::default()
        }
    }
}

/// An untagged enum would answer every mistake with "did not match any variant".
impl<'de> Deserialize<'de> for ClaimEntry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ClaimEntryVisitor)
    }
}

struct ClaimEntryVisitor;

impl<'de> Visitor<'de> for ClaimEntryVisitor {
    type Value = ClaimEntry;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a path, or an object with a path and its options")
    }

    fn visit_str<E: Error>(self, path: &str) -> Result<ClaimEntry, E> {
        path.to_owned()
            .try_into()
            .map(ClaimEntry::Plain)
            .map_err(E::custom)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<ClaimEntry, A::Error> {
        let mut path = Box::<ClaimPath>::deserialize(MapAccessDeserializer::new(map))?;
        match std::mem::take(&mut path.changes) {
            Changes::Grow => {}
            changes if *path.on_change == OnChange::default() => *path.on_change = changes.into(),
            _ => {
                return Err(Error::custom(
                    "onChange takes the place of changes; keep one of them",
                ));
            }
        }
        Ok(ClaimEntry::WithOptions(path))
    }
}
