//! How the claims of one slot differ between two versions of an object.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use super::settings::VolumeClaims;
use super::{meaning, shape, size, values};
use crate::kinds::{Claim, Kind, Outcome, Shape, claim_size};
use crate::object::field::FieldPath;
use crate::object::names::is_dns_label;
use crate::object::quantity::Quantity;
use crate::rules::finding::Finding;
use crate::text::{clipped, short_digest};

/// How a [`Change::Setting`] shows the lack of a value.
pub const UNSET: &str = "unset";

pub struct Difference<'a> {
    /// This is the old version's claim if it is removed, and else the new one's.
    pub claim: &'a Claim<'a>,
    pub change: Change,
    /// What it replaces was a mistake, so this may be its fix.
    pub was_broken: bool,
}

pub enum Change {
    Added,
    Removed,
    Setting {
        field: FieldPath,
        from: String,
        to: String,
    },
    Size {
        from: Quantity,
        to: Quantity,
    },
}

impl fmt::Display for Change {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Added => formatter.write_str("is added"),
            Self::Removed => formatter.write_str("is removed"),
            Self::Setting { field, from, to } => {
                write!(formatter, "{field} changes from {from} to {to}")
            }
            Self::Size { from, to } => write!(formatter, "changes from {from} to {to}"),
        }
    }
}

pub fn differences<'a>(
    claims: &'a [Claim<'a>],
    old_claims: &'a [Claim<'a>],
    settings: &VolumeClaims,
) -> Vec<Difference<'a>> {
    let (by_name, old_by_name) = (first_by_name(claims), first_by_name(old_claims));
    let works = |claim: &Claim| is_dns_label(claim.name) || claim.options.shape != Shape::List;
    let names_worked = old_claims.iter().all(works) && old_by_name.len() == old_claims.len();

    let mut found = Vec::new();
    for (position, claim) in claims.iter().enumerate() {
        let mut note = |change, was_broken| {
            found.push(Difference {
                claim,
                change,
                was_broken,
            })
        };
        match old_by_name.get(claim.name) {
            _ if by_name.get(claim.name) != Some(&position) => {}
            Some(old) => compare(claim, &old_claims[*old], settings, &mut note),
            None => note(Change::Added, !names_worked),
        }
    }
    found.extend(reordering(claims, old_claims, &old_by_name).filter(|_| names_worked));
    let removed = old_claims
        .iter()
        .filter(|old| !by_name.contains_key(old.name));
    found.extend(removed.map(|claim| Difference {
        claim,
        change: Change::Removed,
        was_broken: !works(claim),
    }));
    found
}

/// An operator that recreates its StatefulSet does so for another order too.
fn reordering<'a>(
    claims: &'a [Claim<'a>],
    old_claims: &[Claim],
    old_by_name: &HashMap<&str, usize>,
) -> Option<Difference<'a>> {
    let is_same_set = claims.len() == old_claims.len()
        && claims
            .iter()
            .all(|claim| old_by_name.contains_key(claim.name));
    let (position, claim) = claims.iter().enumerate().find(|(position, claim)| {
        is_same_set
            && claim.options.on_change.rest == Some(Outcome::Recreates)
            && old_by_name.get(claim.name) != Some(position)
    })?;
    let [from, to] =
        [*old_by_name.get(claim.name)?, position].map(|index| format!("position {}", index + 1));
    let change = Change::Setting {
        field: FieldPath::default(),
        from,
        to,
    };
    Some(Difference {
        claim,
        change,
        was_broken: false,
    })
}

fn compare(
    claim: &Claim,
    old: &Claim,
    settings: &VolumeClaims,
    note: &mut dyn FnMut(Change, bool),
) {
    let now = meaning::of(claim, settings);
    let then = meaning::of(old, settings);
    if now != then {
        let broken = broken_settings(old);
        let show = |value: Option<&String>| {
            match value.map(|it| (it, clipped(it, 120))) {
                None => UNSET.to_owned(),
                Some((whole, shown)) if *whole == shown => whole.clone(),
                // Two long values must not read alike, or share an accept code.
                Some((whole, shown)) => format!("{shown} ({})", short_digest(whole.as_bytes())),
            }
        };
        for field in now.keys().chain(then.keys()).collect::<BTreeSet<_>>() {
            if now.get(field) != then.get(field) {
                let change = Change::Setting {
                    field: field.clone(),
                    from: show(then.get(field)),
                    to: show(now.get(field)),
                };
                note(change, was_broken(&broken, field));
            }
        }
    }
    let is_broken = |claim: &Claim| size::check(claim).is_some_and(|f| f.is_error());
    if let (Some(from), Some(to)) = (claim_size(&old.template), claim_size(&claim.template))
        && from != to
        && from > Quantity::ZERO
        && !is_broken(claim)
    {
        note(Change::Size { from, to }, is_broken(old));
    }
}

/// The settings that kept the old claim from working.
fn broken_settings(old: &Claim) -> BTreeSet<FieldPath> {
    let mut broken = BTreeSet::new();
    // As after `spex:`. No volume was made, so there is nothing to keep to.
    if old.template.get("spec").is_vacant() {
        broken.insert(FieldPath::new("spec"));
    }
    let mut note = |finding: Finding| {
        if !finding.blames_key {
            broken.insert(finding.field);
        }
    };
    shape::check(old, false, &mut |finding| {
        note(finding);
        true
    });
    values::check(old, &Kind::default(), &mut note);
    broken
}

/// Whether `field` was at fault, or something inside it or around it.
fn was_broken(broken: &BTreeSet<FieldPath>, field: &FieldPath) -> bool {
    let mut alike = broken
        .range(field..)
        .take_while(|fault| fault.as_str().starts_with(field.as_str()));
    alike.any(|fault| fault.is_within(field))
        || field.ancestors().any(|outer| broken.contains(&outer))
}

fn first_by_name<'a>(claims: &[Claim<'a>]) -> HashMap<&'a str, usize> {
    let positions = claims.iter().enumerate().rev();
    positions
        .map(|(position, claim)| (claim.name, position))
        .collect()
}
