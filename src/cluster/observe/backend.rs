//! A Service, its endpoints and their Pods.

use futures::future::join_all;
use k8s_openapi::api::core::v1::{Service, ServiceSpec};
use k8s_openapi::api::discovery::v1::EndpointSlice;
use kube::Api;
use kube::api::ListParams;
use serde_json::json;

use crate::cluster::{ApiError, Cluster, Object, PODS};
use crate::diagnosis::{Backend, Endpoint, service_of, service_port};
use crate::registration::Address;

/// A Service with more Pods than this is wrong in ways that the first few show.
pub const MAX_PODS: usize = 16;

impl Cluster {
    /// Returns None for a URL.
    pub async fn backend(&self, address: &Address) -> Option<Backend> {
        let (namespace, name, port) = service_of(address)?;
        let slices = Api::<EndpointSlice>::namespaced(self.client.clone(), namespace);
        let of_service =
            ListParams::default().labels(&format!("kubernetes.io/service-name={name}"));
        let action = format!("list endpointslices in {namespace}");
        let (spec, slices) = tokio::join!(
            self.service(namespace, name),
            self.call(&action, slices.list(&of_service)),
        );
        let port = spec.iter().flatten().find_map(|it| service_port(it, port));
        let port_name = port.and_then(|it| it.name.as_deref()).unwrap_or_default();
        let of_slice = |slice| endpoints(slice, port_name);
        let endpoints = slices.map(|all| all.into_iter().flat_map(of_slice).collect());
        Some(Backend {
            service: spec.map_err(ApiError::into),
            endpoints: endpoints.map_err(ApiError::into),
        })
    }

    pub async fn service(
        &self,
        namespace: &str,
        name: &str,
    ) -> Result<Option<ServiceSpec>, ApiError> {
        let services = Api::<Service>::namespaced(self.client.clone(), namespace);
        let action = format!("get services in {namespace}");
        let service = self.call(&action, services.get_opt(name)).await?;
        Ok(service.and_then(|service| service.spec))
    }

    /// Marks the endpoints whose Pods are not doorward's, and returns the Pods that are.
    pub(super) async fn own_pods(&self, namespace: &str, backend: &mut Backend) -> Vec<Object> {
        let pods = self.api(PODS, Some(namespace));
        let look_at = async |endpoint: &mut Endpoint| {
            let pod = pods.get(endpoint.pod.as_ref()?).await.ok()?;
            endpoint.is_foreign = !is_doorward(&pod);
            (!endpoint.is_foreign).then_some(pod)
        };
        let mut lookups = Vec::new();
        for endpoint in backend.endpoints.iter_mut().flatten().take(MAX_PODS) {
            lookups.push(look_at(endpoint));
        }
        join_all(lookups).await.into_iter().flatten().collect()
    }
}

/// A Pod is known by what it runs, since a stranger in the endpoints has doorward's labels too.
fn is_doorward(pod: &Object) -> bool {
    let mut containers = pod.at(&["spec", "containers"]).items().iter();
    containers.any(|container| {
        let fields = ["name", "image", "command"].map(|field| container.get(field));
        json!(fields).to_string().contains("doorward")
    })
}

fn endpoints(slice: EndpointSlice, port_name: &str) -> Vec<Endpoint> {
    let ports = slice.ports.unwrap_or_default();
    let named = ports
        .iter()
        .find(|port| port.name.as_deref().unwrap_or_default() == port_name);
    let port = named.or(ports.first()).and_then(|port| port.port);
    let endpoints = slice.endpoints.into_iter().map(|endpoint| Endpoint {
        address: endpoint.addresses.into_iter().next().unwrap_or_default(),
        port,
        ready: endpoint.conditions.and_then(|it| it.ready).unwrap_or(true),
        pod: endpoint.target_ref.and_then(|target| target.name),
        is_foreign: false,
    });
    endpoints.collect()
}
