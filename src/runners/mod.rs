//! All that is known about particular runners. Each has one module here, which implements [`Runner`].
//!
//! A quirk is handled only where a real report, or the runner's source or documentation, shows it.

mod advice;
mod command;
mod interpret;
pub mod launch;
mod name;
mod project;
mod python_project;
mod repeats;
mod runner_test_id;

mod cargo;
mod dotnet;
mod flank;
mod ginkgo;
mod go;
mod googletest;
mod gradle;
mod jest;
mod minitest;
mod mocha;
mod nextest;
mod node;
mod phpunit;
mod playwright;
mod pytest;
mod rspec;
mod surefire;
mod testng;
mod unittest;
mod vitest;

#[cfg(test)]
mod report_tests;
#[cfg(test)]
mod tests;

use std::io::Read;
use std::sync::Arc;

pub use advice::{Advice, Reporting, RetryReporting, advise};
pub use command::{TestCommand, launchers};
pub use name::{Name, is_path, mask_generated};
pub use project::{Setup, Step};
pub use runner_test_id::RunnerTestId;

use crate::model::{FilePath, Key};
use crate::report::{self, Execution, Group, KnownTags, Refusal, Report, Written, WrittenCase};
use launch::Launcher;
use project::ProjectFolder;

/// To add a runner, write its file and list it here. Where several recognise a suite or a key, the
/// first one wins, so those with the surest signs come first.
const RUNNERS: &[&dyn Runner] = &[
    &flank::Flank,
    &pytest::Pytest,
    &ginkgo::Ginkgo,
    &playwright::Playwright,
    &mocha::Mocha,
    &node::NodeTest,
    &vitest::Vitest,
    &jest::Jest,
    &rspec::Rspec,
    &minitest::Minitest,
    &phpunit::Phpunit,
    &surefire::Surefire,
    &gradle::Gradle,
    &testng::Testng,
    &unittest::Unittest,
    &nextest::Nextest,
    &cargo::Cargo,
    &go::Go,
    &dotnet::Dotnet,
    &googletest::GoogleTest,
];

/// Only `id` is required. The other methods do what is right for a runner without that quirk.
///
/// The history keeps keys, but not always who wrote them. So the methods that take a key are asked of
/// every runner, and each answers only for a key that has its own shape.
pub trait Runner: Sync {
    /// It is stored with each run, and a report may give it as its tool, so it must never change.
    fn id(&self) -> &'static str;

    /// Looks for this runner in a folder's project files. If it is there, gives how it is set up and
    /// what `doctor` advises.
    fn detect(&self, _: &ProjectFolder) -> Option<Setup> {
        None
    }

    /// How `flakesight run` starts it, if it can.
    fn launcher(&self) -> Option<&dyn Launcher> {
        None
    }

    /// Where it writes reports unless it is told otherwise, from a package's root.
    fn own_folders(&self) -> &[&str] {
        &[]
    }

    /// Whether it wrote this suite of a JUnit report.
    fn wrote(&self, _: &WrittenSuite) -> bool {
        false
    }

    /// Corrects a report of which it wrote any suite, before the cases become executions.
    fn normalise(&self, _: &mut Written) {}

    /// What it means when this runner writes the same key twice in a report.
    fn repeats<'a>(&self, _: &'a Written) -> Repeats<'a> {
        Repeats::Unknown
    }

    /// Adjusts this runner's executions once they have been made from the cases, mostly by setting
    /// their notes.
    fn finish(&self, _: &mut [&mut Execution]) {}

    /// Whether it may exit with `code` when that number of tests have failed.
    fn explains_exit(&self, _code: i64, _failures: usize) -> bool {
        true
    }

    /// The names of the tests around this one, each of which fails when it does.
    fn parents<'a>(&self, _name: &'a str) -> Vec<&'a str> {
        Vec::new()
    }

    /// Whether a failed parent shows no failure of its own.
    fn has_failed_silently(&self, _: &Execution) -> bool {
        false
    }

    /// Removes from a key what this runner adds only on some machines or with some flags, such as a
    /// worker's number. It gives `None` if there is nothing to remove. Keys that are equal afterwards
    /// are one test, and match the same register entry.
    fn normalised_key(&self, _: &Key) -> Option<Key> {
        None
    }

    /// Splits a name into the groups that this runner has put before the title, and the title itself.
    /// `name` has no parameters.
    fn split_title<'a>(&self, _: &'a Key, _name: &'a str) -> Option<(&'a str, &'a str)> {
        None
    }

    /// For a key without a path, gives the part that comes closest to naming a file, such as a module,
    /// and the rest of the classname.
    fn split_class<'a>(&self, _: &'a Key, _groups: &'a str) -> Option<(&'a str, &'a str)> {
        None
    }

    /// Recognises a key that this runner writes only on a failure, as for a hook. The result says which
    /// tests show, by having run, that it passed.
    fn as_pseudo_test<'a>(&self, _: &'a Key) -> Option<PseudoTest<'a>> {
        None
    }
}

/// A suite of a report, with the cases directly inside it.
pub struct WrittenSuite<'a> {
    pub written: &'a Written,
    pub group: &'a Group,
    pub root: &'a Group,
    pub cases: Vec<&'a WrittenCase>,
}

pub enum Repeats<'a> {
    /// Titles are free text, so the cases are different tests.
    DifferentTests,
    /// Names are unique. Given the indexes of two cases with the same key, the function says how the
    /// later one relates to the earlier.
    SameTest(Box<dyn Fn(usize, usize) -> Repeat + 'a>),
    /// The runner does not say, so the meaning is guessed from the order of passes and failures.
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Repeat {
    Retry,
    /// It looks like a retry, but may be another test's pass.
    AssumedRetry,
    /// A retry that shows the case before it to have failed, though that looks like a pass.
    RetryOfBareFailure,
    /// The teardown of the attempt before it, which the runner has written as a case of its own.
    Teardown,
    /// The test was run again regardless of its result, so each result counts.
    RunAgain,
}

/// A key that is no test of its own, but stands for a failure around some tests.
pub struct PseudoTest<'a> {
    /// The suite of all those tests, if they have one in common.
    pub suite: Option<&'a str>,
    pub covers: Box<dyn Fn(&Key) -> bool + 'a>,
    /// Whether it says that a file did not load. That is usually no flakiness: one edit breaks the
    /// file, and another fixes it.
    pub is_load_error: bool,
}

impl WrittenSuite<'_> {
    /// Whether the suite has cases, and `holds` is true for all their keys.
    fn all(&self, holds: impl Fn(&Key) -> bool) -> bool {
        !self.cases.is_empty() && self.cases.iter().all(|case| holds(&case.key))
    }

    /// Whether it is named after a JavaScript or TypeScript file, as all its classnames are.
    fn is_one_script(&self) -> bool {
        name::is_script(&self.group.name) && self.all(|key| *key.classname == self.group.name)
    }
}

impl<'a> PseudoTest<'a> {
    fn hook(suite: Option<&'a str>, covers: impl Fn(&Key) -> bool + 'a) -> Self {
        Self { suite, covers: Box::new(covers), is_load_error: false }
    }

    fn load_error(suite: Option<&'a str>, covers: impl Fn(&Key) -> bool + 'a) -> Self {
        Self { is_load_error: true, ..Self::hook(suite, covers) }
    }
}

/// Reads one report after another, and is much quicker with those that have the same tests.
#[derive(Default)]
pub struct Reader(KnownTags);

impl Reader {
    pub fn read(&mut self, bytes: impl Read, max_bytes: u64) -> Result<Report, Refusal> {
        self.read_named(bytes, max_bytes, false)
    }

    /// Like [`Self::read`]. `is_json` says that the file is named as JSON. Most such files are not
    /// reports, so only their start is read unless it looks like one.
    pub fn read_named(
        &mut self,
        bytes: impl Read,
        max_bytes: u64,
        is_json: bool,
    ) -> Result<Report, Refusal> {
        report::read_written(bytes, max_bytes, is_json, &mut self.0).map(interpret::interpret)
    }
}

/// Reads a single report. A [`Reader`] is quicker for several.
pub fn read(bytes: impl Read, max_bytes: u64) -> Result<Report, Refusal> {
    Reader::default().read(bytes, max_bytes)
}

/// The runner with that id, or else one that has no quirks.
pub fn with_id(id: Option<&str>) -> &'static dyn Runner {
    struct AnyOther;
    impl Runner for AnyOther {
        fn id(&self) -> &'static str {
            ""
        }
    }
    RUNNERS.iter().copied().find(|runner| Some(runner.id()) == id).unwrap_or(&AnyOther)
}

/// Finds the runners that a workspace has set up. `paths` are its files, sorted. `read` can also read
/// files that are not among them.
pub fn detect(paths: &[FilePath], read: &dyn Fn(&str) -> Option<String>) -> Vec<Setup> {
    let mut setups: Vec<Setup> = Vec::new();
    for folder in project::folders(paths, read) {
        let detect = |runner: &&dyn Runner| {
            let setup = runner.detect(&folder)?;
            let command = runner.launcher().map(|it| it.usual_command(&folder));
            Some(Setup { command, runner_id: runner.id(), ..setup })
        };
        for setup in RUNNERS.iter().filter_map(detect) {
            let covers = |above: &Setup| {
                above.covers_subfolders
                    && above.name == setup.name
                    && folder.path.starts_with(&above.folder)
            };
            if !setups.iter().any(covers) {
                setups.push(setup);
            }
        }
    }
    setups
}

/// Whether `path`, from a package's root, is where a runner writes by default.
pub fn is_runners_own_place(path: &str) -> bool {
    RUNNERS.iter().flat_map(|runner| runner.own_folders()).any(|folder| path.starts_with(folder))
}

/// Whether the file's name begins with `TEST-`. That is Ant's name for a report on one class, which
/// Maven, Gradle and unittest use too.
pub fn is_report_of_one_class(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| name.starts_with("TEST-"))
}

/// See [`Runner::normalised_key`].
pub fn normalised_key(key: &Key) -> Option<Key> {
    RUNNERS.iter().find_map(|runner| runner.normalised_key(key))
}

/// The suite and test id by which a key matches an entry.
pub fn plain_pair(key: &Key) -> (Arc<str>, String) {
    let plain = normalised_key(key);
    let key = plain.as_ref().unwrap_or(key);
    (key.suite.clone(), key.test_id())
}

/// The suite and test id by which a key matches an entry for its whole family, if it has parameters. A
/// value in a title that is new in each run, such as a UUID, is a parameter too.
pub fn family_pair(key: &Key) -> Option<(Arc<str>, String)> {
    let plain = normalised_key(key);
    let key = plain.as_ref().unwrap_or(key);
    let id = Name::of(key, None).family(key).unwrap_or_else(|| key.test_id());
    let id = mask_generated(&id).into_owned();
    (id != key.test_id()).then(|| (key.suite.clone(), id))
}

/// As [`plain_pair`] for an entry, which has only a suite and a test id.
pub fn plain_pair_of_entry((suite, test_id): (&str, &str)) -> (Arc<str>, String) {
    let (classname, name) = test_id.split_once("::").unwrap_or(("", test_id));
    let key = Key { suite: suite.into(), classname: classname.into(), name: name.into() };
    normalised_key(&key)
        .map_or((key.suite, test_id.to_owned()), |it| (it.suite.clone(), it.test_id()))
}

/// See [`Runner::as_pseudo_test`].
pub fn as_pseudo_test(key: &Key) -> Option<PseudoTest<'_>> {
    RUNNERS.iter().find_map(|runner| runner.as_pseudo_test(key))
}
