//! Sorts paths by the lists that they lead through, so that each list is walked once.

use std::collections::{BTreeMap, BTreeSet};

use super::expr::Expr;
use super::walk::optional;
use crate::object::path::Segment;
use crate::text::grouped;

/// The paths that start at one value, which is the object or an item of a list.
pub struct Level<'a, T> {
    /// These paths lead through no further list.
    pub ends: Vec<(&'a [Segment], T)>,
    /// Each path here ends in `[]` or `*`, and has the level of that list's items.
    pub lists: Vec<(&'a [Segment], Self)>,
}

impl<'a, T> Level<'a, T> {
    pub fn of(paths: impl IntoIterator<Item = (&'a [Segment], T)>) -> Self {
        let (mut ends, mut in_lists) = (Vec::new(), Vec::new());
        for (path, payload) in paths {
            match path.iter().position(|step| step.name().is_none()) {
                Some(list) => in_lists.push((&path[..=list], (&path[list + 1..], payload))),
                None => ends.push((path, payload)),
            }
        }
        let lists = grouped(in_lists).into_iter();
        let lists = lists.map(|(list, below)| (list, Self::of(below))).collect();
        Self { ends, lists }
    }

    /// Whether these paths can be followed from `at`, through lists of up to `most` items.
    ///
    /// An optional step fails only on a list. The steps of one depth are tested together, and CEL
    /// lets a test that is false hide the error in a deeper one.
    pub fn can_be_walked(&self, at: &str, most: &str, has_schema: bool) -> Expr {
        let lists = self.lists.iter().map(|(path, _)| *path);
        let paths = self.ends.iter().map(|(path, _)| *path).chain(lists.clone());
        let mut parents = BTreeMap::<_, BTreeSet<_>>::new();
        for path in paths.filter(|_| !has_schema) {
            for depth in 0..path.iter().filter_map(Segment::name).count() {
                (parents.entry(depth).or_default()).insert(value(at, &path[..depth]));
            }
        }
        let all = |values: Vec<String>, test: &str| match values.is_empty() {
            true => Expr::ALWAYS,
            false => Expr::new(format!("[?{}].all(x, {test})", values.join(", ?"))),
        };
        let parents = parents.into_iter().map(|(depth, values)| match depth {
            0 => Expr::new(format!("type({at}) != list")),
            _ => all(Vec::from_iter(values), "type(x) != list"),
        });
        let lists =
            [(Segment::EachItem, "list"), (Segment::EachEntry, "map")].map(|(end, name)| {
                let of_type = lists.clone().filter(|path| path.last() == Some(&end));
                let test = format!("type(x) == {name} && size(x) <= {most}");
                all(of_type.map(|path| value(at, path)).collect(), &test)
            });
        Expr::all(parents.chain(lists))
    }
}

/// Gives the optional value that the fields of `path` lead to from `at`.
pub fn value(at: &str, path: &[Segment]) -> String {
    // Kubernetes 1.30 takes an index alone for no optional value, and fails to compile it.
    match optional(path.iter().filter_map(Segment::name)) {
        steps if steps.starts_with('.') => format!("{at}{steps}"),
        steps => format!("optional.of({at}){steps}"),
    }
}

/// Gives the list of the items or the entries that `path` ends in.
pub fn items(at: &str, path: &[Segment]) -> String {
    match path.last() {
        Some(Segment::EachEntry) => {
            format!(
                "[{}.orValue({{}})].map(m, m.map(k, m[k]))[0]",
                value(at, path)
            )
        }
        _ => format!("{}.orValue([])", value(at, path)),
    }
}
