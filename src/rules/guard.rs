//! A mistake that the API server can prove without doorward, and so refuse while that is dead.

use crate::cel::Expr;
use crate::kinds::Kind;

pub struct Guard<'k> {
    /// In the letters of a DNS name. It is all that people see while doorward is dead.
    pub mistake: String,
    /// Each with the operations in which it can be made.
    pub kinds: Vec<(&'k Kind, Operations)>,
    /// A quick test that most sound objects fail.
    pub is_possible: Expr,
    /// It may miss a mistake, but must never hold for a write that the rule would admit.
    pub is_made: Expr,
    /// A label that the object must lack for that, which the API server tells without CEL.
    pub object_lacks: Option<String>,
    pub namespace_lacks: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Operations {
    Create,
    Update,
    Both,
}

impl<'k> Guard<'k> {
    pub fn new(
        mistake: impl Into<String>,
        kinds: impl IntoIterator<Item = (&'k Kind, Operations)>,
        is_made: Expr,
    ) -> Self {
        Self {
            mistake: mistake.into(),
            kinds: kinds.into_iter().collect(),
            is_possible: Expr::ALWAYS,
            is_made,
            object_lacks: None,
            namespace_lacks: None,
        }
    }
}

impl Operations {
    pub fn names(self) -> &'static [&'static str] {
        match self {
            Self::Create => &["CREATE"],
            Self::Update => &["UPDATE"],
            Self::Both => &["CREATE", "UPDATE"],
        }
    }
}
