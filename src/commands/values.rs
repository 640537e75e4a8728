//! The values of flags.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use crate::object::Labels;
use crate::object::names::{is_dns_label, is_dns_subdomain, is_label_key, is_label_value};
use crate::rules::pattern::Pattern;
use crate::server::Listen;
use crate::text::parse_duration;
use crate::timers::Timers;

/// Reads a duration of at least `LEAST_MILLIS`.
pub fn duration<const LEAST_MILLIS: u64>(text: &str) -> Result<Duration, String> {
    match (parse_duration(text)?, Duration::from_millis(LEAST_MILLIS)) {
        (total, least) if total < least => Err(format!("it must be at least {least:?}")),
        (total, _) => Ok(total),
    }
}

/// Reads `watch=2s,resync=1s`. The other timers keep their defaults.
pub fn timers(text: &str) -> Result<Timers, String> {
    let pairs = text.split(',').map(|pair| {
        let (name, time) = pair.split_once('=').ok_or("write NAME=DURATION")?;
        Ok((name, duration::<10>(time)?))
    });
    let given: BTreeMap<_, _> = pairs.collect::<Result<_, String>>()?;
    serde_json::from_value(serde_json::json!(given)).map_err(|error| error.to_string())
}

pub fn dns_label(text: &str) -> Result<String, &'static str> {
    is_dns_label(text)
        .then(|| text.to_owned())
        .ok_or("write up to 63 lowercase letters, digits and '-'")
}

pub fn dns_subdomain(text: &str) -> Result<String, &'static str> {
    is_dns_subdomain(text)
        .then(|| text.to_owned())
        .ok_or("write up to 253 lowercase letters, digits, '-' and '.'")
}

pub fn label_key(text: &str) -> Result<String, &'static str> {
    is_label_key(text)
        .then(|| text.to_owned())
        .ok_or("write a label's key, such as app.kubernetes.io/part-of")
}

#[derive(Debug, Clone)]
pub struct Patterns(pub Vec<Pattern>);

/// A comma inside braces, as in `{1,3}`, belongs to its pattern.
pub fn patterns(text: &str) -> Result<Patterns, String> {
    let mut in_braces = false;
    let sources = text.split(|character| {
        in_braces = character == '{' || in_braces && character != '}';
        character == ',' && !in_braces
    });
    let sources = sources.map(str::trim).filter(|source| !source.is_empty());
    sources
        .map(|source| source.to_owned().try_into())
        .collect::<Result<_, _>>()
        .map(Patterns)
}

pub fn labels(text: &str) -> Result<Labels, &'static str> {
    let pairs = text
        .split(',')
        .map(str::trim)
        .filter(|pair| !pair.is_empty());
    pairs
        .map(|pair| match pair.split_once('=') {
            Some((key, value)) if is_label_key(key) && is_label_value(value) => {
                Ok((key.to_owned(), value.to_owned()))
            }
            _ => Err("write valid labels as key=value, separated by commas"),
        })
        .collect()
}

/// What the API server accepts as a webhook's URL.
pub fn https_url(text: &str) -> Result<http::Uri, &'static str> {
    let url = text.parse::<http::Uri>().ok().filter(|url| {
        let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
        let is_host = host.parse::<IpAddr>().is_ok() || is_dns_subdomain(&host.to_lowercase());
        url.scheme_str() == Some("https") && is_host && !text.contains(['?', '#', '@'])
    });
    url.ok_or("write https://HOST[:PORT], without a user, a query or a fragment")
}

pub fn listen(text: &str) -> Result<Listen, &'static str> {
    let port = |prefix: &str| text.strip_prefix(prefix)?.parse().ok();
    let on_loopback = port("localhost:").map(|port| Listen::At((Ipv4Addr::LOCALHOST, port).into()));
    (text.parse().ok().map(Listen::At).or(on_loopback))
        .or(port(":").map(Listen::Everywhere))
        .ok_or("write ADDRESS:PORT, such as 127.0.0.1:9443, or :PORT for every address")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations() {
        for (text, millis) in [
            ("0", 0),
            ("250ms", 250),
            ("1h30m", 5_400_000),
            ("365d", 31_536_000_000),
        ] {
            assert_eq!(duration::<0>(text), Ok(Duration::from_millis(millis)));
        }
        for text in [
            "",
            "20",
            "s",
            "-1s",
            "1.5h",
            "1y",
            "1sx",
            "99999999999999999999d",
            "40000d",
        ] {
            assert!(duration::<0>(text).is_err(), "{text}");
        }
        assert_eq!(
            duration::<10_000>("9s").unwrap_err(),
            "it must be at least 10s"
        );
    }

    #[test]
    fn timers_that_are_not_named_keep_their_defaults() {
        let expected = Timers {
            list_page: Duration::from_secs(2),
            ..Timers::default()
        };
        assert_eq!(timers("list-page=2s"), Ok(expected));
        for (text, words) in [
            ("wach=2s", "unknown field `wach`"),
            ("request=0", "at least"),
            ("watch", "NAME=DURATION"),
        ] {
            assert!(timers(text).unwrap_err().contains(words), "{text}");
        }
    }

    #[test]
    fn a_comma_in_a_repetition_does_not_end_the_pattern() {
        let Patterns(all) = patterns("a{1,3}, b,").unwrap();
        assert_eq!(
            all.iter().map(ToString::to_string).collect::<Vec<_>>(),
            ["a{1,3}", "b"]
        );
    }
}
