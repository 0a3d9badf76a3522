//! The commands that would take a troubled test a step further. The server only describes them.

use serde::{Deserialize, Serialize};

use super::card::Line;
use super::{Finding, Snapshot, Test};
use crate::identity::lasting_id;
use crate::model::{Code, safe};
use crate::runners;
use crate::source::Language;

/// A command that an editor can start. `RunAll`, `Shuffle` and `Sync` are for a whole workspace,
/// and the others for one test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum TaskKind {
    Run,
    Investigate,
    Verify,
    RunAll,
    Shuffle,
    Sync,
}

impl TaskKind {
    pub fn title(self) -> &'static str {
        match self {
            Self::Run => "Run 20 times",
            Self::Investigate => "Find the cause",
            Self::Verify => "Verify the fix",
            Self::RunAll => "Run the tests 5 times",
            Self::Shuffle => "Run the tests in 10 random orders",
            Self::Sync => "Fetch the team's history",
        }
    }

    /// The arguments after `flakesight`. A task for one test is followed by the test's name.
    pub fn words(self) -> &'static [&'static str] {
        match self {
            Self::Run => &["run", "--repeat", "20", "--test"],
            Self::Investigate => &["investigate"],
            Self::Verify => &["verify"],
            Self::RunAll => &["run", "--repeat", "5"],
            Self::Shuffle => &["run", "--repeat", "10", "--shuffle"],
            Self::Sync => &["sync", "--pull"],
        }
    }
}

impl Snapshot {
    /// The tasks for a test, in the order in which a person would run them. There are none unless
    /// the test has a finding.
    pub fn tasks_for(&self, test: &Test) -> Vec<TaskKind> {
        let is_troubled = test.code().is_some_and(|(code, _)| code != Code::DuplicateName);
        let Some(can_experiment) = self.can_experiment_on(test).filter(|_| is_troubled) else {
            return Vec::new();
        };
        let (cause, runs) = (self.open_cause(test), &test.evidence.runs);
        let failed = runs.iter().rfind(|run| run.has_failure());
        let last_seen =
            failed.map(|run| run.report.time).max(cause.as_ref().map(|it| it.cause.found));
        let is_outdated = cause.as_ref().is_some_and(|it| it.may_be_outdated);
        let offers = [
            // A polluted test passes when it is run alone, so it would only seem to be fixed.
            (TaskKind::Run, cause.as_ref().is_none_or(|it| it.cause.culprits.is_empty())),
            (TaskKind::Investigate, can_experiment && (cause.is_none() || is_outdated)),
            (
                TaskKind::Verify,
                is_outdated || last_seen.is_some_and(|at| self.facts.latest_edit > at),
            ),
        ];
        offers.into_iter().filter_map(|(task, is_offered)| is_offered.then_some(task)).collect()
    }

    /// Whether the test's runner allows experiments. Returns `None` if flakesight cannot start the
    /// test at all.
    fn can_experiment_on(&self, test: &Test) -> Option<bool> {
        use Language::*;
        let language = Language::of(&test.location()?.path)?.ecosystem();
        (test.has_its_key && !test.is_gone).then_some(())?;
        match test.runner() {
            Some(id) => Some(runners::with_id(Some(id)).launcher()?.experimenter().is_some()),
            None if [Python, JavaScript, Go, Rust, Ruby]
                .map(Language::ecosystem)
                .contains(&language) =>
            {
                Some(true)
            }
            None => [Java, Php].map(Language::ecosystem).contains(&language).then_some(false),
        }
    }

    /// A name that selects this test and no other on a command line. It is the test id, unless
    /// another test has that id or it might be altered on the way: VS Code replaces `${…}` even
    /// where no shell is involved. Then it is the test's lasting id.
    pub fn name_for_commands(&self, test: &Test) -> String {
        let (runs, key) = (&self.facts.runs, test.evidence.key);
        let id = key.test_id().trim().to_owned();
        let is_another =
            |other| other != test.evidence.test && runs.key(other).test_id().trim() == id;
        let is_fit = !id.is_empty()
            && !id.starts_with('-')
            && !id.contains("${")
            && safe::label(&id) == id
            && id.chars().count() <= 200
            && !runs.tests_containing(key.name.trim()).any(is_another);
        if is_fit { id } else { lasting_id(runs, test.evidence.test) }
    }

    /// What to do next about the worst test of a finding, as a line for the terminal.
    pub fn next_step_for(&self, finding: &Finding) -> Option<String> {
        let test = self.test(*finding.tests.first()?);
        Some(self.next_step(&test, &self.tasks_for(&test))?.to_plain())
    }

    /// What to do next, for a client that has no links.
    pub(super) fn next_step(&self, test: &Test, tasks: &[TaskKind]) -> Option<Line> {
        let has_cause = test.evidence.open_cause().is_some() && test.code().is_some();
        let (lead, command) = match tasks.contains(&TaskKind::Investigate) {
            _ if has_cause => ("Once you have fixed it, prove that with ", "verify"),
            true => ("Find the cause with ", "investigate"),
            false => return None,
        };
        let name = safe::shell_word(&self.name_for_commands(test));
        Some(Line::new(lead).user_text(&format!("flakesight {command} {name}")))
    }
}

impl Test<'_> {
    /// The id of the runner that last ran the test, if that is known.
    pub fn runner(&self) -> Option<&str> {
        self.evidence.runs.iter().rev().find_map(|run| run.report.run.runner.as_deref())
    }
}
