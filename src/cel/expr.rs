//! Boolean expressions, which bring their own parentheses.

use std::fmt;
use std::ops::Not;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Expr {
    Text(String),
    Not(Box<Expr>),
    /// This holds if it is empty.
    All(Vec<Expr>),
    /// This fails if it is empty.
    Any(Vec<Expr>),
}

/// Spells a string, or a list or a map of them. JSON's escapes are CEL's too, so text stays text.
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

    /// Gives the value `then` if this holds, else `otherwise`.
    pub fn choose(&self, then: &str, otherwise: &str) -> String {
        match *self == Self::ALWAYS {
            true => then.to_owned(),
            false => format!("({self} ? {then} : {otherwise})"),
        }
    }

    pub fn and(self, other: Self) -> Self {
        Self::all([self, other])
    }

    pub fn or(self, other: Self) -> Self {
        Self::any([self, other])
    }

    fn simplest(mut terms: Vec<Self>, join: fn(Vec<Self>) -> Self, decisive: Self) -> Self {
        for at in (1..terms.len()).rev() {
            if terms[..at].contains(&terms[at]) {
                terms.remove(at);
            }
        }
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
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn parentheses_stand_where_they_are_needed() {
        let [a, b, c] = ["a", "b", "c"].map(Expr::new);
        let expr = a.clone().or(b.clone()).and(!c.clone()).or(a.and(b).and(c));
        assert_eq!(expr.to_string(), "(a ||\nb) && !(c) ||\na && b && c");
    }

    /// Bit `n` of `bits` is the value of the term `n`.
    fn holds(expr: &Expr, bits: u8) -> bool {
        match expr {
            Expr::Text(term) => bits >> term.parse::<u8>().unwrap() & 1 == 1,
            Expr::Not(inner) => !holds(inner, bits),
            Expr::All(terms) => terms.iter().all(|term| holds(term, bits)),
            Expr::Any(terms) => terms.iter().any(|term| holds(term, bits)),
        }
    }

    fn rebuilt(expr: Expr) -> Expr {
        match expr {
            Expr::Text(_) => expr,
            Expr::Not(inner) => !rebuilt(*inner),
            Expr::All(terms) => Expr::all(terms.into_iter().map(rebuilt)),
            Expr::Any(terms) => Expr::any(terms.into_iter().map(rebuilt)),
        }
    }

    fn any_expr() -> impl Strategy<Value = Expr> {
        "[0-2]"
            .prop_map(Expr::Text)
            .prop_recursive(4, 48, 4, |inner| {
                prop_oneof![
                    1 => inner.clone().prop_map(|test| Expr::Not(Box::new(test))),
                    3 => vec(inner.clone(), 0..4).prop_map(Expr::All),
                    3 => vec(inner, 0..5).prop_map(Expr::Any),
                ]
            })
    }

    proptest! {
        #![proptest_config(crate::seeded(5000))]

        #[test]
        fn simplifying_changes_no_meaning(expr in any_expr()) {
            let simple = rebuilt(expr.clone());
            prop_assert!((0..8).all(|bits| holds(&expr, bits) == holds(&simple, bits)), "{simple}");
        }
    }

    #[test]
    fn constants_fold() {
        let a = || Expr::new("a");
        assert_eq!(a().and(Expr::ALWAYS).or(Expr::NEVER), a());
        assert_eq!(!a().or(Expr::ALWAYS), Expr::NEVER);
    }
}
