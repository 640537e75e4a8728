//! What to do about dropped packets, on each provider.

use std::collections::BTreeMap;

use crate::text::shell_word;

/// What one node says about where it runs.
#[derive(Debug, Default)]
pub struct NodeHints {
    pub provider_id: String,
    pub kubelet_version: String,
    pub labels: BTreeMap<String, String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Provider {
    Gke {
        project: Option<String>,
        zone: Option<String>,
        instance: Option<String>,
    },
    Eks {
        region: Option<String>,
        cluster: Option<String>,
        instance: Option<String>,
    },
    Aks {
        resource_group: Option<String>,
    },
}

impl Provider {
    pub fn recognise(node: &NodeHints) -> Option<Self> {
        let (scheme, path) = node.provider_id.split_once("://").unwrap_or_default();
        let part = |index: usize| {
            path.split('/')
                .nth(index)
                .filter(|p| !p.is_empty())
                .map(str::to_owned)
        };
        let label = |key: &str| node.labels.get(key).cloned();
        let has_label = |prefix| node.labels.keys().any(|key| key.starts_with(prefix));
        if scheme == "gce"
            || has_label("cloud.google.com/gke-")
            || node.kubelet_version.contains("-gke.")
        {
            Some(Self::Gke {
                project: part(0),
                zone: part(1),
                instance: part(2),
            })
        } else if scheme == "aws"
            || has_label("eks.amazonaws.com/")
            || node.kubelet_version.contains("-eks-")
        {
            let of_zone = part(1).map(|zone| zone.trim_end_matches(char::is_alphabetic).to_owned());
            Some(Self::Eks {
                region: label("topology.kubernetes.io/region").or(of_zone),
                cluster: label("alpha.eksctl.io/cluster-name"),
                instance: part(2).filter(|id| id.starts_with("i-")),
            })
        } else if scheme == "azure" || has_label("kubernetes.azure.com/") {
            Some(Self::Aks {
                resource_group: part(4).or_else(|| label("kubernetes.azure.com/cluster")),
            })
        } else {
            None
        }
    }

    /// Commands that open `port`. What the nodes do not tell is looked up, or left to a shell variable.
    pub fn open_port(&self, port: &str) -> String {
        let or = |known: &Option<String>, variable: &str| {
            known
                .as_deref()
                .map_or_else(|| format!("\"${{{variable}:?}}\""), shell_word)
        };
        match self {
            Self::Gke {
                project,
                zone,
                instance,
            } => {
                let project = or(project, "PROJECT");
                let (zone, instance) = (or(zone, "ZONE"), or(instance, "NODE"));
                format!(
                    "On a private GKE cluster the control plane reaches nodes on 443 and 10250 only. Open {port}:\n  \
                     tag=$(gcloud compute instances describe {instance} --project {project} --zone {zone} --format='value(tags.items)' | tr ';' '\\n' | grep -m1 '^gke-.*-node$')\n  \
                     read -r network ranges < <(gcloud compute firewall-rules list --project {project} --filter=\"name=${{tag%-node}}-master\" --format='value(network,sourceRanges.list())')\n  \
                     gcloud compute firewall-rules create \"${{tag%-node}}-webhook-{port}\" --project {project} --network \"$network\" --direction INGRESS --action ALLOW --rules tcp:{port} --source-ranges \"$ranges\" --target-tags \"$tag\""
                )
            }
            Self::Eks {
                region,
                cluster,
                instance,
            } => {
                let region = or(region, "AWS_REGION");
                let (cluster, instance) = (or(cluster, "CLUSTER"), or(instance, "INSTANCE_ID"));
                format!(
                    "On EKS the nodes' security group must let the cluster's in on {port}:\n  \
                     from=$(aws eks describe-cluster --region {region} --name {cluster} --query cluster.resourcesVpcConfig.clusterSecurityGroupId --output text)\n  \
                     to=$(aws ec2 describe-instances --region {region} --instance-ids {instance} --query 'Reservations[0].Instances[0].SecurityGroups[0].GroupId' --output text)\n  \
                     aws ec2 authorize-security-group-ingress --region {region} --group-id \"$to\" --protocol tcp --port {port} --source-group \"$from\""
                )
            }
            Self::Aks { resource_group } => {
                let group = or(resource_group, "NODE_RESOURCE_GROUP");
                format!(
                    "On AKS calls come from the konnectivity-agent Pods in kube-system, so a network security group must allow {port} between nodes (if the subnet has its own group, use that one):\n  \
                     nsg=$(az network nsg list --resource-group {group} --query '[0].name' --output tsv)\n  \
                     az network nsg rule create --resource-group {group} --nsg-name \"$nsg\" --name allow-webhook-{port} --priority 500 --direction Inbound --access Allow --protocol Tcp --source-address-prefixes VirtualNetwork --destination-port-ranges {port}"
                )
            }
        }
    }
}
