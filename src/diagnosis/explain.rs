//! `doctor --explain`

use super::cause::Cause;
use super::error_text::{Called, ErrorText, failures};
use super::fixes::Site;
use super::report::{Check, Report};
use crate::registration::{guarded_mistake, keeps_disks};
use crate::rules::deletions::{BOUND_VOLUME_DELETION, PROTECTED_DELETION};
use crate::text::clipped;

const MOST_ERRORS: usize = 50;

/// The report has one check for each error. An error that is repeated counts once.
pub fn explain(text: &str) -> Report {
    let (mut distinct, mut checks) = (Vec::new(), Vec::new());
    for failure in failures(text) {
        if distinct.contains(&failure) {
            continue;
        } else if distinct.len() == MOST_ERRORS {
            let detail = format!("only the first {MOST_ERRORS} different errors are explained");
            checks.push(Check::not_made("more", detail));
            break;
        }
        checks.extend(failure.checks());
        distinct.push(failure);
    }
    Report::by_worst(checks)
}

impl ErrorText {
    /// The last check is about the error itself.
    pub(super) fn checks(&self) -> Vec<Check> {
        let site = Site {
            address: self.address.as_ref(),
            called: Some(&self.called),
            service: self.service.as_deref(),
            ..Site::default()
        };
        let cause = self.symptom.cause();
        let (mut checks, mut fix) = (Vec::new(), site.fix(self.symptom));
        if let Called::Admission(name) = &self.called
            && let Some(mistake) = guarded_mistake(name).filter(|_| cause != Cause::Denied)
        {
            let detail = format!(
                "the write is refused because it is wrong: {}. doorward could not be reached to say more",
                clipped(&mistake, 200)
            );
            let way = match name.split('.').next() {
                Some(PROTECTED_DELETION) => {
                    "If you mean it, take the label doorward.dev/protect off. The deletion then passes even while doorward is down."
                }
                Some(BOUND_VOLUME_DELETION) => {
                    "Its data would go for good. Delete its claim instead, which passes even while doorward is down."
                }
                _ => {
                    "Run `doorward check` on the manifest, with the cluster's policy, for the field and what to write. \
                      Once that is fixed, the write passes even while doorward is down."
                }
            };
            checks.push(Check::failed("object", cause, detail, way));
            fix = format!("{way}\n\nAs for doorward itself:\n{fix}");
        }
        if matches!(&self.called, Called::Admission(name) if keeps_disks(name))
            && cause != Cause::Denied
        {
            fix = format!(
                "No data is lost: the volume and its disk stay until doorward is back. `doorward trash` lists such volumes, \
                 and `doorward restore` and `doorward trash empty` work meanwhile.\n\nAs for doorward itself:\n{fix}"
            );
        }
        let detail = format!("{}{}", self.subject(), self.symptom.meaning());
        checks.push(Check::failed("error", cause, detail, fix));
        checks
    }

    fn subject(&self) -> String {
        let webhook = match &self.called {
            Called::Admission(name) => format!("the webhook {name}"),
            Called::Conversion { kind, .. } if kind.is_empty() => "a conversion webhook".to_owned(),
            Called::Conversion { group, kind } => {
                format!("the conversion webhook of {kind} in {group}")
            }
            _ if self.address.is_some() => "the webhook".to_owned(),
            _ => return String::new(),
        };
        let webhook = match &self.address {
            Some(address) => format!("{webhook} at {address}"),
            None => webhook,
        };
        format!("{}: ", clipped(&webhook, 600))
    }
}
