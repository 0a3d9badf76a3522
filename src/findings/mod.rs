//! Decides what to say about tests, reports and entries. The editor and the terminal share this
//! code.

mod actions;
mod card;
mod cause_sentences;
mod causes;
mod clue_sentences;
mod clues;
mod completion;
mod drafting;
mod entries;
mod exporting;
mod full_evidence;
mod gone;
mod hints;
mod hover;
mod identity_actions;
mod judging;
mod lenses;
mod navigation;
mod on_register;
mod on_reports;
mod on_tests;
mod origins;
mod other_keys;
mod overview;
mod page;
mod recovery;
mod selected_runs;
mod sentences;
mod suggestions;
mod tasks;
mod trend;
mod triage;
mod unlocated;

#[cfg(test)]
mod judging_tests;
#[cfg(test)]
mod verdict_tests;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::Date;

pub use actions::{Action, ActionEffect};
pub use card::{Card, Line, Linker, Piece};
pub use cause_sentences::cause_heading;
pub use causes::LocatedCause;
pub use clues::{DescribedClue, RememberedClues};
pub use completion::Completion;
pub use drafting::{DraftOptions, NoDraft};
pub use entries::Quarantine;
pub use hints::strict_hints;
pub use hover::Hover;
pub use lenses::Lens;
pub use on_reports::{ReportState, ReportStatus, in_report};
pub use origins::explain_origin;
pub use overview::{QuarantinedTest, TroublesomeTest};
pub use page::{Block, Page};
pub use selected_runs::SelectedRuns;
pub use sentences::{BEFORE_REWRITE, reason, sign, strip};
pub use suggestions::{Removal, Suggestions};
pub use tasks::TaskKind;
pub use trend::Week;
pub use triage::{Triage, TriageRow};

use crate::evidence::{Defined, Evidence};
use crate::history::{Runs, StoredReport, TestId, TestRun, Timings};
use crate::identity::Resolution;
use crate::locate::{Location, Locator, Miss};
use crate::model::{Code, FilePath, Problem, Range, Settings, Severity};
use crate::register::{Register, State};
use crate::report::{FailureText, Signature};
use entries::EntryMatches;
use gone::LaterRuns;
use hints::hints;
use judging::Judgements;

/// Reads details that would take too much memory to keep. Each method returns `None` if the detail
/// is not available.
pub trait DetailReader: Send + Sync {
    fn failure_text(&self, _: &TestRun, _: &Signature) -> Option<FailureText> {
        None
    }

    /// Reads the timings of some reports, each of which comes with whether its durations are wanted
    /// too. `patience` limits how long to wait for the store.
    fn timings(&self, _: &[(&StoredReport, bool)], _patience: Option<Duration>) -> Option<Timings> {
        None
    }

    /// The URL prefix to which a commit id is appended to get the commit's web page.
    fn commit_pages(&self) -> Option<&str> {
        None
    }

    /// The commits in `after..last` that changed a file.
    fn commits_changing(&self, _path: &str, _after: &str, _last: &str) -> Option<Vec<String>> {
        None
    }
}

/// Everything that is known about a workspace at one moment.
pub struct Facts {
    pub settings: Settings,
    pub settings_problems: Vec<Problem>,
    /// The text of the settings file, including unsaved edits. It is empty if there is no file, and
    /// `None` if the file cannot be read.
    pub settings_text: Option<Arc<str>>,
    pub reports: Arc<[ReportState]>,
    pub runs: Arc<Runs>,
    pub resolution: Arc<Resolution>,
    pub details: Box<dyn DetailReader>,
    /// A cache of clues that is shared with later snapshots.
    pub remembered_clues: Arc<RememberedClues>,
    /// Whether the runs are kept on disk.
    pub is_stored: bool,
    pub history_problem: Option<String>,
    pub locator: Arc<Locator>,
    /// When a source was last saved.
    pub latest_edit: Timestamp,
    pub register: Option<Arc<Register>>,
    /// Where the register is, or would be made.
    pub register_path: FilePath,
    /// In UTC.
    pub today: Date,
}

/// An immutable view of a workspace: its facts, and the results derived from them, which are
/// computed on first use.
pub struct Snapshot {
    pub facts: Facts,
    matches: OnceLock<EntryMatches>,
    judgements: OnceLock<Judgements>,
    later_runs: LaterRuns,
    polluters: OnceLock<causes::Polluters>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    pub location: Location,
    pub severity: Severity,
    pub code: Code,
    /// One line of plain text.
    pub message: String,
    pub related: Vec<(Location, String)>,
    /// A shorter form for a client that shows the hover right below the diagnostic. It is set only
    /// if the hover says the rest.
    pub brief: Option<Brief>,
    /// The tests that it is about, the worst first.
    tests: Vec<TestId>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Brief {
    pub message: String,
    pub related: Vec<(Location, String)>,
}

/// A test, with all that the workspace knows of it.
pub struct Test<'a> {
    pub evidence: Evidence<'a>,
    /// The definitions that fit equally well.
    pub candidates: Vec<Location>,
    defined: Defined,
    /// Why no definition was found.
    miss: Option<Miss>,
    /// Whether no current or recent report has the test.
    is_past: bool,
    /// Whether the next run is expected to have this key. It is not if the test was renamed or has
    /// gained parameters.
    pub has_its_key: bool,
    /// Whether no later run will have it. Its verdict then says only how it ended.
    pub is_gone: bool,
    pub quarantine: Option<Quarantine<'a>>,
}

impl Snapshot {
    pub fn new(facts: Facts) -> Self {
        let (matches, judgements, later_runs, polluters) = Default::default();
        Self { facts, matches, judgements, later_runs, polluters }
    }

    pub fn test(&self, id: TestId) -> Test<'_> {
        let runs = &self.facts.runs;
        let own = runs.of(id);
        let (found, is_past) = {
            let hints = hints(&own);
            (self.facts.locator.find(runs.key(id), &hints), hints.is_past)
        };
        let traced = found.is_err().then(|| self.trace(id)).flatten();
        let has_its_key = traced.is_none() && self.successors(id).is_empty();
        let (candidates, miss) = match traced.map_or(found, |at| Ok(vec![at])) {
            Ok(candidates) => (candidates, None),
            Err(miss) => (Vec::new(), Some(miss)),
        };
        let defined = match candidates.iter().all(|at| at.path == candidates[0].path) {
            true => Defined::InOneFile(candidates.len()),
            false => Defined::InSeveralFiles,
        };
        let evidence = Evidence::new(id, own, runs, defined);
        let mut test = Test {
            evidence,
            candidates,
            defined,
            miss,
            is_past,
            has_its_key,
            is_gone: false,
            quarantine: None,
        };
        let gone_condition = self.gone_condition(&test).zip(test.evidence.runs.last());
        test.is_gone =
            gone_condition.is_some_and(|(how, last)| self.meets_gone_condition(how, last.report));
        let entry = self.matches().entry_of.get(&id).zip(self.register());
        test.quarantine =
            entry.map(|(&at, register)| self.quarantine(&register.entries[at], &test));
        test
    }

    /// The text of the latest attempt in `run` that failed with `signature`.
    pub fn failure_text(&self, run: &TestRun, signature: &Signature) -> FailureText {
        // Another process may have removed it since this snapshot was made.
        self.facts.details.failure_text(run, signature).unwrap_or_else(|| FailureText {
            message: signature.preview.clone(),
            ..FailureText::default()
        })
    }
}

impl Finding {
    fn new(path: &FilePath, range: Range, code: Code, message: String) -> Self {
        let location = Location { path: path.clone(), range };
        let (related, brief, tests) = (Vec::new(), None, Vec::new());
        Self { location, severity: code.default_severity(), code, message, related, brief, tests }
    }

    fn of(path: &FilePath, Problem { code, range, message }: Problem) -> Self {
        Self::new(path, range, code, message)
    }
}

impl<'a> Test<'a> {
    pub const GONE: &'static str = "gone";

    /// Sorts the most troublesome test first, and those that are gone last.
    pub fn rank(&self) -> impl Ord + Send + use<'a> {
        (self.is_gone, self.evidence.rank())
    }

    /// Its verdict, or that it is gone.
    pub fn state(&self) -> &'static str {
        if self.is_gone { Self::GONE } else { self.evidence.verdict().as_str() }
    }

    fn has_active_entry(&self) -> bool {
        self.quarantine.is_some_and(|one| one.standing.state == State::Active)
    }

    /// Its name, as a link to its definition if that is known.
    fn linked_name(&self) -> Line {
        Line::default().link_if(self.evidence.key.name.trim(), self.location().cloned())
    }

    pub fn location(&self) -> Option<&Location> {
        self.candidates.first().filter(|_| self.candidates.len() == 1)
    }

    /// The definitions on which its findings and hovers appear. If tests with a duplicate name
    /// explain several definitions, all of them are returned. An ambiguous test has none.
    pub fn definitions(&self) -> &[Location] {
        let is_certain = self.candidates.len() <= self.evidence.latest().len()
            && self.evidence.has_duplicate_name();
        if is_certain || self.candidates.len() == 1 { &self.candidates } else { &[] }
    }
}
