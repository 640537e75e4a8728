//! Kubernetes' rules for names.

pub const MAX_LABEL_LENGTH: usize = 63;
pub const MAX_NAME_LENGTH: usize = 253;

/// RFC 1123: the name of a namespace or a volume.
pub fn is_dns_label(name: &str) -> bool {
    name.len() <= MAX_LABEL_LENGTH && is_dns_part(name)
}

/// RFC 1123: the name of most objects.
pub fn is_dns_subdomain(name: &str) -> bool {
    name.len() <= MAX_NAME_LENGTH && name.split('.').all(is_dns_part)
}

pub fn is_label_key(key: &str) -> bool {
    let (prefix_is_valid, name) = match key.split_once('/') {
        Some((prefix, name)) => (is_dns_subdomain(prefix), name),
        None => (true, key),
    };
    prefix_is_valid && !name.is_empty() && is_label_value(name)
}

pub fn is_label_value(value: &str) -> bool {
    value.is_empty()
        || value.len() <= MAX_LABEL_LENGTH && is_word(value, u8::is_ascii_alphanumeric, b"-_.")
}

fn is_dns_part(part: &str) -> bool {
    is_word(part, |b| b.is_ascii_lowercase() || b.is_ascii_digit(), b"-")
}

fn is_word(word: &str, is_letter: fn(&u8) -> bool, inside: &[u8]) -> bool {
    let bytes = word.as_bytes();
    bytes.first().is_some_and(is_letter)
        && bytes.last().is_some_and(is_letter)
        && bytes.iter().all(|b| is_letter(b) || inside.contains(b))
}

pub fn repository_and_tag(image: &str) -> (&str, &str) {
    let image = image.split('@').next().unwrap_or_default();
    let tagged = image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    tagged.unwrap_or((image, ""))
}

/// This stays the same when an image gets another tag, or moves to another registry.
pub fn program_of(image: &str) -> &str {
    let (repository, _) = repository_and_tag(image);
    repository.rsplit('/').next().unwrap_or_default()
}

/// The group of an `apiVersion`: `apps` in `apps/v1`, and `""` in `v1`.
pub fn api_group(api_version: &str) -> &str {
    group_and_version(api_version).0
}

pub fn group_and_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

/// The groups of the kinds that Kubernetes itself serves and doorward covers.
pub const BUILT_IN_GROUPS: [&str; 4] = ["", "apps", "batch", "policy"];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn label_keys() {
        for key in ["a", "A_b.c-9", "topology.kubernetes.io/zone"] {
            assert!(is_label_key(key), "{key}");
        }
        let long = "a".repeat(64);
        for key in [
            "", "/a", "a/", "a/b/c", "A.io/b", "a..io/b", "-a", "a;b", "é", &long,
        ] {
            assert!(!is_label_key(key), "{key}");
        }
    }
}
