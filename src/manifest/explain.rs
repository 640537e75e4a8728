//! The answer of `/debug/explain`: what applying each object of a text would lead to.

use std::collections::HashMap;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::assess::{Applier, Assessment, Reach};
use super::{Batch, Document, Manifest, Packed, Position, Source, read_within};
use crate::admission::{Add, Gate};
use crate::object::identity::Identity;
use crate::rules::facts::{Query, Unavailable, WholeObject, with_facts};
use crate::rules::finding::Finding;

/// Twice what the API server takes in one request, for an object and its old version.
pub const MAX_EXPLAIN_BYTES: usize = 6 << 20;
/// Keys count too.
const MAX_EXPLAIN_VALUES: usize = 400_000;
/// The most findings that are listed for all the objects of one manifest.
const MAX_EXPLAIN_FINDINGS: usize = 50_000;
/// Of more objects of one name, each in another namespace, only the last are searched.
const MAX_NAMESAKES: usize = 100;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Explanation {
    pub objects: Vec<Explained>,
    pub errors: Vec<Misread>,
    /// This many documents are no Kubernetes objects.
    #[serde(default)]
    pub skipped: usize,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Explained {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub allowed: bool,
    /// Without this, the object was judged as a create.
    #[serde(default)]
    pub compared_with: Option<OldVersion>,
    pub reach: Reach,
    pub findings: Vec<Located>,
    pub patch: Vec<Add>,
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OldVersion {
    /// The caller gave it, or it stands earlier in the same text.
    Given,
    Live,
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
    #[serde(default, rename = "inOld")]
    pub is_in_old: bool,
}

impl Gate {
    /// An object is an update of the last one of its name in `old` or earlier in `source`, or else of the live one.
    pub async fn explain(
        &self,
        source: &Source,
        old: Option<&Source>,
        applier: Applier<'_>,
        deadline: Instant,
    ) -> Explanation {
        let mut explanation = Explanation::default();
        let old = Vec::from_iter(
            old.into_iter()
                .flat_map(|it| self.objects(it, true, &mut explanation)),
        );
        let manifests = self.objects(source, false, &mut explanation);
        let key = |it: &Manifest| {
            let name = it.node.text(&["metadata", "name"]);
            let namespace = Some(it.namespace()).filter(|it| !it.is_empty());
            (!name.is_empty()).then(|| {
                (
                    Identity::of((it.group(), &it.kind, name)),
                    namespace.map(Identity::of),
                )
            })
        };
        // A manifest often leaves its namespace out, while `kubectl get` always gives it.
        let mut earlier = HashMap::<_, Vec<_>>::new();
        for (manifest, (name, namespace)) in old.iter().filter_map(|it| Some((it, key(it)?))) {
            earlier.entry(name).or_default().push((namespace, manifest));
        }
        let mut batch = Batch::default();
        manifests.iter().for_each(|it| batch.add(it, &self.policy));
        let mut listed = 0;
        for manifest in &manifests {
            let given = key(manifest).and_then(|(name, own)| {
                let namesakes = earlier.entry(name).or_default();
                let mut fitting = namesakes.iter().rev().take(MAX_NAMESAKES);
                let found = fitting.find(|(it, _)| it.zip(own).is_none_or(|(a, b)| a == b));
                let found = found.map(|(_, old)| &old.node);
                namesakes.push((own, manifest));
                found
            });
            let (mut assessment, compared_with) = match given.or(manifest.old()) {
                None => self.against_live(manifest, &batch, applier, deadline).await,
                old => {
                    let assessment = self.assess(manifest, old, &batch, applier, deadline);
                    (assessment.await, Some(OldVersion::Given))
                }
            };
            if batch.judges_owner_of(manifest, &self.policy) {
                assessment.findings.clear();
            }
            let room = MAX_EXPLAIN_FINDINGS.saturating_sub(listed).max(1);
            listed += assessment.findings.len();
            let locate = |finding: Finding| Located {
                position: source.position(manifest.locate(&finding).start),
                finding,
            };
            explanation.objects.push(Explained {
                kind: manifest.kind.clone(),
                namespace: manifest.namespace().to_owned(),
                name: manifest.name().to_owned(),
                allowed: !assessment.findings.iter().any(Finding::is_error),
                compared_with,
                reach: assessment.reach,
                findings: assessment
                    .findings
                    .into_iter()
                    .take(room)
                    .map(locate)
                    .collect(),
                patch: assessment.patch,
                notes: assessment.notes,
            });
        }
        explanation
    }

    /// The parser cannot be held across an await, so all is read at once.
    fn objects<'s>(
        &self,
        source: &'s Source,
        is_in_old: bool,
        explanation: &mut Explanation,
    ) -> Vec<Manifest<'s>> {
        let mut objects = Vec::new();
        for document in read_within(source, MAX_EXPLAIN_VALUES) {
            match document.screened(&self.policy) {
                Document::Object(manifest) => objects.push(*manifest),
                Document::Other => explanation.skipped += 1,
                Document::Unreadable(error) => explanation.errors.push(Misread {
                    position: source.position(error.span.start),
                    message: error.fault.to_string(),
                    is_in_old,
                }),
            }
        }
        objects
    }

    async fn against_live(
        &self,
        manifest: &Manifest<'_>,
        batch: &Batch,
        applier: Applier<'_>,
        deadline: Instant,
    ) -> (Assessment, Option<OldVersion>) {
        let live = self.live(manifest, applier, deadline).await;
        let old = live.iter().flatten().find_map(|it| it.unpack().ok());
        let mut assessment = self
            .assess(manifest, old.as_ref(), batch, applier, deadline)
            .await;
        match &live {
            // An apply keeps the labels that only the live object has.
            Ok(Some(_)) => (assessment.patch, assessment.notes) = Default::default(),
            Ok(None) | Err(Unavailable::NoCluster) => {}
            Err(why) => assessment
                .notes
                .push(format!("it was not compared with a live object: {why}")),
        }
        (assessment, old.map(|_| OldVersion::Live))
    }

    /// Only a target is read, and so never a Secret. An AdmissionReview says itself what it is.
    async fn live(
        &self,
        manifest: &Manifest<'_>,
        applier: Applier<'_>,
        deadline: Instant,
    ) -> Result<Option<Packed>, Unavailable> {
        let kind = self.policy.kinds.target(manifest.group(), &manifest.kind);
        let Some(kind) = kind.filter(|_| manifest.request.is_none()) else {
            return Ok(None);
        };
        let namespace = Some(manifest.namespace()).filter(|it| !it.is_empty());
        let name = manifest.node.text(&["metadata", "name"]);
        let query = Query::whole(kind, namespace.unwrap_or(applier.namespace), name);
        let found = with_facts(&*self.facts, deadline, |facts| {
            facts.ask::<WholeObject>(&query)
        });
        Ok(found.await?.first().map(|it| Packed::from(&it.0)))
    }
}
