//! What to do about dropped packets, on each provider.

use crate::object::json::Json;
use crate::text::shell_word;

const STOP: &str = r#"stop() { echo "$1" >&2; exit 1; }"#;

#[derive(Debug, Clone, PartialEq)]
pub enum Provider {
    Fargate,
    /// A script can open the provider's firewall.
    Scripted {
        why: &'static str,
        script: &'static str,
        /// The script's variables, each with its value if the node tells it.
        variables: [(&'static str, Option<String>); 3],
    },
}

impl Provider {
    pub fn of_node(node: &Json) -> Option<Self> {
        let id = node.at(&["spec", "providerID"]).text();
        let (scheme, path) = id.split_once("://").unwrap_or_default();
        let part = |index| path.split('/').nth(index).filter(|part| !part.is_empty());
        let kubelet = node.at(&["status", "nodeInfo", "kubeletVersion"]).text();
        let labels = node.at(&["metadata", "labels"]);
        let label = |key| labels.get(key).as_str();
        let has_label = |prefix| labels.entries().iter().any(|it| it.0.starts_with(prefix));
        let (why, script, variables) = if scheme == "gce"
            || has_label("cloud.google.com/gke-")
            || kubelet.contains("-gke.")
        {
            (
                "On a private GKE cluster with VPC peering, the control plane reaches nodes on 443 and 10250 only",
                include_str!("firewall/gke.sh"),
                [("PROJECT", part(0)), ("ZONE", part(1)), ("NODE", part(2))],
            )
        } else if label("eks.amazonaws.com/compute-type") == Some("fargate") {
            return Some(Self::Fargate);
        } else if scheme == "aws" || has_label("eks.amazonaws.com/") || kubelet.contains("-eks-") {
            let of_zone = part(1).map(|zone| zone.trim_end_matches(char::is_alphabetic));
            let region = label("topology.kubernetes.io/region").or(of_zone);
            (
                "On EKS the nodes' security group must let the cluster's in",
                include_str!("firewall/eks.sh"),
                [
                    ("AWS_REGION", region),
                    ("CLUSTER", label("alpha.eksctl.io/cluster-name")),
                    ("INSTANCE_ID", part(2).filter(|id| id.starts_with("i-"))),
                ],
            )
        } else if scheme == "azure" || has_label("kubernetes.azure.com/") {
            let group = part(4).or(label("kubernetes.azure.com/cluster"));
            (
                "On AKS calls come from the konnectivity agents or from the API server's subnet, and a network security group on a subnet of your own can stop them",
                include_str!("firewall/aks.sh"),
                [
                    ("SUBSCRIPTION", part(2)),
                    ("NODE_RESOURCE_GROUP", group),
                    ("NODE_POOL", label("kubernetes.azure.com/agentpool")),
                ],
            )
        } else {
            return None;
        };
        let variables = variables.map(|(name, value)| (name, value.map(str::to_owned)));
        Some(Self::Scripted {
            why,
            script,
            variables,
        })
    }

    /// Returns commands that open `port`. What the node does not tell is looked up, or left to a shell variable.
    pub fn open_port(&self, port: i32) -> String {
        let Self::Scripted {
            why,
            script,
            variables,
        } = self
        else {
            return format!(
                "On Fargate a Pod has the cluster's security group, unless a SecurityGroupPolicy gives it others. One of them must let the cluster's in on {port}."
            );
        };
        let values = variables.each_ref().map(|(variable, value)| match value {
            Some(value) => format!("{variable}={}", shell_word(value)),
            None => format!(": \"${{{variable}:?set this first}}\""),
        });
        let start = [format!("PORT={port}"), STOP.to_owned()];
        let steps = script.lines().filter(|line| !line.starts_with('#'));
        let lines = values.iter().chain(&start).map(String::as_str).chain(steps);
        let body = String::from_iter(lines.map(|line| format!("\n    {line}")));
        // The commands run in a subshell, so that stopping does not close the user's terminal.
        format!("{why}. This opens {port}, and changes nothing if a lookup fails:\n  ({body}\n  )")
    }
}
