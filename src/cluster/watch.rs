//! Follows a collection, and knows when it has lost track.
//!
//! A watch that resumes from a revision which etcd has lost stays silent, and looks like one of a
//! quiet cluster. A restore of etcd takes the API servers down, so a watch is resumed only if it has
//! run its full time, or if the next one opens at once and has news: that is how it goes when the API
//! server drops a watch that lags in a burst. After anything else, the collection is listed again.

use std::convert::Infallible;
use std::io;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use futures::TryStreamExt;
use futures::future::join_all;
use http_body_util::BodyExt;
use k8s_openapi::api::core::v1::Secret;
use kube::api::ApiResource;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};
use tokio_util::io::StreamReader;

use super::configuration::resource_of;
use super::list::{Collection, ListMetadata, MAX_OBJECT_BYTES};
use super::{ApiError, Cluster};
use crate::registration::ConfigurationKind;
use crate::timers::Timers;

const FIRST_PAUSE: Duration = Duration::from_millis(400);
/// Jitter may double this pause.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

pub enum Event<'a> {
    /// The object is from the list, or is a later version.
    Put(&'a RawValue),
    /// The object is deleted or no longer selected. This is the last version that was.
    Removed(&'a RawValue),
    /// All that exists has been put, and each change follows. That holds until the given time.
    Current(Instant),
    /// What was put before no longer counts.
    Broken(&'a ApiError),
}

type OnEvent<'a> = &'a (dyn Fn(Event) + Sync);

#[derive(Deserialize)]
struct Line<'a> {
    r#type: &'a str,
    object: &'a RawValue,
}

#[derive(Deserialize)]
struct Versioned {
    metadata: ListMetadata,
}

impl Cluster {
    pub async fn follow(&self, collection: &Collection, tell: OnEvent<'_>) -> Infallible {
        let backoff = ExponentialBuilder::new()
            .with_min_delay(FIRST_PAUSE)
            .with_max_delay(LONGEST_PAUSE)
            .with_jitter()
            .without_max_times();
        let mut pauses = backoff.build();
        loop {
            let error = match self.list(collection, tell).await {
                Ok(version) => {
                    let began = Instant::now();
                    let Err(error) = self.watch(collection, version, tell).await;
                    if began.elapsed() > LONGEST_PAUSE {
                        pauses = backoff.build();
                    }
                    error
                }
                Err(error) => error,
            };
            tell(Event::Broken(&error));
            tokio::time::sleep(error.retry_after + pauses.next().unwrap_or(LONGEST_PAUSE)).await;
        }
    }

    /// Returns the version to watch from.
    async fn list(&self, collection: &Collection, tell: OnEvent<'_>) -> Result<String, ApiError> {
        let patient = self.clone().with_timeout(self.timers.list_page, None);
        let action = format!("list {}", collection.resource);
        let mut pages = patient.pages(collection, &action);
        loop {
            let _turn = self.page_turns.acquire().await;
            match pages.next().await? {
                Some(objects) => objects.iter().for_each(|object| tell(Event::Put(object))),
                None => return Ok(pages.into_version()),
            }
        }
    }

    async fn watch(
        &self,
        collection: &Collection,
        mut version: String,
        tell: OnEvent<'_>,
    ) -> Result<Infallible, ApiError> {
        let action = format!("watch {}", collection.resource);
        let Timers {
            watch, watch_slack, ..
        } = self.timers;
        let (earliest_end, latest_end) = (watch - watch / 40, watch + watch_slack);
        let patient = self.clone().with_timeout(latest_end, None);
        let mut ended_early = false;
        loop {
            let began = Instant::now();
            let request = collection.watch(&version, watch);
            let body = self.call(&action, self.open(request)).await?;
            let mut lines = StreamReader::new(body.into_data_stream().map_err(io::Error::other));
            if ended_early {
                let news = timeout(watch_slack, next_change(&mut lines, &mut version, tell));
                if !matches!(news.await, Ok(Ok(true))) {
                    return Err(ApiError::broke_off(&action));
                }
            }
            tell(Event::Current(began + latest_end));
            let changes = async {
                while next_change(&mut lines, &mut version, tell).await? {}
                Ok(())
            };
            patient.call(&action, changes).await?;
            if began.elapsed() >= latest_end {
                return Err(ApiError::broke_off(&action));
            }
            ended_early = began.elapsed() < earliest_end;
        }
    }

    /// Notifies whenever one of the configurations may have changed, or the Secret if that is doorward's.
    pub async fn follow_own_objects(&self, with_secret: bool, changed: &Notify) {
        let named = |kind: &ApiResource, namespace, name: &str| {
            let all = Collection::of(kind, namespace).metadata_only(true);
            all.with_fields(format!("metadata.name={name}"))
        };
        let configurations =
            ConfigurationKind::BOTH.map(|kind| named(&resource_of(kind), None, &self.name));
        let secrets = ApiResource::erase::<Secret>(&());
        let secret = named(&secrets, Some(&self.namespace), &self.secret_name());
        let notify = |event: Event| {
            if matches!(event, Event::Put(_) | Event::Removed(_)) {
                changed.notify_one();
            }
        };
        let all = configurations.iter().chain(with_secret.then_some(&secret));
        join_all(all.map(|collection| self.follow(collection, &notify))).await;
    }
}

/// Tells of one change. Returns false once the API server has ended the watch.
async fn next_change(
    lines: &mut (impl AsyncBufRead + Unpin),
    version: &mut String,
    tell: OnEvent<'_>,
) -> kube::Result<bool> {
    loop {
        let (mut line, mut bounded) = (Vec::new(), lines.take(MAX_OBJECT_BYTES as u64));
        let read = bounded.read_until(b'\n', &mut line).await;
        if read.map_err(kube::Error::ReadEvents)? == 0 {
            return Ok(false);
        }
        let Line { r#type, object } =
            serde_json::from_slice(&line).map_err(kube::Error::SerdeError)?;
        let change = match r#type {
            "ADDED" | "MODIFIED" => Some(Event::Put(object)),
            "DELETED" => Some(Event::Removed(object)),
            "ERROR" => return Err(kube::Error::Api(parse(object)?)),
            _ => None,
        };
        *version = parse::<Versioned>(object)?.metadata.resource_version;
        if let Some(change) = change {
            tell(change);
            return Ok(true);
        }
    }
}

fn parse<'a, T: Deserialize<'a>>(object: &'a RawValue) -> kube::Result<T> {
    serde_json::from_str(object.get()).map_err(kube::Error::SerdeError)
}
