//! `doorward label`

mod plan;
mod read;
mod report;
#[cfg(test)]
mod tests;
mod write;

use std::path::PathBuf;

use self::read::Labeller;
use self::report::LabelReport;
use super::options::{ClientOptions, PolicyOptions};
use super::output::{self, Format};
use super::scan::{Only, Scan};
use super::{Error, Exit};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    only: Only,
    /// The policy file, in place of the installed one
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Carry the plan out
    #[arg(long, overrides_with = "yes")]
    yes: bool,
    /// The most writes in a second
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    rate: u32,
    #[command(flatten)]
    client: ClientOptions,
}

pub async fn run(args: Args) -> Result<Exit, Error> {
    let policy = PolicyOptions::file(args.policy);
    let scan = Scan::start(args.client.connect().await?, args.only, &policy).await?;
    if args.yes && scan.is_policy_unknown {
        return Err(Error::Usage(
            "a label stays for good, so none is written under a policy that may not be yours; pass --policy",
        ));
    }
    let mut labeller = Labeller::new(&scan).await?;
    let plan = labeller.plan().await?;
    let (mut report, format) = (LabelReport::of(&plan, scan.finish()), args.client.output);
    if format == Format::Text {
        output::print(&report.plan_as_text())?;
    }
    if args.yes {
        let stopped = tokio::select! {
            biased;
            Ok(()) = tokio::signal::ctrl_c() => Some("interrupted"),
            stopped = labeller.write_all(&plan, args.rate, &mut report) => stopped,
        };
        report.finish(stopped);
    }
    format.print(&report, || report.outcome_as_text())?;
    Ok(report.exit())
}
