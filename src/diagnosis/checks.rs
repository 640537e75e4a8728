//! Walks the path from the API server to doorward, in order.

use jiff::Timestamp;

use super::cause::Cause;
use super::error_text::{cause_of, describe, is_not_yet_valid};
use super::fixes::{Site, create_configurations};
use super::observations::{
    Address, Backend, Bundle, Endpoint, Observations, Probe, Registration, Replica, Unseen,
};
use super::report::{Check, Report};
use crate::model::mode::FailureMode;
use crate::model::text::{clipped, counted, quoted, shell_word};

pub fn diagnose(seen: &Observations) -> Report {
    let registration = seen.registration.as_ref().ok();
    let address = registration.and_then(|registration| registration.addresses.first());
    let site = Site {
        address,
        doorward: Some((&seen.namespace, &seen.name)),
        pod_port: seen
            .backend
            .as_ref()
            .zip(address)
            .and_then(|(backend, at)| backend.pod_port(at)),
        network: Some(&seen.network),
        replica_answers: seen
            .replicas
            .iter()
            .any(|replica| matches!(replica.answer, Ok(Ok(_)))),
    };
    let is_reached = matches!(seen.probe, Probe::Answered { .. });

    let mut checks = vec![configurations(seen, &site)];
    if let Some(backend) = &seen.backend {
        checks.push(service(backend, &site));
        checks.push(endpoints(backend, &site, is_reached));
    }
    if let Some(bundle) = registration.and_then(|registration| registration.bundles.first()) {
        checks.push(ca_bundle(bundle, seen.now, &site, is_reached));
    }
    checks.extend(seen.replicas.iter().map(|found| replica(found, &site)));
    let probe = probe(seen, &site);
    let is_missing = registration.is_some_and(|registration| !registration.missing.is_empty());
    let deciding = probe
        .cause
        .filter(|_| matches!(seen.probe, Probe::CallFailed(_)) && !is_missing);
    checks.push(probe);
    checks.extend(
        registration
            .filter(|_| !is_missing)
            .map(|found| failure_mode(found, seen)),
    );
    Report::new(checks, deciding)
}

impl Backend {
    fn pod_port(&self, address: &Address) -> Option<i32> {
        let Address::Service { port, .. } = address else {
            return None;
        };
        let of_endpoint = self
            .endpoints
            .iter()
            .flatten()
            .find_map(|endpoint| endpoint.port);
        let ports = self
            .service
            .iter()
            .flatten()
            .flat_map(|service| &service.ports);
        of_endpoint.or(ports
            .filter(|(own, _)| own == port)
            .find_map(|(_, target)| *target))
    }

    pub(super) fn has_no_ready_endpoint(&self) -> bool {
        let needs_endpoints = self
            .service
            .iter()
            .flatten()
            .all(|service| !service.is_external_name);
        needs_endpoints
            && self
                .endpoints
                .as_ref()
                .is_ok_and(|all| all.iter().all(|one| !one.ready))
    }
}

fn not_made(name: &str, reason: &Unseen) -> Check {
    Check::not_made(name, format!("not checked: {reason}"))
}

fn configurations(seen: &Observations, site: &Site) -> Check {
    const NAME: &str = "configurations";
    let found = match &seen.registration {
        Ok(found) => found,
        Err(reason) => return not_made(NAME, reason),
    };
    let fault = |cause, detail: &str| {
        Check::failed(NAME, cause, detail, site.fix(Cause::NotRegistered, ""))
    };
    match &found.addresses[..] {
        _ if !found.missing.is_empty() => Check::failed(
            NAME,
            Cause::NotRegistered,
            format!(
                "there is no {} named {}",
                found.missing.join(" and no "),
                quoted(&seen.name)
            ),
            create_configurations(&found.missing, &seen.name),
        ),
        [] => fault(
            Cause::NotRegistered,
            "both exist, but are empty: no replica has filled them in",
        ),
        [first, second, ..] => fault(
            Cause::WrongBackend,
            &format!("the entries point at both {first} and {second}"),
        ),
        _ if !found.has_probe => fault(
            Cause::NotRegistered,
            "the probe's entry is missing, or the entries were edited",
        ),
        _ if found.bundles.len() > 1 => fault(
            Cause::UntrustedCertificate,
            "the entries hold different CA bundles",
        ),
        [address] if !found.has_rules => fault(
            Cause::NotRegistered,
            &format!(
                "only the probe is registered, at {address}: nothing is checked until a self-check has passed"
            ),
        ),
        [address] => Check::passed(NAME, format!("both point at {address}")),
    }
}

pub(super) fn service(backend: &Backend, site: &Site) -> Check {
    const NAME: &str = "service";
    let fault = |detail: String| {
        Check::failed(
            NAME,
            Cause::ServiceMissing,
            detail,
            site.fix(Cause::ServiceMissing, ""),
        )
    };
    let Some(Address::Service {
        namespace,
        name,
        port,
    }) = site.address
    else {
        return Check::not_made(NAME, "the address is a URL");
    };
    let name = clipped(&format!("{namespace}/{name}"), 130).into_owned();
    match &backend.service {
        Err(reason) => not_made(NAME, reason),
        Ok(None) => fault(format!("the Service {name} does not exist")),
        Ok(Some(service))
            if service.is_external_name || service.ports.iter().any(|(own, _)| own == port) =>
        {
            let target = site
                .pod_port
                .map(|target| format!(", which leads to {target}"));
            Check::passed(
                NAME,
                format!("{name} has port {port}{}", target.unwrap_or_default()),
            )
        }
        Ok(Some(service)) => {
            let ports: Vec<_> = service
                .ports
                .iter()
                .map(|(port, _)| port.to_string())
                .collect();
            fault(format!(
                "the Service {name} has no port {port}, only [{}]",
                ports.join(", ")
            ))
        }
    }
}

pub(super) fn endpoints(backend: &Backend, site: &Site, is_reached: bool) -> Check {
    const NAME: &str = "endpoints";
    let all = match (&backend.service, &backend.endpoints) {
        (Ok(None), _) => return Check::not_made(NAME, "not checked: there is no Service"),
        (_, Err(reason)) => return not_made(NAME, reason),
        (_, Ok(all)) => all,
    };
    let names = |wanted: fn(&&Endpoint) -> bool| {
        let names = all.iter().filter(wanted).take(10);
        let names: Vec<_> = names
            .map(|one| clipped(one.pod.as_ref().unwrap_or(&one.address), 253))
            .collect();
        names.join(", ")
    };
    let fault = |cause, detail| Check::failed(NAME, cause, detail, site.fix(cause, ""));
    match (
        names(|one| one.ready),
        names(|one| one.ready && one.is_foreign),
    ) {
        (_, foreign) if !foreign.is_empty() => fault(
            Cause::WrongBackend,
            format!("the Service also leads to Pods that are not doorward's: {foreign}"),
        ),
        (ready, _) if !ready.is_empty() => Check::passed(NAME, format!("ready: {ready}")),
        _ if is_reached || !backend.has_no_ready_endpoint() => {
            Check::passed(NAME, "none are listed, and none are needed")
        }
        _ if all.is_empty() => fault(
            Cause::NoEndpoints,
            "the Service has no endpoints".to_owned(),
        ),
        _ => fault(
            Cause::NoEndpoints,
            format!("none is ready: {}", names(|_| true)),
        ),
    }
}

pub(super) fn ca_bundle(bundle: &Bundle, now: Timestamp, site: &Site, is_trusted: bool) -> Check {
    const NAME: &str = "ca-bundle";
    let fault = |cause, detail: String| {
        let fix = site.fix(cause, &detail);
        Check::failed(NAME, cause, detail, fix)
    };
    let authorities = match bundle {
        Bundle::Authorities(authorities) => authorities,
        Bundle::Empty if is_trusted => {
            return Check::passed(NAME, "empty, so the API server's own roots apply");
        }
        Bundle::Empty => return fault(Cause::UntrustedCertificate, "caBundle is empty".to_owned()),
        Bundle::Unreadable => {
            return fault(
                Cause::UntrustedCertificate,
                "caBundle holds no certificate".to_owned(),
            );
        }
    };
    let valid = authorities
        .iter()
        .filter(|ca| is_trusted || ca.not_before <= now && now < ca.not_after);
    let early = authorities
        .iter()
        .map(|ca| ca.not_before)
        .filter(|start| now < *start)
        .min();
    match (valid.map(|ca| ca.not_after).max(), early) {
        (Some(end), _) => Check::passed(
            NAME,
            format!("{}, valid until {end}", counted(authorities.len(), "CA")),
        ),
        (None, Some(start)) => fault(
            Cause::ExpiredCertificate,
            format!("the CA is not valid yet, only from {start}, which means clock skew"),
        ),
        (None, None) => {
            let end = authorities
                .iter()
                .map(|ca| ca.not_after)
                .max()
                .unwrap_or(now);
            fault(
                Cause::ExpiredCertificate,
                format!("the CA expired at {end}"),
            )
        }
    }
}

fn replica(replica: &Replica, site: &Site) -> Check {
    let name = format!("replica/{}", clipped(&replica.pod, 253));
    match &replica.answer {
        Err(reason) => not_made(&name, reason),
        Ok(Ok(version)) => Check::passed(
            &name,
            format!(
                "doorward {} answers over a port-forward",
                clipped(version, 40)
            ),
        ),
        Ok(Err((cause, detail))) => Check::failed(
            &name,
            *cause,
            clipped(detail, 500),
            site.fix(*cause, detail),
        ),
    }
}

fn probe(seen: &Observations, site: &Site) -> Check {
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
        Probe::Answered {
            replica,
            round_trip,
            ..
        } => Check::passed(
            NAME,
            format!(
                "the API server reached {} in {} ms",
                clipped(replica, 253),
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
        .any(|service| service.has_selector);
    match cause {
        Cause::ConnectionRefused => Cause::NoEndpoints,
        Cause::Timeout if expects_pods => Cause::NoEndpoints,
        other => other,
    }
}

fn failure_mode(found: &Registration, seen: &Observations) -> Check {
    const NAME: &str = "failure-mode";
    let modes = found.modes;
    let command = |mode| {
        format!(
            "\n  doorward failure-mode {mode} --name {}",
            shell_word(&seen.name)
        )
    };
    if let Some(text) = &found.unreadable_switch {
        let detail = format!(
            "the switch says {}, which is neither open nor closed, and is ignored",
            quoted(text)
        );
        return Check::failed(
            NAME,
            Cause::Unknown,
            detail,
            format!("Set it again:{}", command("default")),
        );
    }
    let origin = if modes.switch.is_some() {
        "the switch"
    } else {
        "the flag"
    };
    match (modes.asked(), modes.in_force) {
        (FailureMode::Closed, FailureMode::Open) => Check::failed(
            NAME,
            Cause::NotRegistered,
            format!(
                "NOT CLOSED: {origin} asks for closed, but writes fail open until a self-check has passed"
            ),
            "A running replica arms it as soon as the API server can reach it.",
        ),
        (FailureMode::Open, FailureMode::Closed) => Check::failed(
            NAME,
            Cause::Unknown,
            format!("{origin} asks for open, but the entry still fails closed"),
            format!("Open it directly:{}", command("open")),
        ),
        (_, mode) => Check::passed(NAME, format!("{mode}, as {origin} asks")),
    }
}
