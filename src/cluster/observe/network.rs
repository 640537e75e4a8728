//! What could be dropping packets: the provider's firewall, and NetworkPolicies.

use k8s_openapi::api::core::v1::Node;
use k8s_openapi::api::networking::v1::NetworkPolicy;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::api::{ApiResource, DynamicObject, ListParams};
use kube::core::{Selector, SelectorExt};
use kube::{Api, ResourceExt};

use crate::cluster::Cluster;
use crate::diagnosis::{Network, NodeHints, Provider};
use crate::object::Labels;

impl Cluster {
    /// What cannot be read is left out: it would only have sharpened the advice.
    pub async fn network(&self, namespace: &str, pods: &[DynamicObject]) -> Network {
        let nodes =
            Api::<DynamicObject>::all_with(self.client.clone(), &ApiResource::erase::<Node>(&()));
        let policies = Api::<NetworkPolicy>::namespaced(self.client.clone(), namespace);
        let mut one_node = ListParams::default().limit(1);
        if let Some(name) = pods
            .iter()
            .find_map(|pod| pod.data["spec"]["nodeName"].as_str())
        {
            one_node = one_node.fields(&format!("metadata.name={name}"));
        }
        let all = ListParams::default();
        let (nodes, policies) = tokio::join!(
            self.call("list nodes", nodes.list(&one_node)),
            self.call("list networkpolicies", policies.list(&all)),
        );
        let limiting = policies
            .into_iter()
            .flatten()
            .filter(|policy| limits_ingress(policy, pods));
        Network {
            provider: nodes
                .into_iter()
                .flatten()
                .find_map(|node| Provider::recognise(&hints(node))),
            policies: limiting.map(|policy| policy.name_any()).collect(),
        }
    }
}

fn hints(node: DynamicObject) -> NodeHints {
    let text = |value: &serde_json::Value| value.as_str().unwrap_or_default().to_owned();
    NodeHints {
        provider_id: text(&node.data["spec"]["providerID"]),
        kubelet_version: text(&node.data["status"]["nodeInfo"]["kubeletVersion"]),
        labels: node.metadata.labels.unwrap_or_default(),
    }
}

fn limits_ingress(policy: &NetworkPolicy, pods: &[DynamicObject]) -> bool {
    let Some(spec) = &policy.spec else {
        return false;
    };
    let selector = spec.pod_selector.clone().unwrap_or_default();
    let selects_a_pod = selector == LabelSelector::default()
        || pods.iter().any(|pod| selects(&selector, pod.labels()));
    selects_a_pod
        && spec
            .policy_types
            .iter()
            .flatten()
            .any(|direction| direction == "Ingress")
}

pub fn selects(selector: &LabelSelector, labels: &Labels) -> bool {
    Selector::try_from(selector.clone()).is_ok_and(|selector| selector.matches(labels))
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_node_tells_its_provider() {
        let node = json!({"spec": {"providerID": "gce://p/z/n"}, "status": {"nodeInfo": {"kubeletVersion": "v1.33.1-gke.1"}}});
        let hints = hints(from_value(node).unwrap());
        assert_eq!(
            [hints.provider_id, hints.kubelet_version],
            ["gce://p/z/n", "v1.33.1-gke.1"]
        );
    }

    #[test]
    fn only_ingress_policies_that_select_a_pod_are_listed() {
        let pods = [from_value(json!({"metadata": {"labels": {"app": "doorward"}}})).unwrap()];
        let limits = |app, direction| {
            let spec =
                json!({"podSelector": {"matchLabels": {"app": app}}, "policyTypes": [direction]});
            limits_ingress(&from_value(json!({"spec": spec})).unwrap(), &pods)
        };
        assert!(
            limits("doorward", "Ingress")
                && !limits("other", "Ingress")
                && !limits("doorward", "Egress")
        );
    }
}
