//! Makes any name into a label value, and keeps different names different.

use std::borrow::Cow;

use crate::object::names::{MAX_LABEL_LENGTH, is_label_value};
use crate::text::{SHORT_DIGEST_DIGITS, short_digest};

const STEM_LENGTH: usize = MAX_LABEL_LENGTH - SHORT_DIGEST_DIGITS - 1;

/// A valid name stays as it is. Any other becomes a readable stem and a digest of the whole.
pub fn label_value(name: &str) -> Cow<'_, str> {
    if is_label_value(name) && !looks_made(name) {
        return Cow::Borrowed(name);
    }
    let readable = name.chars().filter_map(|character| match character {
        ':' => Some('.'),
        '-' | '.' => Some(character),
        _ if character.is_ascii_alphanumeric() => Some(character),
        _ => character.is_ascii().then_some('_'),
    });
    let stem: String = readable.take(STEM_LENGTH).collect();
    let stem = stem.trim_matches(|c: char| !c.is_ascii_alphanumeric());
    let stem = if stem.is_empty() { "user" } else { stem };
    Cow::Owned(format!("{stem}-{}", short_digest(name.as_bytes())))
}

/// Such a name would pass for another user's value.
fn looks_made(name: &str) -> bool {
    name.rsplit_once('-').is_some_and(|(_, tail)| {
        tail.len() == SHORT_DIGEST_DIGITS && tail.bytes().all(|byte| byte.is_ascii_hexdigit())
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// These end up on users' objects, so they may never change.
    #[test]
    fn values_are_stable() {
        assert_eq!(label_value("kubernetes-admin"), "kubernetes-admin");
        assert_eq!(
            label_value("alice@example.com"),
            "alice_example.com-ff8d9819fc0e"
        );
    }

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn every_name_gives_a_valid_value_of_its_own(
            shared in "[a-z._:@ é漢]{0,80}", a in "\\PC{1,4}", b in "\\PC{1,4}",
        ) {
            let (a, b) = (format!("{shared}{a}"), format!("{shared}{b}"));
            let value = label_value(&a);
            prop_assert!(is_label_value(&value) && !value.is_empty(), "{value}");
            prop_assert_eq!(a == b, value == label_value(&b));
            prop_assert_eq!(a == value, value == label_value(&value));
        }
    }
}
