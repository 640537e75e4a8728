//! `doctor --try`

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use futures::future::join_all;
use futures::{StreamExt, stream};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::webhooks::Registry;
use super::{TIME_LIMIT, TIMEOUT};
use crate::cluster::Cluster;
use crate::commands::Error;
use crate::diagnosis::{Survey, count_calls};
use crate::files::{self, FileError};
use crate::manifest::{self, Document, Source};
use crate::object::selection::Selection;

const MAX_BYTES: usize = 32 << 20;
const MOST_OBJECTS: usize = 1000;
const IN_FLIGHT: usize = 16;
/// The API server itself gives a write up after 34 s.
const WRITE_TIMEOUT: Duration = Duration::from_secs(40);

pub fn read(path: &Path) -> Result<Vec<Value>, Error> {
    let unusable = |why: String| Error::from(FileError::on("try", path)(io::Error::other(why)));
    let source = Source::decode(&files::read(path, MAX_BYTES)?)
        .map_err(|error| unusable(error.to_string()))?;
    let mut objects = Vec::new();
    for document in manifest::read(&source) {
        match document {
            Document::Object(_) if objects.len() == MOST_OBJECTS => {
                return Err(unusable(format!("it has more than {MOST_OBJECTS} objects")));
            }
            Document::Object(found) => {
                let mut object = json!(found.node.to_json(&Selection::All));
                // The items of a typed list leave these out.
                (object["apiVersion"], object["kind"]) =
                    (json!(found.api_version), json!(found.kind));
                objects.push(object);
            }
            Document::Other => {}
            // As with kubectl, the last value counts.
            Document::Unreadable(error) if error.is_a_repeated_key() => {}
            Document::Unreadable(error) => {
                return Err(unusable(format!(
                    "line {}: {}",
                    source.position(error.span.start).line,
                    error.fault
                )));
            }
        }
    }
    match objects.is_empty() {
        true => Err(unusable("it holds no Kubernetes object".to_owned())),
        false => Ok(objects),
    }
}

pub async fn run(cluster: Cluster, objects: Vec<Value>, namespace: Option<&str>) -> Survey {
    let before = cluster.call_metrics().await.ok();
    let cluster = cluster.with_timeout(WRITE_TIMEOUT, None);
    let dry_runs = stream::iter(objects).map(|object| cluster.try_object(object, namespace));
    let tried: Vec<_> = dry_runs.buffered(IN_FLIGHT).collect().await;

    let cluster = cluster.with_timeout(TIMEOUT, Some(Instant::now() + TIME_LIMIT));
    let after = cluster.call_metrics().await;
    // Without the right to list them, the errors are explained by their words alone.
    let survey = async |registry| {
        let mut webhooks = cluster.webhooks(registry).await.unwrap_or_default();
        webhooks.retain(|webhook| {
            tried
                .iter()
                .any(|it| it.suspects(webhook, before.as_ref(), after.as_ref().ok()))
        });
        cluster.survey(webhooks).await
    };
    let mut suspects = join_all(Registry::ALL.map(survey)).await.concat();
    count_calls(&mut suspects, before.as_ref(), &after);
    Survey::of_trial(&tried, &suspects, Timestamp::now())
}
