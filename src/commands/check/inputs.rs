//! From the paths on the command line to texts, one at a time.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::folders::{Found, Skipped, Unwanted, manifests_in};
use super::tracked::Tracked;
use crate::files::{self, FileError};
use crate::manifest::{Source, seems_to_hold_objects};

const MAX_INPUT_BYTES: usize = 128 << 20;

pub struct Input {
    pub name: String,
    pub found: Found,
    pub source: Source,
}

/// An input that is needed again. A file is read anew, so that only one text is held at a time.
pub enum Deferred {
    File(Found),
    Stream(Input),
}

impl Deferred {
    pub fn reopen(self) -> Result<Input, FileError> {
        match self {
            Self::File(found) => open(found),
            Self::Stream(input) => Ok(input),
        }
    }
}

impl Input {
    /// Standard input has no path.
    pub fn path(&self) -> Option<&Path> {
        Some(&*self.found.path).filter(|path| !files::is_stdin(path))
    }

    pub fn defer(self) -> Deferred {
        // On some systems, opening /dev/stdin again goes on where the first reading ended.
        match self
            .path()
            .is_some_and(|path| path.is_file() && !path.starts_with("/dev"))
        {
            true => Deferred::File(self.found),
            false => Deferred::Stream(self),
        }
    }

    /// A syntax error in a file that is not meant for Kubernetes is not reported.
    pub fn is_for_kubernetes(&self) -> bool {
        self.path().is_none() || seems_to_hold_objects(self.source.text())
    }
}

pub fn read(
    paths: &[PathBuf],
    unwanted: Unwanted,
    passed_over: &mut Skipped,
) -> impl Iterator<Item = Result<Input, FileError>> + use<> {
    let mut tracked = Tracked::default();
    let mut files = Vec::from_iter(paths.iter().flat_map(|path| {
        match path.is_dir() && !files::is_stdin(path) {
            true => manifests_in(path, unwanted, &mut tracked, passed_over),
            false => vec![Ok(Found {
                path: path.clone(),
                inside: PathBuf::new(),
                is_patch: false,
            })],
        }
    }));
    // A file may be named twice, or be linked to from its own folder.
    let mut seen = HashSet::new();
    files.retain(|file| {
        file.iter().all(|Found { path, .. }| {
            seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone()))
        })
    });
    files.into_iter().map(|file| open(file?))
}

fn open(found: Found) -> Result<Input, FileError> {
    let path = found.path.as_path();
    let bytes = files::read(path, MAX_INPUT_BYTES)?;
    let source = Source::decode(&bytes).map_err(std::io::Error::other);
    let file = Some(path).filter(|path| !files::is_stdin(path));
    Ok(Input {
        name: file.map_or("<stdin>".to_owned(), |path| path.display().to_string()),
        source: source.map_err(FileError::on("read", path))?,
        found,
    })
}
