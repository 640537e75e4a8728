//! A Service, its endpoints and their Pods.

use k8s_openapi::api::core::v1::{self as core, Pod};
use k8s_openapi::api::discovery::v1::EndpointSlice;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::Api;
use kube::api::{ApiResource, DynamicObject, ListParams};

use crate::cluster::{ApiError, Cluster};
use crate::diagnosis::{Backend, Endpoint, Service};
use crate::registration::Address;

/// A Service with more Pods than this is wrong in ways that the first few show.
pub const MAX_PODS: usize = 16;

impl Cluster {
    /// None for a URL.
    pub async fn backend(&self, address: &Address) -> Option<Backend> {
        let Address::Service {
            namespace,
            name,
            port,
        } = address
        else {
            return None;
        };
        let slices = Api::<EndpointSlice>::namespaced(self.client.clone(), namespace);
        let of_service =
            ListParams::default().labels(&format!("kubernetes.io/service-name={name}"));
        let action = format!("list endpointslices in {namespace}");
        let (spec, slices) = tokio::join!(
            self.service(namespace, name),
            self.call(&action, slices.list(&of_service)),
        );
        let mut ports = spec
            .iter()
            .flatten()
            .flat_map(|spec| spec.ports.iter().flatten());
        let port_name = ports
            .find(|own| own.port == *port)
            .and_then(|own| own.name.clone());
        let endpoints = slices.map(|all| {
            all.iter()
                .flat_map(|slice| endpoints(slice, port_name.as_deref()))
                .collect()
        });
        Some(Backend {
            service: spec.map(|spec| spec.map(summarise)).map_err(ApiError::into),
            endpoints: endpoints.map_err(ApiError::into),
        })
    }

    pub async fn service(
        &self,
        namespace: &str,
        name: &str,
    ) -> Result<Option<core::ServiceSpec>, ApiError> {
        let services = Api::<core::Service>::namespaced(self.client.clone(), namespace);
        let action = format!("get services in {namespace}");
        let service = self.call(&action, services.get_opt(name)).await?;
        Ok(service.and_then(|service| service.spec))
    }

    /// Untyped, since the code that reads a whole Pod would be a twentieth of the binary.
    pub async fn pod(&self, namespace: &str, name: &str) -> Option<DynamicObject> {
        let pods = Api::namespaced_with(
            self.client.clone(),
            namespace,
            &ApiResource::erase::<Pod>(&()),
        );
        self.call("get pods", pods.get(name)).await.ok()
    }

    /// Also tells doorward's own Pods from others, and returns them.
    pub async fn backend_of_doorward(
        &self,
        address: &Address,
    ) -> Option<(Backend, Vec<DynamicObject>)> {
        let (mut backend, Address::Service { namespace, .. }) =
            (self.backend(address).await?, address)
        else {
            return None;
        };
        let look_at = async |endpoint: &mut Endpoint| {
            let pod = self.pod(namespace, endpoint.pod.as_ref()?).await?;
            endpoint.is_foreign = !is_doorward(&pod);
            (!endpoint.is_foreign).then_some(pod)
        };
        let mut lookups = Vec::new();
        for endpoint in backend.endpoints.iter_mut().flatten().take(MAX_PODS) {
            lookups.push(look_at(endpoint));
        }
        let own = futures::future::join_all(lookups)
            .await
            .into_iter()
            .flatten()
            .collect();
        Some((backend, own))
    }
}

/// Each with its port.
pub fn ready_pods(backend: &Backend) -> impl Iterator<Item = (&str, u16)> {
    let ready = backend
        .endpoints
        .iter()
        .flatten()
        .filter(|one| one.ready && !one.is_foreign);
    ready
        .filter_map(|one| Some((one.pod.as_deref()?, one.port?.try_into().ok()?)))
        .take(MAX_PODS)
}

/// By what it runs, since a stranger in the endpoints is there for having doorward's labels.
fn is_doorward(pod: &DynamicObject) -> bool {
    let mut containers = pod.data["spec"]["containers"]
        .as_array()
        .into_iter()
        .flatten();
    containers.any(|container| {
        ["name", "image", "command"]
            .iter()
            .any(|field| container[field].to_string().contains("doorward"))
    })
}

fn summarise(spec: core::ServiceSpec) -> Service {
    let ports = spec
        .ports
        .into_iter()
        .flatten()
        .map(|port| match port.target_port {
            Some(IntOrString::Int(target)) => (port.port, Some(target)),
            _ => (port.port, None),
        });
    Service {
        ports: ports.collect(),
        selector: spec.selector.unwrap_or_default(),
        is_external_name: spec.external_name.is_some(),
    }
}

fn endpoints(slice: &EndpointSlice, port_name: Option<&str>) -> Vec<Endpoint> {
    let ports = slice.ports.as_deref().unwrap_or_default();
    let named = ports
        .iter()
        .find(|port| port.name.as_deref().unwrap_or_default() == port_name.unwrap_or_default());
    let port = named.or(ports.first()).and_then(|port| port.port);
    let endpoints = slice.endpoints.iter().map(|endpoint| Endpoint {
        address: endpoint.addresses.first().cloned().unwrap_or_default(),
        port,
        ready: endpoint
            .conditions
            .as_ref()
            .and_then(|conditions| conditions.ready)
            .unwrap_or(true),
        pod: endpoint
            .target_ref
            .as_ref()
            .and_then(|target| target.name.clone()),
        is_foreign: false,
    });
    endpoints.collect()
}
