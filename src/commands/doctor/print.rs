//! What `doctor` prints for people.

use std::collections::BTreeMap;
use std::io::{self, Write};

use crate::commands::output::{self, BOLD, GREEN, RED, YELLOW, mark};
use crate::diagnosis::{Cause, Check, Examined, Report, Survey};
use crate::text::{clipped, counted, first_few, printable};

const COLUMNS: [&str; 7] = [
    "service",
    "endpoints",
    "ca-bundle",
    "tls",
    "service-proxy",
    "calls",
    "scope",
];
const MOST_NAMES: usize = 3;

/// The path to doorward.
pub fn path(report: &Report) -> io::Result<()> {
    let out = &mut output::stdout();
    checklist(out, &report.checks)?;
    match report.cause {
        None => writeln!(
            out,
            "\n{GREEN}Healthy:{GREEN:#} the API server can reach doorward."
        )?,
        Some(_)
            if report.checks.iter().all(|it| it.cause.is_none())
                && report.failed_read().is_some() =>
        {
            not_all_read(out)?
        }
        Some(found) => cause(
            out,
            found,
            report.found_fault(),
            report.culprit().and_then(|it| it.fix.as_deref()),
        )?,
    }
    out.flush()
}

pub fn errors(report: &Report) -> io::Result<()> {
    let out = &mut output::stdout();
    for (index, checks) in report
        .checks
        .split_inclusive(|check| check.name == "error")
        .enumerate()
    {
        write!(out, "{}", if index > 0 { "\n" } else { "" })?;
        checklist(out, checks)?;
        if let Some(Check {
            cause: Some(found),
            fix,
            ..
        }) = checks.last()
        {
            cause(out, *found, true, fix.as_deref())?;
        }
    }
    out.flush()
}

pub fn trial(Survey { report, webhooks }: &Survey) -> io::Result<()> {
    let out = &mut output::stdout();
    let is_object = |check: &&Check| webhooks.iter().all(|webhook| webhook.title() != check.name);
    checklist(out, report.checks.iter().filter(is_object))?;
    let mut said = Vec::new();
    for webhook in webhooks {
        said.push(webhook.advice());
        if webhook.cause != Some(Cause::Denied) {
            heading(out, webhook)?;
            checklist(
                out,
                webhook
                    .checks
                    .iter()
                    .filter(|check| check.name != "dry-run"),
            )?;
        }
        if let Some(found) = webhook.cause {
            cause(out, found, true, webhook.advice().as_deref())?;
        }
    }
    for check in &report.checks {
        if let Some(found) = check.cause.filter(|_| !said.contains(&check.fix)) {
            cause(out, found, true, check.fix.as_deref())?;
            said.push(check.fix.clone());
        }
    }
    let next = match report.ok {
        true => {
            "No webhook stopped what was tried. The Pods that a controller makes are writes of their own."
        }
        false if webhooks.iter().any(|it| it.way_out.is_some()) => {
            "Try again afterwards: another webhook may stop it next."
        }
        false => "",
    };
    writeln!(
        out,
        "\n{}",
        format!("Nothing was changed. {next}").trim_end()
    )?;
    out.flush()
}

pub fn survey(Survey { report, webhooks }: &Survey) -> io::Result<()> {
    let out = &mut output::stdout();
    side_by_side(out, webhooks)?;
    let mut said: Vec<(String, &Examined)> = Vec::new();
    for webhook in webhooks {
        let Some(advice) = webhook.advice() else {
            continue;
        };
        heading(out, webhook)?;
        checklist(
            out,
            webhook.checks.iter().filter(|check| check.ok != Some(true)),
        )?;
        // The entries of one server fail together.
        match said
            .iter()
            .find(|(_, other)| (&other.address, &other.fix) == (&webhook.address, &webhook.fix))
        {
            None => fix(out, &advice)?,
            Some((same, first)) => {
                writeln!(out, "See {}.", printable(&first.title()))?;
                webhook
                    .way_out
                    .iter()
                    .filter(|_| *same != advice)
                    .try_for_each(|way| fix(out, &way.to_string()))?;
            }
        }
        said.push((advice, webhook));
    }
    unverified(out, webhooks)?;
    checklist(out, report.checks.iter().skip(webhooks.len()))?;
    let count = |ok| webhooks.iter().filter(|webhook| webhook.ok == ok).count();
    writeln!(
        out,
        "\n{} examined, {} with a fault, {} not fully verified.\n\
         The calls are those of one API server, of perhaps several. No review was sent: to test a write, use --try FILE.",
        counted(webhooks.len(), "webhook"),
        count(Some(false)),
        count(None)
    )?;
    if report.failed_read().is_some() {
        not_all_read(out)?;
    }
    out.flush()
}

fn not_all_read(out: &mut impl Write) -> io::Result<()> {
    writeln!(
        out,
        "\n{YELLOW}Not all was checked:{YELLOW:#} a read from the API server failed, as a line with - says."
    )
}

/// A check that does not apply has no mark.
fn side_by_side(out: &mut impl Write, webhooks: &[Examined]) -> io::Result<()> {
    let names = Vec::from_iter(
        webhooks
            .iter()
            .map(|webhook| printable(&webhook.title()).into_owned()),
    );
    let width = names
        .iter()
        .map(|name| name.chars().count())
        .fold(7, usize::max);
    let causes = webhooks.iter().filter_map(|webhook| webhook.cause);
    let cause_width = causes.map(|cause| cause.name().len()).fold(5, usize::max);
    let columns = COLUMNS.join("  ").to_uppercase();
    writeln!(
        out,
        "{BOLD}{:width$}  FAILS   {columns}  {:cause_width$}  BLOCKS WHEN DOWN{BOLD:#}",
        "WEBHOOK", "CAUSE"
    )?;
    for (webhook, name) in webhooks.iter().zip(&names) {
        write!(
            out,
            "{name:width$}  {:6}",
            if webhook.fails_closed {
                "closed"
            } else {
                "open"
            }
        )?;
        for column in COLUMNS {
            let check = webhook.checks.iter().find(|check| check.name == column);
            write!(
                out,
                "  {}{:pad$}",
                check.map_or(" ".to_owned(), |check| mark(check.ok)),
                "",
                pad = column.len() - 1
            )?;
        }
        let blocks = webhook.blocks.split(':').next().unwrap_or_default();
        writeln!(
            out,
            "  {:cause_width$}  {}",
            webhook.cause.map_or("", Cause::name),
            printable(&clipped(blocks, 50))
        )?;
    }
    Ok(())
}

/// Each reason once, with the webhooks that it holds for.
fn unverified(out: &mut impl Write, webhooks: &[Examined]) -> io::Result<()> {
    let mut reasons = BTreeMap::<_, Vec<_>>::new();
    for webhook in webhooks.iter().filter(|webhook| webhook.fix.is_none()) {
        for check in webhook.checks.iter().filter(|check| check.ok.is_none()) {
            reasons
                .entry((&check.name, &check.detail))
                .or_default()
                .push(webhook.title());
        }
    }
    for ((name, detail), titles) in reasons {
        writeln!(
            out,
            "\n{}\n{} {name}  {}",
            printable(&first_few(titles, MOST_NAMES)),
            mark(None),
            printable(detail)
        )?;
    }
    Ok(())
}

fn heading(out: &mut impl Write, webhook: &Examined) -> io::Result<()> {
    let (title, blocks) = (webhook.title(), clipped(&webhook.blocks, 500));
    writeln!(
        out,
        "\n{BOLD}{}{BOLD:#} at {}",
        printable(&title),
        webhook.address
    )?;
    writeln!(out, "When down, it blocks {}.", printable(&blocks))
}

fn checklist<'c>(
    out: &mut impl Write,
    checks: impl IntoIterator<Item = &'c Check>,
) -> io::Result<()> {
    let checks = Vec::from_iter(checks);
    let width = checks
        .iter()
        .map(|check| check.name.len())
        .max()
        .unwrap_or(0);
    for check in checks {
        writeln!(
            out,
            "{} {:width$}  {}",
            mark(check.ok),
            printable(&check.name),
            printable(&check.detail)
        )?;
    }
    Ok(())
}

fn cause(
    out: &mut impl Write,
    cause: Cause,
    is_fault: bool,
    advice: Option<&str>,
) -> io::Result<()> {
    let style = if is_fault { RED } else { YELLOW };
    writeln!(
        out,
        "\n{style}Cause: {cause}{style:#} ({})",
        cause.meaning()
    )?;
    fix(out, advice.unwrap_or_default())
}

fn fix(out: &mut impl Write, advice: &str) -> io::Result<()> {
    for line in advice.lines() {
        let style = if line.starts_with("  ") {
            BOLD
        } else {
            anstyle::Style::new()
        };
        writeln!(out, "{style}{}{style:#}", printable(line))?;
    }
    Ok(())
}
