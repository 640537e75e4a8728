//! From the paths on the command line to texts, one at a time.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::files::{self, FileError};
use crate::manifest::Source;

const MAX_INPUT_BYTES: usize = 256 << 20;
const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

pub struct Input {
    pub name: String,
    pub source: Source,
}

pub fn read(paths: &[PathBuf]) -> impl Iterator<Item = Result<Input, FileError>> {
    let mut seen = HashSet::new();
    let files = paths.iter().flat_map(|path| files_at(path));
    // A file may be named twice, or be linked to from its own folder.
    let unique = files.filter(move |file| {
        file.iter()
            .all(|path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())))
    });
    unique.map(|file| open(&file?))
}

fn open(path: &Path) -> Result<Input, FileError> {
    let source = Source::decode(&files::read(path, MAX_INPUT_BYTES)?);
    Ok(Input {
        name: if files::is_stdin(path) {
            "<stdin>".to_owned()
        } else {
            path.display().to_string()
        },
        source: source
            .map_err(std::io::Error::other)
            .map_err(FileError::on("read", path))?,
    })
}

fn files_at(path: &Path) -> Vec<Result<PathBuf, FileError>> {
    if files::is_stdin(path) || !path.is_dir() {
        return vec![Ok(path.to_owned())];
    }
    let is_foreign = |entry: &DirEntry| {
        entry.depth() > 0
            && [".git", "node_modules"]
                .iter()
                .any(|name| entry.file_name() == *name)
    };
    let entries = WalkDir::new(path)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter();
    let found = entries
        .filter_entry(|entry| !is_foreign(entry))
        .filter_map(|entry| match entry {
            Ok(entry) => (entry.file_type().is_file() && is_manifest(entry.path()))
                .then(|| Ok(entry.into_path())),
            Err(error) => {
                let at = error.path().unwrap_or(path).to_owned();
                // A link back to a parent leads to nothing new, and a dangling one matters only by its name.
                let matters = error.loop_ancestor().is_none() && (is_manifest(&at) || at.exists());
                matters.then(|| Err(FileError::on("read", &at)(error.into())))
            }
        });
    found.collect()
}

fn is_manifest(path: &Path) -> bool {
    path.extension().is_some_and(|own| {
        EXTENSIONS
            .iter()
            .any(|extension| own.eq_ignore_ascii_case(extension))
    })
}
