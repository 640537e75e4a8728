//! Targets: where a kind keeps its pod and claim templates.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::object::checked::{FieldName, Group, KindName, Resource, Version};
use crate::object::names::BUILT_IN_GROUPS;
use crate::object::path::{PathPattern, Segment};
use crate::object::selection::Selection;
use crate::rules::facts::AutoscalerKind;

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
    /// Pod templates, whose annotations may ask for node labels.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pod_templates: Vec<PathPattern>,
    /// Metadata for Pods that stands outside a pod template.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pod_metadata: Vec<PathPattern>,
    /// Objects whose `topologyKey`, by default the zone label, must be exposed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub zone_awareness: Vec<PathPattern>,
    /// Lists of PersistentVolumeClaim templates.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub claim_templates: Vec<PathPattern>,
    #[serde(default)]
    pub claims: ClaimOptions,
}

/// How the kind's operator treats claim templates.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ClaimOptions {
    /// Each path leads to one template, not to a list.
    pub single: bool,
    /// What may be left out.
    pub operator_fills: Vec<Filled>,
    /// The operator recreates its StatefulSet when a template changes, so a change only warns.
    pub recreated_on_change: bool,
    /// The API server refuses even a larger size.
    pub fixed_size: bool,
    /// The live StatefulSet's name, from `{name}` (the object's) and `{set}` (the list item's).
    pub stateful_set: Option<String>,
    /// What messages call the list item that holds the templates.
    pub set_noun: Option<String>,
    pub mounts: Option<Mounts>,
    /// How to get templates that differ from those that exist. Without it, no recipe is given.
    pub migration: Option<Migration>,
    pub default_claim: Option<DefaultClaim>,
    /// The name of a template that has none, from `{name}`.
    pub default_name: Option<String>,
    /// Fields beside the templates that take their place when set.
    pub overridden_by: Vec<FieldName>,
    /// The `persistentVolumeClaimRetentionPolicy` that the operator gives its StatefulSet.
    pub retention_policy: Option<PathPattern>,
    /// While this field is true, the operator leaves its StatefulSet alone.
    pub paused: Option<PathPattern>,
    pub autoscaler: Option<AutoscalerKind>,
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
    pub size: String,
    /// The pod template's field, beside the claim templates.
    pub pod_template: FieldName,
    /// It is added beside claims of other names too.
    #[serde(default)]
    pub beside_others: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Filled {
    Name,
    AccessModes,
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
}

impl Target {
    pub fn is(&self, group: &str, kind: &str) -> bool {
        &*self.kind == kind && &*self.group == group
    }

    pub fn is_built_in(&self) -> bool {
        BUILT_IN_GROUPS.contains(&&*self.group)
    }

    /// Why no policy may declare this target, if so.
    pub(super) fn objection(&self) -> Option<&'static str> {
        let needed_to_recover = matches!(
            (&*self.group, &*self.resource),
            (
                "",
                "nodes" | "namespaces" | "endpoints" | "events" | "bindings"
            ) | ("coordination.k8s.io" | "admissionregistration.k8s.io", _)
                | (
                    "discovery.k8s.io" | "authentication.k8s.io" | "authorization.k8s.io",
                    _
                )
        );
        let ends_in_items = |path: &PathPattern| path.segments().last() == Some(&Segment::EachItem);
        let stateful_set = self.claims.stateful_set.as_deref().unwrap_or_default();
        let stateful_set = stateful_set.replace("{name}", "").replace("{set}", "");
        if needed_to_recover {
            Some("a webhook in front of it can keep a cluster from recovering")
        } else if (&*self.group, &*self.resource) == ("", "secrets") {
            Some("Secrets hold no templates; to label them, set ownership.secrets")
        } else if self.claim_templates.iter().any(ends_in_items) {
            Some("a path in claimTemplates names the list itself; drop the [] at its end")
        } else if stateful_set.contains(['{', '}']) {
            Some("claims.statefulSet can only hold the placeholders {name} and {set}")
        } else {
            None
        }
    }

    /// Adds what a second declaration of the same kind says.
    pub(super) fn extend(&mut self, more: &Self) {
        fn unite<T: Clone + PartialEq>(list: &mut Vec<T>, more: &[T]) {
            for item in more {
                if !list.contains(item) {
                    list.push(item.clone());
                }
            }
        }
        unite(&mut self.versions, &more.versions);
        unite(&mut self.pod_templates, &more.pod_templates);
        unite(&mut self.pod_metadata, &more.pod_metadata);
        unite(&mut self.zone_awareness, &more.zone_awareness);
        unite(&mut self.claim_templates, &more.claim_templates);
        if more.claims != ClaimOptions::default() {
            self.claims = more.claims.clone();
        }
    }

    /// Moves the pod templates to `pod_metadata`, since their metadata is all that rules read.
    pub(super) fn compile(mut self) -> Self {
        // Kubernetes' own, or a fork of it such as OpenKruise's.
        if &*self.kind == "StatefulSet" {
            self.claims.migration.get_or_insert(Migration::OrphanDelete);
        }
        for template in std::mem::take(&mut self.pod_templates) {
            let metadata = template.then("metadata");
            if !self.pod_metadata.contains(&metadata) {
                self.pod_metadata.push(metadata);
            }
        }
        self
    }

    pub(super) fn select(&self, selection: &mut Selection) {
        for metadata in &self.pod_metadata {
            select(selection, metadata, &["annotations"]);
        }
        for zone_awareness in &self.zone_awareness {
            select(selection, zone_awareness, &["topologyKey"]);
        }
        for claims in &self.claim_templates {
            select(selection, claims, &[]);
            for field in &self.claims.overridden_by {
                select(selection, &claims.sibling(field), &[]);
            }
            for path in [&self.claims.retention_policy, &self.claims.paused]
                .into_iter()
                .flatten()
            {
                select(selection, path, &[]);
            }
            if let Some(default) = &self.claims.default_claim {
                select(
                    selection,
                    &claims.sibling(&default.pod_template),
                    &["spec", "volumes", "name"],
                );
            }
            if self.claims.migration == Some(Migration::OrphanDelete) {
                selection.keep(["spec", "ordinals", "start"]);
                selection.keep(["spec", "replicas"]);
            }
            if let Some(mounts) = &self.claims.mounts {
                for uses in ["volumeMounts", "volumeDevices"] {
                    let inside = ["spec", "containers", uses, "name"];
                    select(selection, &claims.sibling(&mounts.pod_template), &inside);
                }
            }
        }
    }
}

/// Keeps `inside` at the end of `path`, and the name of every list item on the way.
fn select(selection: &mut Selection, path: &PathPattern, inside: &[&str]) {
    let mut fields = Vec::new();
    for step in path.segments() {
        match step {
            Segment::Field(name) => fields.push(name.as_str()),
            Segment::EachItem => selection.keep(fields.iter().copied().chain(["name"])),
        }
    }
    selection.keep(path.fields().chain(inside.iter().copied()));
}
