//! A smaller size, where doorward would not first look at the volumes: it admits the way back to
//! their size after an expansion has failed.

use super::conditions::{in_effect, surely};
use super::quantity;
use super::size::has_odd_extras;
use crate::cel::{Expr, field, for_each_kind, has_type, value_at};
use crate::kinds::{CLAIM_SIZE, Changes, ClaimPath, Kind, Shape};
use crate::object::path::{PathPattern, Segment};
use crate::rules::{Guard, Operations};

/// For each list on the way, the outermost first. This keeps the condition within its budget.
const MOST_ITEMS: [usize; 3] = [24, 8, 3];
/// Each path is spelt out, and a long condition is slow to compile.
const MOST_BYTES: usize = 4000;

pub fn guards<'k>(kinds: &[&'k Kind]) -> Vec<Guard<'k>> {
    // On its own kinds, the API server refuses that before any webhook.
    let custom = kinds.iter().filter(|kind| !kind.is_built_in());
    let tests = custom.flat_map(|kind| {
        let paths = kind.claims.iter().filter(|claims| needs_no_fact(claims));
        let top = [["object", "oldObject"].map(str::to_owned)];
        paths.map(move |claims| (*kind, Pairing::new(claims).shrinks(&top)))
    });
    let mut parts: Vec<Vec<(&Kind, Expr)>> = Vec::new();
    for test in tests.filter(|(_, test)| *test != Expr::NEVER) {
        let bytes = |part: &[(&Kind, Expr)]| {
            let all = Expr::any(part.iter().chain([&test]).map(|(_, test)| test.clone()));
            all.to_string().len()
        };
        match parts.last_mut() {
            Some(part) if bytes(part) <= MOST_BYTES => part.push(test),
            _ => parts.push(vec![test]),
        }
    }
    parts.iter().map(|tests| guard(tests)).collect()
}

/// The tests of one kind stand together.
fn guard<'k>(tests: &[(&'k Kind, Expr)]) -> Guard<'k> {
    let by_kind = tests.chunk_by(|(one, _), (other, _)| one == other);
    let by_kind = Vec::from_iter(by_kind.map(|tests| {
        let any = Expr::any(tests.iter().map(|(_, test)| test.clone()));
        (tests[0].0, any)
    }));
    let kinds = Vec::from_iter(by_kind.iter().map(|(kind, _)| (*kind, Operations::Update)));
    let is_made = for_each_kind(by_kind.len(), by_kind);
    Guard::new("volume-cannot-shrink", kinds, is_made)
}

fn needs_no_fact(claims: &ClaimPath) -> bool {
    let is_refused = match &claims.on_change {
        Some(on_change) => on_change.shrink.defeats_shrinking(),
        None => matches!(claims.changes, Changes::Grow | Changes::Fixed),
    };
    // Then a claim without a name could be taken for another.
    let names_claims = claims.shape == Shape::List && claims.default_name.is_some();
    is_refused
        && claims.stateful_set.is_none()
        && claims.volumes.is_none()
        && claims.autoscaler.is_none()
        && !names_claims
        && !has_odd_extras(claims)
}

/// Follows a path through both versions at once.
struct Pairing<'a> {
    claims: &'a ClaimPath,
    /// To one claim.
    path: PathPattern,
}

/// A value in the object, and in its old version.
type Pair = [String; 2];

impl<'a> Pairing<'a> {
    fn new(claims: &'a ClaimPath) -> Self {
        Self {
            claims,
            path: claims.path_to_each(),
        }
    }

    fn shrinks(&self, way: &[Pair]) -> Expr {
        let Some((pair, before)) = way.split_last() else {
            return Expr::NEVER;
        };
        let (step, [new, old]) = (before.len(), pair);
        let are = |shape| Expr::all(pair.iter().map(|at| has_type(at, shape)));
        let below = |pair: Pair| self.shrinks(&[way, &[pair]].concat());
        match self.path.segments().get(step) {
            None => self.claim_shrinks(way, pair),
            Some(Segment::Field(name)) => {
                let [(has_new, new), (has_old, old)] = [field(new, name), field(old, name)];
                Expr::all([are("map"), has_new, has_old, below([new, old])])
            }
            Some(Segment::EachEntry) => {
                let key = format!("k{step}");
                let is_kept = Expr::new(format!("{key} in {old}"));
                let entries = below(pair.clone().map(|map| format!("{map}[{key}]")));
                let any = Expr::exists(new, &key, is_kept.and(entries));
                Expr::all([are("map"), self.are_short(pair, step), any])
            }
            Some(Segment::EachItem) => {
                let [lists, a, b] = ["lists", "a", "b"].map(|name| format!("{name}{step}"));
                let is_same = Expr::all([
                    Expr::new(format!("{a}[0] == {b}[0]")),
                    Expr::new(format!("{lists}.all(l, l.exists_one(i, i[0] == {a}[0]))")),
                    below([format!("{a}[1]"), format!("{b}[1]")]),
                ]);
                let in_old = Expr::exists(&format!("{lists}[1]"), &b, is_same);
                let in_both = Expr::exists(&format!("{lists}[0]"), &a, in_old);
                let named = format!(
                    "[[{new}, {old}].map(l, l.map(i, [dyn({}), i]))]",
                    self.name_of_item(step)
                );
                Expr::all([
                    are("list"),
                    self.are_short(pair, step),
                    Expr::exists(&named, &lists, in_both),
                ])
            }
        }
    }

    fn are_short(&self, pair: &Pair, step: usize) -> Expr {
        let lists = self
            .path
            .items()
            .filter(|item| item.segments().len() <= step + 1);
        let most = MOST_ITEMS.get(lists.count() - 1).unwrap_or(&1);
        Expr::all(
            pair.iter()
                .map(|at| Expr::new(format!("size({at}) <= {most}"))),
        )
    }

    /// Of the item `i` of the list that is reached after `step` steps.
    fn name_of_item(&self, step: usize) -> String {
        let is_claim = step == self.claims.path.segments().len();
        let is_last = self
            .path
            .last_item()
            .is_some_and(|item| item.segments().len() == step + 1);
        let (name, is_spelt) = match self.claims.item_key().filter(|_| is_last) {
            _ if is_claim => (self.claims.name_in_claim(), "type(n) == string"),
            key => (
                key.cloned().unwrap_or_else(|| PathPattern::of("name")),
                "type(n) == string || type(n) == int || type(n) == double",
            ),
        };
        let name = value_at("i", name.fields());
        format!("[dyn({name})].map(n, {is_spelt} ? string(n) : '')[0]")
    }

    fn claim_shrinks(&self, way: &[Pair], [new, old]: &Pair) -> Expr {
        let Self { claims, path } = self;
        let passes = |version: usize, (field, test): (PathPattern, Expr)| {
            let shared = path.shared_steps(&field);
            let rest = field.segments()[shared..].iter().filter_map(Segment::name);
            Expr::exists(
                &format!("[dyn({})]", value_at(&way[shared][version], rest)),
                "x",
                test,
            )
        };
        let doubts = claims
            .on_change
            .iter()
            .flat_map(|on_change| &on_change.unsure_if);
        let name = |at: &str| format!("dyn({})", value_at(at, claims.name_in_claim().fields()));
        let is_same_claim = match claims.shape {
            Shape::List => Expr::exists(
                &format!("[{}]", name(new)),
                "n",
                Expr::new("type(n) == string").and(Expr::new("n != ''")),
            ),
            Shape::Template if !claims.ignores_name => {
                Expr::new(format!("{} == {}", name(new), name(old)))
            }
            _ => Expr::ALWAYS,
        };
        let [to, from] = ["sizes[0]", "sizes[1]"].map(quantity::read);
        // Outside these bounds, a size is a mistake or no longer exact.
        let is_smaller = Expr::all([
            Expr::new(format!("sizes.all(s, {})", quantity::is_readable("s"))),
            Expr::new(format!("{to}.isLessThan({from})")),
            !Expr::new(format!("{to}.isLessThan(quantity('1Mi'))")),
            Expr::new(format!("{from}.isLessThan(quantity('1Ei'))")),
        ]);
        let sizes = format!("[[{new}, {old}].map(c, dyn({}))]", self.size_of("c"));
        Expr::all(
            [Expr::exists(&sizes, "sizes", is_smaller), is_same_claim]
                .into_iter()
                .chain([0, 1].into_iter().flat_map(|version| {
                    in_effect(claims)
                        .into_iter()
                        .map(move |test| passes(version, test))
                }))
                .chain(doubts.map(|doubt| passes(0, surely(false, doubt, claims)))),
        )
    }

    fn size_of(&self, claim: &str) -> String {
        let claims = self.claims;
        let in_spec = || CLAIM_SIZE[1..].iter().copied();
        match (claims.shape, &claims.size, &claims.spec) {
            (Shape::Fields, Some(size), None) => value_at(claim, size.fields()),
            (Shape::Fields, Some(size), Some(spec)) => format!(
                "[dyn({})].map(own, own != null && own != '' ? own : {})[0]",
                value_at(claim, size.fields()),
                value_at(claim, spec.fields().chain(in_spec()))
            ),
            (Shape::Spec, ..) => value_at(claim, in_spec()),
            _ => value_at(claim, CLAIM_SIZE),
        }
    }
}
