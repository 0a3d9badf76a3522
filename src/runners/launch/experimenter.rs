//! What a runner must do beyond `run`, so that `investigate` and `verify` can experiment with it.

use serde::Serialize;

use super::{Request, SelectedTest};

pub trait Experimenter {
    fn abilities(&self) -> Abilities;

    /// Names the process or sandbox that the test runs in. Tests with the same name here share their
    /// memory.
    fn process_of(&self, _: &SelectedTest) -> String {
        String::new()
    }

    /// The group, usually a file, that must be loaded to run the test. It is `None` unless that group
    /// can also be loaded without running the test.
    fn group_of(&self, _: &SelectedTest) -> Option<String> {
        None
    }

    /// The id by which a user would name the test to this runner. `path` is the test's file from the
    /// workspace's root, or empty if that is not known.
    fn runner_id(&self, test: &SelectedTest, _path: &str) -> String {
        format!("{} {}", test.key.suite, test.key.name)
    }

    /// The arguments with which a person would run the request's tests, with no reporter of ours.
    /// They are tried before they are shown, so they need be right only for the usual set-up.
    fn own_arguments(&self, request: &Request) -> Vec<String>;
}

#[derive(Clone, Copy, Default)]
pub struct Abilities {
    pub order: OrderChoice,
    /// Whether it can name its tests without running them.
    pub lists: bool,
    /// Whether its reporter can wait for further experiments, and start each of them afresh.
    pub waits: bool,
    /// Whether one process can run a test twice.
    pub repeats: bool,
    /// Whether it runs tests at the same time on threads, unless it is told not to.
    pub has_threads: bool,
    /// The variable that sets the order of its language's sets and maps.
    pub hash_seed: Option<&'static str>,
}

/// How far a runner lets the order of its tests be chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OrderChoice {
    #[default]
    Free,
    /// The runner can only use its usual order, or shuffle with a seed.
    BySeed,
    Fixed,
}

/// What a process is to do in an experiment. It never writes the project's reports, since they would
/// count as ordinary runs.
#[derive(Clone, Copy, Serialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum ExperimentMode<'a> {
    /// Runs nothing, and reports each test as skipped. A runner that must load each file to find its
    /// tests may load only the files whose paths end in one of `files`.
    List { files: &'a [String] },
    /// Runs the request's tests in their order, one at a time, and does not stop at a failure.
    /// Of `all_groups` it loads only `groups`, which include those of the tests. Only the failure of the
    /// `watched` test is read in full.
    InOrder {
        groups: &'a [String],
        all_groups: &'a [String],
        is_parallel: bool,
        watched: Option<&'a str>,
    },
    /// Runs what its arguments say. If they make the order random, the reporter sends a `stop` event,
    /// because such a run cannot reproduce an order.
    AsTyped,
}

impl Abilities {
    /// The abilities of a runner that has a reporter of ours inside it.
    pub const WITH_REPORTER: Self = Self {
        order: OrderChoice::Free,
        lists: true,
        waits: false,
        repeats: true,
        has_threads: false,
        hash_seed: None,
    };
}

/// The experimenter of Jest and Vitest, which run each test file in a sandbox of its own.
pub struct SandboxPerFile {
    /// Does the work of [`Experimenter::own_arguments`]. All tests of a request are in one file, and
    /// the second argument is its path from the folder in which the runner starts.
    pub arguments_for_file: fn(&Request, &str) -> Vec<String>,
}

impl Experimenter for SandboxPerFile {
    fn abilities(&self) -> Abilities {
        Abilities { waits: true, ..Abilities::WITH_REPORTER }
    }

    fn process_of(&self, test: &SelectedTest) -> String {
        test.file_and_titles().0
    }

    fn runner_id(&self, test: &SelectedTest, path: &str) -> String {
        test.path_and_titles(path)
    }

    fn own_arguments(&self, request: &Request) -> Vec<String> {
        let file = request.tests().first().map(|test| self.process_of(test)).unwrap_or_default();
        (self.arguments_for_file)(request, &request.relative(&file).to_string_lossy())
    }
}

impl SelectedTest {
    /// The readable id of a test from one of our reporters for Node.js, as in
    /// `test/cart.test.js > cart > adds`.
    pub fn path_and_titles(&self, path: &str) -> String {
        format!("{path} > {}", self.file_and_titles().1.join(" > "))
    }
}

impl Request<'_> {
    pub fn tests(&self) -> &[SelectedTest] {
        self.only.unwrap_or_default()
    }

    /// The typed arguments, without those that name test files or folders.
    pub fn arguments_but_paths(&self) -> Vec<String> {
        let Some(ExperimentMode::InOrder { all_groups, .. }) = self.experiment else {
            return self.arguments.to_vec();
        };
        let is_test_path = |word: &String| {
            let path = word.split([':', '[']).next().unwrap_or_default();
            let path = std::path::Path::new(path.trim_start_matches("./"));
            let is_in = |file: &String| self.relative(file).starts_with(path);
            word == "." || (!path.as_os_str().is_empty() && all_groups.iter().any(is_in))
        };
        self.arguments.iter().filter(|word| !is_test_path(word)).cloned().collect()
    }

    /// The path of `file` from the folder in which the runner starts.
    pub fn relative<'a>(&self, file: &'a str) -> &'a std::path::Path {
        let file = std::path::Path::new(file.trim_start_matches("./"));
        file.strip_prefix(self.folder).unwrap_or(file)
    }

    /// A JavaScript regular expression that matches the full name of each requested test, with
    /// `separator` between its titles.
    pub fn title_pattern(&self, separator: &str) -> String {
        let name = |test: &SelectedTest| {
            let titles = test.file_and_titles().1;
            Vec::from_iter(titles.iter().map(|title| escaped_for_javascript(title))).join(separator)
        };
        format!("^({})$", Vec::from_iter(self.tests().iter().map(name)).join("|"))
    }
}

/// Escapes `text` for a JavaScript regular expression. Only special characters are escaped, so that the
/// user can still read it.
pub fn escaped_for_javascript(text: &str) -> String {
    let escape = |it: char| "\\^$.*+?()[]{}|".contains(it).then_some('\\').into_iter().chain([it]);
    text.chars().flat_map(escape).collect()
}
