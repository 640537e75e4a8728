//! Keeps the layers of docs/development.md, and keeps modules from importing each other.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::bytes::Regex;
use walkdir::WalkDir;

/// Each may use only those before it.
const LAYERS: [&str; 19] = [
    "text",
    "object",
    "kinds",
    "cel",
    "rules",
    "policy",
    "admission",
    "manifest",
    "registration",
    "pki",
    "diagnosis",
    "timers",
    "files",
    "blocking",
    "cluster",
    "trash",
    "server",
    "replica",
    "commands",
];

/// Each module's path, with its code apart from tests.
fn modules() -> BTreeMap<Vec<String>, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = WalkDir::new(&root)
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let modules = files.filter_map(|file| {
        let path = file
            .strip_prefix(&root)
            .unwrap()
            .to_str()?
            .strip_suffix(".rs")?;
        let path: Vec<_> = path
            .trim_end_matches("/mod")
            .split('/')
            .map(str::to_owned)
            .collect();
        let code = std::fs::read_to_string(&file).unwrap();
        let code = code.split("#[cfg(test)]\nmod tests {").next()?.to_owned();
        (!path
            .iter()
            .any(|name| name == "tests" || name == "reference"))
        .then_some((path, code))
    });
    modules.collect()
}

/// The first names of the paths that start with `prefix`.
fn named_after(prefix: &str, code: &str) -> BTreeSet<String> {
    let paths = Regex::new(&format!(r"(?-u)\b{prefix}::(\w+|\{{[^}}]*\}})")).unwrap();
    let found = paths
        .captures_iter(code.as_bytes())
        .map(|found| String::from_utf8(found[1].to_vec()).unwrap());
    let names = |list: String| {
        list.split([',', '{', '}'])
            .map(|name| name.trim().to_owned())
            .collect::<Vec<_>>()
    };
    found.flat_map(names).collect()
}

#[test]
fn each_layer_uses_only_those_before_it() {
    let rank = |name: &str| LAYERS.iter().position(|layer| *layer == name);
    for (path, code) in modules() {
        let Some(own) = rank(&path[0]) else {
            assert!(
                ["lib", "main", "internals"].contains(&&*path[0]),
                "{path:?} is in no layer"
            );
            continue;
        };
        for used in named_after("crate", &code)
            .iter()
            .filter(|used| **used != path[0])
        {
            assert!(
                rank(used).is_none_or(|rank| rank < own)
                    && [&path[0], used] != ["server", "cluster"],
                "{path:?} uses {used}"
            );
        }
    }
}

#[test]
fn no_module_imports_itself_by_way_of_its_siblings() {
    let modules = modules();
    let siblings_used_by = |path: &Vec<String>| -> Vec<Vec<String>> {
        let parent = &path[..path.len() - 1];
        let prefix = format!("(?:super|crate::{})", parent.join("::"));
        let used = named_after(&prefix, &modules[path]).into_iter();
        used.map(|name| [parent, &[name]].concat())
            .filter(|path| modules.contains_key(path))
            .collect()
    };
    let imports: BTreeMap<_, _> = modules
        .keys()
        .map(|path| (path, siblings_used_by(path)))
        .collect();
    for start in modules.keys() {
        let (mut seen, mut next) = (BTreeSet::new(), Vec::from_iter(&imports[start]));
        while let Some(path) = next.pop() {
            assert_ne!(path, start, "it is in a circle");
            if seen.insert(path) {
                next.extend(&imports[path]);
            }
        }
    }
}
