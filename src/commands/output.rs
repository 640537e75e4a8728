//! What the client commands print. Colour reaches only a terminal, and `NO_COLOR` turns it off.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::ops::Range;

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
pub fn complain(level: &str, message: &dyn Display) {
    let style = if level == "error" { RED } else { YELLOW };
    // With standard error closed, there is nobody left to tell.
    let _ = writeln!(
        anstream::stderr(),
        "{style}{level}{style:#}: {}",
        printable(&message.to_string())
    );
}

pub fn print_json(value: &impl Serialize) -> Result<(), Error> {
    let mut out = stdout();
    serde_json::to_writer_pretty(&mut out, value).map_err(io::Error::from)?;
    writeln!(out)?;
    Ok(out.flush()?)
}

/// Writes `{"findings": [...]}` one finding at a time, so that memory stays flat.
#[derive(Default)]
pub struct JsonFindings {
    is_open: bool,
}

#[derive(Serialize)]
struct Row<'a, P> {
    #[serde(flatten)]
    place: P,
    severity: Severity,
    rule: &'a str,
    field: &'a str,
    message: String,
}

impl JsonFindings {
    pub fn write(
        &mut self,
        out: &mut impl Write,
        place: impl Serialize,
        finding: &Finding,
    ) -> io::Result<()> {
        let opening = if std::mem::replace(&mut self.is_open, true) {
            ","
        } else {
            "{\"findings\":["
        };
        writeln!(out, "{opening}")?;
        let row = Row {
            place,
            severity: finding.severity,
            rule: &finding.rule,
            field: finding.field.as_str(),
            message: finding.message(),
        };
        Ok(serde_json::to_writer(out, &row)?)
    }

    /// `more` are the object's other fields.
    pub fn finish(
        self,
        out: &mut impl Write,
        more: &[(&str, impl std::fmt::Display)],
    ) -> io::Result<()> {
        write!(
            out,
            "{}]",
            if self.is_open {
                "\n"
            } else {
                "{\"findings\":["
            }
        )?;
        more.iter()
            .try_for_each(|(name, value)| write!(out, ",\n\"{name}\":{value}"))?;
        writeln!(out, "}}")
    }
}

#[derive(Debug, Default)]
pub struct Tally {
    pub objects: usize,
    pub errors: usize,
    pub warnings: usize,
    /// Inputs, or kinds, that could not be read.
    pub unreadable: usize,
}

impl Tally {
    pub fn count(&mut self, finding: &Finding) {
        *if finding.is_error() {
            &mut self.errors
        } else {
            &mut self.warnings
        } += 1;
    }

    pub fn exit(&self, strict: bool) -> Exit {
        match self {
            Self {
                unreadable: 1.., ..
            } => Exit::Failed,
            Self { errors: 1.., .. } => Exit::Found,
            Self { warnings: 1.., .. } if strict => Exit::Found,
            _ => Exit::Clean,
        }
    }

    pub fn summary(&self, strict: bool) -> String {
        let style = if self.exit(strict) == Exit::Clean {
            GREEN
        } else {
            RED
        };
        let (errors, warnings) = (
            counted(self.errors, "error"),
            counted(self.warnings, "warning"),
        );
        format!(
            "{style}{} checked: {errors}, {warnings}{style:#}",
            counted(self.objects, "object")
        )
    }
}

/// For a check that has passed, has failed or was not made.
pub fn mark(ok: Option<bool>) -> String {
    match ok {
        Some(true) => format!("{GREEN}✓{GREEN:#}"),
        Some(false) => format!("{RED}✗{RED:#}"),
        None => format!("{DIM}-{DIM:#}"),
    }
}

pub fn object_name(kind: &str, namespace: &str, name: &str) -> String {
    match namespace {
        "" => format!("{kind} {name}"),
        _ => format!("{kind} {namespace}/{name}"),
    }
}

/// Without borders, as kubectl's. The columns in `numbers` are aligned to the right.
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
