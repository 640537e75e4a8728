//! Reaches a webhook's servers from this machine: a URL directly, and Pods over port-forwards.
//!
//! A port-forward takes the kubelet's route and not the API server's. So a Pod that answers here and
//! not there has the network against it.

use std::io::ErrorKind;
use std::net::IpAddr;

use futures::future::join_all;
use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::handshake::{PATIENCE, handshake};
use crate::cluster::Cluster;
use crate::cluster::observe::MAX_PODS;
use crate::diagnosis::Cause::{ConnectionClosed, ConnectionRefused};
use crate::diagnosis::{Backend, Handshake, HandshakeError, Served};
use crate::registration::Address;

/// With their requests to the API server, this stays under the usual limit of 1,024 open files.
pub const MOST_HANDSHAKES: usize = 100;

/// Sends a GET of `path` to each of the address's servers at once.
pub async fn handshakes(
    cluster: &Cluster,
    address: &Address,
    backend: Option<&Backend>,
    path: &str,
    turns: &Semaphore,
) -> Vec<Handshake> {
    let host = &address.host();
    let peers = match address {
        Address::Url(url) => {
            let port = url.parse::<http::Uri>().ok().and_then(|it| it.port_u16());
            vec![(&**url, port.unwrap_or(443))]
        }
        Address::Service { .. } => backend.into_iter().flat_map(ready_pods).collect(),
    };
    let with_peer = async |(peer, port): (&str, u16)| {
        let _turn = turns.acquire().await;
        let served = match address {
            Address::Url(_) => directly(cluster, host, port, path).await,
            Address::Service { namespace, .. } => {
                forwarded(cluster, (namespace, peer, port), host, path).await
            }
        };
        let peer = peer.to_owned();
        Handshake { peer, served }
    };
    join_all(peers.into_iter().map(with_peer)).await
}

/// Returns each ready Pod's name, with its port.
pub fn ready_pods(backend: &Backend) -> impl Iterator<Item = (&str, u16)> {
    let all = backend.endpoints.iter().flatten();
    all.filter(|one| one.ready && !one.is_foreign)
        .filter_map(|one| Some((one.pod.as_deref()?, one.port?.try_into().ok()?)))
        .take(MAX_PODS)
}

/// This machine may lack a route that the API server has.
async fn directly(
    cluster: &Cluster,
    host: &str,
    port: u16,
    path: &str,
) -> Result<Served, HandshakeError> {
    let is_loopback =
        |host: &str| host == "localhost" || host.parse().is_ok_and(|it: IpAddr| it.is_loopback());
    if is_loopback(host) && !is_loopback(&Address::Url(cluster.url.clone()).host()) {
        let why = "the URL is on the API server's own machine";
        return Err(HandshakeError::unseen(why));
    }
    let connect = TcpStream::connect((host, port));
    let why = match timeout(cluster.timeout().min(PATIENCE), connect).await {
        Ok(Ok(stream)) => return handshake(stream, host, path, cluster.timeout()).await,
        Ok(Err(error)) if error.kind() == ErrorKind::ConnectionRefused => {
            let detail = "it refuses this machine's connection";
            return HandshakeError::broken(ConnectionRefused, detail);
        }
        Ok(Err(error)) => format!("this machine cannot connect to it: {error}"),
        Err(_) => "this machine cannot connect to it: there is no answer".to_owned(),
    };
    Err(HandshakeError::unseen(why))
}

async fn forwarded(
    cluster: &Cluster,
    (namespace, pod, port): (&str, &str, u16),
    host: &str,
    path: &str,
) -> Result<Served, HandshakeError> {
    let pods = Api::<Pod>::namespaced(cluster.client.clone(), namespace);
    let failed = |why: &str| HandshakeError::unseen(format!("the port-forward failed: {why}"));
    let right = format!("get and create pods/portforward in {namespace}");
    let mut forward = match cluster.call(&right, pods.portforward(pod, &[port])).await {
        Ok(forward) => forward,
        Err(error) if error.is_forbidden() => return Err(HandshakeError::Unseen(error.into())),
        Err(error) => return Err(failed(&error.reason)),
    };
    let stream = forward.take_stream(port).ok_or(failed("it has no stream"));
    let mut served = handshake(stream?, host, path, cluster.timeout()).await;
    // The kubelet says on a channel of its own why it closed the stream.
    if matches!(served, Err(HandshakeError::Broken(symptom, _)) if symptom == ConnectionClosed.into())
        && let Some(why) = forward.take_error(port)
        && let Ok(Some(why)) = timeout(cluster.timeout().min(PATIENCE), why).await
    {
        let detail = format!("nothing listens on port {port}");
        served = match why.contains("refused") {
            true => HandshakeError::broken(ConnectionRefused, detail),
            false => Err(failed(&why)),
        };
    }
    forward.abort();
    served
}
