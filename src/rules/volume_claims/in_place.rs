//! Changes on a kind that keeps its StatefulSet, where at most the size may change.

use super::advice::{self, Goal};
use super::diff::{Change, Difference};
use super::report::{locate, title};
use super::resize;
use super::update::Update;
use crate::kinds::Changes;
use crate::object::field::FieldPath;
use crate::rules::finding::{Finding, Findings};

pub fn check(update: &Update, differences: &[Difference], findings: &mut Findings) {
    let (slot, kind) = (update.slot, &update.subject.kind.name);
    let is_fixed = slot.options.changes == Changes::Fixed;
    let first = |is_wanted: fn(&Change) -> bool| {
        let found = differences.iter().find(|one| is_wanted(&one.change));
        found.map(|one| one.claim.name)
    };
    let renamed = first(|change| matches!(change, Change::Added))
        .and(first(|change| matches!(change, Change::Removed)));
    let way = |goal| advice::way(update, renamed.map_or(goal, Goal::Rename));

    for Difference {
        claim,
        change,
        was_broken,
    } in differences
    {
        if findings.is_full() {
            return;
        }
        let title = title(claim);
        let finding = match change {
            Change::Size { from, to } if !was_broken || is_fixed => {
                resize::check(update, claim, *from, *to)
            }
            // A StatefulSet with a repeated name exists all the same, and cannot be edited.
            Change::Added if !was_broken || is_fixed && renamed.is_none() => {
                let problem = format!("{title} cannot be added later");
                Some(Finding::error(
                    FieldPath::default(),
                    problem,
                    way(Goal::Add),
                ))
            }
            Change::Removed if !was_broken => {
                let problem = format!("{title} cannot be removed or renamed");
                findings.push(
                    Finding::error(slot.place.field(), problem, way(Goal::Remove)).blaming_key(),
                );
                None
            }
            Change::Setting { field, from, to } if !was_broken => {
                let rule = match is_fixed {
                    true => format!("the claim templates of an existing {kind} cannot change"),
                    false => "only the size of a claim template can change".to_owned(),
                };
                let goal = match field.is_within(&FieldPath::new("spec")) {
                    true => Goal::Spec(claim.name),
                    false => Goal::Metadata,
                };
                let problem = format!("this changed from {from} to {to}, but {rule}");
                Some(Finding::error(field.clone(), problem, way(goal)))
            }
            _ => None,
        };
        if let Some(finding) = finding {
            findings.push(locate(claim, finding));
        }
    }
}
