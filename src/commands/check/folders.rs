//! Finds the manifests in a folder, and notes what it passes over.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use globset::{GlobBuilder, GlobMatcher};
use ignore::WalkBuilder;
use serde_json::Value;
use walkdir::WalkDir;

use super::tracked::{Tracked, repository_of};
use crate::files::{self, FileError};
use crate::text::{first_few, shell_word};

const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];
const EDITORS: [&str; 8] = [
    ".vscode",
    ".idea",
    ".vs",
    ".zed",
    ".fleet",
    ".cursor",
    ".history",
    ".devcontainer",
];
const MOST_NAMES: usize = 3;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    ChartTemplates,
    Patch,
    Kustomization,
    Editor,
    IgnoredByGit,
    Excluded,
}

#[derive(Clone)]
pub struct Found {
    pub path: PathBuf,
    /// The path within the folder that was searched, which is empty for a file that was named.
    pub inside: PathBuf,
    /// A kustomization names the file as a patch.
    pub is_patch: bool,
}

/// The paths that were passed over, by the reason. A template or a patch is named by its folder.
#[derive(Default)]
pub struct Skipped(BTreeMap<Reason, BTreeSet<PathBuf>>);

/// One `--exclude`.
#[derive(Clone)]
pub struct Exclusion {
    glob: GlobMatcher,
    /// As in a .gitignore, `/test` is not every folder of that name. Nor is `./test`.
    is_anchored: bool,
}

impl FromStr for Exclusion {
    type Err = globset::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let anchored = text.strip_prefix("./").or(text.strip_prefix('/'));
        let mut glob = GlobBuilder::new(anchored.unwrap_or(text).trim_end_matches('/'));
        Ok(Self {
            glob: glob.literal_separator(true).build()?.compile_matcher(),
            is_anchored: anchored.is_some(),
        })
    }
}

impl Exclusion {
    fn names(&self, path: &Path, inside: &Path) -> bool {
        let starts = [".", "/"].map(|start| path.strip_prefix(start).ok());
        let name = path.file_name().filter(|_| !self.is_anchored);
        let spellings = [Some(path), Some(inside), name.map(Path::new)];
        let mut spellings = spellings.into_iter().chain(starts).flatten();
        spellings.any(|spelling| self.glob.is_match(spelling))
    }
}

/// What to pass over, besides charts' templates and editors' folders.
#[derive(Clone, Copy)]
pub struct Unwanted<'a> {
    pub excluded: &'a [Exclusion],
    pub what_git_ignores: bool,
}

pub fn manifests_in(
    folder: &Path,
    unwanted: Unwanted,
    tracked: &mut Tracked,
    passed_over: &mut Skipped,
) -> Vec<Result<Found, FileError>> {
    // Outside a repository, the .gitignore files above the folder are somebody else's.
    let is_in_git = repository_of(folder).is_some();
    let mut git = WalkBuilder::new(folder);
    git.hidden(false)
        .ignore(false)
        .parents(is_in_git)
        .require_git(is_in_git)
        .git_global(is_in_git);
    let mut git = git.build_matchers();
    git.retain(|_| unwanted.what_git_ignores);

    let mut is_wanted = |path: &Path, is_folder: bool| {
        let name = path.file_name().unwrap_or_default();
        let inside = path.strip_prefix(folder).unwrap_or(path);
        let chart = path
            .parent()
            .filter(|parent| name == "templates" && parent.join("Chart.yaml").exists());
        let (reason, shown) = match chart {
            _ if path == folder => return true,
            _ if name == ".git" || name == "node_modules" || !is_folder && !is_manifest(path) => {
                return false;
            }
            _ if unwanted.excluded.iter().any(|it| it.names(path, inside)) => {
                (Reason::Excluded, path)
            }
            _ if EDITORS.iter().any(|editor| name == *editor) => (Reason::Editor, path),
            _ if git
                .iter_mut()
                .any(|git| git.matched(inside, is_folder).is_ignore())
                && !tracked.may_hold(path) =>
            {
                (Reason::IgnoredByGit, path)
            }
            Some(chart) => (Reason::ChartTemplates, chart),
            None => return true,
        };
        passed_over.add(reason, shown);
        false
    };
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name();
    let entries = walk.into_iter();
    let entries =
        Vec::from_iter(entries.filter_entry(|it| is_wanted(it.path(), it.file_type().is_dir())));
    let found = entries.into_iter().filter_map(|entry| match entry {
        Ok(entry) => entry.file_type().is_file().then(|| Ok(entry.into_path())),
        Err(error) => {
            let at = error.path().unwrap_or(folder).to_owned();
            // A link back to a parent leads to nothing new.
            let matters = error.loop_ancestor().is_none() && is_wanted(&at, at.is_dir());
            matters.then(|| Err(FileError::on("read", &at)(error.into())))
        }
    });
    let found = Vec::from_iter(found);

    let mut patches = HashMap::new();
    for file in found.iter().flatten() {
        let is_kustomization = file.file_stem().is_some_and(|it| it == "kustomization");
        if let Some(overlay) = file.parent().filter(|_| is_kustomization) {
            passed_over.add(Reason::Kustomization, overlay);
            patches.extend(patches_of(file, overlay).into_iter().flatten());
        }
    }
    let mut marked = |path: PathBuf| {
        let overlay = path.canonicalize().ok().and_then(|path| patches.get(&path));
        let is_patch = overlay
            .inspect(|overlay| passed_over.add(Reason::Patch, overlay))
            .is_some();
        let inside = path.strip_prefix(folder).unwrap_or(&path).to_owned();
        Found {
            path,
            inside,
            is_patch,
        }
    };
    found
        .into_iter()
        .map(|file| file.map(&mut marked))
        .collect()
}

fn is_manifest(path: &Path) -> bool {
    path.extension().is_some_and(|own| {
        EXTENSIONS
            .iter()
            .any(|extension| own.eq_ignore_ascii_case(extension))
    })
}

/// Returns the patches that a kustomization names, each with its folder. A patch looks like an incomplete object.
fn patches_of(file: &Path, overlay: &Path) -> Option<Vec<(PathBuf, PathBuf)>> {
    let fields: Value =
        serde_saphyr::from_slice(&files::read(file, files::SMALL_FILE_BYTES).ok()?).ok()?;
    let entries = ["patches", "patchesStrategicMerge"]
        .iter()
        .filter_map(|key| fields[key].as_array())
        .flatten();
    let names = entries.filter_map(|entry| entry.as_str().or(entry["path"].as_str()));
    Some(
        names
            .filter_map(|name| Some((overlay.join(name).canonicalize().ok()?, overlay.to_owned())))
            .collect(),
    )
}

impl Skipped {
    fn add(&mut self, reason: Reason, path: &Path) {
        self.0.entry(reason).or_default().insert(path.to_owned());
    }

    pub fn keep_only_the_excluded(&mut self) {
        self.0.retain(|reason, _| *reason == Reason::Excluded);
    }

    /// What a kustomization lists and renames matters only to what disappears.
    pub fn forget_kustomizations(&mut self) {
        self.0.remove(&Reason::Kustomization);
    }

    /// Returns one note for each reason.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(reason, paths)| {
            let names = first_few(paths.iter().map(|path| path.to_string_lossy()), MOST_NAMES);
            // Helm takes `a/b` for a chart in the repository `a`.
            let first = paths.first().map(|path| shell_word(&Path::new(".").join(path.strip_prefix(".").unwrap_or(path)).to_string_lossy()));
            let first = first.unwrap_or_default();
            match reason {
                Reason::ChartTemplates => format!("passed over the chart templates of {names}; to check a chart: helm template {first} | doorward check -"),
                Reason::Patch => format!("checked only the values that the kustomize patches of {names} set; to check an overlay: kubectl kustomize {first} | doorward check -"),
                Reason::Kustomization => format!("did not build the kustomizations of {names}, which may drop or rename a claim; to see that, compare the output of `kubectl kustomize {first}` for both versions"),
                Reason::Editor => format!("passed over editors' folders: {names}"),
                Reason::IgnoredByGit => format!("passed over what git ignores: {names}; a file that you name is always read"),
                Reason::Excluded => format!("passed over what --exclude names: {names}"),
            }
        })
    }
}
