//! Unknown fields and values of the wrong type, at any depth of a claim.

use super::schema::{self, FieldType, Fields};
use super::{pending, size};
use crate::kinds::Claim;
use crate::object::field::FieldPath;
use crate::object::json::Json;
use crate::object::quantity::Quantity;
use crate::rules::finding::Finding;
use crate::text::{nearest, quoted};

/// Guessing what an unknown field meant is slow, and so many are no slips of the pen.
const MAX_GUESSES: usize = 100;

/// A path that is only spelled out when there is something to report.
#[derive(Clone, Copy)]
enum Trail<'a> {
    Claim,
    Field(&'a Trail<'a>, &'a str),
    Key(&'a Trail<'a>, &'a str),
    Item(&'a Trail<'a>, usize),
}

impl Trail<'_> {
    fn path(self) -> FieldPath {
        match self {
            Self::Claim => FieldPath::default(),
            Self::Field(outer, name) => outer.path().field(name),
            // Kubernetes prints resource names as fields: `resources.requests.storage`.
            Self::Key(outer @ Self::Field(_, "requests" | "limits"), key) => {
                outer.path().field(key)
            }
            Self::Key(outer, key) => outer.path().key(key),
            Self::Item(outer, index) => outer.path().index(index),
        }
    }

    fn without_positions(self) -> FieldPath {
        match self {
            Self::Claim => FieldPath::default(),
            Self::Field(outer, name) | Self::Key(outer, name) => {
                outer.without_positions().field(name)
            }
            Self::Item(outer, _) => outer.without_positions(),
        }
    }
}

/// Reports with paths that start at the claim, for as long as `report` returns true. The findings
/// for unknown fields blame their key.
pub fn check(claim: &Claim, wants_advice: bool, report: &mut dyn FnMut(Finding) -> bool) {
    let mut walk = Walk {
        claim,
        sink: report,
        guesses_left: if wants_advice { MAX_GUESSES } else { 0 },
        goes_on: true,
    };
    walk.over(
        &claim.template,
        FieldType::Object(schema::CLAIM),
        Trail::Claim,
    );
}

struct Walk<'a, 'c> {
    claim: &'a Claim<'c>,
    sink: &'a mut dyn FnMut(Finding) -> bool,
    guesses_left: usize,
    goes_on: bool,
}

impl Walk<'_, '_> {
    fn report(&mut self, finding: Finding) {
        self.goes_on = (self.sink)(finding);
    }

    fn over(&mut self, value: &Json, shape: FieldType, trail: Trail) {
        match (shape, value) {
            _ if !self.goes_on => {}
            (_, Json::Null) | (FieldType::Anything, _) | (FieldType::Text, Json::String(_)) => {}
            (FieldType::Integer, Json::Number(number)) if number.is_i64() => {}
            (FieldType::Quantity, Json::String(_) | Json::Number(_)) => {
                if Quantity::from_json(value).is_err() {
                    let finding = size::unreadable(trail.path(), value.text());
                    self.report(finding.identified((trail.without_positions(), value.text())));
                }
            }
            (FieldType::List(shape), Json::List(items)) => {
                for (index, item) in items.iter().enumerate() {
                    self.over(item, *shape, Trail::Item(&trail, index));
                }
            }
            (FieldType::Map(shape), Json::Map(entries)) => {
                for (key, value) in entries {
                    let inner = Trail::Key(&trail, key);
                    // Any name may be a resource's, but not that of a field that is indented too far.
                    if matches!(shape, FieldType::Quantity) && is_misplaced(key, value) {
                        self.unknown_field(key, value, &[], inner);
                    } else {
                        self.over(value, *shape, inner);
                    }
                }
            }
            (FieldType::Object(fields), Json::Map(entries)) => {
                for (name, value) in entries {
                    let inner = Trail::Field(&trail, name);
                    match schema::shape_of(fields, name) {
                        Some(shape) => self.over(value, shape, inner),
                        None => self.unknown_field(name, value, fields, inner),
                    }
                }
            }
            _ => self.report(wrong_type(value, shape, trail)),
        }
    }

    fn unknown_field(&mut self, name: &str, value: &Json, known: Fields, trail: Trail) {
        let fix = match self.guesses_left {
            _ if !self.goes_on => return,
            0 => "remove it".to_owned(),
            _ => guess(self.claim, name, value, known),
        };
        self.guesses_left = self.guesses_left.saturating_sub(1);
        let finding = Finding::error(trail.path(), format!("unknown field {}", quoted(name)), fix);
        self.report(
            finding
                .blaming_key()
                .identified(("unknown", trail.without_positions())),
        );
    }
}

fn is_misplaced(resource: &str, amount: &Json) -> bool {
    resource != "storage"
        && schema::home_of(resource).is_some()
        && Quantity::from_json(amount).is_err()
}

fn guess(claim: &Claim, name: &str, value: &Json, known: Fields) -> String {
    let names = || known.iter().map(|(name, _)| *name);
    let written = |field: &str| claim.written_as(&FieldPath::new(field));
    let in_spec = nearest(name, schema::SPEC.iter().map(|(name, _)| *name));
    match (
        schema::home_of(name).and_then(written),
        nearest(name, names()),
    ) {
        _ if name == "selector" && pending::is_empty_selector(value) => {
            "remove it; in its right place, an empty selector would keep the claim Pending"
                .to_owned()
        }
        (Some(home), _) if home.as_str().is_empty() => {
            "it belongs at the top of the claim, so check its indentation".to_owned()
        }
        (Some(home), _) => format!("it belongs under {home}, so indent it to be {home}.{name}"),
        (None, Some(meant)) => format!("did you mean \"{meant}\"?"),
        (None, None) => match in_spec.and_then(|meant| written(&format!("spec.{meant}"))) {
            Some(meant) => format!("did you mean {meant}?"),
            None => format!(
                "remove it; the fields here are {}",
                names().collect::<Vec<_>>().join(", ")
            ),
        },
    }
}

fn wrong_type(value: &Json, shape: FieldType, trail: Trail) -> Finding {
    const QUOTE_IT: &str = "put it in quotes, as in";
    let (expected, fix) = match (shape, value) {
        // Only an example: what was written may have been `no`, `0755` or `1.10`.
        (FieldType::Text, Json::Bool(flag)) => ("a string", format!("{QUOTE_IT} \"{flag}\"")),
        (FieldType::Text, Json::Number(number)) => ("a string", format!("{QUOTE_IT} \"{number}\"")),
        (FieldType::Text | FieldType::Anything, _) => {
            ("a string", "write a single value".to_owned())
        }
        (FieldType::Integer, _) => ("a whole number", "write digits without quotes".to_owned()),
        (FieldType::Quantity, _) => ("a size", "write one such as 10Gi".to_owned()),
        (FieldType::List(_), Json::String(item)) => ("a list", format!("write [{}]", quoted(item))),
        (FieldType::List(_), _) => ("a list", "start each entry with \"- \"".to_owned()),
        (FieldType::Map(_) | FieldType::Object(_), _) => (
            "an object",
            "write \"key: value\" lines under it, without \"- \"".to_owned(),
        ),
    };
    let problem = format!("must be {expected}, but is {}", value.describe());
    let identity = (trail.without_positions(), problem.clone());
    Finding::error(trail.path(), problem, fix).identified(identity)
}
