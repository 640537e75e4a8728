//! The policy: read from its file, checked, and compiled once.

mod compiler;
mod coverage;
mod file;
mod parse;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;

pub use compiler::{Compiler, InvalidPolicy};
pub use coverage::{Coverage, common_fields};
pub use file::PolicyFile;
pub use parse::{MAX_POLICY_BYTES, PolicyError};

use crate::kinds::{Kind, Kinds};
use crate::rules::facts::Needs;
use crate::rules::user::User;
use crate::rules::{Action, Rule};
use crate::text::quoted;

pub const DEFAULT_NAMESPACE: &str = "doorward-system";

#[derive(Debug, Clone)]
pub struct Policy {
    pub file: PolicyFile,
    pub kinds: Kinds,
    /// Each of `kinds` gets its coverage when it is first met. Most never are.
    coverage: Vec<OnceLock<Coverage>>,
    pub needs: Needs,
    /// These are sorted. kube-system and doorward's own namespace are among them.
    pub exempt_namespaces: Vec<String>,
}

impl Policy {
    pub fn new(file: PolicyFile, own_namespace: &str) -> Result<Self, PolicyError> {
        let kinds = Kinds::new(
            file.catalog.as_deref(),
            &file.targets,
            rules_in_force(&file).flat_map(Rule::other_kinds),
        )?;
        let declared = file.exempt.namespaces.iter().map(|name| &**name);
        let exempt = declared.chain(["kube-system", own_namespace]);
        let mut exempt_namespaces: Vec<_> = exempt.map(str::to_owned).collect();
        exempt_namespaces.sort();
        exempt_namespaces.dedup();
        Ok(Self {
            coverage: vec![OnceLock::new(); kinds.all().len()],
            needs: Needs(rules_in_force(&file).flat_map(Rule::needs).collect()),
            file,
            kinds,
            exempt_namespaces,
        })
    }

    pub fn parse(bytes: &[u8], own_namespace: &str) -> Result<Self, PolicyError> {
        match PolicyFile::parse(bytes) {
            Err(PolicyError::Empty) => Self::new(PolicyFile::default(), own_namespace),
            file => Self::new(file?, own_namespace),
        }
    }

    pub fn rules(&self) -> impl Iterator<Item = &dyn Rule> {
        rules_in_force(&self.file)
    }

    pub fn coverage(&self, group: &str, kind: &str) -> Option<(&Kind, &Coverage)> {
        self.coverage_as(group, kind, "")
    }

    /// A subresource such as `scale` has a kind of its own, so its resource tells what it belongs to.
    pub fn coverage_of_resource(&self, group: &str, resource: &str) -> Option<(&Kind, &Coverage)> {
        let mut kinds = self.kinds.all().iter();
        self.coverage_at(kinds.position(|kind| kind.group == group && kind.resource == resource)?)
    }

    /// A listed kind is told by its `resource`, if the caller knows that.
    pub fn coverage_as(
        &self,
        group: &str,
        kind: &str,
        resource: &str,
    ) -> Option<(&Kind, &Coverage)> {
        self.coverage_at(self.kinds.position(group, kind, resource)?)
    }

    /// The kinds whose objects a cluster keeps.
    pub fn stored_kinds(&self) -> impl Iterator<Item = (&Kind, &Coverage)> {
        self.covered()
            .filter(|(_, coverage)| coverage.is_of_stored_objects())
    }

    /// `audit` also reads the kinds of which only a Terminating object draws a finding.
    pub fn audited_kinds(&self) -> impl Iterator<Item = (&Kind, &Coverage)> {
        self.covered()
            .filter(|(_, it)| it.is_of_stored_objects() || it.is_audited())
    }

    /// Gives nothing for a kind that the rules see only when it is deleted.
    pub fn coverage_of_writes(&self, group: &str, kind: &str) -> Option<(&Kind, &Coverage)> {
        let covered = self.coverage(group, kind);
        covered.filter(|(kind, coverage)| kind.is_target || coverage.is_of_writes())
    }

    fn covered(&self) -> impl Iterator<Item = (&Kind, &Coverage)> {
        (0..self.coverage.len()).filter_map(|index| self.coverage_at(index))
    }

    fn coverage_at(&self, index: usize) -> Option<(&Kind, &Coverage)> {
        let (kind, coverage) = self.kinds.all().get(index).zip(self.coverage.get(index))?;
        Some((
            kind,
            coverage.get_or_init(|| Coverage::new(kind, self.rules())),
        ))
    }

    /// Whether the call that puts a Pod's dropped labels back checks the update as well. A rule about
    /// labels must see them last of all, after every mutating webhook.
    pub fn has_one_call_for_pod_updates(&self) -> bool {
        (self.coverage("", "Pod")).is_some_and(|(_, coverage)| !coverage.checks_labels)
    }

    pub fn exempts_namespace(&self, namespace: &str) -> bool {
        self.exempt_namespaces.iter().any(|name| name == namespace)
    }

    pub fn exempts_user(&self, user: &User) -> bool {
        let exempt = &self.file.exempt;
        exempt.users.iter().any(|name| name == user.name)
            || exempt
                .groups
                .iter()
                .any(|group| user.groups.contains(&group.as_str()))
    }

    /// What is valid, but probably not what its author wants.
    pub fn warnings(&self) -> Vec<String> {
        let exempt = self
            .file
            .exempt
            .users
            .iter()
            .chain(&self.file.exempt.groups);
        let wildcards = exempt.filter(|name| name.contains('*')).map(|name| {
            format!(
                "the exempt name {} is not a pattern, and must match as it stands; for a namespace's \
                 service accounts, exempt the group system:serviceaccounts:NAMESPACE",
                quoted(name)
            )
        });
        self.file
            .rules()
            .flat_map(Rule::setting_warnings)
            .chain(wildcards)
            .chain(self.file.trash.warnings())
            .collect()
    }
}

/// All else is derived from these.
impl PartialEq for Policy {
    fn eq(&self, other: &Self) -> bool {
        self.file == other.file && self.exempt_namespaces == other.exempt_namespaces
    }
}

fn rules_in_force(file: &PolicyFile) -> impl Iterator<Item = &dyn Rule> {
    file.rules().filter(|rule| rule.action() != Action::Off)
}
