//! What each container of a pod template mounts, and from where.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use crate::kinds::{ClaimPath, Kind, Outcome, Shape};
use crate::object::field::FieldPath;
use crate::object::json::Json;
use crate::object::names::{program_of, repository_and_tag};
use crate::object::path::PathPattern;
use crate::object::place::Place;
use crate::rules::volumes::names_a_source;
use crate::text::quoted;

pub const CONTAINERS: [&str; 2] = ["containers", "initContainers"];
/// A container's lists of mounts, each with the key of the path.
pub const MOUNTS: [(&str, &str); 2] = [
    ("volumeMounts", "mountPath"),
    ("volumeDevices", "devicePath"),
];
/// These sources hold nothing that a container has written once its Pod is gone.
/// The first two start empty.
pub const SCRATCH: [(&str, &str); 7] = [
    ("emptyDir", "an emptyDir"),
    ("ephemeral", "an ephemeral volume"),
    ("configMap", "a ConfigMap"),
    ("secret", "a Secret"),
    ("projected", "a projected volume"),
    ("downwardAPI", "a downwardAPI volume"),
    ("image", "an image volume"),
];
/// A mount with a deeper path is passed over, since each step of it costs a search.
const MOST_STEPS: usize = 32;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub enum Source<'a> {
    Claim(&'a str),
    Template(&'a str),
    /// This holds the words for one of [`SCRATCH`].
    Scratch(&'static str),
    /// It may last, as a hostPath does, or be one that an operator adds.
    Other,
}

pub struct Mount<'a> {
    pub path: PathBuf,
    pub sub_path: &'a Path,
    pub source: Source<'a>,
    pub is_read_only: bool,
    /// This is its list in the container, and its position there.
    entry: (&'static str, usize),
}

pub struct Container<'a> {
    pub name: &'a str,
    pub value: &'a Json<'a>,
    pub field: FieldPath,
    /// It ends before the others start.
    pub is_init: bool,
    pub mounts: BTreeMap<PathBuf, Mount<'a>>,
}

/// A claim template that the Pods get.
pub struct Template {
    pub on_removal: Outcome,
    pub has_source: bool,
}

pub struct PodSpec<'a> {
    /// An operator may mount a volume by its name, so one more container stands for that.
    pub containers: Vec<Container<'a>>,
    /// This stands for an operator's container that the template says nothing of.
    pub unlisted: Container<'a>,
    pub templates: HashMap<&'a str, Template>,
    /// No operator adds mounts of its own.
    pub is_complete: bool,
}

/// A resource without a pod template may have `volumes` and `containers` where a Pod has them.
pub fn paths(kind: &Kind) -> Vec<PathPattern> {
    let volumes = PathPattern::of("spec.volumes[]");
    let mut claims = kind.claims.iter().chain(&kind.ephemeral_claims);
    let is_like_a_pod = kind.is("", "Pod") || claims.any(|it| it.path.is_within(&volumes));
    let own = is_like_a_pod.then(|| PathPattern::of("spec"));
    let templates = kind.pod_templates.iter().map(|it| it.then("spec"));
    templates.chain(own).collect()
}

impl<'a> PodSpec<'a> {
    /// Each is found by the names of the list `items` that lead to it.
    pub fn all(
        kind: &'a Kind,
        path: &PathPattern,
        items: &'a PathPattern,
        object: &'a Json<'a>,
    ) -> BTreeMap<Vec<String>, Self> {
        // A template that is left out counts as empty, as long as its list item is there.
        let places = items.places(object, None).into_iter();
        places
            .map(|item| (item.names(), Self::at(kind, path, &item, object)))
            .collect()
    }

    fn at(kind: &'a Kind, path: &PathPattern, place: &Place<'a>, object: &'a Json<'a>) -> Self {
        let (spec, field) = (place.value_along(path, object), place.follow(path));
        // Of several lists, such as a UnitedDeployment's, the nearest belongs to this template.
        let lists = kind.claims.iter().filter(|it| it.shape == Shape::List);
        let nearest = lists.max_by_key(|it| it.path.shared_steps(path));
        let templates = nearest.into_iter().flat_map(|list| {
            let claims = place.value_along(&list.path, object).items().iter();
            let key = list.name_in_claim();
            claims.map(move |claim| {
                let template = Template {
                    on_removal: list.on_change.remove,
                    has_source: names_a_source(claim.get("spec")),
                };
                (key.value_in(claim).text(), template)
            })
        });
        let templates = HashMap::from_iter(templates);
        let volumes = spec.get("volumes").items().iter();
        let volumes = HashMap::<_, _>::from_iter(volumes.map(|it| (it.get("name").text(), it)));
        // A StatefulSet's claim template wins over a volume of the same name.
        let volume = |name| match volumes.get(name) {
            _ if templates.contains_key(name) => (Source::Template(name), false),
            Some(volume) => source_of(volume),
            None => (Source::Other, false),
        };
        let mut containers = Vec::new();
        for list in CONTAINERS {
            let items = spec.get(list).items().iter().enumerate();
            containers.extend(items.map(|(index, value)| Container {
                name: value.get("name").text(),
                value,
                field: field.clone().field(list).index(index),
                is_init: list != CONTAINERS[0] && value.get("restartPolicy").text() != "Always",
                mounts: mounts_of(value, &volume),
            }));
        }
        let adds_no_mounts = |it: &ClaimPath| it.mounts.as_ref().is_some_and(|it| it.optional);
        let is_complete = kind.claims.iter().all(adds_no_mounts);
        let unlisted = || Container {
            name: "",
            value: &Json::Null,
            field: field.clone(),
            is_init: true,
            mounts: BTreeMap::new(),
        };
        if !is_complete {
            let volumes = spec.get("volumes").items().iter().enumerate();
            let mounts = volumes.map(|(index, it)| {
                let (source, is_read_only) = source_of(it);
                let path = Path::new("/").join(it.get("name").text());
                let mount = Mount {
                    path: path.clone(),
                    sub_path: Path::new(""),
                    source,
                    is_read_only,
                    entry: ("volumes", index),
                };
                (path, mount)
            });
            containers.push(Container {
                mounts: mounts.collect(),
                ..unlisted()
            });
        }
        Self {
            containers,
            unlisted: unlisted(),
            templates,
            is_complete,
        }
    }
}

/// Gives the source, and whether it is read-only.
fn source_of<'a>(volume: &'a Json) -> (Source<'a>, bool) {
    let claim = volume.get("persistentVolumeClaim");
    let scratch = SCRATCH.iter().find(|(key, _)| volume.entry(key).is_some());
    let source = match (claim.get("claimName").text(), scratch) {
        ("", Some((_, words))) => Source::Scratch(words),
        // The API server makes an emptyDir of a volume without a source.
        ("", None)
            if volume
                .entries()
                .iter()
                .all(|(key, it)| key == "name" || it.is_null()) =>
        {
            Source::Scratch(SCRATCH[0].1)
        }
        ("", None) => Source::Other,
        (name, _) => Source::Claim(name),
    };
    (source, claim.get("readOnly").is_true())
}

fn mounts_of<'a>(
    container: &'a Json<'a>,
    volume: &dyn Fn(&'a str) -> (Source<'a>, bool),
) -> BTreeMap<PathBuf, Mount<'a>> {
    let mounts = MOUNTS.into_iter().flat_map(|(list, key)| {
        let entries = container.get(list).items().iter().enumerate();
        entries.map(move |(index, entry)| {
            let (source, is_read_only) = volume(entry.get("name").text());
            let sub_paths = ["subPath", "subPathExpr"].map(|key| entry.get(key).text());
            Mount {
                path: Path::new("/").join(entry.get(key).text()).iter().collect(),
                sub_path: Path::new(sub_paths.into_iter().max().unwrap_or_default()),
                source,
                is_read_only: is_read_only || entry.get("readOnly").is_true(),
                entry: (list, index),
            }
        })
    });
    let mounts = mounts.filter(|mount| mount.path.iter().count() <= MOST_STEPS);
    mounts.map(|mount| (mount.path.clone(), mount)).collect()
}

impl<'a> Container<'a> {
    /// It stands for whatever the operator mounts, and has each volume at its name.
    pub fn is_operators(&self) -> bool {
        self.value.is_null()
    }

    /// Gives the repository and the tag.
    pub fn image(&self) -> (&'a str, &'a str) {
        repository_and_tag(self.value.get("image").text())
    }

    pub fn program(&self) -> &'a str {
        program_of(self.value.get("image").text())
    }

    /// Gives the mount that `folder` lies on.
    pub fn mount_of(&self, folder: &Path) -> Option<&Mount<'a>> {
        let too_deep = folder.iter().count().saturating_sub(MOST_STEPS);
        folder
            .ancestors()
            .skip(too_deep)
            .find_map(|it| self.mounts.get(it))
    }

    /// Gives the mounts on which it can keep data.
    pub fn persistent_mounts(&self) -> impl Iterator<Item = &Mount<'a>> {
        self.mounts.values().filter(|mount| mount.is_persistent())
    }

    pub fn field_of(&self, mount: &Mount) -> FieldPath {
        self.field.clone().field(mount.entry.0).index(mount.entry.1)
    }
}

impl Mount<'_> {
    pub fn is_persistent(&self) -> bool {
        self.source.is_claim() && !self.is_read_only
    }

    /// Says where in the volume a folder of the container lies.
    pub fn in_volume(&self, folder: &Path) -> Option<PathBuf> {
        let below = folder.strip_prefix(&self.path).ok()?;
        Some(
            Path::new("/")
                .join(self.sub_path)
                .join(below)
                .iter()
                .collect(),
        )
    }

    /// Says where in the container a folder of the volume shows.
    pub fn in_container(&self, folder: &Path) -> Option<PathBuf> {
        let below = folder.strip_prefix(self.in_volume(&self.path)?).ok()?;
        Some(self.path.join(below).iter().collect())
    }
}

impl Source<'_> {
    pub fn is_claim(self) -> bool {
        matches!(self, Self::Claim(_) | Self::Template(_))
    }

    /// The other scratch volumes bring files of their own, such as settings.
    pub fn starts_empty(self) -> bool {
        SCRATCH[..2].iter().any(|it| self == Self::Scratch(it.1))
    }

    pub fn title(self) -> String {
        match self {
            Self::Claim(name) => format!("the claim {}", quoted(name)),
            Self::Template(name) => format!("the claim template {}", quoted(name)),
            Self::Scratch(words) => words.to_owned(),
            Self::Other => "a volume that is no claim".to_owned(),
        }
    }
}

pub fn shown(path: &Path) -> String {
    quoted(&path.to_string_lossy())
}
