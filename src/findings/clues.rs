//! The clues to a test's cause, as the hover, the pages and the commands show them.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use foldhash::HashMap;

use super::card::Line;
use super::{Snapshot, Test};
use crate::clues::{Clue, ClueKind, ClueSources};
use crate::history::{CauseKind, Runs, TestId};

/// How long a hover waits for a scan to let go of the store, if it has no earlier clue to show instead.
const HOVER_PATIENCE: Duration = Duration::from_millis(250);

/// The strongest clue of each test that has been hovered over, with the runs from which it was drawn.
#[derive(Default)]
pub struct RememberedClues(Mutex<HashMap<TestId, RememberedClue>>);

type RememberedClue = (Weak<Runs>, Option<Clue>);

/// A clue, with what the source and git add to it.
pub struct DescribedClue {
    pub clue: Clue,
    pub sentence: Line,
    /// For an onset clue, the commits in its range that changed the test's file, if git knows them.
    pub changing_commits: Option<Vec<String>>,
}

impl Snapshot {
    pub(super) fn describe_clue(&self, clue: Clue, test: &Test) -> DescribedClue {
        let changing_commits = match (&clue.kind, test.location()) {
            (ClueKind::Onset(onset), Some(at)) => {
                self.facts.details.commits_changing(&at.path, &onset.steady_at, &onset.commits[1])
            }
            _ => None,
        };
        DescribedClue {
            sentence: self.clue_sentence(&clue, changing_commits.as_deref()),
            clue,
            changing_commits,
        }
    }

    /// A cause that experiments have shown takes the place of any clue.
    pub(super) fn clue_for_hover(&self, test: &Test) -> Option<DescribedClue> {
        let is_explained =
            test.evidence.open_cause().is_some_and(|cause| cause.kind != CauseKind::Random);
        if is_explained || test.is_gone {
            return None;
        }
        let (runs, remembered) = (&self.facts.runs, &self.facts.remembered_clues);
        let clue = match remembered.all().get(&test.evidence.test).cloned() {
            Some((drawn_from, clue)) if drawn_from.as_ptr() == Arc::as_ptr(runs) => Ok(clue),
            earlier => Err(earlier.map(|(_, clue)| clue)),
        };
        let clue = clue.unwrap_or_else(|earlier| self.fresh_clue(test, earlier))?;
        Some(self.describe_clue(clue, test))
    }

    /// Computes the test's strongest clue. If the store is busy, the `earlier` answer is returned
    /// instead.
    fn fresh_clue(&self, test: &Test, earlier: Option<Option<Clue>>) -> Option<Clue> {
        let (runs, sources) = (&self.facts.runs, ClueSources::of(&test.evidence)?);
        let patience = if earlier.is_some() { Duration::ZERO } else { HOVER_PATIENCE };
        let Some(timings) = self.facts.details.timings(&sources.reports(), Some(patience)) else {
            // Only the first hover waits.
            let unknown = || (Weak::new(), None);
            self.facts.remembered_clues.all().entry(test.evidence.test).or_insert_with(unknown);
            return earlier?
                .filter(|clue| clue.kind.tests().into_iter().all(|it| runs.has_evidence(it)));
        };
        let clue = sources.clues(runs, &timings).into_iter().next();
        self.facts
            .remembered_clues
            .all()
            .insert(test.evidence.test, (Arc::downgrade(runs), clue.clone()));
        clue
    }
}

impl RememberedClues {
    fn all(&self) -> MutexGuard<'_, HashMap<TestId, RememberedClue>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl DescribedClue {
    pub(super) fn line(&self) -> Line {
        Line::default().strong("Clue").words(" · ").then(self.sentence.clone())
    }
}
