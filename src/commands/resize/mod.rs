//! `doorward resize`

mod checks;
mod client;
mod dependents;
mod handover;
mod journal;
mod plan;
mod replacement;
mod report;
mod request;
mod run;
mod stage;
mod steps;

use std::io::{self, Write};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use self::report::{Report, State};
use self::request::Request;
use self::run::Resize;
use super::options::{ClientOptions, Format};
use super::output::{self, BOLD, mark};
use super::signals::ShutdownSignals;
use super::{Error, Exit, values};
use crate::kinds::Kinds;
use crate::object::names::{is_dns_label, is_dns_subdomain};
use crate::object::quantity::Quantity;
use crate::policy::{Policy, PolicyFile};
use crate::text::printable;

/// A write waits for the cluster's webhooks.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(35);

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

pub async fn run(mut args: Args) -> Result<Exit, Error> {
    args.sizes.sort();
    if args.sizes.windows(2).any(|pair| pair[0].0 == pair[1].0) {
        return Err(Error::Usage(
            "a claim template is named twice; give each one size",
        ));
    }
    let began = Instant::now();
    let cluster = args
        .client
        .connect()
        .await?
        .with_timeout(REQUEST_TIMEOUT, None);
    let ((namespace, name), sizes) = (args.stateful_set, args.sizes);
    let request = Request {
        namespace,
        name,
        sizes,
    };
    // The installed policy may know the owner's kind, but need not be readable.
    let installed = cluster.installed_policy().await.ok().flatten();
    let compile = |file| Policy::new(file, &cluster.namespace);
    let installed =
        installed.and_then(|text| compile(PolicyFile::parse(text.as_bytes()).ok()?).ok());
    let kinds = installed.map_or_else(Kinds::built_in, |policy| policy.kinds);

    let resize = Resize::plan(&cluster, &request, &kinds).await?;
    let is_text = args.client.output == Format::Text;
    if is_text {
        print_plan(&resize.report)?;
    }
    // A closed pipe must not stop it halfway. Beside JSON, progress goes to standard error.
    let mut say = |text: &str| {
        let line = format!("{:>4} s  {}", began.elapsed().as_secs(), printable(text));
        let _ = if is_text {
            writeln!(io::stdout(), "{line}")
        } else {
            writeln!(io::stderr(), "{line}")
        };
    };
    let report = match args.yes {
        true => {
            resize
                .carry_out(began + args.timeout, &on_signal()?, &mut say)
                .await
        }
        false => resize.report,
    };
    match is_text {
        true => writeln!(
            anstream::stdout(),
            "{BOLD}{}{BOLD:#}",
            printable(&report.message)
        )?,
        false => output::print_json(&report)?,
    }
    Ok(match report.state {
        State::Planned | State::Done => Exit::Clean,
        State::Refused | State::Pending => Exit::Found,
    })
}

/// From here on, Ctrl-C and SIGTERM cancel the token in place of ending the process.
fn on_signal() -> Result<CancellationToken, Error> {
    let mut signals = ShutdownSignals::listen().map_err(Error::Runtime)?;
    let stop = CancellationToken::new();
    let cancels = stop.clone().drop_guard();
    tokio::spawn(async move {
        signals.next().await;
        let note = "stopping; if the StatefulSet is being replaced, that is finished first";
        output::complain("note", &note);
        drop(cancels);
    });
    Ok(stop)
}

fn print_plan(report: &Report) -> io::Result<()> {
    let mut out = output::stdout();
    for check in &report.checks {
        writeln!(
            out,
            "{} {:10}  {}",
            mark(check.ok),
            check.name,
            printable(&check.detail)
        )?;
    }
    writeln!(out)?;
    for (number, step) in (1..).zip(&report.plan) {
        writeln!(out, "{number}. {}", printable(step))?;
    }
    if !report.plan.is_empty() {
        writeln!(out)?;
    }
    out.flush()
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
