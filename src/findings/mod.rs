//! What to say about tests, reports and entries, once for the editor and the terminal.

mod actions;
mod card;
mod completion;
mod drafting;
mod exporting;
mod hover;
mod lenses;
mod lineage;
mod on_register;
mod on_reports;
mod on_tests;
mod overruling;
mod sentences;
mod unplaced;

use std::collections::HashMap;
use std::sync::Arc;

use jiff::civil::Date;

pub use actions::Action;
pub use card::Card;
pub use completion::Completion;
pub use lenses::Lens;
pub use on_reports::{ReportState, ReportStatus, in_report};
pub use sentences::{reason, strip};

use crate::evidence::{Evidence, Streak};
use crate::history::{Definitions, Identity, Runs, Source, TestRun};
use crate::identity::Resolution;
use crate::locate::{Hints, Location, Locator, Miss};
use crate::model::{Code, FilePath, Position, Problem, Range, SETTINGS_FILE, Settings, Severity};
use crate::register::{Entry, Pairs, Register, Standing, Uncovered};
use crate::report::Outcome;

/// Everything that is known about a workspace at one moment.
pub struct Facts {
    pub settings: Settings,
    pub settings_problems: Vec<Problem>,
    /// As it is being typed. Empty if there is no file, and none if that cannot be read.
    pub settings_text: Option<Arc<str>>,
    pub reports: Arc<[ReportState]>,
    pub runs: Arc<Runs>,
    pub resolution: Arc<Resolution>,
    pub definitions: Arc<Definitions>,
    /// Whether the runs are kept on disk.
    pub is_stored: bool,
    pub history_problem: Option<String>,
    pub locator: Arc<Locator>,
    pub register: Option<Arc<Register>>,
    /// Where the register is, or would be made.
    pub register_path: FilePath,
    /// In UTC.
    pub today: Date,
}

/// The facts, with the register's entries matched to tests. It never changes.
pub struct Snapshot {
    pub facts: Facts,
    /// For each entry, in order.
    entries: Vec<Matched>,
    entry_of: HashMap<Identity, usize>,
}

struct Matched {
    tests: Vec<Identity>,
    /// The test that had the pair, if none has it now.
    renamed: Option<Identity>,
    streak: Streak,
    standing: Standing,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    pub location: Location,
    pub severity: Severity,
    pub code: Code,
    /// One line of plain text.
    pub message: String,
    pub related: Vec<(Location, String)>,
    /// The tests that it is about, the worst first.
    tests: Vec<Identity>,
}

/// A test, with all that the workspace knows of it.
pub struct Test<'a> {
    pub evidence: Evidence<'a>,
    /// The definitions that fit equally well.
    pub candidates: Vec<Location>,
    /// Why there are none.
    miss: Option<Miss>,
    /// Whether the next run will have its key, as far as is known.
    pub has_its_key: bool,
    pub quarantine: Option<Quarantine<'a>>,
}

#[derive(Clone, Copy)]
pub struct Quarantine<'a> {
    pub entry: &'a Entry,
    pub standing: Standing,
    /// Why it does not cover the latest run, even while it is active.
    gap: Option<Uncovered>,
}

impl Snapshot {
    pub fn new(facts: Facts) -> Self {
        let (mut entries, mut entry_of) = (Vec::new(), HashMap::new());
        if let Some(register) = facts.register.as_ref().filter(|one| !one.entries.is_empty()) {
            let pairs = Pairs::new(&facts.runs);
            for entry in &register.entries {
                let (tests, streak) = (pairs.tests(entry), pairs.streak(entry, &[]));
                entry_of.extend(tests.iter().map(|&test| (test, entries.len())));
                let standing = register.standing(entry, facts.today, streak);
                entries.push(Matched { tests, renamed: pairs.renamed(entry), streak, standing });
            }
        }
        Self { facts, entries, entry_of }
    }

    /// In the order of their places.
    pub fn findings(&self) -> Vec<Finding> {
        let on_settings = self.facts.settings_problems.iter().map(|problem| {
            Finding::new(
                &SETTINGS_FILE.into(),
                problem.range,
                problem.code,
                problem.message.clone(),
            )
        });
        let others = self.on_register().into_iter().chain(self.on_reports()).chain(on_settings);
        let mut findings = self.on_tests();
        findings.extend(others.filter_map(|finding| self.as_configured(finding)));
        findings.sort();
        findings
    }

    pub fn test(&self, identity: Identity) -> Test<'_> {
        let evidence = Evidence::of(identity, &self.facts.runs);
        let found = self.facts.locator.find(evidence.key, &hints(&evidence.runs, &self.facts.runs));
        let traced = found.is_err().then(|| self.trace(identity)).flatten();
        let has_its_key = traced.is_none() && self.heirs(identity).is_empty();
        let (candidates, miss) = match traced.map_or(found, |at| Ok(vec![at])) {
            Ok(candidates) => (candidates, None),
            Err(miss) => (Vec::new(), Some(miss)),
        };
        let mut test = Test { evidence, candidates, miss, has_its_key, quarantine: None };
        let entry = self.entry_of.get(&identity).zip(self.register());
        test.quarantine =
            entry.map(|(&at, register)| self.quarantine(&register.entries[at], &test));
        test
    }

    pub fn register(&self) -> Option<&Register> {
        self.facts.register.as_deref()
    }

    pub fn standing(&self, entry: &Entry) -> Standing {
        self.matched(entry).standing
    }

    /// The tests that have the entry's pair.
    pub fn tests_of(&self, entry: &Entry) -> &[Identity] {
        &self.matched(entry).tests
    }

    fn matched(&self, entry: &Entry) -> &Matched {
        let entries = self.register().map_or(&[][..], |register| &register.entries);
        &self.entries[entries.partition_point(|other| other.index < entry.index)]
    }

    fn entry_at(&self, path: &str, position: Position) -> Option<&Entry> {
        let register = self.register().filter(|_| *self.facts.register_path == *path)?;
        register.entries.iter().find(|entry| entry.range.touches(position))
    }

    fn quarantine<'a>(&self, entry: &'a Entry, test: &Test) -> Quarantine<'a> {
        let latest = test.evidence.latest().iter();
        let mut failed = latest.filter(|run| run.attempts.outcome() == Outcome::Failed);
        let gap = match self.shares_its_pair(test) {
            _ if !self.successors(entry).is_empty() => Some(Uncovered::Renamed),
            true => Some(Uncovered::Ambiguous),
            false => failed.find_map(|run| entry.covers(run.variant, run.attempts).err()),
        };
        Quarantine { entry, standing: self.standing(entry), gap }
    }

    /// Whether the reports or the source show another test with its suite and id.
    fn shares_its_pair(&self, Test { evidence, .. }: &Test) -> bool {
        let matched = self.entry_of.get(&evidence.identity).map(|&at| &self.entries[at]);
        evidence.has_namesake()
            || evidence.package.is_some()
            || matched.is_some_and(|matched| matched.tests.len() > 1)
            || self
                .facts
                .locator
                .fits_several(evidence.key, &hints(&evidence.runs, &self.facts.runs))
    }

    /// The finding with the severity that the settings give it, unless they turn it off.
    fn as_configured(&self, finding: Finding) -> Option<Finding> {
        let severity = self.facts.settings.severity(finding.code, finding.severity)?;
        Some(Finding { severity, ..finding })
    }
}

/// What a test's runs say about where its definition is.
pub fn hints<'a>(runs: &[TestRun<'a>], all: &Runs) -> Hints<'a> {
    // A recorded run has no file, and counts as current while it is among the latest.
    let newest = all.parts().last().map(|part| part.time).unwrap_or_default();
    let is_current = |test: &TestRun| {
        test.part.is_current
            || (test.part.source != Source::File
                && newest.duration_since(test.part.time).as_hours() < 24)
    };
    let latest = runs.chunk_by(|a, b| a.is_in_run_of(b)).next_back().unwrap_or_default();
    // Namesakes may be in different files, and on different lines.
    let agreed = latest.first().filter(|first| latest.iter().all(|other| other.file == first.file));
    let mut reports: Vec<_> =
        runs.iter().map(|test| (&*test.part.place.file, &*test.part.package)).collect();
    reports.dedup();
    Hints {
        file: agreed.and_then(|test| test.file),
        line: agreed.filter(|test| !test.has_namesake).and_then(|test| test.line),
        reports,
        is_past: !runs.iter().any(is_current),
    }
}

/// What one run says, with no guesses allowed: they would fit a test that is gone, too.
pub fn strict_hints<'a>(run: &TestRun<'a>) -> Hints<'a> {
    let reports = vec![(&*run.part.place.file, &*run.part.package)];
    Hints { file: run.file, line: run.line, reports, is_past: true }
}

impl Finding {
    fn new(path: &FilePath, range: Range, code: Code, message: String) -> Self {
        let location = Location { path: path.clone(), range };
        let (related, tests) = (Vec::new(), Vec::new());
        Self { location, severity: code.default_severity(), code, message, related, tests }
    }
}

impl Test<'_> {
    pub fn location(&self) -> Option<&Location> {
        self.candidates.first().filter(|_| self.candidates.len() == 1)
    }

    /// The definitions that its findings and hovers belong on. Namesakes have one each.
    pub fn definitions(&self) -> &[Location] {
        let is_certain =
            self.candidates.len() <= self.evidence.latest().len() && self.evidence.has_namesake();
        if is_certain || self.candidates.len() == 1 { &self.candidates } else { &[] }
    }
}
