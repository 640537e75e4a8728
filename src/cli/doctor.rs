//! `doorward doctor`

use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use encoding_rs::UTF_8;
use jiff::Timestamp;
use serde::Serialize;

use super::options::{ClientOptions, Format};
use super::output::{self, BOLD, GREEN, RED, YELLOW, mark};
use super::{Error, Exit};
use crate::cluster::{Cluster, ConnectError};
use crate::diagnosis::{self, Cause, Check, Examined, Report};
use crate::files;
use crate::text::{counted, printable};

/// With start-up and printing, under the 15 s that are promised.
const TIME_LIMIT: Duration = Duration::from_secs(13);
/// The last look must have time for a probe that times out.
const LAST_LOOK: Duration = Duration::from_secs(9);
const BETWEEN_LOOKS: Duration = Duration::from_millis(500);
const TIMEOUT: Duration = Duration::from_secs(4);

#[derive(clap::Args)]
pub struct Args {
    /// Examine every admission webhook in the cluster, without sending any a review
    #[arg(long, conflicts_with = "explain")]
    all: bool,
    /// Explain an error from kubectl, Helm or Argo CD, or - for standard input; needs no cluster
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    explain: Option<String>,
    #[command(flatten)]
    client: ClientOptions,
}

pub async fn run(args: Args) -> Result<Exit, Error> {
    let format = args.client.output;
    if let Some(text) = args.explain {
        return print(&diagnosis::explain(&pasted(text)?), format);
    }
    let outcome = async {
        let began = Instant::now();
        let cluster = connect(&args.client).await?;
        match args.all {
            true => print_all(cluster.survey().await?, format),
            false => print(&examine(cluster, began, format).await, format),
        }
    };
    outcome.await.or_else(|error| {
        if format == Format::Json {
            let cause = if matches!(&error, Error::Api(error) if error.is_forbidden()) {
                Cause::Forbidden
            } else {
                Cause::Unknown
            };
            output::print_json(&Report::new(
                vec![Check::not_made("cluster", error.to_string())],
                Some(cause),
            ))?;
        }
        Err(error)
    })
}

/// Looks again while an install or a rollout may still be taking effect.
async fn examine(mut cluster: Cluster, began: Instant, format: Format) -> Report {
    let mut has_said = format == Format::Json;
    loop {
        let seen = cluster.examine().await;
        let report = diagnosis::diagnose(&seen);
        if !diagnosis::may_settle(&seen, &report) || began.elapsed() + BETWEEN_LOOKS > LAST_LOOK {
            return report;
        }
        if !std::mem::replace(&mut has_said, true) {
            output::complain(
                "note",
                &"doorward was just installed or restarted; waiting for it",
            );
        }
        tokio::time::sleep(BETWEEN_LOOKS).await;
    }
}

fn pasted(argument: String) -> Result<String, Error> {
    let text = match argument.as_str() {
        "-" => {
            let bytes = files::read(Path::new("-"), files::SMALL_FILE_BYTES)?;
            UTF_8.decode(&bytes).0.into_owned()
        }
        _ => argument,
    };
    if text.trim().is_empty() {
        return Err(Error::Usage(
            "there is nothing to explain; kubectl writes errors to standard error, so pipe with 2>&1",
        ));
    }
    Ok(text)
}

async fn connect(client: &ClientOptions) -> Result<Cluster, Error> {
    let deadline = Instant::now() + TIME_LIMIT;
    let hung = ConnectError::Kubeconfig("its credential plugin does not answer".to_owned());
    let cluster = tokio::time::timeout_at(deadline.into(), client.connect())
        .await
        .map_err(|_| hung)??;
    Ok(cluster.with_timeout(TIMEOUT, Some(deadline)))
}

fn exit(report: &Report) -> Exit {
    match (report.ok, report.found_fault()) {
        (true, _) => Exit::Clean,
        (false, true) => Exit::Found,
        (false, false) => Exit::Failed,
    }
}

fn print(report: &Report, format: Format) -> Result<Exit, Error> {
    if format == Format::Json {
        return output::print_json(report).map(|()| exit(report));
    }
    let mut out = output::stdout();
    checklist(&mut out, &report.checks)?;
    match report.cause {
        None => writeln!(
            out,
            "\n{GREEN}Healthy:{GREEN:#} the API server can reach doorward."
        )?,
        Some(cause) => {
            let style = if report.found_fault() { RED } else { YELLOW };
            writeln!(
                out,
                "\n{style}Cause: {cause}{style:#} ({})",
                cause.meaning()
            )?;
            fix(&mut out, report.culprit())?;
        }
    }
    out.flush()?;
    Ok(exit(report))
}

fn checklist(out: &mut impl Write, checks: &[Check]) -> io::Result<()> {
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

fn fix(out: &mut impl Write, check: Option<&Check>) -> io::Result<()> {
    for line in check
        .and_then(|check| check.fix.as_deref())
        .unwrap_or_default()
        .lines()
    {
        let style = if line.starts_with("  ") {
            BOLD
        } else {
            anstyle::Style::new()
        };
        writeln!(out, "{style}{}{style:#}", printable(line))?;
    }
    Ok(())
}

/// The usual shape, with one check for each webhook, and each webhook's own report beside it.
#[derive(Serialize)]
struct Survey {
    #[serde(flatten)]
    report: Report,
    webhooks: Vec<Examined>,
}

fn print_all(surveyed: Vec<diagnosis::Surveyed>, format: Format) -> Result<Exit, Error> {
    let now = Timestamp::now();
    let webhooks: Vec<_> = surveyed
        .into_iter()
        .map(|webhook| diagnosis::survey(webhook, now))
        .collect();
    let survey = Survey {
        report: Report::new(webhooks.iter().map(Examined::in_brief).collect(), None),
        webhooks,
    };
    match format {
        Format::Json => output::print_json(&survey)?,
        Format::Text => side_by_side(&mut output::stdout(), &survey.webhooks)?,
    }
    Ok(exit(&survey.report))
}

fn side_by_side(out: &mut impl Write, webhooks: &[Examined]) -> io::Result<()> {
    const COLUMNS: [&str; 5] = [
        "service",
        "endpoints",
        "ca-bundle",
        "service-proxy",
        "scope",
    ];
    let names: Vec<_> = webhooks
        .iter()
        .map(|webhook| printable(&webhook.title()).into_owned())
        .collect();
    let width = names
        .iter()
        .map(|name| name.chars().count())
        .max()
        .unwrap_or(0)
        .max(7);
    writeln!(
        out,
        "{BOLD}{:width$}  FAILS   {}  CAUSE{BOLD:#}",
        "WEBHOOK",
        COLUMNS.join("  ").to_uppercase()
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
            let check = webhook
                .report
                .checks
                .iter()
                .find(|check| check.name == column);
            write!(
                out,
                "  {}{:pad$}",
                mark(check.and_then(|check| check.ok)),
                "",
                pad = column.len() - 1
            )?;
        }
        writeln!(out, "  {}", webhook.report.cause.map_or("", Cause::name))?;
    }
    for (webhook, name) in webhooks.iter().zip(&names) {
        let not_passed = || {
            webhook
                .report
                .checks
                .iter()
                .filter(|check| check.ok != Some(true))
        };
        if not_passed().next().is_some() {
            writeln!(out, "\n{BOLD}{name}{BOLD:#} at {}", webhook.address)?;
            checklist(out, &not_passed().cloned().collect::<Vec<_>>())?;
            fix(out, not_passed().find(|check| check.fix.is_some()))?;
        }
    }
    let faulty = webhooks.iter().filter(|webhook| !webhook.report.ok).count();
    writeln!(
        out,
        "\n{} examined, {faulty} with a fault",
        counted(webhooks.len(), "webhook")
    )?;
    out.flush()
}
