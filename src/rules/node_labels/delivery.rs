//! Copies the node labels that a Pod asks for into its annotations, once its node is known.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use super::namespaces::requires_labels;
use super::settings::NodeLabels;
use crate::kinds::Kinds;
use crate::object::field::FieldPath;
use crate::object::keys::{
    DELIVERED, DELIVERY_ANNOTATION, DELIVERY_ERROR_ANNOTATION, PENDING, REQUEST_ANNOTATIONS,
};
use crate::rules::facts::{AnnotatedPod, Facts, LabelledNode, Pod, Unavailable};
use crate::rules::finding::{Finding, Findings};
use crate::rules::lineage::{Gap, GapCause, Lineage};
use crate::rules::{Addition, Subject};
use crate::text::{clipped, quoted};

/// A Pod's annotations may hold 256 KiB in all; the explanation must not be what exceeds that.
const MAX_EXPLANATION_BYTES: usize = 1024;

/// Where a Pod's owners are to be found.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub facts: &'a dyn Facts,
    pub kinds: &'a Kinds,
    pub namespace: &'a str,
}

impl<'a> From<&Subject<'a>> for Surroundings<'a> {
    fn from(subject: &Subject<'a>) -> Self {
        Self {
            facts: subject.facts,
            kinds: subject.kinds,
            namespace: subject.namespace,
        }
    }
}

/// Why a label was not delivered.
#[derive(Debug, thiserror::Error)]
enum Obstacle {
    #[error("the node label {} is not exposed by the policy", quoted(.0))]
    NotExposed(String),
    #[error("the node {} has no label {}", quoted(.node), quoted(.key))]
    NotOnNode { node: String, key: String },
    #[error("the {kind} {} was not found", quoted(.name))]
    NotFound { kind: &'static str, name: String },
    #[error("the {kind} {} could not be read: {reason}", quoted(.name))]
    Unreadable {
        kind: &'static str,
        name: String,
        reason: Unavailable,
    },
    #[error("{0}")]
    Owner(Box<Gap>),
}

impl Obstacle {
    /// Whether doorward failed, as opposed to having found something out.
    fn is_failure(&self) -> bool {
        matches!(self, Self::Unreadable { .. } | Self::Owner(_))
    }

    fn fix(&self) -> &'static str {
        match self {
            Self::NotExposed(_) => "stop asking for it, or have it added to nodeLabels.exposed",
            Self::NotOnNode { .. } => "label the node, or keep the Pod off it with a node affinity",
            Self::NotFound { .. } => "check that it exists",
            Self::Unreadable { .. } | Self::Owner(_) => "check doorward's rights and its log",
        }
    }
}

/// Annotates a Binding, whose annotations the API server copies to the Pod.
pub fn to_binding(
    settings: &NodeLabels,
    subject: &Subject,
    findings: &mut Findings,
) -> Vec<Addition> {
    let (namespace, name) = (subject.namespace, subject.name());
    let uid = subject.metadata("uid").text();
    let answer = subject.facts.get_with_uid::<Pod>(namespace, name, uid);
    let pod = match found("Pod", name, answer) {
        Ok(pod) => pod,
        // The API server refuses the binding by itself.
        Err(Obstacle::NotFound { .. }) => return Vec::new(),
        // Most Pods ask for nothing, so this one is not marked.
        Err(obstacle) => {
            report(subject, &[obstacle], findings);
            return Vec::new();
        }
    };
    let may_be_forged = |key: &str| {
        let pod = (subject.facts).get_with_uid::<AnnotatedPod>(namespace, name, uid);
        pod.map_or(true, |pod| {
            pod.is_some_and(|pod| pod.annotations.contains(key))
        })
    };
    let node = subject.object.at(&["target", "name"]).text();
    deliver(settings, subject, &pod, node, may_be_forged, findings)
}

/// Annotates a Pod that is created with its `nodeName`, and so is never bound.
pub fn to_placed_pod(
    settings: &NodeLabels,
    subject: &Subject,
    findings: &mut Findings,
) -> Vec<Addition> {
    match subject.object.at(&["spec", "nodeName"]).text() {
        "" => Vec::new(),
        node => deliver(
            settings,
            subject,
            &Pod::new(subject.object),
            node,
            |_| false,
            findings,
        ),
    }
}

/// Marks a new Pod without a node, so that it shows if its binding never comes here.
pub fn to_unbound_pod(subject: &Subject) -> Vec<Addition> {
    let mark = subject.metadata("annotations").get(DELIVERY_ANNOTATION);
    let is_new =
        subject.old.is_none() && subject.object.at(&["spec", "nodeName"]).text().is_empty();
    let asks = || {
        !requests(subject.into(), &Pod::new(subject.object))
            .0
            .is_empty()
    };
    let is_due = is_new && mark.text() != PENDING && asks();
    Vec::from_iter(is_due.then(|| Addition::new(DELIVERY_ANNOTATION, PENDING)))
}

fn deliver(
    settings: &NodeLabels,
    subject: &Subject,
    pod: &Pod,
    node: &str,
    may_be_forged: impl Fn(&str) -> bool,
    findings: &mut Findings,
) -> Vec<Addition> {
    let (keys, gap) = requests(subject.into(), pod);
    let mut obstacles: Vec<_> = gap.map(Box::new).map(Obstacle::Owner).into_iter().collect();
    let mut labelled = None;
    if keys.iter().any(|key| settings.exposes(key)) {
        match found("node", node, subject.facts.get::<LabelledNode>("", node)) {
            Ok(node) => labelled = Some(node),
            Err(obstacle) => obstacles.push(obstacle),
        }
    }

    let present = subject.metadata("annotations");
    let (mut annotations, asks) = (Vec::new(), !keys.is_empty());
    for key in keys {
        if !settings.exposes(&key) {
            // Not emptied: the key could be that of an annotation which another policy demands.
            obstacles.push(Obstacle::NotExposed(key));
            continue;
        } else if let Some(value) = labelled.as_ref().and_then(|node| node.labels.get(&key)) {
            annotations.push(Addition::new(key, value));
            continue;
        } else if labelled.is_some() {
            let (node, key) = (node.to_owned(), key.clone());
            obstacles.push(Obstacle::NotOnNode { node, key });
        }
        // A binding cannot remove an annotation, but it can empty one.
        if !is_reserved(&key) && (present.entry(&key).is_some() || may_be_forged(&key)) {
            annotations.push(Addition::new(key, ""));
        }
    }
    if asks {
        let mark = if obstacles.is_empty() {
            DELIVERED
        } else {
            PENDING
        };
        annotations.push(Addition::new(DELIVERY_ANNOTATION, mark));
    }
    if !obstacles.is_empty() {
        let reasons: Vec<_> = obstacles.iter().map(ToString::to_string).collect();
        let reasons = reasons.join("; ");
        let explanation = clipped(&reasons, MAX_EXPLANATION_BYTES);
        annotations.push(Addition::new(DELIVERY_ERROR_ANNOTATION, explanation));
    }
    annotations.retain(|new| present.get(&new.key).as_str() != Some(&new.value));
    report(subject, &obstacles, findings);
    annotations
}

/// Delivery itself uses these annotations.
fn is_reserved(key: &str) -> bool {
    [DELIVERY_ANNOTATION, DELIVERY_ERROR_ANNOTATION].contains(&key)
        || REQUEST_ANNOTATIONS.contains(&key)
}

/// What the Pod and its owners ask for, and the owner whose request could not be read.
pub fn requests(at: Surroundings, pod: &Pod) -> (BTreeSet<String>, Option<Gap>) {
    let lineage = Lineage::trace(
        at.facts,
        at.kinds,
        at.namespace,
        pod.parents.nearest(at.kinds),
    );
    let inherited = lineage.ancestors.iter().flat_map(|owner| &owner.requested);
    let keys = pod.requested.iter().chain(inherited).cloned().collect();
    // An owner that is no target is read as a courtesy, and must not hold up its Pods.
    let gap = lineage.gap.filter(|gap| {
        let target = at.kinds.target(gap.owner.group(), &gap.owner.kind);
        target.is_some() && matches!(gap.cause, GapCause::Unavailable(_))
    });
    (keys, gap)
}

fn found<T>(
    kind: &'static str,
    name: &str,
    answer: Result<Option<T>, Unavailable>,
) -> Result<T, Obstacle> {
    let name = || name.to_owned();
    match answer {
        Ok(Some(fact)) => Ok(fact),
        Ok(None) => Err(Obstacle::NotFound { kind, name: name() }),
        Err(reason) => Err(Obstacle::Unreadable {
            kind,
            name: name(),
            reason,
        }),
    }
}

/// An obstacle is an error where the namespace requires its labels, and else a warning.
fn report(subject: &Subject, obstacles: &[Obstacle], findings: &mut Findings) {
    let is_required = LazyCell::new(|| requires_labels(subject));
    let finding = |obstacle: &Obstacle| {
        let field = FieldPath::new("metadata.annotations");
        if *is_required && !(subject.delivery.is_emergency && obstacle.is_failure()) {
            let problem = format!("{obstacle}, and the namespace requires its Pods' node labels");
            Finding::error(field, problem, obstacle.fix())
        } else {
            Finding::warning(field, obstacle.to_string(), obstacle.fix())
        }
    };
    findings.extend(obstacles.iter().map(finding));
}
