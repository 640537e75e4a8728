//! Watches that outlast an API server's absence.

use std::fmt::Debug;
use std::time::Duration;

use backon::ExponentialBuilder;
use futures::stream::{self, BoxStream, Stream, StreamExt};
use kube::api::{DynamicObject, PartialObjectMeta};
use kube::runtime::WatchStreamExt;
use kube::runtime::utils::ResetTimerBackoff;
use kube::runtime::watcher::{self, Config, Event, ExponentialBackoff};
use kube::{Api, Resource};
use serde::de::DeserializeOwned;

use super::Cluster;
use super::configuration::resource_of;
use crate::registration::ConfigurationKind;

/// kube's default backs off to a minute, and drift would go unrepaired for as long.
const LONGEST_PAUSE: Duration = Duration::from_secs(4);
/// A connection that died silently is noticed after this long.
const WATCH_SECONDS: u32 = 120;

pub fn follow<K>(
    api: Api<K>,
    config: Config,
) -> impl Stream<Item = watcher::Result<Event<K>>> + Send
where
    K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
{
    let pauses = ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(500))
        .with_max_delay(LONGEST_PAUSE)
        .with_jitter()
        .without_max_times();
    let backoff = ResetTimerBackoff::new(ExponentialBackoff::from(pauses), LONGEST_PAUSE * 4);
    watcher::watcher(api, config.timeout(WATCH_SECONDS)).backoff(backoff)
}

impl Cluster {
    /// Yields whenever one of the configurations changes, or the Secret if that is doorward's.
    pub fn changes(&self, with_secret: bool) -> BoxStream<'static, ()> {
        let named = |name: &str| Config::default().fields(&format!("metadata.name={name}"));
        let mut watches = Vec::from(ConfigurationKind::BOTH.map(|kind| {
            let api = Api::<PartialObjectMeta<DynamicObject>>::all_with(
                self.client.clone(),
                &resource_of(kind),
            );
            let events = follow(api, named(&self.name));
            events.map(|event| event.is_ok()).boxed()
        }));
        if with_secret {
            let events = follow(self.secret_api(), named(&self.secret_name()));
            watches.push(events.map(|event| event.is_ok()).boxed());
        }
        stream::select_all(watches)
            .filter_map(|is_event| std::future::ready(is_event.then_some(())))
            .boxed()
    }
}

/// The HTTP status behind a watch's error, if the API server gave one.
pub fn status_of(error: &watcher::Error) -> Option<u16> {
    use watcher::Error::{InitialListFailed, WatchError, WatchFailed, WatchStartFailed};
    match error {
        InitialListFailed(kube::Error::Api(status))
        | WatchStartFailed(kube::Error::Api(status))
        | WatchFailed(kube::Error::Api(status))
        | WatchError(status) => Some(status.code),
        _ => None,
    }
}
