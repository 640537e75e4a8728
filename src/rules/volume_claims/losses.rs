//! Words the refusal of a change that takes volumes out of use.

use super::advice;
use super::update::{MOST_CLAIMS, OldClaim, Update};
use crate::kinds::{Outcome, Removal};
use crate::object::field::FieldPath;
use crate::rules::finding::Finding;
use crate::rules::retention;
use crate::rules::volumes::{StoredClaim, VolumeNames};
use crate::text::first_few;

pub struct Loss<'a> {
    pub update: &'a Update<'a>,
    pub claims: &'a [OldClaim],
    /// Only some of the volumes of these claims go.
    pub is_partial: bool,
    /// These names take the place of the path's `volumes`.
    pub names: Option<&'a str>,
}

impl<'a> Loss<'a> {
    pub fn of(update: &'a Update<'a>, claims: &'a [OldClaim]) -> Self {
        Self {
            update,
            claims: &claims[..claims.len().min(MOST_CLAIMS)],
            is_partial: false,
            names: None,
        }
    }

    /// `what` is the change, whose `outcome` loses data.
    pub fn refusal(
        &self,
        field: FieldPath,
        what: &str,
        outcome: Outcome,
        removal: Removal,
    ) -> Finding {
        let old = self.update.old_slot;
        // Claims that are written in another object have no name here.
        let names = self.claims.iter().map(|claim| claim.name.as_str());
        let mut names = names.chain(self.claims.is_empty().then_some(""));
        let outcome = match names.any(|name| old.deletes_volumes(name, outcome, removal)) {
            true => Outcome::Deletes,
            false => Outcome::LeftBehind,
        };
        let (consequence, volumes) = (advice::consequence(outcome), self.volumes(outcome));
        Finding::error(
            field,
            format!("{what}, so {consequence}: {volumes}"),
            advice::remedy(outcome),
        )
    }

    /// Names the volumes. If they are deleted, it also says whether the trash would hold them.
    pub fn volumes(&self, outcome: Outcome) -> String {
        let (subject, options) = (self.update.subject, self.update.slot.options);
        let patterns = self.claims.iter().filter_map(|it| match self.names {
            Some(names) => Some(self.update.slot.filled(names, &it.name)),
            None => self.update.slot.volume_names(&it.name),
        });
        // Names of wildcards alone would take in other objects' claims.
        let patterns = Vec::from_iter(patterns.filter(|it| it.contains(char::is_alphanumeric)));
        let found = match patterns.is_empty() {
            true => Vec::new(),
            false => StoredClaim::named(subject.facts, subject.namespace, &patterns.join("|"))
                .unwrap_or_default(),
        };
        let usual = patterns.iter().map(|it| VolumeNames::usual(it));
        let some = if self.is_partial { "some of " } else { "" };
        let names = match (&found[..], &patterns[..]) {
            ([], []) => format!("{some}its PersistentVolumeClaims"),
            ([], _) => format!(
                "{some}the PersistentVolumeClaims named {}",
                first_few(usual, 3)
            ),
            _ => format!(
                "{some}the PersistentVolumeClaims {}",
                retention::listed(&found)
            ),
        };
        let class = self.claims.first().and_then(|it| it.class.as_deref());
        match outcome == Outcome::Deletes && !options.in_other_cluster {
            true => format!("{names}; {}", retention::outlook(subject, &found, class)),
            false => names,
        }
    }
}
