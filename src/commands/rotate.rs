//! `doorward rotate`. The replicas do the work, so it goes on if this command is interrupted.

use std::time::{Duration, Instant};

use serde_json::json;

use super::options::ClientOptions;
use super::{Error, Exit, values};
use crate::cluster::{Cluster, authorities};
use crate::pki::{Certificate, RotationPhase, State};

/// If nothing has moved by then, no replica is running.
const FIRST_STEP_WITHIN: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
pub struct Args {
    /// How long to follow the rotation
    #[arg(long, default_value = "5m", value_name = "DURATION", value_parser = values::duration::<1_000>)]
    timeout: Duration,
    #[command(flatten)]
    client: ClientOptions,
}

pub async fn run(args: Args) -> Result<Exit, Error> {
    let cluster = args.client.connect().await?;
    let before = state(&cluster).await?;
    let before = before.ok_or_else(|| {
        Error::NothingToRotate(format!("{}/{}", cluster.namespace, cluster.secret_name()))
    })?;
    cluster.ask_for_rotation(&before).await?;
    let (old, began) = (&before.signer.certificate, Instant::now());
    let say = |text: &str| args.client.output.print_progress(began, text);
    let old_ca = old.fingerprint();
    say(&format!("asked the replicas to replace the CA {old_ca}"))?;

    let mut last_phase = RotationPhase::Steady;
    while began.elapsed() < args.timeout
        && (last_phase != RotationPhase::Steady || began.elapsed() < FIRST_STEP_WITHIN)
    {
        tokio::time::sleep(Duration::from_millis(250)).await;
        let Some(now) = state(&cluster).await? else {
            continue;
        };
        if now.bundle().all(|ca| ca != old) && !is_trusted(&cluster, old).await? {
            let (new_ca, took) = (now.signer.certificate.fingerprint(), began.elapsed());
            say(&format!(
                "done: the old CA {old_ca} is gone, and {new_ca} signs"
            ))?;
            let json = json!({"oldCa": old_ca, "newCa": new_ca, "seconds": took.as_secs()});
            args.client.output.print(&json, String::new)?;
            return Ok(Exit::Clean);
        }
        let progress = match now.phase() {
            RotationPhase::Steady => continue,
            RotationPhase::Publishing => "the new CA is issued, and is being added to caBundle",
            RotationPhase::Published => {
                "both configurations trust the new CA; waiting for every API server to notice"
            }
            RotationPhase::Retiring => {
                "the new CA signs; waiting for every replica to serve under it"
            }
        };
        if std::mem::replace(&mut last_phase, now.phase()) != last_phase {
            say(progress)?;
        }
    }
    Err(Error::RotationStalled(began.elapsed()))
}

async fn state(cluster: &Cluster) -> Result<Option<State>, Error> {
    let secret = cluster.secret().await?;
    Ok(secret.and_then(|secret| Some(State::from_files(&secret.files).ok()?.0)))
}

async fn is_trusted(cluster: &Cluster, ca: &Certificate) -> Result<bool, Error> {
    let live = cluster.configurations().await?;
    Ok(live.entries().any(|entry| authorities(entry).contains(ca)))
}
