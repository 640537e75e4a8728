//! What the dry run through the API server showed.

use crate::diagnosis::error_text::symptom_of;
use crate::diagnosis::fixes::Site;
use crate::diagnosis::{Cause, Check, Observations, Probe, Symptom, Unseen};
use crate::text::{clipped, quoted, shell_word};

pub fn probe(seen: &Observations, site: &Site) -> Check {
    const NAME: &str = "probe";
    let namespace = shell_word(&seen.namespace);
    match &seen.probe {
        _ if seen.is_registered(|found| !found.missing.is_empty()) => {
            Check::not_checked(NAME, "a configuration is missing")
        }
        Probe::Answered { echo, round_trip } => {
            let (replica, time) = (clipped(&echo.replica, 253), round_trip.as_millis());
            Check::passed(
                NAME,
                format!("the API server reached {replica} in {time} ms"),
            )
        }
        Probe::CallFailed(error) => {
            let mut symptom = site.refined(symptom_of(error));
            let mut detail = clipped(error, 1000).into_owned();
            // doorward's probe never denies and never answers badly, so another program does.
            if matches!(symptom.cause(), Cause::Denied | Cause::BadResponse) {
                symptom = Cause::WrongBackend.into();
            } else if symptom == Symptom::NotYetValid {
                detail += &format!(" ({})", symptom.meaning());
            }
            site.fault(NAME, symptom, detail)
        }
        Probe::Unanswered if seen.is_registered(|found| found.has_probe) => {
            let detail = "the dry run came back without its nonce, so another webhook server answers at the address";
            site.fault(NAME, Cause::WrongBackend, detail)
        }
        Probe::Unanswered => {
            let detail = "the API server admitted the dry run without calling doorward";
            site.fault(NAME, Cause::NotRegistered, detail)
        }
        Probe::NamespaceMissing => {
            let detail = format!("the namespace {} does not exist", quoted(&seen.namespace));
            let fix = format!(
                "Pass the --namespace that doorward is installed in, or create it:\n  kubectl create namespace {namespace}"
            );
            Check::failed(NAME, Cause::NotRegistered, detail, fix)
        }
        Probe::Intercepted(error) => {
            let error = clipped(error, 1000);
            let detail = format!("the dry run was stopped before it came to doorward: {error}");
            let fix = "If a policy demands labels on ConfigMaps, give them to doorward with --object-labels. If another webhook is broken:\n  doorward doctor --all";
            Check::failed(NAME, Cause::Unknown, detail, fix)
        }
        Probe::NotMade(reason @ Unseen::Forbidden(_)) => {
            let fix = format!(
                "The probe is a dry run, and stores nothing. This role allows it:\n  kubectl -n {namespace} create role doorward-probe --verb=create --resource=configmaps"
            );
            Check::failed(
                NAME,
                Cause::Forbidden,
                format!("not checked: {reason}"),
                fix,
            )
            .inconclusive()
        }
        Probe::NotMade(reason) => {
            let fix = "Check the connection to the API server:\n  kubectl get --raw /readyz";
            Check::failed(NAME, Cause::Unknown, format!("not checked: {reason}"), fix)
                .inconclusive()
        }
    }
}
