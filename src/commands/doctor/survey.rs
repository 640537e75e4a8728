//! Looks at what stands behind webhooks, and sends none of them a review.

use futures::future::join_all;
use futures::{AsyncBufReadExt, TryStreamExt};
use http_body_util::{BodyExt, Limited};
use kube::core::Status;
use serde_json::json;
use tokio::sync::Semaphore;

use super::handshake::PATIENCE;
use super::peers::{MOST_HANDSHAKES, handshakes, ready_pods};
use super::plan::{SurveyPlan, blocked_namespaces};
use crate::cluster::{Cluster, NAMESPACES, Object, PODS, denied, optional};
use crate::diagnosis::{
    CallMetrics, Calls, Network, Seen, Servers, Surveyed, Unseen, Webhook, service_of,
};
use crate::registration::Address;

/// Looks at all the webhooks at once. Their calls are left to the caller, who knows when to count them.
pub async fn survey(cluster: &Cluster, webhooks: Vec<Webhook>) -> Vec<Surveyed> {
    let (plan, turns) = (SurveyPlan::of(&webhooks), Semaphore::new(MOST_HANDSHAKES));
    let (servers, namespaces) = tokio::join!(
        join_all(plan.addresses.iter().map(|it| servers(cluster, it, &turns))),
        join_all(plan.namespaces.iter().map(|name| namespace(cluster, name))),
    );
    let namespaces = plan.namespaces.into_iter().zip(namespaces).collect();
    let surveyed = |webhook: Webhook| {
        let mut all = plan.addresses.iter().zip(&servers);
        let found = all.find(|(address, _)| Some(*address) == webhook.address.as_ref());
        Surveyed {
            blocked_namespaces: blocked_namespaces(&webhook, &namespaces),
            servers: found.map(|(_, it)| it.clone()).unwrap_or_default(),
            webhook,
            calls: Ok(Calls::default()),
        }
    };
    webhooks.into_iter().map(surveyed).collect()
}

/// The metrics are read line by line, since a large cluster's are tens of megabytes.
pub async fn call_metrics(cluster: &Cluster) -> Seen<CallMetrics> {
    let read = async {
        let body = cluster.client.request_stream(get("/metrics")?).await?;
        let (mut lines, mut metrics) = (std::pin::pin!(body.lines()), CallMetrics::default());
        while let Some(line) = lines.try_next().await.map_err(kube::Error::ReadEvents)? {
            metrics.read(&line);
        }
        Ok(metrics)
    };
    Ok(cluster.call("get /metrics", read).await?)
}

async fn servers(cluster: &Cluster, address: &Address, turns: &Semaphore) -> Servers {
    let from_here = async {
        let backend = cluster.backend(address).await;
        let handshakes = handshakes(cluster, address, backend.as_ref(), "/", turns).await;
        (backend, handshakes)
    };
    let ((backend, handshakes), proxy_error) =
        tokio::join!(from_here, proxy_error(cluster, address));
    let mut network = Network::default();
    if proxy_error != Some(Ok(None))
        && let Some((namespace, ..)) = service_of(address)
        && let Some((pod, _)) = backend.iter().flat_map(ready_pods).next()
    {
        let pod = cluster.api(PODS, Some(namespace)).get(pod).await.ok();
        network = cluster.network(namespace, pod.as_slice()).await;
    }
    Servers {
        backend,
        proxy_error,
        handshakes,
        network,
    }
}

async fn namespace(cluster: &Cluster, name: &str) -> Seen<Object> {
    let found = optional(cluster.api(NAMESPACES, None).get(name).await)?;
    // A namespace that is yet to be made will have this label.
    let unmade = json!({"metadata": {"labels": {"kubernetes.io/metadata.name": name}}});
    Ok(found.unwrap_or(unmade.into()))
}

/// Sends a GET through the service proxy. Any answer of the webhook's own, even a 404, shows that it was reached.
async fn proxy_error(cluster: &Cluster, address: &Address) -> Option<Seen<Option<String>>> {
    let (namespace, name, port) = service_of(address)?;
    let path = format!("/api/v1/namespaces/{namespace}/services/https:{name}:{port}/proxy/");
    let status = async {
        let answer = cluster.client.send(get(&path)?.map(Into::into)).await?;
        let body = Limited::new(answer.into_body(), 16 << 10).collect().await;
        let body = body.map(|body| body.to_bytes()).unwrap_or_default();
        Ok(serde_json::from_slice::<Status>(&body).unwrap_or_default())
    };
    let right = format!("get services/proxy in {namespace}");
    let is_patient = cluster.timeout() >= PATIENCE;
    // A webhook that is built like an API server answers with a `Status` too.
    let words = ["trying to reach service", "not allowed", name];
    let is_the_proxys = |message: &String| words.iter().any(|words| message.contains(words));
    Some(match cluster.call(&right, status).await {
        Ok(status) if matches!(denied(&status), Some(("services", _))) => {
            Err(Unseen::Forbidden(right))
        }
        Ok(status) => Ok(Some(status.message).filter(is_the_proxys)),
        Err(error) if error.is_timeout() && is_patient => {
            Ok(Some(format!("timed out: {}", error.reason)))
        }
        Err(error) => Err(error.into()),
    })
}

fn get(path: &str) -> kube::Result<http::Request<Vec<u8>>> {
    let request = http::Request::get(path).body(Vec::new());
    request.map_err(kube::Error::HttpError)
}
