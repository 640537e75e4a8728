//! Findings as code review tools take them: SARIF, and GitHub's workflow commands.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::inputs::Input;
use super::tracked::repository_of;
use crate::manifest::{Position, Span};
use crate::rules::finding::Severity;
use crate::text::printable;

const IN_A_URI: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

const MOST_HELD_WARNINGS: usize = 10_000;

pub struct Annotation {
    severity: Severity,
    rule: String,
    message: String,
    /// None for standard input.
    file: Option<String>,
    start: Position,
    end: Position,
}

impl Annotation {
    pub fn new(
        input: &Input,
        span: &Span,
        severity: Severity,
        rule: &str,
        message: String,
    ) -> Self {
        let start = input.source.position(span.start);
        let end = input.source.line_up_to(span.clone()).end.max(span.start);
        Self {
            severity,
            rule: rule.to_owned(),
            message,
            file: input.path().map(from_the_root),
            start,
            end: input.source.position(end),
        }
    }

    fn for_github(&self) -> String {
        let Position { line, column } = self.start;
        let level = if self.severity == Severity::Error {
            "error"
        } else {
            "warning"
        };
        let title = format!("title=doorward {}", property(&self.rule));
        match &self.file {
            Some(file) => {
                let place = format!(
                    "file={},line={line},col={column},endColumn={}",
                    property(file),
                    self.end.column
                );
                github_command(&format!("{level} {place},{title}"), &self.message)
            }
            None => github_command(
                &format!("{level} {title}"),
                &format!("line {line} of standard input: {}", self.message),
            ),
        }
    }

    fn for_sarif(&self) -> Value {
        let file = self.file.as_deref().unwrap_or("stdin");
        let uri = format!(
            "{}{}",
            if file.starts_with('/') { "file://" } else { "" },
            utf8_percent_encode(file, IN_A_URI)
        );
        let region = json!({"startLine": self.start.line, "startColumn": self.start.column, "endColumn": self.end.column});
        json!({
            "ruleId": self.rule, "level": self.severity, "message": sarif_message(&self.message),
            "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}],
        })
    }
}

/// Both tools go by the path in the repository, wherever the command ran.
fn from_the_root(file: &Path) -> String {
    let here = Path::new(".");
    // A submodule is a repository too, so that of the working folder comes first.
    let roots = [
        repository_of(here),
        repository_of(file),
        here.canonicalize().ok(),
    ];
    let whole = file.canonicalize().unwrap_or_else(|_| file.to_owned());
    let inside = roots
        .iter()
        .flatten()
        .find_map(|root| whole.strip_prefix(root).ok());
    inside.unwrap_or(&whole).to_string_lossy().into_owned()
}

fn github_command(command: &str, message: &str) -> String {
    format!("::{command}::{}", printable(message).replace('%', "%25"))
}

fn property(text: &str) -> String {
    printable(text)
        .replace('%', "%25")
        .replace(':', "%3A")
        .replace(',', "%2C")
}

/// In SARIF, `[a](b)` is a link and `{0}` is a placeholder.
fn sarif_message(text: &str) -> Value {
    json!({"text": text.replace("](", "\\](").replace('{', "{{").replace('}', "}}")})
}

/// Writes errors as they come and warnings at the end, since GitHub shows only the first few.
#[derive(Default)]
pub struct GithubLog {
    warnings: Vec<String>,
    unlisted_warnings: usize,
}

impl GithubLog {
    pub fn write(&mut self, out: &mut impl Write, annotation: &Annotation) -> io::Result<()> {
        match annotation.severity {
            Severity::Error => writeln!(out, "{}", annotation.for_github())?,
            _ if self.warnings.len() == MOST_HELD_WARNINGS => self.unlisted_warnings += 1,
            _ => self.warnings.push(annotation.for_github()),
        }
        Ok(())
    }

    /// `failures` and `notes` have no place in a file.
    pub fn finish(
        self,
        out: &mut impl Write,
        failures: &[String],
        notes: &[String],
    ) -> io::Result<()> {
        let unlisted = (self.unlisted_warnings > 0).then(|| {
            format!(
                "only the first {MOST_HELD_WARNINGS} warnings are listed; --output json has all"
            )
        });
        let errors = failures
            .iter()
            .map(|text| github_command("error title=doorward", text));
        let notices = notes
            .iter()
            .chain(&unlisted)
            .map(|text| github_command("notice title=doorward", text));
        let mut lines = errors.chain(self.warnings).chain(notices);
        lines.try_for_each(|line| writeln!(out, "{line}"))
    }
}

/// Writes results as they come, and the rest of the run after them.
#[derive(Default)]
pub struct SarifLog {
    /// The rules of the results so far.
    rules: BTreeSet<String>,
}

impl SarifLog {
    const OPENING: &str = r#"{"$schema":"https://json.schemastore.org/sarif-2.1.0.json","version":"2.1.0","runs":[{"columnKind":"unicodeCodePoints","results":["#;

    pub fn write(&mut self, out: &mut impl Write, annotation: &Annotation) -> io::Result<()> {
        let before = if self.rules.is_empty() {
            Self::OPENING
        } else {
            ","
        };
        self.rules.insert(annotation.rule.clone());
        write!(out, "{before}\n{}", annotation.for_sarif())
    }

    /// `failures` and `notes` have no place in a file.
    pub fn finish(
        self,
        out: &mut impl Write,
        failures: &[String],
        notes: &[String],
    ) -> io::Result<()> {
        let before = if self.rules.is_empty() {
            Self::OPENING
        } else {
            ""
        };
        let rule = |id| json!({"id": id, "shortDescription": {"text": format!("doorward {id}")}});
        let rules = Vec::from_iter(self.rules.iter().map(rule));
        let errors = failures.iter().map(|text| ("error", text));
        let notifications = errors
            .chain(notes.iter().map(|text| ("note", text)))
            .map(|(level, text)| json!({"level": level, "message": sarif_message(text)}));
        let tool = json!({"driver": {"name": "doorward", "version": env!("CARGO_PKG_VERSION"), "rules": rules}});
        let invocation = json!({"executionSuccessful": failures.is_empty(), "toolExecutionNotifications": Vec::from_iter(notifications)});
        writeln!(
            out,
            "{before}\n],\n\"tool\":{tool},\n\"invocations\":[{invocation}]}}]}}"
        )
    }
}
