//! Prints what `check` finds, as it goes, in the format that was asked for.

use std::fmt::Display;
use std::io::{self, Write};

use annotate_snippets::Level;
use serde::Serialize;
use serde_json::{Value, json};

use super::annotations::{Annotation, GithubLog, SarifLog};
use super::inputs::Input;
use super::old::NotCompared;
use super::snippet::{self, Message};
use super::summary::Summary;
use super::{Args, Format};
use crate::commands::Exit;
use crate::commands::output::{self, BOLD, DIM, GREEN, JsonFindings};
use crate::files::FileError;
use crate::manifest::{Assessment, Manifest, Position, ReadError, Span};
use crate::object::field::FieldPath;
use crate::rules::finding::{Finding, Severity};
use crate::text::{clipped, printable};

/// The most errors in the inputs that are listed. The summary counts all.
const MOST_ERRORS: usize = 1000;

#[derive(Serialize)]
struct Where<'a> {
    file: &'a str,
    #[serde(flatten)]
    position: Position,
}

pub struct Printer<'a, W> {
    args: &'a Args,
    out: W,
    summary: Summary,
    json: JsonFindings,
    errors: Vec<Value>,
    /// Each is kept as JSON text, which takes a fraction of the memory.
    patches: Vec<String>,
    github: GithubLog,
    sarif: SarifLog,
    /// The errors that have no position.
    failures: Vec<String>,
}

impl<'a, W: Write> Printer<'a, W> {
    pub fn new(args: &'a Args, out: W) -> Self {
        let mut summary = Summary::default();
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
            failures: Vec::new(),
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
        self.error(
            input,
            &error.span,
            "unreadable",
            &error.fault,
            !error.is_sensitive,
        )
    }

    pub fn not_compared(
        &mut self,
        input: &Input,
        manifest: &Manifest,
        error: &NotCompared,
    ) -> io::Result<()> {
        self.summary.not_compared += 1;
        let span = manifest
            .node
            .locate(&FieldPath::new("metadata.name"), false);
        let error = format!("{}: {}", title(manifest), printable(&error.to_string()));
        self.error(
            input,
            &span,
            "not-compared",
            &error,
            manifest.kind != "Secret",
        )
    }

    fn error(
        &mut self,
        input: &Input,
        span: &Span,
        rule: &str,
        error: &dyn Display,
        shows_source: bool,
    ) -> io::Result<()> {
        self.summary.tally.unreadable += 1;
        if self.summary.tally.unreadable > MOST_ERRORS {
            return Ok(());
        }
        let (title, Position { line, column }) =
            (error.to_string(), input.source.position(span.start));
        if let Format::Sarif | Format::Github = self.args.client.output {
            return self.annotate(Annotation::new(input, span, Severity::Error, rule, title));
        }
        self.errors
            .push(json!({"file": input.name, "line": line, "column": column, "message": title}));
        let message = Message {
            level: Level::ERROR,
            rule: None,
            title: &title,
            span: span.clone(),
            shows_source,
            footers: &[],
        };
        self.out.flush()?;
        writeln!(anstream::stderr(), "{}\n", snippet::render(input, message))
    }

    pub fn object(
        &mut self,
        input: &Input,
        manifest: &Manifest,
        assessment: Assessment,
        is_paired: bool,
    ) -> io::Result<()> {
        self.summary.count(manifest, assessment.reach);
        self.summary.paired = self
            .summary
            .paired
            .map(|count| count + usize::from(is_paired));
        let mut located = Vec::from_iter(
            assessment
                .findings
                .iter()
                .map(|finding| (manifest.locate(finding), finding)),
        );
        located.sort_by_key(|(span, _)| span.start);
        for (span, finding) in located {
            self.summary.tally.count(finding);
            self.finding(input, manifest, span, finding)?;
        }
        if self.args.show_patch && !(assessment.patch.is_empty() && assessment.notes.is_empty()) {
            self.patch(input, manifest, &assessment)?;
        }
        Ok(())
    }

    fn finding(
        &mut self,
        input: &Input,
        manifest: &Manifest,
        span: Span,
        finding: &Finding,
    ) -> io::Result<()> {
        let field = format!("{}: {}", title(manifest), printable(finding.field.as_str()));
        match self.args.client.output {
            Format::Json => {
                let (file, position) = (&input.name, input.source.position(span.start));
                self.json
                    .write(&mut self.out, Where { file, position }, finding)
            }
            Format::Sarif | Format::Github => {
                let message = format!("{} ({field})", finding.message());
                self.annotate(Annotation::new(
                    input,
                    &span,
                    finding.severity,
                    &finding.rule,
                    message,
                ))
            }
            Format::Text => {
                let message = Message {
                    level: if finding.is_error() {
                        Level::ERROR
                    } else {
                        Level::WARNING
                    },
                    rule: Some(&finding.rule),
                    title: &finding.problem,
                    span,
                    shows_source: manifest.kind != "Secret",
                    footers: &[(Level::NOTE, &field), (Level::HELP, &finding.fix)],
                };
                writeln!(self.out, "{}\n", snippet::render(input, message))
            }
        }
    }

    fn annotate(&mut self, annotation: Annotation) -> io::Result<()> {
        match self.args.client.output {
            Format::Github => self.github.write(&mut self.out, &annotation),
            _ => self.sarif.write(&mut self.out, &annotation),
        }
    }

    fn patch(
        &mut self,
        input: &Input,
        manifest: &Manifest,
        assessment: &Assessment,
    ) -> io::Result<()> {
        let (file, position) = (&input.name, input.source.position(manifest.node.span.start));
        if self.args.client.output == Format::Json {
            self.patches.push(json!({
                "file": file, "line": position.line,
                "kind": manifest.kind, "namespace": manifest.namespace(), "name": manifest.name(),
                "patch": assessment.patch, "notes": assessment.notes,
            }).to_string());
            return Ok(());
        }
        writeln!(
            self.out,
            "{BOLD}{}{BOLD:#} ({}:{}) would get:",
            title(manifest),
            printable(file),
            position.line
        )?;
        for (key, value) in assessment.patch.iter().flat_map(|add| add.pairs()) {
            writeln!(
                self.out,
                "  {GREEN}+{GREEN:#} {}: {}",
                printable(&key),
                printable(value)
            )?;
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
        let (line, notes) = (
            self.summary.line(strict),
            Vec::from_iter(notes.chain(self.summary.note()).chain(unlisted)),
        );
        if self.summary.tally.objects == 0 && self.summary.tally.unreadable == 0 {
            self.fail(&"no Kubernetes object was found, so nothing was checked");
        }
        self.out.flush()?;
        if format != Format::Github {
            notes.iter().for_each(|note| output::complain("note", note));
        }
        match format {
            Format::Text => writeln!(self.out, "{line}")?,
            Format::Json => {
                let more = [
                    ("errors", Value::from(self.errors).to_string()),
                    ("patches", format!("[{}]", self.patches.join(","))),
                ];
                self.json.finish(
                    &mut self.out,
                    &more[..if self.args.show_patch { 2 } else { 1 }],
                )?;
            }
            Format::Sarif => self.sarif.finish(&mut self.out, &self.failures, &notes)?,
            Format::Github => {
                self.github.finish(&mut self.out, &self.failures, &notes)?;
                writeln!(self.out, "{line}")?;
            }
        }
        self.out.flush()?;
        Ok(self.summary.tally.exit(strict))
    }

    pub fn fail(&mut self, error: &dyn Display) {
        self.summary.tally.unreadable += 1;
        self.errors.push(json!({"message": error.to_string()}));
        self.failures.push(error.to_string());
        if self.args.client.output != Format::Github {
            output::complain("error", error);
        }
    }
}

fn title(manifest: &Manifest) -> String {
    format!(
        "{} {}",
        clipped(&manifest.kind, 63),
        clipped(manifest.name(), 253)
    )
}
