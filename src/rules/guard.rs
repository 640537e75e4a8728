//! A mistake that the API server can prove without doorward, and so refuse while that is dead.

use super::interest::Operation;
use crate::cel::Expr;
use crate::kinds::Kind;

pub struct Guard<'k> {
    /// This is spelt in the letters of a DNS name. It is all that people see while doorward is dead.
    pub mistake: String,
    /// Each kind has the operations in which the mistake can be made.
    pub kinds: Vec<(&'k Kind, &'static [Operation])>,
    /// Most sound objects fail this quick test.
    pub is_possible: Expr,
    /// It may miss a mistake, but must never hold for a write that the rule would admit.
    pub is_made: Expr,
    /// The object must lack this label too, which the API server tells without CEL.
    pub object_lacks: Option<String>,
    pub namespace_lacks: Option<String>,
    /// The object must have this label, with the value `true`.
    pub object_has: Option<&'static str>,
}

impl<'k> Guard<'k> {
    pub fn new(
        mistake: impl Into<String>,
        kinds: impl IntoIterator<Item = (&'k Kind, &'static [Operation])>,
        is_made: Expr,
    ) -> Self {
        Self {
            mistake: mistake.into(),
            kinds: kinds.into_iter().collect(),
            is_possible: Expr::ALWAYS,
            is_made,
            object_lacks: None,
            namespace_lacks: None,
            object_has: None,
        }
    }

    pub fn is_for_deletions(&self) -> bool {
        self.writes().any(|(.., it)| it == Operation::Delete)
    }

    /// Gives each kind, subresource and operation that it is for.
    pub fn writes(&self) -> impl Iterator<Item = (&'k Kind, &'k str, Operation)> {
        let kinds = self.kinds.iter();
        kinds.flat_map(|(kind, operations)| operations.iter().map(|one| (*kind, "", *one)))
    }
}
