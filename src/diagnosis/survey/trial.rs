//! `doctor --try`: from the dry runs of a user's objects to the webhooks that stopped them.

use jiff::Timestamp;

use super::{CallMetrics, Examined, Role, Survey, Surveyed, Webhook};
use crate::diagnosis::error_text::{Called, ErrorText, failures};
use crate::diagnosis::symptom::Symptom;
use crate::diagnosis::{Cause, Check, Report};
use crate::text::clipped;

#[derive(Debug, Clone)]
pub struct Tried {
    /// The object's kind and name, as they are shown.
    pub object: String,
    pub group: String,
    /// The resource is empty if the cluster does not serve the kind.
    pub resource: String,
    pub outcome: DryRun,
}

#[derive(Debug, Clone)]
pub enum DryRun {
    /// This holds the warnings.
    Admitted(Vec<String>),
    /// The error is in the API server's words.
    Stopped(String),
    NotMade(String),
}

impl Tried {
    /// Whether the webhook stopped this object, or failed meanwhile and may have been passed over for it.
    pub fn suspects(
        &self,
        webhook: &Webhook,
        before: Option<&CallMetrics>,
        after: Option<&CallMetrics>,
    ) -> bool {
        let now = after.and_then(|after| after.of(webhook, before).now);
        let has_failed =
            now.is_some_and(|now| now.failed > 0) && webhook.covers(&self.group, &self.resource);
        has_failed || self.failure().is_some_and(|it| self.is_named(webhook, &it))
    }

    fn failure(&self) -> Option<ErrorText> {
        match &self.outcome {
            DryRun::Stopped(error) => failures(error).into_iter().next(),
            _ => None,
        }
    }

    fn is_named(&self, webhook: &Webhook, failure: &ErrorText) -> bool {
        let is_its_api =
            matches!(webhook.role, Role::ApiService(_)) && webhook.covers(&self.group, "");
        // A mutating and a validating entry may share their name and their server.
        let is_for_others = webhook.entry().is_some()
            && !self.resource.is_empty()
            && !webhook.covers(&self.group, &self.resource);
        webhook.is_named_by(failure) && !is_for_others
            || is_its_api && failure.symptom == Symptom::UnavailableApi
    }

    /// A bad patch and the request's own timeout name no webhook, but show in the metrics.
    fn stopped_by(&self, seen: &Surveyed) -> Option<(Symptom, &str)> {
        let (DryRun::Stopped(error), Some(failure)) = (&self.outcome, self.failure()) else {
            return None;
        };
        let webhook = &seen.webhook;
        if self.is_named(webhook, &failure) {
            return Some(match failure.symptom {
                // These words do not say why the API is unavailable.
                Symptom::UnavailableApi => (Cause::Unknown.into(), error),
                symptom => (symptom, error),
            });
        }
        let calls = seen.calls.as_ref().ok()?;
        let now = calls.now.as_ref().filter(|now| now.failed > 0)?;
        let symptom = now.symptom(webhook.timeout_seconds());
        let fits = match symptom.cause() {
            Cause::Timeout => failure.symptom == Symptom::RequestTimeout,
            _ => symptom == Symptom::BadPatch && error.starts_with("Internal error"),
        };
        (fits && failure.called == Called::Unnamed && webhook.covers(&self.group, &self.resource))
            .then_some((symptom, error))
    }

    fn check(&self, culprit: Option<&Examined>) -> Check {
        let name = &self.object;
        let error = match &self.outcome {
            DryRun::Admitted(warnings) => {
                let warnings = warnings
                    .iter()
                    .map(|it| format!("; warning: {}", clipped(it, 2000)));
                return Check::passed(
                    name,
                    format!("admitted in a dry run{}", String::from_iter(warnings)),
                );
            }
            DryRun::NotMade(why) => return Check::not_made(name, format!("not tried: {why}")),
            DryRun::Stopped(error) => clipped(error, 2000),
        };
        let failure = self.failure();
        let explained = failure.as_ref().and_then(|it| it.checks().pop());
        let (cause, detail, fix) = match culprit {
            Some(webhook) => {
                let detail = format!("stopped by {}: {error}", webhook.title());
                (webhook.cause, detail.into(), webhook.advice())
            }
            None if failure.is_some_and(|it| it.symptom == Symptom::RequestTimeout) => {
                let fix = "The API server's metrics show no webhook to blame, or could not be read. If reads are slow too, look at etcd and at the API server's load. If not, look at every webhook:\n  doorward doctor --all";
                (Some(Cause::Timeout), error, Some(fix.to_owned()))
            }
            None => {
                let Check { cause, fix, .. } = explained.unwrap_or_default();
                (cause, error, fix)
            }
        };
        let cause = cause.unwrap_or(Cause::Unknown);
        Check::failed(name, cause, detail, fix.unwrap_or_default())
    }
}

impl Survey {
    /// The report has one check for each object, and one for each webhook that failed without stopping any.
    pub fn of_trial(tried: &[Tried], suspects: &[Surveyed], now: Timestamp) -> Self {
        let examine =
            |seen: &Surveyed| seen.examine(tried.iter().find_map(|it| it.stopped_by(seen)), now);
        let webhooks = Vec::from_iter(suspects.iter().map(examine));
        let pairs = || suspects.iter().zip(&webhooks);
        let of_objects = tried.iter().map(|object| {
            let culprit = pairs().find(|(seen, _)| object.stopped_by(seen).is_some());
            // The webhook's cause is that of the first object that it stopped.
            let is_refusal = |cause: Option<Cause>| cause == Some(Cause::Denied);
            let own = object.failure().map(|it| it.symptom.cause());
            let culprit = culprit.map(|(_, webhook)| webhook);
            object.check(culprit.filter(|it| is_refusal(it.cause) == is_refusal(own)))
        });
        let passed_over =
            pairs().filter(|(seen, _)| tried.iter().all(|it| it.stopped_by(seen).is_none()));
        let checks = of_objects.chain(passed_over.map(|(_, webhook)| webhook.in_brief()));
        Self {
            report: Report::by_worst(checks.collect()),
            webhooks,
        }
    }
}
