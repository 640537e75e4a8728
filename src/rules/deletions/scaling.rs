//! Fewer replicas under `whenScaled: Delete`.

use super::holdings::{self, Holding};
use super::objects::taking_along;
use super::unchecked;
use crate::kinds::ClaimPath;
use crate::object::field::FieldPath;
use crate::object::json::Json;
use crate::object::path::PathPattern;
use crate::rules::Subject;
use crate::rules::facts::{Query, WholeObject, ordinals};
use crate::rules::finding::{Finding, Findings};
use crate::rules::volumes::StoredClaim;

/// The subresource `scale` sets this field, and has it too.
pub const REPLICAS: &str = "spec.replicas";

pub fn check(subject: &Subject, findings: &mut Findings) {
    let (old, new) = (subject.old.unwrap_or(subject.object), subject.object);
    let counts = |field: &PathPattern, unset| {
        let [from, to] = [old, new].map(|it| field.value_in(it).as_u64().unwrap_or(unset));
        (to < from).then_some([from, to])
    };
    if !subject.subresource.is_empty() {
        // A Scale leaves out a count of 0.
        let counts = counts(&PathPattern::of(REPLICAS), 0);
        findings.extend(counts.and_then(|counts| through_scale(subject, counts)));
    } else if ordinals(old).start == ordinals(new).start {
        // Other numbers are the business of `volume-claims`.
        let mut fields = Vec::new();
        for field in subject
            .kind
            .lasting_claims()
            .filter_map(ClaimPath::scaled_by)
        {
            if let Some(counts) = counts(field, 1).filter(|_| !fields.contains(&field)) {
                findings.extend(fewer(subject, new, field, counts));
                fields.push(field);
            }
        }
    }
}

/// A Scale has nothing else of its object.
fn through_scale(subject: &Subject, counts: [u64; 2]) -> Option<Finding> {
    let query = Query::whole(subject.kind, subject.namespace, subject.name());
    match subject.facts.ask::<WholeObject>(&query) {
        Ok(found) => {
            let object = Json::from(found.first()?.0.clone());
            fewer(subject, &object, &PathPattern::of(REPLICAS), counts)
        }
        Err(why) => unchecked("whether this deletes volumes", why),
    }
}

fn fewer(
    subject: &Subject,
    object: &Json,
    count: &PathPattern,
    [from, to]: [u64; 2],
) -> Option<Finding> {
    let all = holdings::of(subject.kind, object);
    let all: Vec<&Holding> = all
        .iter()
        .filter(|it| it.scaled_by.as_ref() == Some(count))
        .collect();
    all.first()?;
    let field = FieldPath::new(&count.to_string());
    let what = format!("with whenScaled: Delete, going from {from} to {to} replicas");
    match subject.facts.list::<StoredClaim>(subject.namespace) {
        Ok(claims) => {
            let first = u64::from(ordinals(object).start);
            let going = first.saturating_add(to)..first.saturating_add(from);
            let mut claims = holdings::named(all, &claims);
            claims.retain(|claim| claim.ordinal().is_some_and(|it| going.contains(&it.into())));
            taking_along(subject, field, &what, claims)
        }
        Err(_) => {
            let problem = format!("{what} deletes some of {}", holdings::described(&all));
            Some(Finding::warning(
                field,
                problem,
                holdings::outlook(subject, &all),
            ))
        }
    }
}
