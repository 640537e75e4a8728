//! Where a cluster holds the policy: the ConfigMap that people write, and the last good one.

use k8s_openapi::api::core::v1::ConfigMap;
use kube::Api;

use super::{ApiError, Cluster, unless_forbidden};
use crate::policy::{Policy, PolicyError, PolicyFile};

impl Cluster {
    /// Returns the `policy.yaml` of the policy ConfigMap, or None without that ConfigMap.
    pub async fn installed_policy(&self) -> Result<Option<String>, ApiError> {
        let api = Api::<ConfigMap>::namespaced(self.client.clone(), &self.namespace);
        let name = format!("{}-policy", self.name);
        let action = format!("get configmaps {name} in {}", self.namespace);
        let found = self.call(&action, api.get_opt(&name)).await?;
        let text = |map: ConfigMap| map.data?.remove("policy.yaml");
        Ok(found.map(|map| text(map).unwrap_or_default()))
    }

    pub fn compile_policy(&self, text: &str) -> Result<Policy, PolicyError> {
        Policy::new(PolicyFile::parse(text.as_bytes())?, &self.namespace)
    }

    /// The policy that the replicas apply, for a command that must work even if it may not read that.
    pub async fn policy_if_readable(&self) -> Result<Option<Policy>, ApiError> {
        let text = match unless_forbidden(self.last_good_policy().await)?.flatten() {
            None => unless_forbidden(self.installed_policy().await)?.flatten(),
            kept => kept,
        };
        Ok(text.and_then(|text| self.compile_policy(&text).ok()))
    }

    /// Returns the last policy file that a replica accepted.
    pub async fn last_good_policy(&self) -> Result<Option<String>, ApiError> {
        let live = self.configurations().await?;
        Ok(live.last_good_policy().map(str::to_owned))
    }
}
