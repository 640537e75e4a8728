//! What the API server can refuse alone: a new object that lacks a required label, and has nowhere
//! to get it from. One that an update drops, doorward would put back.

use super::job;
use super::settings::{LabelRule, LabelSource};
use crate::cel::{Expr, LABELS, USER, is_among, literal};
use crate::kinds::Kind;
use crate::rules::user::SERVICE_ACCOUNT_PREFIX;
use crate::rules::{Guard, Operation};

/// The name of an entry holds up to this much of a key.
const MOST_LETTERS: usize = 100;

pub fn missing<'k>(key: &str, rule: &LabelRule, kinds: &[&'k Kind]) -> Option<Guard<'k>> {
    let is_from = |source| rule.from.contains(&source);
    if rule.value.is_some() || is_from(LabelSource::Creator) {
        return None;
    }
    // A claim finds its StatefulSet by name.
    let may_inherit = |kind: &Kind| kind.is_claim() && is_from(LabelSource::Owner);
    let kinds = Vec::from_iter(kinds.iter().copied().filter(|kind| !may_inherit(kind)));
    let jobs = kinds.iter().filter(|kind| job::is_job(kind));
    let others = rule.from.iter().map(|source| match source {
        LabelSource::Owner => Expr::new("has(object.metadata.ownerReferences)"),
        LabelSource::ServiceAccount => {
            Expr::new(format!("{USER}.startsWith('{SERVICE_ACCOUNT_PREFIX}')"))
        }
        LabelSource::Namespace | LabelSource::Creator => Expr::NEVER,
    });
    let may_get_it =
        Expr::any(others.chain(jobs.map(|job| is_among(&[job]).and(job::holds_labels(job)))));
    let has_it = Expr::new(format!("{} in {LABELS}", literal(key)));

    let words = key.split(|c: char| !c.is_ascii_alphanumeric());
    let mut words = Vec::from_iter(words).join("-").to_ascii_lowercase();
    words.truncate(MOST_LETTERS);
    Some(Guard {
        object_lacks: Some(key.to_owned()),
        namespace_lacks: is_from(LabelSource::Namespace).then(|| key.to_owned()),
        ..Guard::new(
            format!("required-label-{words}-is-missing"),
            kinds.iter().map(|kind| (*kind, &[Operation::Create][..])),
            !has_it.or(may_get_it),
        )
    })
}
