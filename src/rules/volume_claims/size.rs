//! A claim's size, and what its author probably meant.

use crate::kinds::{CLAIM_SIZE, Claim, Filled};
use crate::object::field::FieldPath;
use crate::object::json::Json;
use crate::object::quantity::{Quantity, split_suffix};
use crate::rules::finding::Finding;
use crate::text::{nearest, quoted};

/// Below this, a size with a fraction is a wrong unit. Above it, it is a rounding: `1.1Gi`.
const SMALLEST_PLAUSIBLE: Quantity = Quantity::bytes(1 << 20);
/// A suggestion repeats the number that was written, up to this length.
const LONGEST_NUMBER: usize = 20;

pub fn field() -> FieldPath {
    FieldPath::default().fields(&CLAIM_SIZE)
}

/// What is wrong with the size, apart from what the shape check reports.
pub fn check(claim: &Claim) -> Option<Finding> {
    let mut value = &*claim.template;
    for key in CLAIM_SIZE {
        if !value.is_map() && !value.is_null() {
            return None;
        }
        value = value.get(key);
    }
    if value.is_null() {
        let is_needed = !claim.may_lack(Filled::Size);
        return is_needed.then(|| missing(&claim.template).identified("no size"));
    }
    let size = Quantity::from_json(value).ok()?;
    let written = || match value {
        Json::Number(number) => number.to_string(),
        _ => quoted(value.text()),
    };
    let says = |what: &str| format!("the size {} {what}", written());
    let is_tiny = size < SMALLEST_PLAUSIBLE;
    let finding = if size <= Quantity::ZERO {
        Finding::error(
            field(),
            says("is not above zero"),
            "write a size such as 10Gi",
        )
    } else if is_tiny && !size.is_whole() {
        Finding::error(
            field(),
            says("asks for a fraction of a byte"),
            unit_fix(value),
        )
    } else if !size.is_whole() {
        let fix = format!("write {}", size.rounded_up_to_mebibytes());
        Finding::warning(field(), says("is not a whole number of bytes"), fix)
    } else if is_tiny && !value.text().trim().ends_with("Ki") {
        // Not only for `5000m`, which the API server hands to a webhook as `5`.
        let problem = says(&format!("is only {size} bytes"));
        Finding::warning(field(), problem, unit_fix(value))
    } else {
        return None;
    };
    Some(finding.identified(("size", size)))
}

fn unit_fix(size: &Json) -> String {
    let written = match size {
        Json::Number(number) => number.to_string(),
        _ => size.text().trim().to_owned(),
    };
    match split_suffix(&written) {
        (number, _) if number.len() > LONGEST_NUMBER => "write a size such as 10Gi".to_owned(),
        (number, "m") => format!("\"m\" means thousandths, so write {number}Mi"),
        (number, "") => format!("add a unit, such as {number}Gi"),
        _ => "write a size with a larger unit, such as 10Gi".to_owned(),
    }
}

fn missing(claim: &Json) -> Finding {
    let requests = claim.at(&["spec", "resources", "requests"]).entries();
    match requests
        .iter()
        .find(|(key, _)| key != "storage" && nearest(key, ["storage"]).is_some())
    {
        Some((typo, _)) => {
            let problem = format!(
                "the size is missing, and {} is not a resource",
                quoted(typo)
            );
            Finding::error(field(), problem, "did you mean \"storage\"?")
        }
        None => Finding::error(
            field(),
            "the size is missing",
            "set it, such as storage: 10Gi",
        ),
    }
}

pub fn unreadable(field: FieldPath, text: &str) -> Finding {
    let (number, unit) = split_suffix(text.trim());
    let unit = unit.trim().to_ascii_uppercase();
    let number_is_sound = number.len() <= LONGEST_NUMBER && number.parse::<f64>().is_ok();
    let fix = match unit.split_at_checked(1).filter(|_| number_is_sound) {
        Some((prefix @ ("K" | "M" | "G" | "T" | "P"), "I" | "IB")) => {
            format!("write {number}{prefix}i")
        }
        Some((prefix @ ("K" | "M" | "G" | "T" | "P"), "" | "B")) => {
            let decimal = if prefix == "K" { "k" } else { prefix };
            format!(
                "write {number}{decimal} (powers of 1000) or {number}{prefix}i (powers of 1024)"
            )
        }
        _ => "write a number and a unit without a space, such as 10Gi or 1.5Ti".to_owned(),
    };
    Finding::error(
        field,
        format!("{} is not a size that Kubernetes can read", quoted(text)),
        fix,
    )
}
