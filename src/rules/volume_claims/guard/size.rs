//! A size that is missing, zero or a fraction of a byte.

use super::conditions::in_effect;
use super::count::{self, UNKNOWN, step};
use super::quantity;
use crate::cel::{Expr, Gathered, UNSURE, ValueSource, has_type, literal, value_at};
use crate::kinds::{CLAIM_SIZE, ClaimPath, Filled, Kind, Shape};
use crate::rules::Guard;
use crate::rules::Operation::{Create, Update};

/// The claim must have a size.
const NEEDED: &str = "n";
/// The claim must have a size unless it is empty, as a Go client writes where there is no claim.
const NEEDED_UNLESS_EMPTY: &str = "e";
const ZERO_IS_UNSET: &str = "z";

pub fn guard<'k>(kinds: &[&'k Kind]) -> Option<Guard<'k>> {
    let claims = Gathered::from(kinds, |kind| kind.all_claims().filter_map(source).collect())?;
    let has_flag = |flag| Expr::new(format!("it[0].contains('{flag}')"));
    let is_missing =
        has_flag(NEEDED).or(has_flag(NEEDED_UNLESS_EMPTY).and(counts_as_claim("it[1]")));

    // Floating point may blur a size near these bounds, so the old version's are wider.
    let is_fraction = Expr::new("f < 1048576.0").and(Expr::exists(
        "[f - double(int(f))]",
        "part",
        Expr::new("part > 0.000001").and(Expr::new("part < 0.999999")),
    ));
    let is_unset = Expr::new("f == 0.0").and(has_flag(ZERO_IS_UNSET));
    let is_wrong = Expr::any([
        Expr::new("old").and(Expr::new("f < 1048577.0")),
        Expr::new("f < 0.5").and(!is_unset),
        Expr::new("f >= 0.5").and(is_fraction),
    ]);
    let amount = format!("[{}.asApproximateFloat()]", quantity::read("x"));
    let is_wrong = Expr::exists(&amount, "f", is_wrong);

    let count = Expr::new("x == null").choose(
        &is_missing.choose("1", "0"),
        &quantity::is_readable("x").choose(&is_wrong.choose("1", "0"), UNKNOWN),
    );
    // The API server itself refuses the rest on a Pod.
    let mistake = match kinds.iter().all(|kind| kind.is("", "Pod")) {
        true => "claim-size-is-a-fraction-of-a-byte",
        false => "claim-size-is-missing-zero-or-a-fraction-of-a-byte",
    };
    let size = CLAIM_SIZE.map(step).concat();
    let own = ".map(x, size(it) > 2 && it[2] != null && it[2] != '' ? it[2] : x)";
    // No update of a claim is sent, and none can change a Pod's volumes.
    let operations = |kind: &Kind| match kind.is_claim() || kind.is("", "Pod") {
        true => &[Create][..],
        false => &[Create, Update],
    };
    Some(count::guard(
        mistake,
        &claims,
        &format!("[it[1]]{size}{own}.map(x, {count})[0]"),
        operations,
    ))
}

/// Whether the new version's `template` is surely not empty, or the old version's may not be.
pub fn counts_as_claim(template: &str) -> Expr {
    let is_empty = Expr::all([
        has_type(template, "map"),
        Expr::new(format!("size({template}) <= 3")),
        Expr::new(format!(
            "{template}.all(k, {template}[k] in [dyn({{}}), dyn({{'resources': {{}}}})])"
        )),
    ]);
    Expr::new("old").and(!is_empty).or(asks(template))
}

fn asks(template: &str) -> Expr {
    let has_mode = has_type("spec.accessModes", "list").and(Expr::exists(
        "spec.accessModes",
        "mode",
        has_type("mode", "string"),
    ));
    let asks = Expr::any([
        Expr::new("has(spec.accessModes)").and(has_mode),
        Expr::new("has(spec.storageClassName)").and(has_type("spec.storageClassName", "string")),
    ]);
    Expr::exists(
        &format!("[dyn({})]", value_at(template, ["spec"])),
        "spec",
        has_type("spec", "map").and(asks),
    )
}

/// Whether a field that makes a claim count here is only the operator's own.
pub fn has_odd_extras(claims: &ClaimPath) -> bool {
    let mut extras = claims.extra_fields.iter();
    extras.any(|extra| {
        ["spec", "resources", "accessModes", "storageClassName"].contains(&&*extra.to_string())
    })
}

/// Each value is a list: its flags, the claim as a template, and any size that wins over that.
fn source(claims: &ClaimPath) -> Option<ValueSource> {
    let flags = flags(claims);
    let values = match claims.shape {
        Shape::List => has_type("it", "list")
            .and(Expr::new("size(it) <= most"))
            .choose(
                &format!("dyn(it.map(it, [dyn({flags}), it]))"),
                &format!("[{UNSURE}]"),
            ),
        Shape::Template => format!("[[dyn({flags}), it]]"),
        Shape::Spec => format!("[[dyn({flags}), dyn({{'spec': it}})]]"),
        Shape::Fields => {
            let [spec, own] = [&claims.spec, &claims.size].map(|field| {
                let value = field.as_ref().map(|field| value_at("it", field.fields()));
                value.unwrap_or("null".to_owned())
            });
            let claim = format!("dyn([dyn({flags}), dyn({{'spec': {spec}}}), dyn({own})])");
            format!("[{}]", has_type("it", "map").choose(&claim, UNSURE))
        }
    };
    (!has_odd_extras(claims)).then(|| ValueSource {
        path: claims.path.clone(),
        only_if: in_effect(claims),
        values,
        is_list: claims.shape == Shape::List,
    })
}

/// Gives the flags of the claim `it`.
fn flags(claims: &ClaimPath) -> String {
    let has_default = |name: &str| claims.default_sizes.contains_key(name);
    let may_lack = claims.may_lack(Filled::Size)
        || claims.autoscaler.is_some()
        || has_default(claims.default_name.as_deref().unwrap_or_default());
    let need = match claims.shape {
        _ if may_lack => "",
        Shape::List | Shape::Fields => NEEDED,
        Shape::Template | Shape::Spec => NEEDED_UNLESS_EMPTY,
    };
    let zero = if claims.zero_is_unset {
        ZERO_IS_UNSET
    } else {
        ""
    };
    let flags = literal([need, zero].concat());
    if !claims.has_templates() || claims.default_sizes.is_empty() {
        return flags;
    }
    let name = value_at("it", claims.name_in_claim().fields());
    let defaults = literal(Vec::from_iter(claims.default_sizes.keys()));
    Expr::new(format!("dyn({name}) in {defaults}")).choose("''", &flags)
}
