//! `volume-claims`: claims that will work, and changes to them that can be carried out.

mod advice;
mod api_version;
mod autoscaler;
mod changes;
mod claims;
mod classes;
mod diff;
mod drift;
mod expansion;
mod forewarning;
mod guard;
mod immutable;
mod interests;
mod judge;
mod last_applied;
mod losses;
mod meaning;
mod misplaced;
mod mounts;
mod ordinals;
mod other_fields;
mod pending;
mod recreation;
mod report;
mod schema;
mod selector;
mod settings;
mod shape;
mod size;
mod stored;
mod update;
mod values;

pub use self::settings::VolumeClaims;
use super::facts::{FixedSpec, Need, PodClaims, StatefulSet, WholeObject};
use super::finding::Findings;
use super::{Action, Additions, Guard, Hook, Interest, Origin, Rule, Subject, retention};
use crate::kinds::Kind;

impl Rule for VolumeClaims {
    fn name(&self) -> &'static str {
        "volume-claims"
    }

    fn action(&self) -> Action {
        self.action
    }

    fn interests(&self, kind: &Kind) -> Vec<Interest> {
        interests::all(kind)
    }

    fn guards<'k>(&self, kinds: &[&'k Kind]) -> Vec<Guard<'k>> {
        guard::all(kinds)
    }

    fn needs(&self) -> Vec<Need> {
        let own = [
            Need::of::<StatefulSet>(),
            Need::of::<FixedSpec>(),
            Need::of::<PodClaims>(),
            Need::of::<WholeObject>(),
        ];
        retention::needs().into_iter().chain(own).collect()
    }

    fn check(&self, subject: &Subject, findings: &mut Findings) {
        findings.extend(api_version::check(subject));
        claims::check(self, subject, findings);
        changes::check(self, subject, findings);
        findings.extend(ordinals::check(subject));
    }

    /// It adds nothing. `check` has said all this as errors.
    fn add(&self, _: Hook, subject: &Subject, findings: &mut Findings) -> Additions {
        if subject.origin == Origin::Review {
            forewarning::warn(self, subject, findings);
        }
        Additions::default()
    }

    fn audit(&self, subject: &Subject, findings: &mut Findings) {
        match subject.kind.is_claim() {
            true => stored::check_claim(subject, findings),
            false => stored::check_stateful_set(subject, findings),
        }
    }

    fn examples(&self) -> &'static str {
        include_str!("examples.yaml")
    }
}
