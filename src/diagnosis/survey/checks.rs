//! The checks on one webhook.

use jiff::{SignedDuration, Timestamp};

use super::Surveyed;
use super::calls::{Calls, Counts};
use super::handshake::{Handshake, verify};
use super::webhook::Role;
use crate::diagnosis::error_text::symptom_of;
use crate::diagnosis::fixes::Site;
use crate::diagnosis::symptom::Symptom::{self, Plain};
use crate::diagnosis::{Bundle, Cause, Check, Seen, checks};
use crate::registration::Address;
use crate::text::{clipped, counted, shell_word};

const EXPIRES_SOON: SignedDuration = SignedDuration::from_hours(30 * 24);

/// A check, and what it shows if that makes calls fail now.
pub type Outcome = (Check, Option<Symptom>);

pub struct Examination<'a> {
    pub seen: &'a Surveyed,
    pub site: Site<'a>,
    pub now: Timestamp,
}

impl Examination<'_> {
    /// In the order of the path.
    pub fn all(&self) -> Vec<Outcome> {
        let mut outcomes = self.backend();
        outcomes.extend(self.ca_bundle());
        outcomes.extend(self.tls());
        outcomes.extend(self.seen.proxied.as_ref().map(|it| self.service_proxy(it)));
        outcomes.push(match (&self.seen.webhook.role, &self.seen.calls) {
            (Role::ApiService(api), _) => self.available(api.available.as_ref()),
            (_, Ok(calls)) => self.calls(calls),
            (_, Err(reason)) => (Check::unread("calls", reason), None),
        });
        if self.seen.webhook.entry().is_some() {
            outcomes.push((self.scope(), None));
        }
        outcomes
    }

    pub fn broken(&self, name: &str, symptom: Symptom, detail: String) -> Outcome {
        let check = Check::failed(name, symptom.cause(), detail, self.site.fix_for(symptom));
        (check, Some(symptom))
    }

    /// What else was seen tells a slow webhook from lost packets, and a wrong port from no Pod.
    pub fn refined(&self, symptom: Symptom) -> Symptom {
        match checks::refined(symptom, self.seen.backend.as_ref()) {
            Plain(Cause::Timeout) if self.is_proxied() || self.seen.answers() == Some(false) => {
                Symptom::SlowAnswer
            }
            refined => refined,
        }
    }

    fn is_proxied(&self) -> bool {
        self.seen.proxied == Some(Ok(None))
    }

    /// Then a fault that is seen from elsewhere does not keep the API server from it.
    fn calls_succeed(&self) -> bool {
        let own = self.seen.calls.iter().filter(|calls| !calls.is_shared);
        let mut now = own.flat_map(|calls| &calls.now);
        self.is_available() || now.any(|now| now.calls > 0 && now.failed == 0)
    }

    fn backend(&self) -> Vec<Outcome> {
        let (Some(backend), webhook) = (&self.seen.backend, &self.seen.webhook) else {
            return Vec::new();
        };
        let mut service = checks::service(backend, &self.site);
        if matches!(backend.service, Ok(None)) && webhook.entry().is_some() {
            let (kind, name) = (
                webhook.kind().to_lowercase(),
                shell_word(webhook.configuration()),
            );
            service.fix = Some(format!(
                "Reinstall the webhook or, if it was uninstalled and this was left behind:\n  kubectl delete {kind} {name}"
            ));
        }
        [service, checks::endpoints(backend, &self.site, false)]
            .map(by_its_cause)
            .into()
    }

    fn ca_bundle(&self) -> Option<Outcome> {
        let webhook = &self.seen.webhook;
        if webhook.skips_verification() {
            return None;
        }
        let bundle = Bundle::of(&webhook.ca_bundle);
        let may_use_own_roots =
            matches!(webhook.address, Some(Address::Url(_))) || self.calls_succeed();
        let check = checks::ca_bundle(
            &bundle,
            self.now,
            &self.site,
            bundle == Bundle::Empty && may_use_own_roots,
        );
        let last = match &bundle {
            Bundle::Authorities(all) if check.ok == Some(true) => {
                all.iter().map(|ca| ca.not_after).max()
            }
            _ => None,
        };
        // doorward replaces its own CA in time, however short its life.
        Some(
            match last.filter(|end| {
                !webhook.is_doorwards() && end.duration_since(self.now) < EXPIRES_SOON
            }) {
                Some(end) => {
                    let (cause, detail) = (
                        Cause::ExpiredCertificate,
                        format!("the CA is expiring: it ends at {end}"),
                    );
                    (
                        Check::failed(&check.name, cause, detail, self.site.fix(cause)),
                        None,
                    )
                }
                None => by_its_cause(check),
            },
        )
    }

    fn is_available(&self) -> bool {
        matches!(&self.seen.webhook.role, Role::ApiService(api) if matches!(api.available, Some((true, _))))
    }

    fn tls(&self) -> Option<Outcome> {
        const NAME: &str = "tls";
        let (webhook, host) = (&self.seen.webhook, self.site.address?.host());
        let judge = |Handshake { peer, outcome }: &Handshake| {
            let verdict = match outcome {
                Ok(Ok(_)) if webhook.skips_verification() => Ok(Ok(
                    "the API server is told not to verify its certificate".to_owned(),
                )),
                Ok(Ok(served)) => {
                    let valid = verify(&served.chain, &host, &webhook.ca_bundle, self.now);
                    valid.map(|it| it.map(|end| format!("its certificate is trusted, is for {host}, and is valid until {end}")))
                }
                Ok(Err(fault)) => Ok(Err(fault.clone())),
                Err(reason) => Err(reason.clone()),
            };
            let hangs = matches!(outcome, Ok(Ok(served)) if served.answers == Some(false));
            let verdict = match verdict {
                Ok(Ok(_)) | Err(_) if hangs => Ok(Err((
                    Symptom::SlowAnswer,
                    "it finishes the handshake, and then answers no request".to_owned(),
                ))),
                verdict => verdict,
            };
            match verdict {
                Ok(Ok(detail)) => (Check::passed(NAME, format!("{peer}: {detail}")), None),
                // A port-forward comes from the Pod's own loopback, and a URL is called from here.
                Ok(Err((symptom, detail)))
                    if is_of_the_route(symptom) && (self.is_proxied() || self.calls_succeed()) =>
                {
                    unverified(
                        NAME,
                        format!("{peer}: {detail}, but the API server does reach it"),
                    )
                }
                Ok(Err((symptom, detail))) => {
                    self.broken(NAME, symptom, format!("{peer}: {detail}"))
                }
                Err(reason) if outcome.is_err() && self.seen.backend.is_some() => {
                    (Check::unread(NAME, &reason), None)
                }
                Err(reason) => unverified(NAME, format!("not checked: {reason}")),
            }
        };
        let worst = self
            .seen
            .handshakes
            .iter()
            .map(judge)
            .min_by_key(|(check, _)| rank(check.ok));
        Some(worst.unwrap_or_else(|| {
            unverified(
                NAME,
                "not checked: there is no ready Pod to connect to".to_owned(),
            )
        }))
    }

    /// By itself only a hint: the proxy skips TLS checks, and may take another route than a call.
    fn service_proxy(&self, proxied: &Seen<Option<String>>) -> Outcome {
        const NAME: &str = "service-proxy";
        let error = match proxied {
            Err(reason) => return (Check::unread(NAME, reason), None),
            Ok(None) => {
                return (
                    Check::passed(NAME, "it answers through the API server's service proxy"),
                    None,
                );
            }
            Ok(Some(error)) => clipped(error, 500),
        };
        let symptom = symptom_of(&error);
        let is_cut_off = matches!(
            symptom.cause(),
            Cause::Timeout | Cause::AddressNotAllowed | Cause::Konnectivity
        );
        if is_cut_off && self.seen.answers() == Some(true) && !self.calls_succeed() {
            let detail = format!(
                "it answers over a port-forward, and not through the API server's service proxy: {error}"
            );
            return self.broken(NAME, symptom, detail);
        }
        unverified(
            NAME,
            format!("a hint only: unreachable through the API server's service proxy: {error}"),
        )
    }

    fn calls(&self, calls: &Calls) -> Outcome {
        const NAME: &str = "calls";
        let (ever, timeout) = (&calls.ever, self.seen.webhook.timeout_seconds());
        let of = |counts: &Counts| match counts.failed_open {
            0 => format!(
                "{} of {} failed",
                counts.failed,
                counted(counts.calls as usize, "call")
            ),
            open => format!(
                "{} of {} failed, {open} of them open",
                counts.failed,
                counted(counts.calls as usize, "call")
            ),
        };
        let history = format!(
            "since the API server started, {}, at a mean of {:.0} ms of the {timeout} s allowed",
            of(ever),
            ever.mean_seconds() * 1000.0
        );
        let symptom = |counts: &Counts| self.refined(counts.symptom(timeout));
        let leaves_no_other_trace =
            matches!(symptom(ever).cause(), Cause::BadResponse | Cause::Timeout);
        match calls.now.as_ref().filter(|now| now.calls > 0) {
            _ if ever.calls == 0 => unverified(
                NAME,
                "it has not been called since the API server started".to_owned(),
            ),
            _ if ever.failed > 0 && calls.is_shared => unverified(
                NAME,
                format!("{history}, but that counts another webhook of this name too"),
            ),
            Some(now) if now.failed > 0 => self.broken(
                NAME,
                symptom(now),
                format!("it is failing now: {} just now; {history}", of(now)),
            ),
            // No handshake can show that such a fault has been mended.
            None if ever.failed >= ever.calls && leaves_no_other_trace => self.broken(
                NAME,
                symptom(ever),
                format!("no call has succeeded yet: {history}"),
            ),
            None if ever.failed > 0 => unverified(
                NAME,
                format!(
                    "it has failed, and no call was seen now to tell whether it still does: {history}"
                ),
            ),
            _ if ever.failed > 0 => (
                Check::passed(NAME, format!("it has failed, and succeeds now: {history}")),
                None,
            ),
            _ if ever.mean_seconds() > f64::from(timeout) / 2.0 => {
                let fix = self.site.fix_for(Symptom::SlowAnswer);
                (
                    Check::impaired(NAME, format!("it is close to its timeout: {history}"), fix),
                    None,
                )
            }
            _ => (Check::passed(NAME, history), None),
        }
    }

    fn available(&self, condition: Option<&(bool, String)>) -> Outcome {
        const NAME: &str = "calls";
        match condition {
            None => unverified(NAME, "the API server has not tried it yet".to_owned()),
            Some((true, _)) => (
                Check::passed(NAME, "the API server finds it available"),
                None,
            ),
            Some((false, why)) => {
                let symptom = match symptom_of(why) {
                    Plain(Cause::Unknown) if why.contains("bad status") => Symptom::ServerError,
                    known => self.refined(known),
                };
                self.broken(
                    NAME,
                    symptom,
                    format!("the API server finds it unavailable: {}", clipped(why, 500)),
                )
            }
        }
    }

    fn scope(&self) -> Check {
        const NAME: &str = "scope";
        let webhook = &self.seen.webhook;
        let namespaces = match &self.seen.guarded_namespaces {
            _ if !webhook.fails_closed() => return Check::passed(NAME, "it fails open"),
            Err(reason) => return Check::unread(NAME, reason),
            Ok(none) if none.is_empty() => {
                return Check::passed(
                    NAME,
                    "it fails closed, but not over kube-system or its own namespace",
                );
            }
            Ok(names) => clipped(&names.join(", "), 200).into_owned(),
        };
        Check::failed(
            NAME,
            Cause::Unknown,
            format!(
                "it fails closed over {namespaces}: once it is down, it can keep itself and the cluster from coming back"
            ),
            format!(
                "Add {{key: kubernetes.io/metadata.name, operator: NotIn, values: [{namespaces}]}} to its namespaceSelector:\n  kubectl edit {} {}",
                webhook.kind().to_lowercase(),
                shell_word(webhook.configuration())
            ),
        )
    }
}

/// What has failed comes first, and then what is not known.
pub fn rank(ok: Option<bool>) -> u8 {
    ok.map_or(1, |ok| 2 * u8::from(ok))
}

fn is_of_the_route(symptom: Symptom) -> bool {
    matches!(
        symptom.cause(),
        Cause::ConnectionRefused | Cause::ConnectionClosed | Cause::Timeout | Cause::WrongBackend
    )
}

fn unverified(name: &str, detail: String) -> Outcome {
    (Check::not_made(name, detail), None)
}

fn by_its_cause(check: Check) -> Outcome {
    let symptom = check.cause.map(Plain);
    (check, symptom)
}
