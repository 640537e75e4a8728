//! `doorward doctor`

mod all;
mod dry_run;
mod handshake;
mod own;
mod peers;
mod plan;
mod report;
mod same_cluster;
mod survey;
mod table;
#[cfg(test)]
mod tests;
mod trial;
mod webhooks;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use encoding_rs::UTF_8;

use self::plan::TrialObject;
use self::report::DoctorReport;
use self::same_cluster::SameCluster;
use super::options::ClientOptions;
use super::output::{self, Format};
use super::{Error, Exit};
use crate::cluster::ConnectError;
use crate::diagnosis::{self, Cause, Check, Report};
use crate::files;

/// With start-up and printing, this stays under the 15 s that are promised.
const TIME_LIMIT: Duration = Duration::from_secs(13);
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
    /// With --try, send the deletion of each object as the dry run
    #[arg(long, requires = "manifest")]
    delete: bool,
    /// Explain an error from kubectl, Helm or Argo CD, or - for standard input; needs no cluster
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    explain: Option<String>,
    #[command(flatten)]
    client: ClientOptions,
}

pub async fn run(mut args: Args) -> Result<Exit, Error> {
    let objects = args.manifest.as_deref().map(trial::read).transpose()?;
    let report = match args.explain.take() {
        Some(text) => Ok(DoctorReport::Errors(diagnosis::explain(&pasted(text)?))),
        None => examine(&args, objects).await,
    };
    if let (Err(error), Format::Json) = (&report, args.client.output) {
        let cause = match error {
            Error::Api(error) if error.is_forbidden() => Cause::Forbidden,
            _ => Cause::Unknown,
        };
        let checks = vec![Check::not_made("cluster", error.to_string())];
        output::print_json(&Report::new(checks, Some(cause)))?;
    }
    let mut report = report?;
    SameCluster(args.client.cluster_flags()).apply(&mut report);
    args.client.output.print(&report, || report.as_text())?;
    Ok(report.exit())
}

async fn examine(args: &Args, objects: Option<Vec<TrialObject>>) -> Result<DoctorReport, Error> {
    let (client, began) = (&args.client, Instant::now());
    let hung = ConnectError::Kubeconfig("its credential plugin does not answer".to_owned());
    let connected = tokio::time::timeout(TIME_LIMIT, client.connect()).await;
    let cluster = connected.map_err(|_| hung)??;
    let cluster = cluster.with_timeout(TIMEOUT, Some(began + TIME_LIMIT));
    let namespace = client.given_namespace.as_deref();
    Ok(match objects {
        Some(objects) => {
            DoctorReport::Trial(trial::run(cluster, &objects, namespace, args.delete).await)
        }
        None if args.all => DoctorReport::All(all::run(&cluster).await?),
        None => DoctorReport::Own(own::run(cluster, began, client.output).await),
    })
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
