//! The fast way to read a [`Selection`]: most of a review is skipped, and serde_json skips slowly.
//!
//! It only accepts or declines. What it declines, serde_json reads again and names the fault in.

use std::borrow::Cow;

use super::json::Json;
use super::selection::{MAX_VALUES, Selection};

/// Below serde_json's own limit, so that it alone decides what is too deep.
const MAX_DEPTH: usize = 100;

pub fn scan<'a>(text: &'a str, selection: &Selection) -> Option<Json<'a>> {
    let mut scanner = Scanner {
        text,
        at: 0,
        values_left: MAX_VALUES,
    };
    let tree = scanner.read(selection, MAX_DEPTH)?;
    scanner.peek().is_none().then_some(tree)
}

struct Scanner<'a> {
    text: &'a str,
    at: usize,
    values_left: usize,
}

// The release build is optimised for size, and inlines only where it is told to.
impl<'a> Scanner<'a> {
    fn read(&mut self, selection: &Selection, depth_left: usize) -> Option<Json<'a>> {
        self.values_left = self.values_left.checked_sub(1)?;
        match self.peek()? {
            b'"' => self.string().map(Json::String),
            b'{' => {
                let (depth_left, mut entries) = (depth_left.checked_sub(1)?, Vec::new());
                let mut has_more = self.open(b'}')?;
                while has_more {
                    let key = self.string()?;
                    self.take(b':')?;
                    match selection.field(&key) {
                        Some(inner) => entries.push((key, self.read(inner, depth_left)?)),
                        None => self.skip(depth_left)?,
                    }
                    has_more = self.next(b'}')?;
                }
                Some(Json::map(entries))
            }
            b'[' => {
                let (depth_left, mut items) = (depth_left.checked_sub(1)?, Vec::new());
                let mut has_more = self.open(b']')?;
                while has_more {
                    items.push(self.read(selection, depth_left)?);
                    has_more = self.next(b']')?;
                }
                Some(Json::List(items))
            }
            _ => self.word(),
        }
    }

    #[inline(always)]
    fn skip(&mut self, depth_left: usize) -> Option<()> {
        match self.peek()? {
            b'"' => self.skip_string().map(drop),
            b'{' => self.skip_members(b'}', depth_left.checked_sub(1)?),
            b'[' => self.skip_members(b']', depth_left.checked_sub(1)?),
            _ => self.word().map(drop),
        }
    }

    fn skip_members(&mut self, close: u8, depth_left: usize) -> Option<()> {
        let mut has_more = self.open(close)?;
        while has_more {
            if close == b'}' {
                self.skip_string()?;
                self.take(b':')?;
            }
            self.skip(depth_left)?;
            has_more = self.next(close)?;
        }
        Some(())
    }

    /// Steps into a map or a list. Returns whether it has a member.
    #[inline(always)]
    fn open(&mut self, close: u8) -> Option<bool> {
        self.at += 1;
        let is_empty = self.peek()? == close;
        self.at += usize::from(is_empty);
        Some(!is_empty)
    }

    /// Steps past what follows a member. Returns whether another one comes.
    #[inline(always)]
    fn next(&mut self, close: u8) -> Option<bool> {
        let byte = self.peek()?;
        self.at += 1;
        (byte == b',' || byte == close).then_some(byte == b',')
    }

    #[inline(always)]
    fn string(&mut self) -> Option<Cow<'a, str>> {
        self.peek()?;
        let start = self.at;
        match self.skip_string()? {
            false => self.text.get(start + 1..self.at - 1).map(Cow::Borrowed),
            true => serde_json::from_str(self.text.get(start..self.at)?)
                .ok()
                .map(Cow::Owned),
        }
    }

    /// Returns whether the string has an escape.
    #[inline(always)]
    fn skip_string(&mut self) -> Option<bool> {
        self.take(b'"')?;
        let mut has_escape = false;
        loop {
            self.at = end_of_plain_text(self.text.as_bytes(), self.at);
            self.at += match self.text.as_bytes().get(self.at..)? {
                [b'"', ..] => break,
                [
                    b'\\',
                    b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't',
                    ..,
                ] => 2,
                [b'\\', b'u', rest @ ..] if rest.get(..4)?.iter().all(u8::is_ascii_hexdigit) => 6,
                _ => return None,
            };
            has_escape = true;
        }
        self.at += 1;
        Some(has_escape)
    }

    /// A number, `true`, `false` or `null`.
    fn word(&mut self) -> Option<Json<'a>> {
        let rest = self.text.get(self.at..)?;
        let length = rest
            .bytes()
            .position(|byte| byte <= b' ' || matches!(byte, b',' | b'}' | b']'));
        let word = rest.get(..length.unwrap_or(rest.len()))?;
        self.at += word.len();
        match word {
            "null" => Some(Json::Null),
            "true" => Some(Json::Bool(true)),
            "false" => Some(Json::Bool(false)),
            number => number.parse().ok().map(Json::Number),
        }
    }

    #[inline(always)]
    fn take(&mut self, expected: u8) -> Option<()> {
        let is_there = self.peek()? == expected;
        self.at += 1;
        is_there.then_some(())
    }

    /// The next byte that is not white space.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                byte @ b'!'.. => return Some(byte),
                b' ' | b'\n' | b'\r' | b'\t' => self.at += 1,
                control => return Some(control),
            }
        }
    }
}

/// Finds the next quote, backslash or control character, eight bytes at a time.
#[inline(always)]
fn end_of_plain_text(bytes: &[u8], mut at: usize) -> usize {
    const EACH: u64 = u64::MAX / 255;
    while let Some(chunk) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
        let word = u64::from_le_bytes(*chunk);
        // A subtraction sets the top bit of the first byte that is below what is subtracted.
        let quotes = (word ^ (EACH * u64::from(b'"'))).wrapping_sub(EACH);
        let backslashes = (word ^ (EACH * u64::from(b'\\'))).wrapping_sub(EACH);
        let controls = word.wrapping_sub(EACH * u64::from(b' '));
        match (quotes | backslashes | controls) & !word & (EACH << 7) {
            0 => at += 8,
            found => return at + found.trailing_zeros() as usize / 8,
        }
    }
    while bytes
        .get(at)
        .is_some_and(|byte| !matches!(byte, b'"' | b'\\' | ..b' '))
    {
        at += 1;
    }
    at
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::Value;

    use super::*;

    fn documents() -> impl Strategy<Value = String> {
        let scalar = prop_oneof![
            Just(Value::Null),
            any::<bool>().prop_map_into(),
            any::<i64>().prop_map_into(),
            any::<f32>().prop_map_into(),
            ".{0,24}".prop_map_into()
        ];
        let value = scalar.prop_recursive(4, 32, 4, |inner| {
            let map =
                prop::collection::vec(("[ab\"]", inner.clone()), 0..4).prop_map(Value::from_iter);
            prop_oneof![map, prop::collection::vec(inner, 0..4).prop_map_into()]
        });
        (value, any::<bool>()).prop_map(|(value, pretty)| {
            if pretty {
                format!("{value:#}")
            } else {
                value.to_string()
            }
        })
    }

    proptest! {
        #![proptest_config(crate::seeded(4000))]

        #[test]
        fn agrees_with_serde_json(sound in documents(), at: prop::sample::Index, junk in r#"[\[\]{},:"\\ue0.\x00\n-]{0,2}"#) {
            let selection = Selection::of(&["a.a", "a.b.a"]);
            let by_serde = |text| {
                let mut deserializer = serde_json::Deserializer::from_str(text);
                selection.read(&mut deserializer).ok().filter(|_| deserializer.end().is_ok())
            };
            prop_assert_eq!(Some(scan(&sound, &selection).unwrap()), by_serde(&sound));

            let mut damaged = sound.clone();
            let at = sound.floor_char_boundary(at.index(sound.len()));
            damaged.replace_range(at..sound.ceil_char_boundary(at + 1), &junk);
            if let Some(tree) = scan(&damaged, &selection) {
                prop_assert_eq!(Some(tree), by_serde(&damaged));
            }
        }
    }
}
