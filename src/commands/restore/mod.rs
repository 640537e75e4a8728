//! `doorward restore` gives a claim's name back to the volume that has its data.
//!
//! Each step is chosen from what the cluster holds, so a run that was killed is finished by the next.
//! What the cluster would no longer show is first written in the volume's record.

mod choice;
mod claim;
mod plan;
mod report;
mod session;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use futures::{StreamExt, TryStreamExt, stream};

use self::choice::{Choice, Request};
use self::plan::Phase;
use self::report::{ClaimReport, RestoreReport, Stopped};
use self::session::{Session, namespace_phase};
use super::options::ClientOptions;
use super::output::{self, Format, PlanState};
use super::{Error, Exit, trash, values};
use crate::cluster::{ApiError, CLAIMS, Cluster};
use crate::object::metadata::name_of;
use crate::object::names::{is_dns_label, is_dns_subdomain};
use crate::trash::Volumes;

const CLAIMS_AT_ONCE: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    /// The deleted claim, or a namespace for all of its deleted claims
    #[arg(value_name = "NAMESPACE[/CLAIM]", value_parser = namespace_and_claim)]
    claim: (String, Option<String>),
    /// The PersistentVolume to bring back, if the claim has had several
    #[arg(long, value_parser = values::dns_subdomain)]
    volume: Option<String>,
    /// Make a claim of this name, and leave the live one alone
    #[arg(long = "as", value_name = "NAME", value_parser = values::dns_subdomain)]
    new_name: Option<String>,
    /// Carry the plan out
    #[arg(long, overrides_with = "yes")]
    yes: bool,
    /// How long to wait for Kubernetes
    #[arg(long, default_value = "5m", value_name = "DURATION", value_parser = values::duration::<0>)]
    timeout: Duration,
    #[command(flatten)]
    client: ClientOptions,
}

pub async fn run(args: Args) -> Result<Exit, Error> {
    let ((namespace, claim), volume, new_name) = (args.claim, args.volume, args.new_name);
    if claim.is_none() && volume.is_none() && new_name.is_some() {
        return Err(Error::Usage(
            "--as renames one claim; name it as NAMESPACE/CLAIM",
        ));
    }
    let request = Request {
        claim,
        volume,
        new_name,
    };
    let (began, format) = (Instant::now(), args.client.output);
    let (cluster, namespace) = (&args.client.connect_to_write().await?, &namespace);
    let (settings, clock) = (&trash::settings(cluster).await?, cluster.clock().await?);
    // The claims are listed after the volumes, so one that is missing is gone, and not just new.
    let volumes = Volumes(cluster)
        .list(|it| it.origin().namespace == *namespace)
        .await?;
    let claims = cluster.api(CLAIMS, Some(namespace)).list().await?;
    let phase = namespace_phase(cluster, namespace).await?;
    let choices = request.choose(&volumes, &claims, phase, clock.now());

    let plan = async |(name, choice): (String, Choice<'_>)| {
        let mut report = ClaimReport::of(&name, &choice, clock.now());
        let Choice::Restore(chosen) = choice else {
            return Ok::<_, ApiError>((None, report));
        };
        let session = Session {
            cluster,
            settings,
            clock,
            name,
            chosen: chosen.clone(),
            is_beside: request.new_name.is_some(),
        };
        report.note_plan(session.dry_run().await?);
        Ok((
            Some(session).filter(|_| report.state == PlanState::Planned),
            report,
        ))
    };
    let planned = stream::iter(choices).map(plan).buffered(CLAIMS_AT_ONCE);
    let (sessions, mut claims): (Vec<_>, Vec<_>) = planned.try_collect().await?;
    if format == Format::Text {
        output::print(&String::from_iter(
            claims.iter().map(|it| it.plan_as_text(namespace)),
        ))?;
    }
    for phase in Phase::ALL.into_iter().filter(|_| args.yes) {
        let stopped = claims.iter().filter(|it| it.state == PlanState::Pending);
        let mut not_ready = BTreeSet::from_iter(stopped.flat_map(|it| it.restarts().to_vec()));
        if phase == Phase::Restart {
            not_ready.extend(pods_of_refused(cluster, namespace, &claims).await?);
        }
        let carry_out = async |(session, report): (&Session, &mut ClaimReport)| {
            // A closed pipe must not stop a restore halfway.
            let say = |text: &str| {
                drop(format.print_progress(began, &format!("{}: {text}", session.name)))
            };
            let end = match report
                .restarts()
                .iter()
                .find(|pod| not_ready.contains(*pod))
            {
                Some(pod) => Err(Stopped::SharedPod(pod.clone())),
                None => session.carry_out(phase, began + args.timeout, say).await,
            };
            if end.is_err() || phase == Phase::Finish {
                report.note_end(end);
            }
        };
        let work = sessions
            .iter()
            .zip(&mut claims)
            .filter(|(_, it)| it.state == PlanState::Planned);
        let work = work.filter_map(|(session, report)| Some((session.as_ref()?, report)));
        stream::iter(work)
            .for_each_concurrent(CLAIMS_AT_ONCE, carry_out)
            .await;
    }
    let report = RestoreReport::of(namespace, claims);
    format.print(&report, || report.end_as_text())?;
    Ok(report.state.exit())
}

/// These Pods must not start on only some of their data. The restore of their last claim restarts them.
async fn pods_of_refused(
    cluster: &Cluster,
    namespace: &str,
    claims: &[ClaimReport],
) -> Result<Vec<String>, ApiError> {
    let refused = claims.iter().filter(|it| it.state == PlanState::Refused);
    let refused = Vec::from_iter(refused.map(|it| it.claim.as_str()));
    if refused.is_empty() || claims.iter().all(|it| it.restarts().is_empty()) {
        return Ok(Vec::new());
    }
    let pods = trash::pods_using(cluster, namespace, &refused).await?;
    Ok(Vec::from_iter(pods.iter().map(|it| name_of(it).to_owned())))
}

fn namespace_and_claim(text: &str) -> Result<(String, Option<String>), &'static str> {
    let (namespace, claim) = text
        .split_once('/')
        .map_or((text, None), |(namespace, claim)| (namespace, Some(claim)));
    match is_dns_label(namespace) && claim.is_none_or(is_dns_subdomain) {
        true => Ok((namespace.to_owned(), claim.map(str::to_owned))),
        false => Err("write a namespace and a claim, such as shop/data-db-0, or a namespace alone"),
    }
}
