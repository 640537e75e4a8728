//! `doorward audit`

use std::collections::HashSet;
use std::io::Write;

use serde::Serialize;
use serde_json::json;

use super::options::{ClientOptions, Format, PolicyOptions};
use super::output::{self, BOLD, JsonFindings, RED, Tally, YELLOW};
use super::scan::{Only, Reading, Scan, Unlisted};
use super::{Error, Exit};
use crate::admission::StoredObject;
use crate::object::field::FieldPath;
use crate::object::identity::Identity;
use crate::object::json::Json;
use crate::object::selection::Selection;
use crate::rules::Rule;
use crate::rules::facts::OwnerRef;
use crate::rules::finding::{Finding, Findings};
use crate::rules::volume_claims::VolumeClaims;
use crate::text::{counted, printable};

const CONFIG_MAP: &str = "ConfigMap";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    only: Only,
    #[command(flatten)]
    policy: PolicyOptions,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    client: ClientOptions,
}

#[derive(Serialize, Clone, Copy)]
struct Whose<'a> {
    kind: &'a str,
    namespace: &'a str,
    name: &'a str,
}

impl<'a> Whose<'a> {
    fn of(kind: &'a str, object: &'a Json) -> Self {
        let text = |field| object.at(&["metadata", field]).text();
        Self {
            kind,
            namespace: text("namespace"),
            name: text("name"),
        }
    }
}

struct Audit<'a, W> {
    scan: &'a Scan,
    out: W,
    json: Option<JsonFindings>,
    tally: Tally,
    /// The journals that could not be read.
    unread: Vec<Unlisted>,
}

pub async fn run(args: Args) -> Result<Exit, Error> {
    let scan = Scan::start(args.client.connect().await?, args.only, &args.policy).await?;
    let mut audit = Audit {
        scan: &scan,
        out: output::stdout(),
        json: (args.client.output == Format::Json).then(JsonFindings::default),
        tally: Tally::default(),
        unread: Vec::new(),
    };
    let mut not_listed = Vec::new();
    for covered @ (kind, coverage) in scan.gate.policy.stored_kinds() {
        let Some(served) = &scan.served(kind, &mut not_listed).await else {
            continue;
        };
        let reading = Reading {
            served,
            fields: &coverage.all_fields,
            is_metadata_only: !kind.is_target,
        };
        let mut reported = HashSet::new();
        let visit = async |object: &Json| {
            let stored = StoredObject { covered, object };
            audit.object(served.kind(), stored, &mut reported).await
        };
        scan.each(reading, &mut not_listed, visit).await?;
    }
    let config_maps = scan.gate.policy.coverage("", CONFIG_MAP);
    if !config_maps.is_some_and(|(_, coverage)| coverage.is_of_stored_objects()) {
        audit.journals(&mut not_listed).await?;
    }
    scan.progress.finish_and_clear();
    not_listed.extend(audit.unread.into_iter().chain(scan.failed_lookups()));
    audit.tally.unreadable = not_listed.len();
    match audit.json {
        Some(json) => json.finish(&mut audit.out, &[("errors", json!(not_listed))])?,
        None if not_listed.is_empty() => {
            writeln!(audit.out, "{}", audit.tally.summary(args.strict))?
        }
        None => writeln!(
            audit.out,
            "{}; {} failed",
            audit.tally.summary(args.strict),
            counted(not_listed.len(), "read")
        )?,
    }
    audit.out.flush()?;
    Ok(audit.tally.exit(args.strict))
}

impl<W: Write> Audit<'_, W> {
    /// `reported` keeps a controller's children from repeating each other.
    async fn object(
        &mut self,
        kind: &str,
        stored: StoredObject<'_>,
        reported: &mut HashSet<Identity>,
    ) -> Result<(), Error> {
        let whose = Whose::of(kind, stored.object);
        if kind == CONFIG_MAP {
            self.journal(whose).await?;
        }
        if self.scan.gate.policy.exempts_namespace(whose.namespace) {
            return Ok(());
        }
        self.tally.objects += 1;
        let controller = OwnerRef::controller_of(stored.object).filter(|_| kind == "Pod");
        for mut finding in self.scan.gate.audit(stored, Scan::deadline()).await {
            if let Some(owner) = &controller {
                if !reported.insert(Identity::of((&owner.uid, &finding.field))) {
                    continue;
                }
                finding.fix += &format!(
                    " (other Pods of this {} are not listed)",
                    printable(&owner.kind)
                );
            }
            self.report(whose, &finding)?;
        }
        Ok(())
    }

    /// For a policy under which ConfigMaps are not listed anyway.
    async fn journals(&mut self, not_listed: &mut Vec<Unlisted>) -> Result<(), Error> {
        let scan = self.scan;
        let Some(served) = &scan.cluster.served("", "configmaps").await? else {
            return Ok(());
        };
        let reading = Reading {
            served,
            fields: &Selection::of(&["metadata.name", "metadata.namespace"]),
            is_metadata_only: true,
        };
        let visit = async |map: &Json| self.journal(Whose::of(CONFIG_MAP, map)).await;
        scan.each(reading, not_listed, visit).await
    }

    async fn journal(&mut self, whose: Whose<'_>) -> Result<(), Error> {
        let found = (self.scan.cluster).unfinished_resize(whose.namespace, whose.name);
        match found.await {
            Ok(None) => {}
            Ok(Some(arguments)) => {
                let mut findings = Findings::of(VolumeClaims::default().name());
                findings.push(Finding::warning(
                    FieldPath::new("data"),
                    "a resize is not finished, so its StatefulSet may be missing, or may not manage its Pods",
                    format!("finish it with `doorward resize {arguments} --yes`"),
                ));
                (findings.into_vec().iter()).try_for_each(|it| self.report(whose, it))?;
            }
            Err(error) => self
                .unread
                .push(self.scan.unlisted(whose.kind, error.into())),
        }
        Ok(())
    }

    fn report(&mut self, whose: Whose, finding: &Finding) -> std::io::Result<()> {
        self.tally.count(finding);
        let (out, json) = (&mut self.out, &mut self.json);
        self.scan.progress.suspend(|| {
            let (style, severity) = if finding.is_error() {
                (RED, "error")
            } else {
                (YELLOW, "warning")
            };
            let object = output::object_name(whose.kind, whose.namespace, whose.name);
            match json {
                Some(json) => json.write(out, whose, finding)?,
                None => writeln!(
                    out,
                    "{style}{severity}{style:#}: {BOLD}{}{BOLD:#}: {finding}",
                    printable(&object)
                )?,
            }
            out.flush()
        })
    }
}
