//! The policy: read from its file, checked, and compiled once.

mod compiler;
mod file;
mod parse;
mod target;
#[cfg(test)]
mod tests;

pub use compiler::{Compiler, InvalidPolicy};
pub use file::{Action, LabelRule, LabelSource, PolicyFile};
pub use parse::{MAX_POLICY_BYTES, PolicyError};
pub use target::{ClaimOptions, Filled, Migration, Target};

use crate::object::names::is_label_key;
use crate::object::selection::Selection;
use crate::rules::user::User;
use crate::text::quoted;

pub const DEFAULT_NAMESPACE: &str = "doorward-system";

/// A kind that gets ownership labels without being a target. All are served as `v1`.
#[derive(Debug, Clone, Copy)]
pub struct LabelledKind {
    pub group: &'static str,
    pub kind: &'static str,
    pub resource: &'static str,
}

const fn labelled(group: &'static str, kind: &'static str, resource: &'static str) -> LabelledKind {
    LabelledKind {
        group,
        kind,
        resource,
    }
}

const LABELLED_KINDS: [LabelledKind; 6] = [
    labelled("", "ConfigMap", "configmaps"),
    labelled("", "PersistentVolumeClaim", "persistentvolumeclaims"),
    labelled("", "Secret", "secrets"),
    labelled("", "Service", "services"),
    labelled("", "ServiceAccount", "serviceaccounts"),
    labelled("policy", "PodDisruptionBudget", "poddisruptionbudgets"),
];

/// What the rules read of any kind. `/mutate` reads no more than this.
pub const COMMON_FIELDS: [&str; 15] = [
    "metadata.name",
    "metadata.generateName",
    "metadata.namespace",
    "metadata.uid",
    "metadata.labels",
    "metadata.annotations",
    "metadata.ownerReferences",
    "metadata.deletionTimestamp",
    "metadata.managedFields.manager",
    "metadata.managedFields.operation",
    "metadata.managedFields.fieldsV1.f:metadata",
    "spec.manualSelector",
    "spec.template.metadata.labels",
    "spec.nodeName",
    "target.name",
];

/// Tools that delete an object which has one of their labels and is not among their manifests.
/// A key that ends in `-` is a prefix.
const PRUNING_LABELS: [(&str, &str); 16] = [
    ("addonmanager.kubernetes.io/mode", "the addon manager"),
    ("app.kubernetes.io/instance", "Argo CD"),
    ("applyset.kubernetes.io/part-of", "kubectl apply --prune"),
    ("argocd.argoproj.io/instance", "Argo CD"),
    ("argocd.argoproj.io/tracking-id", "Argo CD"),
    ("aws.cdk.eks/prune-", "the AWS CDK"),
    ("fluxcd.io/sync-gc-mark", "Flux"),
    ("kapp.k14s.io/app", "kapp"),
    ("kluctl.io/discriminator", "Kluctl"),
    ("kubecfg.ksonnet.io/garbage-collect-tag", "kubecfg"),
    ("kustomize.toolkit.fluxcd.io/name", "Flux"),
    ("kustomize.toolkit.fluxcd.io/namespace", "Flux"),
    ("objectset.rio.cattle.io/hash", "Fleet"),
    ("qbec.io/application", "qbec"),
    ("qbec.io/environment", "qbec"),
    ("tanka.dev/environment", "Tanka"),
];

#[derive(Debug, Clone, PartialEq)]
pub struct Policy {
    pub file: PolicyFile,
    /// Built-in and declared.
    pub targets: Vec<Target>,
    /// Sorted; kube-system and doorward's own namespace are among them.
    pub exempt_namespaces: Vec<String>,
    /// Every field of an object that a rule reads.
    pub object_fields: Selection,
}

impl Policy {
    pub fn new(file: PolicyFile, own_namespace: &str) -> Result<Self, PolicyError> {
        let targets = all_targets(&file.targets)?;
        let mut object_fields = Selection::of(&COMMON_FIELDS);
        for target in &targets {
            target.select(&mut object_fields);
        }
        let declared = file.exempt.namespaces.iter().map(|name| &**name);
        let exempt = declared.chain(["kube-system", own_namespace]);
        let mut exempt_namespaces: Vec<_> = exempt.map(str::to_owned).collect();
        exempt_namespaces.sort();
        exempt_namespaces.dedup();
        Ok(Self {
            file,
            targets,
            exempt_namespaces,
            object_fields,
        })
    }

    #[cfg(any(test, feature = "internals"))]
    pub fn parse(bytes: &[u8], own_namespace: &str) -> Result<Self, PolicyError> {
        match PolicyFile::parse(bytes) {
            Err(PolicyError::Empty) => Self::new(PolicyFile::default(), own_namespace),
            file => Self::new(file?, own_namespace),
        }
    }

    pub fn target(&self, group: &str, kind: &str) -> Option<&Target> {
        self.targets.iter().find(|target| target.is(group, kind))
    }

    pub fn labelled_kinds(&self) -> impl Iterator<Item = LabelledKind> {
        let secrets = self.file.ownership.secrets;
        (LABELLED_KINDS.into_iter()).filter(move |labelled| secrets || labelled.kind != "Secret")
    }

    pub fn covers(&self, group: &str, kind: &str) -> bool {
        self.target(group, kind).is_some()
            || self
                .labelled_kinds()
                .any(|k| k.kind == kind && k.group == group)
    }

    pub fn exempts_namespace(&self, namespace: &str) -> bool {
        self.exempt_namespaces.iter().any(|name| name == namespace)
    }

    pub fn exempts_user(&self, user: &User) -> bool {
        let exempt = &self.file.exempt;
        exempt.users.iter().any(|name| name == user.name)
            || exempt
                .groups
                .iter()
                .any(|group| user.groups.contains(&group.as_str()))
    }

    pub fn exposes(&self, key: &str) -> bool {
        let patterns = &self.file.node_labels.exposed;
        is_label_key(key) && patterns.iter().any(|pattern| pattern.matches(key))
    }

    pub fn labels(&self) -> impl Iterator<Item = (&str, &LabelRule)> {
        self.file
            .ownership
            .labels
            .iter()
            .map(|(key, rule)| (&**key, rule))
    }

    pub fn required_labels(&self) -> impl Iterator<Item = &str> {
        self.labels()
            .filter(|(_, rule)| rule.required)
            .map(|(key, _)| key)
    }

    /// What is valid, but probably not what its author wants.
    pub fn warnings(&self) -> Vec<String> {
        let globs = self.file.node_labels.exposed.iter().filter_map(|pattern| {
            let meant = quoted(&pattern.meant_as_glob()?);
            let pattern = quoted(&pattern.to_string());
            Some(format!(
                "the exposed pattern {pattern} looks like a glob, but is a regular expression \
                 that must match a whole key; did you mean {meant}?"
            ))
        });
        let tracking = self.labels().filter_map(|(key, _)| {
            let is_key =
                |known: &str| key == known || known.ends_with('-') && key.starts_with(known);
            let (_, tool) = PRUNING_LABELS.iter().find(|(known, _)| is_key(known))?;
            Some(format!(
                "{tool} tracks objects by {key}, and may prune those that are given this label"
            ))
        });
        let exempt = self
            .file
            .exempt
            .users
            .iter()
            .chain(&self.file.exempt.groups);
        let wildcards = exempt.filter(|name| name.contains('*')).map(|name| {
            format!(
                "the exempt name {} is not a pattern, and must match as it stands; for a namespace's \
                 service accounts, exempt the group system:serviceaccounts:NAMESPACE",
                quoted(name)
            )
        });
        globs.chain(tracking).chain(wildcards).collect()
    }
}

fn all_targets(declared: &[Target]) -> Result<Vec<Target>, PolicyError> {
    let built_in = parse::documents::<Vec<Target>>(include_str!("built-in-targets.yaml"))?;
    let mut targets = built_in.concat();
    for (index, target) in declared.iter().enumerate() {
        let known = targets
            .iter()
            .position(|t| t.is(&target.group, &target.kind));
        // With a misspelt kind, the API server would send objects that no rule knows.
        let conflict = targets.iter().find_map(|other| {
            let in_group = other.group == target.group;
            match (other.kind == target.kind, other.resource == target.resource) {
                (true, false) if in_group => {
                    Some("this kind is already a target, with another resource")
                }
                (false, true) if in_group => {
                    Some("this resource is already a target, with another kind")
                }
                _ => None,
            }
        });
        if let Some(objection) = target.objection().or(conflict) {
            return Err(PolicyError::Target {
                index,
                kind: target.kind.to_string(),
                objection,
            });
        }
        match known {
            Some(at) => targets[at].extend(target),
            None => targets.push(target.clone()),
        }
    }
    Ok(targets.into_iter().map(Target::compile).collect())
}
