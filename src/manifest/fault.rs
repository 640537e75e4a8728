//! Why a document cannot be checked.

use super::node::Span;
use crate::text::{clipped, quoted};

pub const MAX_DOCUMENT_BYTES: usize = 64 << 20;
/// The objects in a list count as documents too.
pub const MAX_DOCUMENTS: usize = 250_000;
/// Keys count as values, here and for an object.
pub const MAX_DOCUMENT_VALUES: usize = 6_000_000;
pub const MAX_OBJECT_VALUES: usize = 400_000;
/// The most items of one list, or keys of one map.
pub const MAX_ITEMS: usize = 400_000;
pub const MAX_DEPTH: usize = 200;

#[derive(Debug, PartialEq)]
pub struct ReadError {
    pub span: Span,
    pub fault: Fault,
    /// The document may be a Secret, so its text must not be shown.
    pub is_sensitive: bool,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("syntax error: {}", clipped(.0, 200))]
    Syntax(String),
    #[error("the key {} is repeated, and only its last value counts; keep one of them, or put --- between two objects", quoted(.0))]
    RepeatedKey(String),
    #[error(
        "this is an unrendered template; render it first, as in `helm template . | doorward check -`, or --exclude it"
    )]
    Template,
    #[error("a key must be a single value, not a list or an object")]
    CollectionAsKey,
    #[error("<< can only merge an object, or a list of objects")]
    BadMerge,
    #[error("this alias is inside its own anchor")]
    AliasOfItself,
    #[error("aliases expand this document past the limit: 100 times its size, or a million values")]
    AliasBomb,
    #[error("nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
    #[error("this document is larger than {} MiB; split it", MAX_DOCUMENT_BYTES >> 20)]
    TooLarge,
    #[error("this document is past the limit of {MAX_DOCUMENT_VALUES} values; split it")]
    DocumentTooFull,
    #[error("this object is past the limit of {MAX_OBJECT_VALUES} values; make it smaller")]
    ObjectTooFull,
    #[error("this list or map is past the limit of {MAX_ITEMS} items; split it")]
    TooManyItems,
    #[error(
        "this input is past the limit of {MAX_DOCUMENTS} documents and objects, and the rest was not checked; split it"
    )]
    TooManyDocuments,
    #[error(
        "a server reads at most {0} values at once, and the rest was not checked; send less, or run doorward check without --server"
    )]
    TooManyValues(usize),
    #[error("this object has no {0}; add it, spelled just so")]
    Lacks(&'static str),
    #[error("the {0} must be a list; start each with \"- \"")]
    NotAList(&'static str),
    #[error("there is no kind {} in {}; did you mean {meant}?", quoted(.kind), quoted(.api_version))]
    NoSuchKind {
        api_version: String,
        kind: String,
        meant: String,
    },
    #[error("{} is not a kind; write one in ASCII letters and digits, such as StatefulSet", quoted(.0))]
    NotAKind(String),
    #[error("this is a no-break space (U+00A0), as web pages have them; replace each with a space")]
    NoBreakSpace,
}

impl ReadError {
    /// As opposed to that of something which was seen to be an object.
    pub fn is_of_the_text(&self) -> bool {
        !matches!(
            self.fault,
            Fault::RepeatedKey(_) | Fault::Lacks(_) | Fault::NotAList(_) | Fault::ObjectTooFull
        )
    }

    pub fn lacks_a_field(&self) -> bool {
        matches!(self.fault, Fault::Lacks(_))
    }

    pub fn is_a_misspelt_kind(&self) -> bool {
        matches!(self.fault, Fault::NoSuchKind { .. })
    }

    /// Otherwise its document was not checked.
    pub fn is_a_repeated_key(&self) -> bool {
        matches!(self.fault, Fault::RepeatedKey(_))
    }
}

impl Fault {
    pub(super) fn at(self, span: Span) -> ReadError {
        ReadError {
            span,
            fault: self,
            is_sensitive: false,
        }
    }
}
