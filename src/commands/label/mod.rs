//! `doorward label`

mod patch;
mod plan;
mod report;
mod write;

use std::path::PathBuf;

use self::plan::Plan;
use self::report::{Report, State};
use super::options::{ClientOptions, Format, PolicyOptions};
use super::scan::{Only, Scan};
use super::{Error, Exit, output};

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
    let plan = Plan::make(&scan).await?;
    scan.progress.finish_and_clear();

    let is_text = args.client.output == Format::Text;
    let mut report = Report::of(&plan);
    if is_text {
        report.print_plan()?;
    }
    if args.yes {
        report.finish(write::carry_out(&scan, &plan, args.rate).await);
    }
    match is_text {
        true => report.print_outcome()?,
        false => output::print_json(&report)?,
    }
    Ok(match report.state {
        _ if !plan.unlisted.is_empty() => Exit::Failed,
        State::Planned if report.has_failures() => Exit::Failed,
        State::Planned | State::Done => Exit::Clean,
        State::Pending => Exit::Found,
    })
}
