//! Whether a write changes what is watched.

use std::collections::{BTreeMap, BTreeSet};

use super::expr::Expr;
use super::table::{self, EACH_ITEM, Numbered, STAY};
use super::walk::optional;
use super::watch::{Leaf, Part, View, Watch};
use crate::kinds::Kind;
use crate::object::path::{PathPattern, Segment};

/// A longer list on the way of a row is compared as a whole. It is less for a kind with many rows:
/// the API server lets a condition cost 1,000,000, and an item costs each row up to 1,200.
const MOST_ITEMS: usize = 100;
const MOST_VISITS: usize = 400;
/// What lies deeper is compared as a whole.
const MOST_STEPS: usize = 12;
/// The first words of a row: its role, the number of its view, a pattern for that, and its longest list.
const HEAD: usize = 4;
const MOST: &str = "most";

/// For Kubernetes' own kinds, which are few and written all the time, the paths are spelt out.
const SPELT_OUT: View = View {
    checks_types: false,
    pattern: None,
};

/// Whether an object of one of Kubernetes' own kinds has any of `watches`. The first is about its
/// metadata, and so the same for most kinds.
pub fn finds(watches: &[Watch]) -> [Expr; 2] {
    [true, false].map(|is_own| {
        SPELT_OUT.finds(
            "object",
            &leaves(watches, |watch| {
                !watch.is_context && watch.is_of_metadata() == is_own
            }),
        )
    })
}

/// Likewise, whether an update changes any.
pub fn changes(watches: &[Watch]) -> [Expr; 2] {
    let differs = |leaves: Vec<Leaf>, otherwise: Expr| {
        if leaves.is_empty() {
            return Expr::NEVER;
        }
        let both = format!(
            "[[object, oldObject].map(v, {})]",
            SPELT_OUT.of("v", &leaves)
        );
        Expr::exists(&both, "both", Expr::new("both[0] != both[1]").or(otherwise))
    };
    let reasons = |is_own| {
        leaves(watches, |watch| {
            !watch.is_context && watch.is_of_metadata() == is_own
        })
    };
    let in_context = differs(leaves(watches, |watch| watch.is_context), Expr::NEVER);
    let near = |is_own: bool| {
        leaves(watches, |watch| {
            watch.is_of_metadata() == is_own || watch.is_context && !is_own
        })
    };
    [
        touches(&near(true)).and(differs(reasons(true), Expr::NEVER)),
        touches(&near(false)).and(differs(
            reasons(false),
            Expr::new("both[0] != []").and(in_context),
        )),
    ]
}

/// Whether an update changes a field that holds any of `leaves`. Most do not, and to compare such
/// fields as a whole takes a third of the time.
fn touches(leaves: &[Leaf]) -> Expr {
    let optional = |steps: &[Segment]| optional(steps.iter().filter_map(Segment::name));
    // For a list, the fields of its items. None stands for all of the value.
    let mut holders = BTreeMap::<String, Option<BTreeSet<String>>>::new();
    let is_inside_another = |path: &[Segment]| {
        let mut others = leaves.iter();
        others.any(|(other, _)| other.len() < path.len() && path.starts_with(other))
    };
    for (path, _) in leaves.iter().filter(|(path, _)| !is_inside_another(path)) {
        let end = path.iter().take_while(|step| step.name().is_some()).count();
        let holder = holders.entry(optional(&path[..end]));
        let holder = holder.or_insert(Some(BTreeSet::new()));
        match (holder.as_mut(), path.get(end + 1..end + 2)) {
            (Some(fields), Some(step)) => drop(fields.insert(format!("x{}", optional(step)))),
            _ => *holder = None,
        }
    }
    Expr::any(holders.into_iter().map(|(way, fields)| {
        let of_items =
            fields.map(|all| format!(".orValue([]).map(x, [{}])", Vec::from_iter(all).join(", ")));
        let way = way + &of_items.unwrap_or_default();
        Expr::new(format!("object{way} != oldObject{way}"))
    }))
}

fn leaves(watches: &[Watch], is_meant: impl Fn(&Watch) -> bool) -> Vec<Leaf<'_>> {
    watches
        .iter()
        .filter(|watch| is_meant(watch))
        .map(Watch::leaf)
        .collect()
}

/// A way into an object, and what is watched from its end.
struct Row<'a> {
    is_context: bool,
    way: &'a [Segment],
    leaves: Vec<Leaf<'a>>,
}

/// For any other kinds, whether a write changes any. A create is a change from nothing.
pub fn changes_by_table(kinds: &[(&Kind, &[Watch])]) -> Expr {
    if kinds.is_empty() {
        return Expr::NEVER;
    }
    let all = Vec::from_iter(
        kinds
            .iter()
            .map(|(kind, watches)| (*kind, rows_of(kind, watches))),
    );
    let ways = Vec::from_iter(all.iter().flat_map(|(_, rows)| rows).map(|row| row.way));
    let length = ways.iter().map(|way| way.len()).max().unwrap_or_default();
    let mut views = Numbered::default();
    let mut spell = |row: &Row, most: usize| {
        let (pattern, variable) = match row.leaves[..] {
            [(_, Part::FieldsAfter(pattern))] => (&**pattern, Some("p.at2")),
            _ => (STAY, None),
        };
        let view = View {
            checks_types: true,
            pattern: variable,
        };
        let number = views.number(format!("dyn({})", view.of("v", &row.leaves)));
        let role = if row.is_context { "context" } else { "reason" };
        format!(
            "{role} {number} {pattern} {most} {}",
            table::words(row.way, length)
        )
    };
    let rows = table::rows(all.iter().map(|(kind, rows)| {
        let through_lists = rows
            .iter()
            .filter(|row| row.way.contains(&Segment::EachItem));
        let most = (MOST_VISITS / through_lists.count().max(1)).min(MOST_ITEMS);
        (*kind, rows.iter().map(|row| spell(row, most)).collect())
    }));

    // A context keeps its items' positions, which tell whose each claim is.
    let items = format!("(type(v) == list && size(v) <= {MOST} ? v : [])");
    let view = views.chosen_by("p.at1");
    let found = (0..length).rev().fold(view, |inner, at| {
        let others = [(STAY, "[v]"), (EACH_ITEM, &items)];
        let step = table::step(&format!("p.at{}", HEAD + at), at, &ways, &others);
        format!("dyn({step}.map(v, {inner}).filter(r, r != [] || isContext))")
    });
    // A kind without a status subresource, such as Argo's Workflow, is updated at each step of its life.
    let states = format!(
        "[{rows}].map(rows, [oldObject != null && object.?spec == oldObject.?spec].map(keepsSpec,\n\
         rows.map(row, row.split(' ')).map(row, {}).map(p, [p.at0 == 'context'].map(isContext, \
         [int(p.at3)].map({MOST}, p.at0 + (\
         keepsSpec && p.at{HEAD} == 'spec' || oldObject == null && isContext ? ' kept' :\n\
         [[object, oldObject].map(v, {found})]\
         .map(both, both[0] != both[1] ? ' changed' : both[0] != [] ? ' kept' : ' absent')[0]))[0])[0]))[0])",
        table::named_words("row", 0..HEAD + length)
    );
    let has = |state: &str| Expr::new(format!("'{state}' in states"));
    let is_changed = has("reason changed").or(has("reason kept").and(has("context changed")));
    Expr::exists(&states, "states", is_changed)
}

/// The reasons in a pod template are one view, since that is the same for most kinds.
fn rows_of<'a>(kind: &Kind, watches: &'a [Watch]) -> Vec<Row<'a>> {
    let mut rows: Vec<Row> = Vec::new();
    let mut add = |is_context, way, leaf: Leaf<'a>| {
        let is_same = |row: &&mut Row| (row.way, row.is_context) == (way, is_context);
        match rows.iter_mut().find(is_same) {
            Some(row) => row.leaves.push(leaf),
            None => rows.push(Row {
                is_context,
                way,
                leaves: vec![leaf],
            }),
        }
    };
    for watch in watches {
        let (path, part) = watch.leaf();
        let mut templates = kind.pod_templates.iter().map(PathPattern::segments);
        let template = templates.find(|template| path.starts_with(template) && !watch.is_context);
        let (way, leaf) = match template.map_or(path.len(), <[_]>::len) {
            end if end > MOST_STEPS => (&path[..MOST_STEPS], (&[][..], &Part::Whole)),
            end => (&path[..end], (&path[end..], part)),
        };
        add(watch.is_context, way, leaf);
        let lists = (0..way.len()).filter(|at| way[*at] == Segment::EachItem);
        lists.for_each(|list| {
            add(
                watch.is_context,
                &way[..list],
                (&[], &Part::ListLongerThan(MOST)),
            )
        });
    }
    rows
}
