//! Counts what `check` looked at, and what it did not.

use std::collections::BTreeMap;

use crate::commands::output::Tally;
use crate::manifest::{Manifest, Reach, storage_in};
use crate::text::{clipped, counted, first_few};

const MOST_KINDS: usize = 10;

#[derive(Default)]
pub struct CheckSummary {
    pub tally: Tally,
    /// How many objects were compared, if there is `--old`.
    pub paired: Option<usize>,
    pub other_documents: usize,
    /// Repeated keys count as unreadable too.
    pub repeated_keys: usize,
    /// The objects whose old version is in doubt, which also count as unreadable.
    pub not_compared: usize,
    exempt: usize,
    examined: usize,
    with_storage: usize,
    /// Each uncovered kind has the first field that seemed to ask for a volume.
    uncovered: BTreeMap<String, String>,
}

impl CheckSummary {
    pub fn count(&mut self, manifest: &Manifest, reach: Reach, is_paired: bool) {
        self.paired = self.paired.map(|count| count + usize::from(is_paired));
        self.tally.objects += 1;
        self.exempt += usize::from(reach == Reach::Exempt);
        self.examined += usize::from(reach >= Reach::Examined);
        self.with_storage += usize::from(reach == Reach::Storage);
        if matches!(reach, Reach::Uncovered | Reach::Examined)
            && let Some(field) = storage_in(manifest)
        {
            self.uncovered
                .entry(format!("{}.{}", manifest.kind, manifest.group()))
                .or_insert(field);
        }
    }

    pub fn note(&self) -> Option<String> {
        let all = self.uncovered.iter();
        let kinds =
            all.map(|(kind, field)| format!("{} ({})", clipped(kind, 200), clipped(field, 200)));
        let kinds = first_few(kinds, MOST_KINDS);
        (!kinds.is_empty()).then(|| {
            format!("these seem to hold storage that is not covered: {kinds}; declare them under `targets` in the policy")
        })
    }

    pub fn unread(&self) -> usize {
        self.tally.unreadable - self.repeated_keys - self.not_compared
    }

    pub fn line(&self, strict: bool) -> String {
        let unread = self.unread();
        let (uncompared, exempt, repeated) = (self.not_compared, self.exempt, self.repeated_keys);
        let others = counted(self.other_documents, "other document");
        let remarks = [
            (uncompared, format!("{uncompared} could not be compared")),
            (self.other_documents, format!("{others} passed over")),
            (exempt, format!("{exempt} in an exempt namespace")),
            (unread, format!("{unread} could not be read")),
            (repeated, counted(repeated, "repeated key")),
        ];
        let mut parts = vec![self.tally.summary(strict)];
        parts.extend(self.paired.map(|it| format!("{it} compared with --old")));
        parts.extend(remarks.into_iter().filter(|it| it.0 > 0).map(|it| it.1));
        let (examined, with_storage) = (self.examined, self.with_storage);
        if with_storage < self.tally.objects {
            parts.push(format!(
                "the rules examined {examined}, and storage in {with_storage}"
            ));
        }
        parts.join("; ")
    }
}
