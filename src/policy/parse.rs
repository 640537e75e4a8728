//! From the bytes of a policy file to its contents, or to an error that a person can act on.

use serde::de::DeserializeOwned;
use serde_saphyr::{Error, UserMessageFormatter};

use super::file::PolicyFile;
use crate::kinds::InvalidTarget;
use crate::text::{self, NotText, clipped, nearest, quoted};

/// What a ConfigMap can hold.
pub const MAX_POLICY_BYTES: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum PolicyError {
    #[error("larger than 1 MiB")]
    TooLarge,
    /// More likely a failed write than a wish to drop every setting.
    #[error("it is empty; to return to the defaults, write {{}} in it")]
    Empty,
    #[error(transparent)]
    Encoding(#[from] NotText),
    #[error("line {line}, column {column}: {problem}")]
    At {
        line: u64,
        column: u64,
        problem: String,
    },
    #[error("{0}")]
    Unreadable(String),
    #[error("it holds {0} YAML documents, and a policy is one")]
    SeveralDocuments(usize),
    #[error(transparent)]
    Target(#[from] InvalidTarget),
}

impl PolicyFile {
    pub fn parse(bytes: &[u8]) -> Result<Self, PolicyError> {
        if bytes.len() > MAX_POLICY_BYTES {
            return Err(PolicyError::TooLarge);
        }
        let mut documents = documents::<Option<Self>>(&text::decode(bytes)?)?;
        documents.retain(Option::is_some);
        match documents.len() {
            0 | 1 => documents.pop().flatten().ok_or(PolicyError::Empty),
            count => Err(PolicyError::SeveralDocuments(count)),
        }
    }
}

fn documents<T: DeserializeOwned>(yaml: &str) -> Result<Vec<T>, PolicyError> {
    serde_saphyr::from_multiple(yaml).map_err(|error| {
        let mut problem = describe(error.without_snippet());
        if yaml.contains(":\u{a0}") || yaml.contains("\n\u{a0}") {
            problem += "; the file has no-break spaces (U+00A0), so replace them with spaces";
        }
        match error.location() {
            Some(at) => PolicyError::At {
                line: at.line(),
                column: at.column(),
                problem,
            },
            None => PolicyError::Unreadable(problem),
        }
    })
}

fn describe(error: &Error) -> String {
    let unknown = |what: &str, typed: &str, known: &[&str]| {
        let typed_text = quoted(typed);
        match nearest(typed, known.iter().copied()) {
            Some(meant) => format!("unknown {what} {typed_text}; did you mean \"{meant}\"?"),
            None => format!(
                "unknown {what} {typed_text}; write one of: {}",
                known.join(", ")
            ),
        }
    };
    match error {
        Error::SerdeUnknownField {
            field, expected, ..
        } => unknown("key", field, expected),
        Error::SerdeUnknownVariant {
            variant, expected, ..
        } => {
            let documented: Vec<_> = expected.iter().copied().filter(|v| *v != "false").collect();
            match &**variant {
                "" | "~" => format!(
                    "the value is missing; write one of: {}",
                    documented.join(", ")
                ),
                _ => unknown("value", variant, &documented),
            }
        }
        other => {
            let message = other.render_with_formatter(&UserMessageFormatter);
            let without_position = message.rsplit_once(" at line ").map_or(&*message, |m| m.0);
            let in_plain_words = without_position
                .replace("mapping start", "\"key: value\" lines here")
                .replace("sequence start", "a list here, such as [a, b]")
                .replace("invalid boolean", "expected true or false")
                .replace(
                    "escape character",
                    "escape character; put a pattern in single quotes",
                );
            clipped(&in_plain_words, 600).into_owned()
        }
    }
}
