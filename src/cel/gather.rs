//! Collects values from all the places where several kinds keep them, so that the test of one
//! value is written once.

use super::expr::Expr;
use super::table::{self, EACH_ENTRY, EACH_ITEM, Numbered, STAY};
use crate::kinds::Kind;
use crate::object::path::{PathPattern, Segment};

/// Stands in for the values of a list that is too long to look at, or is no list.
pub const UNSURE: &str = "false";

/// The API server lets a condition cost 1,000,000. Each version gets this, and the guard the rest.
const BUDGET: usize = 400_000;
/// What following a path for one list item costs at most, and testing one value.
const ITEM_COST: usize = 1000;
const VALUE_COST: usize = 400;
const MOST_ITEMS: usize = 64;
const MOST_STEPS: usize = 12;
const USUAL_REST: usize = 3;
/// The first words of a row: the number of its `values`, its longest list, and a field that the end
/// of its way must have.
const HEAD: usize = 3;
/// The first words of each path from there: `value` or the number of its test, and where it starts.
const PATH_HEAD: usize = 2;

/// A place in a kind.
pub struct Source {
    pub path: PathPattern,
    /// The place counts if each of these fields passes its test, which knows it as `x`, and `old`.
    pub only_if: Vec<(PathPattern, Expr)>,
    /// A list, made from the value `it` at the place.
    pub values: String,
    /// Then `values` has one for each item of `it`, if that has no more than `most`.
    pub is_list: bool,
}

pub struct Gathered<'k> {
    /// Those that have a source.
    pub kinds: Vec<&'k Kind>,
    rows: String,
    /// Of the way.
    steps: Vec<String>,
    /// Of the paths from there.
    length: usize,
    tests: Numbered,
    values: Numbered,
}

/// A source, as a way that leads through all its lists, and the paths from there or from the top.
struct Row<'a> {
    source: &'a Source,
    way: &'a [Segment],
    rest: &'a [Segment],
    tests: Vec<(&'static str, &'a [Segment], &'a Expr)>,
}

impl<'a> Row<'a> {
    /// None for a source that is out of reach, and so is not guarded.
    fn of(source: &'a Source) -> Option<Self> {
        let steps = source.path.segments();
        let in_list = source
            .path
            .last_item()
            .map_or(0, |item| item.segments().len());
        // A step of the way is no dearer than one from there, and most ways are short.
        let fields = source.only_if.iter().map(|(field, _)| field);
        let shared = fields
            .filter(|field| field.last_item().is_some())
            .map(|field| source.path.shared_steps(field));
        let end = shared.fold(steps.len().saturating_sub(USUAL_REST), usize::min);
        let (way, rest) = steps.split_at(end.max(in_list));
        let tests =
            source
                .only_if
                .iter()
                .map(|(field, test)| match field.segments().strip_prefix(way) {
                    Some(rest) => Some(("item", rest, test)),
                    None => field
                        .last_item()
                        .is_none()
                        .then_some(("top", field.segments(), test)),
                });
        let row = Self {
            source,
            way,
            rest,
            tests: tests.collect::<Option<_>>()?,
        };
        row.lengths()
            .iter()
            .all(|length| *length <= MOST_STEPS)
            .then_some(row)
    }

    fn lengths(&self) -> [usize; 2] {
        let tests = self.tests.iter().map(|(_, path, _)| path.len());
        [self.way.len(), tests.fold(self.rest.len(), usize::max)]
    }

    /// The longest that its lists may all be within `budget`.
    fn most_items(&self, budget: usize) -> usize {
        let lists = self.source.path.items().count() as u32;
        let cost = |most: usize| {
            let values = if self.source.is_list { most } else { 1 };
            let item = ITEM_COST + (self.tests.len() + values) * VALUE_COST;
            most.saturating_pow(lists).saturating_mul(item)
        };
        (1..=MOST_ITEMS)
            .take_while(|most| cost(*most) <= budget)
            .count()
    }
}

impl<'k> Gathered<'k> {
    pub fn from(kinds: &[&'k Kind], sources: impl Fn(&Kind) -> Vec<Source>) -> Option<Self> {
        let sources = Vec::from_iter(kinds.iter().map(|kind| sources(kind)));
        let all = kinds.iter().zip(&sources);
        let all =
            all.map(|(kind, sources)| (*kind, Vec::from_iter(sources.iter().filter_map(Row::of))));
        let all = Vec::from_iter(all.filter(|(_, rows)| !rows.is_empty()));
        let every_row = || all.iter().flat_map(|(_, rows)| rows);
        let lengths = every_row()
            .map(Row::lengths)
            .reduce(|a, b| [a[0].max(b[0]), a[1].max(b[1])])?;
        let width = (HEAD + lengths[0]).max(PATH_HEAD + lengths[1]);
        let (mut tests, mut values) = (Numbered::default(), Numbered::default());
        let mut spell = |row: &Row, budget| {
            let number = values.number(format!("dyn({})", row.source.values));
            let (most, first) = (row.most_items(budget), table::words(row.rest, 1));
            let path = |steps| table::words(steps, width - PATH_HEAD);
            let way = table::words(row.way, width - HEAD);
            let mut parts = vec![
                format!("{number} {most} {first} {way}"),
                format!("value item {}", path(row.rest)),
            ];
            for (start, steps, test) in &row.tests {
                let number = tests.number(test.to_string());
                parts.push(format!("{number} {start} {}", path(steps)));
            }
            parts.join(",")
        };
        let rows = all.iter().map(|(kind, rows)| {
            (
                *kind,
                rows.iter()
                    .map(|row| spell(row, BUDGET / rows.len()))
                    .collect(),
            )
        });
        Some(Self {
            kinds: all.iter().map(|(kind, _)| *kind).collect(),
            rows: format!(
                "{}.map(row, row.split(',').map(part, part.split(' ')).map(part, {}))",
                table::rows(rows),
                table::named_words("part", 0..width)
            ),
            steps: steps(&Vec::from_iter(every_row().map(|row| row.way)), lengths[0]),
            length: lengths[1],
            tests,
            values,
        })
    }

    /// A list that holds a list of two: for the object and for its old version, the list method
    /// `combine` of `each`. That knows a value as `it`, and whether it is the `old` version's.
    pub fn in_both_versions(&self, each: &str, combine: &str) -> String {
        let of_item = format!("{}.map(it, {each}).{combine}", self.values_of_item());
        let all = self.steps.iter().rev().fold(of_item, |inner, step| {
            format!("{step}.map(v, {inner}).{combine}")
        });
        format!(
            "[{}].map(rows,\n\
             [false, true].map(old, [old ? oldObject : object].map(top, rows.map(row, top != null,\n\
             [row[0]].map(p, [int(p.at1)].map(most, [top].map(v, {all}).{combine}).{combine}).{combine}).{combine}).{combine}))",
            self.rows
        )
    }

    /// Those at the end `v` of a way.
    fn values_of_item(&self) -> String {
        let steps = (PATH_HEAD..PATH_HEAD + self.length).map(|at| {
            format!(".map(x, q.at{at} == '{STAY}' ? x : type(x) == map && q.at{at} in x ? x[q.at{at}] : null)")
        });
        // The value comes first, in a list of its own, and then each test that fails.
        let found = format!(
            "row.map(q, q != row[0], [q.at1 == 'top' ? top : v]{}\n\
             .map(x, q.at0 == 'value' ? dyn([x]) : dyn({}))[0])",
            String::from_iter(steps),
            self.tests.chosen_by("q.at0")
        );
        format!(
            "\n(v == {UNSURE} ? [v] : p.at2 != '{STAY}' && !(type(v) == map && p.at2 in v) ? [] :\n\
             [{found}].map(found, found[0][0] == null || false in found ? [] :\n\
             [found[0][0]].map(it, {})[0])[0])",
            self.values.chosen_by("p.at0")
        )
    }
}

/// What is unsure stays so to the end of the way.
fn steps(ways: &[&[Segment]], length: usize) -> Vec<String> {
    let each =
        |name, all| format!("(type(v) == {name} && size(v) <= most ? {all} : [dyn({UNSURE})])");
    let (items, entries) = (each("list", "v"), each("map", "v.map(k, v[k])"));
    let others = [(STAY, "[v]"), (EACH_ITEM, &items), (EACH_ENTRY, &entries)];
    let steps = (0..length).map(|at| {
        let step = table::step(&format!("p.at{}", HEAD + at), at, ways, &others);
        let is_after_list = ways
            .iter()
            .any(|way| way.iter().take(at).any(|step| step.name().is_none()));
        match is_after_list {
            true => format!("(v == {UNSURE} ? [v] : {step})"),
            false => step,
        }
    });
    steps.collect()
}
