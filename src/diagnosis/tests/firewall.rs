//! Runs each provider's commands, as they are printed, against a stand-in for its program.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::diagnosis::Provider;

const GKE: &str = "gce://shop-prod/europe-west1-b/gke-shop-1";
const EKS: &str = "aws:///eu-west-1a/i-0abc";
const AKS: &str = "azure:///subscriptions/s1/resourceGroups/mc_shop/providers/Microsoft.Compute/virtualMachineScaleSets/a/virtualMachines/0";

/// A lookup's first words, and what it prints.
type Answers<'a> = [(&'a str, &'a str)];

const OF_GKE: &Answers = &[
    (
        "compute instances describe gke-shop-1 --project shop-prod --zone europe-west1-b",
        "https://gce.example/v1/projects/net-host/global/networks/shared\tweb,gke-shop-1a2b-node",
    ),
    (
        "compute firewall-rules list --project net-host --filter=name~^gke-shop-1a2b-master$",
        "172.16.0.0/28",
    ),
];
const OF_EKS: &Answers = &[
    (
        "eks describe-cluster --region eu-west-1 --name shop",
        "sg-0c",
    ),
    (
        "ec2 describe-instances --region eu-west-1 --instance-ids i-0abc",
        "sg-0a\tsg-0b",
    ),
];
const OF_AKS: &Answers = &[
    (
        "group show --subscription s1 --name mc_shop",
        "/subscriptions/s1/resourcegroups/shop/providers/Microsoft.ContainerService/managedClusters/prod",
    ),
    (
        "aks show --subscription s1 --resource-group shop --name prod",
        "/subnets/nodes",
    ),
    (
        "network vnet subnet show --ids /subnets/nodes",
        "/subscriptions/s2/resourceGroups/net/providers/Microsoft.Network/networkSecurityGroups/own",
    ),
    ("network nsg show", "100\n101\n1020"),
];

/// Returns the calls that were no lookup, or else why it stopped. The answer `fail` makes a lookup fail.
fn paste(provider_id: &str, answers: &Answers) -> Result<String, String> {
    let labels = [
        ("alpha.eksctl.io/cluster-name", "shop"),
        ("kubernetes.azure.com/agentpool", "main"),
    ];
    let of_provider = labels
        .iter()
        .filter(|(key, _)| key.contains("azure") == (provider_id == AKS));
    let labels = Value::from_iter(of_provider.copied());
    let node = json!({"metadata": {"labels": labels}, "spec": {"providerID": provider_id}});
    let fix = Provider::of_node(&node.into()).unwrap().open_port(9443);
    let commands = Vec::from_iter(fix.lines().filter(|line| line.starts_with("  "))).join("\n");

    let folder = tempfile::tempdir().unwrap();
    let cases = answers.iter().map(|(call, answer)| match *answer {
        "fail" => format!("'{call}'*) exit 1 ;;\n"),
        _ => format!("'{call}'*) echo '{answer}' ;;\n"),
    });
    let stand_in = format!(
        "#!/bin/sh\ncase \"$*\" in\n{}*) echo \"$*\" ;;\nesac\n",
        String::from_iter(cases)
    );
    for program in ["gcloud", "aws", "az"].map(|name| folder.path().join(name)) {
        // By another process: a file that this one has open for writing may not be run.
        let write = Command::new("sh")
            .args(["-c", r#"printf %s "$1" > "$0""#])
            .arg(&program)
            .arg(&stand_in)
            .status();
        assert!(write.unwrap().success());
        std::fs::set_permissions(program, PermissionsExt::from_mode(0o755)).unwrap();
    }
    let path = format!("{}:/usr/bin:/bin", folder.path().display());
    let script =
        format!("{commands}\nstatus=$?; echo 'the terminal is still open' >&2; exit $status");
    let ran = Command::new("sh")
        .args(["-c", &script])
        .env_clear()
        .env("PATH", path)
        .output()
        .unwrap();
    let [changes, said] = [ran.stdout, ran.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(said.contains("still open"), "{said}");
    assert_eq!(ran.status.success(), !changes.is_empty(), "{changes}{said}");
    if ran.status.success() {
        Ok(changes.trim().to_owned())
    } else {
        Err(said)
    }
}

fn but<'a>(answers: &Answers<'a>, index: usize, answer: &'a str) -> Vec<(&'a str, &'a str)> {
    let mut answers = answers.to_vec();
    answers[index].1 = answer;
    answers
}

#[test]
fn gke_adds_its_rule_in_the_networks_project() {
    assert_eq!(
        paste(GKE, OF_GKE).unwrap(),
        "compute firewall-rules create gke-shop-1a2b-webhook-9443 --project net-host --network shared --direction INGRESS \
         --action ALLOW --rules tcp:9443 --source-ranges 172.16.0.0/28 --target-tags gke-shop-1a2b-node"
    );
    assert!(
        paste(GKE, &but(OF_GKE, 1, ""))
            .unwrap_err()
            .contains("Private Service Connect")
    );
}

#[test]
fn eks_lets_the_clusters_group_in_unless_the_node_is_in_it() {
    assert_eq!(
        paste(EKS, OF_EKS).unwrap(),
        "ec2 authorize-security-group-ingress --region eu-west-1 --group-id sg-0a --protocol tcp --port 9443 --source-group sg-0c"
    );
    assert!(
        paste(EKS, &but(OF_EKS, 0, "None"))
            .unwrap_err()
            .contains("not found")
    );
    assert!(
        paste(EKS, &but(OF_EKS, 1, "sg-0c"))
            .unwrap_err()
            .contains("cluster's own group")
    );
    assert!(
        paste("aws:///eu-west-1a", OF_EKS)
            .unwrap_err()
            .contains("INSTANCE_ID: set this first")
    );
}

#[test]
fn aks_takes_a_free_priority_and_leaves_the_managed_group_alone() {
    assert_eq!(
        paste(AKS, OF_AKS).unwrap(),
        "network nsg rule create --subscription s2 --resource-group net --nsg-name own --name allow-webhook-9443 --priority 102 \
         --direction Inbound --access Allow --protocol Tcp --source-address-prefixes VirtualNetwork --destination-port-ranges 9443"
    );
    let managed = "/subscriptions/s1/resourceGroups/MC_shop/providers/Microsoft.Network/networkSecurityGroups/aks";
    assert!(
        paste(AKS, &but(OF_AKS, 2, managed))
            .unwrap_err()
            .contains("no security group of your own")
    );
}

#[test]
fn a_lookup_that_fails_or_finds_nothing_stops_the_script() {
    for (node, answers) in [(GKE, OF_GKE), (EKS, OF_EKS), (AKS, OF_AKS)] {
        for (index, (call, _)) in answers.iter().enumerate() {
            assert!(paste(node, &but(answers, index, "fail")).is_err(), "{call}");
            let may_be_empty = *call == "network nsg show";
            assert_eq!(
                paste(node, &but(answers, index, "")).is_ok(),
                may_be_empty,
                "{call}"
            );
        }
    }
}

#[test]
fn a_node_tells_its_provider_by_its_kubelet_or_its_labels_too() {
    let fix = |node: Value| Provider::of_node(&node.into()).map(|it| it.open_port(9443));
    let gke = json!({"status": {"nodeInfo": {"kubeletVersion": "v1.33.1-gke.1"}}});
    let fargate = json!({"metadata": {"labels": {"eks.amazonaws.com/compute-type": "fargate"}}});
    assert!(fix(gke).unwrap().contains("${PROJECT:?set this first}"));
    assert!(fix(fargate).unwrap().starts_with("On Fargate"));
    assert_eq!(fix(json!({"spec": {"providerID": "kind://a"}})), None);
}
