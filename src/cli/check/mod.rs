//! `doorward check`

mod inputs;
mod old;
mod remote;
mod report;
mod snippet;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use self::inputs::Input;
use self::old::OldObjects;
use self::remote::Remote;
pub use self::remote::RemoteError;
use self::report::Report;
use super::options::{ClientOptions, PolicyOptions};
use super::{Error, Exit, files, output};
use crate::admission::Gate;
use crate::admission::manifest::{self, Applier, Document};
use crate::model::facts::NoCluster;

#[derive(clap::Args)]
pub struct Args {
    /// Files, folders (their .yaml, .yml and .json files, at any depth), or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    policy: PolicyOptions,
    /// The same objects as they were, to check the change as an update; may be repeated
    #[arg(long, value_name = "PATH")]
    old: Vec<PathBuf>,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// Show the labels that would be added
    #[arg(long)]
    show_patch: bool,
    /// The user who would apply the objects
    #[arg(long = "as", value_name = "USER", default_value = Applier::UNKNOWN.user)]
    user: String,
    /// Ask a replica's port-forwarded admin port, so that its policy and its cluster decide
    #[arg(long, value_name = "URL", value_parser = remote::url, conflicts_with_all = ["policy", "exposed_node_labels"])]
    server: Option<http::Uri>,
    #[command(flatten)]
    client: ClientOptions,
}

pub async fn run(args: Args) -> Result<Exit, Error> {
    let all_paths = args
        .paths
        .iter()
        .chain(&args.old)
        .chain(&args.policy.policy);
    if all_paths.filter(|path| files::is_stdin(path)).count() > 1 {
        return Err(Error::Usage(
            "standard input can only be read once; give the others as files",
        ));
    }
    let policy = args
        .policy
        .compile(&args.policy.read()?, &args.client.namespace)?;
    policy
        .warnings()
        .iter()
        .for_each(|warning| output::complain("warning", warning));
    let gate = Gate::new(Arc::new(policy), Arc::new(NoCluster));
    let mut remote = args.server.clone().map(Remote::new);
    let applier = Applier {
        user: &args.user,
        ..Applier::UNKNOWN
    };
    let mut report = Report::new(&args, output::stdout());

    let old_inputs: Vec<Input> = inputs::read(&args.old)
        .filter_map(|input| report.opened(input))
        .collect();
    let mut old_objects = OldObjects::default();
    for input in &old_inputs {
        for document in manifest::read(&input.source) {
            match document.screened(&gate.policy) {
                Document::Object(manifest) => old_objects.add(*manifest),
                Document::Unreadable(error) => report.unreadable(input, &error)?,
                Document::Other => {}
            }
        }
    }

    for input in inputs::read(&args.paths) {
        let Some(input) = report.opened(input) else {
            continue;
        };
        for document in manifest::read(&input.source) {
            match document.screened(&gate.policy) {
                Document::Object(manifest) => {
                    let old = old_objects.find(&manifest);
                    let assessment = match &mut remote {
                        Some(remote) => remote.assess(&manifest, old, &args.user).await?,
                        None => gate.assess(&manifest, old, applier, Instant::now()).await,
                    };
                    if remote.is_none() && gate.policy.exempts_namespace(manifest.namespace()) {
                        report.exempt();
                    }
                    report.object(&input, &manifest, assessment, old.is_some())?;
                }
                Document::Unreadable(error) => report.unreadable(&input, &error)?,
                Document::Other => report.passed_over(),
            }
        }
    }
    Ok(report.finish()?)
}
