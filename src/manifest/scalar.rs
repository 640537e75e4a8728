//! Unquoted scalars, read as kubectl reads them: by YAML 1.1, where `no` is false and `0755` is 493.

use std::borrow::Cow;

use serde_json::Number;

use crate::object::json::Json;

pub fn resolve(text: Cow<'_, str>) -> Json<'_> {
    match &*text {
        "" | "~" | "null" | "Null" | "NULL" => Json::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Json::Bool(true)
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Json::Bool(false)
        }
        other => number(other).map_or(Json::String(text), Json::Number),
    }
}

fn number(text: &str) -> Option<Number> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | '.')) {
        return None;
    }
    // Go drops underscores, except from what starts with a dot.
    if text.starts_with("._") {
        return None;
    }
    let text = text.replace('_', "");
    integer(&text).or_else(|| {
        // Rust would also read "-inf" and "+nan".
        let is_decimal = text
            .bytes()
            .all(|b| b.is_ascii_digit() || b"+-.eE".contains(&b));
        let float: f64 = text.parse().ok().filter(|_| is_decimal)?;
        let is_integer = float.fract() == 0.0 && float.abs() < 1e15;
        if is_integer {
            Some((float as i64).into())
        } else {
            Number::from_f64(float)
        }
    })
}

fn integer(text: &str) -> Option<Number> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (digits, radix) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&unsigned[2..], 16),
        [b'0', b'o' | b'O', ..] => (&unsigned[2..], 8),
        [b'0', b'b' | b'B', ..] => (&unsigned[2..], 2),
        [b'0', ..] => (unsigned, 8),
        _ => (unsigned, 10),
    };
    let magnitude = u64::from_str_radix(digits, radix)
        .ok()
        .filter(|_| !digits.starts_with('+'))?;
    let sign = if text.starts_with('-') { -1 } else { 1 };
    Number::from_i128(sign * i128::from(magnitude))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn reads_what_kubectl_reads() {
        for (text, value) in [
            ("no", json!(false)),
            ("On", json!(true)),
            ("nO", json!("nO")),
            ("~", json!(null)),
            ("0755", json!(493)),
            ("089", json!(89)),
            ("-0x1F", json!(-31)),
            ("1_000", json!(1000)),
            ("1e3", json!(1000)),
            ("1.5", json!(1.5)),
            ("1.2.3", json!("1.2.3")),
            ("10Gi", json!("10Gi")),
            ("1E", json!("1E")),
            ("-inf", json!("-inf")),
            ("12:30", json!("12:30")),
            ("2026-01-02", json!("2026-01-02")),
        ] {
            assert_eq!(resolve(text.into()), value.into(), "{text}");
        }
    }
}
