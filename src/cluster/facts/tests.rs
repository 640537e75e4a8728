//! A cache and its watch under a paused clock, with the default timers and a scripted API server.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until};

use self::Answer::*;
use super::ClusterFacts;
use super::cache::Cache;
use super::resource::CachedKind;
use crate::cluster::Cluster;
use crate::policy::Policy;
use crate::rules::facts::{LabelledNode, Query, with_facts};

#[derive(Clone, Copy)]
enum Answer {
    /// The list holds the node of this name.
    Lists(&'static str),
    /// The watch ends after these seconds, with no news.
    Quiet(u64),
    /// The watch adds the node of this name, and then runs its full time.
    Adds(&'static str),
    /// The answer begins, and then nothing comes.
    Silence,
    Hang,
    /// The status comes with these seconds of `Retry-After`.
    Refuse(StatusCode, Option<u32>),
    Panic,
}

impl Answer {
    async fn give(self) -> Response {
        let node = |name| json!({"metadata": {"name": name, "resourceVersion": "2"}});
        let watch = |news: Option<Value>, seconds| {
            let lines = stream::iter(news.map(|line| Ok::<_, Infallible>(format!("{line}\n"))));
            let open = lines.chain(stream::pending());
            Body::from_stream(open.take_until(sleep(Duration::from_secs(seconds)))).into_response()
        };
        match self {
            Lists(name) => {
                let page = json!({"metadata": {"resourceVersion": "1"}, "items": [node(name)]});
                page.to_string().into_response()
            }
            Quiet(seconds) => watch(None, seconds),
            Adds(name) => watch(Some(json!({"type": "ADDED", "object": node(name)})), 40),
            Silence => watch(None, 86_400),
            Hang => pending().await,
            Refuse(status, seconds) => {
                let pause = seconds.map(|seconds| [(header::RETRY_AFTER, seconds)]);
                (status, pause, "not now").into_response()
            }
            Panic => panic!("as scripted"),
        }
    }
}

struct Nodes {
    cache: Cache,
    began: Instant,
    /// Each request so far: when it came, and whether it was a watch.
    requests: Arc<Mutex<Vec<(Instant, bool)>>>,
}

impl Nodes {
    /// After the script, each watch is quiet and runs its full time.
    fn answered(script: &[Answer]) -> Self {
        let script = Arc::new(Mutex::new(VecDeque::from(script.to_vec())));
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let seen = requests.clone();
        let api = Router::new().fallback(move |uri: Uri| {
            let is_watch = uri.query().unwrap().contains("watch=true");
            seen.lock().unwrap().push((Instant::now(), is_watch));
            let next = script.lock().unwrap().pop_front();
            next.unwrap_or(Quiet(40)).give()
        });
        let policy = Policy::parse(b"catalog: []", "own").unwrap();
        let (cluster, departures) = (Cluster::answered_by(api), mpsc::channel(1).0);
        let mut kinds = CachedKind::built_in(&policy).into_iter();
        let nodes = kinds.find(|kind| kind.resource.kind == "Node").unwrap();
        Self {
            cache: Cache::start(cluster, nodes, &policy, departures),
            began: Instant::now(),
            requests,
        }
    }

    /// Which of the nodes `a` and `b` the cache answers for, at this second.
    async fn known_at(&self, second: u64) -> String {
        sleep_until(self.began + Duration::from_secs(second)).await;
        let is_known = |name: &&str| {
            let mut query = Query::all::<LabelledNode>("");
            query.name = Some(name.to_string());
            self.cache.answer(&query).is_some()
        };
        String::from_iter(["a", "b"].into_iter().filter(is_known))
    }

    fn lists(&self) -> Vec<Instant> {
        let requests = self.requests.lock().unwrap();
        let lists = requests.iter().filter(|(_, is_watch)| !is_watch);
        lists.map(|(time, _)| *time).collect()
    }

    fn pauses_between_lists(&self) -> Vec<Duration> {
        self.lists().array_windows().map(|[a, b]| *b - *a).collect()
    }

    fn fault(&self) -> String {
        self.cache.state().fault.unwrap_or_default()
    }
}

#[tokio::test(start_paused = true)]
async fn a_quiet_watch_that_runs_its_time_is_resumed_and_keeps_the_cache_fresh() {
    let nodes = Nodes::answered(&[Lists("a")]);
    for second in 1..600 {
        assert_eq!(nodes.known_at(second).await, "a");
    }
    assert_eq!(nodes.lists().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_silent_watch_is_given_up_after_45_seconds() {
    let nodes = Nodes::answered(&[Lists("a"), Silence, Lists("b")]);
    assert_eq!(nodes.known_at(44).await, "a");
    assert_eq!(nodes.known_at(46).await, "b");
}

#[tokio::test(start_paused = true)]
async fn a_watch_that_ends_early_is_resumed_if_the_next_one_has_news() {
    let nodes = Nodes::answered(&[Lists("a"), Quiet(10), Adds("b")]);
    assert_eq!(nodes.known_at(100).await, "ab");
    assert_eq!(nodes.lists().len(), 1);
}

/// That is how a restore of etcd looks.
#[tokio::test(start_paused = true)]
async fn a_watch_that_ends_early_with_no_news_after_it_is_not_trusted() {
    let nodes = Nodes::answered(&[Lists("a"), Quiet(10), Silence, Lists("b")]);
    assert_eq!(nodes.known_at(14).await, "a");
    assert_eq!(nodes.known_at(16).await, "b");
}

#[tokio::test(start_paused = true)]
async fn a_list_that_hangs_is_given_up_after_20_seconds_and_tried_again() {
    let nodes = Nodes::answered(&[Hang, Hang, Lists("a")]);
    assert_eq!((&*nodes.known_at(19).await, nodes.lists().len()), ("", 1));
    assert_eq!((&*nodes.known_at(21).await, nodes.lists().len()), ("", 2));
    assert_eq!(nodes.fault(), "cannot list nodes: no answer within 20.0 s");
    assert_eq!(nodes.known_at(43).await, "a");
    assert_eq!(nodes.fault(), "");
}

#[tokio::test(start_paused = true)]
async fn the_pause_after_a_failed_list_doubles_up_to_10_seconds_and_jitter() {
    let nodes = Nodes::answered(&[Refuse(StatusCode::SERVICE_UNAVAILABLE, None); 30]);
    nodes.known_at(120).await;
    let pauses = nodes.pauses_between_lists();
    assert!(pauses.len() > 7, "{pauses:?}");
    for (pause, doublings) in pauses.iter().zip(0..) {
        let least = (400 << doublings).min(10_000);
        let with_jitter = least - 1..=2 * least + 1;
        assert!(with_jitter.contains(&pause.as_millis()), "{pauses:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn retry_after_is_honoured_up_to_two_minutes() {
    let told = |seconds| Refuse(StatusCode::TOO_MANY_REQUESTS, Some(seconds));
    let nodes = Nodes::answered(&[told(4), told(3600), Lists("a")]);
    assert_eq!(nodes.known_at(130).await, "a");
    let pauses = nodes.pauses_between_lists();
    assert_eq!(pauses[0].as_secs(), 4);
    assert!((120..122).contains(&pauses[1].as_secs()), "{pauses:?}");
}

#[tokio::test(start_paused = true)]
async fn a_cache_whose_task_panics_is_stale_until_it_has_started_again() {
    let nodes = Nodes::answered(&[Lists("a"), Quiet(40), Panic, Lists("b")]);
    assert_eq!(nodes.known_at(39).await, "a");
    assert_eq!(nodes.known_at(44).await, "");
    assert!(!nodes.cache.state().fresh && nodes.fault().contains("internal error"));
    assert_eq!(nodes.known_at(46).await, "b");
}

#[tokio::test]
async fn a_lookup_whose_time_is_over_sends_no_request() {
    let requests = Arc::<Mutex<usize>>::default();
    let seen = requests.clone();
    let api = Router::new().fallback(move || {
        *seen.lock().unwrap() += 1;
        Lists("a").give()
    });
    let policy = Arc::new(Policy::parse(b"catalog: []", "own").unwrap());
    let facts = ClusterFacts::looking_up(&Cluster::answered_by(api), policy);
    let query = Query::all::<LabelledNode>("");
    for (seconds, is_answered) in [(0, false), (60, true)] {
        let deadline = std::time::Instant::now() + Duration::from_secs(seconds);
        let answer = with_facts(&*facts, deadline, |facts| facts.answer(&query));
        assert_eq!(answer.await.is_ok(), is_answered);
    }
    assert_eq!(*requests.lock().unwrap(), 1);
}
