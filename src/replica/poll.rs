//! Notices changed files by reading them. Unlike inotify, that follows the kubelet's symlink swap.

use std::path::PathBuf;
use std::time::Duration;

use crate::blocking::run_blocking;
use crate::files::{self, FileError, SMALL_FILE_BYTES};

pub type Contents<const N: usize> = [Result<Vec<u8>, FileError>; N];

pub struct Poll<const N: usize> {
    paths: [PathBuf; N],
    period: Duration,
    /// None for a file that could not be read.
    reported: [Option<Vec<u8>>; N],
}

impl<const N: usize> Poll<N> {
    pub fn new(paths: [PathBuf; N], known: [Option<Vec<u8>>; N], period: Duration) -> Self {
        Self {
            paths,
            period,
            reported: known,
        }
    }

    pub fn read(paths: &[PathBuf; N]) -> Contents<N> {
        paths
            .each_ref()
            .map(|path| files::read(path, SMALL_FILE_BYTES))
    }

    /// Waits for new contents that read the same twice, so that a write in progress passes unseen.
    pub async fn changed(&mut self) -> Contents<N> {
        let mut previous = self.reported.clone();
        loop {
            tokio::time::sleep(self.period).await;
            let paths = self.paths.clone();
            let contents = run_blocking(move || Self::read(&paths)).await;
            let current = contents.each_ref().map(|read| read.as_ref().ok().cloned());
            if current == previous && current != self.reported {
                self.reported = current;
                return contents;
            }
            previous = current;
        }
    }
}
