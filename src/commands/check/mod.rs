//! `doorward check`

mod annotations;
mod folders;
mod gone;
mod inputs;
mod old;
mod pairing;
mod remote;
mod renamed;
mod report;
mod snippet;
mod summary;
mod tracked;

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use self::folders::{Exclusion, Skipped, Unwanted};
use self::gone::{Side, Surroundings};
use self::inputs::{Deferred, Input};
use self::old::{NotCompared, OldObjects};
use self::pairing::FilePlace;
use self::remote::Remote;
pub use self::remote::RemoteError;
use self::report::Printer;
use super::options::{ClientOptions, PolicyOptions};
use super::{Error, Exit, output};
use crate::admission::Gate;
use crate::files;
use crate::manifest::{self, Applier, Assessment, Batch, Document, Manifest, Node};
use crate::policy::Policy;
use crate::rules::facts::NoCluster;
use crate::rules::finding::Finding;
use crate::rules::mounts::Mounts;
use crate::rules::{Rule, accept};

#[derive(clap::Args)]
pub struct Args {
    /// Files, folders (their .yaml, .yml and .json files, at any depth), or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// In folders, pass over what has this name or path, such as testdata or 'e2e/**/*.json'; may be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<Exclusion>,
    #[command(flatten)]
    policy: PolicyOptions,
    /// All the objects as they were, to check each change and what disappears; may be repeated
    #[arg(long, value_name = "PATH")]
    old: Vec<PathBuf>,
    /// Let the refusal with this code pass, as a warning; may be repeated
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = accept_code)]
    accept: Vec<String>,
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
    client: ClientOptions<CheckFormat>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum CheckFormat {
    Text,
    Json,
    Sarif,
    Github,
}

fn accept_code(text: &str) -> Result<String, &'static str> {
    match accept::is_code(text.trim()) {
        true => Ok(text.trim().to_owned()),
        false => Err("write the eight letters that a refusal gives as its code"),
    }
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
    if args.show_patch && matches!(args.client.output, CheckFormat::Sarif | CheckFormat::Github) {
        return Err(Error::Usage("--show-patch needs --output text or json"));
    }
    let policy = args
        .policy
        .compiler(args.client.namespace())
        .compile_or_default(&args.policy.read()?)?;
    policy.warnings().iter().for_each(output::warn);
    let gate = Gate::new(Arc::new(policy), Arc::new(NoCluster));

    let unwanted = |what_git_ignores| Unwanted {
        excluded: &args.exclude,
        what_git_ignores,
    };
    let mut passed_over = Skipped::default();
    // The old objects are usually put where git does not look.
    let old_inputs = inputs::read(&args.old, unwanted(false), &mut passed_over);
    passed_over.keep_only_the_excluded();
    let mut checker = Checker {
        gate: &gate,
        remote: args.server.clone().map(Remote::new),
        user: &args.user,
        compares: !args.old.is_empty(),
        old_objects: OldObjects::new(args.server.is_none().then_some(&gate.policy)),
        surroundings: Surroundings::default(),
        renamed: HashMap::new(),
        objects_seen: 0,
        batch: Batch::default(),
        report: Printer::new(&args, output::stdout()),
    };
    let mut old_files = Vec::new();
    for input in old_inputs {
        let (first_id, Some(input)) = (checker.old_objects.count(), checker.report.opened(input))
        else {
            continue;
        };
        if let Err(error) = checker.keep_old(&input)? {
            checker.report.fail(&error);
            return Ok(checker.report.finish(passed_over.notes())?);
        }
        old_files.push((first_id..checker.old_objects.count(), input.defer()));
    }
    let unread_before = checker.report.unread();
    let mut waiting = Vec::new();
    for input in inputs::read(&args.paths, unwanted(true), &mut passed_over) {
        let first_id = checker.objects_seen;
        if let Some(input) = checker.report.opened(input)
            && checker.first_pass(&input).await?
        {
            waiting.push((first_id, input.defer()));
        }
    }
    if !checker.compares {
        passed_over.forget_kustomizations();
    }
    let mut gone = checker.old_objects.pair();
    // An object that could not be read has not disappeared.
    let is_complete = checker.report.unread() == unread_before;
    // A pre-commit hook names only the files that have changed.
    let is_file = |path: &PathBuf| !files::is_stdin(path) && !path.is_dir();
    let is_a_part = args.old.iter().any(|it| it.is_dir()) && args.paths.iter().all(is_file);
    gone.retain(|_| is_complete && !is_a_part);
    checker.renamed = checker.surroundings.renamed(&gone);
    for (first_id, input) in waiting {
        if let Some(input) = checker.report.opened(input.reopen()) {
            checker.second_pass(first_id, &input).await?;
        }
    }
    for (ids, input) in old_files {
        checker.check_gone(ids, input, &gone, &args.paths).await?;
    }
    Ok(checker.report.finish(passed_over.notes())?)
}

fn documents<'a>(input: &'a Input, policy: &Policy) -> impl Iterator<Item = Document<'a>> {
    let is_for_kubernetes = LazyCell::new(|| input.is_for_kubernetes());
    manifest::read(&input.source).map(move |document| match document {
        Document::Unreadable(error) if error.is_of_the_text() && !*is_for_kubernetes => {
            Document::Other
        }
        // Its kustomization may name the target.
        Document::Unreadable(error) if input.found.is_patch && error.lacks_a_field() => {
            Document::Other
        }
        document => document.screened(policy),
    })
}

fn objects<'a>(input: &'a Input, policy: &Policy) -> impl Iterator<Item = Box<Manifest<'a>>> {
    documents(input, policy).filter_map(|document| match document {
        Document::Object(manifest) => Some(manifest),
        _ => None,
    })
}

struct Checker<'a, W> {
    gate: &'a Gate,
    remote: Option<Remote>,
    user: &'a str,
    /// With `--old`, every object waits until all are paired.
    compares: bool,
    old_objects: OldObjects<'a>,
    surroundings: Surroundings,
    /// Each workload that seems to be an old one under another name or kind has the id of that.
    renamed: HashMap<usize, usize>,
    /// The count so far is the id of the next new object.
    objects_seen: usize,
    batch: Batch,
    report: Printer<'a, W>,
}

impl<W: Write> Checker<'_, W> {
    fn keep_old(&mut self, input: &Input) -> io::Result<Result<(), NotCompared>> {
        let place = FilePlace::of(input);
        for document in documents(input, &self.gate.policy).take_while(|_| !input.found.is_patch) {
            match document {
                Document::Object(old) => {
                    self.surroundings.add(
                        &old,
                        Side::Old(self.old_objects.count()),
                        &self.gate.policy,
                    );
                    if let full @ Err(_) = self.old_objects.add_old(input, &place, &old) {
                        return Ok(full);
                    }
                }
                // A change must be able to mend these.
                Document::Unreadable(error)
                    if error.is_a_repeated_key() || error.is_a_misspelt_kind() => {}
                Document::Unreadable(error) => self.report.unreadable(input, &error)?,
                Document::Other => {}
            }
        }
        Ok(Ok(()))
    }

    /// Returns whether an object has to wait for the rest of the batch.
    async fn first_pass(&mut self, input: &Input) -> Result<bool, Error> {
        let (policy, mut has_waiting) = (&self.gate.policy, false);
        let place = (self.compares && !input.found.is_patch).then(|| FilePlace::of(input));
        if self.compares {
            self.surroundings.add_new_file(input);
        }
        for document in documents(input, policy) {
            match document {
                Document::Object(manifest) => {
                    let id = self.objects_seen;
                    self.objects_seen += 1;
                    self.batch.add(&manifest, policy);
                    if let Some(place) = &place {
                        let is_added = !self.old_objects.add_new(id, input, place, &manifest);
                        let side = if is_added {
                            Side::Added(id)
                        } else {
                            Side::Kept
                        };
                        self.surroundings.add(&manifest, side, policy);
                        if is_added {
                            self.batch.add_as_new(&manifest);
                        }
                    }
                    if self.has_to_wait(&manifest) {
                        has_waiting = true;
                    } else {
                        self.check(id, input, &manifest).await?;
                    }
                }
                Document::Unreadable(error) => self.report.unreadable(input, &error)?,
                Document::Other => self.report.passed_over(),
            }
        }
        Ok(has_waiting)
    }

    async fn second_pass(&mut self, first_id: usize, input: &Input) -> Result<(), Error> {
        for (id, manifest) in (first_id..).zip(objects(input, &self.gate.policy)) {
            if self.has_to_wait(&manifest) {
                self.check(id, input, &manifest).await?;
            }
        }
        Ok(())
    }

    /// Judges those objects of one old file, which have the `ids`, that are `gone`.
    async fn check_gone(
        &mut self,
        ids: Range<usize>,
        input: Deferred,
        gone: &BTreeSet<usize>,
        new_paths: &[PathBuf],
    ) -> Result<(), Error> {
        let input = gone
            .range(ids.clone())
            .next()
            .and_then(|_| self.report.opened(input.reopen()));
        let Some(input) = input.filter(|it| !self.surroundings.was_passed_over(it, new_paths))
        else {
            return Ok(());
        };
        for (id, mut manifest) in ids.zip(objects(&input, &self.gate.policy)) {
            if gone.contains(&id) && !self.surroundings.is_namespace_without_data(&manifest) {
                manifest.is_gone = true;
                let mut findings = self.assess(&manifest, None).await?.findings;
                for finding in &mut findings {
                    finding
                        .problem
                        .extend(self.surroundings.likely_new_name(&manifest));
                }
                self.report.findings(&input, &manifest, findings)?;
            }
        }
        Ok(())
    }

    async fn assess(
        &self,
        manifest: &Manifest<'_>,
        old: Option<&Node<'_>>,
    ) -> Result<Assessment, Error> {
        let applier = Applier {
            user: self.user,
            ..Applier::UNKNOWN
        };
        Ok(match &self.remote {
            Some(remote) => remote.assess(manifest, old, self.user).await?,
            None => {
                self.gate
                    .assess(manifest, old, &self.batch, applier, Instant::now())
                    .await
            }
        })
    }

    fn has_to_wait(&self, manifest: &Manifest) -> bool {
        self.compares || Batch::may_hold_owner_of(manifest)
    }

    async fn check(
        &mut self,
        id: usize,
        input: &Input,
        manifest: &Manifest<'_>,
    ) -> Result<(), Error> {
        let old = match self.old_objects.find(id, manifest) {
            Ok(old) => old,
            Err(error) => {
                self.report.not_compared(input, manifest, &error)?;
                None
            }
        };
        let mut assessment = self.assess(manifest, old.as_ref()).await?;
        // It is created, but its folders are judged as if it were an update.
        if let Some(former) = self
            .renamed
            .get(&id)
            .and_then(|it| self.old_objects.get(*it).ok()?)
        {
            let is_of_mounts = |it: &Finding| it.rule == Mounts::default().name();
            let moves = self
                .assess(manifest, Some(&former))
                .await?
                .findings
                .into_iter();
            let moves = Vec::from_iter(
                moves.filter(|it| is_of_mounts(it) && !assessment.findings.contains(it)),
            );
            assessment.findings.extend(moves);
        }
        if self.batch.judges_owner_of(manifest, &self.gate.policy) {
            assessment.findings.clear();
        } else if input.found.is_patch {
            // What it leaves out may be in its base.
            assessment
                .findings
                .retain(|finding| finding.is_error() && manifest.node.sets(&finding.field));
        }
        Ok(self
            .report
            .object(input, manifest, assessment, old.is_some())?)
    }
}
