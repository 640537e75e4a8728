//! Steps into an object that cannot fail, whatever the object holds.

use super::expr::{Expr, literal};
use crate::object::path::PathPattern;

const RESERVED_WORDS: &str = "as break const continue else false for function if import in let loop \
                              namespace null package return true var void while";

/// `name` is `map`, `list` or `string`.
pub fn has_type(at: &str, name: &str) -> Expr {
    Expr::new(format!("type({at}) == {name}"))
}

/// Gives what `fields` lead to from `at`, or null.
pub fn value_at<'a>(at: &str, fields: impl IntoIterator<Item = &'a str>) -> String {
    let (mut steps, mut can_be_walked) = (String::new(), Expr::ALWAYS);
    for name in fields {
        let parent = match &*steps {
            "" => at.to_owned(),
            steps => format!("dyn({at}{steps}.orValue(null))"),
        };
        can_be_walked = can_be_walked.and(has_type(&parent, "map"));
        steps += &optional([name]);
    }
    can_be_walked.choose(&format!("dyn({at}{steps}.orValue(null))"), "null")
}

/// Gives the steps along `fields` to an optional value.
pub fn optional<'a>(fields: impl IntoIterator<Item = &'a str>) -> String {
    let steps = fields.into_iter().map(|name| match is_identifier(name) {
        true => format!(".?{name}"),
        false => format!("[?{}]", literal(name)),
    });
    steps.collect()
}

/// To select a field is much cheaper to compile than an index, but only an identifier can be selected.
fn is_identifier(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_alphabetic())
        && RESERVED_WORDS.split(' ').all(|word| word != name)
}

/// Whether an update of a built-in kind leaves all that `path` leads to as it was.
pub fn is_unchanged(path: &PathPattern) -> Expr {
    let way = optional(path.outermost_value().fields());
    Expr::new(format!("object{way} == oldObject{way}"))
}
