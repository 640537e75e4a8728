//! What applying a manifest would lead to.

use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::{Batch, Document, Manifest, Node, Position, Source, read_within};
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

/// Twice what the API server takes in one request, for an object and its old version.
pub const MAX_EXPLAIN_BYTES: usize = 6 << 20;
/// Keys count too.
const MAX_EXPLAIN_VALUES: usize = 400_000;
/// The most findings that are listed for all the objects of one manifest.
const MAX_EXPLAIN_FINDINGS: usize = 50_000;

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

/// The answer of `/debug/explain`.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Explanation {
    pub objects: Vec<Explained>,
    pub errors: Vec<Misread>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Explained {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub allowed: bool,
    pub reach: Reach,
    pub findings: Vec<Located>,
    pub patch: Vec<Add>,
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Located {
    #[serde(flatten)]
    pub position: Position,
    #[serde(flatten)]
    pub finding: Finding,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Misread {
    #[serde(flatten)]
    pub position: Position,
    pub message: String,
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

    pub async fn explain(
        &self,
        source: &Source,
        applier: Applier<'_>,
        deadline: Instant,
    ) -> Explanation {
        let mut explanation = Explanation::default();
        let mut listed = 0;
        // The parser cannot be held across an await.
        let documents: Vec<_> = read_within(source, MAX_EXPLAIN_VALUES)
            .map(|document| document.screened(&self.policy))
            .collect();
        let mut batch = Batch::default();
        for document in &documents {
            if let Document::Object(manifest) = document {
                batch.add(manifest, &self.policy);
            }
        }
        for document in documents {
            match document {
                Document::Other => {}
                Document::Unreadable(error) => explanation.errors.push(Misread {
                    position: source.position(error.span.start),
                    message: error.fault.to_string(),
                }),
                Document::Object(manifest) => {
                    let Assessment {
                        reach,
                        mut findings,
                        patch,
                        notes,
                    } = self
                        .assess(&manifest, None, &batch, applier, deadline)
                        .await;
                    if batch.judges_owner_of(&manifest, &self.policy) {
                        findings.clear();
                    }
                    let allowed = !findings.iter().any(Finding::is_error);
                    let room = MAX_EXPLAIN_FINDINGS.saturating_sub(listed).max(1);
                    listed += findings.len();
                    let locate = |finding: Finding| Located {
                        position: source.position(manifest.locate(&finding).start),
                        finding,
                    };
                    explanation.objects.push(Explained {
                        kind: manifest.kind.clone(),
                        namespace: manifest.namespace().to_owned(),
                        name: manifest.name().to_owned(),
                        allowed,
                        reach,
                        findings: findings.into_iter().take(room).map(locate).collect(),
                        patch,
                        notes,
                    });
                }
            }
        }
        explanation
    }
}
