//! What `doctor` found, as text and as an exit status. Nothing here does I/O.

use std::collections::BTreeMap;

use serde::Serialize;

use super::table::{MOST_ALIKE, side_by_side};
use crate::commands::Exit;
use crate::commands::output::{BOLD, GREEN, RED, YELLOW, check_line};
use crate::diagnosis::{Cause, Check, Examined, Report, Survey};
use crate::text::{clipped, counted, first_few, grouped, printable};

const MOST_NAMES: usize = 3;

#[derive(Serialize)]
#[serde(untagged)]
pub enum DoctorReport {
    Own(Report),
    Errors(Report),
    Trial(Survey),
    All(Survey),
}

impl DoctorReport {
    pub fn exit(&self) -> Exit {
        let report = match self {
            Self::Own(report) | Self::Errors(report) => report,
            Self::Trial(survey) | Self::All(survey) => &survey.report,
        };
        let has_untried =
            matches!(self, Self::Trial(_)) && report.checks.iter().any(|it| it.ok.is_none());
        match report.ok {
            true if !has_untried => Exit::Clean,
            false if report.found_fault() => Exit::Found,
            _ => Exit::Failed,
        }
    }

    pub fn as_text(&self) -> String {
        match self {
            Self::Own(report) => checklist(&report.checks) + &conclusion(report),
            Self::Errors(report) => errors(report),
            Self::Trial(survey) => trial(survey),
            Self::All(survey) => all(survey),
        }
    }
}

fn conclusion(report: &Report) -> String {
    let Some(found) = report.cause else {
        return format!("\n{GREEN}Healthy:{GREEN:#} the API server can reach doorward.\n");
    };
    if report.checks.iter().all(|it| it.cause.is_none()) && report.failed_read().is_some() {
        return not_all_read();
    }
    let advice = report.culprit().and_then(|it| it.fix.as_deref());
    cause(found, report.found_fault(), advice)
}

fn errors(report: &Report) -> String {
    let errors = report.checks.split_inclusive(|check| check.name == "error");
    let blocks = errors.map(|checks| {
        let explained = |last: &Check| Some(cause(last.cause?, true, last.fix.as_deref()));
        checklist(checks) + &checks.last().and_then(explained).unwrap_or_default()
    });
    Vec::from_iter(blocks).join("\n")
}

fn trial(Survey { report, webhooks }: &Survey) -> String {
    let is_object = |check: &&Check| webhooks.iter().all(|webhook| webhook.title() != check.name);
    let (mut text, mut said) = (
        checklist(report.checks.iter().filter(is_object)),
        Vec::new(),
    );
    for webhook in webhooks {
        if webhook.cause != Some(Cause::Denied) {
            text += &heading(webhook);
            text += &checklist(webhook.checks.iter().filter(|it| it.name != "dry-run"));
        }
        let advice = webhook.advice();
        text.extend(webhook.cause.map(|it| cause(it, true, advice.as_deref())));
        said.push(advice);
    }
    for check in &report.checks {
        if let Some(found) = check.cause.filter(|_| !said.contains(&check.fix)) {
            text += &cause(found, true, check.fix.as_deref());
            said.push(check.fix.clone());
        }
    }
    let next = match report.ok {
        true => {
            " No webhook stopped what was tried. The Pods that a controller makes are writes of their own."
        }
        false if webhooks.iter().any(|it| it.way_out.is_some()) => {
            " Try again afterwards: another webhook may stop it next."
        }
        false => "",
    };
    format!("{text}\nNothing was changed.{next}\n")
}

fn all(Survey { report, webhooks }: &Survey) -> String {
    let mut text = side_by_side(webhooks) + &faults(webhooks);
    text += &unverified(webhooks);
    text += &checklist(report.checks.iter().skip(webhooks.len()));
    let count = |ok| webhooks.iter().filter(|webhook| webhook.ok == ok).count();
    text += &format!(
        "\n{} examined, {} with a fault, {} not fully verified.\n\
         The calls are those of one API server, of perhaps several. No review was sent: to test a write, use --try FILE.\n",
        counted(webhooks.len(), "webhook"),
        count(Some(false)),
        count(None)
    );
    text.extend(report.failed_read().map(|_| not_all_read()));
    text
}

/// The entries of one server fail together, so their fix is given once.
fn faults(webhooks: &[Examined]) -> String {
    let advised = webhooks.iter().filter(|it| it.advice().is_some());
    let servers = grouped(advised.map(|it| ((&it.address, &it.fix), it)));
    String::from_iter(
        servers
            .iter()
            .map(|(_, webhooks)| faults_of_server(webhooks)),
    )
}

fn faults_of_server(webhooks: &[&Examined]) -> String {
    let keyed = webhooks
        .iter()
        .map(|it| ((&it.configuration, &it.way_out), *it));
    let mut text = String::new();
    for ((configuration, _), alike) in grouped(keyed) {
        let (shown, more) = match alike.len() > MOST_ALIKE {
            true => alike.split_at(1),
            false => (&alike[..], &[][..]),
        };
        text.extend(shown.iter().map(|it| fault(it, webhooks[0])));
        if !more.is_empty() {
            let (more, of) = (more.len(), printable(configuration));
            text += &format!("The same fix holds for {more} more webhooks of {of}.\n");
        }
    }
    text
}

/// The `first` webhook of a server has the fix, and the others refer to it.
fn fault(webhook: &Examined, first: &Examined) -> String {
    let mut text = heading(webhook);
    text += &checklist(webhook.checks.iter().filter(|it| it.ok != Some(true)));
    if std::ptr::eq(webhook, first) {
        return text + &fix(&webhook.advice().unwrap_or_default());
    }
    text += &format!("See {}.\n", printable(&first.title()));
    if webhook.way_out != first.way_out {
        text.extend(webhook.way_out.iter().map(|way| fix(&way.to_string())));
    }
    text
}

fn not_all_read() -> String {
    format!(
        "\n{YELLOW}Not all was checked:{YELLOW:#} a read from the API server failed, as a line with - says.\n"
    )
}

/// Gives each reason for a check that was not made once, with the webhooks that it holds for.
fn unverified(webhooks: &[Examined]) -> String {
    let mut reasons = BTreeMap::<_, Vec<_>>::new();
    for webhook in webhooks.iter().filter(|webhook| webhook.fix.is_none()) {
        for check in webhook.checks.iter().filter(|check| check.ok.is_none()) {
            let titles = reasons.entry((&check.name, &check.detail)).or_default();
            titles.push(webhook.title());
        }
    }
    String::from_iter(reasons.into_iter().map(|((name, detail), titles)| {
        let line = check_line(None, name, 0, detail);
        format!("\n{}\n{line}", printable(&first_few(titles, MOST_NAMES)))
    }))
}

fn heading(webhook: &Examined) -> String {
    let (title, address) = (webhook.title(), &webhook.address);
    let (title, blocks) = (printable(&title), clipped(&webhook.blocks, 500));
    format!("\n{BOLD}{title}{BOLD:#} at {address}\nWhen down, it blocks {blocks}.\n")
}

fn checklist<'c>(checks: impl IntoIterator<Item = &'c Check>) -> String {
    let checks = Vec::from_iter(checks);
    let width = checks.iter().map(|it| it.name.len()).fold(0, usize::max);
    let line = |check: &Check| check_line(check.ok, &check.name, width, &check.detail);
    checks.into_iter().map(line).collect()
}

fn cause(cause: Cause, is_fault: bool, advice: Option<&str>) -> String {
    let style = if is_fault { RED } else { YELLOW };
    let (meaning, advice) = (cause.meaning(), fix(advice.unwrap_or_default()));
    format!("\n{style}Cause: {cause}{style:#} ({meaning})\n{advice}")
}

/// The commands of a fix are its indented lines, and are shown in bold.
fn fix(advice: &str) -> String {
    let line = |line: &str| match line.starts_with("  ") {
        true => format!("{BOLD}{}{BOLD:#}\n", printable(line)),
        false => format!("{}\n", printable(line)),
    };
    advice.lines().map(line).collect()
}
