//! Changes on a kind that keeps its StatefulSet, where at most the size may change.

use super::advice::{self, Goal};
use super::diff::{Change, Difference};
use super::update::Update;
use super::{error, resize};
use crate::object::field::FieldPath;
use crate::rules::finding::Findings;
use crate::text::quoted;

pub fn check(update: &Update, differences: &[Difference], findings: &mut Findings) {
    let (slot, kind) = (update.slot, update.subject.kind);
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
        let name = quoted(claim.name);
        let finding = match change {
            Change::Size { from, to } if !was_broken || slot.options.fixed_size => {
                resize::check(update, claim, *from, *to)
            }
            // A StatefulSet with a repeated name exists all the same, and cannot be edited.
            Change::Added if !was_broken || slot.options.fixed_size && renamed.is_none() => {
                let problem = format!("the claim {name} cannot be added later");
                Some(error(FieldPath::default(), problem, way(Goal::Add)))
            }
            Change::Removed if !was_broken => {
                let problem = format!("the claim {name} cannot be removed or renamed");
                findings.push(error(slot.place.field(), problem, way(Goal::Remove)).blaming_key());
                None
            }
            Change::Setting { field, from, to } if !was_broken => {
                let rule = match slot.options.fixed_size {
                    true => format!("the claim templates of an existing {kind} cannot change"),
                    false => "only the size of a claim template can change".to_owned(),
                };
                let goal = match field.is_within(&FieldPath::new("spec")) {
                    true => Goal::Spec(claim.name),
                    false => Goal::Metadata,
                };
                let problem = format!("this changed from {from} to {to}, but {rule}");
                Some(error(field.clone(), problem, way(goal)))
            }
            _ => None,
        };
        if let Some(finding) = finding {
            findings.push(slot.locate(claim, finding));
        }
    }
}
