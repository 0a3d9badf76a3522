//! A line of summary above a test that has a finding, and above an entry.

use super::page::for_a_page;
use super::{Finding, Snapshot, TaskKind, sentences};
use crate::history::TestId;
use crate::locate::Location;
use crate::model::words::count;
use crate::model::{Code, Range};
use crate::register::{Entry, Standing, State};

/// A code lens. Its title has no text from a report or the register, so it needs no escaping.
pub struct Lens {
    pub range: Range,
    pub title: String,
    /// The tests whose full evidence a click opens.
    pub tests: Vec<TestId>,
    /// If set, a click starts this task for the first test instead.
    pub task: Option<TaskKind>,
}

impl Lens {
    fn followed_by(self, tasks: impl IntoIterator<Item = TaskKind>) -> Vec<Self> {
        let (range, tests) = (self.range, self.tests[..1].to_vec());
        let of_task = |task: TaskKind| Self {
            range,
            title: task.title().to_owned(),
            tests: tests.clone(),
            task: Some(task),
        };
        [self].into_iter().chain(tasks.into_iter().map(of_task)).collect()
    }
}

impl Snapshot {
    pub fn lenses(&self, path: &str) -> Vec<Lens> {
        if let Some(register) = self.register_at(path) {
            let lens = |(entry, progress): (&Entry, &str)| Lens {
                range: entry.test_id.range,
                title: progress.to_owned(),
                tests: for_a_page(self.subject_of(entry)),
                task: None,
            };
            return register.entries.iter().zip(self.entries_progress()).map(lens).collect();
        }
        let lens = |finding: &Finding| {
            let test = self.test(*finding.tests.first()?);
            let (heading, rate) = (test.heading(), test.evidence.rate());
            let title = match test.quarantine.filter(|_| finding.code == Code::Quarantined) {
                Some(one) => format!("Quarantined · {}", self.progress(one.entry, one.standing)),
                None => format!("{heading} · {}", sentences::tally(rate)),
            };
            let is_located = test.definitions().contains(&finding.location);
            let tests = for_a_page(finding.tests.iter().copied());
            let summary = Lens { range: finding.location.range, title, tests, task: None };
            is_located.then(|| summary.followed_by(self.tasks_for(&test)))
        };
        let of_culprit = |(at, victims): (Location, Vec<TestId>)| {
            let title = format!("Pollutes {}", count(victims.len(), "test"));
            let verify = self.task_for_victims(&victims);
            Lens { range: at.range, title, tests: for_a_page(victims), task: None }
                .followed_by(verify)
        };
        let of_tests = self.findings_in(path).iter().filter_map(|finding| lens(finding));
        of_tests.chain(self.culprits_in(path).into_iter().map(of_culprit)).flatten().collect()
    }

    /// The `verify` task of the first victim, if it has one. One task is enough, since `verify`
    /// goes on to the other victims.
    pub(super) fn task_for_victims(&self, victims: &[TestId]) -> Option<TaskKind> {
        self.tasks_for(&self.test(*victims.first()?)).into_iter().find(|&it| it == TaskKind::Verify)
    }

    pub(super) fn progress(&self, entry: &Entry, standing: Standing) -> String {
        match standing.state {
            State::Active if self.tests_of(entry).is_empty() => "No test has this id".to_owned(),
            State::Active => format!(
                "{} · {}",
                sentences::days_left(standing.days_left.unwrap_or_default()),
                sentences::to_recover(entry, standing)
            ),
            State::Recovered => format!("Recovered after {}", count(standing.passes, "pass")),
            State::Expired => "Expired".to_owned(),
            State::Invalid => "Not valid".to_owned(),
        }
    }
}
