//! Claims that no container mounts, and mounts that lead to no volume.

use std::collections::BTreeSet;

use super::report::locate;
use crate::kinds::{Claim, ClaimPath, DataFolder, Mounts, Slot, claim_name};
use crate::object::field::FieldPath;
use crate::object::json::Json;
use crate::object::path::PathPattern;
use crate::rules::finding::{Finding, Findings};
use crate::text::{nearest, quoted};

const CONTAINERS: [&str; 2] = ["containers", "initContainers"];
const USES: [&str; 2] = ["volumeMounts", "volumeDevices"];
/// With more unmounted claims than this, the search for each mount's likely one is skipped.
const MAX_CANDIDATES: usize = 16;

/// A container's use of a volume.
struct Mount<'a> {
    /// Which of [`CONTAINERS`], and the position in it.
    container: (&'static str, usize),
    /// Which of [`USES`], and the position in it.
    entry: (&'static str, usize),
    container_name: &'a str,
    name: &'a str,
    path: &'a str,
}

pub fn fields(path: &ClaimPath) -> Vec<PathPattern> {
    let Some(mounts) = &path.mounts else {
        return Vec::new();
    };
    let spec = path.path.sibling(&mounts.pod_template).then("spec");
    let uses = CONTAINERS.map(|list| USES.map(|uses| format!("{list}[].{uses}[].name")));
    let others = ["volumes[].name", "containers[].volumeMounts[].mountPath"];
    let in_spec = uses.as_flattened().iter().map(String::as_str).chain(others);
    let settings = mounts.data.iter().flat_map(|data| {
        let config = path.path.sibling(&data.config);
        [
            config.join(&data.setting),
            config.then(&data.setting.to_string()),
        ]
    });
    in_spec
        .map(|field| spec.join(&PathPattern::of(field)))
        .chain(settings)
        .collect()
}

pub fn check(slot: &Slot, claims: &[Claim], findings: &mut Findings) {
    let Some(options) = &slot.options.mounts else {
        return;
    };
    let is_operators = |name: &str| Some(name) == options.unless_claim.as_deref();
    let spec = slot.place.parent.at(&[&options.pod_template, "spec"]);
    // Without containers it is a patch, and the mounts stand in another file.
    let is_partial = options.optional && spec.get("containers").items().is_empty();
    if is_partial || claims.iter().any(|claim| is_operators(claim.name)) {
        return;
    }
    let mounts = mounts_in(spec);
    let counted = mounts
        .iter()
        .filter(|mount| options.optional || mount.is_of_main_container());
    let mounted: BTreeSet<_> = counted.map(|mount| mount.name).collect();
    let is_unmounted = |claim: &&Claim| !claim.name.is_empty() && !mounted.contains(claim.name);
    let unmounted: Vec<_> = claims.iter().filter(is_unmounted).collect();
    findings.extend(
        unmounted
            .iter()
            .map(|claim| locate(claim, not_mounted(claim, options))),
    );

    let mut volumes = spec
        .get("volumes")
        .items()
        .iter()
        .map(|volume| volume.get("name").text());
    if options.optional {
        let known: BTreeSet<_> = volumes
            .chain(claims.iter().map(|claim| claim.name))
            .collect();
        let spare: Vec<_> = unmounted.iter().map(|claim| claim.name).collect();
        let spec = slot.place.sibling(&options.pod_template).field("spec");
        let unknown = mounts
            .iter()
            .filter(|m| !m.name.is_empty() && !known.contains(m.name));
        findings.extend(unknown.map(|mount| without_volume(mount, &spec, &spare)));
    } else if let (Some(data), [first, ..]) = (&options.data, claims)
        && unmounted.is_empty()
        && !volumes.any(is_operators)
    {
        findings.extend(data_outside_volumes(slot, data, &mounts, first));
    }
}

/// Of a StatefulSet, which Kubernetes 1.34 then refuses.
pub fn has_one_without_volume(set: &Json) -> bool {
    let spec = set.at(&["spec", "template", "spec"]);
    let volumes = spec
        .get("volumes")
        .items()
        .iter()
        .map(|volume| volume.get("name").text());
    let claims = set
        .at(&["spec", "volumeClaimTemplates"])
        .items()
        .iter()
        .map(claim_name);
    let known: BTreeSet<_> = volumes.chain(claims).collect();
    mounts_in(spec)
        .iter()
        .any(|mount| mount.entry.0 == USES[0] && !known.contains(mount.name))
}

impl Mount<'_> {
    fn is_of_main_container(&self) -> bool {
        self.container.0 == CONTAINERS[0]
    }

    /// Whether one of the two lies in the other. A mount below the folder may well hold the data.
    fn overlaps(&self, folder: &str) -> bool {
        let mut steps = steps(self.path).zip(steps(folder));
        !self.path.is_empty() && steps.all(|(own, other)| own == other)
    }
}

fn steps(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|step| !step.is_empty())
}

fn mounts_in<'a>(spec: &'a Json<'a>) -> Vec<Mount<'a>> {
    let mut mounts = Vec::new();
    for list in CONTAINERS {
        for (position, container) in spec.get(list).items().iter().enumerate() {
            for uses in USES {
                let entries = container.get(uses).items().iter().enumerate();
                mounts.extend(entries.map(|(index, entry)| Mount {
                    container: (list, position),
                    entry: (uses, index),
                    container_name: container.get("name").text(),
                    name: entry.get("name").text(),
                    path: entry.get("mountPath").text(),
                }));
            }
        }
    }
    mounts
}

fn not_mounted(claim: &Claim, options: &Mounts) -> Finding {
    let field = FieldPath::new("metadata.name");
    let mut problem = format!("no container mounts the claim {}", quoted(claim.name));
    let mut fix = format!(
        "add it to volumeMounts under {}.spec.containers",
        &*options.pod_template
    );
    if options.optional {
        problem += ", so its volume stays empty";
        fix +=
            "; that restarts any Pods that run, so first save what they hold outside their volumes";
        return Finding::warning(field, problem, fix).identified("unmounted");
    }
    fix += " (init containers do not count)";
    if let Some(default) = &options.unless_claim {
        fix += &format!(", or name it {}", quoted(default));
    }
    Finding::error(field, problem, fix).identified("unmounted")
}

/// Only a warning, since another webhook may add the volume.
fn without_volume(mount: &Mount, spec: &FieldPath, unmounted: &[&str]) -> Finding {
    let likely = match unmounted {
        [only] => Some(*only),
        several if several.len() <= MAX_CANDIDATES => nearest(mount.name, several.iter().copied()),
        _ => None,
    };
    let fix = match likely {
        Some(claim) => format!("did you mean {}, which nothing mounts?", quoted(claim)),
        None => "add a claim or a volume of that name, or remove the mount".to_owned(),
    };
    let field = [mount.container, mount.entry]
        .iter()
        .fold(spec.clone(), |path, (list, index)| {
            path.field(list).index(*index)
        });
    let problem = format!("there is no claim or volume named {}", quoted(mount.name));
    Finding::warning(field.field("name"), problem, fix)
}

fn data_outside_volumes(
    slot: &Slot,
    data: &DataFolder,
    mounts: &[Mount],
    first: &Claim,
) -> Option<Finding> {
    let config = slot.place.parent.get(&data.config);
    let setting = config.entry(&data.setting.to_string());
    let folder = match setting.unwrap_or(data.setting.value_in(config)) {
        Json::Null => &data.path,
        // A list, a relative path or a variable may lead anywhere.
        moved => moved
            .as_str()
            .filter(|path| path.starts_with('/') && !path.contains('$'))?,
    };
    let mut own = mounts
        .iter()
        .filter(|mount| mount.is_of_main_container() && mount.container_name == data.container);
    if own.any(|mount| mount.overlaps(folder)) {
        return None;
    }
    let problem = format!(
        "no volume is mounted at {}, so the data is lost whenever the container restarts",
        quoted(folder)
    );
    let fix = format!(
        "mount a claim such as {} there, in the container {}",
        quoted(first.name),
        quoted(&data.container)
    );
    Some(locate(
        first,
        Finding::warning(FieldPath::new("metadata.name"), problem, fix),
    ))
}
