//! An update is never refused for a violation that the object already had.

use std::collections::HashMap;

use crate::rules::finding::{Finding, Severity};

/// Each old violation excuses one new one: a third claim named `data` is not excused by the second.
pub fn excuse_old_violations(findings: &mut [Finding], old: &[Finding]) {
    let mut excuses = HashMap::new();
    for identity in old.iter().filter_map(|finding| finding.identity) {
        *excuses.entry(identity).or_insert(0_usize) += 1;
    }
    for finding in findings.iter_mut().filter(|finding| finding.is_error()) {
        if let Some(left @ 1..) = finding.identity.and_then(|id| excuses.get_mut(&id)) {
            *left -= 1;
            finding.severity = Severity::Warning;
            finding.problem += " (as before this update)";
        }
    }
}
