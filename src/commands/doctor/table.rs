//! The table with which `doctor --all` starts.

use crate::commands::output::{BOLD, mark};
use crate::diagnosis::Examined;
use crate::text::{clipped, grouped, printable};

const COLUMNS: [&str; 7] = [
    "service",
    "endpoints",
    "ca-bundle",
    "tls",
    "service-proxy",
    "calls",
    "scope",
];
/// More entries of one configuration that fare alike are shown once, since they would bury the others.
pub const MOST_ALIKE: usize = 5;

/// A row says this between its title and what it blocks.
#[derive(Clone, PartialEq)]
struct Outcome {
    fails: &'static str,
    marks: String,
    cause: String,
}

impl Outcome {
    /// A check that does not apply has no mark.
    fn of(webhook: &Examined) -> Self {
        let marks = COLUMNS.map(|column| {
            let check = webhook.checks.iter().find(|check| check.name == column);
            check.map_or(" ".to_owned(), |check| mark(check.ok)) + &" ".repeat(column.len() - 1)
        });
        Self {
            fails: if webhook.fails_closed {
                "closed"
            } else {
                "open"
            },
            marks: marks.join("  "),
            cause: webhook.cause.map_or(String::new(), |it| it.to_string()),
        }
    }
}

struct Row {
    title: String,
    outcome: Outcome,
    blocks: String,
}

pub fn side_by_side(webhooks: &[Examined]) -> String {
    let rows = rows(webhooks);
    let titles = rows.iter().map(|it| it.title.chars().count());
    let width = titles.fold(7, usize::max);
    let causes = rows.iter().map(|it| it.outcome.cause.len());
    let cause_width = causes.fold(5, usize::max);
    let columns = COLUMNS.join("  ").to_uppercase();
    let mut text = format!(
        "{BOLD}{:width$}  FAILS   {columns}  {:cause_width$}  BLOCKS WHEN DOWN{BOLD:#}\n",
        "WEBHOOK", "CAUSE"
    );
    for Row {
        title,
        outcome,
        blocks,
    } in rows
    {
        let Outcome {
            fails,
            marks,
            cause,
        } = outcome;
        text += &format!("{title:width$}  {fails:6}  {marks}  {cause:cause_width$}  {blocks}\n");
    }
    text
}

fn rows(webhooks: &[Examined]) -> Vec<Row> {
    let blocks =
        |it: &Examined| clipped(it.blocks.split(':').next().unwrap_or_default(), 50).into_owned();
    let keyed = webhooks
        .iter()
        .map(|it| ((&it.configuration, Outcome::of(it)), it));
    let mut rows = Vec::new();
    for ((configuration, outcome), alike) in grouped(keyed) {
        let row = |title: String, blocks| Row {
            title: printable(&title).into_owned(),
            outcome: outcome.clone(),
            blocks,
        };
        if alike.len() <= MOST_ALIKE {
            rows.extend(alike.iter().map(|it| row(it.title(), blocks(it))));
            continue;
        }
        let blocks = match alike.iter().all(|it| it.blocks == alike[0].blocks) {
            true => blocks(alike[0]),
            false => "--output json says it for each".to_owned(),
        };
        rows.push(row(
            format!("{configuration} ({} webhooks)", alike.len()),
            blocks,
        ));
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnosis::Cause;

    fn examined(configuration: &str, number: usize, blocks: &str) -> Examined {
        Examined {
            kind: "ValidatingWebhookConfiguration",
            configuration: configuration.to_owned(),
            name: format!("hook-{number}"),
            address: String::new(),
            fails_closed: true,
            blocks: blocks.to_owned(),
            ok: None,
            cause: None,
            checks: Vec::new(),
            way_out: None,
            is_down: false,
            fix: None,
        }
    }

    #[test]
    fn many_entries_that_fare_alike_share_a_row_and_one_that_differs_keeps_its_own() {
        let mut all = Vec::from_iter((0..40).map(|it| examined("many", it, &format!("kind {it}"))));
        all[0].cause = Some(Cause::Timeout);
        all.extend((0..6).map(|it| examined("same", it, "pods")));
        all.extend((0..2).map(|it| examined("few", it, "jobs")));
        let rows = rows(&all).into_iter();
        assert_eq!(
            Vec::from_iter(rows.map(|it| format!("{}: {}", it.title, it.blocks))),
            [
                "many/hook-0: kind 0",
                "many (39 webhooks): --output json says it for each",
                "same (6 webhooks): pods",
                "few/hook-0: jobs",
                "few/hook-1: jobs",
            ]
        );
    }
}
