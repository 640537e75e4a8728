//! What a resize stores beside the StatefulSet, so that any later run can finish it.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::cluster::{Object, ResourceName};
use crate::object::metadata::{name_of, uid_of};
use crate::rules::ownership::pruner;
use crate::text::shell_word;

/// The StatefulSet's name follows this in the name of the ConfigMap.
pub const NAME_PREFIX: &str = "doorward-resize-";
const KEY: &str = "journal.v2.json";
const KEY_OF_V1: &str = "journal.v1.json";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Journal {
    /// The arguments of the command that wrote the journal.
    pub request: String,
    /// The last version of the StatefulSet that was seen, with its UID and its field managers.
    pub stateful_set: Value,
    /// The command has deleted that StatefulSet itself.
    pub is_deleted: bool,
    pub dependents: Vec<Dependent>,
}

/// An object that the StatefulSet owned. Its controller adopts only its Pods and revisions again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Dependent {
    pub api_version: String,
    pub resource: String,
    pub name: String,
    /// Without a UID, any object of that name matches.
    pub uid: Option<String>,
    /// The reference to the StatefulSet that the object had.
    pub owner: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JournalV1 {
    request: String,
    stateful_set: Value,
    owned_claims: Vec<String>,
}

impl From<JournalV1> for Journal {
    fn from(old: JournalV1) -> Self {
        let set = &old.stateful_set["metadata"];
        let claim = |name| Dependent {
            api_version: "v1".to_owned(),
            resource: "persistentvolumeclaims".to_owned(),
            name,
            uid: None,
            owner: json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "name": set["name"], "uid": set["uid"], "controller": true}),
        };
        Self {
            dependents: old.owned_claims.into_iter().map(claim).collect(),
            // The first format does not record the delete, so only what is left of the StatefulSet tells.
            is_deleted: true,
            request: old.request,
            stateful_set: old.stateful_set,
        }
    }
}

impl Dependent {
    pub fn resource(&self) -> ResourceName<'_> {
        (&self.api_version, &self.resource)
    }
}

impl Journal {
    pub fn new(request: &impl ToString, set: &Object, dependents: Vec<Dependent>) -> Self {
        Self {
            request: request.to_string(),
            stateful_set: json!(set),
            is_deleted: false,
            dependents,
        }
    }

    /// Returns None if the ConfigMap holds no journal of the StatefulSet that it is named for.
    pub fn in_config_map(map: &Object) -> Option<Self> {
        let text = |key| map.at(&["data", key]).as_str();
        let journal: Self = match text(KEY) {
            Some(text) => serde_json::from_str(text).ok()?,
            None => (serde_json::from_str::<JournalV1>(text(KEY_OF_V1)?).ok()?).into(),
        };
        let name = name_of(map).strip_prefix(NAME_PREFIX)?;
        (journal.stateful_set["metadata"]["name"] == name).then_some(journal)
    }

    pub fn to_config_map(&self) -> Value {
        let metadata = &self.stateful_set["metadata"];
        // A policy may require the StatefulSet's labels, but a GitOps tool must not take this for its own.
        let mut labels = metadata["labels"].as_object().cloned().unwrap_or_default();
        labels.retain(|key, _| pruner(key).is_none());
        let name = [NAME_PREFIX, metadata["name"].as_str().unwrap_or_default()].concat();
        let data = json!({KEY: json!(self).to_string()});
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "labels": labels}, "data": data})
    }

    /// The request as words for a shell, since anybody may have written the ConfigMap.
    pub fn arguments(&self) -> String {
        Vec::from_iter(self.request.split(' ').map(shell_word)).join(" ")
    }

    pub fn set(&self) -> Object {
        self.stateful_set.clone().into()
    }

    pub fn is_of(&self, set: &Object) -> bool {
        self.stateful_set["metadata"]["uid"] == uid_of(set)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_journal_of_the_first_format_is_read_whole_and_stored_again() {
        let text = include_str!("../../../tests/released/0.2/journal.json");
        let map = Object::from(serde_json::from_str::<Value>(text).unwrap());
        let journal = Journal::in_config_map(&map).unwrap();
        assert_eq!(journal.request, "shop/db data=2Gi");
        assert_eq!(journal.stateful_set["spec"]["replicas"], 2);
        let [claim] = &journal.dependents[..] else {
            panic!("{journal:?}")
        };
        assert_eq!(claim.name, "data-db-2");
        assert_eq!(claim.owner["uid"], uid_of(&journal.set()));

        let stored = journal.to_config_map().into();
        assert_eq!(Journal::in_config_map(&stored), Some(journal));
    }
}
