//! Where people put claim templates by mistake.

use super::claim_path::ClaimPath;
use super::kind::{Kind, WrongPlaces, unite};
use crate::object::path::PathPattern;

/// The first is the start of the second.
pub const CLAIM_FIELDS: [&str; 2] = ["volumeClaimTemplate", "volumeClaimTemplates"];

impl Kind {
    /// Where claims do not belong.
    pub fn wrong_places(&self) -> Vec<PathPattern> {
        match &self.wrong_places {
            WrongPlaces::NearItsPaths => self.places_near_claims(),
            WrongPlaces::These(places) => places.clone(),
        }
    }

    /// The maps that a line ends up in when it is indented too far.
    fn maps_in_pod_templates(&self) -> impl Iterator<Item = PathPattern> {
        self.pod_templates.iter().flat_map(|template| {
            let containers = template.join(&PathPattern::of("spec.containers[]"));
            [template.clone(), template.then("spec"), containers]
        })
    }

    /// Too far in, too far out, or under the other spelling.
    fn places_near_claims(&self) -> Vec<PathPattern> {
        let claims = self.claims.iter().map(|claims| &claims.path);
        let on_the_way = claims
            .clone()
            .chain(&self.pod_templates)
            .flat_map(PathPattern::ancestors);
        let maps = on_the_way.chain(self.maps_in_pod_templates());
        let near = maps.flat_map(|map| CLAIM_FIELDS.map(|name| map.then(name)));
        let beside_spec = claims.filter_map(|path| path.below(&PathPattern::of("spec")));
        let right: Vec<_> = self.all_claims().flat_map(ClaimPath::sources).collect();
        let is_wrong = |place: &PathPattern| !right.iter().any(|right| right.is_within(place));
        let mut wrong = Vec::new();
        unite(&mut wrong, near.chain(beside_spec).filter(is_wrong));
        wrong
    }
}
