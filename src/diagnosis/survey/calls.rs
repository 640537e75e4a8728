//! What the API server's own metrics say of its calls to a webhook.

use std::collections::{BTreeMap, HashMap};

use super::webhook::{Role, Webhook};
use crate::diagnosis::Cause;
use crate::diagnosis::symptom::Symptom;
use crate::registration::ConfigurationKind;

/// One reading of one API server's `/metrics`.
#[derive(Debug, Clone, Default)]
pub struct CallMetrics {
    /// The start time tells one API server from another.
    started: String,
    /// The counts are keyed by the `type` label, or "conversion", and by name.
    counts: HashMap<(String, String), Counts>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Counts {
    pub calls: u64,
    /// This includes the calls that failed open. A refusal is no failure.
    pub failed: u64,
    pub failed_open: u64,
    /// The webhook answered, and its patch could not be applied.
    bad_patches: u64,
    /// The failures, by the HTTP status that the API server noted.
    codes: BTreeMap<u16, u64>,
    seconds: f64,
    /// How many took at most so many milliseconds.
    within: BTreeMap<u64, u64>,
}

#[derive(Debug, Clone, Default)]
pub struct Calls {
    /// The calls since the API server started.
    pub ever: Counts,
    /// The calls between two readings, if one API server gave both.
    pub now: Option<Counts>,
    /// The metrics cannot tell the webhook from an entry of the same name elsewhere.
    pub is_shared: bool,
}

impl CallMetrics {
    /// Reads a line of the text format. No label of these series has a comma or a quote in it.
    pub fn read(&mut self, line: &str) -> Option<()> {
        if let Some(time) = line.strip_prefix("process_start_time_seconds ") {
            time.clone_into(&mut self.started);
        }
        let admission = line.strip_prefix("apiserver_admission_webhook_");
        let (series, rest) = admission
            .or(line.strip_prefix("apiserver_crd_conversion_webhook_"))?
            .split_once('{')?;
        let (labels, value) = rest.rsplit_once("} ")?;
        let label = |key: &str| {
            let mut values = labels
                .split(',')
                .filter_map(|pair| pair.strip_prefix(key)?.strip_prefix('='));
            values.next().unwrap_or_default().trim_matches('"')
        };
        let key = match admission {
            Some(_) => [label("type"), label("name")],
            None => ["conversion", label("crd_name")],
        };
        let counts = self
            .counts
            .entry(key.map(str::to_owned).into())
            .or_default();
        let value: f64 = value.parse().ok()?;
        let add = |to: &mut u64| *to = to.saturating_add(value as u64);
        match series.trim_start_matches("admission_") {
            "duration_seconds_count" => {
                add(&mut counts.calls);
                if label("succeeded") == "false" {
                    add(&mut counts.failed);
                }
            }
            "duration_seconds_sum" => counts.seconds += value,
            "duration_seconds_bucket" => {
                let milliseconds = label("le").parse::<f64>().ok()? * 1000.0;
                add(counts.within.entry(milliseconds as u64).or_default());
            }
            "fail_open_count" => {
                add(&mut counts.failed);
                add(&mut counts.failed_open);
            }
            "rejection_count" if label("error_type") != "no_error" => {
                add(&mut counts.failed);
                add(match label("error_type") {
                    "apiserver_internal_error" if label("type") == "admit" => {
                        &mut counts.bad_patches
                    }
                    _ => counts
                        .codes
                        .entry(label("rejection_code").parse().ok()?)
                        .or_default(),
                });
            }
            "request_total" if label("rejected") == "false" && label("code") != "200" => {
                add(counts.codes.entry(label("code").parse().ok()?).or_default());
            }
            _ => {}
        }
        Some(())
    }

    /// `before` is an earlier reading.
    pub fn of(&self, webhook: &Webhook, before: Option<&Self>) -> Calls {
        let key = match &webhook.role {
            Role::Admission(ConfigurationKind::Mutating, entry) => ["admit", &entry.name],
            Role::Admission(ConfigurationKind::Validating, entry) => ["validating", &entry.name],
            _ => ["conversion", webhook.configuration()],
        };
        let key = key.map(str::to_owned).into();
        let counts = |of: &Self| of.counts.get(&key).cloned().unwrap_or_default();
        let before = before.filter(|before| before.started == self.started);
        Calls {
            now: before.map(|before| counts(self).since(&counts(before))),
            ever: counts(self),
            is_shared: false,
        }
    }
}

impl Counts {
    fn since(&self, before: &Self) -> Self {
        fn each<K: Ord + Copy>(
            now: &BTreeMap<K, u64>,
            before: &BTreeMap<K, u64>,
        ) -> BTreeMap<K, u64> {
            let rise = |key: &K, count: &u64| count.saturating_sub(*before.get(key).unwrap_or(&0));
            now.iter()
                .map(|(key, count)| (*key, rise(key, count)))
                .collect()
        }
        Self {
            calls: self.calls.saturating_sub(before.calls),
            failed: self.failed.saturating_sub(before.failed),
            failed_open: self.failed_open.saturating_sub(before.failed_open),
            bad_patches: self.bad_patches.saturating_sub(before.bad_patches),
            codes: each(&self.codes, &before.codes),
            seconds: self.seconds - before.seconds,
            within: each(&self.within, &before.within),
        }
    }

    pub fn mean_seconds(&self) -> f64 {
        self.seconds / self.calls.max(1) as f64
    }

    /// What most of the failures were. The API server notes 400 or 503 for a call that had no answer.
    pub fn symptom(&self, timeout_seconds: i32) -> Symptom {
        let is_most = |count: u64| count > 0 && count >= self.failed.div_ceil(2);
        let timeout = u64::try_from(timeout_seconds).unwrap_or_default() * 1000;
        let in_time = self.within.range(..timeout).next_back();
        let slow = in_time.map_or(0, |(_, count)| self.calls.saturating_sub(*count));
        let could_be_timeouts =
            self.seconds >= 0.4 * self.failed as f64 * f64::from(timeout_seconds);
        let codes = self.codes.iter().filter(|(_, count)| is_most(**count));
        match codes.map(|(code, _)| *code).next() {
            _ if is_most(self.bad_patches) => Symptom::BadPatch,
            Some(401 | 403..=405) => Symptom::Plain(Cause::WrongBackend),
            Some(429 | 500..=502) => Symptom::ServerError,
            _ if is_most(slow) && could_be_timeouts => Symptom::Plain(Cause::Timeout),
            _ => Symptom::Plain(Cause::Unknown),
        }
    }
}
