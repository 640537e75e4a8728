//! Reading files, up to a limit.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
#[error("cannot {verb} {}: {source}", path.display())]
pub struct FileError {
    verb: &'static str,
    path: PathBuf,
    pub source: io::Error,
}

impl FileError {
    pub fn on(verb: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        let path = path.to_owned();
        move |source| Self { verb, path, source }
    }

    pub fn is_not_found(&self) -> bool {
        self.source.kind() == io::ErrorKind::NotFound
    }
}

/// For certificates, keys and pasted errors.
pub const SMALL_FILE_BYTES: usize = 1 << 20;

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// `-` is standard input.
pub fn read(path: &Path, limit: usize) -> Result<Vec<u8>, FileError> {
    let read = || {
        let too_large = || {
            io::Error::other(format!(
                "it is larger than the limit of {} MiB",
                limit >> 20
            ))
        };
        let mut bytes = Vec::new();
        let input: Box<dyn Read> = if is_stdin(path) {
            Box::new(io::stdin())
        } else {
            let file = File::open(path)?;
            let length = usize::try_from(file.metadata()?.len())
                .ok()
                .filter(|length| *length <= limit);
            bytes.reserve_exact(length.ok_or_else(too_large)?);
            Box::new(file)
        };
        input.take(limit as u64 + 1).read_to_end(&mut bytes)?;
        if bytes.len() > limit {
            Err(too_large())
        } else {
            Ok(bytes)
        }
    };
    read().map_err(FileError::on("read", path))
}
