//! An entry's `rules` and selectors, which the API server applies before any condition.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::admissionregistration::v1::RuleWithOperations;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};

use crate::kinds::Kind;
use crate::rules::Operation;

/// A target that declares no version gets these, so that its CRD is covered from its first object on.
const USUAL_VERSIONS: [&str; 9] = [
    "v1", "v1alpha1", "v1alpha2", "v1alpha3", "v1beta1", "v1beta2", "v2", "v2alpha1", "v2beta1",
];

/// Gives the rules for `writes`, each of which has a kind, a subresource and an operation.
pub fn rules<'k>(
    served_versions: &BTreeMap<String, Vec<String>>,
    writes: impl Iterator<Item = (&'k Kind, &'k str, Operation)>,
) -> Vec<RuleWithOperations> {
    let mut by_resource = BTreeMap::<_, BTreeSet<_>>::new();
    for (kind, subresource, operation) in writes {
        let mut versions = BTreeSet::from_iter(kind.versions.iter().map(String::as_str));
        if versions.is_empty() {
            let served = served_versions.get(&kind.group).into_iter().flatten();
            versions.extend(USUAL_VERSIONS.into_iter().chain(served.map(String::as_str)));
        }
        let scope = match kind.is_cluster_scoped {
            true => &["Cluster"][..],
            // The policy does not say the scope of a kind that it names.
            false if kind.is_declared || kind.is_listed() => &["Namespaced", "Cluster"],
            false => &["Namespaced"],
        };
        let resource = format!("{}/{subresource}", kind.resource);
        for scope in scope {
            let shared = (Reverse(*scope), &*kind.group, versions.clone());
            let key = (shared, resource.trim_end_matches('/').to_owned());
            by_resource.entry(key).or_default().insert(operation);
        }
    }
    let mut alike = BTreeMap::<_, Vec<&str>>::new();
    for ((shared, resource), operations) in &by_resource {
        (alike.entry((shared, operations)).or_default()).push(resource);
    }
    let rules = alike.into_iter();
    let rules = rules.map(
        |(((Reverse(scope), group, versions), operations), resources)| {
            let operations = Vec::from_iter(operations.iter().map(|one| one.name()));
            let versions = Vec::from_iter(versions.iter().copied());
            RuleWithOperations {
                scope: Some(scope.to_string()),
                ..rule(&operations, group, &versions, &resources)
            }
        },
    );
    rules.collect()
}

pub fn rule(
    operations: &[&str],
    group: &str,
    versions: &[&str],
    resources: &[&str],
) -> RuleWithOperations {
    RuleWithOperations {
        operations: Some(strings(operations)),
        api_groups: Some(strings(&[group])),
        api_versions: Some(strings(versions)),
        resources: Some(strings(resources)),
        scope: Some("Namespaced".to_owned()),
    }
}

pub fn selector(terms: Vec<LabelSelectorRequirement>) -> LabelSelector {
    LabelSelector {
        match_expressions: (!terms.is_empty()).then_some(terms),
        match_labels: None,
    }
}

pub fn term(key: &str, operator: &str, values: &[&str]) -> LabelSelectorRequirement {
    LabelSelectorRequirement {
        key: key.to_owned(),
        operator: operator.to_owned(),
        values: (!values.is_empty()).then(|| strings(values)),
    }
}

pub fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|text| (*text).to_owned()).collect()
}
