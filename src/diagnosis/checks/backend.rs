//! Checks on the Service and what stands behind it.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use crate::diagnosis::fixes::Site;
use crate::diagnosis::{
    Backend, Cause, Check, Endpoint, HandshakeError, Replica, Symptom, service_of, service_port,
};
use crate::text::clipped;

impl Backend {
    fn lacks_a_ready_endpoint(&self) -> bool {
        let is_none_ready = |all: &Vec<Endpoint>| all.iter().all(|one| !one.ready);
        let needs_endpoints = self.spec().is_none_or(|spec| spec.external_name.is_none());
        needs_endpoints && self.endpoints.as_ref().is_ok_and(is_none_ready)
    }
}

impl Site<'_> {
    pub fn pod_port(&self) -> Option<i32> {
        let (backend, (.., port)) = (self.backend?, service_of(self.address?)?);
        let target = || match service_port(backend.spec()?, port)?.target_port {
            Some(IntOrString::Int(target)) => Some(target),
            _ => None,
        };
        let mut endpoints = backend.endpoints.iter().flatten();
        endpoints.find_map(|endpoint| endpoint.port).or_else(target)
    }

    /// With no endpoint, kube-proxy refuses the connection, and some network plugins drop it.
    pub fn refined(&self, symptom: Symptom) -> Symptom {
        let Some(backend) = self.backend.filter(|it| it.lacks_a_ready_endpoint()) else {
            return symptom;
        };
        let selector = backend.spec().and_then(|spec| spec.selector.as_ref());
        match symptom.cause() {
            Cause::ConnectionRefused => Cause::NoEndpoints.into(),
            Cause::Timeout if selector.is_some_and(|it| !it.is_empty()) => {
                Cause::NoEndpoints.into()
            }
            _ => symptom,
        }
    }

    /// Checks the Service and its endpoints. A URL has neither.
    pub fn check_backend(&self, is_reached: bool) -> Option<[Check; 2]> {
        let (backend, service) = (self.backend?, service_of(self.address?)?);
        let endpoints = self.check_endpoints(backend, is_reached);
        Some([self.check_service(backend, service), endpoints])
    }

    fn check_service(
        &self,
        backend: &Backend,
        (namespace, name, port): (&str, &str, i32),
    ) -> Check {
        const NAME: &str = "service";
        let name = clipped(&format!("{namespace}/{name}"), 130).into_owned();
        let problem = match &backend.service {
            Err(reason) => return Check::unread(NAME, reason),
            Ok(None) => format!("the Service {name} does not exist"),
            Ok(Some(spec))
                if spec.external_name.is_some() || service_port(spec, port).is_some() =>
            {
                let mut detail = format!("{name} has port {port}");
                detail.extend(self.pod_port().map(|it| format!(", which leads to {it}")));
                return Check::passed(NAME, detail);
            }
            Ok(Some(spec)) => {
                let ports = Vec::from_iter(spec.ports.iter().flatten().map(|it| it.port));
                format!("the Service {name} has no port {port}, only {ports:?}")
            }
        };
        self.fault(NAME, Cause::ServiceMissing, problem)
    }

    fn check_endpoints(&self, backend: &Backend, is_reached: bool) -> Check {
        const NAME: &str = "endpoints";
        let all = match (&backend.service, &backend.endpoints) {
            (Ok(None), _) => return Check::not_checked(NAME, "there is no Service"),
            (_, Err(reason)) => return Check::unread(NAME, reason),
            (_, Ok(all)) => all,
        };
        let names = |wanted: fn(&&Endpoint) -> bool| {
            let first = all.iter().filter(wanted).take(10);
            let names = first.map(|one| clipped(one.pod.as_ref().unwrap_or(&one.address), 253));
            Vec::from_iter(names).join(", ")
        };
        let ready = names(|one| one.ready);
        let foreign = names(|one| one.ready && one.is_foreign);
        if !foreign.is_empty() {
            let detail =
                format!("the Service also leads to Pods that are not doorward's: {foreign}");
            self.fault(NAME, Cause::WrongBackend, detail)
        } else if !ready.is_empty() {
            Check::passed(NAME, format!("ready: {ready}"))
        } else if is_reached || !backend.lacks_a_ready_endpoint() {
            Check::passed(NAME, "none are listed, and none are needed")
        } else if all.is_empty() {
            self.fault(NAME, Cause::NoEndpoints, "the Service has no endpoints")
        } else {
            let detail = format!("none is ready: {}", names(|_| true));
            self.fault(NAME, Cause::NoEndpoints, detail)
        }
    }
}

pub fn replica(replica: &Replica, site: &Site) -> Check {
    let name = &format!("replica/{}", clipped(&replica.pod, 253));
    match replica.version.as_ref().map(|it| clipped(it, 40)) {
        Ok(version) => Check::passed(
            name,
            format!("doorward {version} answers over a port-forward"),
        ),
        Err(HandshakeError::Broken(symptom, why)) => site.fault(name, *symptom, clipped(why, 500)),
        // A port-forward only helps to tell why a probe fails, so this is no failed read.
        Err(HandshakeError::Unseen(reason)) => Check::not_checked(name, reason),
    }
}
