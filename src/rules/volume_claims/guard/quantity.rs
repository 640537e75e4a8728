//! Sizes in CEL.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::cel::Expr;

/// The usual spellings. `quantity` takes all the time in the world for an exponent of ten digits.
const PLAIN: &str = "^ *-?[0-9]{1,18}([.][0-9]{1,9})?([numkMGTPE]|[KMGTPE]i|[eE][+-]?0?[0-9])? *$";

/// Whether `value`, of any type, can be given to [`read`].
pub fn is_readable(value: &str) -> Expr {
    Expr::all([
        Expr::new(format!("{value} != null")),
        Expr::new(format!("type({value}) != map")),
        Expr::new(format!("type({value}) != list")),
        Expr::new(format!("string({value}).matches('{PLAIN}')")),
    ])
}

pub fn read(value: &str) -> String {
    format!("quantity(string({value}).trim())")
}

pub fn is_plain(text: &str) -> bool {
    static SPELLING: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(PLAIN).ok());
    let spelling = SPELLING.as_ref();
    spelling.is_some_and(|spelling| spelling.is_match(text.as_bytes()))
}
