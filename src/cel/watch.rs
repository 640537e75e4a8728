//! What a rule wants to hear of, and the expression that picks it out of an object.

use super::expr::{Expr, literal};
use super::walk::{field, has_type, leads_to};
use crate::object::path::{PathPattern, Segment};

/// A longer list within a list is compared as a whole, so that no condition runs out of its budget.
const MOST_ITEMS: usize = 1000;
/// To spell out a longer way to a value, each time that it is used, costs more than a variable.
const MOST_STEPS: usize = 3;

/// A part of an object that is worth a call when it comes, changes or goes.
#[derive(Debug, Clone, PartialEq)]
pub struct Watch {
    path: PathPattern,
    part: Part,
    pub(super) is_context: bool,
}

/// Each pattern is a regular expression.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Part {
    Whole,
    OnUpdate,
    Type,
    ListLongerThan(&'static str),
    Entries {
        keys: &'static [&'static str],
        others: &'static str,
    },
    TextMatching(String),
    FieldsAfter(String),
}

impl Watch {
    pub fn of(path: PathPattern) -> Self {
        Self {
            path,
            part: Part::Whole,
            is_context: false,
        }
    }

    pub fn only_on_update(self) -> Self {
        self.only(Part::OnUpdate)
    }

    /// Only whether it is there, and as what.
    pub fn only_type(self) -> Self {
        self.only(Part::Type)
    }

    /// Of a map, only how many keys match `others`, and the values of `keys`, which are among them.
    pub fn only_entries(self, keys: &'static [&'static str], others: &'static str) -> Self {
        self.only(Part::Entries { keys, others })
    }

    pub fn only_text_matching(self, pattern: String) -> Self {
        self.only(Part::TextMatching(pattern))
    }

    /// Of a string that holds JSON, only the names of the fields, from one that starts with `pattern`.
    pub fn only_fields_after(self, pattern: String) -> Self {
        self.only(Part::FieldsAfter(format!("\"({pattern})(?s:.*)")))
    }

    /// It only matters in an object that has something else to watch.
    pub fn in_context(self) -> Self {
        Self {
            is_context: true,
            ..self
        }
    }

    pub fn is_of_metadata(&self) -> bool {
        self.path.fields().next() == Some("metadata")
    }

    fn only(self, part: Part) -> Self {
        Self { part, ..self }
    }

    /// A map's entries come in any order, so they can only be compared all at once.
    pub(super) fn leaf(&self) -> Leaf<'_> {
        let steps = self.path.segments();
        match steps.iter().position(|step| *step == Segment::EachEntry) {
            Some(map) => (&steps[..map], &Part::Whole),
            None => (steps, &self.part),
        }
    }
}

pub(super) type Leaf<'a> = (&'a [Segment], &'a Part);

/// Writes lists that hold what is watched, and are empty if an object has none of it.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    /// Not needed where the API server's own schema vouches for the paths.
    pub checks_types: bool,
    /// An expression to use in place of the pattern of [`Part::FieldsAfter`].
    pub pattern: Option<&'a str>,
}

/// A list in CEL, which may only be evaluated if the test holds, and is empty otherwise.
struct List(Expr, String);

impl View<'_> {
    /// Of `leaves`, from the value `at`.
    pub fn of(self, at: &str, leaves: &[Leaf]) -> String {
        let mut numbered: Vec<(usize, Leaf)> = Vec::new();
        for leaf in leaves {
            if numbered.iter().all(|(_, known)| known != leaf) {
                numbered.push((numbered.len(), *leaf));
            }
        }
        self.list(at, 0, &numbered).total()
    }

    /// Paths that share a step take it once.
    fn list(self, at: &str, depth: usize, leaves: &[(usize, Leaf)]) -> List {
        let mut steps = Vec::new();
        for step in leaves.iter().filter_map(|(_, (path, _))| path.get(depth)) {
            if !steps.contains(&step) {
                steps.push(step);
            }
        }
        if at.matches('.').count() >= MOST_STEPS && !steps.is_empty() {
            let inner = self.list("x", depth, leaves).total();
            return List(Expr::ALWAYS, format!("[{at}].map(x, {inner})[0]"));
        }
        let here = leaves.iter().filter(|(_, (path, _))| path.len() == depth);
        let mut parts =
            Vec::from_iter(here.map(|(number, (_, part))| self.part(at, *number, part)));
        let mut fields = Vec::new();
        for step in steps {
            let below = leaves
                .iter()
                .filter(|(_, (path, _))| path.get(depth) == Some(step));
            let below = Vec::from_iter(below.copied());
            if let Some(name) = step.name() {
                let (is_there, value) = field(at, name);
                fields.push(self.list(&value, depth + 1, &below).only_if(is_there));
            } else {
                let each = self.list("x", depth + 1, &below).total();
                let mut items = format!("dyn({at}.map(x, {each}).filter(r, r != []))");
                // Those can be long: a container's variables, or its mounts.
                let is_second = |(_, (path, _)): &(usize, Leaf)| {
                    path[..depth]
                        .iter()
                        .filter(|step| step.name().is_none())
                        .count()
                        == 1
                };
                if below.iter().all(is_second) {
                    items = Expr::new(format!("size({at}) > {MOST_ITEMS}")).choose(at, &items);
                }
                parts.push(List(self.is(at, "list"), items));
            }
        }
        if !fields.is_empty() {
            parts.push(List::joined(fields).only_if(self.is(at, "map")));
        }
        List::joined(parts)
    }

    /// Whether `at` has any of `leaves`, which is quicker to tell than what they are.
    pub fn finds(self, at: &str, leaves: &[Leaf]) -> Expr {
        let finds = |(path, part): &Leaf| match part {
            Part::OnUpdate => Expr::NEVER,
            _ => leads_to(at, path, &|at| self.part(at, 0, part).0),
        };
        Expr::any(leaves.iter().map(finds))
    }

    /// Each value is marked with the number of its watch, so that it cannot move unseen.
    fn part(self, at: &str, number: usize, part: &Part) -> List {
        let marked = |value: &str| format!("{{{number}: {value}}}");
        let one = |test, value: &str| List(test, format!("dyn([{}])", marked(value)));
        let matches = |pattern: &str| {
            let is_match = Expr::new(format!("{at}.matches({pattern})"));
            self.is(at, "string").and(is_match)
        };
        match part {
            Part::Whole => one(Expr::ALWAYS, at),
            Part::OnUpdate => one(Expr::new("oldObject != null"), at),
            Part::Type => one(Expr::ALWAYS, &format!("type({at})")),
            Part::ListLongerThan(most) => one(
                self.is(at, "list")
                    .and(Expr::new(format!("size({at}) > {most}"))),
                at,
            ),
            Part::Entries { keys, others } => {
                let counted = format!(
                    "{at}.map(k, k.matches({}), {})",
                    literal(others),
                    marked("0")
                );
                let value = marked(&format!("{at}[k]"));
                let entries = format!("{counted} + {}.map(k, k in {at}, {value})", literal(keys));
                let is_match = Expr::new(format!("k.matches({})", literal(others)));
                let has_one = self.is(at, "map").and(Expr::exists(at, "k", is_match));
                List(has_one, format!("dyn({entries})"))
            }
            Part::TextMatching(pattern) => one(matches(&literal(pattern)), at),
            Part::FieldsAfter(pattern) => {
                let pattern = self.pattern.map_or_else(|| literal(pattern), str::to_owned);
                let names = format!(r#"{at}.find({pattern}).findAll('"[^"]+":')"#);
                one(matches(&pattern), &names)
            }
        }
    }

    fn is(self, at: &str, name: &str) -> Expr {
        match self.checks_types {
            true => has_type(at, name),
            false => Expr::ALWAYS,
        }
    }
}

impl List {
    fn only_if(self, test: Expr) -> Self {
        Self(test.and(self.0), self.1)
    }

    fn total(self) -> String {
        self.0.choose(&self.1, "[]")
    }

    fn joined(mut parts: Vec<Self>) -> Self {
        if parts.len() == 1 {
            return parts.remove(0);
        }
        let parts = Vec::from_iter(parts.into_iter().map(Self::total));
        Self(Expr::ALWAYS, format!("({})", parts.join(" +\n")))
    }
}
