//! `doorward failure-mode`

use std::io::Write;
use std::time::{Duration, Instant};

use serde_json::json;

use super::options::{ClientOptions, Format};
use super::output::{self, BOLD, RED};
use super::{Error, Exit};
use crate::admission::mode::{FailureMode, Modes};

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
    let read = async || {
        cluster
            .modes()
            .await?
            .ok_or_else(|| Error::NotInstalled(cluster.name.clone()))
    };
    if let Some(position) = args.position {
        let switch = match position {
            SwitchPosition::Open => Some(FailureMode::Open),
            SwitchPosition::Guarded => Some(FailureMode::Guarded),
            SwitchPosition::Closed => Some(FailureMode::Closed),
            SwitchPosition::Default => None,
        };
        cluster.set_switch(switch).await?;
    }
    let (mut modes, began) = (read().await?, Instant::now());
    while args.position.is_some()
        && modes.in_force != modes.asked()
        && began.elapsed() < LONGEST_WAIT
    {
        tokio::time::sleep(Duration::from_millis(100)).await;
        modes = read().await?;
    }
    print(modes, args.client.output)?;
    Ok(Exit::Clean)
}

fn print(modes: Modes, format: Format) -> Result<(), Error> {
    let Modes {
        configured,
        in_force,
        ..
    } = modes;
    let switch = modes.switch.map_or("default", FailureMode::name);
    if format == Format::Json {
        return output::print_json(
            &json!({"switch": switch, "configured": configured, "asked": modes.asked(), "inForce": in_force}),
        );
    }
    let mut out = output::stdout();
    writeln!(
        out,
        "in force:   {BOLD}{in_force}{BOLD:#}\nswitch:     {switch}\nconfigured: {configured}"
    )?;
    if let Some(gap) = modes.gap() {
        let way = match modes.is_waiting() {
            true => {
                "a replica carries it out once its self-check passes. `doorward doctor` says what is in the way."
            }
            false => "no replica has carried it out. `doorward failure-mode open` needs none.",
        };
        writeln!(out, "{RED}{gap}{RED:#}: {way}")?;
    }
    Ok(out.flush()?)
}
