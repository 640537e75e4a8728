//! What could be dropping packets: the provider's firewall, and NetworkPolicies.

use k8s_openapi::api::core::v1::{Node, Pod};
use k8s_openapi::api::networking::v1::NetworkPolicy;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::api::ListParams;
use kube::core::{Selector, SelectorExt};
use kube::{Api, ResourceExt};

use crate::cluster::{Cluster, Labels};
use crate::diagnosis::{Network, NodeHints, Provider};

impl Cluster {
    /// What cannot be read is left out: it would only have sharpened the advice.
    pub(super) async fn network(&self, pods: &[Pod]) -> Network {
        let nodes = Api::<Node>::all(self.client.clone());
        let policies = Api::<NetworkPolicy>::namespaced(self.client.clone(), &self.namespace);
        let mut one_node = ListParams::default().limit(1);
        if let Some(name) = pods
            .iter()
            .find_map(|pod| pod.spec.as_ref()?.node_name.as_ref())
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

fn hints(node: Node) -> NodeHints {
    NodeHints {
        provider_id: node
            .spec
            .and_then(|spec| spec.provider_id)
            .unwrap_or_default(),
        kubelet_version: node
            .status
            .and_then(|status| status.node_info)
            .map(|info| info.kubelet_version)
            .unwrap_or_default(),
        labels: node.metadata.labels.unwrap_or_default(),
    }
}

fn limits_ingress(policy: &NetworkPolicy, pods: &[Pod]) -> bool {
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
