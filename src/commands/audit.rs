//! `doorward audit`

use std::collections::HashSet;
use std::io::Write;

use serde::Serialize;
use serde_json::json;

use super::options::{ClientOptions, PolicyOptions};
use super::output::{self, BOLD, Format, JsonFindings, RED, Tally, YELLOW};
use super::scan::{Only, Scan};
use super::{Error, Exit, resize};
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
struct ObjectName<'a> {
    kind: &'a str,
    namespace: &'a str,
    name: &'a str,
}

impl<'a> ObjectName<'a> {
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
}

pub async fn run(args: Args) -> Result<Exit, Error> {
    let scan = Scan::start(args.client.connect().await?, args.only, &args.policy).await?;
    let mut audit = Audit {
        scan: &scan,
        out: output::stdout(),
        json: (args.client.output == Format::Json).then(JsonFindings::default),
        tally: Tally::default(),
    };
    for covered @ (kind, coverage) in scan.gate.policy.audited_kinds() {
        let Some(served) = &scan.served(kind).await else {
            continue;
        };
        let (name, mut reported) = (&served.resource.kind, HashSet::new());
        let visit = async |object: &Json| {
            let stored = StoredObject { covered, object };
            audit.object(name, stored, &mut reported).await
        };
        let fields = &coverage.all_fields;
        let is_metadata_only = !kind.is_target && fields.field("spec").is_none();
        scan.each(served, fields, is_metadata_only, visit).await?;
    }
    // The journals of resizes are looked for under any policy.
    let config_maps = scan.gate.policy.coverage("", CONFIG_MAP);
    if !config_maps.is_some_and(|(_, coverage)| coverage.is_of_stored_objects())
        && let Some(served) = &scan.cluster.served("", "configmaps").await?
    {
        let fields = Selection::of(&["metadata.name", "metadata.namespace"]);
        let visit = async |map: &Json| audit.journal(ObjectName::of(CONFIG_MAP, map)).await;
        scan.each(served, &fields, true, visit).await?;
    }
    let failed = scan.finish();
    audit.tally.unreadable = failed.len();
    let summary = audit.tally.summary(args.strict);
    let reads = counted(failed.len(), "read");
    match audit.json {
        Some(json) => json.finish(&mut audit.out, &[("errors", json!(failed))])?,
        None if failed.is_empty() => writeln!(audit.out, "{summary}")?,
        None => writeln!(audit.out, "{summary}; {reads} failed")?,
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
        let name = ObjectName::of(kind, stored.object);
        if kind == CONFIG_MAP {
            self.journal(name).await?;
        }
        if self.scan.gate.policy.exempts_namespace(name.namespace) {
            return Ok(());
        }
        self.tally.objects += 1;
        let controller = OwnerRef::controller_of(stored.object).filter(|_| kind == "Pod");
        for mut finding in self.scan.gate.audit(stored, Scan::deadline()).await {
            if let Some(owner) = &controller {
                if !reported.insert(Identity::of((&owner.uid, &finding.field))) {
                    continue;
                }
                let kind = printable(&owner.kind);
                finding.fix += &format!(" (other Pods of this {kind} are not listed)");
            }
            self.report(name, &finding)?;
        }
        Ok(())
    }

    async fn journal(&mut self, map: ObjectName<'_>) -> Result<(), Error> {
        match resize::unfinished(&self.scan.cluster, map.namespace, map.name).await {
            Ok(None) => {}
            Ok(Some(arguments)) => {
                let mut findings = Findings::of(VolumeClaims::default().name());
                findings.push(Finding::warning(
                    FieldPath::new("data"),
                    "a resize is not finished, so its StatefulSet may be missing, or may not manage its Pods",
                    format!("finish it with `doorward resize {arguments} --yes`"),
                ));
                (findings.into_vec().iter()).try_for_each(|it| self.report(map, it))?;
            }
            Err(error) => self.scan.leave_out(map.kind, error.into()),
        }
        Ok(())
    }

    fn report(&mut self, name: ObjectName, finding: &Finding) -> std::io::Result<()> {
        self.tally.count(finding);
        let style = if finding.is_error() { RED } else { YELLOW };
        let severity = output::severity_name(finding.severity);
        let object = output::object_name(name.kind, name.namespace, name.name);
        let (out, object) = (&mut self.out, printable(&object));
        self.scan.progress.suspend(|| {
            match &mut self.json {
                Some(json) => json.write(out, name, finding)?,
                None => writeln!(
                    out,
                    "{style}{severity}{style:#}: {BOLD}{object}{BOLD:#}: {finding}"
                )?,
            }
            out.flush()
        })
    }
}
