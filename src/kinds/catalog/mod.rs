//! The kinds that doorward covers without being told: one file for each operator, whose `targets`
//! are in the format of a policy's.

#[cfg(test)]
mod reference;

use serde::Deserialize;

use super::target::Target;

macro_rules! files {
    ($($name:literal),* $(,)?) => {
        [$(($name, include_str!(concat!($name, ".yaml")))),*]
    };
}

const FILES: &[(&str, &str)] = &files!["kubernetes", "eck", "prometheus-operator"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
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
    pub targets: Vec<Target>,
}

/// A test shows that every file can be read.
pub fn operators() -> impl Iterator<Item = Operator> {
    FILES
        .iter()
        .filter_map(|(_, yaml)| serde_saphyr::from_str(yaml).ok())
}
