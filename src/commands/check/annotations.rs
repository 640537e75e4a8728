//! Findings as code review tools take them: SARIF, and GitHub's workflow commands.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::inputs::Input;
use super::tracked::repository_of;
use crate::commands::output::severity_name;
use crate::manifest::{Position, Span};
use crate::rules::finding::Severity;
use crate::text::printable;

const IN_A_URI: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

const MOST_HELD_WARNINGS: usize = 10_000;

/// A finding, or an error in an input, with its place.
pub struct Annotation<'a> {
    pub input: &'a Input,
    pub span: Span,
    pub severity: Severity,
    pub rule: &'a str,
    pub message: &'a str,
}

impl Annotation<'_> {
    /// Returns the line, and the columns at which the span starts and ends on it.
    fn region(&self) -> (usize, usize, usize) {
        let (source, span) = (&self.input.source, &self.span);
        let Position { line, column } = source.position(span.start);
        let end = source.line_up_to(span.clone()).end.max(span.start);
        (line, column, source.position(end).column)
    }

    fn for_github(&self) -> String {
        let ((line, start, end), level) = (self.region(), severity_name(self.severity));
        let title = format!("title=doorward {}", property(self.rule));
        let Some(file) = self.input.path() else {
            let message = format!("line {line} of standard input: {}", self.message);
            return github_command(&format!("{level} {title}"), &message);
        };
        let file = property(&from_the_root(file));
        let place = format!("file={file},line={line},col={start},endColumn={end}");
        github_command(&format!("{level} {place},{title}"), self.message)
    }

    fn for_sarif(&self) -> Value {
        let file = self.input.path().map_or("stdin".to_owned(), from_the_root);
        let scheme = if file.starts_with('/') { "file://" } else { "" };
        let uri = format!("{scheme}{}", utf8_percent_encode(&file, IN_A_URI));
        let (line, start, end) = self.region();
        let region = json!({"startLine": line, "startColumn": start, "endColumn": end});
        json!({
            "ruleId": self.rule, "level": self.severity, "message": sarif_message(self.message),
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

/// The errors and the notes that have no place in a file.
#[derive(Default)]
pub struct Unplaced {
    pub errors: Vec<String>,
    pub notes: Vec<String>,
}

/// Writes errors as they come and warnings at the end, since GitHub shows only the first few.
#[derive(Default)]
pub struct GithubLog {
    warnings: Vec<String>,
    has_more_warnings: bool,
}

impl GithubLog {
    pub fn write(&mut self, out: &mut impl Write, annotation: &Annotation) -> io::Result<()> {
        match annotation.severity {
            Severity::Error => writeln!(out, "{}", annotation.for_github())?,
            _ if self.warnings.len() == MOST_HELD_WARNINGS => self.has_more_warnings = true,
            _ => self.warnings.push(annotation.for_github()),
        }
        Ok(())
    }

    pub fn finish(self, out: &mut impl Write, mut rest: Unplaced) -> io::Result<()> {
        if self.has_more_warnings {
            let limit = format!("only the first {MOST_HELD_WARNINGS} warnings are listed");
            rest.notes.push(format!("{limit}; --output json has all"));
        }
        let line = |level, text: &str| github_command(&format!("{level} title=doorward"), text);
        let errors = rest.errors.iter().map(|text| line("error", text));
        let notices = rest.notes.iter().map(|text| line("notice", text));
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
        let before = self.opening().unwrap_or(",");
        self.rules.insert(annotation.rule.to_owned());
        write!(out, "{before}\n{}", annotation.for_sarif())
    }

    pub fn finish(self, out: &mut impl Write, rest: Unplaced) -> io::Result<()> {
        let rule = |id| json!({"id": id, "shortDescription": {"text": format!("doorward {id}")}});
        let rules = Vec::from_iter(self.rules.iter().map(rule));
        let notification = |level, text| json!({"level": level, "message": sarif_message(text)});
        let errors = rest.errors.iter().map(|text| notification("error", text));
        let notifications = errors.chain(rest.notes.iter().map(|text| notification("note", text)));
        let tool = json!({"driver": {"name": "doorward", "version": env!("CARGO_PKG_VERSION"), "rules": rules}});
        let invocation = json!({"executionSuccessful": rest.errors.is_empty(), "toolExecutionNotifications": Vec::from_iter(notifications)});
        let before = self.opening().unwrap_or_default();
        writeln!(
            out,
            "{before}\n],\n\"tool\":{tool},\n\"invocations\":[{invocation}]}}]}}"
        )
    }

    /// Returns the start of the log, unless a result has been written already.
    fn opening(&self) -> Option<&'static str> {
        self.rules.is_empty().then_some(Self::OPENING)
    }
}
