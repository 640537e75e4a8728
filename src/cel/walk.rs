//! Steps into an object that cannot fail, whatever the object holds.

use super::expr::{Expr, literal};
use super::request::{for_each_kind, is_among};
use crate::kinds::Kind;
use crate::object::path::{PathPattern, Segment};

const RESERVED_WORDS: [&str; 21] = [
    "as",
    "break",
    "const",
    "continue",
    "else",
    "false",
    "for",
    "function",
    "if",
    "import",
    "in",
    "let",
    "loop",
    "namespace",
    "null",
    "package",
    "return",
    "true",
    "var",
    "void",
    "while",
];

/// A quick test of whether the object has one of the `paths` of its kind, each with a test to pass
/// first. It always holds for a kind that no schema vouches for.
pub fn may_have(kinds: &[&Kind], paths: impl Fn(&Kind) -> Vec<(Expr, PathPattern)>) -> Expr {
    let vouched = Vec::from_iter(
        kinds
            .iter()
            .copied()
            .filter(|kind| kind.has_builtin_schema()),
    );
    let tests = vouched.iter().map(|kind| {
        let paths = paths(kind).into_iter();
        (
            *kind,
            Expr::any(paths.map(|(test, path)| {
                test.and(leads_to("object", path.segments(), &|_| Expr::ALWAYS))
            })),
        )
    });
    let is_other = match vouched.len() {
        0 => Expr::ALWAYS,
        all if all == kinds.len() => Expr::NEVER,
        _ => !is_among(&vouched),
    };
    is_other.or(for_each_kind(
        kinds.len(),
        tests.filter(|(_, test)| *test != Expr::NEVER),
    ))
}

/// `name` is `map`, `list` or `string`.
pub fn has_type(at: &str, name: &str) -> Expr {
    Expr::new(format!("type({at}) == {name}"))
}

/// What `fields` lead to from `at`, or null.
pub fn value_at<'a>(at: &str, fields: impl IntoIterator<Item = &'a str>) -> String {
    let (mut at, mut is_there) = (at.to_owned(), Expr::ALWAYS);
    for name in fields {
        let (has_field, inner) = field(&at, name);
        is_there = Expr::all([is_there, has_type(&at, "map"), has_field]);
        at = inner;
    }
    is_there.choose(&at, "null")
}

/// Whether the map `at` has the field `name`, and its value.
pub fn field(at: &str, name: &str) -> (Expr, String) {
    let (is_there, inner) = match (is_identifier(name), literal(name)) {
        (true, _) => (format!("has({at}.{name})"), format!("{at}.{name}")),
        (false, name) => (format!("{name} in {at}"), format!("{at}[{name}]")),
    };
    (Expr::new(is_there), inner)
}

/// The steps along `fields` to an optional value.
pub fn optional<'a>(fields: impl IntoIterator<Item = &'a str>) -> String {
    let steps = fields.into_iter().map(|name| match is_identifier(name) {
        true => format!(".?{name}"),
        false => format!("[?{}]", literal(name)),
    });
    steps.collect()
}

/// To select a field is much cheaper to compile than an index, but only an identifier can be selected.
fn is_identifier(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_alphabetic()) && !RESERVED_WORDS.contains(&name)
}

/// Whether `steps` lead from `at` to a value that passes `test`, in one of Kubernetes' own kinds.
pub fn leads_to(at: &str, steps: &[Segment], test: &dyn Fn(&str) -> Expr) -> Expr {
    match steps.split_first() {
        None => test(at),
        Some((Segment::Field(name), rest)) => {
            let (is_there, inner) = field(at, name);
            is_there.and(leads_to(&inner, rest, test))
        }
        Some((Segment::EachItem, rest)) => Expr::exists(at, "x", leads_to("x", rest, test)),
        Some((Segment::EachEntry, _)) => Expr::ALWAYS,
    }
}

/// Whether an update of a built-in kind leaves all that `path` leads to as it was.
pub fn is_unchanged(path: &PathPattern) -> Expr {
    let way = optional(path.outermost_value().fields());
    Expr::new(format!("object{way} == oldObject{way}"))
}

/// A list of the values that `steps` lead to from `at`, in one of Kubernetes' own kinds.
pub fn values_along(at: &str, steps: &[Segment]) -> String {
    let way = |steps: &[Segment]| optional(steps.iter().filter_map(Segment::name));
    // No such path leads through two lists.
    let (items, rest) = match steps.iter().position(|step| *step == Segment::EachItem) {
        Some(end) => (
            format!("{at}{}.orValue([])", way(&steps[..end])),
            &steps[end..],
        ),
        None => (format!("[{at}]"), steps),
    };
    let way = way(rest);
    format!("{items}.map(x, x{way}).map(x, x.hasValue(), x.value())")
}
