//! A digest that is short enough for a label.

pub const SHORT_DIGEST_DIGITS: usize = 12;

/// The first twelve hexadecimal digits of the SHA-256 of `bytes`.
pub fn short_digest(bytes: &[u8]) -> String {
    let digest = ring::digest::digest(&ring::digest::SHA256, bytes);
    let head = digest.as_ref().iter().take(SHORT_DIGEST_DIGITS / 2);
    let head = head.fold(0_u64, |sum, byte| sum << 8 | u64::from(*byte));
    format!("{head:0SHORT_DIGEST_DIGITS$x}")
}
