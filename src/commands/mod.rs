//! The command line: one module for each command, which wires the other parts together.

mod audit;
mod check;
mod doctor;
mod error;
mod failure_mode;
mod label;
mod options;
mod output;
mod owners;
#[cfg(test)]
mod reference;
mod resize;
mod restore;
mod rotate;
mod scan;
mod serve;
mod signals;
mod trash;
mod values;

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::error::Error;
use crate::policy::PolicyFile;

/// A Kubernetes admission webhook that guards stateful workloads
#[derive(Parser)]
#[command(name = "doorward", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the webhook server
    #[command(after_help = "Exit status: 0 after a clean stop, 2 for bad configuration.")]
    Serve(Box<serve::Args>),
    /// Apply the server's rules to files, folders or standard input
    #[command(
        after_help = "Exit status: 0 clean, 1 something would be refused, 2 unreadable input."
    )]
    Check(check::Args),
    /// Apply the server's rules to what a cluster holds now
    #[command(
        after_help = "Exit status: 0 clean, 1 something would be refused, 2 something could not be read."
    )]
    Audit(audit::Args),
    /// Give existing objects the ownership labels that new ones get, without restarting a Pod
    #[command(
        after_help = "Exit status: 0 a plan or a finished change, 1 partly done, 2 something could not be read."
    )]
    Label(label::Args),
    /// Say who owns what: the objects, Pods and storage for each value of a label
    #[command(after_help = "Exit status: 0, or 2 if something could not be read.")]
    Owners(owners::Args),
    /// Grow a StatefulSet's volumes and its claim templates, without restarting a Pod
    #[command(
        after_help = "Exit status: 0 a plan or a finished change, 1 refused or partly done, 2 could not look."
    )]
    Resize(resize::Args),
    /// List the volumes of deleted claims, keep them for good, or delete them now
    #[command(
        after_help = "Exit status: 0 a list, a plan or a finished change, 1 refused or partly done, 2 could not look."
    )]
    Trash(trash::Args),
    /// Bring a deleted claim back with its data; works with the server down
    #[command(
        after_help = "Exit status: 0 a plan or a finished change, 1 refused or partly done, 2 could not look."
    )]
    Restore(restore::Args),
    /// Find a broken webhook, name the cause, and give the way out
    #[command(
        after_help = "Exit status: 0 healthy, 1 a fault was found, 2 could not read all, or still starting."
    )]
    Doctor(doctor::Args),
    /// Show or set the fail-open/fail-closed switch; works with the server down
    #[command(after_help = "Exit status: 0, or 2 if the switch could not be read or set.")]
    FailureMode(failure_mode::Args),
    /// Start a CA rotation now, and follow it to its end
    #[command(after_help = "Exit status: 0 once the old CA is gone, else 2.")]
    Rotate(rotate::Args),
    /// Print a shell's completion script
    Completions {
        /// The shell to complete in
        shell: clap_complete::Shell,
    },
    /// Print the policy file's JSON Schema, for editors
    PolicySchema,
}

/// How a command ended, from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Clean = 0,
    Found = 1,
    Failed = 2,
}

/// Runs the command that this process's arguments name, and returns its exit status.
pub fn run() -> ExitCode {
    let exit = Cli::as_invoked().command.run().unwrap_or_else(|error| {
        // Whoever closed the pipe has read enough.
        if !matches!(&error, Error::Output(cause) if cause.kind() == ErrorKind::BrokenPipe) {
            output::complain("error", &error);
        }
        Exit::Failed
    });
    ExitCode::from(exit as u8)
}

impl Cli {
    /// kubectl runs `kubectl-doorward` for `kubectl doorward`.
    fn as_invoked() -> Self {
        let program = PathBuf::from(std::env::args_os().next().unwrap_or_default());
        let command = match program.ends_with("kubectl-doorward") {
            true => Self::command().bin_name("kubectl doorward"),
            false => Self::command(),
        };
        Self::from_arg_matches(&command.get_matches()).unwrap_or_else(|error| error.exit())
    }
}

impl Command {
    fn run(self) -> Result<Exit, Error> {
        let mut runtime = match self {
            Self::Serve(_) => serve::runtime(),
            _ => tokio::runtime::Builder::new_current_thread(),
        };
        let runtime = runtime.enable_all().build().map_err(Error::Runtime)?;
        let exit = runtime.block_on(async {
            match self {
                Self::Serve(args) => serve::run(*args).await,
                Self::Check(args) => check::run(args).await,
                Self::Audit(args) => audit::run(args).await,
                Self::Label(args) => label::run(args).await,
                Self::Owners(args) => owners::run(args).await,
                Self::Resize(args) => resize::run(args).await,
                Self::Trash(args) => trash::run(args).await,
                Self::Restore(args) => restore::run(args).await,
                Self::Doctor(args) => doctor::run(args).await,
                Self::FailureMode(args) => failure_mode::run(args).await,
                Self::Rotate(args) => rotate::run(args).await,
                Self::Completions { shell } => {
                    let mut script = Vec::new();
                    clap_complete::generate(shell, &mut Cli::command(), "doorward", &mut script);
                    std::io::stdout().write_all(&script)?;
                    Ok(Exit::Clean)
                }
                Self::PolicySchema => {
                    output::print_json(&schemars::schema_for!(PolicyFile)).map(|()| Exit::Clean)
                }
            }
        });
        // A name lookup or a credential plugin that hangs must not keep the process alive.
        runtime.shutdown_background();
        exit
    }
}
