//! Bounds what is built from one input, and with that the time and memory that it takes.

use std::borrow::Cow;
use std::cell::Cell;

use super::fault::{Fault, MAX_DOCUMENT_VALUES, MAX_DOCUMENTS, MAX_ITEMS, ReadError};
use super::node::{Span, Value};
use crate::object::json::Json;

/// A document costs a server more than its values: it has an entry in the answer.
const VALUES_PER_DOCUMENT: usize = 20;
/// What a value takes in memory. Whatever else a document holds counts as values at this rate.
const BYTES_PER_VALUE: usize = 48;
const BYTES_PER_COLLECTION: usize = 24;

/// Counts what has been read of one input.
#[derive(Default)]
pub struct Allowance {
    most_values: usize,
    values: Cell<usize>,
    documents: Cell<usize>,
    bytes_in_document: Cell<usize>,
}

impl Allowance {
    pub fn of(most_values: usize) -> Self {
        Self {
            most_values,
            ..Self::default()
        }
    }

    pub fn start_document(&self, span: &Span) -> Result<(), ReadError> {
        self.bytes_in_document.set(0);
        self.spend_documents(1, span)
    }

    pub fn spend_documents(&self, count: usize, span: &Span) -> Result<(), ReadError> {
        add(&self.documents, count);
        add(&self.values, count * VALUES_PER_DOCUMENT);
        self.check(span)
    }

    pub fn spend(&self, values: usize, span: &Span) -> Result<(), ReadError> {
        add(&self.values, values);
        self.spend_bytes(values.saturating_mul(BYTES_PER_VALUE), span)
    }

    /// Counts what `value` holds outside itself: a collection's header, or a copy of its text.
    pub fn spend_on(&self, value: &Value, span: &Span) -> Result<(), ReadError> {
        let bytes = match value {
            Value::List(_) | Value::Map(_) => BYTES_PER_COLLECTION,
            Value::Block(text) => text.len() + BYTES_PER_COLLECTION,
            Value::Scalar(Json::String(Cow::Owned(text))) => text.capacity(),
            Value::Scalar(_) => return Ok(()),
        };
        self.spend_bytes(bytes, span)
    }

    /// Counts memory that is held beside the values, until the document has been checked.
    pub fn spend_bytes(&self, bytes: usize, span: &Span) -> Result<(), ReadError> {
        add(&self.bytes_in_document, bytes);
        self.check(span)
    }

    /// Whether the rest of the input is refused too, and not just this document.
    pub fn is_spent(&self) -> bool {
        self.values.get() > self.most_values || self.documents.get() > MAX_DOCUMENTS
    }

    fn check(&self, span: &Span) -> Result<(), ReadError> {
        let fault = if self.values.get() > self.most_values {
            Fault::TooManyValues(self.most_values)
        } else if self.documents.get() > MAX_DOCUMENTS {
            Fault::TooManyDocuments
        } else if self.bytes_in_document.get() > MAX_DOCUMENT_VALUES * BYTES_PER_VALUE {
            Fault::DocumentTooFull
        } else {
            return Ok(());
        };
        Err(fault.at(span.clone()))
    }
}

fn add(counter: &Cell<usize>, more: usize) {
    counter.update(|count| count.saturating_add(more));
}

/// A collection is copied as it grows, so one alone must not take a document's whole allowance.
pub fn push_within_limit<T>(items: &mut Vec<T>, item: T, span: &Span) -> Result<(), ReadError> {
    if items.len() == MAX_ITEMS {
        return Err(Fault::TooManyItems.at(span.clone()));
    }
    items.push(item);
    Ok(())
}
