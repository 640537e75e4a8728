//! `volume-claims`: claims that will work, and changes to them that can be carried out.

mod advice;
mod api_version;
mod autoscaler;
mod changes;
mod claims;
mod diff;
mod in_place;
mod last_applied;
mod meaning;
mod misplaced;
mod mounts;
mod pending;
mod recreate;
mod report;
mod resize;
mod schema;
mod selector;
mod settings;
mod shape;
mod size;
mod update;
mod values;

pub use self::settings::VolumeClaims;
use super::finding::Findings;
use super::{Action, Cached, Hook, Interest, Need, Rule, Subject};
use crate::cel::{Expr, Walk};
use crate::kinds::Kind;

impl Rule for VolumeClaims {
    fn name(&self) -> &'static str {
        "volume-claims"
    }

    fn action(&self) -> Action {
        self.action
    }

    fn interest(&self, hook: Hook, kind: &Kind) -> Option<Interest> {
        let (walk, paths) = (Walk::through(kind), kind.claims.iter());
        let fields = paths.clone().flat_map(|path| {
            [
                path.fields(),
                mounts::fields(path),
                pending::fields(path),
                recreate::fields(path),
                advice::fields(path),
            ]
            .concat()
        });
        let has_claims = Expr::any(paths.map(|path| walk.finds_in_either_version(&path.path)));
        let may_hold_claims = !kind.claims.is_empty() || !kind.wrong_places.is_empty();
        (hook == Hook::Check && may_hold_claims).then(|| Interest {
            fields: fields
                .chain(kind.wrong_places.clone())
                .chain([api_version::field(), last_applied::field()])
                .collect(),
            when: has_claims.or(misplaced::when(kind)),
        })
    }

    fn needs(&self) -> Vec<Need> {
        let classes = self.check_expansion.then_some(Cached::StorageClasses);
        classes
            .into_iter()
            .chain([Cached::Owners])
            .map(Need::Objects)
            .collect()
    }

    fn check(&self, subject: &Subject, findings: &mut Findings) {
        findings.extend(api_version::check(subject));
        claims::check(self, subject, findings);
        changes::check(self, subject, findings);
    }

    fn examples(&self) -> &'static str {
        include_str!("examples.yaml")
    }
}
