//! The fields that this rule reads, and the writes that it is called for.

use super::pods::{self, CONTAINERS, MOUNTS};
use super::{former_name, images};
use crate::cel::{Expr, changes, optional};
use crate::kinds::{Kind, Shape};
use crate::object::keys::HOOK_ANNOTATIONS;
use crate::object::path::PathPattern;
use crate::rules::Operation::{Create, Update};
use crate::rules::{Hook, Interest};

pub fn all(kind: &Kind) -> Vec<Interest> {
    let on = |operations| Interest::new(Hook::Check, operations);
    let uncalled =
        |fields: Vec<PathPattern>| on(&[Create, Update]).reading(fields).only_when(Expr::NEVER);
    if kind.is_claim() {
        let hooks = HOOK_ANNOTATIONS.map(|key| PathPattern::of("metadata.annotations").then(key));
        return vec![on(&[Create]).reading(hooks), uncalled(Vec::new())];
    }
    let specs = pods::paths(kind);
    if specs.is_empty() {
        return Vec::new();
    }
    let in_specs = |fields: Vec<String>| {
        let each = |spec| {
            fields
                .iter()
                .map(move |it| PathPattern::join(spec, &PathPattern::of(it)))
        };
        Vec::from_iter(specs.iter().flat_map(each))
    };
    let in_containers = |field: &str| CONTAINERS.map(|list| format!("{list}[].{field}"));
    let mut deciding = Vec::from_iter(MOUNTS.iter().flat_map(|(list, _)| in_containers(list)));
    deciding.extend(["name", "persistentVolumeClaim"].map(|it| format!("volumes[].{it}")));
    let deciding = in_specs(deciding);

    let others = ["restartPolicy"].into_iter().chain(images::FIELDS);
    let mut wording = in_specs(
        others
            .flat_map(in_containers)
            .chain(["volumes".to_owned()])
            .collect(),
    );
    let lists = kind.claims.iter().filter(|it| it.shape == Shape::List);
    wording.extend(lists.map(|it| it.path.clone()));
    if kind.is("apps", "StatefulSet") {
        wording.extend(former_name::FIELDS.map(PathPattern::of));
    }

    // A Pod's volumes cannot change.
    let called = on(match kind.is("", "Pod") {
        true => &[Create],
        false => &[Create, Update],
    });
    let called = match &specs[..] {
        // Most workloads have no claim, and their other volumes change with each new ConfigMap.
        [spec] if kind.has_builtin_schema() && kind.claims.is_empty() => {
            let condition = match kind.is("", "Pod") {
                true => has_claim("object", spec),
                false => {
                    let always = Expr::ALWAYS;
                    let fields = deciding.iter().map(|field| (field, &always));
                    let had_claim =
                        Expr::new("oldObject != null").and(has_claim("oldObject", spec));
                    let has_claim = has_claim("object", spec).or(had_claim);
                    has_claim.and(Expr::any(changes(kind, fields)))
                }
            };
            called.reading(deciding).only_when(condition)
        }
        _ => called.reading(deciding),
    };
    vec![called, uncalled(wording)]
}

fn has_claim(version: &str, spec: &PathPattern) -> Expr {
    let volumes = optional(spec.then("volumes").fields());
    let volumes = format!("{version}{volumes}.orValue([])");
    Expr::exists(&volumes, "v", Expr::new("has(v.persistentVolumeClaim)"))
}
