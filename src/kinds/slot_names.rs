//! The names that an operator gives to what it makes of a slot.

use super::slot::Slot;
use crate::object::metadata::{name_of, uid_of};
use crate::object::names::{MAX_NAME_LENGTH, is_dns_subdomain};

impl Slot<'_> {
    /// Gives the name of a template that has none.
    pub fn default_name(&self) -> Option<String> {
        self.name_from(self.options.default_name.as_ref()?)
    }

    pub fn stateful_set_name(&self) -> Option<String> {
        self.name_from(self.options.stateful_set.as_ref()?)
    }

    /// Gives the pattern of the names of the PersistentVolumeClaims that are made from `claim`.
    pub fn volume_names(&self, claim: &str) -> Option<String> {
        let options = self.options;
        let of_stateful_set = || Some(format!("{{claim}}-{}-#", options.stateful_set.as_ref()?));
        Some(self.filled(&options.volumes.clone().or_else(of_stateful_set)?, claim))
    }

    /// Fills in the placeholders of volumes' names.
    pub fn filled(&self, names: &str, claim: &str) -> String {
        let mut names = names.to_owned();
        let set = self.set_name().unwrap_or_default();
        for (placeholder, value) in [
            ("{name}", name_of(self.object)),
            ("{set}", &set),
            ("{claim}", claim),
            ("{uid}", uid_of(self.object)),
        ] {
            // The operator makes up a name for what has none, and respells one that no claim can have.
            names = names.replace(
                placeholder,
                if is_dns_subdomain(value) { value } else { "*" },
            );
        }
        names
    }

    fn name_from(&self, pattern: &str) -> Option<String> {
        let (name, set) = (name_of(self.object), self.set_name().unwrap_or_default());
        (name.len().max(set.len()) <= MAX_NAME_LENGTH)
            .then(|| pattern.replace("{name}", name).replace("{set}", &set))
    }
}
