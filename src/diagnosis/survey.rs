//! `doctor --all`: what can be said of any webhook without sending it a review.

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::cause::Cause;
use super::checks;
use super::error_text::cause_of;
use super::fixes::Site;
use super::observations::{Backend, Bundle, Seen};
use super::report::{Check, Report};
use crate::registration::Address;
use crate::text::{clipped, shell_word};

const EXPIRES_SOON: SignedDuration = SignedDuration::from_hours(30 * 24);

/// One entry of a webhook configuration.
#[derive(Debug, Clone)]
pub struct Surveyed {
    pub kind: &'static str,
    pub configuration: String,
    pub name: String,
    pub address: Option<Address>,
    pub bundle: Bundle,
    pub fails_closed: bool,
    /// Of kube-system and its own namespace, those where it stands in front of built-in kinds.
    pub guarded_namespaces: Vec<String>,
    pub backend: Option<Backend>,
    /// The service proxy's error, if it had one.
    pub proxied: Option<Seen<Option<String>>>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Examined {
    pub kind: &'static str,
    pub configuration: String,
    pub name: String,
    pub address: String,
    pub fails_closed: bool,
    #[serde(flatten)]
    pub report: Report,
}

impl Examined {
    pub fn title(&self) -> String {
        format!("{}/{}", self.configuration, self.name)
    }

    /// All its checks as one.
    pub fn in_brief(&self) -> Check {
        let failed = || {
            self.report
                .checks
                .iter()
                .filter(|check| check.ok == Some(false))
        };
        let details: Vec<_> = failed().map(|check| check.detail.as_str()).collect();
        let fix = failed()
            .find_map(|check| check.fix.clone())
            .unwrap_or_default();
        match self.report.cause {
            Some(cause) => Check::failed(&self.title(), cause, details.join("; "), fix),
            None if self.report.checks.iter().any(|check| check.ok.is_none())
                && details.is_empty() =>
            {
                Check::not_made(
                    &self.title(),
                    "no fault was found, but not every check was made",
                )
            }
            None if details.is_empty() => Check::passed(&self.title(), "no fault was found"),
            None => Check::passed(&self.title(), details.join("; ")),
        }
    }
}

pub fn survey(webhook: Surveyed, now: Timestamp) -> Examined {
    let site = Site {
        address: webhook.address.as_ref(),
        ..Site::default()
    };
    let mut found = Vec::new();
    if let Some(backend) = &webhook.backend {
        let mut service = checks::service(backend, &site);
        if matches!(backend.service, Ok(None)) {
            let (kind, name) = (
                webhook.kind.to_lowercase(),
                shell_word(&webhook.configuration),
            );
            service.fix = Some(format!(
                "Reinstall the webhook or, if it was uninstalled and this was left behind:\n  kubectl delete {kind} {name}"
            ));
        }
        found.extend([service, checks::endpoints(backend, &site, false)]);
    }
    found.push(certificates(&webhook, now, &site));
    found.extend(
        webhook
            .proxied
            .as_ref()
            .map(|proxied| service_proxy(proxied, &site)),
    );
    found.push(scope(&webhook));
    Examined {
        kind: webhook.kind,
        address: webhook
            .address
            .as_ref()
            .map(ToString::to_string)
            .unwrap_or_default(),
        configuration: webhook.configuration,
        name: webhook.name,
        fails_closed: webhook.fails_closed,
        report: Report::new(found, None),
    }
}

fn certificates(webhook: &Surveyed, now: Timestamp, site: &Site) -> Check {
    let may_use_public_ca =
        webhook.bundle == Bundle::Empty && matches!(webhook.address, Some(Address::Url(_)));
    let check = checks::ca_bundle(&webhook.bundle, now, site, may_use_public_ca);
    let Bundle::Authorities(authorities) = &webhook.bundle else {
        return check;
    };
    // doorward replaces its own CA in time, however short its life.
    let is_rotated = webhook.name.ends_with(".doorward.dev");
    let last = authorities.iter().max_by_key(|ca| ca.not_after);
    let last = last.filter(|ca| !is_rotated && ca.not_after.duration_since(now) < EXPIRES_SOON);
    match last {
        Some(ca) if check.ok == Some(true) => {
            let detail = format!("the CA is expiring: it ends at {}", ca.not_after);
            Check::failed(
                &check.name,
                Cause::ExpiredCertificate,
                detail,
                site.fix(Cause::ExpiredCertificate, ""),
            )
        }
        _ => check,
    }
}

/// Only a hint: the proxy skips TLS checks, and may take another route than a webhook call.
fn service_proxy(proxied: &Seen<Option<String>>, site: &Site) -> Check {
    const NAME: &str = "service-proxy";
    match proxied {
        Err(reason) => Check::not_made(NAME, format!("not checked: {reason}")),
        Ok(None) => Check::passed(NAME, "it answers through the API server's service proxy"),
        Ok(Some(error)) => {
            let cause = cause_of(error);
            let detail = format!(
                "a hint only: unreachable through the API server's service proxy: {}",
                clipped(error, 500)
            );
            Check {
                cause: None,
                ..Check::failed(NAME, cause, detail, site.fix(cause, error))
            }
        }
    }
}

fn scope(webhook: &Surveyed) -> Check {
    const NAME: &str = "scope";
    if !webhook.fails_closed {
        return Check::passed(NAME, "it fails open");
    }
    if webhook.guarded_namespaces.is_empty() {
        return Check::passed(
            NAME,
            "it fails closed, but not over kube-system or its own namespace",
        );
    }
    let namespaces = clipped(&webhook.guarded_namespaces.join(", "), 200).into_owned();
    Check::failed(
        NAME,
        Cause::Unknown,
        format!(
            "it fails closed over {namespaces}: once it is down, it can keep itself and the cluster from coming back"
        ),
        format!(
            "Add {{key: kubernetes.io/metadata.name, operator: NotIn, values: [{namespaces}]}} to its namespaceSelector:\n  kubectl edit {} {}",
            webhook.kind.to_lowercase(),
            shell_word(&webhook.configuration)
        ),
    )
}
