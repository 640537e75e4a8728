//! A kind as the rules see it: all that the catalog and the policy say about it, in one.

use super::claim_path::{AutoscalerKind, ClaimPath, Migration};
use super::listed::Listed;
use super::objection::recovery_needs;
use super::target::{ClaimEntry, LabelsReachPods, Target};
use crate::object::names::BUILT_IN_GROUPS;
use crate::object::path::PathPattern;

const VOLUMES: &str = "spec.volumes[]";

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Kind {
    pub group: String,
    /// This is empty for a kind that is [listed](Self::listed).
    pub name: String,
    pub resource: String,
    /// An empty list stands for the usual versions, and those that the CRD serves.
    pub versions: Vec<String>,
    pub pod_templates: Vec<PathPattern>,
    /// The maps of annotations that its Pods get.
    pub pod_annotations: Vec<PathPattern>,
    /// The maps of labels in its pod templates and its Pods' other metadata.
    pub pod_labels: Vec<PathPattern>,
    pub zone_awareness: Vec<PathPattern>,
    pub claims: Vec<ClaimPath>,
    /// These are the claims of generic ephemeral volumes.
    pub ephemeral_claims: Vec<ClaimPath>,
    /// Only the catalog is known to name all the places where claims belong.
    pub(super) wrong_places: WrongPlaces,
    /// All rules apply to a target. Any other kind gets only the rule that asked for it.
    pub is_target: bool,
    /// The policy names it, so its paths and its scope may be anything.
    pub is_declared: bool,
    pub is_cluster_scoped: bool,
    pub owns_without_control: bool,
    pub labels_reach_pods: Option<Box<LabelsReachPods>>,
    placeholder: String,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum WrongPlaces {
    /// They are worked out when asked for, since all kinds together have thousands.
    NearItsPaths,
    These(Vec<PathPattern>),
}

impl Default for WrongPlaces {
    fn default() -> Self {
        Self::These(Vec::new())
    }
}

impl Kind {
    /// Makes a kind that is no target, and is served as `v1`.
    pub fn other(group: &str, name: &str, resource: &str) -> Self {
        Self {
            group: group.to_owned(),
            name: name.to_owned(),
            resource: resource.to_owned(),
            versions: vec!["v1".to_owned()],
            ..Self::default()
        }
    }

    /// Makes a kind of which only the resource is known.
    pub fn listed(listed: &Listed) -> Self {
        Self {
            versions: Vec::new(),
            ..Self::other(listed.group(), "", listed.resource())
        }
    }

    pub fn is_listed(&self) -> bool {
        self.name.is_empty()
    }

    /// Kubernetes' controllers and operators make such objects, and are not judged for them.
    pub fn is_made_by_controllers(&self) -> bool {
        self.is_built_in() || self.is_listed()
    }

    pub fn is(&self, group: &str, name: &str) -> bool {
        self.name == name && self.group == group
    }

    pub fn is_claim(&self) -> bool {
        self.is("", "PersistentVolumeClaim")
    }

    /// Kubernetes itself serves it.
    pub fn is_built_in(&self) -> bool {
        BUILT_IN_GROUPS.contains(&&*self.group)
    }

    /// The API server's own schema says what stands at each of its paths.
    pub fn has_builtin_schema(&self) -> bool {
        self.is_built_in() && !self.is_declared
    }

    /// Gives the name by which kubectl tells it from every other, such as `statefulsets.apps`.
    pub fn qualified_resource(&self) -> String {
        format!("{}.{}", self.resource, self.group)
            .trim_end_matches('.')
            .to_owned()
    }

    pub fn autoscalers(&self) -> impl Iterator<Item = &AutoscalerKind> {
        self.claims
            .iter()
            .filter_map(|path| path.autoscaler.as_deref())
    }

    pub fn all_claims(&self) -> impl Iterator<Item = &ClaimPath> + Clone {
        self.claims.iter().chain(&self.ephemeral_claims)
    }

    /// Gives the claims whose volumes are meant to last. A Workflow's and a CloneSet's come and go with their Pods.
    pub fn lasting_claims(&self) -> impl Iterator<Item = &ClaimPath> + Clone {
        let lasts =
            |it: &&ClaimPath| it.on_delete.is_some() || self.is_declared && !it.on_change.is_free();
        self.claims.iter().filter(lasts)
    }

    pub fn has_lasting_claims(&self) -> bool {
        self.lasting_claims().next().is_some()
    }

    /// What starts a part of a text that its operator fills in.
    pub fn placeholder(&self) -> Option<&str> {
        Some(&*self.placeholder).filter(|mark| !mark.is_empty())
    }

    /// Whether its operator has yet to fill in a part of `text`.
    pub fn has_placeholder_in(&self, text: &str) -> bool {
        self.placeholder().is_some_and(|mark| text.contains(mark))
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
        if kind.is("", "Pod") {
            kind.ephemeral_claims
                .push(ClaimPath::ephemeral(&PathPattern::of(VOLUMES)));
        }
        kind.wrong_places = WrongPlaces::NearItsPaths;
        kind.claims.shrink_to_fit();
        kind.ephemeral_claims.shrink_to_fit();
        kind
    }

    /// Adds what another declaration of it says.
    pub(super) fn extend(&mut self, target: &Target) {
        let mut wrong_places = self.wrong_places();
        let metadata = target
            .pod_templates
            .iter()
            .map(|template| template.then("metadata"));
        let metadata = target.pod_metadata.iter().cloned().chain(metadata);
        let labels = metadata.clone().map(|metadata| metadata.then("labels"));
        unite(&mut self.pod_labels, labels);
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
        self.is_cluster_scoped |= target.cluster_scoped;
        self.owns_without_control |= target.owns_without_control;
        if target.labels_reach_pods.is_some() {
            self.labels_reach_pods.clone_from(&target.labels_reach_pods);
        }
        if !target.placeholder.is_empty() {
            self.placeholder.clone_from(&target.placeholder);
        }
        let volumes = target
            .pod_templates
            .iter()
            .map(|pod| pod.join(&PathPattern::of(VOLUMES)));
        let volumes = volumes.chain(target.volume_sources.clone());
        unite(
            &mut self.ephemeral_claims,
            volumes.map(|source| ClaimPath::ephemeral(&source)),
        );

        let paths = self.declared_paths(target);
        // No claim is checked twice.
        let is_named = |place: &PathPattern| {
            let mut named = paths.iter().flat_map(ClaimPath::sources);
            named.any(|own| own.is_within(place) || place.is_within(&own))
        };
        for known in [&mut self.claims, &mut self.ephemeral_claims] {
            known.retain(|known| !known.sources().iter().any(is_named));
        }
        wrong_places.retain(|place| !is_named(place));
        self.wrong_places = WrongPlaces::These(wrong_places);
        unite(&mut self.claims, paths);
    }

    /// Gives the new paths of `target`, and lays its `claims` over the known ones that they are for.
    ///
    /// A plain path that is known keeps its options. If the kind has templates in one place only, any
    /// other plain path starts from the options of that one.
    fn declared_paths(&mut self, target: &Target) -> Vec<ClaimPath> {
        let (shared, mut model, mut paths) = (&target.claims, ClaimPath::default(), Vec::new());
        if let [only] = &mut self.claims[..]
            && only.has_templates()
        {
            shared.apply_to(only);
            model = only.clone();
        }
        for entry in &target.claim_templates {
            let plain = match entry {
                ClaimEntry::Plain(plain) => plain,
                ClaimEntry::WithOptions(path) => {
                    paths.push((**path).clone());
                    continue;
                }
            };
            let mut known = self.claims.iter_mut();
            match known.find(|known| known.path == *plain && shared.fit(known)) {
                Some(known) => shared.apply_to(known),
                None => shared.apply_to(paths.push_mut(model.beside(plain))),
            }
        }
        // This is Kubernetes' own StatefulSet, or a fork of it such as OpenKruise's.
        for path in paths.iter_mut().filter(|_| self.name == "StatefulSet") {
            path.migration.get_or_insert(Migration::OrphanDelete);
        }
        paths
    }

    /// Why no policy may declare it so, if so.
    pub(super) fn objection(&self) -> Option<&'static str> {
        match (&*self.group, &*self.resource) {
            (group, resource) if recovery_needs(group, resource) => {
                Some("a webhook in front of it can keep a cluster from recovering")
            }
            ("", "secrets") => {
                Some("Secrets hold no templates; to label them, set ownership.secrets")
            }
            _ => self.claims.iter().find_map(ClaimPath::objection),
        }
    }
}

pub(super) fn unite<T: PartialEq>(list: &mut Vec<T>, more: impl IntoIterator<Item = T>) {
    for item in more {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}
