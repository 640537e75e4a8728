//! Prints what `check` finds, as it goes, in the format that was asked for.

use std::fmt::Display;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::{Value, json};

use super::annotations::{Annotation, GithubLog, SarifLog, Unplaced};
use super::inputs::Input;
use super::old::NotCompared;
use super::snippet;
use super::summary::CheckSummary;
use super::{Args, CheckFormat};
use crate::commands::Exit;
use crate::commands::output::{self, BOLD, DIM, GREEN, JsonFindings, Tally};
use crate::files::FileError;
use crate::manifest::{Assessment, Manifest, Position, ReadError};
use crate::object::field::FieldPath;
use crate::rules::finding::{Finding, Severity};
use crate::text::{clipped, printable};

/// The most errors in the inputs that are listed. The summary counts all.
const MOST_ERRORS: usize = 1000;

#[derive(Serialize)]
struct FilePosition<'a> {
    file: &'a str,
    #[serde(flatten)]
    position: Position,
}

pub struct Printer<'a, W> {
    args: &'a Args,
    out: W,
    summary: CheckSummary,
    json: JsonFindings,
    errors: Vec<Value>,
    /// Each patch is kept as JSON text, which takes a fraction of the memory.
    patches: Vec<String>,
    github: GithubLog,
    sarif: SarifLog,
    unplaced: Unplaced,
}

impl<'a, W: Write> Printer<'a, W> {
    pub fn new(args: &'a Args, out: W) -> Self {
        let mut summary = CheckSummary::default();
        summary.paired = (!args.old.is_empty()).then_some(0);
        Self {
            args,
            out,
            summary,
            json: JsonFindings::default(),
            errors: Vec::new(),
            patches: Vec::new(),
            github: GithubLog::default(),
            sarif: SarifLog::default(),
            unplaced: Unplaced::default(),
        }
    }

    pub fn opened(&mut self, input: Result<Input, FileError>) -> Option<Input> {
        input.map_err(|error| self.fail(&error)).ok()
    }

    pub fn passed_over(&mut self) {
        self.summary.other_documents += 1;
    }

    pub fn unreadable(&mut self, input: &Input, error: &ReadError) -> io::Result<()> {
        self.summary.repeated_keys += usize::from(error.is_a_repeated_key());
        let annotation = Annotation {
            input,
            span: error.span.clone(),
            severity: Severity::Error,
            rule: "unreadable",
            message: &error.fault.to_string(),
        };
        self.error(&annotation, !error.is_sensitive)
    }

    pub fn not_compared(
        &mut self,
        input: &Input,
        manifest: &Manifest,
        error: &NotCompared,
    ) -> io::Result<()> {
        self.summary.not_compared += 1;
        let name = FieldPath::new("metadata.name");
        let annotation = Annotation {
            input,
            span: manifest.node.locate(&name, false),
            severity: Severity::Error,
            rule: "not-compared",
            message: &format!("{}: {}", title(manifest), printable(&error.to_string())),
        };
        self.error(&annotation, manifest.kind != "Secret")
    }

    fn error(&mut self, error: &Annotation, shows_source: bool) -> io::Result<()> {
        self.summary.tally.unreadable += 1;
        if self.summary.tally.unreadable > MOST_ERRORS {
            return Ok(());
        } else if let CheckFormat::Sarif | CheckFormat::Github = self.args.client.output {
            return self.annotate(error);
        }
        let Position { line, column } = error.input.source.position(error.span.start);
        let entry = json!({"file": error.input.name, "line": line, "column": column, "message": error.message});
        self.errors.push(entry);
        self.out.flush()?;
        let text = snippet::render(error, shows_source, None);
        writeln!(anstream::stderr(), "{text}\n")
    }

    pub fn object(
        &mut self,
        input: &Input,
        manifest: &Manifest,
        mut assessment: Assessment,
        is_paired: bool,
    ) -> io::Result<()> {
        self.summary.count(manifest, assessment.reach, is_paired);
        self.findings(input, manifest, std::mem::take(&mut assessment.findings))?;
        if self.args.show_patch && !(assessment.patch.is_empty() && assessment.notes.is_empty()) {
            self.patch(input, manifest, &assessment)?;
        }
        Ok(())
    }

    pub fn findings(
        &mut self,
        input: &Input,
        manifest: &Manifest,
        mut findings: Vec<Finding>,
    ) -> io::Result<()> {
        findings.sort_by_cached_key(|finding| manifest.locate(finding).start);
        for finding in &mut findings {
            self.accept(finding);
            self.summary.tally.count(finding);
            self.finding(input, manifest, finding)?;
        }
        Ok(())
    }

    /// Counts the files and documents that could not be read.
    pub fn unread(&self) -> usize {
        self.summary.unread()
    }

    fn accept(&self, finding: &mut Finding) {
        finding.accept_with(self.args.accept.iter().map(String::as_str));
        if let Some(code) = finding.accept.as_ref().filter(|_| finding.is_error()) {
            finding.fix += &format!(
                "; `--accept {}` lets this check alone pass",
                printable(code)
            );
        }
    }

    fn finding(&mut self, input: &Input, manifest: &Manifest, finding: &Finding) -> io::Result<()> {
        let field = format!("{}: {}", title(manifest), printable(finding.field.as_str()));
        let annotation = Annotation {
            input,
            span: manifest.locate(finding),
            severity: finding.severity,
            rule: &finding.rule,
            message: &finding.problem,
        };
        match self.args.client.output {
            CheckFormat::Json => {
                let (file, position) = (&input.name, input.source.position(annotation.span.start));
                self.json
                    .write(&mut self.out, FilePosition { file, position }, finding)
            }
            CheckFormat::Sarif | CheckFormat::Github => self.annotate(&Annotation {
                message: &format!("{} ({field})", finding.message()),
                ..annotation
            }),
            CheckFormat::Text => {
                let shows_source = manifest.kind != "Secret";
                let text = snippet::render(&annotation, shows_source, Some([&field, &finding.fix]));
                writeln!(self.out, "{text}\n")
            }
        }
    }

    fn annotate(&mut self, annotation: &Annotation) -> io::Result<()> {
        match self.args.client.output {
            CheckFormat::Github => self.github.write(&mut self.out, annotation),
            _ => self.sarif.write(&mut self.out, annotation),
        }
    }

    fn patch(
        &mut self,
        input: &Input,
        manifest: &Manifest,
        assessment: &Assessment,
    ) -> io::Result<()> {
        let (file, position) = (&input.name, input.source.position(manifest.node.span.start));
        if self.args.client.output == CheckFormat::Json {
            self.patches.push(json!({
                "file": file, "line": position.line,
                "kind": manifest.kind, "namespace": manifest.namespace(), "name": manifest.name(),
                "patch": assessment.patch, "notes": assessment.notes,
            }).to_string());
            return Ok(());
        }
        let (title, file, line) = (title(manifest), printable(file), position.line);
        writeln!(self.out, "{BOLD}{title}{BOLD:#} ({file}:{line}) would get:")?;
        for (key, value) in assessment.patch.iter().flat_map(|add| add.pairs()) {
            let (key, value) = (printable(&key), printable(value));
            writeln!(self.out, "  {GREEN}+{GREEN:#} {key}: {value}")?;
        }
        for note in &assessment.notes {
            writeln!(self.out, "  {DIM}{}{DIM:#}", printable(note))?;
        }
        writeln!(self.out)
    }

    /// `notes` say what was passed over.
    pub fn finish(mut self, notes: impl Iterator<Item = String>) -> io::Result<Exit> {
        let (strict, format) = (self.args.strict, self.args.client.output);
        let unlisted = (self.summary.tally.unreadable > MOST_ERRORS)
            .then(|| format!("only the first {MOST_ERRORS} errors in the inputs are listed"));
        let line = self.summary.line(strict);
        self.unplaced.notes = notes.chain(self.summary.note()).chain(unlisted).collect();
        if self.summary.tally == Tally::default() {
            self.fail(&"no Kubernetes object was found, so nothing was checked");
        }
        self.out.flush()?;
        if format != CheckFormat::Github {
            (self.unplaced.notes.iter()).for_each(|note| output::complain("note", note));
        }
        match format {
            CheckFormat::Text => writeln!(self.out, "{line}")?,
            CheckFormat::Json => {
                let mut more = vec![("errors", Value::from(self.errors).to_string())];
                if self.args.show_patch {
                    more.push(("patches", format!("[{}]", self.patches.join(","))));
                }
                self.json.finish(&mut self.out, &more)?;
            }
            CheckFormat::Sarif => self.sarif.finish(&mut self.out, self.unplaced)?,
            CheckFormat::Github => {
                self.github.finish(&mut self.out, self.unplaced)?;
                writeln!(self.out, "{line}")?;
            }
        }
        self.out.flush()?;
        Ok(self.summary.tally.exit(strict))
    }

    pub fn fail(&mut self, error: &dyn Display) {
        self.summary.tally.unreadable += 1;
        self.errors.push(json!({"message": error.to_string()}));
        self.unplaced.errors.push(error.to_string());
        if self.args.client.output != CheckFormat::Github {
            output::complain("error", error);
        }
    }
}

fn title(manifest: &Manifest) -> String {
    let (kind, name) = (clipped(&manifest.kind, 63), clipped(manifest.name(), 253));
    format!("{kind} {name}")
}
