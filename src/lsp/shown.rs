//! What a folder shows: the findings that were derived last, moved along with the edits since.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::background;
use crate::findings::{Finding, Snapshot};
use crate::model::{FilePath, Shift};
use crate::source::Language;

/// When a derivation was begun.
#[derive(Clone, Copy, Default)]
pub struct Generation {
    /// Counts them.
    pub number: u64,
    /// How many edits there had been.
    pub edits: u64,
}

/// A snapshot whose findings have been worked out.
pub struct Derived {
    pub snapshot: Arc<Snapshot>,
    pub generation: Generation,
    /// Whether the first scan had ended.
    pub is_read: bool,
    /// The titles of the entries' lenses, which their tests have too. None, after a fault of ours.
    pub progress: Option<Vec<String>>,
}

pub struct Shown {
    pub derived: Derived,
    findings: BTreeMap<FilePath, Vec<Finding>>,
    pub news: News,
}

/// What has changed since the session last took it.
#[derive(Default)]
pub struct News {
    /// The files whose findings may have.
    pub files: Vec<FilePath>,
    pub has_snapshot: bool,
    /// Whether a lens may have changed although no diagnostic has.
    pub has_progress: bool,
}

impl Shown {
    /// `snapshot` is from before any scan.
    pub fn new(snapshot: Arc<Snapshot>) -> Self {
        Self {
            derived: Derived {
                snapshot,
                generation: Generation::default(),
                is_read: false,
                progress: Some(Vec::new()),
            },
            findings: BTreeMap::new(),
            news: News { has_snapshot: true, ..News::default() },
        }
    }

    pub fn findings_in(&self, name: &str) -> &[Finding] {
        self.findings.get(name).map_or(&[], Vec::as_slice)
    }

    /// Parsing a long source takes longer than the eye allows, so its findings move at once.
    pub fn shift(&mut self, name: &FilePath, before: &str, after: &str) {
        let findings = self.findings.get_mut(name).filter(|_| Language::of(name).is_some());
        let Some(findings) = findings else { return };
        let shift = Shift::between(before, after);
        for Finding { location, .. } in findings {
            location.range = shift.of(location.range).unwrap_or(location.range);
        }
        self.news.files.push(name.clone());
    }

    /// Each takes the place of what is shown there, until the rest has been derived.
    pub fn add(&mut self, findings: Vec<Finding>) {
        for finding in findings {
            self.news.files.push(finding.location.path.clone());
            let in_file = self.findings.entry(finding.location.path.clone()).or_default();
            in_file.retain(|other| other.location != finding.location);
            in_file.push(finding);
            in_file.sort();
        }
    }

    pub fn replace(&mut self, derived: Derived) {
        // After a fault of ours the earlier findings stand, until something changes.
        if derived.progress.is_some() {
            let mut earlier = std::mem::take(&mut self.findings);
            for now in
                derived.snapshot.findings().chunk_by(|a, b| a.location.path == b.location.path)
            {
                let name = now[0].location.path.clone();
                let kept = earlier.remove(&name).filter(|before| before == now);
                self.news.files.extend(kept.is_none().then(|| name.clone()));
                self.findings.insert(name, kept.unwrap_or_else(|| now.to_vec()));
            }
            self.news.files.extend(earlier.into_keys());
        }
        self.news.has_snapshot = true;
        self.news.has_progress |= derived.progress != self.derived.progress;
        background::discard(std::mem::replace(&mut self.derived, derived));
    }
}
