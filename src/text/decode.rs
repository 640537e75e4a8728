//! From bytes to text.

use std::borrow::Cow;

use encoding_rs::UTF_8;

#[derive(Debug, thiserror::Error)]
#[error("not UTF-8 or UTF-16 text; save it as UTF-8")]
pub struct NotText;

/// Decodes UTF-8, or what a byte order mark announces. No text holds a NUL.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, NotText> {
    let (text, _, is_malformed) = UTF_8.decode(bytes);
    if is_malformed || text.contains('\0') {
        Err(NotText)
    } else {
        Ok(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn utf16_needs_its_mark() {
        assert_eq!(decode(b"\xff\xfea\0:\0").unwrap(), "a:");
        assert_eq!(decode(b"\xef\xbb\xbfa:").unwrap(), "a:");
        assert!(decode(b"a\0:\0").is_err());
        assert!(decode(b"caf\xe9").is_err());
    }
}
