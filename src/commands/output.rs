//! What the client commands print. Colour reaches only a terminal, and `NO_COLOR` turns it off.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::time::Instant;

use anstyle::{AnsiColor, Style};
use comfy_table::presets::NOTHING;
use comfy_table::{CellAlignment, Table};
use serde::Serialize;

use super::{Error, Exit};
use crate::rules::finding::{Finding, Severity};
use crate::text::{counted, printable};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GREEN: Style = AnsiColor::Green.on_default().bold();
pub const RED: Style = AnsiColor::Red.on_default().bold();
pub const YELLOW: Style = AnsiColor::Yellow.on_default().bold();

pub fn stdout() -> impl Write {
    BufWriter::new(anstream::stdout().lock())
}

/// `level` is "error", "warning" or "note".
pub fn complain(level: &str, message: impl Display) {
    let style = if level == "error" { RED } else { YELLOW };
    let message = printable(&message.to_string()).into_owned();
    // With standard error closed, there is nobody left to tell.
    let _ = writeln!(anstream::stderr(), "{style}{level}{style:#}: {message}");
}

pub fn warn(message: impl Display) {
    complain("warning", message);
}

pub fn print(text: &str) -> Result<(), Error> {
    let mut out = stdout();
    out.write_all(text.as_bytes())?;
    Ok(out.flush()?)
}

pub fn print_json(value: &impl Serialize) -> Result<(), Error> {
    print(&(serde_json::to_string_pretty(value).map_err(io::Error::from)? + "\n"))
}

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

impl Format {
    pub fn print(self, json: &impl Serialize, text: impl FnOnce() -> String) -> Result<(), Error> {
        match self {
            Self::Text => print(&text()),
            Self::Json => print_json(json),
        }
    }

    /// Beside JSON, progress goes to standard error.
    pub fn print_progress(self, began: Instant, text: &str) -> io::Result<()> {
        let line = format!("{:>4} s  {}", began.elapsed().as_secs(), printable(text));
        match self {
            Self::Text => writeln!(io::stdout(), "{line}"),
            Self::Json => writeln!(io::stderr(), "{line}"),
        }
    }
}

/// How far a command got that shows a plan, and carries it out with `--yes`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PlanState {
    Refused,
    #[default]
    Planned,
    /// The same command does the rest.
    Pending,
    Done,
}

impl PlanState {
    pub fn exit(self) -> Exit {
        match self {
            Self::Planned | Self::Done => Exit::Clean,
            Self::Refused | Self::Pending => Exit::Found,
        }
    }
}

/// Writes `{"findings": [...]}` one finding at a time, so that memory stays flat.
#[derive(Default)]
pub struct JsonFindings {
    is_open: bool,
}

#[derive(Serialize)]
struct JsonFinding<'a, P> {
    #[serde(flatten)]
    place: P,
    severity: Severity,
    rule: &'a str,
    field: &'a str,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    accept: Option<&'a str>,
}

impl JsonFindings {
    const OPENING: &str = "{\"findings\":[";

    pub fn write(
        &mut self,
        out: &mut impl Write,
        place: impl Serialize,
        finding: &Finding,
    ) -> io::Result<()> {
        writeln!(out, "{}", if self.is_open { "," } else { Self::OPENING })?;
        self.is_open = true;
        let finding = JsonFinding {
            place,
            severity: finding.severity,
            rule: &finding.rule,
            field: finding.field.as_str(),
            message: finding.message(),
            accept: finding.accept.as_deref(),
        };
        Ok(serde_json::to_writer(out, &finding)?)
    }

    /// `more` are the object's other fields.
    pub fn finish(self, out: &mut impl Write, more: &[(&str, impl Display)]) -> io::Result<()> {
        write!(out, "{}]", if self.is_open { "\n" } else { Self::OPENING })?;
        for (name, value) in more {
            write!(out, ",\n\"{name}\":{value}")?;
        }
        writeln!(out, "}}")
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Tally {
    pub objects: usize,
    pub errors: usize,
    pub warnings: usize,
    /// These are among the warnings, and fail no strict run.
    pub accepted: usize,
    /// The inputs, or kinds, that could not be read.
    pub unreadable: usize,
}

impl Tally {
    pub fn count(&mut self, finding: &Finding) {
        self.errors += usize::from(finding.is_error());
        self.warnings += usize::from(!finding.is_error());
        self.accepted += usize::from(finding.is_accepted());
    }

    pub fn exit(&self, strict: bool) -> Exit {
        match self.unreadable {
            1.. => Exit::Failed,
            0 if self.errors > 0 || strict && self.warnings > self.accepted => Exit::Found,
            0 => Exit::Clean,
        }
    }

    pub fn summary(&self, strict: bool) -> String {
        let is_clean = self.exit(strict) == Exit::Clean;
        let style = if is_clean { GREEN } else { RED };
        let objects = counted(self.objects, "object");
        let errors = counted(self.errors, "error");
        let warnings = counted(self.warnings, "warning");
        format!("{style}{objects} checked: {errors}, {warnings}{style:#}")
    }
}

pub fn severity_name(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        _ => "warning",
    }
}

/// The mark of a check that has passed, has failed or was not made.
pub fn mark(ok: Option<bool>) -> String {
    match ok {
        Some(true) => format!("{GREEN}✓{GREEN:#}"),
        Some(false) => format!("{RED}✗{RED:#}"),
        None => format!("{DIM}-{DIM:#}"),
    }
}

/// The steps of a plan, one to a line.
pub fn numbered(steps: &[String]) -> String {
    let line = |(number, step): (u32, &String)| format!("{number}. {}\n", printable(step));
    String::from_iter((1..).zip(steps).map(line))
}

/// One line of a checklist whose names are padded to `width`.
pub fn check_line(ok: Option<bool>, name: &str, width: usize, detail: &str) -> String {
    let (name, detail) = (printable(name), printable(detail));
    format!("{} {name:width$}  {detail}\n", mark(ok))
}

pub fn object_name(kind: &str, namespace: &str, name: &str) -> String {
    match namespace {
        "" => format!("{kind} {name}"),
        _ => format!("{kind} {namespace}/{name}"),
    }
}

/// The table has no borders, like kubectl's. The columns in `numbers` are aligned to the right.
pub fn table<const N: usize>(
    header: [&str; N],
    numbers: Range<usize>,
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = Table::new();
    let rows = rows
        .into_iter()
        .map(|row| row.map(|cell| printable(&cell).into_owned()));
    table.load_style(NOTHING).set_header(header).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 3));
        if numbers.contains(&index) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}
