//! One place in an object that holds claim templates.

use std::collections::HashSet;

use serde_json::json;

use super::error;
use crate::object::field::FieldPath;
use crate::object::json::Json;
use crate::object::path::{PathPattern, Place};
use crate::policy::ClaimOptions;
use crate::rules::finding::{Finding, Findings};
use crate::rules::summary::claim_name;
use crate::text::quoted;

pub struct Slot<'a> {
    pub place: Place<'a>,
    pub options: &'a ClaimOptions,
}

#[derive(Clone, Copy)]
pub struct Claim<'a> {
    /// None for a claim that is not in a list.
    index: Option<usize>,
    /// The operator adds it, and it is not written anywhere.
    is_default: bool,
    pub name: &'a str,
    pub value: &'a Json<'a>,
}

impl<'a> Slot<'a> {
    pub fn all(
        path: &'a PathPattern,
        options: &'a ClaimOptions,
        object: &'a Json<'a>,
    ) -> Vec<Self> {
        let places = path.places(object).into_iter();
        places.map(|place| Self { place, options }).collect()
    }

    /// The claims, even where they are in the wrong container, so that one round of fixes is enough.
    pub fn claims(&self) -> Vec<Claim<'a>> {
        let claim = |index, value| Claim {
            index,
            is_default: false,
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

    /// The claims that the operator gives its StatefulSet.
    pub fn claims_in_effect(
        &self,
        default_claim: &'a Json<'a>,
        default_name: Option<&'a str>,
    ) -> Vec<Claim<'a>> {
        let mut claims = if self.is_overridden() {
            Vec::new()
        } else {
            self.claims()
        };
        for claim in claims.iter_mut().filter(|claim| claim.name.is_empty()) {
            claim.name = default_name.unwrap_or_default();
        }
        claims.extend(self.gets_default_claim().then(|| Claim {
            index: None,
            is_default: true,
            name: claim_name(default_claim),
            value: default_claim,
        }));
        claims
    }

    /// What decides, besides the claims themselves, which ones are in effect.
    pub fn substitutes(&self) -> (bool, bool) {
        (self.is_overridden(), self.gets_default_claim())
    }

    /// Null if the operator has none.
    pub fn default_claim(&self) -> Json<'static> {
        self.options.default_claim.as_ref().map_or(Json::Null, |default| {
            Json::from(json!({
                "metadata": {"name": default.name},
                "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": default.size}}},
            }))
        })
    }

    fn is_overridden(&self) -> bool {
        let mut fields = self.options.overridden_by.iter();
        fields.any(|field| !self.place.parent.get(field).is_null())
    }

    fn gets_default_claim(&self) -> bool {
        self.options.default_claim.as_ref().is_some_and(|default| {
            let volumes = self
                .place
                .parent
                .at(&[&default.pod_template, "spec", "volumes"]);
            let mut claims = self.place.value.items().iter();
            volumes
                .items()
                .iter()
                .all(|volume| volume.get("name").text() != default.name)
                && claims.all(|claim| default.beside_others && claim_name(claim) != default.name)
        })
    }

    pub fn field_of(&self, claim: &Claim) -> FieldPath {
        claim
            .index
            .into_iter()
            .fold(self.place.field(), FieldPath::index)
    }

    /// Makes a finding whose path and identity start at `claim` into one of the whole object.
    pub fn locate(&self, claim: &Claim, mut finding: Finding) -> Finding {
        if claim.is_default {
            finding.problem += &format!(" (the operator's default for {})", quoted(claim.name));
            finding.field = FieldPath::default();
        }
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
