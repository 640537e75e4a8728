//! The update of one slot.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::settings::VolumeClaims;
use crate::kinds::{Claim, Outcome, Removal, Slot};
use crate::object::json::Json;
use crate::object::quantity::Quantity;
use crate::rules::Subject;
use crate::rules::facts::{StatefulSet, Unavailable};
use crate::rules::volumes::Volumes;

/// The volumes of further claims are not looked at.
pub const MOST_CLAIMS: usize = 16;

pub struct Update<'a> {
    pub settings: &'a VolumeClaims,
    pub subject: &'a Subject<'a>,
    pub old: &'a Json<'a>,
    /// If the slot is gone, this is the old one too.
    pub slot: &'a Slot<'a>,
    pub old_slot: &'a Slot<'a>,
    pub old_claims: OnceCell<Vec<OldClaim>>,
}

#[derive(Clone)]
pub struct OldClaim {
    pub name: String,
    pub class: Option<String>,
}

impl OldClaim {
    fn of(claim: &Claim) -> Self {
        Self {
            name: claim.name.to_owned(),
            class: claim.class().map(str::to_owned),
        }
    }
}

impl Update<'_> {
    /// Gives the StatefulSet that the operator has made. Without a cluster there is none.
    pub fn live(&self) -> Result<Option<Arc<StatefulSet>>, Unavailable> {
        let Some(name) = self.slot.stateful_set_name() else {
            return Ok(None);
        };
        match self.subject.facts.get(self.subject.namespace, &name) {
            Err(Unavailable::NoCluster) => Ok(None),
            answer => answer,
        }
    }

    /// Gives the size in the template of that StatefulSet.
    pub fn live_size(&self, claim: &Claim) -> Option<Quantity> {
        let live = self.live().ok()??;
        live.claims.iter().find(|(name, _)| name == claim.name)?.1
    }

    /// Sums up the volumes that were made from `claim`, if there are any and their names are known.
    pub fn volumes(&self, claim: &Claim) -> Result<Option<Volumes>, Unavailable> {
        if self.subject.kind.is_claim() {
            return Ok(Volumes::of(self.old));
        }
        let Some(names) = &self.slot.volume_names(claim.name) else {
            return Ok(None);
        };
        Volumes::named(self.subject.facts, self.subject.namespace, names)
    }

    /// Tells whether the Pods have this claim today, if that can be told.
    pub fn exists(&self, claim: &Claim) -> Option<bool> {
        match self.live() {
            Ok(Some(live)) => Some(live.has_template(claim.name)),
            _ => self.volumes(claim).ok()?.map(|_| true),
        }
    }

    /// Gives the claims that the old version's Pods got, sorted by their names.
    pub fn old_claims(&self) -> &[OldClaim] {
        self.old_claims.get_or_init(|| {
            let default_name = self.slot.default_name();
            let claims = self.old_slot.claims_in_effect(default_name.as_deref());
            let uses = self.slot.options.used_by.iter();
            let named = BTreeSet::from_iter(
                uses.flat_map(|it| it.named(&self.subject.kind.pod_templates, self.old)),
            );
            // If nothing names any template, something that doorward cannot see may do so.
            let used = claims
                .iter()
                .filter(|it| named.is_empty() || named.contains(it.name));
            let mut claims = Vec::from_iter(used.map(OldClaim::of));
            claims.sort_by(|a, b| a.name.cmp(&b.name));
            claims
        })
    }

    pub fn old_claim(&self, name: &str) -> Option<&OldClaim> {
        let claims = self.old_claims();
        claims.get(claims.binary_search_by(|it| (*it.name).cmp(name)).ok()?)
    }

    /// Whether the old version says to delete volumes. A code that accepts leaving them must not accept that.
    pub fn deletes_any(&self, outcome: Outcome) -> bool {
        let mut claims = self.old_claims().iter().take(MOST_CLAIMS);
        claims.any(|it| {
            self.old_slot
                .deletes_volumes(&it.name, outcome, Removal::Set)
        })
    }

    /// Gives what an accept code says of the place of a change.
    pub fn place(&self) -> (String, Vec<Cow<'_, str>>) {
        (
            self.slot.options.path.to_string(),
            self.slot.set_names().collect(),
        )
    }
}
