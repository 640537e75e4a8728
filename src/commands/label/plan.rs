//! Finds what is to be labelled. Of each such object it keeps only the name and the version.

use std::collections::BTreeMap;

use crate::admission::StoredObject;
use crate::cluster::ServedResource;
use crate::commands::Error;
use crate::commands::scan::{Reading, Scan, Unlisted};
use crate::kinds::Kind;
use crate::kinds::selectors::Selecting;
use crate::object::json::Json;
use crate::object::selection::Selection;
use crate::policy::{Coverage, common_fields};
use crate::rules::Addition;
use crate::rules::ownership::{Backfill, Hindrance, Selectors};

pub struct Plan<'a> {
    pub kinds: Vec<(ServedResource, (&'a Kind, &'a Coverage))>,
    pub selectors: Selectors,
    pub examined: usize,
    pub writes: BTreeMap<Group<Vec<Addition>>, Vec<Write>>,
    /// The names of the objects, by the reason.
    pub hindered: BTreeMap<Group<Hindrance>, Vec<String>>,
    pub unlisted: Vec<Unlisted>,
}

/// Objects of one namespace and kind that have something more in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Group<T> {
    pub namespace: String,
    /// Its place among the plan's kinds.
    pub kind: usize,
    pub shared: T,
}

pub struct Write {
    pub name: Box<str>,
    pub version: Box<str>,
    pub depth: usize,
}

pub fn fields() -> Selection {
    let mut fields = common_fields();
    fields.keep(["metadata", "resourceVersion"]);
    fields
}

impl<'a> Plan<'a> {
    pub async fn make(scan: &'a Scan) -> Result<Self, Error> {
        let policy = &scan.gate.policy;
        let keys = policy.file.ownership.labels().map(|(key, _)| key);
        let mut plan = Self {
            kinds: Vec::new(),
            selectors: Selectors::naming(keys),
            examined: 0,
            writes: BTreeMap::new(),
            hindered: BTreeMap::new(),
            unlisted: Vec::new(),
        };
        for selecting in Selecting::all(&policy.kinds) {
            plan.read_selectors(scan, &selecting).await?;
        }
        let (fields, mut unlisted) = (fields(), Vec::new());
        for covered in policy.stored_kinds() {
            let Some(served) = scan.served(covered.0, &mut unlisted).await else {
                continue;
            };
            let reading = Reading {
                served: &served,
                fields: &fields,
                is_metadata_only: true,
            };
            let visit = async |object: &Json| {
                if !policy.exempts_namespace(object.at(&["metadata", "namespace"]).text()) {
                    let stored = StoredObject { covered, object };
                    let backfill = scan
                        .gate
                        .backfill(stored, &plan.selectors, Scan::deadline())
                        .await;
                    plan.add(object, backfill);
                }
                Ok(())
            };
            scan.each(reading, &mut unlisted, visit).await?;
            plan.kinds.push((served, covered));
        }
        plan.unlisted.extend(unlisted);
        plan.unlisted.extend(scan.failed_lookups());
        Ok(plan)
    }

    /// One of the kind that is being read.
    fn add(&mut self, object: &Json, backfill: Backfill) {
        let text = |field| object.at(&["metadata", field]).text();
        let (namespace, kind, name) =
            (text("namespace").to_owned(), self.kinds.len(), text("name"));
        self.examined += 1;
        if let Some(shared) = backfill.hindrance {
            let group = Group {
                namespace,
                kind,
                shared,
            };
            self.hindered
                .entry(group)
                .or_default()
                .push(name.to_owned());
        } else if !backfill.labels.is_empty() {
            let group = Group {
                namespace,
                kind,
                shared: backfill.labels,
            };
            self.writes.entry(group).or_default().push(Write {
                name: name.into(),
                version: text("resourceVersion").into(),
                depth: backfill.depth,
            });
        }
    }

    async fn read_selectors(&mut self, scan: &Scan, selecting: &Selecting) -> Result<(), Error> {
        let resource = &selecting.resource;
        let served = match scan.cluster.served(&selecting.group, resource).await {
            Ok(Some(served)) if served.is_namespaced || scan.only.is_empty() => served,
            Ok(_) => return Ok(()),
            Err(error) => {
                self.cannot_read(scan, selecting, None, error.into());
                return Ok(());
            }
        };
        let reading = Reading {
            served: &served,
            fields: &Selectors::fields(selecting),
            is_metadata_only: false,
        };
        let read = async |plan: &mut Self, namespace| {
            let mut add = async |object: &Json| {
                plan.selectors.add(selecting, served.kind(), object);
                Ok(())
            };
            scan.each_in(namespace, reading, &mut add).await
        };
        if selecting.reaches_other_namespaces() && !scan.only.is_empty() {
            match read(self, None).await? {
                None => return Ok(()),
                Some(Error::Api(error)) if error.is_forbidden() => {
                    let warning = format!(
                        "the selectors of {resource} in other namespaces are not looked at, for lack of the right to list them"
                    );
                    scan.complain("warning", &warning);
                }
                Some(error) => self.cannot_read(scan, selecting, None, error),
            }
        }
        for namespace in scan.namespaces() {
            if let Some(error) = read(self, namespace).await? {
                self.cannot_read(scan, selecting, namespace, error);
            }
        }
        Ok(())
    }

    fn cannot_read(
        &mut self,
        scan: &Scan,
        selecting: &Selecting,
        namespace: Option<&str>,
        error: Error,
    ) {
        let (kind, message) = (selecting.resource.clone(), error.to_string());
        scan.complain(
            "error",
            &format!("what {kind} can select is left out: {message}"),
        );
        self.selectors
            .add_unknown(selecting, namespace, &format!("{kind} could not be listed"));
        self.unlisted.push(Unlisted { kind, message });
    }
}
