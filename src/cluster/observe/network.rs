//! What could be dropping packets: the provider's firewall, and NetworkPolicies.

use k8s_openapi::api::networking::v1::{NetworkPolicy, NetworkPolicySpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::api::ListParams;
use kube::core::{Selector, SelectorExt};
use kube::{Api, ResourceExt};

use crate::cluster::{Cluster, Object};
use crate::diagnosis::{Network, Provider};

impl Cluster {
    /// What cannot be read is left out: it would only have sharpened the advice.
    pub async fn network(&self, namespace: &str, pods: &[Object]) -> Network {
        let nodes = self.api(("v1", "nodes"), None);
        let policies = Api::<NetworkPolicy>::namespaced(self.client.clone(), namespace);
        let (all, mut one_node) = (ListParams::default(), ListParams::default().limit(1));
        let node_name = pods
            .iter()
            .find_map(|pod| pod.at(&["spec", "nodeName"]).as_str());
        one_node.field_selector = node_name.map(|name| format!("metadata.name={name}"));
        let (nodes, policies) = tokio::join!(
            nodes.select(&one_node),
            self.call("list networkpolicies", policies.list(&all)),
        );
        let limits = |it: &NetworkPolicy| it.spec.iter().any(|spec| limits_ingress(spec, pods));
        let limiting = policies.into_iter().flatten().filter(limits);
        Network {
            provider: nodes.iter().flatten().find_map(Provider::of_node),
            policies: limiting.map(|policy| policy.name_any()).collect(),
        }
    }
}

fn limits_ingress(spec: &NetworkPolicySpec, pods: &[Object]) -> bool {
    let selector = spec.pod_selector.clone().unwrap_or_default();
    let selects_a_pod =
        selector == LabelSelector::default() || pods.iter().any(|pod| selects(&selector, pod));
    selects_a_pod && spec.policy_types.iter().flatten().any(|it| it == "Ingress")
}

pub fn selects(selector: &LabelSelector, object: &Object) -> bool {
    let labels = object.at(&["metadata", "labels"]).string_entries();
    let labels = labels.map(|(key, value)| (key.to_owned(), value.to_owned()));
    Selector::try_from(selector.clone()).is_ok_and(|selector| selector.matches(&labels.collect()))
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn only_ingress_policies_that_select_a_pod_are_listed() {
        let pods = [json!({"metadata": {"labels": {"app": "doorward"}}}).into()];
        let limits = |app, direction| {
            let spec =
                json!({"podSelector": {"matchLabels": {"app": app}}, "policyTypes": [direction]});
            limits_ingress(&from_value(spec).unwrap(), &pods)
        };
        assert!(
            limits("doorward", "Ingress")
                && !limits("other", "Ingress")
                && !limits("doorward", "Egress")
        );
    }
}
