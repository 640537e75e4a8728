//! Counts what `check` looked at, and what it did not.

use std::collections::BTreeMap;

use crate::commands::output::Tally;
use crate::manifest::{Manifest, Reach, storage_in};
use crate::text::{clipped, counted, first_few};

const MOST_KINDS: usize = 10;

#[derive(Default)]
pub struct Summary {
    pub tally: Tally,
    /// None without `--old`.
    pub paired: Option<usize>,
    pub other_documents: usize,
    /// They count as unreadable too.
    pub repeated_keys: usize,
    /// The objects whose old version is in doubt, which also count as unreadable.
    pub not_compared: usize,
    exempt: usize,
    examined: usize,
    with_storage: usize,
    /// Each kind with the first field that seemed to ask for a volume.
    uncovered: BTreeMap<String, String>,
}

impl Summary {
    pub fn count(&mut self, manifest: &Manifest, reach: Reach) {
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

    pub fn line(&self, strict: bool) -> String {
        let unless_none = |count: usize, text: String| (count > 0).then_some(text);
        let unread = self.tally.unreadable - self.repeated_keys - self.not_compared;
        let remarks = [
            self.paired
                .map(|count| format!("{count} compared with --old")),
            unless_none(
                self.not_compared,
                format!("{} could not be compared", self.not_compared),
            ),
            unless_none(
                self.other_documents,
                format!(
                    "{} passed over",
                    counted(self.other_documents, "other document")
                ),
            ),
            unless_none(
                self.exempt,
                format!("{} in an exempt namespace", self.exempt),
            ),
            unless_none(unread, format!("{unread} could not be read")),
            unless_none(
                self.repeated_keys,
                counted(self.repeated_keys, "repeated key"),
            ),
            (self.with_storage < self.tally.objects).then(|| {
                format!(
                    "the rules examined {}, and storage in {}",
                    self.examined, self.with_storage
                )
            }),
        ];
        let parts = [self.tally.summary(strict)]
            .into_iter()
            .chain(remarks.into_iter().flatten());
        Vec::from_iter(parts).join("; ")
    }
}
