//! One place in an object that holds claim templates.

use std::collections::HashSet;

use super::error;
use crate::model::field::FieldPath;
use crate::model::finding::{Finding, Findings};
use crate::model::json::Json;
use crate::model::summary::claim_name;
use crate::model::text::quoted;
use crate::policy::{ClaimOptions, Place, TargetPath};

pub struct Slot<'a> {
    pub place: Place<'a>,
    pub options: &'a ClaimOptions,
}

#[derive(Clone, Copy)]
pub struct Claim<'a> {
    /// None for a claim that is not in a list.
    index: Option<usize>,
    pub name: &'a str,
    pub value: &'a Json<'a>,
}

impl<'a> Slot<'a> {
    pub fn all(path: &'a TargetPath, options: &'a ClaimOptions, object: &'a Json<'a>) -> Vec<Self> {
        let places = path.places(object).into_iter();
        places.map(|place| Self { place, options }).collect()
    }

    /// The claims, even where they are in the wrong container, so that one round of mending is enough.
    pub fn claims(&self) -> Vec<Claim<'a>> {
        let claim = |index, value| Claim {
            index,
            name: claim_name(value),
            value,
        };
        match self.place.value {
            Json::List(items) => items
                .iter()
                .enumerate()
                .map(|(i, v)| claim(Some(i), v))
                .collect(),
            value if value.is_map() && !value.is_vacant() => vec![claim(None, value)],
            _ => Vec::new(),
        }
    }

    pub fn field_of(&self, claim: &Claim) -> FieldPath {
        claim
            .index
            .into_iter()
            .fold(self.place.field(), FieldPath::index)
    }

    /// Makes a finding whose path and identity start at `claim` into one of the whole object.
    pub fn locate(&self, claim: &Claim, mut finding: Finding) -> Finding {
        finding.field = self.field_of(claim).join(&finding.field);
        match finding.identity {
            Some(inner) => finding.identified((self.place.identity().named(claim.name), inner)),
            None => finding,
        }
    }

    pub fn wrong_container(&self) -> Option<Finding> {
        let (expected, fix) = match (self.place.value, self.options.single) {
            (Json::Null, _) | (Json::List(_), false) | (Json::Map(_), true) => return None,
            (_, false) => (
                "a list",
                "start each claim with \"- \", as in \"- metadata:\"",
            ),
            (_, true) => (
                "one claim",
                "write its metadata and spec directly under it, without \"- \"",
            ),
        };
        let problem = format!("must be {expected}, but is {}", self.place.value.describe());
        let finding = error(self.place.field(), problem, fix).blaming_key();
        Some(finding.identified((self.place.identity(), "container")))
    }

    pub fn check_repeated_names(&self, claims: &[Claim], findings: &mut Findings) {
        if claims.len() < 2 {
            return;
        }
        let mut seen = HashSet::new();
        for claim in claims
            .iter()
            .filter(|c| !c.name.is_empty() && !seen.insert(c.name))
        {
            let finding = error(
                FieldPath::new("metadata.name"),
                format!(
                    "the name {} is repeated, so only one of these claims would get a volume",
                    quoted(claim.name)
                ),
                "give each claim a name of its own",
            );
            findings.push(self.locate(claim, finding.identified("repeated")));
        }
    }

    pub fn check_mounts(&self, claims: &[Claim], findings: &mut Findings) {
        let Some(mounts) = &self.options.mounts else {
            return;
        };
        if claims
            .iter()
            .any(|claim| Some(claim.name) == mounts.unless_claim.as_deref())
        {
            return;
        }
        let template = self.place.parent.get(&mounts.pod_template);
        let containers = template.at(&["spec", "containers"]).items().iter();
        let mounted: HashSet<_> = containers
            .flat_map(|c| {
                c.get("volumeMounts")
                    .items()
                    .iter()
                    .chain(c.get("volumeDevices").items())
            })
            .map(|mount| mount.get("name").text())
            .collect();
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
            let finding = error(FieldPath::new("metadata.name"), problem, fix);
            findings.push(self.locate(claim, finding.identified("unmounted")));
        }
    }
}
