//! What the dry run through the API server showed.

use crate::diagnosis::cause::{describe, is_not_yet_valid};
use crate::diagnosis::error_text::cause_of;
use crate::diagnosis::fixes::Site;
use crate::diagnosis::{Backend, Cause, Check, Observations, Probe, Unseen};
use crate::text::{clipped, quoted, shell_word};

pub fn probe(seen: &Observations, site: &Site) -> Check {
    const NAME: &str = "probe";
    let namespace = shell_word(&seen.namespace);
    let unmade = |cause, detail: String, fix: String| Check {
        ok: None,
        ..Check::failed(NAME, cause, detail, fix)
    };
    if seen
        .registration
        .as_ref()
        .is_ok_and(|found| !found.missing.is_empty())
    {
        return Check::not_made(NAME, "not checked: a configuration is missing");
    }
    match &seen.probe {
        Probe::Answered { echo, round_trip } => Check::passed(
            NAME,
            format!(
                "the API server reached {} in {} ms",
                clipped(&echo.replica, 253),
                round_trip.as_millis()
            ),
        ),
        Probe::CallFailed(error) => {
            let cause = refined(cause_of(error), seen.backend.as_ref());
            let skew = is_not_yet_valid(error).then(|| format!(" ({})", describe(cause, error)));
            let detail = format!("{}{}", clipped(error, 1000), skew.unwrap_or_default());
            Check::failed(NAME, cause, detail, site.fix(cause, error))
        }
        Probe::Unanswered
            if seen
                .registration
                .as_ref()
                .is_ok_and(|found| found.has_probe) =>
        {
            Check::failed(
                NAME,
                Cause::WrongBackend,
                "the dry run came back without its nonce, so another webhook server answers at the address",
                site.fix(Cause::WrongBackend, ""),
            )
        }
        Probe::Unanswered => Check::failed(
            NAME,
            Cause::NotRegistered,
            "the API server admitted the dry run without calling doorward",
            site.fix(Cause::NotRegistered, ""),
        ),
        Probe::NamespaceMissing => Check::failed(
            NAME,
            Cause::NotRegistered,
            format!("the namespace {} does not exist", quoted(&seen.namespace)),
            format!(
                "Pass the --namespace that doorward is installed in, or create it:\n  kubectl create namespace {namespace}"
            ),
        ),
        Probe::Intercepted(error) => Check::failed(
            NAME,
            Cause::Unknown,
            format!(
                "the dry run was stopped before it came to doorward: {}",
                clipped(error, 1000)
            ),
            "If a policy demands labels on ConfigMaps, give them to doorward with --object-labels. If another webhook is broken:\n  doorward doctor --all",
        ),
        Probe::NotMade(reason @ Unseen::Forbidden(_)) => unmade(
            Cause::Forbidden,
            format!("not checked: {reason}"),
            format!(
                "The probe is a dry run, and stores nothing. This role allows it:\n  kubectl -n {namespace} create role doorward-probe --verb=create --resource=configmaps"
            ),
        ),
        Probe::NotMade(reason) => unmade(
            Cause::Unknown,
            format!("not checked: {reason}"),
            "Check the connection to the API server:\n  kubectl get --raw /readyz".to_owned(),
        ),
    }
}

/// With no endpoint, kube-proxy refuses the connection, and some network plugins drop it.
fn refined(cause: Cause, backend: Option<&Backend>) -> Cause {
    let Some(backend) = backend.filter(|backend| backend.has_no_ready_endpoint()) else {
        return cause;
    };
    let expects_pods = backend
        .service
        .iter()
        .flatten()
        .any(|service| !service.selector.is_empty());
    match cause {
        Cause::ConnectionRefused => Cause::NoEndpoints,
        Cause::Timeout if expects_pods => Cause::NoEndpoints,
        other => other,
    }
}
