//! The text of one input, and positions in it.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::node::Span;
use crate::text::{self, NotText};

/// The line and the column count from 1; the column counts characters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

/// A cursor is kept for each block of this size, since an input may be one line or millions.
const BLOCK: usize = 512;

pub struct Source {
    text: String,
    block_starts: OnceLock<Vec<Cursor>>,
}

#[derive(Clone, Copy)]
struct Cursor {
    position: Position,
    line_start: usize,
}

impl Source {
    pub fn decode(bytes: &[u8]) -> Result<Self, NotText> {
        Ok(Self {
            text: text::decode(bytes)?.into_owned(),
            block_starts: OnceLock::new(),
        })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn position(&self, offset: usize) -> Position {
        self.place(offset).position
    }

    /// The line in which `span` starts, without its line end and no further than `span` goes.
    pub fn line_up_to(&self, span: Span) -> Span {
        let start = self.place(span.start).line_start;
        let [from, to] =
            [span.start, span.end.max(span.start)].map(|at| self.text.floor_char_boundary(at));
        let length = memchr::memchr2(b'\n', b'\r', &self.text.as_bytes()[from..to]);
        let line = &self.text[start..length.map_or(to, |length| from + length)];
        start..start + line.trim_end_matches('\r').len()
    }

    fn place(&self, offset: usize) -> Cursor {
        let block_starts = self.block_starts.get_or_init(|| {
            let mut place = Cursor {
                position: Position { line: 1, column: 1 },
                line_start: 0,
            };
            let blocks = (0..=self.text.len()).step_by(BLOCK).map(|start| {
                place = self.advance(place, start.saturating_sub(BLOCK)..start);
                place
            });
            blocks.collect()
        });
        let offset = offset.min(self.text.len());
        self.advance(block_starts[offset / BLOCK], offset / BLOCK * BLOCK..offset)
    }

    fn advance(&self, mut place: Cursor, over: Span) -> Cursor {
        let bytes = self.text.as_bytes();
        for at in over {
            if bytes[at] == b'\n' || bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n') {
                place.position.line += 1;
                (place.position.column, place.line_start) = (1, at + 1);
            } else if self.text.is_char_boundary(at) {
                place.position.column += 1;
            }
        }
        place
    }
}
