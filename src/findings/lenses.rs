//! A line of summary above a test that has a finding, and above an entry.

use super::page::for_a_page;
use super::{Finding, Snapshot, sentences};
use crate::history::TestId;
use crate::model::words::count;
use crate::model::{Code, Range};
use crate::register::{Entry, Standing, State};

/// Its title has no text from a report or the register.
pub struct Lens {
    pub range: Range,
    pub title: String,
    /// Those whose full evidence it leads to.
    pub tests: Vec<TestId>,
}

impl Snapshot {
    pub fn lenses(&self, path: &str) -> Vec<Lens> {
        if let Some(register) = self.register_at(path) {
            let lens = |(entry, progress): (&Entry, &str)| Lens {
                range: entry.test_id.range,
                title: progress.to_owned(),
                tests: for_a_page(self.subject_of(entry)),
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
            is_located.then_some(Lens { range: finding.location.range, title, tests })
        };
        self.findings_in(path).iter().filter_map(|finding| lens(finding)).collect()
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
