//! What to say about tests, reports and entries, once for the editor and the terminal.

mod card;
mod hover;
mod on_register;
mod on_reports;
mod on_tests;
mod sentences;
mod unplaced;

use std::collections::HashMap;
use std::sync::Arc;

use jiff::civil::Date;
use jiff::tz::Offset;

pub use card::Card;
pub use on_reports::{ReportState, ReportStatus};
pub use sentences::{reason, strip};

use crate::evidence::{Evidence, Streak};
use crate::history::{Identity, Runs, Source, TestRun};
use crate::locate::{Hints, Location, Locator, Miss};
use crate::model::{Code, FilePath, Problem, Range, SETTINGS_FILE, Settings, Severity};
use crate::register::{Entry, Register, Standing};

/// Everything that is known about a workspace at one moment.
pub struct Facts {
    pub settings: Settings,
    pub settings_problems: Vec<Problem>,
    pub reports: Arc<[ReportState]>,
    pub runs: Arc<Runs>,
    /// Whether the runs are kept on disk.
    pub is_stored: bool,
    pub history_problem: Option<String>,
    pub locator: Arc<Locator>,
    pub register: Option<(FilePath, Arc<Register>)>,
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
}

/// A test, with all that the workspace knows of it.
pub struct Test<'a> {
    pub evidence: Evidence<'a>,
    /// The definitions that fit equally well.
    pub candidates: Vec<Location>,
    /// Why there are none.
    miss: Option<Miss>,
    pub quarantine: Option<Quarantine<'a>>,
}

#[derive(Clone, Copy)]
pub struct Quarantine<'a> {
    pub entry: &'a Entry,
    pub standing: Standing,
    /// Whether the entry's pair fits several tests, so that it excuses none of them.
    is_ambiguous: bool,
}

impl Snapshot {
    pub fn new(facts: Facts) -> Self {
        let (mut entries, mut entry_of) = (Vec::new(), HashMap::new());
        if let Some((_, register)) = facts.register.as_ref().filter(|(_, r)| !r.entries.is_empty())
        {
            let runs = &facts.runs;
            let mut by_pair: HashMap<(&str, String), Vec<Identity>> = HashMap::new();
            for (id, key) in runs.tests().map(|id| (id, runs.key(id))) {
                by_pair.entry((&key.suite, key.test_id())).or_default().push(id);
            }
            for entry in &register.entries {
                let (suite, test_id) = entry.pair();
                let tests = by_pair.get(&(suite, test_id.to_owned())).cloned().unwrap_or_default();

                let since = entry.since.and_then(|day| Offset::UTC.to_timestamp(day.into()).ok());
                let streak = match tests[..] {
                    [test] => Evidence::of(test, runs).streak(since),
                    _ => Streak::default(),
                };
                entry_of.extend(tests.iter().map(|&test| (test, entries.len())));
                entries.push(Matched {
                    tests,
                    standing: register.standing(entry, facts.today, streak),
                });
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
        let (candidates, miss) =
            match self.facts.locator.find(evidence.key, &hints(&evidence.runs, &self.facts.runs)) {
                Ok(candidates) => (candidates, None),
                Err(miss) => (Vec::new(), Some(miss)),
            };
        let quarantine = self.entry_of.get(&identity).and_then(|&index| self.quarantine(index));
        Test { evidence, candidates, miss, quarantine }
    }

    fn quarantine(&self, index: usize) -> Option<Quarantine<'_>> {
        let (entry, matched) =
            (self.facts.register.as_ref()?.1.entries.get(index)?, &self.entries[index]);
        Some(Quarantine {
            entry,
            standing: matched.standing,
            is_ambiguous: matched.tests.len() > 1,
        })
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

impl Finding {
    fn new(path: &FilePath, range: Range, code: Code, message: String) -> Self {
        let location = Location { path: path.clone(), range };
        Self { location, severity: code.default_severity(), code, message, related: Vec::new() }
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
