//! Claims that no container mounts.

use std::collections::HashSet;

use super::report::locate;
use crate::kinds::{Claim, ClaimPath, Slot};
use crate::object::field::FieldPath;
use crate::object::path::PathPattern;
use crate::rules::finding::{Finding, Findings};
use crate::text::quoted;

const USES: [&str; 2] = ["volumeMounts", "volumeDevices"];

pub fn fields(path: &ClaimPath) -> Vec<PathPattern> {
    let templates = path
        .mounts
        .iter()
        .map(|mounts| path.path.sibling(&mounts.pod_template));
    let names = USES.map(|uses| PathPattern::of(&format!("spec.containers[].{uses}[].name")));
    templates
        .flat_map(|template| names.each_ref().map(|name| template.join(name)))
        .collect()
}

pub fn check(slot: &Slot, claims: &[Claim], findings: &mut Findings) {
    let Some(mounts) = &slot.options.mounts else {
        return;
    };
    if claims
        .iter()
        .any(|claim| Some(claim.name) == mounts.unless_claim.as_deref())
    {
        return;
    }
    let template = slot.place.parent.get(&mounts.pod_template);
    let containers = template.at(&["spec", "containers"]).items().iter();
    let uses =
        containers.flat_map(|container| USES.iter().flat_map(|uses| container.get(uses).items()));
    let mounted: HashSet<_> = uses.map(|mount| mount.get("name").text()).collect();
    for claim in claims
        .iter()
        .filter(|c| !c.name.is_empty() && !mounted.contains(c.name))
    {
        let mut fix = format!(
            "add it to volumeMounts under {}.spec.containers (init containers do not count)",
            &*mounts.pod_template
        );
        if let Some(default) = &mounts.unless_claim {
            fix += &format!(", or name it {}", quoted(default));
        }
        let problem = format!("no container mounts the claim {}", quoted(claim.name));
        let finding = Finding::error(FieldPath::new("metadata.name"), problem, fix);
        findings.push(locate(claim, finding.identified("unmounted")));
    }
}
