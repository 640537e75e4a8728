//! Reaches a Pod over a port-forward, which takes the kubelet's route and not the API server's.
//! A Pod that answers here and not there has the network against it.

use futures::future::join_all;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::Api;

use super::handshake::{Greeted, PATIENCE};
use crate::cluster::Cluster;
use crate::cluster::observe::backend::ready_pods;
use crate::diagnosis::{Backend, Cause, Replica, Symptom, Unseen, verify};
use crate::registration::Address;

#[derive(serde::Deserialize)]
struct Pong {
    version: String,
}

impl Cluster {
    /// Calls `/ping` on each of doorward's replicas, and verifies it as the API server would.
    pub async fn try_replicas(
        &self,
        address: &Address,
        backend: &Backend,
        bundle: &[u8],
    ) -> Vec<Replica> {
        let (Address::Service { namespace, .. }, host) = (address, &address.host()) else {
            return Vec::new();
        };
        let version = async |pod, port| {
            let (served, body) = match self.greet_pod(namespace, pod, port, host, "/ping").await? {
                Ok(greeted) => greeted,
                Err(fault) => return Ok(Err(fault)),
            };
            let verified = verify(&served.chain, host, bundle, Timestamp::now())?;
            if verified.is_ok() && served.answers != Some(true) {
                return Err(Unseen::Failed(
                    "there was no answer over the port-forward".to_owned(),
                ));
            }
            let stranger = (
                Symptom::Plain(Cause::WrongBackend),
                "it answers, but not as doorward does".to_owned(),
            );
            let pong = serde_json::from_slice::<Pong>(&body).map_err(|_| stranger);
            Ok(verified.and(pong).map(|pong| pong.version))
        };
        let mut tries = Vec::new();
        for (pod, port) in ready_pods(backend) {
            let answer = version(pod, port);
            tries.push(async move {
                Replica {
                    pod: pod.to_owned(),
                    answer: answer.await,
                }
            });
        }
        join_all(tries).await
    }

    pub async fn greet_pod(
        &self,
        namespace: &str,
        pod: &str,
        port: u16,
        host: &str,
        path: &str,
    ) -> Greeted {
        let pods = Api::<Pod>::namespaced(self.client.clone(), namespace);
        let failed = |why: &str| Unseen::Failed(format!("the port-forward failed: {why}"));
        let right = format!("get and create pods/portforward in {namespace}");
        let mut forward = match self.call(&right, pods.portforward(pod, &[port])).await {
            Ok(forward) => forward,
            Err(error) if error.is_forbidden() => return Err(error.into()),
            Err(error) => return Err(failed(&error.reason)),
        };
        let stream = forward
            .take_stream(port)
            .ok_or_else(|| failed("it has no stream"))?;
        let mut greeted = self.greet_over(stream, host, path).await;
        // The kubelet says on a channel of its own why it closed the stream.
        if let (Ok(Err((Symptom::Plain(Cause::ConnectionClosed), _))), Some(why)) =
            (&greeted, forward.take_error(port))
        {
            match tokio::time::timeout(self.timeout().min(PATIENCE), why).await {
                Ok(Some(why)) if why.contains("refused") => {
                    greeted = Ok(Err((
                        Symptom::Plain(Cause::ConnectionRefused),
                        format!("nothing listens on port {port}"),
                    )));
                }
                Ok(Some(why)) => greeted = Err(failed(&why)),
                _ => {}
            }
        }
        forward.abort();
        greeted
    }
}
