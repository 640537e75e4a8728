//! `node-labels`: a workload may ask only for the node labels that the policy exposes, and its
//! Pods get them before they start.

mod delivery;
mod guard;
mod misspelt;
mod namespaces;
mod reads;
mod requests;
mod settings;
mod undelivered;

pub use self::settings::NodeLabels;
use super::facts::{AnnotatedPod, Namespace, Need, Node, Owner, Pod};
use super::finding::Findings;
use super::{Action, Additions, Guard, Hook, Interest, Rule, Subject};
use crate::cel::{Expr, Watch};
use crate::kinds::Kind;
use crate::object::keys::{REQUEST_ANNOTATIONS, REQUIRE_NODE_LABELS_LABEL};
use crate::object::path::PathPattern;
use crate::text::quoted;

impl Rule for NodeLabels {
    fn name(&self) -> &'static str {
        "node-labels"
    }

    fn action(&self) -> Action {
        self.action
    }

    fn setting_warnings(&self) -> Vec<String> {
        let globs = self.exposed.iter().filter_map(|pattern| {
            let meant = quoted(&pattern.meant_as_glob()?);
            let pattern = quoted(&pattern.to_string());
            Some(format!(
                "the exposed pattern {pattern} looks like a glob, but is a regular expression \
                 that must match a whole key; did you mean {meant}?"
            ))
        });
        globs.collect()
    }

    fn other_kinds(&self) -> Vec<Kind> {
        vec![Kind::other("", "Binding", "bindings")]
    }

    fn interest(&self, hook: Hook, kind: &Kind) -> Option<Interest> {
        let node_in =
            |field, when| Some(Interest::reading([PathPattern::of(field)]).on_create(when));
        match hook {
            Hook::Check if kind.is_target => {
                let (requests, reads) = (requests_of(kind), reads::interest(self, kind));
                let both = Interest::reading([requests.fields, reads.fields].concat());
                Some(both.watching(requests.watches).watching(reads.watches))
            }
            Hook::Placement if kind.is("", "Binding") => node_in("target.name", Expr::ALWAYS),
            Hook::Placement if kind.is("", "Pod") => node_in(
                "spec.nodeName",
                Expr::new("object.spec.?nodeName.orValue('') != ''"),
            ),
            Hook::Add if kind.is("", "Pod") => node_in("spec.nodeName", may_ask()),
            _ => None,
        }
    }

    fn guards<'k>(&self, kinds: &[&'k Kind]) -> Vec<Guard<'k>> {
        Vec::from_iter(guard::unexposed(self, kinds))
    }

    fn guard_warnings(&self) -> Vec<String> {
        guard::warnings(self)
    }

    fn marks(&self, kind: &Kind) -> Vec<(PathPattern, &'static str)> {
        reads::marks(kind)
    }

    fn needs(&self) -> Vec<Need> {
        vec![
            Need::of::<Namespace>().with_labels([REQUIRE_NODE_LABELS_LABEL]),
            Need::of::<Node>().with_labels_matching(&self.exposed),
            Need::of::<Pod>(),
            Need::of::<AnnotatedPod>(),
            Need::of::<Owner>(),
        ]
    }

    fn check(&self, subject: &Subject, findings: &mut Findings) {
        requests::check(self, subject, findings);
        reads::check(self, subject, findings);
    }

    fn add(&self, hook: Hook, subject: &Subject, findings: &mut Findings) -> Additions {
        let annotations = match hook {
            _ if !namespaces::delivers(self, subject) => Vec::new(),
            Hook::Add => delivery::to_unbound_pod(subject),
            _ if subject.is_core("Binding") => delivery::to_binding(self, subject, findings),
            _ => delivery::to_placed_pod(self, subject, findings),
        };
        Additions {
            annotations,
            ..Additions::default()
        }
    }

    fn missed(&self, hook: Hook, subject: &Subject, findings: &mut Findings) {
        if hook == Hook::Placement && namespaces::delivers(self, subject) {
            findings.extend(undelivered::findings(self, subject));
        }
    }

    fn examples(&self) -> &'static str {
        include_str!("examples.yaml")
    }
}

/// Of a Pod: by itself, or through an owner.
fn may_ask() -> Expr {
    let has = |key| Expr::new(format!("object.metadata.?annotations[?'{key}'].hasValue()"));
    Expr::new("has(object.metadata.ownerReferences)").or(Expr::any(REQUEST_ANNOTATIONS.map(has)))
}

/// The annotations that may hold a request.
fn maps_of(kind: &Kind) -> impl Iterator<Item = PathPattern> {
    let own = PathPattern::of("metadata.annotations");
    [own].into_iter().chain(kind.pod_annotations.clone())
}

fn requests_of(kind: &Kind) -> Interest {
    let own = PathPattern::of("metadata.annotations");
    // Not the object's own annotations as a whole, which network plugins change on every Pod.
    let requests = REQUEST_ANNOTATIONS
        .map(|key| own.then(key))
        .into_iter()
        .chain(kind.pod_annotations.clone());
    let zones = kind.zone_awareness.iter();
    let watches = maps_of(kind)
        .map(|map| Watch::of(map).only_entries(&REQUEST_ANNOTATIONS, misspelt::MAY_BE_ONE))
        .chain(zones.clone().cloned().map(Watch::of));
    let fields = requests.chain(zones.map(|path| path.then("topologyKey")));
    Interest::reading(fields).watching(watches)
}
