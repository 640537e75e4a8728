//! Containers that mount a claim, but whose image keeps its data elsewhere.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::Deserialize;

use super::pairs::Pair;
use super::pods::{Container, Mount, PodSpec, Source, shown};
use crate::object::json::Json;
use crate::rules::finding::{Finding, Findings};
use crate::text::quoted;

/// These fields of a container decide where its data goes.
pub const FIELDS: [&str; 7] = [
    "image",
    "command",
    "args",
    "workingDir",
    "envFrom",
    "env[].name",
    "env[].value",
];

/// A test shows that the file can be read.
static IMAGES: LazyLock<Vec<Image>> =
    LazyLock::new(|| serde_saphyr::from_str(include_str!("images.yaml")).unwrap_or_default());

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Image {
    /// Each is a repository without its registry.
    names: Vec<String>,
    /// These bound the major version, with which the tag starts.
    from: Option<u32>,
    until: Option<u32>,
    /// The data is here by default. `{major}` stands for the major version.
    folder: String,
    /// This folder must last too, so the advice names it.
    also: Option<PathBuf>,
    /// The runtime may put a scratch volume at each `VOLUME`, which hides a mount above it.
    volumes: Vec<PathBuf>,
    /// With these, the container still runs the server.
    programs: Vec<String>,
    /// The value of each of these is the folder. A flag wins over a variable.
    variables: Vec<String>,
    flags: Vec<String>,
    /// Any other argument or variable that holds one of these may move the data too.
    hints: Vec<String>,
    /// So may a file that is mounted at, above or below one of these.
    config: Vec<PathBuf>,
}

/// Where one container keeps its data.
struct Data<'m, 'a> {
    container: &'m Container<'a>,
    image: &'static Image,
    folder: PathBuf,
    /// No flag or variable has chosen the folder.
    is_default: bool,
}

/// `pairs` are the containers that had persistent folders before, which are warned only of what is new.
pub fn check(now: &PodSpec, pairs: &[Pair], findings: &mut Findings) {
    let before = HashMap::<_, _>::from_iter(pairs.iter().map(|(old, new)| (new.name, *old)));
    let servers = now
        .containers
        .iter()
        .filter(|it| now.is_complete && !it.is_init);
    findings.extend(servers.filter_map(Data::of).filter_map(|data| {
        let old = before.get(data.container.name).and_then(|it| Data::of(it));
        let finding = match old.filter(Data::has_no_hint) {
            Some(old) if old.misplaced().is_some() => {
                data.misplaced().filter(|_| old.folder != data.folder)
            }
            Some(old) => data.moved_from(&old).or_else(|| data.misplaced()),
            None => data.misplaced(),
        };
        finding.filter(|_| data.has_no_hint())
    }));
}

/// Gives the folder in which the container surely keeps its data.
pub fn data_folder(container: &Container) -> Option<PathBuf> {
    Some(Data::of(container).filter(Data::has_no_hint)?.folder)
}

impl<'m, 'a> Data<'m, 'a> {
    fn of(container: &'m Container<'a>) -> Option<Self> {
        container.persistent_mounts().next()?;
        let (repository, tag) = container.image();
        let major = tag.split(|it: char| !it.is_ascii_digit()).next()?;
        let image = IMAGES
            .iter()
            .find(|it| it.is(repository, major.parse().ok()))?;
        let default = image.folder.replace("{major}", major);
        let folder = image.folder_in(container, &default)?;
        let is_default = folder == Path::new(&default);
        Some(Self {
            container,
            image,
            folder,
            is_default,
        })
    }

    /// No other variable may move the data. This is asked last, since a container may have thousands.
    fn has_no_hint(&self) -> bool {
        let mut others =
            variables(self.container).filter(|[name, _]| !self.image.is_moved_by(name));
        !others.any(|texts| texts.iter().any(|it| self.image.is_hint(it)))
    }

    /// The mounts are as they were, but the program looks in another folder.
    fn moved_from(&self, old: &Self) -> Option<Finding> {
        let place = |data: &Self, folder: &Path| {
            let mount = data.container.mount_of(folder)?;
            Some((mount.source, mount.in_volume(folder)?))
        };
        let files = place(old, &old.folder).filter(|(source, _)| source.is_claim());
        let is_still_there = files.is_some() && place(self, &old.folder) == files;
        let problem = format!(
            "the image {} kept its data in {}, and now looks for it in {}, so it may start empty",
            quoted(self.container.image().0),
            shown(&old.folder),
            shown(&self.folder),
        );
        let fix = "undo it, or first move or upgrade the data as the image's manual says";
        (is_still_there && place(self, &self.folder) != files)
            .then(|| Finding::warning(self.container.field.clone(), problem, fix))
    }

    fn misplaced(&self) -> Option<Finding> {
        let Self {
            container,
            image,
            folder,
            ..
        } = self;
        let is_hidden = |mount: &Mount| {
            let mut volumes = image.volumes.iter().filter(|it| folder.starts_with(it));
            volumes.any(|it| it.starts_with(&mount.path) && *it != mount.path)
        };
        let may_last = |mount: &&Mount| !matches!(mount.source, Source::Scratch(_));
        let mut below = container
            .mounts
            .values()
            .filter(|it| it.path.starts_with(folder));
        let own = container.mount_of(folder);
        let (claim, why) = match own.filter(may_last) {
            // The folder holds settings, which say where the data is.
            None if own.is_some_and(|it| !it.source.starts_empty()) => return None,
            _ if below.any(|it| may_last(&it)) => return None,
            Some(mount) if !is_hidden(mount) || !mount.source.is_claim() => return None,
            Some(mount) => (
                mount,
                "where the image's own VOLUME hides the mount above it on most runtimes",
            ),
            None => (
                container.persistent_mounts().next()?,
                "which is on no claim",
            ),
        };
        let problem = format!(
            "{} is mounted at {}, but the image {} keeps its data in {}, {why}, so that is lost with the Pod",
            claim.source.title(),
            shown(&claim.path),
            quoted(container.image().0),
            shown(folder),
        );
        // The top of a disk may hold lost+found, and a database refuses to start in a folder that is not empty.
        let way = match image
            .variables
            .first()
            .filter(|_| self.is_default && folder.starts_with(&claim.path))
        {
            Some(name) => format!("set {name} to {}", shown(&claim.path.join("db"))),
            None => {
                // A VOLUME above the folder also takes in the folder of the next major version.
                let volume =
                    (image.volumes.iter()).find(|it| self.is_default && folder.starts_with(it));
                let places = [volume.unwrap_or(folder)].into_iter().chain(&image.also);
                let places = Vec::from_iter(places.map(|it| shown(it))).join(" and at ");
                match volume.is_some_and(|it| claim.path.starts_with(it)) {
                    true => format!("mount that claim at {places} instead"),
                    false => format!("mount a claim at {places}, with a subPath"),
                }
            }
        };
        let fix = format!("{way}; that restarts any Pods that run, so first save their data");
        Some(Finding::warning(container.field_of(claim), problem, fix))
    }
}

impl Image {
    /// A mirror keeps the whole path. Another registry's `postgres` may be laid out otherwise.
    fn is(&self, repository: &str, major: Option<u32>) -> bool {
        let is_named = |name: &String| match repository.strip_suffix(name.as_str()) {
            Some("" | "docker.io/") => true,
            Some(start) if name.contains('/') => start.ends_with('/'),
            Some(start) => start == "library/" || start.ends_with("/library/"),
            None => false,
        };
        self.names.iter().any(is_named)
            && self.from.is_none_or(|from| major >= Some(from))
            && (self.until).is_none_or(|until| major.is_some_and(|major| major <= until))
    }

    fn is_moved_by(&self, variable: &str) -> bool {
        self.variables.iter().any(|it| it == variable)
    }

    fn is_hint(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        self.hints
            .iter()
            .any(|it| text.contains(&it.to_lowercase()))
    }

    /// Gives nothing if the container may run something else, or may move the data out of sight.
    fn folder_in(&self, container: &Container, default: &str) -> Option<PathBuf> {
        let field = |name| container.value.get(name);
        let chosen = variables(container).rfind(|[name, _]| self.is_moved_by(name));
        let mut folder = chosen.map_or(default, |[_, value]| value);
        let words = field("command").items().iter().chain(field("args").items());
        let mut words = words.map(Json::text).peekable();
        while let Some(program) = words.next_if(|word| !word.starts_with('-')) {
            let name = program.rsplit('/').next()?;
            self.programs.iter().find(|it| *it == name)?;
        }
        while let Some(word) = words.next() {
            let (flag, value) = word.split_once('=').unwrap_or((word, ""));
            if self.flags.iter().any(|it| it == flag) {
                folder = if value.is_empty() {
                    words.next()?
                } else {
                    value
                };
            } else if self.is_hint(word) || word.contains("$(") {
                return None;
            }
        }
        let is_config = |path: &PathBuf| {
            let mut places = self.config.iter();
            places.any(|it| it.starts_with(path) || path.starts_with(it))
        };
        let is_sure = folder.starts_with('/')
            && !folder.contains('$')
            && field("envFrom").is_vacant()
            && field("workingDir").text().is_empty()
            && !container.mounts.keys().any(is_config);
        is_sure.then(|| Path::new(folder).iter().collect())
    }
}

/// Each is a name and a value.
fn variables<'a>(container: &Container<'a>) -> impl DoubleEndedIterator<Item = [&'a str; 2]> {
    let all = container.value.get("env").items().iter();
    all.map(|it| ["name", "value"].map(|key| it.get(key).text()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_image_has_its_folder_and_its_programs() {
        let images: Vec<Image> = serde_saphyr::from_str(include_str!("images.yaml")).unwrap();
        assert!(images.len() >= 15);
        for image in images {
            let folder = Path::new(&image.folder);
            assert!(folder.is_absolute() && !image.names.is_empty() && !image.programs.is_empty());
            assert!(image.volumes.iter().all(|it| folder.starts_with(it)));
            assert!(image.from.is_some() || !image.folder.contains('{'));
        }
    }
}
