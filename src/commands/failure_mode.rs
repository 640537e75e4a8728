//! `doorward failure-mode`

use std::time::{Duration, Instant};

use backon::{ConstantBuilder, Retryable};
use serde_json::json;

use super::options::ClientOptions;
use super::output::{BOLD, RED, warn};
use super::{Error, Exit, trash};
use crate::admission::mode::{FailureMode, Modes};
use crate::cluster::{ApiError, Cluster};
use crate::registration::switch_to;
use crate::text::{counted, first_few};
use crate::trash::Volumes;

/// A replica that the API server can reach needs a fraction of this.
const LONGEST_WAIT: Duration = Duration::from_secs(4);

#[derive(clap::Args)]
pub struct Args {
    /// Leave it out to see the switch
    #[arg(value_enum)]
    position: Option<SwitchPosition>,
    #[command(flatten)]
    client: ClientOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SwitchPosition {
    /// Admit writes that doorward cannot judge; takes effect at once, even with every replica dead
    Open,
    /// Refuse those of them that are surely wrong, as soon as a replica's self-check passes
    Guarded,
    /// Refuse them all, as soon as a replica's self-check passes
    Closed,
    /// Follow the server's --failure-mode
    Default,
}

pub async fn run(args: Args) -> Result<Exit, Error> {
    let cluster = args.client.connect().await?;
    let mut waiting = None;
    if let Some(position) = args.position {
        let switch = match position {
            SwitchPosition::Open => Some(FailureMode::Open),
            SwitchPosition::Guarded => Some(FailureMode::Guarded),
            SwitchPosition::Closed => Some(FailureMode::Closed),
            SwitchPosition::Default => None,
        };
        // Whoever is locked out must not wait for the trash, so that entry is opened last.
        let delays_releases =
            switch == Some(FailureMode::Open) && cluster.configurations().await?.delays_releases();
        set_switch(&cluster, switch, delays_releases).await?;
        if delays_releases {
            waiting = hold_waiting(&cluster).await;
        }
        if waiting.is_some() {
            set_switch(&cluster, switch, false).await?;
        }
    }
    let (mut modes, began) = (read(&cluster).await?, Instant::now());
    while args.position.is_some()
        && modes.in_force != modes.asked()
        && began.elapsed() < LONGEST_WAIT
    {
        tokio::time::sleep(Duration::from_millis(100)).await;
        modes = read(&cluster).await?;
    }
    let (configured, in_force) = (modes.configured, modes.in_force);
    let switch = modes.switch.map_or("default", FailureMode::name);
    let json = json!({"switch": switch, "configured": configured, "asked": modes.asked(), "inForce": in_force, "heldVolumes": waiting});
    let way = match modes.is_waiting() {
        true => {
            "a replica carries it out once its self-check passes. `doorward doctor` says what is in the way."
        }
        false => "no replica has carried it out. `doorward failure-mode open` needs none.",
    };
    let mut text = format!(
        "in force:   {BOLD}{in_force}{BOLD:#}\nswitch:     {switch}\nconfigured: {configured}\n"
    );
    text.extend(modes.gap().map(|gap| format!("{RED}{gap}{RED:#}: {way}\n")));
    text.extend(waiting.map(|count| match count {
        0 => "No volume was waiting for doorward. While it is down, a deleted claim now takes its data along.\n".to_owned(),
        _ => format!(
            "`open` would have let Kubernetes delete {} waiting for doorward, which `doorward trash` now holds. \
             While doorward is down, a deleted claim now takes its data along.\n",
            counted(count, "volume")
        ),
    }));
    args.client.output.print(&json, || text)?;
    Ok(Exit::Clean)
}

async fn read(cluster: &Cluster) -> Result<Modes, Error> {
    let live = cluster.configurations().await?;
    match live.validating {
        Some(_) => Ok(live.modes(FailureMode::default())),
        None => Err(Error::NotInstalled(cluster.name.clone())),
    }
}

/// Returns how many volumes were waiting for doorward, if all of them are now in the trash.
async fn hold_waiting(cluster: &Cluster) -> Option<usize> {
    let hold = async {
        Volumes(cluster)
            .hold_waiting(&trash::settings(cluster).await?)
            .await
    };
    let why = match hold.await {
        Ok((count, failures)) if failures.is_empty() => return Some(count),
        Ok((count, failures)) => format!(
            "{} of {count} could not be put in the trash ({})",
            failures.len(),
            first_few(failures.iter().map(ApiError::to_string), 1)
        ),
        Err(error) => error.to_string(),
    };
    warn(format!(
        "`open` would let Kubernetes delete the volumes that are waiting for doorward, and {why}. \
         So the release of volumes alone stays closed, until a replica runs or this command can hold them"
    ));
    None
}

async fn set_switch(
    cluster: &Cluster,
    mode: Option<FailureMode>,
    delays_releases: bool,
) -> Result<(), ApiError> {
    let attempt = async || {
        for (read, change) in switch_to(&cluster.configurations().await?, mode, delays_releases) {
            cluster.change(read, change).await?;
        }
        Ok(())
    };
    let at_once = ConstantBuilder::new()
        .with_delay(Duration::ZERO)
        .with_max_times(20);
    attempt.retry(at_once).when(ApiError::is_conflict).await
}
