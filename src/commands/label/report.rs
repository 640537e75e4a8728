//! The plan and its outcome, for people and as JSON.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;

use super::plan::{Group, Plan};
use super::write::{Outcome, Planned};
use crate::commands::output::{self, BOLD, RED, YELLOW};
use crate::commands::scan::Unlisted;
use crate::text::{counted, first_few, printable};

/// In the text. The JSON has them all.
const MOST_NAMES: usize = 3;
const MOST_FAILURES: usize = 20;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Planned,
    Done,
    /// The same command goes on with it.
    Pending,
}

#[derive(Serialize)]
pub struct Report<'p> {
    pub state: State,
    message: String,
    examined: usize,
    labelled: usize,
    plan: Vec<Step<'p>>,
    skipped: Vec<LeftOut<'p>>,
    failed: Vec<LeftOut<'p>>,
    errors: &'p [Unlisted],
    #[serde(skip)]
    source: &'p Plan<'p>,
}

#[derive(Serialize)]
struct Step<'p> {
    namespace: &'p str,
    kind: &'p str,
    objects: usize,
    labels: BTreeMap<&'p str, &'p str>,
}

#[derive(Serialize)]
struct LeftOut<'p> {
    namespace: &'p str,
    kind: &'p str,
    names: Vec<&'p str>,
    reason: String,
}

impl<'p> Report<'p> {
    pub fn of(plan: &'p Plan<'p>) -> Self {
        let steps = plan.writes.iter().map(|(group, writes)| Step {
            namespace: &group.namespace,
            kind: plan.kinds[group.kind].0.kind(),
            objects: writes.len(),
            labels: group
                .shared
                .iter()
                .map(|it| (&*it.key, &*it.value))
                .collect(),
        });
        let left_out = |is_passing| {
            let groups = plan
                .hindered
                .iter()
                .filter(|(group, _)| group.shared.is_passing == is_passing);
            Vec::from_iter(groups.map(|(group, names)| {
                LeftOut::new(
                    plan,
                    group,
                    names.iter().map(String::as_str),
                    group.shared.reason.clone(),
                )
            }))
        };
        let mut report = Self {
            state: State::Planned,
            message: String::new(),
            examined: plan.examined,
            labelled: 0,
            plan: steps.collect(),
            skipped: left_out(false),
            failed: left_out(true),
            errors: &plan.unlisted,
            source: plan,
        };
        report.message = match report.planned() {
            0 => format!("Nothing to label {}.", report.among()),
            count => format!(
                "{count} to label {}. Nothing was changed: add --yes to do it.",
                report.among()
            ),
        };
        report
    }

    pub fn finish(&mut self, outcome: Outcome<'p>) {
        let plan = self.source;
        for (to, from) in [
            (&mut self.skipped, outcome.skipped),
            (&mut self.failed, outcome.failed),
        ] {
            let one = |((group, write), why): (Planned<'p>, _)| {
                LeftOut::new(plan, group, [&*write.name], why)
            };
            to.extend(from.into_iter().map(one));
        }
        self.labelled = outcome.labelled;
        let is_done = outcome.stopped.is_none() && !self.has_failures();
        self.state = if is_done { State::Done } else { State::Pending };
        let remarks = [
            (outcome.settled > 0)
                .then(|| format!("{} were deleted or labelled meanwhile", outcome.settled)),
            outcome.stopped.map(str::to_owned),
        ];
        let remarks = String::from_iter(remarks.into_iter().flatten().map(|it| format!("; {it}")));
        let next = if is_done {
            ""
        } else {
            " The same command does the rest."
        };
        self.message = format!(
            "{} labelled {}{remarks}.{next}",
            self.labelled,
            self.among()
        );
    }

    pub fn has_failures(&self) -> bool {
        !self.failed.is_empty() || !self.errors.is_empty()
    }

    fn planned(&self) -> usize {
        self.plan.iter().map(|step| step.objects).sum()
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

    pub fn print_plan(&self) -> io::Result<()> {
        let rows = self.plan.iter().map(|step| {
            let labels = step
                .labels
                .iter()
                .map(|(key, value)| format!("{key}={value}"));
            let namespace = if step.namespace.is_empty() {
                "(cluster)"
            } else {
                step.namespace
            };
            [
                namespace.to_owned(),
                step.kind.to_owned(),
                step.objects.to_string(),
                Vec::from_iter(labels).join(","),
            ]
        });
        let mut out = output::stdout();
        if !self.plan.is_empty() {
            let header = ["NAMESPACE", "KIND", "OBJECTS", "LABELS TO ADD"];
            writeln!(out, "{}\n", output::table(header, 2..3, rows))?;
        }
        for skipped in &self.skipped {
            writeln!(out, "{YELLOW}skipped{YELLOW:#}: {skipped}")?;
        }
        out.flush()
    }

    pub fn print_outcome(&self) -> io::Result<()> {
        let mut out = output::stdout();
        let printed = self
            .source
            .hindered
            .keys()
            .filter(|group| !group.shared.is_passing);
        for skipped in self.skipped.iter().skip(printed.count()) {
            writeln!(out, "{YELLOW}skipped{YELLOW:#}: {skipped}")?;
        }
        for failed in self.failed.iter().take(MOST_FAILURES) {
            writeln!(out, "{RED}failed{RED:#}: {failed}")?;
        }
        writeln!(out, "{BOLD}{}{BOLD:#}", self.message)?;
        out.flush()
    }
}

impl<'p> LeftOut<'p> {
    fn new<T>(
        plan: &'p Plan,
        group: &'p Group<T>,
        names: impl IntoIterator<Item = &'p str>,
        reason: String,
    ) -> Self {
        Self {
            namespace: &group.namespace,
            kind: plan.kinds[group.kind].0.kind(),
            names: names.into_iter().collect(),
            reason,
        }
    }
}

impl std::fmt::Display for LeftOut<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let names = first_few(&self.names, MOST_NAMES);
        let line = output::object_name(self.kind, self.namespace, &names);
        write!(
            formatter,
            "{}: {}",
            printable(&line),
            printable(&self.reason)
        )
    }
}
