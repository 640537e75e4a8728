//! The checks on one webhook.

use jiff::{SignedDuration, Timestamp};

use super::Surveyed;
use super::calls::{Calls, Counts};
use super::webhook::Role;
use crate::diagnosis::HandshakeError::{self, Broken, Unseen};
use crate::diagnosis::error_text::symptom_of;
use crate::diagnosis::fixes::Site;
use crate::diagnosis::symptom::Symptom::{self, Plain};
use crate::diagnosis::{Bundle, Cause, Check, Handshake, Seen, Served, checks};
use crate::registration::Address;
use crate::text::{clipped, counted};

const EXPIRES_SOON: SignedDuration = SignedDuration::from_hours(30 * 24);

pub struct Examination<'a> {
    pub seen: &'a Surveyed,
    pub site: Site<'a>,
    pub now: Timestamp,
}

impl Examination<'_> {
    /// Returns the checks in the order of the path.
    pub fn all(&self) -> Vec<Check> {
        let (webhook, servers) = (&self.seen.webhook, &self.seen.servers);
        let mut checks = Vec::from_iter(self.backend().into_iter().flatten());
        checks.extend((!webhook.skips_verification()).then(|| self.ca_bundle()));
        checks.extend(self.site.address.map(|address| self.tls(&address.host())));
        checks.extend(servers.proxy_error.as_ref().map(|it| self.proxy(it)));
        checks.push(match (&webhook.role, &self.seen.calls) {
            (Role::ApiService(api), _) => self.available(api.available.as_ref()),
            (_, Ok(calls)) => self.calls(calls),
            (_, Err(reason)) => Check::unread("calls", reason),
        });
        checks.extend(webhook.entry().map(|_| self.scope()));
        checks
    }

    /// What else was seen tells a slow webhook from lost packets, and a wrong port from no Pod.
    pub fn refined(&self, symptom: Symptom) -> Symptom {
        let servers = &self.seen.servers;
        let is_reached = servers.answer_the_proxy() || servers.answer() == Some(false);
        match self.site.refined(symptom) {
            Plain(Cause::Timeout) if is_reached => Symptom::SlowAnswer,
            refined => refined,
        }
    }

    /// While calls succeed, a fault that is seen from elsewhere does not keep the API server out.
    fn calls_succeed(&self) -> bool {
        let own = self.seen.calls.iter().filter(|calls| !calls.is_shared);
        let mut now = own.flat_map(|calls| &calls.now);
        matches!(&self.seen.webhook.role, Role::ApiService(api) if matches!(api.available, Some((true, _))))
            || now.any(|now| now.calls > 0 && now.failed == 0)
    }

    fn backend(&self) -> Option<[Check; 2]> {
        let (webhook, [mut service, endpoints]) =
            (&self.seen.webhook, self.site.check_backend(false)?);
        if matches!(self.site.backend?.service, Ok(None)) && webhook.entry().is_some() {
            service.fix = Some(format!(
                "Reinstall the webhook or, if it was uninstalled and this was left behind:\n  kubectl delete {}",
                webhook.kubectl_name()
            ));
        }
        Some([service, endpoints])
    }

    fn ca_bundle(&self) -> Check {
        let webhook = &self.seen.webhook;
        let bundle = Bundle::of(&webhook.ca_bundle);
        let is_url = matches!(webhook.address, Some(Address::Url(_)));
        let uses_own_roots = bundle == Bundle::Empty && (is_url || self.calls_succeed());
        let check = checks::ca_bundle(&bundle, self.now, &self.site, uses_own_roots);
        // doorward replaces its own CA in time, however short its life.
        if let Bundle::Authorities(all) = &bundle
            && let Some(end) = all.iter().map(|ca| ca.not_after).max()
            && check.ok == Some(true)
            && !webhook.is_doorwards()
            && end.duration_since(self.now) < EXPIRES_SOON
        {
            let cause = Cause::ExpiredCertificate;
            let detail = format!("the CA is expiring: it ends at {end}");
            return Check::failed(&check.name, cause, detail, self.site.fix(cause));
        }
        check
    }

    fn tls(&self, host: &str) -> Check {
        const NAME: &str = "tls";
        let servers = &self.seen.servers;
        let is_reached = servers.answer_the_proxy() || self.calls_succeed();
        let judge = |Handshake { peer, served }: &Handshake| {
            match served.clone().and_then(|it| self.verify(&it, host)) {
                Ok(detail) => Check::passed(NAME, format!("{peer}: {detail}")),
                // A port-forward comes from the Pod's own loopback, and a URL is called from here.
                Err(Broken(symptom, detail)) if depends_on_the_route(symptom) && is_reached => {
                    let detail = format!("{peer}: {detail}, but the API server does reach it");
                    Check::not_made(NAME, detail)
                }
                Err(Broken(symptom, why)) => {
                    self.site.fault(NAME, symptom, format!("{peer}: {why}"))
                }
                Err(Unseen(reason)) if served.is_err() && servers.backend.is_some() => {
                    Check::unread(NAME, &reason)
                }
                Err(Unseen(reason)) => Check::not_checked(NAME, reason),
            }
        };
        let all = servers.handshakes.iter().map(judge);
        let worst = all.min_by_key(|check| rank(check.ok));
        worst.unwrap_or_else(|| Check::not_checked(NAME, "there is no ready Pod to connect to"))
    }

    fn verify(&self, served: &Served, host: &str) -> Result<String, HandshakeError> {
        let webhook = &self.seen.webhook;
        let verified = match webhook.skips_verification() {
            true => Ok("the API server is told not to verify its certificate".to_owned()),
            false => served
                .verify(host, &webhook.ca_bundle, self.now)
                .map(|end| {
                    format!("its certificate is trusted, is for {host}, and is valid until {end}")
                }),
        };
        match verified {
            Ok(_) | Err(Unseen(_)) if served.answers == Some(false) => {
                let detail = "it finishes the handshake, and then answers no request";
                HandshakeError::broken(Symptom::SlowAnswer, detail)
            }
            verified => verified,
        }
    }

    /// By itself the service proxy is only a hint: it skips TLS checks, and may take another route than a call.
    fn proxy(&self, error: &Seen<Option<String>>) -> Check {
        const NAME: &str = "service-proxy";
        const PROXY: &str = "through the API server's service proxy";
        let error = match error {
            Err(reason) => return Check::unread(NAME, reason),
            Ok(None) => return Check::passed(NAME, format!("it answers {PROXY}")),
            Ok(Some(error)) => clipped(error, 500),
        };
        let symptom = symptom_of(&error);
        let is_cut_off = matches!(
            symptom.cause(),
            Cause::Timeout | Cause::AddressNotAllowed | Cause::Konnectivity
        );
        if is_cut_off && self.seen.servers.answer() == Some(true) && !self.calls_succeed() {
            let detail = format!("it answers over a port-forward, and not {PROXY}: {error}");
            return self.site.fault(NAME, symptom, detail);
        }
        Check::not_made(NAME, format!("a hint only: unreachable {PROXY}: {error}"))
    }

    fn calls(&self, calls: &Calls) -> Check {
        const NAME: &str = "calls";
        let (ever, timeout) = (&calls.ever, self.seen.webhook.timeout_seconds());
        let of = |counts: &Counts| {
            let (failed, all) = (counts.failed, counted(counts.calls as usize, "call"));
            match counts.failed_open {
                0 => format!("{failed} of {all} failed"),
                open => format!("{failed} of {all} failed, {open} of them open"),
            }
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
            _ if ever.calls == 0 => {
                Check::not_made(NAME, "it has not been called since the API server started")
            }
            _ if ever.failed > 0 && calls.is_shared => {
                let detail = format!("{history}, but that counts another webhook of this name too");
                Check::not_made(NAME, detail)
            }
            Some(now) if now.failed > 0 => {
                let detail = format!("it is failing now: {} just now; {history}", of(now));
                self.site.fault(NAME, symptom(now), detail)
            }
            // No handshake can show that such a fault has been mended.
            None if ever.failed >= ever.calls && leaves_no_other_trace => {
                let detail = format!("no call has succeeded yet: {history}");
                self.site.fault(NAME, symptom(ever), detail)
            }
            None if ever.failed > 0 => {
                let doubt = "it has failed, and no call was seen now to tell whether it still does";
                Check::not_made(NAME, format!("{doubt}: {history}"))
            }
            _ if ever.failed > 0 => {
                Check::passed(NAME, format!("it has failed, and succeeds now: {history}"))
            }
            _ if ever.mean_seconds() > f64::from(timeout) / 2.0 => {
                let fix = self.site.fix(Symptom::SlowAnswer);
                Check::impaired(NAME, format!("it is close to its timeout: {history}"), fix)
            }
            _ => Check::passed(NAME, history),
        }
    }

    fn available(&self, condition: Option<&(bool, String)>) -> Check {
        const NAME: &str = "calls";
        let why = match condition {
            None => return Check::not_made(NAME, "the API server has not tried it yet"),
            Some((true, _)) => return Check::passed(NAME, "the API server finds it available"),
            Some((false, why)) => why,
        };
        let symptom = match symptom_of(why) {
            Plain(Cause::Unknown) if why.contains("bad status") => Symptom::ServerError,
            known => self.refined(known),
        };
        let detail = format!("the API server finds it unavailable: {}", clipped(why, 500));
        self.site.fault(NAME, symptom, detail)
    }

    fn scope(&self) -> Check {
        const NAME: &str = "scope";
        let (webhook, object) = (&self.seen.webhook, self.seen.webhook.kubectl_name());
        let namespaces = match &self.seen.blocked_namespaces {
            _ if !webhook.fails_closed() => return Check::passed(NAME, "it fails open"),
            Err(reason) => return Check::unread(NAME, reason),
            Ok(none) if none.is_empty() => {
                let detail = "it fails closed, but not over kube-system or its own namespace";
                return Check::passed(NAME, detail);
            }
            Ok(names) => clipped(&names.join(", "), 200).into_owned(),
        };
        let detail = format!(
            "it fails closed over {namespaces}: once it is down, it can keep itself and the cluster from coming back"
        );
        let fix = format!(
            "Add {{key: kubernetes.io/metadata.name, operator: NotIn, values: [{namespaces}]}} to its namespaceSelector:\n  kubectl edit {object}"
        );
        Check::failed(NAME, Cause::Unknown, detail, fix)
    }
}

/// What has failed comes first, and then what is not known.
pub fn rank(ok: Option<bool>) -> u8 {
    ok.map_or(1, |ok| 2 * u8::from(ok))
}

fn depends_on_the_route(symptom: Symptom) -> bool {
    matches!(
        symptom.cause(),
        Cause::ConnectionRefused | Cause::ConnectionClosed | Cause::Timeout | Cause::WrongBackend
    )
}
