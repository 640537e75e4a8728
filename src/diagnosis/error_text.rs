//! Finds the API server's errors in what kubectl, Helm, Argo CD, logs and chats make of them.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::cause::Cause;
use super::symptom::Symptom;
use crate::registration::Address;

/// What follows a failed call by more than this is about something else.
const LONGEST_ERROR: usize = 2000;

/// One error of a text.
#[derive(Debug, Clone, PartialEq)]
pub struct ErrorText {
    pub called: Called,
    pub address: Option<Address>,
    /// The Service's name, if the text gives that and not its namespace.
    pub service: Option<String>,
    pub symptom: Symptom,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub enum Called {
    #[default]
    Unnamed,
    Admission(String),
    /// The group and the kind may each be empty.
    Conversion {
        group: String,
        kind: String,
    },
    ApiService,
}

/// A regular expression that ignores case, and only ever cuts at ASCII.
struct Matcher(LazyLock<Option<Regex>>);

macro_rules! pattern {
    ($text:literal) => {
        Matcher(LazyLock::new(|| Regex::new(concat!("(?i-u)", $text)).ok()))
    };
}

static LINK: Matcher =
    pattern!(r"\[([^\[\]]*)\]\(https?:[^) ]*\)|<https?:[^|> ]*\|([^>]*)>|<(https?:[^|> ]*)>");
static MESSAGE: Matcher = pattern!(r"error from server|\b[ewif]\d{4} \d\d:\d\d:\d\d");
static ANY_CALL: Matcher = pattern!(
    r#"(?:admission |calling )?(?:admission )?\bwebhook ["']|calling webhook [a-z0-9-]+\.|conversion webhook for |tls handshake error from "#
);
/// These words belong to the error that follows.
static LEAD_IN: Matcher = pattern!(r"(?:internal error occurred: )*(?:failed )?$");
static ADMISSION: Matcher =
    pattern!(r#"^(?:admission |calling )*webhook ["']?([a-z0-9.-]*)["']?:? ?"#);
static CONVERSION: Matcher =
    pattern!(r"^conversion webhook for (?:([a-z0-9.-]+)/[a-z0-9]*(?:, kind=([a-z0-9]*))?)?");
static URL: Matcher =
    pattern!(r#"(?:post "?|")https://([^/:?"\s]+|\[[0-9a-f:]+\])(?::(\d+))?([/?][^"\s]*|")"?:? ?"#);
static SERVICE_HOST: Matcher =
    pattern!(r"(?:https://|, not |to match |lookup )([a-z0-9-]+)\.([a-z0-9-]+)\.svc\b");
static SERVICE_NAME: Matcher =
    pattern!(r#"(?:services?|endpoints) "([a-z0-9-]+)"|https://([a-z0-9-]+)\.[a-z0-9.-]*$"#);
static QUOTED_NAME: Matcher = pattern!(r#""[a-z0-9./:_-]+""#);
/// What is left of a failed call when its start is cut off.
static REMAINS: Matcher = pattern!(
    r"call(?:ing)? webhook|webhook response|could not get rest client|\.svc(?::\d+)?/\S*\?timeout=|(?:, not|to match) \S+\.svc\b"
);

impl Matcher {
    /// The groups, which are empty where they did not match, and what follows.
    fn find<'t, const N: usize>(&self, text: &'t str) -> Option<([&'t str; N], &'t str)> {
        let found = self.0.as_ref()?.captures(text.as_bytes())?;
        let group = |index| found.get(index + 1).and_then(|it| text.get(it.range()));
        let groups = std::array::from_fn(|index| group(index).unwrap_or_default());
        Some((groups, text.get(found.get(0)?.end()..)?))
    }

    /// What comes before the first match, and then each piece that begins with one.
    fn pieces<'t>(&self, text: &'t str) -> Vec<&'t str> {
        let matches = self.0.iter().flat_map(|it| it.find_iter(text.as_bytes()));
        let cuts = Vec::from_iter(
            [0].into_iter()
                .chain(matches.map(|it| it.start()))
                .chain([text.len()]),
        );
        cuts.array_windows()
            .filter_map(|&[start, end]| text.get(start..end))
            .collect()
    }

    fn replace(&self, text: &str, with: &str) -> String {
        let replaced = self
            .0
            .as_ref()
            .map(|it| it.replace_all(text.as_bytes(), with.as_bytes()));
        String::from_utf8_lossy(&replaced.unwrap_or_default()).into_owned()
    }
}

/// Returns the text's errors in their order. There is at least one.
pub fn failures(text: &str) -> Vec<ErrorText> {
    let text = normalised(text);
    let mut found = Vec::new();
    for message in MESSAGE.pieces(&text) {
        let pieces = ANY_CALL.pieces(message);
        let Some((before, calls)) = pieces.split_first() else {
            continue;
        };
        let other = ErrorText::unnamed(before);
        // Unless it is known for an error, it is what leads up to one, or a log's other line.
        let is_error = match other.symptom {
            Symptom::Plain(Cause::NotAWebhook) => {
                calls.is_empty() && plain(before).starts_with("error from server")
            }
            Symptom::Plain(Cause::Unknown) => calls.is_empty(),
            _ => true,
        };
        found.extend(is_error.then_some(other));
        found.extend(calls.iter().flat_map(|call| ErrorText::named(call)));
    }
    // The API server's log names the webhook once more before it quotes the refusal.
    found.reverse();
    found.dedup_by(|earlier, later| {
        let causes = [earlier.symptom, later.symptom].map(Symptom::cause);
        earlier.called == later.called && causes == [Cause::Unknown, Cause::Denied]
    });
    found.reverse();
    if found.is_empty() {
        found.push(ErrorText::unnamed(&text));
    }
    found
}

/// Reads an error that is known to be about one call.
pub fn symptom_of(error: &str) -> Symptom {
    let text = normalised(error);
    let named = ANY_CALL
        .pieces(&text)
        .get(1)
        .and_then(|call| ErrorText::named(call).next());
    named
        .unwrap_or_else(|| ErrorText::of_call(Called::Unnamed, &text))
        .symptom
}

impl ErrorText {
    /// Returns the failed call, and the error of another kind that Helm may have joined to it.
    fn named(text: &str) -> impl Iterator<Item = Self> + use<> {
        let text = &LEAD_IN.replace(text, "");
        let failure = if let Some(([name], rest)) = ADMISSION.find(text) {
            let called = Called::Admission(name.to_ascii_lowercase());
            match rest.starts_with("denied") {
                true => Self::bare(called, Symptom::of_refusal(&plain(rest))),
                false => Self::of_call(called, rest),
            }
        } else if let Some(([group, kind], rest)) = CONVERSION.find(text) {
            let (group, kind) = (group.to_owned(), kind.to_owned());
            let mut failure = Self::of_call(Called::Conversion { group, kind }, rest);
            let has_answer = rest.starts_with(" returned")
                || rest.contains("failed: ") && !rest.contains("https://");
            if failure.symptom == Symptom::Plain(Cause::Unknown) && has_answer {
                failure.symptom = Symptom::FailedConversion;
            }
            failure
        } else {
            Self::bare(Called::Unnamed, Symptom::in_log(&plain(text)))
        };
        let joined =
            Some(Symptom::of_other(&plain(text))).filter(|it| *it == Symptom::ImmutableStatefulSet);
        let joined = joined.filter(|_| failure.symptom.cause() != Cause::Denied);
        [failure]
            .into_iter()
            .chain(joined.map(|it| Self::bare(Called::Unnamed, it)))
    }

    fn unnamed(text: &str) -> Self {
        let words = plain(text);
        let is_call = REMAINS.find::<0>(text).is_some()
            && !words.contains("kubernetes.default.svc")
            || Symptom::begins(words.trim_start_matches(['.', '…', '"', ':', ' ']));
        let symptom = match Symptom::of_other(&words) {
            Symptom::Plain(_) if words.contains("denied the request") => {
                Symptom::of_refusal(&words)
            }
            Symptom::RequestTimeout if REMAINS.find::<0>(text).is_none() => Symptom::RequestTimeout,
            _ if is_call => return Self::of_call(Called::Unnamed, text),
            other => other,
        };
        Self::bare(Called::Unnamed, symptom)
    }

    /// Names and URLs say nothing about the cause.
    fn of_call(called: Called, text: &str) -> Self {
        let text = text
            .get(..text.floor_char_boundary(LONGEST_ERROR))
            .unwrap_or_default();
        let url = URL.find::<3>(text);
        let end = plain(url.map_or(text, |(_, rest)| rest));
        let from_proxy = url.and_then(|_| Symptom::after_url(&end));
        let symptom = from_proxy.or_else(|| Symptom::of_call(end.split(" https://").next()?));
        let address = match (url, SERVICE_HOST.find(text)) {
            (Some(([host, port, _], _)), _) => Some(address(host, port.parse().unwrap_or(443))),
            (None, Some(([name, namespace], _))) => {
                Some(address(&format!("{name}.{namespace}.svc"), 443))
            }
            (None, None) => None,
        };
        let service = SERVICE_NAME.find::<2>(text).filter(|_| address.is_none());
        Self {
            service: service.map(|(either, _)| either.concat()),
            address,
            ..Self::bare(called, symptom.unwrap_or(Symptom::Plain(Cause::Unknown)))
        }
    }

    fn bare(called: Called, symptom: Symptom) -> Self {
        Self {
            called,
            address: None,
            service: None,
            symptom,
        }
    }
}

fn address(host: &str, port: i32) -> Address {
    match Vec::from_iter(host.split('.'))[..] {
        [name, namespace, "svc", ..] => Address::Service {
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            port,
        },
        _ => Address::Url(format!("https://{host}:{port}")),
    }
}

/// Undoes what logs, terminals and Markdown do to a message.
fn normalised(text: &str) -> String {
    let text = ["\\n", "\\r", "\\t"]
        .iter()
        .fold(text.to_owned(), |text, escape| text.replace(escape, " "));
    let text = ["“", "”", "&quot;", "&#34;", "\\u0022"]
        .iter()
        .fold(text, |text, quote| text.replace(quote, "\""));
    let text = LINK.replace(&text.replace(['\\', '`'], "").replace("**", ""), "$1$2$3");
    let words = text.split(|c: char| c.is_whitespace() || c == '│');
    Vec::from_iter(words.filter(|word| !["", ">"].contains(word))).join(" ")
}

/// Returns the text as [`Symptom`] reads it.
fn plain(text: &str) -> String {
    QUOTED_NAME.replace(&text.trim().to_ascii_lowercase(), "\"\"")
}
