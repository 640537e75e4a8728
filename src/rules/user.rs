//! Who is asking.

pub const SERVICE_ACCOUNT_PREFIX: &str = "system:serviceaccount:";
pub const KUBE_SYSTEM_ACCOUNT_PREFIX: &str = "system:serviceaccount:kube-system:";
pub const NODE_PREFIX: &str = "system:node:";

pub const CONTROL_PLANE_USERS: [&str; 4] = [
    "system:apiserver",
    "system:cloud-controller-manager",
    "system:kube-controller-manager",
    "system:kube-scheduler",
];

/// The accounts of Kubernetes' own controllers that write the kinds doorward covers. They are
/// listed by name, because other people's operators run in kube-system too.
pub const CONTROLLER_ACCOUNTS: [&str; 32] = [
    "attachdetach-controller",
    "bootstrap-signer",
    "cloud-provider",
    "cronjob-controller",
    "daemon-set-controller",
    "deployment-controller",
    "disruption-controller",
    "endpoint-controller",
    "endpointslice-controller",
    "ephemeral-volume-controller",
    "expand-controller",
    "generic-garbage-collector",
    "horizontal-pod-autoscaler",
    "job-controller",
    "legacy-service-account-token-cleaner",
    "namespace-controller",
    "node-controller",
    "persistent-volume-binder",
    "pod-garbage-collector",
    "pv-protection-controller",
    "pvc-protection-controller",
    "replicaset-controller",
    "replication-controller",
    "resource-claim-controller",
    "resourcequota-controller",
    "root-ca-cert-publisher",
    "service-account-controller",
    "service-controller",
    "statefulset-controller",
    "token-cleaner",
    "ttl-after-finished-controller",
    "ttl-controller",
];

#[derive(Debug, Clone, Default)]
pub struct User<'a> {
    pub name: &'a str,
    pub groups: Vec<&'a str>,
}

impl<'a> User<'a> {
    pub fn named(name: &'a str) -> Self {
        Self {
            name,
            groups: Vec::new(),
        }
    }

    pub fn is_kubernetes_itself(&self) -> bool {
        CONTROL_PLANE_USERS.contains(&self.name)
            || self.name.starts_with(NODE_PREFIX)
            || (self.name.strip_prefix(KUBE_SYSTEM_ACCOUNT_PREFIX))
                .is_some_and(|account| CONTROLLER_ACCOUNTS.contains(&account))
    }

    /// The account's name, without its namespace.
    pub fn service_account(&self) -> Option<&'a str> {
        let qualified = self.name.strip_prefix(SERVICE_ACCOUNT_PREFIX)?;
        let (_namespace, name) = qualified.split_once(':')?;
        Some(name)
    }
}
