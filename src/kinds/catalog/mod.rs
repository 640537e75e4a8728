//! The kinds that doorward covers without being told: one file for each operator, whose `targets`
//! are in the format of a policy's.

#[cfg(test)]
mod reference;

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use super::kind::Kind;
use super::target::Target;

macro_rules! files {
    ($($name:literal),* $(,)?) => {
        const NAMES: &[&str] = &[$($name),*];
        const FILES: &[(&str, &str)] = &[$(($name, include_str!(concat!($name, ".yaml")))),*];
    };
}

files![
    "kubernetes",
    "argo-rollouts",
    "argo-workflows",
    "cass-operator",
    "clickhouse",
    "cloudnative-pg",
    "cockroachdb",
    "crunchy-postgres",
    "eck",
    "kubevirt",
    "mariadb",
    "minio",
    "mongodb-community",
    "openkruise",
    "opensearch",
    "opentelemetry",
    "opstree-redis",
    "percona-mongodb",
    "percona-xtradb",
    "prometheus-operator",
    "rabbitmq",
    "scylla",
    "strimzi",
    "victoriametrics",
    "zalando-postgres",
];

/// The name of one of those files.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct OperatorName(&'static str);

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[cfg_attr(
    not(test),
    expect(
        dead_code,
        reason = "only the docs' table shows the name and the source"
    )
)]
pub struct Operator {
    name: String,
    /// The repository and the commit that the entries were checked against.
    source: String,
    targets: Vec<Target>,
}

impl Operator {
    pub fn kinds(&self) -> Vec<Kind> {
        self.targets.iter().map(Kind::of_catalog).collect()
    }
}

/// Kubernetes' own kinds, and those of all operators or `only` some. A test shows that every file
/// can be read.
pub fn operators(only: Option<&[OperatorName]>) -> impl Iterator<Item = Operator> {
    let is_wanted =
        move |name| name == NAMES[0] || only.is_none_or(|only| only.contains(&OperatorName(name)));
    let files = FILES.iter().filter(move |(name, _)| is_wanted(*name));
    files.filter_map(|(_, yaml)| serde_saphyr::from_str(yaml).ok())
}

impl<'de> Deserialize<'de> for OperatorName {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = String::deserialize(deserializer)?;
        let known = NAMES.iter().find(|name| **name == written);
        known
            .map(|name| Self(name))
            .ok_or_else(|| Error::unknown_variant(&written, NAMES))
    }
}

impl JsonSchema for OperatorName {
    fn schema_name() -> Cow<'static, str> {
        "OperatorName".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"enum": NAMES})
    }
}
