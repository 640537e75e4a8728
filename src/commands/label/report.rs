//! The plan and its outcome, as text and as JSON. Nothing here does I/O.

use std::collections::BTreeMap;

use serde::Serialize;

use super::plan::{KindInNamespace, LabelPlan, LabelWrite};
use crate::cluster::ApiError;
use crate::commands::Exit;
use crate::commands::output::{self, BOLD, PlanState, RED, YELLOW};
use crate::commands::scan::FailedRead;
use crate::rules::ownership::Hindrance;
use crate::text::{counted, first_few, printable};

/// The text has this many names on a line, and this many failures. The JSON has them all.
const MOST_NAMES: usize = 3;
const MOST_FAILURES: usize = 20;

#[derive(Default, Serialize)]
pub struct LabelReport<'p> {
    state: PlanState,
    message: String,
    examined: usize,
    labelled: usize,
    plan: Vec<PlanRow<'p>>,
    skipped: Vec<LeftOut<'p>>,
    failed: Vec<LeftOut<'p>>,
    errors: Vec<FailedRead>,
    #[serde(skip)]
    not_needed: usize,
    /// So many of `skipped` are shown with the plan. The rest came up while writing.
    #[serde(skip)]
    skipped_in_plan: usize,
}

#[derive(Serialize)]
struct PlanRow<'p> {
    #[serde(flatten)]
    group: &'p KindInNamespace,
    objects: usize,
    labels: BTreeMap<&'p str, &'p str>,
}

#[derive(Serialize)]
struct LeftOut<'p> {
    #[serde(flatten)]
    group: &'p KindInNamespace,
    names: Vec<&'p str>,
    reason: String,
}

pub enum Written {
    Labelled,
    /// Somebody else has labelled the object meanwhile.
    NotNeeded,
    LeftOut(Hindrance),
}

impl<'p> LabelReport<'p> {
    pub fn of(plan: &'p LabelPlan, errors: Vec<FailedRead>) -> Self {
        let mut report = Self {
            examined: plan.examined,
            errors,
            ..Self::default()
        };
        for ((group, labels), objects) in &plan.writes {
            report.plan.push(PlanRow {
                group,
                objects: objects.len(),
                labels: labels.iter().map(|it| (&*it.key, &*it.value)).collect(),
            });
        }
        for ((group, why), names) in &plan.left_out {
            report.leave_out(group, names.iter().map(String::as_str).collect(), why);
        }
        report.skipped_in_plan = report.skipped.len();
        let among = report.among();
        report.message = match plan.count() {
            0 => format!("Nothing to label {among}."),
            count => format!("{count} to label {among}. Nothing was changed: add --yes to do it."),
        };
        report
    }

    pub fn record(
        &mut self,
        ((group, _), object): LabelWrite<'p>,
        written: Result<Written, ApiError>,
    ) {
        match written {
            Ok(Written::Labelled) => self.labelled += 1,
            Ok(Written::NotNeeded) => self.not_needed += 1,
            Ok(Written::LeftOut(why)) => self.leave_out(group, vec![&object.name], &why),
            Err(error) if error.is_not_found() => self.not_needed += 1,
            Err(error) => self.failed.push(LeftOut {
                group,
                names: vec![&object.name],
                reason: error.to_string(),
            }),
        }
    }

    /// What another run may get past has failed, and the rest is skipped.
    fn leave_out(&mut self, group: &'p KindInNamespace, names: Vec<&'p str>, why: &Hindrance) {
        let list = match why.is_passing {
            true => &mut self.failed,
            false => &mut self.skipped,
        };
        let reason = why.reason.clone();
        list.push(LeftOut {
            group,
            names,
            reason,
        });
    }

    /// `stopped` says why the writes ended early.
    pub fn finish(&mut self, stopped: Option<&str>) {
        self.message = format!("{} labelled {}", self.labelled, self.among());
        if self.not_needed > 0 {
            self.message += &format!("; {} were deleted or labelled meanwhile", self.not_needed);
        }
        self.message.extend(stopped.map(|why| format!("; {why}")));
        let is_done = stopped.is_none() && self.failed.is_empty() && self.errors.is_empty();
        let (state, end) = match is_done {
            true => (PlanState::Done, "."),
            false => (PlanState::Pending, ". The same command does the rest."),
        };
        self.state = state;
        self.message += end;
    }

    pub fn exit(&self) -> Exit {
        let is_plan_incomplete = self.state == PlanState::Planned && !self.failed.is_empty();
        match is_plan_incomplete || !self.errors.is_empty() {
            true => Exit::Failed,
            false => self.state.exit(),
        }
    }

    fn among(&self) -> String {
        let mut among = format!("among {}", counted(self.examined, "object"));
        for (left_out, fate) in [(&self.skipped, "skipped"), (&self.failed, "failed")] {
            match left_out.iter().map(|it| it.names.len()).sum() {
                0_usize => {}
                count => among += &format!("; {count} {fate}"),
            }
        }
        if !self.errors.is_empty() {
            among += &format!("; {} failed", counted(self.errors.len(), "read"));
        }
        among
    }

    pub fn plan_as_text(&self) -> String {
        let rows = self.plan.iter().map(|row| {
            let labels = row.labels.iter().map(|(key, it)| format!("{key}={it}"));
            let namespace = match &*row.group.namespace {
                "" => "(cluster)".to_owned(),
                namespace => namespace.to_owned(),
            };
            let (kind, labels) = (row.group.kind.clone(), Vec::from_iter(labels).join(","));
            [namespace, kind, row.objects.to_string(), labels]
        });
        let header = ["NAMESPACE", "KIND", "OBJECTS", "LABELS TO ADD"];
        let table = (!self.plan.is_empty()).then(|| output::table(header, 2..3, rows) + "\n\n");
        let skipped = self.skipped.iter().map(|it| it.line(YELLOW, "skipped"));
        table.into_iter().chain(skipped).collect()
    }

    pub fn outcome_as_text(&self) -> String {
        let skipped = self.skipped.iter().skip(self.skipped_in_plan);
        let failed = self.failed.iter().take(MOST_FAILURES);
        let mut text = String::from_iter(skipped.map(|it| it.line(YELLOW, "skipped")));
        text.extend(failed.map(|it| it.line(RED, "failed")));
        text + &format!("{BOLD}{}{BOLD:#}\n", self.message)
    }
}

impl LeftOut<'_> {
    fn line(&self, style: anstyle::Style, fate: &str) -> String {
        let names = first_few(&self.names, MOST_NAMES);
        let objects = output::object_name(&self.group.kind, &self.group.namespace, &names);
        let (objects, reason) = (printable(&objects), printable(&self.reason));
        format!("{style}{fate}{style:#}: {objects}: {reason}\n")
    }
}
