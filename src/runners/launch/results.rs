//! What a runner's process did, and how the results of a retry join those of the first try.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::SelectedTest;
use crate::model::Position;
use crate::report::{Execution, Failure, Outcome, Report, SuiteError};
use crate::runners;

#[derive(Default)]
pub struct Results {
    pub parts: Vec<ResultsPart>,
    /// The names of the tests that had begun and not ended when the process did.
    pub running: Vec<String>,
    /// Why some tests did not run, if the runner left them out on purpose, as after `--bail`.
    pub stopped: Option<String>,
    /// Whether the runner never came to its end, as after a crash or a build error.
    pub is_cut_off: bool,
}

/// One report of a run. Most runners have a single one, and those on the JVM one for each class.
#[derive(Clone, Default)]
pub struct ResultsPart {
    /// The file that it was read from, from the workspace's root.
    pub path: Option<String>,
    /// The folder that its keys start from, if its runner has said.
    pub folder: Option<String>,
    pub report: Report,
    /// For each execution, what its launcher needs to select it again. It is the same in every process.
    /// Tests that cannot be selected apart, such as two with one title, have the same id.
    pub ids: Vec<String>,
}

/// Whether a runner lets two tests have the same id. That decides what it means when an id comes twice
/// in one run, other than in a retry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Titles {
    /// Titles are free text, so these are two tests with the same title.
    Free,
    /// Ids are unique, so one test was run twice.
    Unique,
}

impl ResultsPart {
    /// Makes each test's id from its key, for a runner that selects tests by their keys.
    pub fn by_key(path: Option<String>, report: Report) -> Self {
        let folder = path.as_deref().and_then(|path| path.rsplit_once('/')).map_or("", |it| it.0);
        let id = |one: &Execution| {
            let key = runners::normalised_key(&one.key).unwrap_or_else(|| (*one.key).clone());
            [folder, &key.suite, &key.classname, &key.name].join("\0")
        };
        Self { ids: report.executions.iter().map(id).collect(), path, folder: None, report }
    }

    /// Marks each test that shares its key and variant with a different test.
    pub fn with_duplicate_names_marked(mut self, titles: Titles) -> Self {
        let mut ids_by_key: HashMap<_, Vec<&str>> = HashMap::default();
        for (id, one) in self.ids.iter().zip(&self.report.executions) {
            ids_by_key.entry((one.digest, one.variant.clone())).or_default().push(id);
        }
        for one in &mut self.report.executions {
            let ids = &ids_by_key[&(one.digest, one.variant.clone())];
            one.has_duplicate_name = match titles {
                Titles::Free => ids.len() > 1,
                Titles::Unique => ids.iter().any(|id| *id != ids[0]),
            };
        }
        self
    }

    pub fn is_empty(&self) -> bool {
        self.ids.is_empty() && self.report.suite_errors.is_empty()
    }
}

impl Results {
    pub fn of(part: ResultsPart) -> Self {
        Self { parts: vec![part], ..Self::default() }
    }

    pub fn executions(&self) -> impl Iterator<Item = (&str, &Execution)> {
        let ids = self.parts.iter().flat_map(|part| &part.ids).map(String::as_str);
        ids.zip(self.parts.iter().flat_map(|part| &part.report.executions))
    }

    pub fn executions_mut(&mut self) -> impl Iterator<Item = (&str, &mut Execution)> {
        self.parts.iter_mut().flat_map(|ResultsPart { ids, report, .. }| {
            ids.iter().map(String::as_str).zip(&mut report.executions)
        })
    }

    /// The tests that have a wanted execution, sorted and without duplicates.
    pub fn select(&self, mut is_wanted: impl FnMut(&Execution) -> bool) -> Vec<SelectedTest> {
        let wanted = self.executions().filter(|(_, one)| is_wanted(one));
        let tests = wanted.map(|(id, one)| SelectedTest::of(id, one));
        Vec::from_iter(BTreeSet::from_iter(tests))
    }

    pub fn failed_tests(&self) -> Vec<SelectedTest> {
        self.select(|one| one.attempts.outcome() == Outcome::Failed)
    }

    /// Whether something went wrong that belongs to no test, or some tests did not run.
    pub fn is_incomplete(&self) -> bool {
        let has_errors = self.parts.iter().any(|part| !part.report.suite_errors.is_empty());
        let is_no_test = |one: &Execution| one.notes.is_load_error || one.notes.has_ended_the_run;
        self.is_cut_off
            || self.stopped.is_some()
            || has_errors
            || self.executions().any(|(_, one)| is_no_test(one))
    }

    /// Adds an error that belongs to no test. `place` is a file or a package, or empty.
    pub fn add_error(&mut self, place: &str, failure: Arc<Failure>) {
        if self.parts.is_empty() {
            self.parts.push(ResultsPart::default());
        }
        let error = SuiteError { suite: place.into(), at: Position::default(), failure };
        self.parts[0].report.suite_errors.push(error);
    }

    pub fn retain(&mut self, mut is_kept: impl FnMut(&str, &Execution) -> bool) {
        for ResultsPart { ids, report, .. } in &mut self.parts {
            let all = ids.drain(..).zip(report.executions.drain(..));
            (*ids, report.executions) = all.filter(|(id, one)| is_kept(id, one)).unzip();
        }
    }

    /// Leaves out the tests that a runner has run, or reported as skipped, beside those that were asked for.
    pub fn keep_only(&mut self, tests: &[SelectedTest]) {
        let wanted: HashSet<&str> = tests.iter().map(|test| &*test.id).collect();
        self.retain(|id, one| one.notes.is_load_error || wanted.contains(id));
    }

    /// Adds the results of another process, which ran other tests.
    pub fn append(&mut self, other: Self) {
        self.parts.extend(other.parts);
        self.running.extend(other.running);
        self.stopped = self.stopped.take().or(other.stopped);
        self.is_cut_off |= other.is_cut_off;
    }

    /// Adds the attempts of a retry to the tests that have failed. It gives those that the retry did not
    /// run, which stay failed. An error in the retry that belongs to no test is kept too.
    pub fn add_retry(&mut self, retry: &Self) -> Vec<SelectedTest> {
        let has_run = |one: &Execution| one.attempts.outcome() != Outcome::Skipped;
        let mut expected: HashMap<String, usize> = HashMap::default();
        for (id, _) in self.executions().filter(|(_, one)| has_run(one)) {
            *expected.entry(id.to_owned()).or_default() += 1;
        }
        let mut again: HashMap<&str, Vec<&Execution>> = HashMap::default();
        for (id, one) in retry.executions().filter(|(_, one)| has_run(one)) {
            again.entry(id).or_default().push(one);
        }

        let mut left_out = Vec::new();
        let failed = self.executions_mut();
        for (id, one) in failed.filter(|(_, one)| one.attempts.outcome() == Outcome::Failed) {
            // Tests that share an id cannot be told apart, so the retry must have run all of them, and
            // its worst result counts.
            let all = again.get(id).filter(|all| all.len() >= expected[id]);
            match all.and_then(|all| all.iter().max_by_key(|it| it.attempts.outcome())) {
                Some(worst) => one.attempts.append(worst.attempts.clone()),
                None => left_out.push(SelectedTest::of(id, one)),
            }
        }
        self.keep_parents_failed();
        for error in retry.parts.iter().flat_map(|part| &part.report.suite_errors) {
            self.add_error(&error.suite, error.failure.clone());
        }
        for (_, one) in retry.executions().filter(|(_, one)| one.notes.is_load_error) {
            one.attempts.failures().for_each(|it| self.add_error(&one.key.suite, it.clone()));
        }
        left_out
    }

    /// A test that passes because a retry has left out its failed subtest has not recovered.
    fn keep_parents_failed(&mut self) {
        for report in self.parts.iter_mut().map(|part| &mut part.report) {
            report.executions.iter_mut().for_each(|one| one.attempts.set_incomplete_retry(false));
            let failed =
                report.executions.iter().filter(|it| it.attempts.outcome() == Outcome::Failed);
            let parents = |one: &Execution| {
                let names = runners::with_id(one.runner).parents(&one.key.name).into_iter();
                Vec::from_iter(names.map(|name| (one.key.suite.clone(), Box::<str>::from(name))))
            };
            let parents: HashSet<_> = failed.flat_map(parents).collect();
            for one in report.executions.iter_mut().filter(|it| it.attempts.outcome().has_failure())
            {
                let name = (one.key.suite.clone(), one.key.name.clone());
                one.attempts.set_incomplete_retry(parents.contains(&name));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Key, Status};
    use crate::report::{Attempt, Attempts};

    /// Makes results from words such as `a:f`, which are a test's name and the first letter of its
    /// status.
    fn results(tests: &str) -> Results {
        let execution = |word: &str| {
            let (name, letter) = word.split_once(':').unwrap();
            let status = [Status::Pass, Status::Fail, Status::Skip]["pfs".find(letter).unwrap()];
            let attempts = Attempts::one(Attempt::bare(status));
            Execution {
                attempts,
                runner: Some("go"),
                ..Execution::restored(Key::new("s", "", name))
            }
        };
        let executions = tests.split_whitespace().map(execution).collect();
        Results::of(ResultsPart::by_key(None, Report { executions, ..Report::default() }))
    }

    #[track_caller]
    fn check(first: &str, retry: &str, still_failed: &[&str], left_out: &[&str]) {
        let names =
            |tests: Vec<SelectedTest>| Vec::from_iter(tests.into_iter().map(|it| it.key.name));
        let mut all = results(first);
        assert_eq!(names(all.add_retry(&results(retry))).join(" "), left_out.join(" "));
        assert_eq!(names(all.failed_tests()).join(" "), still_failed.join(" "));
    }

    #[test]
    fn a_retry_counts_only_for_the_test_that_it_ran() {
        check("a:f b:f c:p", "a:p b:f c:f", &["b"], &[]);
        check("a:f", "", &["a"], &["a"]);
        check("a:f", "a:s", &["a"], &["a"]);
        check("a:f", "A:p", &["a"], &["a"]);
    }

    #[test]
    fn tests_with_one_name_pass_a_retry_only_together() {
        check("a:f a:p", "a:p a:p", &[], &[]);
        check("a:f a:p", "a:p a:f", &["a"], &[]);
        check("a:f a:p", "a:p", &["a"], &["a"]);
    }

    #[test]
    fn a_repeated_id_is_a_duplicate_name_only_if_titles_are_free() {
        let marks = |titles| {
            let part = results("a:p b:p a:f").parts.remove(0).with_duplicate_names_marked(titles);
            Vec::from_iter(part.report.executions.iter().map(|one| one.has_duplicate_name))
        };
        assert_eq!(marks(Titles::Free), [true, false, true]);
        assert_eq!(marks(Titles::Unique), [false; 3]);
    }

    #[test]
    fn a_parent_recovers_only_with_its_subtests() {
        check("T/a:f T:f", "T/a:p T:p", &[], &[]);
        check("T/a:f T:f", "T:p", &["T", "T/a"], &["T/a"]);
    }
}
