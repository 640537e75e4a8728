//! What `/probe` says to the client of the self-check's dry run.

use std::fmt;

/// It travels as a warning. Replicas of different versions read each other's, so it only grows
/// at its end.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Echo {
    pub nonce: String,
    pub replica: String,
    /// The digest of the registration that the answering replica wants.
    pub wants: String,
    /// The call came over a connection that was open already, so it says nothing about firewalls.
    pub pooled: bool,
}

const PREFIX: &str = "doorward probe: ";

impl Echo {
    /// Finds the echo in a `Warning` header.
    pub fn find(header: &str) -> Option<Self> {
        let (_, rest) = header.split_once(PREFIX)?;
        let value = |key: &str| {
            let mut words = rest.split([' ', '"']);
            words.find_map(|word| Some(word.strip_prefix(key)?.to_owned()))
        };
        Some(Self {
            nonce: value("nonce=")?,
            replica: value("replica=")?,
            wants: value("wants=")?,
            pooled: value("pooled=").is_some_and(|value| value == "true"),
        })
    }
}

impl fmt::Display for Echo {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self {
            nonce,
            replica,
            wants,
            pooled,
        } = self;
        write!(
            formatter,
            "{PREFIX}nonce={nonce} replica={replica} wants={wants} pooled={pooled}"
        )
    }
}
