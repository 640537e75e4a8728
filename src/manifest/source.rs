//! The text of one input, and positions in it.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::node::Span;
use crate::text::{self, NotText};

/// Both count from 1; the column counts characters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

/// Characters are counted ahead for blocks of this size, since minified JSON is one long line.
const BLOCK: usize = 4096;

pub struct Source {
    text: String,
    index: OnceLock<Index>,
}

struct Index {
    line_starts: Vec<usize>,
    characters_before_block: Vec<usize>,
}

impl Source {
    pub fn decode(bytes: &[u8]) -> Result<Self, NotText> {
        Ok(Self {
            text: text::decode(bytes)?.into_owned(),
            index: OnceLock::new(),
        })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn position(&self, offset: usize) -> Position {
        let offset = offset.min(self.text.len());
        let line = self
            .index()
            .line_starts
            .partition_point(|start| *start <= offset);
        let before = |offset: usize| {
            let block = offset / BLOCK;
            self.index().characters_before_block[block]
                + characters(&self.text.as_bytes()[block * BLOCK..offset])
        };
        let column = 1 + before(offset) - before(self.index().line_starts[line - 1]);
        Position { line, column }
    }

    /// The bytes of a line, without its end.
    pub fn line(&self, line: usize) -> Span {
        let starts = &self.index().line_starts;
        let start_of = |line: usize| {
            starts
                .get(line.saturating_sub(1))
                .copied()
                .unwrap_or(self.text.len())
        };
        let start = start_of(line);
        start
            ..start
                + self.text[start..start_of(line + 1)]
                    .trim_end_matches(['\r', '\n'])
                    .len()
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let bytes = self.text.as_bytes();
            let ends_line = |at: &usize| {
                bytes[*at] == b'\n' || bytes[*at] == b'\r' && bytes.get(at + 1) != Some(&b'\n')
            };
            let totals = bytes.chunks(BLOCK).scan(0, |total, block| {
                *total += characters(block);
                Some(*total)
            });
            Index {
                line_starts: [0]
                    .into_iter()
                    .chain((0..bytes.len()).filter(ends_line).map(|at| at + 1))
                    .collect(),
                characters_before_block: [0].into_iter().chain(totals).collect(),
            }
        })
    }
}

fn characters(utf8: &[u8]) -> usize {
    utf8.iter().filter(|byte| *byte & 0xc0 != 0x80).count()
}
