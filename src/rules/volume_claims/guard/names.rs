//! A claim's name that is repeated or missing.

use super::conditions::in_effect;
use super::count::{self, step};
use super::size::{counts_as_claim, has_odd_extras};
use crate::cel::{Expr, Gathered, UNSURE, ValueSource, has_type, literal, value_at};
use crate::kinds::{ClaimPath, Filled, Kind, Shape};
use crate::rules::Guard;
use crate::rules::Operation::{Create, Update};

/// CEL cannot count, so their positions are spelt out.
const MOST_CLAIMS: usize = 32;

pub fn guard<'k>(kinds: &[&'k Kind]) -> Option<Guard<'k>> {
    let lists = Gathered::from(kinds, |kind| {
        kind.claims.iter().filter_map(source).collect()
    })?;
    let names = format!(
        "it[1]{}{}.map(x, x == null || type(x) == string, x == null ? '' : string(x))",
        step("metadata"),
        step("name")
    );
    let count = format!(
        "[{names}].map(names, size({}.filter(i, i < size(names) && \
         (names[i] == '' ? it[0] == true : names.indexOf(names[i]) < i))))[0]",
        literal(Vec::from_iter(0..MOST_CLAIMS))
    );
    // The API server lets no update change the lasting claims of its own kinds.
    let operations = |kind: &Kind| match kind.is_built_in() {
        true => &[Create][..],
        false => &[Create, Update],
    };
    Some(count::guard(
        "claim-name-is-repeated-or-missing",
        &lists,
        &count,
        operations,
    ))
}

/// Its value is a list: whether a name is needed, and the templates that stand side by side.
fn source(claims: &ClaimPath) -> Option<ValueSource> {
    let is_needed = !claims.may_lack(Filled::Name);
    let is_short_list = has_type("it", "list").and(Expr::new(format!(
        "size(it) <= [most, {MOST_CLAIMS}].min()"
    )));
    let (is_readable, templates) = match (claims.shape, &claims.key) {
        (Shape::List, None) => (is_short_list, "it".to_owned()),
        (Shape::List, Some(key)) => {
            let named = format!(
                "dyn({{'metadata': {{'name': {}}}}})",
                value_at("c", key.fields())
            );
            (
                is_short_list,
                format!("it.map(c, type(c) == map ? {named} : c)"),
            )
        }
        _ if !is_needed || has_odd_extras(claims) => return None,
        _ => (
            has_type("it", "map"),
            counts_as_claim("it").choose("[it]", "[]"),
        ),
    };
    let value = format!("dyn([dyn({is_needed}), dyn({templates})])");
    Some(ValueSource {
        path: claims.path.clone(),
        only_if: in_effect(claims),
        values: format!("[{}]", is_readable.choose(&value, UNSURE)),
        is_list: claims.shape == Shape::List,
    })
}
