//! `mounts`: a workload finds its data where it looks for it.

mod contents;
mod covers;
mod former_name;
mod hooks;
mod images;
mod interests;
mod moves;
mod pairs;
mod pods;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::pods::PodSpec;
use super::facts::{Need, PodClaims, StatefulSet, StorageClass};
use super::finding::Findings;
use super::volumes::StoredClaim;
use super::{Action, Interest, Rule, Subject};
use crate::kinds::Kind;

/// Checks that a container's persistent folders stay on their claims.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Mounts {
    pub action: Action,
}

impl Rule for Mounts {
    fn name(&self) -> &'static str {
        "mounts"
    }

    fn action(&self) -> Action {
        self.action
    }

    fn interests(&self, kind: &Kind) -> Vec<Interest> {
        interests::all(kind)
    }

    fn needs(&self) -> Vec<Need> {
        vec![
            Need::of::<StoredClaim>(),
            Need::of::<StorageClass>(),
            Need::of::<StatefulSet>(),
            Need::of::<PodClaims>(),
        ]
    }

    fn check(&self, subject: &Subject, findings: &mut Findings) {
        findings.extend(hooks::check(subject));
        findings.extend(former_name::check(subject));
        for path in &pods::paths(subject.kind) {
            let items = path.last_item().unwrap_or_default();
            let all = |version| PodSpec::all(subject.kind, path, &items, version);
            let before = subject.old.map(all).unwrap_or_default();
            for (names, now) in &all(subject.object) {
                let before = before.get(names);
                let pairs = before.map(|it| pairs::all(it, now)).unwrap_or_default();
                images::check(now, &pairs, findings);
                if let Some(before) = before {
                    moves::check(subject, [before, now], &pairs, findings);
                }
                findings.extend(
                    pairs
                        .iter()
                        .flat_map(|(old, new)| covers::check(subject, old, new)),
                );
            }
        }
    }

    fn examples(&self) -> &'static str {
        include_str!("examples.yaml")
    }
}
