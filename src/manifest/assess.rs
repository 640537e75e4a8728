//! What applying a manifest would lead to.

use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::{Batch, Manifest, Node};
use crate::admission::Add;
use crate::admission::Case;
use crate::admission::Gate;
use crate::admission::validate_unattributed;
use crate::kinds::Slot;
use crate::object::json::Json;
use crate::object::selection::Selection;
use crate::rules::facts::with_facts;
use crate::rules::finding::Finding;
use crate::rules::user::User;
use crate::rules::{Operation, Origin};

/// How much of an object the rules looked at.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reach {
    #[default]
    Uncovered,
    Exempt,
    Examined,
    /// It has claims, which were examined too.
    Storage,
}

#[derive(Debug, Default)]
pub struct Assessment {
    pub reach: Reach,
    pub findings: Vec<Finding>,
    pub patch: Vec<Add>,
    /// Why the patch may be incomplete.
    pub notes: Vec<String>,
}

/// Who applies a manifest, and where, as far as the manifest does not say.
#[derive(Debug, Clone, Copy)]
pub struct Applier<'a> {
    pub user: &'a str,
    pub namespace: &'a str,
}

impl Applier<'_> {
    pub const UNKNOWN: Self = Self {
        user: "you",
        namespace: "",
    };
}

impl Gate {
    pub async fn assess(
        &self,
        manifest: &Manifest<'_>,
        old: Option<&Node<'_>>,
        batch: &Batch,
        applier: Applier<'_>,
        deadline: Instant,
    ) -> Assessment {
        let covered = match manifest.is_gone {
            true => self.policy.coverage(manifest.group(), &manifest.kind),
            false => self
                .policy
                .coverage_of_writes(manifest.group(), &manifest.kind),
        };
        let Some(covered @ (_, coverage)) = covered else {
            return Assessment::default();
        };
        let fields = &coverage.all_fields;
        let object = manifest.node.to_json(fields);
        let old = old.or(manifest.old()).map(|old| old.to_json(fields));
        let user_info = manifest
            .user_info()
            .map(|info| info.to_json(&Selection::All))
            .unwrap_or_default();
        let user = User {
            name: user_info.get("username").as_str().unwrap_or(applier.user),
            groups: user_info
                .get("groups")
                .items()
                .iter()
                .map(Json::text)
                .collect(),
        };
        with_facts(&*self.facts, deadline, |facts| {
            let facts = batch.applied_to(facts);
            let mut case = Case::new(
                &self.policy,
                covered,
                Origin::Manifest,
                &user,
                &object,
                &facts,
            );
            if manifest.is_gone {
                case.subject.operation = Operation::Delete;
            } else if old.is_some() {
                (case.subject.operation, case.subject.old) = (Operation::Update, old.as_ref());
            }
            case.subject.namespace = match manifest.namespace() {
                "" => applier.namespace,
                named => named,
            };
            let mutation = case.mutate();
            let (refusals, notes): (Vec<_>, _) =
                mutation.findings.into_iter().partition(Finding::is_error);
            let reach = match Slot::written(covered.0, &object).is_empty() {
                _ if case.is_exempt() => Reach::Exempt,
                true => Reach::Examined,
                false => Reach::Storage,
            };
            Assessment {
                reach,
                findings: manifest
                    .allowing_for_parameters([validate_unattributed(&case), refusals].concat()),
                patch: mutation.patch,
                notes: notes.iter().map(Finding::message).collect(),
            }
        })
        .await
    }
}
