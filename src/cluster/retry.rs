//! How every command answers an API server that sheds load or stumbles. A replica has loops of its own.

use std::time::Duration;

use http::header::RETRY_AFTER;
use http::{HeaderMap, Method, Request, Response};
use kube::client::Body;
use tokio::time::{Sleep, sleep};
use tower::retry::Policy;

use super::error::LONGEST_RETRY_AFTER;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const MOST_RETRIES: u32 = 4;
/// An API server that says when to come back is worth more patience. Each call has its timeout too.
const MOST_INVITED_RETRIES: u32 = 10;

#[derive(Clone, Default)]
pub struct Retries {
    made: u32,
}

pub fn retry_after(headers: &HeaderMap) -> Option<u32> {
    headers.get(RETRY_AFTER)?.to_str().ok()?.parse().ok()
}

/// `status` is none if no answer came.
fn may_pass(request: &Request<Body>, status: Option<u16>) -> bool {
    // The failure of a dry run, or of a call through the API server's proxy, is what was asked about.
    let uri = request.uri();
    let is_a_test =
        uri.query().is_some_and(|it| it.contains("dryRun")) || uri.path().ends_with("/proxy/");
    match (status, request.method()) {
        // The API server has not begun such a request.
        (Some(429), _) => true,
        _ if is_a_test => false,
        (None | Some(500 | 502..=504), &Method::GET) => true,
        // Each patch can be made twice. Its 500 is most often a dead webhook's.
        (None | Some(502..=504), &Method::PATCH) => true,
        _ => false,
    }
}

impl<B, E> Policy<Request<Body>, Response<B>, E> for Retries {
    type Future = Sleep;

    fn retry(
        &mut self,
        request: &mut Request<Body>,
        outcome: &mut Result<Response<B>, E>,
    ) -> Option<Sleep> {
        let answer = outcome.as_ref().ok();
        let asked = answer.and_then(|answer| retry_after(answer.headers()));
        let own = FIRST_PAUSE * (1 << self.made.min(MOST_RETRIES));
        let (pause, most) = match asked.map(|seconds| Duration::from_secs(seconds.into())) {
            Some(asked) => (
                asked.clamp(FIRST_PAUSE, LONGEST_RETRY_AFTER),
                MOST_INVITED_RETRIES,
            ),
            None => (own, MOST_RETRIES),
        };
        self.made += 1;
        let status = answer.map(|answer| answer.status().as_u16());
        (self.made <= most && may_pass(request, status)).then(|| sleep(pause))
    }

    fn clone_request(&mut self, request: &Request<Body>) -> Option<Request<Body>> {
        let mut clone = Request::new(request.body().try_clone()?);
        *clone.method_mut() = request.method().clone();
        *clone.uri_mut() = request.uri().clone();
        *clone.headers_mut() = request.headers().clone();
        *clone.extensions_mut() = request.extensions().clone();
        Some(clone)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicU32, Ordering};

    use axum::Router;
    use http::StatusCode;
    use tokio::time::Instant;

    use super::*;
    use crate::cluster::Cluster;

    /// Returns how often the request is sent to a server that always answers so, and for how many milliseconds.
    async fn tries(method: &str, uri: &str, status: u16, seconds: Option<u32>) -> (u32, u128) {
        let (count, began) = (Arc::new(AtomicU32::new(0)), Instant::now());
        let counted = count.clone();
        let api = Router::new().fallback(async move || {
            counted.fetch_add(1, Ordering::Relaxed);
            let pause = seconds.map(|seconds| [(RETRY_AFTER, seconds)]);
            (StatusCode::from_u16(status).unwrap(), pause, "")
        });
        let request = Request::builder().method(method).uri(uri);
        let client = Cluster::answered_by(api).retrying().client;
        let answer = client.send(request.body(Body::empty()).unwrap()).await;
        assert_eq!(answer.unwrap().status(), status);
        (count.load(Ordering::Relaxed), began.elapsed().as_millis())
    }

    #[tokio::test(start_paused = true)]
    async fn a_request_is_repeated_as_retry_after_asks_or_else_with_growing_pauses() {
        assert_eq!(tries("POST", "/a", 429, Some(3)).await, (11, 30_000));
        assert_eq!(tries("GET", "/a", 500, None).await, (5, 1_500));
        assert_eq!(tries("PATCH", "/a", 503, None).await, (5, 1_500));
    }

    #[tokio::test(start_paused = true)]
    async fn what_may_have_been_carried_out_and_what_is_an_answer_are_not_repeated() {
        for (method, uri, status) in [
            ("POST", "/a", 504),
            ("DELETE", "/a", 500),
            ("PATCH", "/a?dryRun=All", 504),
            ("GET", "/services/a/proxy/", 503),
            ("GET", "/a", 403),
        ] {
            assert_eq!(
                tries(method, uri, status, None).await,
                (1, 0),
                "{method} {uri}"
            );
        }
    }
}
