//! What to say about tests, reports and entries, once for the editor and the terminal.

mod actions;
mod card;
mod completion;
mod drafting;
mod entries;
mod exporting;
mod full_evidence;
mod hints;
mod hover;
mod lenses;
mod on_register;
mod on_reports;
mod on_tests;
mod other_keys;
mod overruling;
mod overview;
mod page;
mod pointing;
mod sentences;
mod triage;
mod unlocated;

#[cfg(test)]
mod verdict_tests;

use std::sync::{Arc, OnceLock};

use jiff::civil::Date;

pub use actions::{Action, ActionEffect};
pub use card::{Card, Line, Piece};
pub use completion::Completion;
pub use entries::Quarantine;
pub use hints::{hints, strict_hints};
pub use hover::Hover;
pub use lenses::Lens;
pub use on_reports::{ReportState, ReportStatus, in_report};
pub use overview::{QuarantinedTest, TroublesomeTest};
pub use page::{Block, Page};
pub use sentences::{BEFORE_REWRITE, reason, sign, strip};
pub use triage::{Triage, TriageRow};

use crate::evidence::Evidence;
use crate::history::{Runs, SourceLog, TestId};
use crate::identity::Resolution;
use crate::locate::{Location, Locator, Miss};
use crate::model::{Code, FilePath, Problem, Range, SETTINGS_FILE, Settings, Severity};
use crate::register::Register;
use entries::Matches;

/// Everything that is known about a workspace at one moment.
pub struct Facts {
    pub settings: Settings,
    pub settings_problems: Vec<Problem>,
    /// As it is being typed. Empty if there is no file, and none if that cannot be read.
    pub settings_text: Option<Arc<str>>,
    pub reports: Arc<[ReportState]>,
    pub runs: Arc<Runs>,
    pub resolution: Arc<Resolution>,
    pub source_log: SourceLog,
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

/// The facts, and what follows from them, which is worked out when it is first needed. It never changes.
pub struct Snapshot {
    pub facts: Facts,
    matches: OnceLock<Matches>,
    findings: OnceLock<Vec<Finding>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    pub location: Location,
    pub severity: Severity,
    pub code: Code,
    /// One line of plain text.
    pub message: String,
    pub related: Vec<(Location, String)>,
    /// For a client that shows the hover right below it, if that says the rest.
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
    /// Why there are none.
    miss: Option<Miss>,
    /// Whether the next run will have its key, as far as is known.
    pub has_its_key: bool,
    pub quarantine: Option<Quarantine<'a>>,
}

impl Snapshot {
    pub fn new(facts: Facts) -> Self {
        Self { facts, matches: OnceLock::new(), findings: OnceLock::new() }
    }

    /// Whether an action's edit is to the same text, and has the same dates.
    pub fn gives_the_same_edits_as(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|one| {
            let Facts { today, register_path, settings_text, .. } = &one.facts;
            (today, register_path, settings_text, one.register().map(Register::text))
        });
        std::ptr::eq(self, other) || own == others
    }

    /// Works out now what requests will need.
    pub fn prepare(&self) {
        self.findings();
        self.facts.runs.prepare_search();
    }

    /// In the order of their places.
    pub fn findings(&self) -> &[Finding] {
        self.findings.get_or_init(|| self.find_all())
    }

    pub fn findings_in(&self, path: &str) -> &[Finding] {
        let all = self.findings();
        let start = all.partition_point(|finding| *finding.location.path < *path);
        &all[start..all.partition_point(|finding| *finding.location.path <= *path)]
    }

    fn find_all(&self) -> Vec<Finding> {
        let on_settings = self.facts.settings_problems.iter().map(|problem| {
            Finding::new(
                &SETTINGS_FILE.into(),
                problem.range,
                problem.code,
                problem.message.clone(),
            )
        });
        let others = self.on_register().into_iter().chain(self.on_reports()).chain(on_settings);
        let mut findings = self.on_tests(self.facts.runs.tests());
        findings.extend(others.filter_map(|finding| self.as_configured(finding)));
        findings.sort();
        findings
    }

    pub fn test(&self, identity: TestId) -> Test<'_> {
        let mut evidence = Evidence::of(identity, &self.facts.runs);
        let found = self.facts.locator.find(evidence.key, &hints(&evidence.runs, &self.facts.runs));
        let traced = found.is_err().then(|| self.trace(identity)).flatten();
        let has_its_key = traced.is_none() && self.successors(identity).is_empty();
        let (candidates, miss) = match traced.map_or(found, |at| Ok(vec![at])) {
            Ok(candidates) => (candidates, None),
            Err(miss) => (Vec::new(), Some(miss)),
        };
        if candidates.iter().all(|at| at.path == candidates[0].path) {
            evidence.allow_for_duplicates(candidates.len());
        } else {
            evidence.allow_for_duplicates_elsewhere();
        }
        let mut test = Test { evidence, candidates, miss, has_its_key, quarantine: None };
        let entry = self.matches().entry_of.get(&identity).zip(self.register());
        test.quarantine =
            entry.map(|(&at, register)| self.quarantine(&register.entries[at], &test));
        test
    }

    /// The finding with the severity that the settings give it, unless they turn it off.
    fn as_configured(&self, finding: Finding) -> Option<Finding> {
        let severity = self.facts.settings.severity(finding.code, finding.severity)?;
        Some(Finding { severity, ..finding })
    }
}

impl Finding {
    fn new(path: &FilePath, range: Range, code: Code, message: String) -> Self {
        let location = Location { path: path.clone(), range };
        let (related, brief, tests) = (Vec::new(), None, Vec::new());
        Self { location, severity: code.default_severity(), code, message, related, brief, tests }
    }
}

impl Test<'_> {
    pub fn location(&self) -> Option<&Location> {
        self.candidates.first().filter(|_| self.candidates.len() == 1)
    }

    /// The definitions that its findings and hovers belong on. Duplicate names have one each.
    pub fn definitions(&self) -> &[Location] {
        let is_certain = self.candidates.len() <= self.evidence.latest().len()
            && self.evidence.has_duplicate_name();
        if is_certain || self.candidates.len() == 1 { &self.candidates } else { &[] }
    }
}
