//! Carries a plan out: owners first, and at a limited rate.

use std::collections::BTreeSet;
use std::io::{self, Write as _};
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use indicatif::ProgressBar;
use tokio::sync::Mutex;
use tokio::time::{Interval, MissedTickBehavior};

use super::plan::{Group, Plan, Write, fields};
use crate::admission::StoredObject;
use crate::commands::Error;
use crate::commands::scan::Scan;
use crate::rules::Addition;
use crate::rules::ownership::Hindrance;

const IN_FLIGHT: usize = 8;
const ATTEMPTS: usize = 5;
/// After so many writes in a row that got no proper answer, the cluster is left alone.
const MOST_FAULTS: usize = 20;
const PROGRESS_EVERY: Duration = Duration::from_secs(5);

pub type Planned<'p> = (&'p Group<Vec<Addition>>, &'p Write);

#[derive(Default)]
pub struct Outcome<'p> {
    pub labelled: usize,
    /// They were deleted, or labelled by somebody else.
    pub settled: usize,
    /// Each with the reason, which came after the plan.
    pub skipped: Vec<(Planned<'p>, String)>,
    pub failed: Vec<(Planned<'p>, String)>,
    /// Why it ended early.
    pub stopped: Option<&'static str>,
}

enum Written {
    Labelled,
    Settled,
    Hindered(Hindrance),
}

struct Writer<'p> {
    scan: &'p Scan,
    plan: &'p Plan<'p>,
    turns: Mutex<Interval>,
}

pub async fn carry_out<'p>(scan: &'p Scan, plan: &'p Plan<'p>, rate: u32) -> Outcome<'p> {
    let mut turns = tokio::time::interval(Duration::from_secs(1) / rate);
    turns.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let writer = Writer {
        scan,
        plan,
        turns: Mutex::new(turns),
    };
    let mut outcome = Outcome::default();
    let stopped = tokio::select! {
        biased;
        Ok(()) = tokio::signal::ctrl_c() => Some("interrupted"),
        stopped = writer.write_all(&mut outcome) => stopped,
    };
    Outcome { stopped, ..outcome }
}

impl<'p> Writer<'p> {
    async fn write_all(&self, outcome: &mut Outcome<'p>) -> Option<&'static str> {
        let all = || {
            let groups = self.plan.writes.iter();
            groups.flat_map(|(group, writes)| writes.iter().map(move |write| (group, write)))
        };
        let (mut progress, mut faults) = (Progress::of(all().count()), 0);
        for depth in BTreeSet::from_iter(all().map(|(_, write)| write.depth)) {
            let generation = all().filter(|(_, write)| write.depth == depth);
            let writes =
                generation.map(|planned| async move { (planned, self.write(planned).await) });
            let mut writes = stream::iter(writes).buffer_unordered(IN_FLIGHT);
            while let Some((planned, written)) = writes.next().await {
                let is_fault = matches!(&written, Err(Error::Api(error)) if !error.is_refusal());
                faults = if is_fault { faults + 1 } else { 0 };
                match written {
                    Ok(Written::Labelled) => outcome.labelled += 1,
                    Ok(Written::Settled) => outcome.settled += 1,
                    Ok(Written::Hindered(why)) if why.is_passing => {
                        outcome.failed.push((planned, why.reason))
                    }
                    Ok(Written::Hindered(why)) => outcome.skipped.push((planned, why.reason)),
                    Err(Error::Api(error)) if error.is_not_found() => outcome.settled += 1,
                    Err(error) => outcome.failed.push((planned, error.to_string())),
                }
                progress.advance();
                if faults == MOST_FAULTS {
                    return Some("stopped, since the API server keeps failing");
                }
            }
        }
        None
    }

    async fn write(&self, (group, write): Planned<'p>) -> Result<Written, Error> {
        let Scan { cluster, gate, .. } = self.scan;
        let (served, covered) = &self.plan.kinds[group.kind];
        let namespace = Some(&*group.namespace).filter(|_| served.is_namespaced);
        let among = served.collection(namespace).metadata_only(true);
        let (mut labels, mut version) = (group.shared.clone(), write.version.to_string());
        let mut attempts = 1..ATTEMPTS;
        loop {
            self.turns.lock().await.tick().await;
            let Err(error) = cluster
                .add_labels(&among, &write.name, &version, &labels)
                .await
            else {
                return Ok(Written::Labelled);
            };
            if attempts.next().is_none() || !error.is_conflict() {
                return Err(error.into());
            }
            let text = cluster.object(&among, &write.name).await?;
            let unreadable = |error: serde_json::Error| {
                Error::Unreadable(among.resource.clone(), error.to_string())
            };
            let object = &fields().parse(&text).map_err(unreadable)?;
            let stored = StoredObject {
                covered: *covered,
                object,
            };
            let now = gate
                .backfill(stored, &self.plan.selectors, Scan::deadline())
                .await;
            match now.hindrance {
                Some(why) => return Ok(Written::Hindered(why)),
                None if now.labels.is_empty() => return Ok(Written::Settled),
                None => labels = now.labels,
            }
            version = object
                .at(&["metadata", "resourceVersion"])
                .text()
                .to_owned();
        }
    }
}

/// A bar on a terminal, and elsewhere a line now and then.
struct Progress {
    bar: ProgressBar,
    last_line: Instant,
}

impl Progress {
    fn of(total: usize) -> Self {
        Self {
            bar: ProgressBar::new(total as u64),
            last_line: Instant::now(),
        }
    }

    fn advance(&mut self) {
        self.bar.inc(1);
        if self.bar.is_hidden() && self.last_line.elapsed() >= PROGRESS_EVERY {
            self.last_line = Instant::now();
            let (done, total) = (self.bar.position(), self.bar.length().unwrap_or_default());
            // A closed pipe must not stop it halfway.
            let _ = writeln!(io::stderr(), "{done} of {total} objects");
        }
    }
}
