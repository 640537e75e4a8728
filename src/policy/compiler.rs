//! From the bytes of a policy file, and the flags that override it, to a policy.

use super::{Policy, PolicyError, PolicyFile};
use crate::rules::pattern::Pattern;

#[derive(Debug, thiserror::Error)]
#[error("the policy {origin} is invalid: {source}")]
pub struct InvalidPolicy {
    origin: String,
    source: PolicyError,
}

impl InvalidPolicy {
    pub fn is_empty(&self) -> bool {
        matches!(self.source, PolicyError::Empty)
    }
}

#[derive(Clone)]
pub struct Compiler {
    /// What errors call the file.
    pub origin: String,
    pub own_namespace: String,
    /// In place of `nodeLabels.exposed`.
    pub exposed: Option<Vec<Pattern>>,
}

impl Compiler {
    pub fn compile(&self, bytes: &[u8]) -> Result<Policy, InvalidPolicy> {
        let compiled = PolicyFile::parse(bytes).and_then(|mut file| {
            if let Some(exposed) = &self.exposed {
                file.node_labels.exposed = exposed.clone();
            }
            Policy::new(file, &self.own_namespace)
        });
        compiled.map_err(|source| InvalidPolicy {
            origin: self.origin.clone(),
            source,
        })
    }

    /// Where no other policy could be meant, an empty one is the defaults.
    pub fn compile_or_default(&self, bytes: &[u8]) -> Result<Policy, InvalidPolicy> {
        match self.compile(bytes) {
            Err(error) if error.is_empty() => self.compile(b"{}"),
            compiled => compiled,
        }
    }
}
