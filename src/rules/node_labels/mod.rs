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
use super::Operation::{Create, Update};
use super::facts::{AnnotatedPod, LabelledNamespace, LabelledNode, Need, Owner, Pod};
use super::finding::Findings;
use super::{Action, Additions, Guard, Hook, Interest, Rule, Subject};
use crate::cel::Expr;
use crate::kinds::Kind;
use crate::object::keys::{REQUEST_ANNOTATIONS, REQUIRE_NODE_LABELS_LABEL};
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

    fn interests(&self, kind: &Kind) -> Vec<Interest> {
        let node_in = |hook, field| Interest::new(hook, &[Create]).reading([field]);
        let mut all = Vec::from_iter(kind.is_target.then(|| {
            Interest::new(Hook::Check, &[Create, Update])
                .reading(requests::fields(kind))
                .reading(reads::fields(self, kind))
        }));
        if kind.is_target {
            all.push(reads::labels_of_pods(kind));
        }
        if kind.is("", "Binding") {
            let binding = || node_in(Hook::Placement, "target.name").only_when(Expr::ALWAYS);
            all.extend([binding(), binding().of_subresource("binding")]);
        } else if kind.is("", "Pod") {
            let names_a_node = Expr::new("object.spec.?nodeName.orValue('') != ''");
            all.extend([
                node_in(Hook::Placement, "spec.nodeName").only_when(names_a_node),
                node_in(Hook::Add, "spec.nodeName").only_when(may_ask()),
                node_in(Hook::Audit, "spec.nodeName"),
            ]);
        }
        all
    }

    fn guards<'k>(&self, kinds: &[&'k Kind]) -> Vec<Guard<'k>> {
        Vec::from_iter(guard::unexposed(self, kinds))
    }

    fn guard_warnings(&self) -> Vec<String> {
        guard::warnings(self)
    }

    fn needs(&self) -> Vec<Need> {
        vec![
            Need::of::<LabelledNamespace>().with_labels([REQUIRE_NODE_LABELS_LABEL]),
            Need::of::<LabelledNode>().with_labels_matching(&self.exposed),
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

    fn audit(&self, subject: &Subject, findings: &mut Findings) {
        if namespaces::delivers(self, subject) {
            findings.extend(undelivered::findings(self, subject));
        }
    }

    fn examples(&self) -> &'static str {
        include_str!("examples.yaml")
    }
}

/// Whether a Pod may ask for node labels, by itself or through an owner.
fn may_ask() -> Expr {
    let has = |key| Expr::new(format!("object.metadata.?annotations[?'{key}'].hasValue()"));
    Expr::new("has(object.metadata.ownerReferences)").or(Expr::any(REQUEST_ANNOTATIONS.map(has)))
}
