//! `deletions`: whoever deletes data is told so, and is stopped where the trash is no way back.

mod definitions;
mod holdings;
mod interests;
mod objects;
mod protection;
mod pruning;
mod scaling;
mod terminating;
mod users;
mod volumes;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::holdings::holds_data;
pub use self::interests::{BOUND_VOLUME_DELETION, PROTECTED_DELETION};
use super::facts::{Need, PodClaims, Protected, Unavailable, WholeObject};
use super::finding::{Finding, Findings};
use super::{Action, Guard, Interest, Operation, Origin, Rule, Subject, retention};
use crate::kinds::Kind;
use crate::object::field::FieldPath;
use crate::object::metadata::is_protected;

const NAMESPACES: &str = "namespaces";
const VOLUMES: &str = "persistentvolumes";
const DEFINITIONS: &str = "customresourcedefinitions.apiextensions.k8s.io";
/// This is the change that the accept code of every deletion stands for.
pub const DELETION: &str = "deletion";

/// Warns of a deletion that takes volumes along, and refuses the few that cannot be meant lightly.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Deletions {
    pub action: Action,
}

impl Rule for Deletions {
    fn name(&self) -> &'static str {
        "deletions"
    }

    fn action(&self) -> Action {
        self.action
    }

    fn other_kinds(&self) -> Vec<Kind> {
        let kinds = [
            ("Namespace", NAMESPACES),
            ("PersistentVolume", VOLUMES),
            ("CustomResourceDefinition", DEFINITIONS),
        ];
        Vec::from_iter(kinds.map(|(name, qualified)| {
            let (resource, group) = qualified.split_once('.').unwrap_or((qualified, ""));
            let mut kind = Kind::other(group, name, resource);
            kind.is_cluster_scoped = true;
            kind
        }))
    }

    fn interests(&self, kind: &Kind) -> Vec<Interest> {
        interests::all(kind)
    }

    fn guards<'k>(&self, kinds: &[&'k Kind]) -> Vec<Guard<'k>> {
        interests::guards(kinds)
    }

    fn needs(&self) -> Vec<Need> {
        let own = [
            Need::of::<PodClaims>(),
            Need::of::<Protected>(),
            Need::of::<WholeObject>(),
            Need::of::<users::Workload>(),
        ];
        retention::needs().into_iter().chain(own).collect()
    }

    fn check(&self, subject: &Subject, findings: &mut Findings) {
        if subject.operation == Operation::Update {
            return scaling::check(subject, findings);
        }
        findings.extend(match &*subject.kind.qualified_resource() {
            _ if subject.origin == Origin::Manifest => pruning::check(subject),
            _ if is_protected(subject.object) => Some(protection::of_itself(subject)),
            VOLUMES => volumes::check(subject),
            DEFINITIONS => definitions::check(subject),
            NAMESPACES => objects::namespace(subject),
            _ if subject.kind.is_claim() => objects::claim(subject),
            _ => objects::owner(subject),
        });
    }

    fn audit(&self, subject: &Subject, findings: &mut Findings) {
        findings.extend(match subject.kind.is_claim() {
            true => terminating::claim(subject),
            false => terminating::volume(subject),
        });
    }

    fn examples(&self) -> &'static str {
        include_str!("examples.yaml")
    }
}

/// A finding about a whole object points at its name.
fn name_field() -> FieldPath {
    FieldPath::new("metadata.name")
}

/// A server without a cluster has nothing that could be lost.
fn unchecked(what: &str, why: Unavailable) -> Option<Finding> {
    (why != Unavailable::NoCluster).then(|| {
        let problem = format!("doorward cannot tell {what}: {why}");
        let fix = "`doorward trash` shows what it holds afterwards";
        Finding::warning(name_field(), problem, fix)
    })
}
