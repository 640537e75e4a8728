//! Changes to claim templates. Of a template that exists, only the size may change.

use std::collections::{BTreeSet, HashMap};

use super::slot::{Claim, Slot};
use super::{error, meaning, resize, shape, values};
use crate::model::field::FieldPath;
use crate::model::finding::{Finding, Findings, Identity, Severity};
use crate::model::names::is_dns_label;
use crate::model::text::{clipped, quoted, shell_word};
use crate::rules::Subject;

pub fn check_update(subject: &Subject, findings: &mut Findings) {
    let (Some(target), Some(old)) = (subject.target(), subject.old) else {
        return;
    };
    for path in &target.claim_templates {
        let after = Slot::all(path, &target.claims, subject.object);
        let before = Slot::all(path, &target.claims, old);
        for (slot, old_slot) in changed_pairs(&after, &before) {
            let change = Change { subject, slot };
            change.check(old_slot, &mut |mut finding| {
                if target.claims.recreated_on_change && finding.is_error() {
                    finding.severity = Severity::Warning;
                    finding.fix = "the operator will recreate its StatefulSet, and the volumes \
                                   that exist stay as they are"
                        .to_owned();
                }
                findings.push(finding);
            });
        }
    }
}

/// Pairs slots by the names of their list items. Those that share a name, or have none, are
/// first matched by their contents; what is left pairs up in order, if as many are left of each.
fn changed_pairs<'s, 'a>(
    after: &'s [Slot<'a>],
    before: &'s [Slot<'a>],
) -> Vec<(&'s Slot<'a>, &'s Slot<'a>)> {
    let contents = |slot: &Slot| {
        let text = serde_json::to_string(slot.place.value).unwrap_or_default();
        Identity::of((slot.place.identity(), text))
    };
    let unmatched = |these: &'s [Slot<'a>], others: &[Slot]| {
        let mut available: HashMap<Identity, usize> = HashMap::new();
        for other in others {
            *available.entry(contents(other)).or_default() += 1;
        }
        let mut groups: HashMap<Identity, Vec<(usize, &'s Slot<'a>)>> = HashMap::new();
        for (position, slot) in these.iter().enumerate() {
            match available.get_mut(&contents(slot)) {
                Some(count @ 1..) => *count -= 1,
                _ => groups
                    .entry(slot.place.identity())
                    .or_default()
                    .push((position, slot)),
            }
        }
        groups
    };
    let same = |(a, b): (&Slot, &Slot)| {
        a.place.value == b.place.value && a.place.identity() == b.place.identity()
    };
    if after.len() == before.len() && after.iter().zip(before).all(same) {
        return Vec::new();
    }
    let old_groups = unmatched(before, after);
    let mut pairs = Vec::new();
    for (identity, group) in unmatched(after, before) {
        let old_group = old_groups
            .get(&identity)
            .filter(|old| old.len() == group.len());
        pairs.extend(group.into_iter().zip(old_group.into_iter().flatten()));
    }
    pairs.sort_by_key(|((position, _), _)| *position);
    pairs
        .into_iter()
        .map(|((_, new), (_, old))| (new, *old))
        .collect()
}

pub(super) struct Change<'a> {
    pub subject: &'a Subject<'a>,
    pub slot: &'a Slot<'a>,
}

impl Change<'_> {
    fn check(&self, old_slot: &Slot, report: &mut dyn FnMut(Finding)) {
        if self.slot.wrong_container().is_some() || old_slot.wrong_container().is_some() {
            return;
        }
        let (claims, old_claims) = (self.slot.claims(), old_slot.claims());
        let (by_name, old_by_name) = (first_by_name(&claims), first_by_name(&old_claims));
        // A name that never worked may be mended.
        let works = |claim: &Claim| is_dns_label(claim.name) || self.slot.options.single;
        let names_worked = old_claims.iter().all(works) && old_by_name.len() == old_claims.len();

        for (position, claim) in claims.iter().enumerate() {
            let mut report = |finding| report(self.slot.locate(claim, finding));
            match old_by_name.get(claim.name) {
                _ if by_name.get(claim.name) != Some(&position) => {}
                Some(old) => self.check_claim(claim, &old_claims[*old], &mut report),
                None if names_worked => {
                    let problem = format!("the claim {} cannot be added later", quoted(claim.name));
                    report(error(FieldPath::default(), problem, self.migration()));
                }
                None => {}
            }
        }
        for old in old_claims
            .iter()
            .filter(|old| works(old) && !by_name.contains_key(old.name))
        {
            let problem = format!(
                "the claim {} cannot be removed or renamed",
                quoted(old.name)
            );
            report(error(self.slot.place.field(), problem, self.migration()).blaming_key());
        }
    }

    fn check_claim(&self, claim: &Claim, old: &Claim, report: &mut dyn FnMut(Finding)) {
        let (options, policy) = (self.slot.options, self.subject.policy);
        let now = meaning::of(claim.value, options, policy);
        let then = meaning::of(old.value, options, policy);
        if now != then {
            let broken = self.broken_settings(old);
            for field in now.keys().chain(then.keys()).collect::<BTreeSet<_>>() {
                if now.get(field) != then.get(field) && !was_broken(&broken, field) {
                    let show = |value: Option<&String>| {
                        value.map_or("unset".to_owned(), |v| clipped(v, 120).into_owned())
                    };
                    let problem = format!(
                        "this changed from {} to {}, but only the size of a claim template can change",
                        show(then.get(field)),
                        show(now.get(field))
                    );
                    report(error(field.clone(), problem, self.migration()));
                }
            }
        }
        resize::check(self, claim, old).into_iter().for_each(report);
    }

    /// The settings that kept the old claim from working, which may therefore be mended.
    fn broken_settings(&self, old: &Claim) -> BTreeSet<FieldPath> {
        let mut broken = BTreeSet::new();
        // As after `spex:`. No volume was made, so there is nothing to keep to.
        if old.value.get("spec").is_vacant() {
            broken.insert(FieldPath::new("spec"));
        }
        let mut note = |finding: Finding| {
            if !finding.blames_key {
                broken.insert(finding.field);
            }
        };
        shape::check(old.value, &mut note);
        values::check(old.value, self.slot.options, &mut note);
        broken
    }

    /// How to get a template that differs from the one that exists.
    pub fn migration(&self) -> String {
        if self.slot.place.set_name().is_some() {
            let set = self.slot.options.set_noun.as_deref().unwrap_or("entry");
            return format!(
                "undo it, or migrate: add a new {set} with the change, under another name, then remove this one"
            );
        }
        let word = |text: &str| shell_word(&clipped(text, 253));
        // Not the namespace that is assumed for a manifest without one: this command deletes.
        let scope = match self.subject.metadata("namespace").text() {
            "" => String::new(),
            namespace => format!(" -n {}", word(namespace)),
        };
        format!(
            "undo it, or recreate the object while its Pods keep running: kubectl delete {} {}{scope} \
             --cascade=orphan, then apply again (the volumes that exist stay as they are)",
            word(&self.subject.kind.to_lowercase()),
            word(self.subject.name()),
        )
    }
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
