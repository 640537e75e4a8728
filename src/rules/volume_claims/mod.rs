//! `volume-claims`: claims that will work, and changes to them that can be carried out.

mod advice;
mod api_version;
mod autoscaler;
mod bare_claim;
mod changes;
mod claims;
mod classes;
mod commands;
mod diff;
mod expansion;
mod forewarning;
mod guard;
mod immutable;
mod judge;
mod last_applied;
mod meaning;
mod misplaced;
mod mounts;
mod pending;
mod plain_set;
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
mod watches;

pub use self::settings::VolumeClaims;
use super::facts::{Autoscaler, Need, PodClaims, StatefulSet, StorageClass};
use super::finding::Findings;
use super::volumes::NamedVolume;
use super::{Action, Additions, Guard, Hook, Interest, Origin, Rule, Subject};
use crate::cel::Expr;
use crate::kinds::Kind;
use crate::object::path::PathPattern;

impl Rule for VolumeClaims {
    fn name(&self) -> &'static str {
        "volume-claims"
    }

    fn action(&self) -> Action {
        self.action
    }

    fn interest(&self, hook: Hook, kind: &Kind) -> Option<Interest> {
        let may_hold_claims = kind.all_claims().next().is_some() || !kind.wrong_places().is_empty();
        Some(match hook {
            Hook::Check if may_hold_claims => match bare_claim::when(kind) {
                Some(when) => Interest::reading(checked_fields(kind)).on_create(when),
                None => watches::interest(kind, checked_fields(kind)),
            },
            Hook::Add if forewarning::applies_to(kind) => {
                let fixed = immutable::FIELDS.map(PathPattern::of).into();
                Interest::reading([checked_fields(kind), fixed].concat())
                    .on_create(Expr::ALWAYS)
                    .on_update(forewarning::changes_fixed_field())
            }
            Hook::Add if bare_claim::is(kind) => {
                Interest::reading(stored::claim_fields()).on_create(Expr::ALWAYS)
            }
            _ => return None,
        })
    }

    fn guards<'k>(&self, kinds: &[&'k Kind]) -> Vec<Guard<'k>> {
        guard::all(kinds)
    }

    fn needs(&self) -> Vec<Need> {
        vec![
            Need::of::<StorageClass>(),
            Need::of::<StatefulSet>(),
            Need::of::<NamedVolume>(),
            Need::of::<PodClaims>(),
            Need::of::<Autoscaler>(),
        ]
    }

    fn check(&self, subject: &Subject, findings: &mut Findings) {
        findings.extend(api_version::check(subject));
        claims::check(self, subject, findings);
        changes::check(self, subject, findings);
    }

    /// It adds nothing. `check` has said all this as errors.
    fn add(&self, _: Hook, subject: &Subject, findings: &mut Findings) -> Additions {
        match subject.origin {
            Origin::Review if bare_claim::is(subject.kind) => {
                bare_claim::warn_of_class(subject, findings)
            }
            Origin::Review => forewarning::warn(self, subject, findings),
            Origin::Manifest | Origin::Stored => {}
        }
        Additions::default()
    }

    fn missed(&self, _: Hook, subject: &Subject, findings: &mut Findings) {
        match bare_claim::is(subject.kind) {
            true => stored::check_claim(subject, findings),
            false => stored::check_stateful_set(subject, findings),
        }
    }

    fn examples(&self) -> &'static str {
        include_str!("examples.yaml")
    }
}

fn checked_fields(kind: &Kind) -> Vec<PathPattern> {
    let of_claims = kind.all_claims().flat_map(|path| {
        [
            path.fields(),
            mounts::fields(path),
            pending::fields(path),
            recreation::fields(path),
            advice::fields(path),
        ]
        .concat()
    });
    of_claims
        .chain(kind.wrong_places())
        .chain(bare_claim::fields(kind))
        .chain([api_version::field(), last_applied::field()])
        .collect()
}
