//! Changes on a kind for which it is known what the operator does with each.
//!
//! Most operators accept anything, so the object may already differ from its volumes. A change that
//! leads back to them is a repair, and is always admitted.

use std::collections::HashSet;

use super::advice::{self, Goal};
use super::diff::{Change, Difference, UNSET};
use super::report::{locate, title};
use super::update::Update;
use super::{resize, size};
use crate::kinds::{Claim, ClaimPath, OnChange, Outcome, Shape, Slot};
use crate::object::field::FieldPath;
use crate::object::path::PathPattern;
use crate::object::quantity::Quantity;
use crate::rules::facts::Unavailable;
use crate::rules::finding::{Finding, Findings};
use crate::text::quoted;

const CLASS: &str = "spec.storageClassName";
/// Of a claim's `spec`, what no volume that exists can be given.
const FIXED_SETTINGS: [&str; 6] = [
    "accessModes",
    "volumeMode",
    "volumeName",
    "selector",
    "dataSource",
    "dataSourceRef",
];

pub fn check(update: &Update, differences: &[Difference], findings: &mut Findings) {
    let Some(on) = &update.slot.options.on_change else {
        return;
    };
    let has = |is_wanted: fn(&Change) -> bool| differences.iter().any(|one| is_wanted(&one.change));
    let is_renamed = has(|change| matches!(change, Change::Added))
        && has(|change| matches!(change, Change::Removed));
    let grows = has(|change| matches!(change, Change::Size { from, to } if to > from));
    let unsure = on
        .unsure_if
        .iter()
        .find(|condition| update.slot.meets(condition));
    for Difference {
        claim,
        change,
        was_broken,
    } in differences
    {
        // Without names, the claims of a list cannot be paired.
        if *was_broken || claim.name.is_empty() && claim.options.shape == Shape::List {
            continue;
        }
        let judge = Judge {
            update,
            on,
            claim,
            grows,
        };
        let finding = match change {
            Change::Size { from, to } if to < from => judge.shrinking(*from, *to),
            Change::Size { from, to } => judge.growth(*from, *to),
            Change::Setting { field, from, to } => judge.setting(field, from, to),
            Change::Added if is_renamed => None,
            Change::Added => judge.addition(),
            Change::Removed => judge.removal(is_renamed),
        };
        let finding = finding.map(|finding| match unsure.filter(|_| finding.is_error()) {
            Some(unsure) => finding.in_doubt(format!("or perhaps not, since {}", unsure.fact())),
            None => finding,
        });
        findings.extend(finding.map(|finding| {
            match change {
                Change::Removed => Finding {
                    field: update.slot.place.field(),
                    ..finding
                }
                .blaming_key(),
                _ => locate(claim, finding),
            }
        }));
    }
}

/// Removing a whole list item is how people retire it, so only the loss of its volumes is worth a word.
pub fn check_removed_sets(
    path: &ClaimPath,
    slots: &[Slot],
    old_slots: &[Slot],
    findings: &mut Findings,
) {
    if path
        .on_change
        .as_ref()
        .is_none_or(|on| on.remove != Outcome::Deletes)
    {
        return;
    }
    let kept: HashSet<_> = slots.iter().map(|slot| slot.place.identity()).collect();
    let is_gone = |old: &&Slot| {
        !kept.contains(&old.place.identity()) && old.is_in_use() && !old.claims().is_empty()
    };
    findings.extend(old_slots.iter().filter(is_gone).map(|old| {
        let set = quoted(&old.place.set_name().unwrap_or_default());
        let problem = format!(
            "the storage of {set} is removed, and {}",
            consequence(Outcome::Deletes)
        );
        let list = old.place.follow(&path.path.outermost_value());
        Finding::warning(list, problem, remedy(Outcome::Deletes)).blaming_key()
    }));
}

struct Judge<'a, 'c> {
    update: &'a Update<'a>,
    on: &'a OnChange,
    claim: &'a Claim<'c>,
    /// Some claim grows in the same update.
    grows: bool,
}

impl Judge<'_, '_> {
    fn shrinking(&self, from: Quantity, to: Quantity) -> Option<Finding> {
        let (update, outcome) = (self.update, self.on.shrink);
        let (volumes, live) = (update.volumes(self.claim), update.live_size(self.claim));
        let (smallest, largest) = match &volumes {
            Ok(Some(volumes)) => (volumes.smallest, volumes.largest),
            _ => (live.unwrap_or(from), live.unwrap_or(from)),
        };
        if outcome == Outcome::Harmless || live == Some(to) || to >= largest {
            return None;
        }
        // The size from before is admitted even if the volumes have outgrown it.
        let real = largest.min(from);
        let what = format!("a volume cannot shrink, here from {real} to {to}");
        if !outcome.defeats_shrinking() {
            return Some(self.warning(size::field(), &what, outcome, remedy(outcome)));
        }
        let doubt = match volumes {
            Ok(Some(_)) if to >= smallest => {
                Some(format!("some of the volumes have only {smallest}"))
            }
            Ok(_) | Err(Unavailable::NoCluster) => None,
            Err(reason) => Some(format!("unless that is the size of the volumes: {reason}")),
        };
        let finding = self.error(size::field(), &what, outcome, Goal::Shrink(real));
        Some(doubt.into_iter().fold(finding, Finding::in_doubt))
    }

    fn growth(&self, from: Quantity, to: Quantity) -> Option<Finding> {
        let (update, claim, on) = (self.update, self.claim, self.on);
        let expands = self.expands();
        if on.grow == Outcome::Harmless || expands && !update.settings.check_expansion {
            return None;
        }
        let (volumes, live) = (
            update.volumes(claim).ok().flatten(),
            update.live_size(claim),
        );
        // Volumes that were expanded by hand do not help an operator that cannot change its StatefulSet.
        let is_stuck = !expands && on.grow == Outcome::Stalls && live.is_some();
        let have_it = volumes
            .as_ref()
            .is_some_and(|volumes| volumes.smallest >= to);
        if live == Some(to) || have_it && !is_stuck {
            return None;
        } else if expands {
            let class = volumes
                .as_ref()
                .filter(|volumes| volumes.classes.len() == 1);
            let class = class.and_then(|volumes| volumes.classes.first());
            return resize::check_expansion(update, claim, class.map(String::as_str), from, to);
        }
        let what = format!("the size grows from {from} to {to}");
        let fix = match on.expands_if.first() {
            _ if on.grow == Outcome::Deletes => remedy(on.grow).to_owned(),
            Some(opt_in) => format!("to have the volumes expanded, {}", opt_in.way_to(true)),
            None if on.grow.blocks() => advice::way(
                update,
                Goal::Grow {
                    claim: claim.name,
                    from: live.unwrap_or(from),
                    to,
                },
            ),
            None => {
                "expand each PersistentVolumeClaim that exists yourself, if its class allows that"
                    .to_owned()
            }
        };
        let finding = self.warning(size::field(), &what, on.grow, &fix);
        Some(finding.refusing_if(is_stuck || on.grow.blocks() && on.grow != Outcome::Stalls))
    }

    fn setting(&self, field: &FieldPath, from: &str, to: &str) -> Option<Finding> {
        let (claim, options) = (self.claim, self.claim.options);
        let is_class = field.as_str() == CLASS;
        let is_fixed = match field.as_str().strip_prefix("spec.") {
            Some(name) => is_class || FIXED_SETTINGS.contains(&name),
            None => options.fixes_metadata(),
        };
        // A class in the `spec` among an operator's own fields fares as the rest of that spec does.
        let is_in_spec = |spec: &PathPattern| {
            claim
                .written_as(field)
                .is_some_and(|written| written.is_within(&FieldPath::new(&spec.to_string())))
        };
        let outcome = match is_class && !options.spec.as_ref().is_some_and(is_in_spec) {
            true => self.on.class,
            false => self.on.other(),
        };
        let outcome = match outcome {
            _ if !is_fixed => return None,
            Outcome::Harmless => return None,
            // To expand the volumes, the operator makes its StatefulSet anew, with this change too.
            Outcome::Stalls if self.grows && self.expands() => Outcome::NewVolumes,
            outcome => outcome,
        };
        let what = format!("this changes from {from} to {to}");
        // Nothing tells what the volumes were made with, apart from a class that is named.
        let (is_repair, is_sure) = match claim.class().filter(|_| is_class) {
            Some(class) => self.weigh_class(class, from != UNSET, outcome),
            None => (self.update.subject.kind.is_built_in(), false),
        };
        (!is_repair).then(|| {
            self.verdict(
                field.clone(),
                &what,
                outcome,
                is_sure,
                Goal::Spec(claim.name),
            )
        })
    }

    /// Whether naming `class` is a repair, and whether it surely is none.
    fn weigh_class(&self, class: &str, was_named: bool, outcome: Outcome) -> (bool, bool) {
        match self.update.volumes(self.claim) {
            // The API server fills in the default class, and lets a claim without one be given one.
            _ if !was_named && self.update.subject.kind.is_built_in() => (true, false),
            // Naming the default class changes the template all the same.
            Ok(Some(volumes)) if volumes.classes.contains(class) => {
                (was_named || !outcome.blocks(), false)
            }
            Ok(Some(_)) => (false, true),
            Ok(None) | Err(Unavailable::NoCluster) => (false, outcome != Outcome::Stalls),
            Err(_) => (false, false),
        }
    }

    fn addition(&self) -> Option<Finding> {
        let (outcome, exists) = (self.on.add(), || self.exists());
        (outcome != Outcome::Harmless && exists() != Some(true)).then(|| {
            let is_sure = outcome == Outcome::Refused || exists() == Some(false);
            let what = format!("{} is added", title(self.claim));
            self.verdict(FieldPath::default(), &what, outcome, is_sure, Goal::Add)
        })
    }

    fn removal(&self, is_renamed: bool) -> Option<Finding> {
        let (outcome, exists) = (self.on.remove, || self.exists());
        (outcome != Outcome::Harmless && exists() != Some(false)).then(|| {
            let is_sure = outcome == Outcome::Refused || exists() == Some(true);
            let what = match is_renamed {
                true => format!(
                    "{} is replaced by one whose volumes start empty",
                    title(self.claim)
                ),
                false => format!("{} is removed", title(self.claim)),
            };
            self.verdict(FieldPath::default(), &what, outcome, is_sure, Goal::Add)
        })
    }

    /// Whether the Pods have this claim today, if that can be told.
    fn exists(&self) -> Option<bool> {
        match self.update.live() {
            Some(live) => Some(live.claims.iter().any(|(name, _)| name == self.claim.name)),
            None => self.update.volumes(self.claim).ok()?.map(|_| true),
        }
    }

    /// For a change other than one of size. `is_sure` says that it is no repair.
    fn verdict(
        &self,
        field: FieldPath,
        what: &str,
        outcome: Outcome,
        is_sure: bool,
        goal: Goal,
    ) -> Finding {
        match (outcome.blocks(), is_sure) {
            (true, true) => self.error(field, what, outcome, goal),
            (true, false) => self
                .error(field, what, outcome, goal)
                .in_doubt("unless this undoes an earlier change".to_owned()),
            (false, _) => self.warning(field, what, outcome, remedy(outcome)),
        }
    }

    fn error(&self, field: FieldPath, what: &str, outcome: Outcome, goal: Goal) -> Finding {
        self.warning(field, what, outcome, &advice::way(self.update, goal))
            .refusing_if(true)
    }

    fn warning(&self, field: FieldPath, what: &str, outcome: Outcome, fix: &str) -> Finding {
        let consequence = match self.update.subject.kind.is_built_in() {
            true => "the API server refuses that",
            false => consequence(outcome),
        };
        Finding::warning(field, format!("{what}, and {consequence}"), fix)
    }

    fn expands(&self) -> bool {
        let Self {
            update, on, claim, ..
        } = self;
        on.grow == Outcome::Expanded
            || on.expands_claim.as_deref() == Some(claim.name)
            || on.expands_if.iter().any(|opt_in| update.slot.meets(opt_in))
    }
}

fn consequence(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Refused => "its operator refuses that",
        Outcome::Stalls => "its operator would be stuck on that until it is undone",
        Outcome::Reverted => "its operator would write the old size back",
        Outcome::Ignored => "its operator would leave the volumes as they are",
        Outcome::IgnoredWithAll => {
            "its operator would ignore that, and every other change to this storage with it"
        }
        Outcome::NewVolumes => "only new volumes would get that",
        Outcome::LeftBehind => "the data would stay behind in the old PersistentVolumeClaims",
        Outcome::Deletes => "by default its operator then deletes the volumes, with their data",
        Outcome::Unknown | Outcome::Harmless | Outcome::Expanded => {
            "it is not established what its operator does with that"
        }
    }
}

fn remedy(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::LeftBehind => "undo it to keep using that data",
        Outcome::Deletes => "undo it at once, unless you have a copy of that data",
        Outcome::Unknown => "look at the PersistentVolumeClaims afterwards",
        _ => "the PersistentVolumeClaims that exist stay as they are",
    }
}
