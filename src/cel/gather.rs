//! Collects the values at some places of several kinds, so that a guard spells its test once.

use super::changes::changes;
use super::expr::Expr;
use super::level::{Level, items, value};
use super::request::is_among;
use crate::kinds::Kind;
use crate::object::path::PathPattern;
use crate::text::grouped;

/// This stands in for the values below a list that is too long, or below a value of the wrong type.
pub const UNSURE: &str = "false";

/// The API server lets a condition cost 1,000,000. Each version gets this, and the guard the rest.
const BUDGET: usize = 400_000;
/// Finding and testing one value costs up to this.
const VALUE_COST: usize = 600;
const MOST_ITEMS: usize = 64;

/// A place in a kind that a guard takes values from.
pub struct ValueSource {
    pub path: PathPattern,
    /// The place counts if each of these fields passes its test, which knows it as `x`, and `old`.
    pub only_if: Vec<(PathPattern, Expr)>,
    /// This makes a list of the value `it` at the place.
    pub values: String,
    /// Then `values` has one for each item of `it`, if that has no more than `most`.
    pub is_list: bool,
}

pub struct Gathered<'k> {
    /// These are the kinds that have a source.
    pub kinds: Vec<&'k Kind>,
    /// This quick test fails if the write leaves the places alone. A custom resource is not worth it.
    pub is_touched: Expr,
    /// This gives the values of the object `v0`, in lists that are nested `depth` deep, since CEL cannot flatten.
    values: String,
    depth: usize,
}

impl<'k> Gathered<'k> {
    pub fn from(kinds: &[&'k Kind], sources: impl Fn(&Kind) -> Vec<ValueSource>) -> Option<Self> {
        let all = kinds.iter().map(|kind| (*kind, sources(kind)));
        let all = Vec::from_iter(all.filter(|(_, sources)| !sources.is_empty()));
        let every_source = all.iter().flat_map(|(_, sources)| sources);
        let lists = every_source.map(|one| one.path.items().count()).max()?;
        let values = all.iter().map(|(kind, sources)| {
            let places = sources.iter().map(|one| (one.path.segments(), Some(one)));
            let tested = sources.iter().flat_map(|one| &one.only_if);
            let level = Level::of(places.chain(tested.map(|(field, _)| (field.segments(), None))));
            let values = gather(&level, 0, lists, kind.has_builtin_schema());
            (
                *kind,
                format!("[{}].map(most, {values})", most_items(sources)),
            )
        });
        let is_touched = all.iter().map(|(kind, sources)| {
            let always = Expr::ALWAYS;
            let fields = sources.iter().map(|one| (&one.path, &always));
            (*kind, Expr::any(changes(kind, fields)).to_string())
        });
        let is_touched = match kinds.iter().all(|kind| kind.is_built_in()) {
            true => Expr::new(by_kind(is_touched)),
            false => Expr::ALWAYS,
        };
        Some(Self {
            kinds: all.iter().map(|(kind, _)| *kind).collect(),
            is_touched,
            values: by_kind(values),
            depth: lists + 3,
        })
    }

    /// Gives a list that holds a list of two: for the object and for its old version, the list method
    /// `combine` of `each`. That knows a value as `it`, and whether it is the `old` version's.
    pub fn in_both_versions(&self, each: &str, combine: &str) -> String {
        let nested = |inner, _| format!("it.map(it, {inner}).{combine}");
        let all = (0..self.depth).fold(each.to_owned(), nested);
        let values = &self.values;
        format!(
            "[[false, true].map(old, [old ? oldObject : object].map(v0, {values})\n.map(it, {all})[0])]"
        )
    }
}

/// Chooses the text of the object's kind, which is one of these.
fn by_kind<'k>(texts: impl Iterator<Item = (&'k Kind, String)>) -> String {
    let mut alike = grouped(texts.map(|(kind, text)| (text, kind)));
    let last = alike.pop().unwrap_or_default().0;
    let others = alike.iter();
    let others = others.map(|(text, kinds)| format!("{} ? ({text}) :\n", is_among(kinds)));
    format!("({}({last}))", String::from_iter(others))
}

/// Gives the values below the variable `v{at}`, in lists that are nested as deep as `lists` more
/// lists on the way would make them.
fn gather(
    level: &Level<Option<&ValueSource>>,
    at: usize,
    lists: usize,
    has_schema: bool,
) -> String {
    let variable = &format!("v{at}");
    let nested = |values: &str| format!("{}{values}{}", "[".repeat(lists), "]".repeat(lists));
    let alike = grouped(level.ends.iter().filter_map(|(path, source)| {
        let source = source.as_ref()?;
        let tests = source.only_if.iter().map(|(field, test)| {
            let item = field.last_item().unwrap_or_default();
            let rest = &field.segments()[item.segments().len()..];
            let found = value(&format!("v{}", field.items().count()), rest);
            Expr::exists(&format!("[dyn({found}.orValue(null))]"), "x", test.clone())
        });
        let counts = Expr::new("it != null").and(Expr::all(tests));
        Some((
            format!("{counts}, {}", source.values),
            value(variable, path),
        ))
    }));
    let ends = alike.iter();
    let ends = ends.map(|(step, places)| format!("[?{}].map(it, {step})", places.join(", ?")));
    let ends = ends.map(|values| nested(&values));
    let below = level.lists.iter().map(|(path, below)| {
        let values = gather(below, at + 1, lists.saturating_sub(1), has_schema);
        format!("{}.map(v{}, {values})", items(variable, path), at + 1)
    });
    let all = Vec::from_iter(ends.chain(below).map(|part| format!("dyn({part})")));
    let can_be_walked = level.can_be_walked(variable, "most", has_schema);
    can_be_walked.choose(&all.join(" +\n"), &nested(&format!("[[{UNSURE}]]")))
}

/// Gives the longest that all lists on the way may be within the budget.
fn most_items(sources: &[ValueSource]) -> usize {
    let fits = |most: &usize| {
        let lists = sources.iter();
        let lists = lists.map(|one| one.path.items().count() as u32 + u32::from(one.is_list));
        let values = lists.map(|lists| most.saturating_pow(lists));
        values.fold(0, usize::saturating_add) <= BUDGET / VALUE_COST
    };
    (1..=MOST_ITEMS).take_while(fits).count()
}
