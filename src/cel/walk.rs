//! Expressions that follow a path into an object.

use super::expr::{Expr, literal};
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

#[derive(Clone, Copy)]
pub struct Walk<'a> {
    /// Not needed where the API server's own schema vouches for the path.
    checks_shape: bool,
    /// Pod templates in whose `spec` anything counts as found. To look into each of the catalog's
    /// would double the configuration, and most objects leave them out or have claims anyway.
    unread_pods: &'a [PathPattern],
}

impl<'a> Walk<'a> {
    pub fn through(kind: &'a Kind) -> Self {
        // As a Deployment does, a workload always has its `spec.template`.
        let is_workload =
            kind.pod_templates == [PathPattern::of("spec.template")] && kind.claims.is_empty();
        let is_read = kind.is_built_in() || kind.is_declared || is_workload;
        Self {
            unread_pods: if is_read { &[] } else { &kind.pod_templates },
            checks_shape: !kind.is_built_in() || kind.is_declared,
        }
    }

    /// Whether `path` leads from `root` to a value for which `test` holds.
    pub fn finds(self, root: &str, path: &PathPattern, test: &dyn Fn(&str) -> Expr) -> Expr {
        let mut unread = self.unread_pods.iter().map(|pod| pod.then("spec"));
        match unread.find(|spec| path.is_within(spec)) {
            Some(spec) => self.descend(root, Expr::ALWAYS, spec.segments(), &|_| Expr::ALWAYS),
            None => self.descend(root, Expr::ALWAYS, path.segments(), test),
        }
    }

    /// Whether `path` leads to anything, in the object or in its old version.
    pub fn finds_in_either_version(self, path: &PathPattern) -> Expr {
        let found = self.finds("version", path, &|_| Expr::ALWAYS);
        Expr::exists(
            "[object, oldObject]",
            "version",
            Expr::new("version != null").and(found),
        )
    }

    /// Whether the map `at` has one of `keys`.
    pub fn has_any_key(self, at: &str, keys: &[&str]) -> Expr {
        self.is(at, "map").and(Expr::exists(
            &literal(keys),
            "k",
            Expr::new(format!("k in {at}")),
        ))
    }

    /// Whether the map `at` has a key that holds one of `parts`.
    pub fn has_key_holding(self, at: &str, parts: &[&str]) -> Expr {
        self.is(at, "map")
            .and(Expr::exists(at, "k", holds_any("k", parts)))
    }

    /// Whether the string `at` holds one of `parts`.
    pub fn is_text_holding(self, at: &str, parts: &[&str]) -> Expr {
        self.is(at, "string").and(holds_any(at, parts))
    }

    fn descend(
        self,
        at: &str,
        is_map: Expr,
        rest: &[Segment],
        test: &dyn Fn(&str) -> Expr,
    ) -> Expr {
        let (is_there, inner, rest) = match rest.split_first() {
            None => return test(at),
            // `has` is the cheaper to compile, but only takes an identifier.
            Some((Segment::Field(name), rest)) if is_identifier(name) => {
                (format!("has({at}.{name})"), format!("{at}.{name}"), rest)
            }
            Some((Segment::Field(name), rest)) => (
                format!("{} in {at}", literal(name)),
                format!("{at}[{}]", literal(name)),
                rest,
            ),
            Some((Segment::EachEntry, rest)) => {
                let key = format!("key{}", rest.len());
                let entry = format!("{at}[{key}]");
                let in_entry = self.descend(&entry, self.is(&entry, "map"), rest, test);
                return is_map.and(Expr::exists(at, &key, in_entry));
            }
            Some((Segment::EachItem, rest)) => {
                let item = format!("item{}", rest.len());
                let in_item = self.descend(&item, self.is(&item, "map"), rest, test);
                return self.is(at, "list").and(Expr::exists(at, &item, in_item));
            }
        };
        Expr::all([
            is_map,
            Expr::new(is_there),
            self.descend(&inner, self.is(&inner, "map"), rest, test),
        ])
    }

    fn is(self, at: &str, shape: &str) -> Expr {
        match self.checks_shape {
            true => Expr::new(format!("type({at}) == {shape}")),
            false => Expr::ALWAYS,
        }
    }
}

/// Whether an update of a built-in kind leaves all that `path` leads to as it was.
pub fn is_unchanged(path: &PathPattern) -> Expr {
    let path = path.outermost_value();
    let optional: String = path
        .fields()
        .map(|name| format!("[?{}]", literal(name)))
        .collect();
    Expr::new(format!("object{optional} == oldObject{optional}"))
}

fn holds_any(text: &str, parts: &[&str]) -> Expr {
    Expr::any(
        parts
            .iter()
            .map(|part| Expr::new(format!("{text}.contains({})", literal(part)))),
    )
}

fn is_identifier(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_alphabetic()) && !RESERVED_WORDS.contains(&name)
}
