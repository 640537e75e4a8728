//! Carries a plan out: owners first, and at a limited rate.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use indicatif::ProgressBar;
use tokio::sync::Mutex;
use tokio::time::{Interval, MissedTickBehavior};

use super::plan::{LabelPlan, LabelWrite};
use super::read::Labeller;
use super::report::{LabelReport, Written};
use crate::cluster::ApiError;
use crate::cluster::list::Collection;

const FIELD_MANAGER: &str = "doorward-label";
const IN_FLIGHT: usize = 8;
const ATTEMPTS: usize = 5;
/// After so many writes in a row that got no proper answer, the cluster is left alone.
const MOST_FAULTS: usize = 20;
const PROGRESS_EVERY: Duration = Duration::from_secs(5);

impl Labeller<'_> {
    /// Returns why it stopped early, if it did.
    pub async fn write_all<'p>(
        &self,
        plan: &'p LabelPlan,
        rate: u32,
        report: &mut LabelReport<'p>,
    ) -> Option<&'static str> {
        let mut turns = tokio::time::interval(Duration::from_secs(1) / rate);
        turns.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (turns, total) = (&Mutex::new(turns), plan.count());
        let (bar, mut last_line, mut faults) = (ProgressBar::new(total as u64), Instant::now(), 0);
        for round in plan.rounds() {
            let writes = round.map(|write| async move { (write, self.write(write, turns).await) });
            let mut writes = stream::iter(writes).buffer_unordered(IN_FLIGHT);
            while let Some((write, written)) = writes.next().await {
                let is_fault = written.as_ref().is_err_and(|error| !error.is_refusal());
                faults = if is_fault { faults + 1 } else { 0 };
                report.record(write, written);
                bar.inc(1);
                // The bar draws only on a terminal. A closed pipe must not stop the writes halfway.
                if bar.is_hidden() && last_line.elapsed() >= PROGRESS_EVERY {
                    last_line = Instant::now();
                    let _ = writeln!(io::stderr(), "{} of {total} objects", bar.position());
                }
                if faults == MOST_FAULTS {
                    return Some("stopped, since the API server keeps failing");
                }
            }
        }
        None
    }

    /// After a conflict, the object is read and judged again.
    async fn write(
        &self,
        ((group, labels), object): LabelWrite<'_>,
        turns: &Mutex<Interval>,
    ) -> Result<Written, ApiError> {
        let (served, covered) = &self.kinds[group.position];
        let resource = (&*served.resource.api_version, &*served.resource.plural);
        let namespace = Some(&*group.namespace).filter(|_| served.is_namespaced);
        let api = self.scan.cluster.api(resource, namespace);
        let api = api
            .writing_as(FIELD_MANAGER, false)
            .described_as(Collection::of(&served.resource, None).resource);
        let (mut labels, mut version) = (labels.clone(), object.version.clone());
        let mut retries = 1..ATTEMPTS;
        loop {
            turns.lock().await.tick().await;
            let pairs = labels.iter().map(|label| (&*label.key, &*label.value));
            let patch = api.patch_metadata((&object.name, &version), "labels", pairs.collect());
            match patch.await {
                Err(error) if error.is_conflict() && retries.next().is_some() => {}
                patched => return patched.map(|()| Written::Labelled),
            }
            let now = api.get_metadata(&object.name).await?;
            let backfill = self.backfill(*covered, &now).await;
            match backfill.hindrance {
                Some(why) => return Ok(Written::LeftOut(why)),
                None if backfill.labels.is_empty() => return Ok(Written::NotNeeded),
                None => labels = backfill.labels,
            }
            version = now.at(&["metadata", "resourceVersion"]).text().into();
        }
    }
}
