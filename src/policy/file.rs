//! The policy as people write it. The doc comments become the JSON Schema's descriptions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::kinds::Target;
use crate::kinds::catalog::OperatorName;
use crate::object::checked::NamespaceName;
use crate::object::checked::or_default;
use crate::rules::{self, Rule, TrashSettings, list_of_rules};

macro_rules! policy_file {
    ($($module:ident::$rule:ident,)*) => {
        /// What doorward checks and which labels it adds. Every key is optional.
        #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields, rename_all = "camelCase")]
        #[schemars(title = "doorward policy")]
        pub struct PolicyFile {
            api_version: ApiVersion,
            kind: PolicyKind,
            #[serde(deserialize_with = "or_default")]
            pub exempt: Exempt,
            $(
                #[serde(deserialize_with = "or_default")]
                pub $module: rules::$module::$rule,
            )*
            #[serde(deserialize_with = "or_default")]
            pub trash: TrashSettings,
            /// The operators whose kinds are built in; by default all. Kubernetes' own always are.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub catalog: Option<Vec<OperatorName>>,
            /// Kinds to cover besides the built-in ones.
            #[serde(deserialize_with = "or_default")]
            pub targets: Vec<Target>,
        }

        impl PolicyFile {
            /// Gives every rule, also one that is off.
            pub fn rules(&self) -> impl Iterator<Item = &dyn Rule> {
                [$(&self.$module as &dyn Rule),*].into_iter()
            }
        }
    };
}
list_of_rules!(policy_file);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
enum ApiVersion {
    #[default]
    #[serde(rename = "doorward.dev/v1")]
    V1,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
enum PolicyKind {
    #[default]
    Policy,
}

/// Requests that are neither checked nor labelled.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Exempt {
    /// kube-system and doorward's own namespace always are.
    #[serde(deserialize_with = "or_default")]
    pub namespaces: Vec<NamespaceName>,
    /// Whole user names, such as `system:serviceaccount:velero:velero`.
    #[serde(deserialize_with = "or_default")]
    pub users: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    pub groups: Vec<String>,
}
