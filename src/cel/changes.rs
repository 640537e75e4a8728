//! Whether a write changes any of some fields. It errs towards yes.

use std::collections::BTreeMap;

use super::expr::Expr;
use super::level::{Level, items, value};
use crate::kinds::Kind;
use crate::object::path::{PathPattern, Segment};

/// What holds a longer list is compared as a whole, so that no condition runs out of its budget.
const MOST_ITEMS: &str = "1000";

/// Gives one test for the fields under `metadata`, one for those under `spec` and so on, since
/// many kinds share such a part.
///
/// A field counts only while its value `x` passes its test. A create is a change from nothing, and
/// a delete a change to nothing.
pub fn changes<'a>(
    kind: &Kind,
    fields: impl IntoIterator<Item = (&'a PathPattern, &'a Expr)>,
) -> Vec<Expr> {
    let mut parts = BTreeMap::<_, Vec<(&[Segment], &Expr)>>::new();
    for (path, test) in fields {
        // A map's entries come in any order, so they can only be compared all at once.
        let steps = path.segments();
        let field = match steps.iter().position(|step| *step == Segment::EachEntry) {
            Some(map) => (&steps[..map], ALWAYS),
            None => (steps, test),
        };
        let part = parts.entry(path.fields().next()).or_default();
        if !part.iter().any(|known| covers(*known, field)) {
            part.retain(|known| !covers(field, *known));
            part.push(field);
        }
    }
    let parts = parts.into_iter().map(|(top, fields)| {
        let has_schema = kind.has_builtin_schema() || top == Some("metadata");
        let differs = differs(&view(&Level::of(fields), has_schema));
        // A kind without a status subresource, such as Argo's Workflow, is updated at each step of its life.
        match top == Some("spec") && !kind.is_built_in() {
            true => Expr::new("object.?spec != oldObject.?spec").and(differs),
            false => differs,
        }
    });
    parts.collect()
}

/// Whether `view`, which knows a version of the object as `v`, differs between the two.
pub fn differs(view: &str) -> Expr {
    let both = format!("[[object, oldObject].map(v, {view})]");
    Expr::exists(&both, "both", Expr::new("both[0] != both[1]"))
}

const ALWAYS: &Expr = &Expr::ALWAYS;

fn covers(outer: (&[Segment], &Expr), inner: (&[Segment], &Expr)) -> bool {
    outer == inner || inner.0.starts_with(outer.0) && outer.1 == ALWAYS
}

/// Gives a map of those fields that `v` has. Each has a number, so that no value can move unseen.
fn view(level: &Level<&Expr>, has_schema: bool) -> String {
    let unless_empty = |list: String| format!("optional.ofNonZeroValue(dyn({list}))");
    let ends = level.ends.iter().map(|(path, test)| match *test == ALWAYS {
        true => value("v", path),
        false => unless_empty(format!("[?{}].filter(x, {test})", value("v", path))),
    });
    let lists = level.lists.iter().map(|(path, below)| {
        let (items, view) = (items("v", path), view(below, has_schema));
        unless_empty(format!("{items}.map(v, {view}).filter(r, r != {{}})"))
    });
    let entries = ends.chain(lists).enumerate();
    let entries = Vec::from_iter(entries.map(|(number, entry)| format!("?{number}: {entry}")));
    let can_be_walked = level.can_be_walked("v", MOST_ITEMS, has_schema);
    can_be_walked.choose(&format!("\n{{{}}}", entries.join(",\n")), "{0: v}")
}
