//! Where in an object something is.

use std::fmt::{self, Write};

use serde::{Deserialize, Serialize};

use crate::text::clipped;

/// A path as Kubernetes prints it: `spec.nodeSets[0].podTemplate.metadata.annotations[a.b/c]`.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FieldPath(String);

impl FieldPath {
    /// For paths written in the code. Names from an object go through [`Self::field`].
    pub fn new(dotted: &str) -> Self {
        Self(dotted.to_owned())
    }

    pub fn field(mut self, name: &str) -> Self {
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
        if name.is_empty() || name.len() > 64 || !name.bytes().all(plain) {
            return self.key(name);
        }
        if !self.0.is_empty() {
            self.0.push('.');
        }
        self.0.push_str(name);
        self
    }

    pub fn fields(self, names: &[&str]) -> Self {
        names.iter().fold(self, |path, name| path.field(name))
    }

    pub fn key(mut self, key: &str) -> Self {
        self.0.extend(["[", &clipped(key, 317), "]"]);
        self
    }

    pub fn index(mut self, index: usize) -> Self {
        // Writing to a String cannot fail.
        let _ = write!(self.0, "[{index}]");
        self
    }

    /// Appends a path that starts where this one ends.
    pub fn join(mut self, inner: &Self) -> Self {
        if !self.0.is_empty() && !inner.0.is_empty() && !inner.0.starts_with('[') {
            self.0.push('.');
        }
        self.0.push_str(&inner.0);
        self
    }

    /// Whether this is `outer`, or something inside it.
    pub fn is_within(&self, outer: &Self) -> bool {
        let rest = self.0.strip_prefix(&outer.0);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    }

    /// The rest of this path after `outer`, if it is within that.
    pub fn below(&self, outer: &Self) -> Option<Self> {
        let rest = self
            .0
            .strip_prefix(&outer.0)
            .filter(|_| self.is_within(outer))?;
        Some(Self::new(rest.trim_start_matches('.')))
    }

    /// The paths that this one is inside of, up to its first key or index.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> {
        let fields = self.0.split_inclusive('[').next().unwrap_or_default();
        let ends = fields.match_indices(['.', '[']);
        ends.map(|(end, _)| Self::new(&fields[..end]))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}
