//! `doorward doctor`

mod all;
mod calls;
mod dry_run;
mod handshake;
mod install;
mod port_forward;
mod print;
mod same_cluster;
mod survey;
mod trial;
mod webhooks;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use encoding_rs::UTF_8;

use self::same_cluster::SameCluster;
use super::options::ClientOptions;
use super::output::Format;
use super::{Error, Exit, output};
use crate::cluster::{Cluster, ConnectError};
use crate::diagnosis::{self, Cause, Check, Report};
use crate::files;

/// With start-up and printing, under the 15 s that are promised.
const TIME_LIMIT: Duration = Duration::from_secs(13);
/// The last look must have time for a probe that times out.
const LAST_LOOK: Duration = Duration::from_secs(9);
const BETWEEN_LOOKS: Duration = Duration::from_millis(500);
const TIMEOUT: Duration = Duration::from_secs(4);

#[derive(clap::Args)]
pub struct Args {
    /// Examine every admission webhook, conversion webhook and APIService, without sending any a review
    #[arg(long, conflicts_with_all = ["explain", "manifest"])]
    all: bool,
    /// Send a manifest, or - for standard input, as a dry run, and examine the webhook that stops it;
    /// --namespace is then that of the objects that have none
    #[arg(long = "try", value_name = "FILE", conflicts_with = "explain")]
    manifest: Option<PathBuf>,
    /// Explain an error from kubectl, Helm or Argo CD, or - for standard input; needs no cluster
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    explain: Option<String>,
    #[command(flatten)]
    client: ClientOptions,
}

pub async fn run(args: Args) -> Result<Exit, Error> {
    let format = args.client.output;
    let same_cluster = SameCluster(args.client.cluster_flags());
    if let Some(text) = args.explain {
        let mut report = diagnosis::explain(&pasted(text)?);
        same_cluster.in_checks(&mut report.checks);
        return finish(&report, &report, format, || print::errors(&report));
    }
    let objects = args.manifest.as_deref().map(trial::read).transpose()?;
    let outcome = async {
        let began = Instant::now();
        let cluster = connect(&args.client).await?;
        if let Some(objects) = objects {
            let namespace = args.client.given_namespace.as_deref();
            let mut survey = trial::run(cluster, objects, namespace).await;
            same_cluster.in_survey(&mut survey);
            let exit = finish(&survey, &survey.report, format, || print::trial(&survey))?;
            let is_untried =
                survey.report.ok && survey.report.checks.iter().any(|check| check.ok.is_none());
            Ok(if is_untried { Exit::Failed } else { exit })
        } else if args.all {
            let mut survey = all::run(&cluster).await?;
            same_cluster.in_survey(&mut survey);
            finish(&survey, &survey.report, format, || print::survey(&survey))
        } else {
            let mut report = examine(cluster, began, format).await.minding_failed_reads();
            same_cluster.in_checks(&mut report.checks);
            finish(&report, &report, format, || print::path(&report))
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
                "doorward was just installed or restarted; waiting for it",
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

fn finish(
    json: &impl serde::Serialize,
    report: &Report,
    format: Format,
    text: impl FnOnce() -> std::io::Result<()>,
) -> Result<Exit, Error> {
    match format {
        Format::Json => output::print_json(json)?,
        Format::Text => text()?,
    }
    Ok(match (report.ok, report.found_fault()) {
        (true, _) => Exit::Clean,
        (false, true) => Exit::Found,
        (false, false) => Exit::Failed,
    })
}
