//! `volume-claims`: claims that will work, and changes to them that can be carried out.

mod advice;
mod api_version;
mod autoscaler;
mod bare_claim;
mod changes;
mod claims;
mod diff;
mod in_place;
mod last_applied;
mod meaning;
mod misplaced;
mod mounts;
mod outcomes;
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
        let may_hold_claims = kind.all_claims().next().is_some() || !kind.wrong_places.is_empty();
        if hook != Hook::Check || !may_hold_claims {
            return None;
        }
        let fields = kind.all_claims().flat_map(|path| {
            [
                path.fields(),
                mounts::fields(path),
                pending::fields(path),
                recreate::fields(path),
                advice::fields(path),
            ]
            .concat()
        });
        Some(Interest {
            fields: fields
                .chain(kind.wrong_places.clone())
                .chain(bare_claim::fields(kind))
                .chain([api_version::field(), last_applied::field()])
                .collect(),
            when: bare_claim::when(kind)
                .unwrap_or_else(|| has_claims(kind).or(misplaced::when(kind))),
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

fn has_claims(kind: &Kind) -> Expr {
    let walk = Walk::through(kind);
    // Storage is what most of these kinds are for, so a condition would spare few calls.
    if kind
        .claims
        .iter()
        .any(|claims| claims.on_change.is_some() || !claims.default_sizes.is_empty())
    {
        return Expr::ALWAYS;
    }
    let lasting = kind
        .claims
        .iter()
        .map(|claims| walk.finds_in_either_version(&claims.path));
    let ephemeral = kind.ephemeral_claims.iter();
    Expr::any(
        lasting
            .chain(ephemeral.map(|claims| walk.finds("object", &claims.path, &|_| Expr::ALWAYS))),
    )
}
