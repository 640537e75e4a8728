//! One path to claims, with all that is known about what stands there. The doc comments become the
//! JSON Schema's descriptions.

use std::collections::BTreeMap;
use std::ops::Not;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::condition::Condition;
use super::on_change::{Changes, OnChange, Outcome};
use super::other_field::OtherField;
use super::removal::{OnDelete, WhenRemoved};
use super::used_by::UsedBy;
use crate::object::checked::{FieldName, Group, KindName, Resource, Size, Version, or_default};
use crate::object::path::PathPattern;

/// Where a kind keeps claims, and how its operator treats them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ClaimPath {
    pub path: PathPattern,
    pub shape: Shape,
    /// For the shape `fields`: the size, below the path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<PathPattern>,
    /// For the shape `fields`: the storage class, below the path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<PathPattern>,
    /// For the shape `fields`: a claim's bare spec below the path, over which the size and the class win.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spec: Option<PathPattern>,
    /// For the shape `fields`: a size of 0 stands for none.
    #[serde(skip_serializing_if = "Not::not")]
    pub zero_is_unset: bool,
    /// Unless all of these hold, the claims are neither checked nor compared.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub when: Vec<Condition>,
    /// What names a claim in a `list` (`metadata.name`), or else the last list item on the way (`name`).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<PathPattern>,
    /// The operator's own fields in a claim.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub extra_fields: Vec<PathPattern>,
    /// What may be left out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub operator_fills: Vec<Filled>,
    // Parsing turns this into `on_change`.
    #[serde(skip_serializing)]
    pub(super) changes: Changes,
    #[serde(deserialize_with = "or_default")]
    #[schemars(with = "Option<OnChange>")]
    pub on_change: Box<OnChange>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub when_removed: Option<Box<WhenRemoved>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_delete: Option<Box<OnDelete>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_fields: Vec<OtherField>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub used_by: Option<Box<UsedBy>>,
    /// The name of a list item that has none. Its position stands for the `#` at the end, with as many digits at least.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unnamed_set: Option<String>,
    /// The names of the PersistentVolumeClaims, from `{name}`, `{set}`, `{claim}`, `{uid}`, `#` (digits), `*` (anything) and `|` (or). By default those of `statefulSet`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub volumes: Option<String>,
    /// The number of Pods that each get a claim, below the last list item on the way, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<PathPattern>,
    /// The live StatefulSet's name, from `{name}` (the object's) and `{set}` (the list item's).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stateful_set: Option<String>,
    /// What messages call the list item that holds the claims.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set_noun: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mounts: Option<Box<Mounts>>,
    /// How to get claims that differ from those that exist. Without it, no recipe is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub migration: Option<Migration>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_claim: Option<Box<DefaultClaim>>,
    /// The name of a template that has none, from `{name}`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_name: Option<String>,
    /// The volumes are made elsewhere, so this cluster need not have their class.
    #[serde(skip_serializing_if = "Not::not")]
    pub in_other_cluster: bool,
    /// The operator names the claim, whatever is written.
    #[serde(skip_serializing_if = "Not::not")]
    pub ignores_name: bool,
    /// The claims that there always are, by name. One that is written may leave out its size and access modes.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub default_sizes: BTreeMap<String, Size>,
    /// While one of these holds, the operator makes no volume from the claims.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub overridden_by: Vec<Condition>,
    /// While one of these holds, `overriddenBy` does not count.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub wins_if: Vec<Condition>,
    /// The `persistentVolumeClaimRetentionPolicy` that the operator gives its StatefulSet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retention_policy: Option<PathPattern>,
    /// While this field is true, or this condition holds, the operator leaves its StatefulSet alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paused: Option<Box<Condition>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub autoscaler: Option<Box<AutoscalerKind>>,
}

/// What stands at the end of the path.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Shape {
    /// A list of PersistentVolumeClaim templates.
    #[default]
    List,
    /// One template, with `metadata` and `spec`.
    Template,
    /// A PersistentVolumeClaim's `spec` alone.
    Spec,
    /// An object with a size and a class among fields of its own.
    Fields,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Filled {
    Name,
    AccessModes,
    Size,
}

/// Every claim must be mounted by a container.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Mounts {
    /// The pod template's field, beside the claim templates.
    pub pod_template: FieldName,
    /// A claim that the operator mounts itself. With it, no mount is checked.
    #[serde(default)]
    pub unless_claim: Option<String>,
    /// As on a StatefulSet: an unmounted claim is accepted, and the Pods get no other volumes.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub optional: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<DataFolder>,
}

/// Where a program keeps its data, so that some volume belongs there.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct DataFolder {
    pub container: String,
    pub path: String,
    /// The program's settings, beside the claim templates.
    pub config: FieldName,
    /// The one that names another folder. It may be written as one key, or nested.
    pub setting: PathPattern,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Migration {
    /// The kind adopts its Pods and claims when it is created again, as a StatefulSet does.
    OrphanDelete,
    /// The operator moves the data of a list item that is removed to those that remain.
    NewSet,
}

/// The claim that the operator adds, unless the Pods have a volume of that name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct DefaultClaim {
    pub name: String,
    pub size: Size,
    /// The pod template's field, beside the claim templates.
    pub pod_template: FieldName,
    /// It is added beside claims of other names too.
    #[serde(default)]
    pub beside_others: bool,
}

/// A kind whose objects name an object in their namespace, and then set its sizes.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct AutoscalerKind {
    pub group: Group,
    pub version: Version,
    pub kind: KindName,
    pub resource: Resource,
    /// The name of the object that it scales.
    pub target_name: PathPattern,
}

impl ClaimPath {
    /// Gives the claim of the generic ephemeral volume that `source` may be.
    pub(super) fn ephemeral(source: &PathPattern) -> Self {
        // prometheus-operator takes both, and prefers emptyDir.
        let is_alone = format!("!{source}.emptyDir").try_into();
        Self {
            path: source.then("ephemeral").then("volumeClaimTemplate"),
            shape: Shape::Template,
            when: is_alone
                .into_iter()
                .filter(Condition::starts_at_the_top)
                .collect(),
            operator_fills: vec![Filled::Name],
            on_change: Box::new(Changes::Free.into()),
            ..Self::default()
        }
    }

    /// Whether each claim is a whole template, with its metadata.
    pub fn has_templates(&self) -> bool {
        matches!(self.shape, Shape::List | Shape::Template)
    }

    /// Whether a claim may lack `part`: the operator fills it in, or the shape has no place for it.
    pub fn may_lack(&self, part: Filled) -> bool {
        matches!(
            (self.shape, part),
            (Shape::Spec | Shape::Fields, Filled::Name) | (Shape::Fields, Filled::AccessModes)
        ) || part == Filled::Name && self.ignores_name
            || self.operator_fills.contains(&part)
    }

    /// Unless `rest` says otherwise, a list's metadata is as fixed as a StatefulSet has it.
    pub fn outcome_for_metadata(&self) -> Outcome {
        let other = Some(self.on_change.other());
        let fixed = other.filter(|other| self.shape == Shape::List && other.blocks());
        self.on_change.rest.or(fixed).unwrap_or(Outcome::Harmless)
    }

    /// The fields that the claims are written in.
    pub fn sources(&self) -> Vec<PathPattern> {
        let own = [&self.size, &self.class, &self.spec].into_iter().flatten();
        match self.shape {
            Shape::Fields => own.map(|field| self.path.join(field)).collect(),
            _ => vec![self.path.clone()],
        }
    }

    /// The fields that the claims are written in, and all that says which claims are in effect.
    pub fn fields(&self) -> Vec<PathPattern> {
        let mut fields = self.sources();
        fields.extend(
            self.item_key()
                .and_then(|key| Some(self.path.last_item()?.join(key))),
        );
        fields.extend(self.conditions().map(|condition| self.field_of(condition)));
        fields.extend(self.default_claim.iter().map(|default| {
            self.path
                .sibling(&default.pod_template)
                .join(&PathPattern::of("spec.volumes[].name"))
        }));
        fields
    }

    /// The fields that say what becomes of volumes that go out of use.
    pub fn removal_fields(&self) -> Vec<PathPattern> {
        let lists = self.when_removed.iter().flat_map(|it| {
            [
                &it.deletes_if,
                &it.keeps_if,
                &it.harmless_if,
                &it.elsewhere_if,
            ]
        });
        self.with_policy(lists.flatten().flat_map(|all| &all.0))
    }

    /// The fields that say which volumes there are, and what becomes of them when the object is deleted.
    pub fn deletion_fields(&self) -> Vec<PathPattern> {
        let conditions = self.on_delete.iter().flat_map(|it| &it.unless);
        let count = Vec::from_iter(self.scaled_by().cloned());
        [self.fields(), self.with_policy(conditions), count].concat()
    }

    /// Gives the field that counts its Pods, if a retention policy may delete the claims of those that go.
    pub fn scaled_by(&self) -> Option<&PathPattern> {
        let has_policy = self.retention_policy.is_some() && self.path.last_item().is_none();
        self.replicas.as_ref().filter(|_| has_policy)
    }

    /// Gives the fields of `conditions`, and the retention policy.
    fn with_policy<'c>(&self, conditions: impl Iterator<Item = &'c Condition>) -> Vec<PathPattern> {
        let fields = conditions.map(|condition| self.field_of(condition));
        // A key may be a list's item, which cannot be selected.
        let whole = |field: PathPattern| match field.fields().take(2).eq(["metadata", "finalizers"])
        {
            true => PathPattern::of("metadata.finalizers"),
            false => field,
        };
        fields
            .map(whole)
            .chain(self.retention_policy.clone())
            .collect()
    }

    pub fn outcome_for_removed_set(&self) -> Outcome {
        let own = self.when_removed.as_ref().and_then(|it| it.set);
        let lossy = Some(self.on_change.remove).filter(|it| it.loses_data());
        own.or(lossy).unwrap_or(Outcome::Harmless)
    }

    pub fn conditions(&self) -> impl Iterator<Item = &Condition> {
        let on = &self.on_change;
        [
            &self.when,
            &self.overridden_by,
            &self.wins_if,
            &on.expands_if,
            &on.unsure_if,
            &on.recreates_if,
        ]
        .into_iter()
        .flatten()
    }

    pub fn field_of(&self, condition: &Condition) -> PathPattern {
        match self.shape {
            _ if condition.starts_at_the_top() => condition.path(),
            Shape::Fields => self.path.join(&condition.path()),
            _ => self.path.parent().join(&condition.path()),
        }
    }

    /// Where a template has its name.
    pub fn name_in_claim(&self) -> PathPattern {
        let key = self.key.clone().filter(|_| self.shape == Shape::List);
        key.unwrap_or_else(|| PathPattern::of("metadata.name"))
    }

    /// What names the last list item on the way, if that is not `name`.
    pub fn item_key(&self) -> Option<&PathPattern> {
        self.key.as_ref().filter(|_| self.shape != Shape::List)
    }
}
