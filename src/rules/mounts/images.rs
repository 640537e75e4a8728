//! Containers that mount a claim, but whose image keeps its data elsewhere.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::Deserialize;

use super::pods::{Container, Mount, PodSpec, Source, shown};
use crate::object::json::Json;
use crate::rules::finding::{Finding, Findings};
use crate::text::quoted;

/// These fields of a container decide where its data goes.
pub const FIELDS: [&str; 8] = [
    "image",
    "command",
    "args",
    "workingDir",
    "envFrom",
    "env[].name",
    "env[].value",
    "env[].valueFrom",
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

/// An update is warned only of what is new.
pub fn check(before: Option<&PodSpec>, now: &PodSpec, findings: &mut Findings) {
    let all = |pod: &PodSpec| {
        let containers = pod.containers.iter();
        let servers = containers.filter(|it| pod.is_complete && !it.is_init);
        Vec::from_iter(servers.filter_map(misplaced).take(Findings::MOST_KEPT))
    };
    let mut found = all(now);
    if let Some(before) = before.filter(|_| !found.is_empty()).map(all) {
        found.retain(|new| before.iter().all(|old| old.problem != new.problem));
    }
    findings.extend(found);
}

fn misplaced(container: &Container) -> Option<Finding> {
    let claim = container.persistent_mounts().next()?;
    let (repository, tag) = repository_and_tag(container.value.get("image").text());
    let major = tag.split(|it: char| !it.is_ascii_digit()).next()?;
    let image = IMAGES
        .iter()
        .find(|it| it.is(repository, major.parse().ok()))?;
    let folder = image.folder_in(container, major)?;
    let mount = container.mount_of(&folder);
    let is_hidden = |mount: &Mount| {
        let mut volumes = image.volumes.iter().filter(|it| folder.starts_with(it));
        volumes.any(|it| it.starts_with(&mount.path) && *it != mount.path)
    };
    let may_last = |mount: &Mount| !matches!(mount.source, Source::Scratch(_));
    let mut below = container
        .mounts
        .values()
        .filter(|it| it.path.starts_with(&folder));
    let why = match mount.filter(|it| may_last(it)) {
        _ if below.any(may_last) => return None,
        Some(mount) if !is_hidden(mount) => return None,
        Some(_) => "where the image's own VOLUME hides the mount above it on most runtimes",
        None => "which is on no claim",
    };
    let problem = format!(
        "{} is mounted at {}, but the image {} keeps its data in {}, {why}, so that is lost with the Pod",
        claim.source.title(),
        shown(&claim.path),
        quoted(repository),
        shown(&folder),
    );
    // The top of a disk may hold lost+found, and a database refuses to start in a folder that is not empty.
    let way = match image.variables.first() {
        Some(name) => format!("set {name} to {}", shown(&claim.path.join("db"))),
        None => format!("mount the claim at {}, with a subPath", shown(&folder)),
    };
    let fix = format!("{way}; that restarts any Pods that run, so first save their data");
    Some(Finding::warning(container.field_of(claim), problem, fix))
}

pub fn repository_and_tag(image: &str) -> (&str, &str) {
    let image = image.split('@').next().unwrap_or_default();
    let tagged = image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    tagged.unwrap_or((image, ""))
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

    /// Gives nothing if the container may run something else, or may move the data out of sight.
    fn folder_in(&self, container: &Container, major: &str) -> Option<PathBuf> {
        let field = |name| container.value.get(name);
        let mut folder = &*self.folder.replace("{major}", major);
        let is_hint = |text: &str| {
            let text = text.to_lowercase();
            self.hints
                .iter()
                .any(|it| text.contains(&it.to_lowercase()))
        };
        for variable in field("env").items() {
            let [name, value] = ["name", "value"].map(|key| variable.get(key).text());
            if self.variables.iter().any(|it| it == name) {
                folder = value;
            } else if is_hint(name) || is_hint(value) {
                return None;
            }
        }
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
            } else if is_hint(word) || word.contains("$(") {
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
