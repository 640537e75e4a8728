//! Reads the API server's metrics on its calls to webhooks.

use futures::{AsyncBufReadExt, TryStreamExt};

use crate::cluster::Cluster;
use crate::diagnosis::{CallMetrics, Seen};

impl Cluster {
    /// Line by line, since a large cluster's are tens of megabytes.
    pub async fn call_metrics(&self) -> Seen<CallMetrics> {
        let read = async {
            let request = http::Request::get("/metrics")
                .body(Vec::new())
                .map_err(kube::Error::HttpError)?;
            let mut lines = std::pin::pin!(self.client.request_stream(request).await?.lines());
            let mut metrics = CallMetrics::default();
            while let Some(line) = lines.try_next().await.map_err(kube::Error::ReadEvents)? {
                metrics.read(&line);
            }
            Ok(metrics)
        };
        Ok(self.call("get /metrics", read).await?)
    }
}
