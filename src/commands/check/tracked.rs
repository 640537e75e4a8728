//! Asks git which files it tracks, since no ignore rule applies to those.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::process::Command;

/// The root of the git work tree that `path` is in.
pub fn repository_of(path: &Path) -> Option<PathBuf> {
    let path = path.canonicalize().ok()?;
    path.ancestors()
        .find(|folder| folder.join(".git").exists())
        .map(Path::to_owned)
}

/// The files of each repository that was asked about, or None where git did not tell.
#[derive(Default)]
pub struct Tracked(HashMap<PathBuf, Option<BTreeSet<PathBuf>>>);

impl Tracked {
    /// Whether git may track `path`, or something in it.
    pub fn may_hold(&mut self, path: &Path) -> bool {
        let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
        let Some((root, folder)) = folder.as_deref().and_then(repository_of).zip(folder) else {
            return false;
        };
        let path = folder.join(path.file_name().unwrap_or_default());
        let path = PathBuf::from(&*path.strip_prefix(&root).unwrap_or(&path).to_string_lossy());
        let files = self.0.entry(root).or_insert_with_key(|root| files_of(root));
        files.as_ref().is_none_or(|files| {
            let next = files.range(path.clone()..).next();
            next.is_some_and(|file| file.starts_with(&path))
        })
    }
}

fn files_of(root: &Path) -> Option<BTreeSet<PathBuf>> {
    if root.join(".git").is_dir() && matches!(root.join(".git/index").try_exists(), Ok(false)) {
        return Some(BTreeSet::new());
    }
    let mut git = Command::new("git");
    // A repository's configuration can name any program as its file system monitor.
    git.args(["-c", "core.fsmonitor=false", "ls-files", "-z"]);
    // A hook's variables may be those of another repository, and git must not look above this one.
    for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
        git.env_remove(variable);
    }
    git.env("GIT_CEILING_DIRECTORIES", root.parent().unwrap_or(root));
    let output = git.current_dir(root).output().ok()?;
    let names = String::from_utf8_lossy(&output.stdout);
    let files = names.split_terminator('\0').map(PathBuf::from);
    output.status.success().then(|| files.collect())
}
