//! `doorward resize` grows a StatefulSet's volumes, and replaces it with one that has the new size.
//!
//! Each step is chosen from what the cluster holds, so a run that was killed is finished by the next.
//! While the StatefulSet is replaced, a ConfigMap beside it holds the journal from which it is made again.

mod checks;
mod handover;
mod journal;
mod object;
mod ownership;
mod plan;
mod preflight;
mod replacement;
mod report;
mod request;
mod session;
mod steps;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use self::journal::{Journal, NAME_PREFIX};
use self::request::Resize;
use self::session::Session;
use self::steps::Steps;
use super::options::ClientOptions;
use super::output::{self, BOLD, Format};
use super::signals::ShutdownSignals;
use super::{Error, Exit, values};
use crate::cluster::{ApiError, Cluster, optional};
use crate::kinds::Kinds;
use crate::object::names::{is_dns_label, is_dns_subdomain};
use crate::object::quantity::Quantity;
use crate::text::printable;

#[derive(clap::Args)]
pub struct Args {
    /// The StatefulSet
    #[arg(value_name = "NAMESPACE/NAME", value_parser = stateful_set)]
    stateful_set: (String, String),
    /// A claim template and its new size, such as data=20Gi
    #[arg(value_name = "CLAIM=SIZE", required = true, value_parser = size)]
    sizes: Vec<(String, Quantity)>,
    /// Carry the plan out
    #[arg(long, overrides_with = "yes")]
    yes: bool,
    /// How long to wait for the volumes
    #[arg(long, default_value = "5m", value_name = "DURATION", value_parser = values::duration::<0>)]
    timeout: Duration,
    #[command(flatten)]
    client: ClientOptions,
}

pub async fn run(args: Args) -> Result<Exit, Error> {
    let (namespace, name) = args.stateful_set;
    let sizes = BTreeMap::from_iter(args.sizes.clone());
    if sizes.len() < args.sizes.len() {
        return Err(Error::Usage(
            "a claim template is named twice; give each one size",
        ));
    }
    let (began, format) = (Instant::now(), args.client.output);
    let cluster = args.client.connect_to_write().await?;
    // The installed policy may know the owner's kind, but need not be readable.
    let installed = cluster.policy_if_readable().await?;
    let kinds = installed.map_or_else(Kinds::built_in, |policy| policy.kinds);

    let session = Session {
        cluster: &cluster,
        resize: &Resize {
            namespace,
            name,
            sizes,
        },
        dry_run: false,
    };
    let (plan, mut report) = session.plan(&kinds).await?;
    if format == Format::Text {
        output::print(&report.plan_as_text())?;
    }
    if args.yes {
        let steps = Steps {
            session,
            deadline: began + args.timeout,
            stop: on_signal()?,
            old_set: plan.old_set().unwrap_or_default(),
            // A closed pipe must not stop a resize halfway.
            say: &|text| drop(format.print_progress(began, text)),
            report: &mut report,
            patched: Vec::new(),
        };
        steps.carry_out(plan.next, &kinds).await;
    }
    let message = printable(&report.message);
    format.print(&report, || format!("{BOLD}{message}{BOLD:#}\n"))?;
    Ok(report.state.exit())
}

/// Returns the arguments of the resize whose journal is in this ConfigMap, if it holds one.
pub async fn unfinished(
    cluster: &Cluster,
    namespace: &str,
    config_map: &str,
) -> Result<Option<String>, ApiError> {
    if !config_map.starts_with(NAME_PREFIX) {
        return Ok(None);
    }
    let maps = cluster.api(object::CONFIG_MAPS, Some(namespace));
    let found = optional(maps.get(config_map).await)?;
    Ok(found.and_then(|map| Some(Journal::in_config_map(&map)?.arguments())))
}

/// From here on, Ctrl-C and SIGTERM cancel the token in place of ending the process.
fn on_signal() -> Result<CancellationToken, Error> {
    let mut signals = ShutdownSignals::listen().map_err(Error::Runtime)?;
    let stop = CancellationToken::new();
    let cancels = stop.clone().drop_guard();
    tokio::spawn(async move {
        signals.next().await;
        let note = "stopping; if the StatefulSet is being replaced, that is finished first";
        output::complain("note", note);
        drop(cancels);
    });
    Ok(stop)
}

fn stateful_set(text: &str) -> Result<(String, String), &'static str> {
    let parts = text
        .split_once('/')
        .filter(|(namespace, name)| is_dns_label(namespace) && is_dns_subdomain(name));
    let (namespace, name) = parts.ok_or("write its namespace and its name, such as shop/db")?;
    Ok((namespace.to_owned(), name.to_owned()))
}

fn size(text: &str) -> Result<(String, Quantity), &'static str> {
    let parts = text
        .split_once('=')
        .filter(|(claim, _)| is_dns_subdomain(claim));
    let (claim, size) =
        parts.ok_or("write a claim template's name and a size, such as data=20Gi")?;
    match size.parse::<Quantity>() {
        Ok(size) if size >= Quantity::bytes(1 << 20) => Ok((claim.to_owned(), size)),
        Ok(_) => Err("write at least 1Mi, with a unit such as Gi"),
        Err(_) => Err("write a size that Kubernetes can read, such as 20Gi or 20G"),
    }
}
