//! Checks on the Service and what stands behind it.

use crate::diagnosis::fixes::Site;
use crate::diagnosis::{Backend, Cause, Check, Endpoint, Replica};
use crate::registration::Address;
use crate::text::clipped;

impl Backend {
    pub fn pod_port(&self, address: &Address) -> Option<i32> {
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

pub fn service(backend: &Backend, site: &Site) -> Check {
    const NAME: &str = "service";
    let fault = |detail: String| {
        Check::failed(
            NAME,
            Cause::ServiceMissing,
            detail,
            site.fix(Cause::ServiceMissing),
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
        Err(reason) => Check::unread(NAME, reason),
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

pub fn endpoints(backend: &Backend, site: &Site, is_reached: bool) -> Check {
    const NAME: &str = "endpoints";
    let all = match (&backend.service, &backend.endpoints) {
        (Ok(None), _) => return Check::not_made(NAME, "not checked: there is no Service"),
        (_, Err(reason)) => return Check::unread(NAME, reason),
        (_, Ok(all)) => all,
    };
    let names = |wanted: fn(&&Endpoint) -> bool| {
        let names = all.iter().filter(wanted).take(10);
        let names: Vec<_> = names
            .map(|one| clipped(one.pod.as_ref().unwrap_or(&one.address), 253))
            .collect();
        names.join(", ")
    };
    let fault = |cause, detail| Check::failed(NAME, cause, detail, site.fix(cause));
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

pub fn replica(replica: &Replica, site: &Site) -> Check {
    let name = format!("replica/{}", clipped(&replica.pod, 253));
    match &replica.answer {
        // A port-forward only helps to tell why a probe fails.
        Err(reason) => Check::not_made(&name, format!("not checked: {reason}")),
        Ok(Ok(version)) => Check::passed(
            &name,
            format!(
                "doorward {} answers over a port-forward",
                clipped(version, 40)
            ),
        ),
        Ok(Err((symptom, detail))) => Check::failed(
            &name,
            symptom.cause(),
            clipped(detail, 500),
            site.fix_for(*symptom),
        ),
    }
}
