//! The findings that a folder shows. They are the latest that were computed, with their positions
//! shifted by the edits since.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::background;
use crate::findings::Finding;
use crate::model::{FilePath, Shift};
use crate::source::Language;
use crate::workspace::LazySnapshot;

/// A snapshot whose findings have been worked out.
#[derive(Clone)]
pub struct JudgedSnapshot {
    pub snapshot: LazySnapshot,
    /// The folder's count of edits when the worker began.
    pub edits: u64,
    /// Whether the first scan had ended.
    pub is_read: bool,
    /// The titles of the quarantine entries' lenses, which are also shown on their tests. It is
    /// `None` if the worker panicked.
    pub progress: Option<Arc<[String]>>,
}

pub struct ShownFindings {
    pub judged: JudgedSnapshot,
    findings: BTreeMap<FilePath, Vec<Arc<Finding>>>,
    pub unpublished: Unpublished,
}

/// What has changed since the session last published.
#[derive(Default)]
pub struct Unpublished {
    /// The files whose findings may have changed.
    pub files: Vec<FilePath>,
    pub has_snapshot: bool,
    /// Whether a lens may have changed although no diagnostic has.
    pub has_progress: bool,
}

impl ShownFindings {
    /// `snapshot` is the empty one from before the first scan.
    pub fn new(snapshot: LazySnapshot) -> Self {
        Self {
            judged: JudgedSnapshot {
                snapshot,
                edits: 0,
                is_read: false,
                progress: Some(Arc::default()),
            },
            findings: BTreeMap::new(),
            unpublished: Unpublished { has_snapshot: true, ..Unpublished::default() },
        }
    }

    pub fn findings_in(&self, name: &str) -> &[Arc<Finding>] {
        self.findings.get(name).map_or(&[], Vec::as_slice)
    }

    /// Moves a source's findings along with an edit. Waiting for a long file to be parsed again
    /// would make them lag visibly.
    pub fn shift(&mut self, name: &FilePath, before: &str, after: &str) {
        let findings = self.findings.get_mut(name).filter(|_| Language::of(name).is_some());
        let Some(findings) = findings else { return };
        let shift = Shift::between(before, after);
        for Finding { location, .. } in findings.iter_mut().map(Arc::make_mut) {
            location.range = shift.of(location.range).unwrap_or(location.range);
        }
        self.unpublished.files.push(name.clone());
    }

    pub fn replace(&mut self, judged: JudgedSnapshot) {
        // If the worker panicked, the earlier findings stay until something changes.
        if judged.progress.is_some() {
            let mut earlier = std::mem::take(&mut self.findings);
            for now in
                judged.snapshot.findings().chunk_by(|a, b| a.location.path == b.location.path)
            {
                let name = now[0].location.path.clone();
                let kept = earlier.remove(&name).filter(|before| before == now);
                self.unpublished.files.extend(kept.is_none().then(|| name.clone()));
                self.findings.insert(name, kept.unwrap_or_else(|| now.to_vec()));
            }
            self.unpublished.files.extend(earlier.into_keys());
            // After a source has changed, a lens may offer to verify the fix.
            let [before, now] = [&self.judged, &judged].map(|it| it.snapshot.facts.latest_edit);
            self.unpublished.has_progress |= before != now && !self.findings.is_empty();
        }
        self.unpublished.has_snapshot = true;
        self.unpublished.has_progress |= judged.progress != self.judged.progress;
        background::drop_in_background(std::mem::replace(&mut self.judged, judged));
    }
}
