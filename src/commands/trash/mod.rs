//! `doorward trash`

mod change;
mod contents;
mod report;

use self::change::Changer;
use self::contents::Contents;
use super::options::ClientOptions;
use super::output::PlanState;
use super::scan::Only;
use super::{Error, Exit, values};
use crate::cluster::{ApiError, Cluster};
use crate::rules::TrashSettings;

pub use self::contents::pods_using;
pub use self::report::describe;

#[derive(clap::Args)]
pub struct Args {
    /// Leave it out to see what is in the trash
    #[arg(value_enum)]
    action: Option<Action>,
    /// The PersistentVolumes to keep or delete
    #[arg(value_name = "VOLUME", value_parser = values::dns_subdomain)]
    volumes: Vec<String>,
    /// Empty the trash of all but the volumes that are kept for good
    #[arg(long, requires = "action", conflicts_with = "volumes")]
    all: bool,
    /// Carry out the plan of `empty`
    #[arg(long, requires = "action", overrides_with = "yes")]
    yes: bool,
    #[command(flatten)]
    only: Only,
    #[command(flatten)]
    client: ClientOptions,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Action {
    /// Keep the volumes for good
    Keep,
    /// Delete the volumes and their data now
    Empty,
}

pub async fn run(args: Args) -> Result<Exit, Error> {
    match (args.action, args.volumes.is_empty(), args.all) {
        (Some(Action::Keep), true, _) => {
            return Err(Error::Usage(
                "name the volumes to keep; `doorward trash` lists them",
            ));
        }
        (Some(Action::Empty), true, false) => {
            return Err(Error::Usage("name the volumes to delete, or pass --all"));
        }
        _ => {}
    }
    let (cluster, format) = (args.client.connect_to_write().await?, args.client.output);
    let settings = settings(&cluster).await?;
    let contents = Contents::read(&cluster, &settings, |it| args.only.includes(it)).await?;
    let now = cluster.clock().await?.now();
    let Some(action) = args.action else {
        let terminating = contents::terminating_claims(&cluster, &args.only).await?;
        let list = report::List::of(&contents, terminating);
        format.print(&list, || list.as_text(now))?;
        return Ok(Exit::Clean);
    };
    let chosen = contents.choose(action, &args.volumes);
    let mut outcome = report::Outcome::planned(action, &chosen);
    if outcome.state != PlanState::Refused && (args.yes || action == Action::Keep) {
        let changer = Changer {
            cluster: &cluster,
            settings: &settings,
            now,
        };
        let failures = match action {
            Action::Keep => changer.keep(&chosen.volumes).await,
            Action::Empty => changer.empty(&chosen.volumes).await,
        };
        outcome.finish(action, failures);
    }
    format.print(&outcome, || outcome.as_text(now))?;
    Ok(outcome.state.exit())
}

/// The defaults stand in for a policy that may not be read.
pub async fn settings(cluster: &Cluster) -> Result<TrashSettings, ApiError> {
    let policy = cluster.policy_if_readable().await?;
    Ok(policy.map(|it| it.file.trash).unwrap_or_default())
}
