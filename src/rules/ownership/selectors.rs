//! Whether added labels would put an object into a selector's matches, or out of them.

use std::collections::{BTreeMap, HashMap};

use crate::kinds::selectors::{Selecting, SelectorPlace, SelectorReach};
use crate::object::json::Json;
use crate::object::selection::Selection;
use crate::rules::facts::LabelledNamespace;
use crate::rules::{Addition, Subject};

/// The selectors of a cluster that name one of some keys. No other can change its matches.
pub struct Selectors {
    keys: Vec<String>,
    /// Selectors are found by the resource that they select and by its namespace, which is empty if they reach further.
    /// Each has the first object that was found with it.
    known: HashMap<(String, String), BTreeMap<Selector, String>>,
    /// This says why not all selectors are known, by resource and namespace too.
    unknown: HashMap<(String, String), String>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Selector {
    terms: Vec<Term>,
    namespaces: Vec<String>,
    /// Chooses more namespaces.
    namespace_terms: Option<Vec<Term>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Term {
    key: String,
    /// Without values, any value matches.
    values: Option<Vec<String>>,
    is_negated: bool,
}

impl Selectors {
    pub fn naming<'k>(keys: impl Iterator<Item = &'k str>) -> Self {
        Self {
            keys: keys.map(str::to_owned).collect(),
            known: HashMap::new(),
            unknown: HashMap::new(),
        }
    }

    /// What [`Self::add`] reads.
    pub fn fields(selecting: &Selecting) -> Selection {
        let mut fields = Selection::of(&["metadata.name", "metadata.namespace"]);
        for place in &selecting.places {
            let selected = match &place.reach {
                SelectorReach::Selected(field) => field,
                _ => "namespaceSelector",
            };
            for field in [&place.field, selected, "namespaces"] {
                let field = Some(field).filter(|field| !field.is_empty());
                fields.keep(place.holder.fixed_fields().chain(field));
            }
        }
        fields
    }

    pub fn add(&mut self, selecting: &Selecting, kind: &str, object: &Json) {
        let text = |field| object.at(&["metadata", field]).text();
        let namespace = text("namespace");
        for place in &selecting.places {
            for holder in place.holder.places(object, None) {
                let selector = Selector::at(place, holder.value, namespace);
                if !selector
                    .terms
                    .iter()
                    .any(|term| self.keys.contains(&term.key))
                {
                    continue;
                }
                let is_local =
                    selector.namespace_terms.is_none() && selector.namespaces == [namespace];
                let scope = if is_local { namespace } else { "" };
                let known = self
                    .known
                    .entry((place.selects.clone(), scope.to_owned()))
                    .or_default();
                let name = [namespace, text("name")].join("/");
                known
                    .entry(selector)
                    .or_insert_with(|| format!("{kind} {}", name.trim_start_matches('/')));
            }
        }
    }

    /// Notes selectors that could not be read, in one namespace or in all.
    pub fn add_unknown(&mut self, selecting: &Selecting, namespace: Option<&str>, why: &str) {
        for place in &selecting.places {
            let scope = (
                place.selects.clone(),
                namespace.unwrap_or_default().to_owned(),
            );
            self.unknown.entry(scope).or_insert_with(|| why.to_owned());
        }
    }

    /// Why `added` must not be added to the subject, if so.
    pub fn objection(&self, subject: &Subject, added: &[&Addition]) -> Option<String> {
        let scopes = [subject.namespace, ""]
            .map(|scope| (subject.kind.qualified_resource(), scope.to_owned()));
        let before = |key: &str| subject.metadata("labels").entry(key).map(Json::text);
        let after =
            |key: &str| before(key).or_else(|| Some(&added.iter().find(|it| it.key == key)?.value));
        let mut known = scopes
            .iter()
            .filter_map(|scope| self.known.get(scope))
            .flatten();
        let flipped = known.find_map(|(selector, holder)| {
            let is_in = matches(&selector.terms, after);
            (is_in != matches(&selector.terms, before) && selector.may_reach(subject)).then(|| {
                let named = added
                    .iter()
                    .filter(|it| selector.terms.iter().any(|term| term.key == it.key));
                let labels =
                    Vec::from_iter(named.map(|it| format!("{}={}", it.key, it.value))).join(",");
                let change = if is_in { "begin" } else { "cease" };
                format!("with {labels}, {holder} would {change} to select it")
            })
        });
        let unknown = scopes.iter().find_map(|scope| self.unknown.get(scope));
        flipped.or(unknown.map(|why| format!("a selector may match it by its labels: {why}")))
    }
}

impl Selector {
    fn at(place: &SelectorPlace, holder: &Json, own_namespace: &str) -> Self {
        let selector = match &*place.field {
            "" => holder,
            field => holder.get(field),
        };
        let named = holder.get("namespaceSelector");
        let (mut namespaces, namespace_terms) = match &place.reach {
            SelectorReach::Own => (Vec::new(), None),
            SelectorReach::All => (Vec::new(), Some(Vec::new())),
            SelectorReach::Named => (
                texts(named.get("matchNames")),
                named.get("any").is_true().then(Vec::new),
            ),
            SelectorReach::Selected(field) => {
                let selector = Some(holder.get(field)).filter(|it| it.is_map());
                (texts(holder.get("namespaces")), selector.map(terms))
            }
        };
        if namespaces.is_empty() && namespace_terms.is_none() {
            namespaces.push(own_namespace.to_owned());
        }
        Self {
            terms: match place.is_plain_map {
                true => equalities(selector).collect(),
                false => terms(selector),
            },
            namespaces,
            namespace_terms,
        }
    }

    fn may_reach(&self, subject: &Subject) -> bool {
        let chooses = |terms: &Vec<Term>| {
            terms.is_empty()
                || match subject
                    .facts
                    .get::<LabelledNamespace>("", subject.namespace)
                {
                    Ok(Some(namespace)) => matches(terms, |key| namespace.labels.get(key)),
                    _ => true,
                }
        };
        self.namespaces.iter().any(|name| name == subject.namespace)
            || self.namespace_terms.as_ref().is_some_and(chooses)
    }
}

fn matches<'v>(terms: &[Term], label: impl Fn(&str) -> Option<&'v str>) -> bool {
    terms.iter().all(|term| {
        let is_among = |value| {
            term.values
                .as_ref()
                .is_none_or(|all| all.iter().any(|it| it == value))
        };
        label(&term.key).is_some_and(is_among) != term.is_negated
    })
}

fn terms(selector: &Json) -> Vec<Term> {
    let expressions = selector.get("matchExpressions").items().iter().map(|term| {
        let operator = term.get("operator").text();
        Term {
            key: term.get("key").text().to_owned(),
            values: matches!(operator, "In" | "NotIn").then(|| texts(term.get("values"))),
            is_negated: matches!(operator, "NotIn" | "DoesNotExist"),
        }
    });
    equalities(selector.get("matchLabels"))
        .chain(expressions)
        .collect()
}

fn equalities(map: &Json) -> impl Iterator<Item = Term> {
    map.string_entries().map(|(key, value)| Term {
        key: key.to_owned(),
        values: Some(vec![value.to_owned()]),
        is_negated: false,
    })
}

fn texts(list: &Json) -> Vec<String> {
    list.items().iter().map(|it| it.text().to_owned()).collect()
}
