//! Judges each difference between two versions of a slot by its [`Outcome`].
//!
//! Most operators accept anything, so the object may already differ from its volumes. A change that
//! leads back to them is a repair, and is admitted.

use super::advice::{self, Goal};
use super::autoscaler::unless_autoscaled;
use super::diff::{Change, Difference, UNSET};
use super::losses::Loss;
use super::report::{locate, title};
use super::update::Update;
use super::{expansion, recreation, size};
use crate::kinds::{Claim, OnChange, Outcome, Removal, Shape};
use crate::object::field::FieldPath;
use crate::object::path::PathPattern;
use crate::object::quantity::Quantity;
use crate::rules::Origin;
use crate::rules::facts::Unavailable;
use crate::rules::finding::{Finding, Findings};

const CLASS: &str = "spec.storageClassName";
/// No volume that exists can be given these settings of a claim's `spec`.
const FIXED_SETTINGS: [&str; 7] = [
    "storageClassName",
    "accessModes",
    "volumeMode",
    "volumeName",
    "selector",
    "dataSource",
    "dataSourceRef",
];

pub fn check(update: &Update, differences: &[Difference], findings: &mut Findings) {
    let on = &*update.slot.options.on_change;
    let first = |is_wanted: fn(&Change) -> bool| {
        let found = differences.iter().find(|one| is_wanted(&one.change));
        found.map(|one| one.claim.name)
    };
    let renamed = first(|change| matches!(change, Change::Added))
        .and(first(|change| matches!(change, Change::Removed)));
    let grows = first(|change| matches!(change, Change::Size { from, to } if to > from)).is_some();
    let added = differences
        .iter()
        .filter(|one| matches!(one.change, Change::Added));
    let added = Vec::from_iter(added.map(|one| one.claim.name).take(64));
    if recreation::is_repair(update) {
        return;
    }
    let unsure = on.unsure_if.iter().find(|test| update.slot.meets(test));
    findings.extend(differences.iter().filter_map(|difference| {
        let (claim, change) = (difference.claim, &difference.change);
        let judge = Judge {
            update,
            on,
            claim,
            renamed,
            grows,
        };
        let outcome = judge.outcome_of(change);
        let mut finding = match outcome {
            Outcome::Recreates => recreation::check(update, difference, renamed),
            outcome => judge.difference(difference, outcome),
        }?;
        if outcome.may_be_meant() && finding.is_error() {
            let change = (
                update.place(),
                claim.name,
                change.to_string(),
                &added,
                renamed,
            );
            finding = finding.acceptable(update.subject, (change, update.deletes_any(outcome)));
        }
        let is_sure = outcome.loses_data() || outcome == Outcome::Recreates;
        if let Some(unsure) = unsure.filter(|_| finding.is_error() && !is_sure) {
            finding = finding.in_doubt(format!("or perhaps not, since {}", unsure.fact()));
        }
        if matches!(change, Change::Removed) {
            finding.field = update.slot.place.field();
            return Some(finding.blaming_key());
        }
        Some(locate(claim, finding))
    }));
}

struct Judge<'a, 'c> {
    update: &'a Update<'a>,
    on: &'a OnChange,
    claim: &'a Claim<'c>,
    /// A claim of this name goes in the same update in which another comes.
    renamed: Option<&'a str>,
    /// Some claim grows in the same update.
    grows: bool,
}

impl Judge<'_, '_> {
    fn outcome_of(&self, change: &Change) -> Outcome {
        let (on, options) = (self.on, self.claim.options);
        let field = match change {
            _ if self.update.slot.recreates_for_all() => return Outcome::Recreates,
            Change::Size { from, to } if to < from => return on.shrink,
            Change::Size { .. } if self.expands() => return Outcome::Expanded,
            Change::Size { .. } => return on.grow,
            Change::Added => return on.add(),
            Change::Removed if on.remove == Outcome::Stalls && self.is_replaced() => {
                return Outcome::LeftBehind;
            }
            Change::Removed => return on.remove,
            Change::Setting { field, .. } => field,
        };
        // A class in the `spec` among an operator's own fields fares as the rest of that spec does.
        let is_in_spec = |spec: &PathPattern| {
            let written = self.claim.written_as(field);
            written.is_some_and(|written| written.is_within(&FieldPath::new(&spec.to_string())))
        };
        match field.as_str().strip_prefix("spec.") {
            _ if field.as_str() == CLASS && !options.spec.iter().any(is_in_spec) => on.class,
            Some(name) if FIXED_SETTINGS.contains(&name) => on.other(),
            Some(_) => on.rest.unwrap_or(Outcome::Harmless),
            None => options.outcome_for_metadata(),
        }
    }

    /// The operator makes its StatefulSet anew, and orphans the claims, so it is stuck on nothing.
    fn is_replaced(&self) -> bool {
        let switch = self.on.recreates_if.first();
        self.grows && self.on.expands_claim.is_some()
            || switch.is_some_and(|it| self.update.slot.meets(it))
    }

    fn difference(&self, difference: &Difference, outcome: Outcome) -> Option<Finding> {
        // What never worked may be mended, unless the object is stored and cannot be edited at all.
        let may_mend = match difference.change {
            Change::Size { .. } => !self.on.is_immutable(),
            Change::Added => !self.on.is_immutable() || self.renamed.is_some(),
            Change::Removed | Change::Setting { .. } => true,
        };
        // Without names, the claims of a list cannot be paired.
        let is_nameless = self.claim.name.is_empty() && self.claim.options.shape == Shape::List;
        match &difference.change {
            _ if outcome == Outcome::Harmless || is_nameless => None,
            _ if difference.was_broken && may_mend => None,
            change if outcome.loses_data() => self.loss(change, outcome),
            Change::Size { from, to } => self.size(*from, *to),
            Change::Setting { field, from, to } => self.setting(field, from, to, outcome),
            Change::Added => self.addition(outcome),
            Change::Removed => self.removal(outcome),
        }
    }

    fn loss(&self, change: &Change, outcome: Outcome) -> Option<Finding> {
        let (update, title) = (self.update, title(self.claim));
        let (field, what) = match change {
            Change::Removed if update.exists(self.claim) == Some(false) => {
                return None;
            }
            Change::Removed if self.renamed.is_some() => (
                FieldPath::default(),
                format!("{title} is replaced by one whose volumes start empty"),
            ),
            Change::Removed | Change::Added => (FieldPath::default(), format!("{title} {change}")),
            Change::Size { .. } => (size::field(), format!("the size {change}")),
            Change::Setting { field, .. } => (field.clone(), change.to_string()),
        };
        let claims = match change {
            Change::Added => update.old_claims(),
            _ => std::slice::from_ref(update.old_claim(self.claim.name)?),
        };
        (!claims.is_empty())
            .then(|| Loss::of(update, claims).refusal(field, &what, outcome, Removal::Claim))
    }

    fn size(&self, declared: Quantity, to: Quantity) -> Option<Finding> {
        let live = self.update.live_size(self.claim);
        // An operator with frozen templates compares with its StatefulSet. That changes only once
        // the volumes have grown, so its size is the one to go back to after a failed expansion.
        let from = live.filter(|_| self.on.is_frozen()).unwrap_or(declared);
        let mut finding = match to < from {
            _ if live == Some(to) => None,
            true => self.shrinking(from, to, live),
            false => self.growth(from, to, live),
        }?;
        if let Some(reason) = self.update.live().err().filter(|_| finding.is_error()) {
            let doubt = format!("unless that is the size in its StatefulSet: {reason}");
            finding = finding.in_doubt(doubt);
        }
        unless_autoscaled(self.update.subject, self.claim, finding)
    }

    fn shrinking(&self, from: Quantity, to: Quantity, live: Option<Quantity>) -> Option<Finding> {
        let volumes = match self.on.is_frozen() && live.is_some() {
            true => Ok(None),
            false => self.update.volumes(self.claim),
        };
        let (smallest, largest) = match &volumes {
            Ok(Some(volumes)) => (volumes.smallest, volumes.largest),
            _ => (live.unwrap_or(from), live.unwrap_or(from)),
        };
        if to >= largest {
            return None;
        }
        // The size from before is admitted even if the volumes have outgrown it.
        let (real, outcome) = (largest.min(from), self.on.shrink);
        let what = format!("a volume cannot shrink, here from {real} to {to}");
        if !outcome.defeats_shrinking() {
            return Some(self.warning(size::field(), &what, outcome, advice::remedy(outcome)));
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

    fn growth(&self, from: Quantity, to: Quantity, live: Option<Quantity>) -> Option<Finding> {
        let (update, claim, on) = (self.update, self.claim, self.on);
        let expands = self.expands();
        if expands && !update.settings.check_expansion {
            return None;
        }
        let volumes = update.volumes(claim).ok().flatten();
        // Volumes that were expanded by hand do not help an operator that cannot change its StatefulSet.
        let is_stuck = on.is_immutable() || on.grow == Outcome::Stalls && live.is_some();
        let have_it = volumes.iter().any(|volumes| volumes.smallest >= to);
        if have_it && (expands || !is_stuck) {
            return None;
        } else if expands {
            let alike = volumes.filter(|volumes| volumes.classes.len() == 1);
            let class = alike.and_then(|mut volumes| volumes.classes.pop_first());
            return expansion::check(update, claim, class.as_deref(), from, to);
        }
        let kind = update.subject.kind;
        let what = match self.is_frozen_against(on.grow) {
            true => format!(
                "{} refuses to grow {}'s claim template, here from {from} to {to}",
                if kind.is_built_in() {
                    "the API server"
                } else {
                    "its operator"
                },
                with_article(&kind.name)
            ),
            false => format!("the size grows from {from} to {to}"),
        };
        let (claim, from) = (claim.name, live.unwrap_or(from));
        let fix = match on.way_to_expand(update.subject.object) {
            Some(way) => format!("to have the volumes expanded, {way}"),
            None if on.grow.blocks() => advice::way(update, Goal::Grow { claim, from, to }),
            None => {
                "expand each PersistentVolumeClaim that exists yourself, if its class allows that"
                    .to_owned()
            }
        };
        let finding = self.warning(size::field(), &what, on.grow, &fix);
        Some(finding.refusing_if(is_stuck || on.grow.blocks() && on.grow != Outcome::Stalls))
    }

    fn setting(
        &self,
        field: &FieldPath,
        from: &str,
        to: &str,
        outcome: Outcome,
    ) -> Option<Finding> {
        let (claim, kind) = (self.claim, self.update.subject.kind);
        let goal = match field.is_within(&FieldPath::new("spec")) {
            true => Goal::Spec(claim.name),
            false => Goal::Metadata,
        };
        if self.is_frozen_against(outcome) {
            let rule = match self.on.is_immutable() {
                true => format!(
                    "the claim templates of an existing {} cannot change",
                    kind.name
                ),
                false => "only the size of a claim template can change".to_owned(),
            };
            let what = format!("this changed from {from} to {to}, but {rule}");
            return Some(self.error(field.clone(), &what, outcome, self.or_rename(goal)));
        }
        let outcome = match outcome {
            // To expand the volumes, the operator makes its StatefulSet anew, with this change too.
            Outcome::Stalls if self.grows && self.expands() => Outcome::NewVolumes,
            outcome => outcome,
        };
        // Nothing tells what the volumes were made with, apart from a class that is named.
        let (is_repair, is_sure) = match claim.class().filter(|_| field.as_str() == CLASS) {
            Some(class) => self.weigh_class(class, from != UNSET, outcome),
            None => (kind.is_built_in(), false),
        };
        let what = format!("this changes from {from} to {to}");
        (!is_repair).then(|| self.verdict(field.clone(), &what, outcome, is_sure, goal))
    }

    /// Tells whether naming `class` is a repair, and whether it surely is none.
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

    fn addition(&self, outcome: Outcome) -> Option<Finding> {
        let (title, goal) = (title(self.claim), self.or_rename(Goal::Add));
        if self.is_frozen_against(outcome) {
            let what = format!("{title} cannot be added later");
            return Some(self.error(FieldPath::default(), &what, outcome, goal));
        }
        // The removal's finding stands for both halves of a rename.
        let exists = self
            .renamed
            .is_none()
            .then(|| self.update.exists(self.claim))?;
        (exists != Some(true)).then(|| {
            let is_sure = outcome == Outcome::Refused || exists == Some(false);
            let what = format!("{title} is added");
            self.verdict(FieldPath::default(), &what, outcome, is_sure, goal)
        })
    }

    fn removal(&self, outcome: Outcome) -> Option<Finding> {
        let (title, field) = (title(self.claim), FieldPath::default());
        if self.is_frozen_against(outcome) {
            let what = format!("{title} cannot be removed or renamed");
            return Some(self.error(field, &what, outcome, self.or_rename(Goal::Remove)));
        }
        let exists = self.update.exists(self.claim);
        (exists != Some(false)).then(|| {
            let is_sure = outcome == Outcome::Refused || exists == Some(true);
            let what = match self.renamed {
                Some(_) => format!("{title} is replaced by one whose volumes start empty"),
                None => format!("{title} is removed"),
            };
            self.verdict(field, &what, outcome, is_sure, Goal::Add)
        })
    }

    /// Words a change other than one of size. `is_sure` says that it is no repair.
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
            (false, _) => self.warning(field, what, outcome, advice::remedy(outcome)),
        }
    }

    fn error(&self, field: FieldPath, what: &str, outcome: Outcome, goal: Goal) -> Finding {
        self.warning(field, what, outcome, &advice::way(self.update, goal))
            .refusing_if(true)
    }

    fn warning(&self, field: FieldPath, what: &str, outcome: Outcome, fix: &str) -> Finding {
        let consequence = match self.update.subject.kind.is_built_in() {
            _ if self.is_frozen_against(outcome) => return Finding::warning(field, what, fix),
            true => "the API server refuses that",
            false => advice::consequence(outcome),
        };
        Finding::warning(field, format!("{what}, and {consequence}"), fix)
    }

    fn or_rename<'g>(&'g self, goal: Goal<'g>) -> Goal<'g> {
        self.renamed.map_or(goal, Goal::Rename)
    }

    /// Frozen templates cannot have drifted from their volumes, so no such change is a repair.
    fn is_frozen_against(&self, outcome: Outcome) -> bool {
        outcome == Outcome::Refused && self.on.is_frozen()
    }

    fn expands(&self) -> bool {
        let (on, subject) = (self.on, self.update.subject);
        // What reaches a webhook on one of its own kinds, the API server has accepted.
        let is_accepted = subject.kind.is_built_in() && subject.origin != Origin::Manifest;
        on.grow == Outcome::Expanded
            || on.grow == Outcome::Refused && is_accepted
            || on.expands_claim.as_deref() == Some(self.claim.name)
            || (on.expands_if.iter()).any(|opt_in| self.update.slot.meets(opt_in))
    }
}

fn with_article(kind: &str) -> String {
    match kind.starts_with(['A', 'E', 'I', 'O']) {
        true => format!("an {kind}"),
        false => format!("a {kind}"),
    }
}
