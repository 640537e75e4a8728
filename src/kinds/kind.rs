//! A kind as the rules see it: all that the catalog and the policy say about it, in one.

use super::claim_path::{AutoscalerKind, ClaimPath, Migration};
use super::target::{ClaimEntry, SharedOptions, Target};
use crate::object::names::BUILT_IN_GROUPS;
use crate::object::path::PathPattern;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Kind {
    pub group: String,
    pub name: String,
    pub resource: String,
    /// None stands for the usual ones, and those that the CRD serves.
    pub versions: Vec<String>,
    pub pod_templates: Vec<PathPattern>,
    /// The maps of annotations that its Pods get.
    pub pod_annotations: Vec<PathPattern>,
    pub zone_awareness: Vec<PathPattern>,
    pub claims: Vec<ClaimPath>,
    /// Where claims do not belong. Only the catalog is known to name all the places where they do.
    pub wrong_places: Vec<PathPattern>,
    /// Otherwise only the rule that asked for this kind applies to it.
    pub is_target: bool,
    /// The policy names it, so its paths and its scope are not vouched for.
    pub is_declared: bool,
}

impl Kind {
    /// One that is no target, and is served as `v1`.
    pub fn other(group: &str, name: &str, resource: &str) -> Self {
        Self {
            group: group.to_owned(),
            name: name.to_owned(),
            resource: resource.to_owned(),
            versions: vec!["v1".to_owned()],
            ..Self::default()
        }
    }

    pub fn is(&self, group: &str, name: &str) -> bool {
        self.name == name && self.group == group
    }

    /// Kubernetes itself serves it.
    pub fn is_built_in(&self) -> bool {
        BUILT_IN_GROUPS.contains(&&*self.group)
    }

    /// As kubectl tells it from every other: `statefulsets.apps`.
    pub fn qualified_resource(&self) -> String {
        format!("{}.{}", self.resource, self.group)
            .trim_end_matches('.')
            .to_owned()
    }

    pub fn autoscalers(&self) -> impl Iterator<Item = &AutoscalerKind> {
        self.claims.iter().flat_map(|path| &path.autoscaler)
    }

    pub(super) fn of(target: &Target) -> Self {
        let mut kind = Self {
            versions: Vec::new(),
            is_target: true,
            ..Self::other(&target.group, &target.kind, &target.resource)
        };
        kind.extend(target);
        kind
    }

    pub(super) fn of_catalog(target: &Target) -> Self {
        let mut kind = Self::of(target);
        let near = kind.places_near_claims();
        let is_right = |place: &PathPattern| kind.claims.iter().any(|claims| claims.path == *place);
        unite(
            &mut kind.wrong_places,
            near.into_iter().filter(|place| !is_right(place)),
        );
        kind
    }

    /// Adds what another declaration of it says.
    pub(super) fn extend(&mut self, target: &Target) {
        let metadata = target
            .pod_templates
            .iter()
            .map(|template| template.then("metadata"));
        let metadata = target.pod_metadata.iter().cloned().chain(metadata);
        let annotations = metadata.map(|metadata| metadata.then("annotations"));
        unite(
            &mut self.pod_annotations,
            annotations.chain(target.pod_annotations.clone()),
        );
        unite(
            &mut self.versions,
            target.versions.iter().map(|version| version.to_string()),
        );
        unite(&mut self.pod_templates, target.pod_templates.clone());
        unite(&mut self.zone_awareness, target.zone_awareness.clone());

        // `claims` is for the whole kind: it replaces the options from before, or defaults to them.
        let shared = match (&target.claims, self.claims.first()) {
            (given, Some(before)) if *given == SharedOptions::default() => {
                SharedOptions::of(before)
            }
            (given, _) => {
                self.claims.iter_mut().for_each(|path| given.apply_to(path));
                given.clone()
            }
        };
        for entry in &target.claim_templates {
            self.add_claims(entry, &shared);
        }
    }

    fn add_claims(&mut self, entry: &ClaimEntry, shared: &SharedOptions) {
        let mut path = match entry {
            ClaimEntry::WithOptions(path) => (**path).clone(),
            ClaimEntry::Plain(path) if self.claims.iter().any(|known| known.path == *path) => {
                return;
            }
            ClaimEntry::Plain(path) => {
                let mut path = ClaimPath {
                    path: path.clone(),
                    ..ClaimPath::default()
                };
                shared.apply_to(&mut path);
                path
            }
        };
        // Kubernetes' own, or a fork of it such as OpenKruise's.
        if self.name == "StatefulSet" {
            path.migration.get_or_insert(Migration::OrphanDelete);
        }
        self.wrong_places.retain(|place| *place != path.path);
        self.claims.retain(|known| known.path != path.path);
        self.claims.push(path);
    }

    /// Why no policy may declare it so, if so.
    pub(super) fn objection(&self) -> Option<&'static str> {
        match (&*self.group, &*self.resource) {
            ("", "nodes" | "namespaces" | "endpoints" | "events" | "bindings")
            | (
                "coordination.k8s.io"
                | "admissionregistration.k8s.io"
                | "discovery.k8s.io"
                | "authentication.k8s.io"
                | "authorization.k8s.io",
                _,
            ) => Some("a webhook in front of it can keep a cluster from recovering"),
            ("", "secrets") => {
                Some("Secrets hold no templates; to label them, set ownership.secrets")
            }
            _ => self.claims.iter().find_map(ClaimPath::objection),
        }
    }
}

fn unite<T: PartialEq>(list: &mut Vec<T>, more: impl IntoIterator<Item = T>) {
    for item in more {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}
