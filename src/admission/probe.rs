//! What `/probe` says to the client of the self-check's dry run.

use std::fmt;
use std::time::Duration;

use crate::kinds::Unserved;
use crate::text::clipped;

/// It travels as a warning. Replicas of different versions read each other's, so a reader skips
/// the words that it does not know, and free text comes last.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Echo {
    pub nonce: String,
    pub replica: String,
    /// The digest of the registration that the answering replica wants.
    pub wants: String,
    /// How long the call's connection had been open. One from before says nothing about firewalls.
    pub connection_age: Duration,
    /// The targets that the replica may not read.
    pub lacks: Vec<String>,
    /// The replica may not patch volumes.
    pub lacks_trash_right: bool,
    pub unserved: Vec<Unserved>,
    /// Why the replica refuses its policy file.
    pub policy_error: Option<String>,
}

const PREFIX: &str = "doorward probe: ";
/// The API server cuts warnings short that hold over 4 KiB in all.
const MAX_LACKS: usize = 30;
const MAX_UNSERVED: usize = 5;
const POLICY_ERROR: &str = " policy-error=";

impl Echo {
    /// Finds the echo in a `Warning` header.
    pub fn find(header: &str) -> Option<Self> {
        let (_, rest) = header.split_once(PREFIX)?;
        // The header holds it as a quoted string, whose escapes JSON has too.
        let text: String = serde_json::from_str(&format!("\"{rest}")).ok()?;
        let (words, policy_error) = match text.split_once(POLICY_ERROR) {
            Some((words, error)) => (words, Some(error.to_owned())),
            None => (text.as_str(), None),
        };
        let value = |key: &str| {
            let mut words = words.split(' ');
            words.find_map(|word| Some(word.strip_prefix(key)?.to_owned()))
        };
        Some(Self {
            nonce: value("nonce=")?,
            replica: value("replica=")?,
            wants: value("wants=")?,
            connection_age: Duration::from_millis(value("age-ms=")?.parse().ok()?),
            lacks: value("lacks=")
                .iter()
                .flat_map(|all| all.split(','))
                .map(str::to_owned)
                .collect(),
            lacks_trash_right: value("trash=").is_some_and(|word| word == "forbidden"),
            unserved: value("unserved=")
                .iter()
                .flat_map(|all| all.split(','))
                .filter_map(|one| one.split_once('>'))
                .map(|(name, nearest)| Unserved {
                    name: name.to_owned(),
                    nearest: (!nearest.is_empty()).then(|| nearest.to_owned()),
                })
                .collect(),
            policy_error,
        })
    }
}

impl fmt::Display for Echo {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self {
            nonce,
            replica,
            wants,
            connection_age,
            lacks,
            lacks_trash_right,
            unserved,
            policy_error,
        } = self;
        write!(
            formatter,
            "{PREFIX}nonce={nonce} replica={replica} wants={wants} age-ms={}",
            connection_age.as_millis()
        )?;
        if !lacks.is_empty() {
            write!(
                formatter,
                " lacks={}",
                lacks[..lacks.len().min(MAX_LACKS)].join(",")
            )?;
        }
        if *lacks_trash_right {
            formatter.write_str(" trash=forbidden")?;
        }
        if !unserved.is_empty() {
            let word = |it: &Unserved| {
                format!("{}>{}", it.name, it.nearest.as_deref().unwrap_or_default())
            };
            let words = Vec::from_iter(unserved.iter().take(MAX_UNSERVED).map(word));
            write!(formatter, " unserved={}", words.join(","))?;
        }
        // A header is read as text only if it is ASCII.
        policy_error.iter().try_for_each(|error| {
            let error = clipped(error, 600).replace(|c: char| !c.is_ascii(), "?");
            write!(formatter, "{POLICY_ERROR}{error}")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_that_are_not_known_are_skipped() {
        let header = r#"299 - "doorward probe: nonce=n replica=r wants=w pooled=true age-ms=7""#;
        let echo = Echo::find(header).unwrap();
        assert_eq!(
            (&*echo.wants, echo.connection_age, echo.policy_error),
            ("w", Duration::from_millis(7), None)
        );
    }

    #[test]
    fn a_policy_error_stays_text() {
        let echo = Echo {
            policy_error: Some(r#"unknown key "a\b" age-ms=9"#.to_owned()),
            lacks: vec!["a.example.com".to_owned(), "b".to_owned()],
            lacks_trash_right: true,
            ..Echo::default()
        };
        let header = format!("299 - {:?}", echo.to_string());
        assert_eq!(Echo::find(&header), Some(echo));
    }
}
