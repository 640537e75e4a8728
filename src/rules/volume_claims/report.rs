//! Findings about one claim. Checks word them for a PersistentVolumeClaim, and this points them at
//! what was written.

use crate::kinds::Claim;
use crate::rules::finding::Finding;
use crate::text::quoted;

/// Makes a finding whose path and identity start at `claim` into one of the whole object.
pub fn locate(claim: &Claim, mut finding: Finding) -> Finding {
    if claim.is_implied || claim.has_default_size && finding.field == super::size::field() {
        finding.problem += &format!(" (the operator's default for {})", quoted(claim.name));
    }
    finding.field = claim.source_of(&finding.field);
    match finding.identity {
        Some(inner) => finding.identified((claim.identity(), inner)),
        None => finding,
    }
}

/// `the claim "data"`, or just `the claim`.
pub fn title(claim: &Claim) -> String {
    match claim.name {
        "" => "the claim".to_owned(),
        name => format!("the claim {}", quoted(name)),
    }
}
