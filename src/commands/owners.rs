//! `doorward owners`

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::PathBuf;

use indicatif::HumanBytes;
use serde::Serialize;
use serde_json::json;

use super::options::{ClientOptions, PolicyOptions};
use super::scan::{Only, Scan};
use super::{Error, Exit, output, values};
use crate::kinds::{Kind, claim_size};
use crate::object::json::Json;
use crate::object::metadata::namespace_of;
use crate::object::names::is_label_value;
use crate::object::quantity::Quantity;
use crate::policy::{Policy, common_fields};
use crate::rules::ownership::label_of;
use crate::text::first_few;
use crate::trash::{Listing, SavedClaim, Volume, Volumes};

/// The table names this many namespaces. The other formats have them all.
const MOST_NAMESPACES: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    /// The label to group by; by default the policy's part-of label, or its first required one
    #[arg(long, value_name = "KEY", value_parser = values::label_key)]
    by: Option<String>,
    #[command(flatten)]
    only: Only,
    /// The policy file, in place of the installed one
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    #[command(flatten)]
    client: ClientOptions<OwnersFormat>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum OwnersFormat {
    Text,
    Json,
    Csv,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Owner {
    /// This is None for the objects that lack the label.
    value: Option<String>,
    objects: u64,
    pods: u64,
    storage_bytes: u64,
    /// The capacity of its volumes in the trash, or None if volumes may not be listed.
    held_bytes: Option<u64>,
    namespaces: BTreeSet<String>,
}

pub async fn run(args: Args) -> Result<Exit, Error> {
    let policy = PolicyOptions::file(args.policy);
    let scan = Scan::start(args.client.connect().await?, args.only, &policy).await?;
    let policy = &scan.gate.policy;
    let key = args.by.as_deref().or_else(|| default_key(policy));
    let key = key.ok_or(Error::Usage(
        "the policy has no part-of label and no required one; name a label with --by",
    ))?;

    let mut fields = common_fields();
    fields.keep(["spec", "resources", "requests", "storage"]);
    let mut owners = BTreeMap::<_, Owner>::new();
    let is_counted = |namespace: &str| match scan.only.is_empty() {
        true => !policy.exempts_namespace(namespace),
        false => scan.only.iter().any(|it| it == namespace),
    };
    for (kind, _) in policy.stored_kinds() {
        let Some(served) = &scan.served(kind).await else {
            continue;
        };
        let count = async |object: &Json| {
            if is_counted(namespace_of(object)) {
                let owner = owners.entry(place_of(label_of(kind, object, key)));
                owner.or_default().count(kind, object);
            }
            Ok(())
        };
        scan.each(served, &fields, !kind.is_claim(), count).await?;
    }
    let is_held = |it: &Volume| it.is_in_trash() && is_counted(&it.origin().namespace);
    let held = Volumes(&scan.cluster).list(is_held).await;
    for volume in held.iter().flatten() {
        let claim = volume
            .saved_claim
            .as_ref()
            .and_then(SavedClaim::parse)
            .unwrap_or_default();
        let owner = owners.entry(place_of(claim.at(&["metadata", "labels", key]).as_str()));
        owner.or_default().count_held(volume.listing());
    }
    let none_held = held.is_ok().then_some(0);
    match held {
        // The rights for the other columns are enough to run the command.
        Err(error) if error.is_forbidden() => output::warn(format!(
            "the trash is left out, for lack of the right to {}",
            error.action
        )),
        Err(error) => scan.leave_out("PersistentVolume", error.into()),
        Ok(_) => {}
    }
    let failed = scan.finish();

    let named = |((_, value), owner): (_, Owner)| Owner {
        value,
        held_bytes: owner.held_bytes.or(none_held),
        ..owner
    };
    let owners = Vec::from_iter(owners.into_iter().map(named));
    match args.client.output {
        OwnersFormat::Text => output::print(&table(key, &owners))?,
        OwnersFormat::Json => {
            output::print_json(&json!({"by": key, "owners": owners, "errors": failed}))?
        }
        OwnersFormat::Csv => print_csv(&owners)?,
    }
    Ok(match failed.is_empty() {
        true => Exit::Clean,
        false => Exit::Failed,
    })
}

/// The unlabelled come last.
fn place_of(label: Option<&str>) -> (bool, Option<String>) {
    let value = label.filter(|it| !it.is_empty() && is_label_value(it));
    (value.is_none(), value.map(str::to_owned))
}

fn default_key(policy: &Policy) -> Option<&str> {
    let ownership = &policy.file.ownership;
    let mut keys = ownership.labels().map(|(key, _)| key);
    keys.find(|key| key.ends_with("part-of"))
        .or_else(|| ownership.required().next())
}

impl Owner {
    fn count(&mut self, kind: &Kind, object: &Json) {
        self.objects += 1;
        self.pods += u64::from(kind.is("", "Pod"));
        let size = claim_size(object).filter(|_| kind.is_claim());
        self.storage_bytes = self
            .storage_bytes
            .saturating_add(size.map_or(0, Quantity::whole_bytes));
        let namespace = object.at(&["metadata", "namespace"]).as_str();
        self.namespaces.extend(namespace.map(str::to_owned));
    }

    fn count_held(&mut self, volume: Listing) {
        self.held_bytes = Some(
            volume
                .storage_bytes
                .saturating_add(self.held_bytes.unwrap_or(0)),
        );
        self.namespaces.insert(volume.namespace);
    }
}

fn table(key: &str, owners: &[Owner]) -> String {
    let row = |name: &str, owner: &Owner| {
        [
            name.to_owned(),
            owner.objects.to_string(),
            owner.pods.to_string(),
            HumanBytes(owner.storage_bytes).to_string(),
            owner
                .held_bytes
                .map_or("-".to_owned(), |bytes| HumanBytes(bytes).to_string()),
            first_few(&owner.namespaces, MOST_NAMESPACES),
        ]
    };
    let sum = |of: fn(&Owner) -> u64| owners.iter().map(of).fold(0, u64::saturating_add);
    let total = Owner {
        objects: sum(|owner| owner.objects),
        pods: sum(|owner| owner.pods),
        storage_bytes: sum(|owner| owner.storage_bytes),
        held_bytes: owners
            .iter()
            .filter_map(|owner| owner.held_bytes)
            .reduce(u64::saturating_add),
        ..Owner::default()
    };
    let rows = owners
        .iter()
        .map(|owner| row(owner.value.as_deref().unwrap_or("(unlabelled)"), owner));
    let header = [key, "OBJECTS", "PODS", "STORAGE", "HELD", "NAMESPACES"];
    output::table(header, 1..5, rows.chain([row("(total)", &total)])) + "\n"
}

/// A label's value and a namespace's name start with a letter or a digit, so no cell is a formula.
fn print_csv(owners: &[Owner]) -> io::Result<()> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record([
        "value",
        "objects",
        "pods",
        "storageBytes",
        "namespaces",
        "heldBytes",
    ])?;
    for owner in owners {
        let namespaces = Vec::from_iter(owner.namespaces.iter().map(String::as_str)).join(" ");
        csv.serialize((
            &owner.value,
            owner.objects,
            owner.pods,
            owner.storage_bytes,
            namespaces,
            owner.held_bytes,
        ))?;
    }
    io::stdout().write_all(&csv.into_inner().map_err(|error| error.into_error())?)
}
