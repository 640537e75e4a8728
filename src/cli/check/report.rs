//! Prints what `check` finds, as it goes, and keeps the count.

use std::io::{self, Write};

use annotate_snippets::Level;
use serde::Serialize;
use serde_json::{Value, json};

use super::Args;
use super::inputs::Input;
use super::snippet::{self, Message};
use crate::cli::Exit;
use crate::cli::options::Format;
use crate::cli::output::{self, BOLD, DIM, GREEN, JsonFindings, Tally};
use crate::files::FileError;
use crate::manifest::{Assessment, Manifest, Position, ReadError};
use crate::text::{clipped, counted, printable};

#[derive(Serialize)]
struct Where<'a> {
    file: &'a str,
    #[serde(flatten)]
    position: Position,
}

pub struct Printer<'a, W> {
    args: &'a Args,
    out: W,
    json: Option<JsonFindings>,
    errors: Vec<Value>,
    patches: Vec<Value>,
    tally: Tally,
    passed_over: usize,
    paired: usize,
    exempt: usize,
}

impl<'a, W: Write> Printer<'a, W> {
    pub fn new(args: &'a Args, out: W) -> Self {
        Self {
            args,
            out,
            json: (args.client.output == Format::Json).then(JsonFindings::default),
            errors: Vec::new(),
            patches: Vec::new(),
            tally: Tally::default(),
            passed_over: 0,
            paired: 0,
            exempt: 0,
        }
    }

    pub fn opened(&mut self, input: Result<Input, FileError>) -> Option<Input> {
        input.map_err(|error| self.fail(&error)).ok()
    }

    pub fn passed_over(&mut self) {
        self.passed_over += 1;
    }

    /// Counted, since such an object passes whatever it holds.
    pub fn exempt(&mut self) {
        self.exempt += 1;
    }

    pub fn unreadable(&mut self, input: &Input, error: &ReadError) -> io::Result<()> {
        let (title, Position { line, column }) = (
            error.fault.to_string(),
            input.source.position(error.span.start),
        );
        self.tally.unreadable += 1;
        self.errors
            .push(json!({"file": input.name, "line": line, "column": column, "message": title}));
        let message = Message {
            level: Level::ERROR,
            rule: None,
            title: &title,
            span: error.span.clone(),
            shows_source: !error.is_sensitive,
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
        self.tally.objects += 1;
        self.paired += usize::from(is_paired);
        let at = |offset| Where {
            file: &input.name,
            position: input.source.position(offset),
        };
        let mut located: Vec<_> = assessment
            .findings
            .iter()
            .map(|finding| (manifest.locate(finding), finding))
            .collect();
        located.sort_by_key(|(span, _)| span.start);
        for (span, finding) in located {
            self.tally.count(finding);
            if let Some(json) = &mut self.json {
                json.write(&mut self.out, at(span.start), finding)?;
                continue;
            }
            let field = format!("{}: {}", title(manifest), printable(finding.field.as_str()));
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
            writeln!(self.out, "{}\n", snippet::render(input, message))?;
        }

        if self.args.show_patch && !(assessment.patch.is_empty() && assessment.notes.is_empty()) {
            self.patch(input, manifest, &assessment)?;
        }
        Ok(())
    }

    fn patch(
        &mut self,
        input: &Input,
        manifest: &Manifest,
        assessment: &Assessment,
    ) -> io::Result<()> {
        let (file, position) = (&input.name, input.source.position(manifest.node.span.start));
        if self.json.is_some() {
            self.patches.push(json!({
                "file": file, "line": position.line,
                "kind": manifest.kind, "namespace": manifest.namespace(), "name": manifest.name(),
                "patch": assessment.patch, "notes": assessment.notes,
            }));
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

    pub fn finish(mut self) -> io::Result<Exit> {
        let unreadable = self.tally.unreadable;
        if self.tally.objects == 0 && unreadable == 0 {
            self.fail(&"no Kubernetes object was found, so nothing was checked");
        }
        if let Some(json) = self.json {
            let more = [
                ("errors", self.errors.into()),
                ("patches", self.patches.into()),
            ];
            json.finish(
                &mut self.out,
                &more[..if self.args.show_patch { 2 } else { 1 }],
            )?;
        } else {
            let remarks = [
                (
                    !self.args.old.is_empty(),
                    format!("; {} compared with --old", self.paired),
                ),
                (
                    self.passed_over > 0,
                    format!(
                        "; {} passed over",
                        counted(self.passed_over, "other document")
                    ),
                ),
                (
                    self.exempt > 0,
                    format!("; {} in an exempt namespace", self.exempt),
                ),
                (unreadable > 0, format!("; {unreadable} could not be read")),
            ];
            let remarks: String = remarks
                .into_iter()
                .filter_map(|(applies, text)| applies.then_some(text))
                .collect();
            writeln!(
                self.out,
                "{}{remarks}",
                self.tally.summary(self.args.strict)
            )?;
        }
        self.out.flush()?;
        Ok(self.tally.exit(self.args.strict))
    }

    fn fail(&mut self, error: &dyn std::fmt::Display) {
        self.tally.unreadable += 1;
        self.errors.push(json!({"message": error.to_string()}));
        output::complain("error", error);
    }
}

fn title(manifest: &Manifest) -> String {
    format!(
        "{} {}",
        clipped(&manifest.kind, 63),
        clipped(manifest.name(), 253)
    )
}
