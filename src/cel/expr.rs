//! Boolean expressions, which bring their own parentheses.

use std::fmt;
use std::ops::Not;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Expr {
    Text(String),
    Not(Box<Expr>),
    /// True if empty.
    All(Vec<Expr>),
    /// False if empty.
    Any(Vec<Expr>),
}

/// A string, or a list or a map of them. JSON's escapes are CEL's too, so text stays text.
pub fn literal(value: impl serde::Serialize) -> String {
    serde_json::json!(value).to_string()
}

impl Expr {
    pub const ALWAYS: Self = Self::All(Vec::new());
    pub const NEVER: Self = Self::Any(Vec::new());

    /// A call or a comparison: `text` holds no `&&`, `||` or `? :` outside parentheses.
    pub fn new(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    pub fn all(terms: impl IntoIterator<Item = Self>) -> Self {
        let terms = terms.into_iter().flat_map(|term| match term {
            Self::All(inner) => inner,
            other => vec![other],
        });
        Self::simplest(terms.collect(), Self::All, Self::NEVER)
    }

    pub fn any(terms: impl IntoIterator<Item = Self>) -> Self {
        let terms = terms.into_iter().flat_map(|term| match term {
            Self::Any(inner) => inner,
            other => vec![other],
        });
        Self::simplest(terms.collect(), Self::Any, Self::ALWAYS)
    }

    /// Whether `test` holds for an item of `list`, which it knows as `item`.
    pub fn exists(list: &str, item: &str, test: Self) -> Self {
        Self::new(format!("{list}.exists({item}, {test})"))
    }

    pub fn and(self, other: Self) -> Self {
        Self::all([self, other])
    }

    pub fn or(self, other: Self) -> Self {
        Self::any([self, other])
    }

    fn simplest(mut terms: Vec<Self>, join: fn(Vec<Self>) -> Self, decisive: Self) -> Self {
        match terms.len() {
            _ if terms.contains(&decisive) => decisive,
            1 => terms.remove(0),
            _ => join(terms),
        }
    }
}

impl Not for Expr {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::Not(inner) => *inner,
            _ if self == Self::ALWAYS => Self::NEVER,
            _ if self == Self::NEVER => Self::ALWAYS,
            other => Self::Not(Box::new(other)),
        }
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let operand = |term: &Self| match term {
            Self::Any(_) => format!("({term})"),
            _ => term.to_string(),
        };
        let joined =
            |terms: &[Self], operator| terms.iter().map(operand).collect::<Vec<_>>().join(operator);
        match self {
            Self::Text(text) => formatter.write_str(text),
            Self::Not(inner) => write!(formatter, "!({inner})"),
            Self::All(terms) if terms.is_empty() => formatter.write_str("true"),
            Self::Any(terms) if terms.is_empty() => formatter.write_str("false"),
            Self::All(terms) => formatter.write_str(&joined(terms, " && ")),
            Self::Any(terms) => formatter.write_str(&joined(terms, " ||\n")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parentheses_stand_where_they_are_needed() {
        let [a, b, c] = ["a", "b", "c"].map(Expr::new);
        let expr = a.clone().or(b.clone()).and(!c.clone()).or(a.and(b).and(c));
        assert_eq!(expr.to_string(), "(a ||\nb) && !(c) ||\na && b && c");
    }

    #[test]
    fn constants_fold() {
        let a = || Expr::new("a");
        assert_eq!(a().and(Expr::ALWAYS).or(Expr::NEVER), a());
        assert_eq!(!a().or(Expr::ALWAYS), Expr::NEVER);
    }
}
