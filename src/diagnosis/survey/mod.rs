//! `doctor --all` and `--try`: what can be said of any webhook without sending it a review.

mod calls;
mod checks;
mod trial;
mod way_out;
mod webhook;

use jiff::Timestamp;
use serde::Serialize;

pub use self::calls::{CallMetrics, Calls};
use self::checks::{Examination, rank};
pub use self::trial::{DryRun, Tried};
pub use self::way_out::WayOut;
pub use self::webhook::{ApiService, Conversion, Role, Webhook};
use super::fixes::Site;
use super::symptom::Symptom;
use super::{Backend, Cause, Check, Handshake, Network, Report, Seen};

/// All that was seen of one webhook.
#[derive(Debug, Clone)]
pub struct Surveyed {
    pub webhook: Webhook,
    /// Which of kube-system and its own namespace could not recover while the webhook is down.
    pub blocked_namespaces: Seen<Vec<String>>,
    pub servers: Servers,
    pub calls: Seen<Calls>,
}

/// What stands behind one address. The webhooks at that address share it.
#[derive(Debug, Clone, Default)]
pub struct Servers {
    pub backend: Option<Backend>,
    /// The service proxy's error, if it had one. A URL is not tried that way.
    pub proxy_error: Option<Seen<Option<String>>>,
    pub handshakes: Vec<Handshake>,
    pub network: Network,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Examined {
    pub kind: &'static str,
    pub configuration: String,
    pub name: String,
    pub address: String,
    pub fails_closed: bool,
    pub blocks: String,
    /// This is None if no fault was found and not all could be verified.
    pub ok: Option<bool>,
    pub cause: Option<Cause>,
    pub checks: Vec<Check>,
    pub way_out: Option<WayOut>,
    /// Calls to the webhook fail now, as opposed to a risk that it runs.
    #[serde(skip)]
    pub is_down: bool,
    #[serde(skip)]
    pub fix: Option<String>,
}

/// A report, with each webhook's own checks beside it.
#[derive(Debug, Serialize)]
pub struct Survey {
    #[serde(flatten)]
    pub report: Report,
    pub webhooks: Vec<Examined>,
}

impl Survey {
    /// The report has one check for each webhook, and then those of `unlisted`.
    pub fn of(surveyed: &[Surveyed], unlisted: Vec<Check>, now: Timestamp) -> Self {
        let mut webhooks = Vec::from_iter(surveyed.iter().map(|seen| seen.examine(None, now)));
        webhooks.sort_by_key(|it| (!it.is_down, it.way_out.is_none(), rank(it.ok)));
        let checks = webhooks.iter().map(Examined::in_brief).chain(unlisted);
        Self {
            report: Report::new(checks.collect(), None).failing_on_failed_reads(),
            webhooks,
        }
    }
}

/// Gives each webhook its calls, from the `last` reading of the metrics and one `before` it.
pub fn count_calls(
    surveyed: &mut [Surveyed],
    before: Option<&CallMetrics>,
    last: &Seen<CallMetrics>,
) {
    let webhooks = Vec::from_iter(surveyed.iter().map(|seen| seen.webhook.clone()));
    for Surveyed { webhook, calls, .. } in surveyed {
        let is_namesake = |other: &Webhook| {
            (other.kind(), other.name()) == (webhook.kind(), webhook.name())
                && other.address != webhook.address
        };
        let is_shared = webhook.entry().is_some() && webhooks.iter().any(is_namesake);
        *calls = last.as_ref().map_err(Clone::clone).map(|last| Calls {
            is_shared,
            ..last.of(webhook, before)
        });
    }
}

impl Servers {
    /// Whether they answered a request that did not come from the API server.
    fn answer(&self) -> Option<bool> {
        let served = self.handshakes.iter().flat_map(|it| &it.served);
        served.filter_map(|served| served.answers).min()
    }

    fn answer_the_proxy(&self) -> bool {
        self.proxy_error == Some(Ok(None))
    }
}

impl Surveyed {
    /// `stopped` is the error of a dry run that the webhook stopped, which then decides the cause.
    fn examine(&self, stopped: Option<(Symptom, &str)>, now: Timestamp) -> Examined {
        let (webhook, servers, called) = (&self.webhook, &self.servers, self.webhook.called());
        let address = webhook.address.as_ref();
        let site = Site {
            address,
            called: Some(&called),
            backend: servers.backend.as_ref(),
            network: Some(&servers.network),
            replica_answers: servers.backend.is_some() && servers.answer() == Some(true),
            ..Site::default()
        };
        let examination = Examination {
            seen: self,
            site,
            now,
        };
        let mut checks = examination.all();
        let dry_run = stopped
            .map(|(symptom, error)| site.fault("dry-run", examination.refined(symptom), error));
        // What makes calls fail now comes before a risk, and a known cause before an unknown one.
        let failed = dry_run
            .iter()
            .chain(&checks)
            .filter(|it| it.ok == Some(false));
        let culprit = failed.min_by_key(|check| match check.symptom {
            Some(symptom) => (0, symptom.cause() == Cause::Unknown),
            None => (1, check.cause.is_none()),
        });
        let Check {
            cause,
            fix,
            symptom,
            ..
        } = culprit.cloned().unwrap_or_default();
        let symptom = symptom.filter(|it| it.cause().is_a_webhooks_fault());
        checks.extend(dry_run);
        let worst = checks.iter().min_by_key(|check| rank(check.ok));
        Examined {
            kind: webhook.kind(),
            configuration: webhook.configuration().to_owned(),
            name: webhook.name().to_owned(),
            address: address.map(ToString::to_string).unwrap_or_default(),
            fails_closed: webhook.fails_closed(),
            blocks: webhook.blocks(),
            ok: worst.and_then(|check| check.ok),
            cause,
            checks,
            way_out: symptom.and_then(|symptom| WayOut::of(webhook, symptom)),
            is_down: symptom.is_some(),
            fix,
        }
    }
}

impl Examined {
    pub fn title(&self) -> String {
        format!("{}/{}", self.configuration, self.name)
    }

    /// The fix, and the way out.
    pub fn advice(&self) -> Option<String> {
        let way_out = self.way_out.as_ref().map(|way| format!("\n{way}"));
        Some(self.fix.clone()? + &way_out.unwrap_or_default())
    }

    /// Sums all of the webhook's checks up as one.
    fn in_brief(&self) -> Check {
        let details = |ok| {
            let checks = self.checks.iter().filter(|check| check.ok == ok);
            Vec::from_iter(checks.map(|check| check.detail.as_str())).join("; ")
        };
        let detail = match (details(Some(false)), details(None)) {
            (failed, _) if !failed.is_empty() => failed,
            (_, unknown) if unknown.is_empty() => "no fault was found".to_owned(),
            (_, unknown) => format!("no fault was found, but not every check was made: {unknown}"),
        };
        Check {
            ok: self.ok,
            cause: self.cause,
            fix: self.advice(),
            failed_read: self.checks.iter().find_map(|check| check.failed_read),
            ..Check::not_made(&self.title(), detail)
        }
    }
}
