//! How to start a runner, and how to learn what it did. Nothing here starts a process.
//!
//! A runner's [`Launcher`] answers a [`Request`] with a [`Launch`]: the arguments, variables and files
//! to start it with. Once the process has ended, the launch's [`Listener`] gives the [`Results`].

mod events;
mod experimenter;
mod results;
mod written_reports;

use serde::Serialize;

pub use events::{EVENTS_FILE, EventListener};
pub use experimenter::{
    Abilities, ExperimentMode, Experimenter, OrderChoice, SandboxPerFile, escaped_for_javascript,
};
pub use results::{Results, ResultsPart, Titles};
pub use written_reports::{ReportListener, results_of_reports};

use super::Runner;
use super::project::ProjectFolder;
use crate::model::Key;
use crate::model::json::parse_leniently;
use crate::report::{Execution, Report};

pub trait Launcher: Runner {
    /// What `--runner` calls it.
    fn name(&self) -> &'static str {
        self.id()
    }

    /// If `words` begin with a command for this runner, gives the number of words before the runner's
    /// own arguments. The first word is the program's name without its folder, version or extension.
    fn recognise(&self, words: &[&str]) -> Option<usize>;

    /// How people start it in a folder that has it set up, for `doctor` to suggest.
    fn usual_command(&self, folder: &ProjectFolder) -> String;

    fn can_shuffle(&self) -> bool {
        false
    }

    /// Names the batch that a test belongs to. One process can be asked only for tests of the same
    /// batch.
    fn batch_of(&self, _: &SelectedTest) -> String {
        String::new()
    }

    fn launch(&self, request: &Request) -> Launch;

    /// How `investigate` experiments with it, if it can.
    fn experimenter(&self) -> Option<&dyn Experimenter> {
        None
    }
}

/// A reporter that waits for a further request makes this file in the scratch folder first.
pub const WAITING_FILE: &str = "waiting";

pub const PLAN_FILE: &str = "plan.json";

/// What one process of a runner is to do.
pub struct Request<'a> {
    /// What the user typed after the runner's name.
    pub arguments: &'a [String],
    /// The words that come before those, such as the text of a package's script. They cannot be changed.
    pub earlier_words: &'a [String],
    /// Only these tests are wanted. A runner that cannot be so exact may run others too.
    pub only: Option<&'a [SelectedTest]>,
    pub experiment: Option<ExperimentMode<'a>>,
    /// Whether the process may stay for further experiments, which saves the time that it takes to start.
    /// It gets a byte on its standard input for each new plan, and ends when that is closed.
    pub may_wait: bool,
    /// The seed with which to shuffle the tests, if they are to be shuffled.
    pub seed: Option<u32>,
    /// Whether the tests must really run, even if the runner has their results in a cache.
    pub bypasses_cache: bool,
    /// Whether to go on after a failure, whatever the arguments say. Only pytest heeds it.
    pub runs_to_the_end: bool,
    pub has_colours: bool,
    /// The folder in which the runner starts.
    pub folder: &'a str,
    /// An empty folder outside the project, which is removed after the process.
    pub scratch: &'a str,
    /// Gives one of the user's environment variables.
    pub variable: &'a dyn Fn(&str) -> Option<String>,
    /// Gives a file of the project, by its path from the folder in which the runner starts.
    pub read: &'a dyn Fn(&str) -> Option<String>,
}

/// A test that has run, and is to be run again.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SelectedTest {
    /// As [`ResultsPart::ids`] gave it.
    pub id: String,
    pub key: Key,
    /// Whether it may have failed by itself, and not only through its subtests.
    pub has_own_failure: bool,
}

impl SelectedTest {
    pub fn of(id: &str, execution: &Execution) -> Self {
        let has_own_failure = !super::with_id(execution.runner).has_failed_silently(execution);
        Self { id: id.into(), key: (*execution.key).clone(), has_own_failure }
    }

    /// The file and the titles in an id that a reporter for Node.js has made.
    pub fn file_and_titles(&self) -> (String, Vec<String>) {
        let parts = parse_leniently::<(String, Vec<String>, String)>(self.id.as_bytes());
        parts.map(|(file, titles, _)| (file, titles)).unwrap_or_default()
    }
}

pub struct Launch {
    /// The runner's arguments, which replace those of the request.
    pub arguments: Vec<String>,
    pub variables: Vec<(&'static str, String)>,
    /// The name and text of each file to write to the scratch folder.
    pub files: Vec<(&'static str, String)>,
    pub capture: Capture,
    /// Set if the listener needs the reports that the process writes. It lists any report files that
    /// lie outside the usual places.
    pub reports: Option<Vec<String>>,
    /// The exit codes that mean only that a test has failed.
    pub failure_codes: &'static [i32],
    pub listener: Box<dyn Listener>,
}

/// Which of the runner's output passes through the listener. The rest goes straight to the terminal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Capture {
    Nothing,
    Stdout,
    /// Both streams go through one pipe, which keeps their lines in order.
    StdoutAndStderr,
}

pub trait Listener: Send {
    /// Takes a line of captured output, with its line end, and adds what the user is to see of it.
    fn on_line(&mut self, line: &[u8], shown: &mut ShownOutput) {
        shown.stdout.extend_from_slice(line);
    }

    /// The runner has been told to stop. A failure from now on is most likely caused by that.
    fn interrupt(&mut self) {}

    fn finish(&mut self, process_output: ProcessOutput) -> Results;
}

#[derive(Default)]
pub struct ShownOutput {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// What a process has left behind.
pub struct ProcessOutput<'a> {
    /// Gives a file in the scratch folder, or nothing if it is not there.
    pub read: &'a dyn Fn(&str) -> Vec<u8>,
    /// How long the file of events was when the runner was told to stop, if it was.
    pub interrupted_at: Option<usize>,
    /// The reports that it wrote, in the workspace or in the scratch folder, if the launch needs them.
    pub reports: Vec<ReportOnDisk>,
    /// Runs a program of the project's with some arguments, and gives what it printed.
    pub run_program: &'a dyn Fn(&str, &[&str]) -> Option<String>,
}

pub struct ReportOnDisk {
    /// Its path from the workspace's root, or `None` for a report in the scratch folder.
    pub path: Option<String>,
    pub report: Report,
    /// Whether it was written after the runner was told to stop.
    pub is_late: bool,
}

/// What a reporter of ours is told, in the file `plan.json` beside it.
#[derive(Serialize)]
struct ReporterPlan<'a> {
    events: String,
    /// The ids of the tests to run.
    only: Option<Vec<&'a str>>,
    #[serde(rename = "runsToTheEnd")]
    runs_to_the_end: bool,
    seed: Option<u32>,
    experiment: Option<ExperimentMode<'a>>,
    /// The path of the [`WAITING_FILE`], if the process may wait.
    waiting: Option<String>,
    /// What the variables that we set were before. The reporter puts them back, so that a runner which
    /// a test starts knows nothing of us.
    variables: Vec<(&'static str, Option<String>)>,
}

impl Request<'_> {
    pub fn path_of(&self, scratch_file: &str) -> String {
        format!("{}{}{scratch_file}", self.scratch, std::path::MAIN_SEPARATOR)
    }

    /// Whether only some of the tests may run. If so, the runner must not check or report its coverage.
    pub fn is_partial(&self) -> bool {
        self.only.is_some() || self.experiment.is_some()
    }

    fn all_words(&self) -> impl Iterator<Item = &str> {
        self.earlier_words.iter().chain(self.arguments).map(String::as_str)
    }

    /// Whether the command has one of these words, alone or before a `=`.
    pub fn has(&self, flags: &[&str]) -> bool {
        self.all_words().any(|word| flags.contains(&word.split('=').next().unwrap_or(word)))
    }

    pub fn value_of(&self, flags: &[&str]) -> Option<&str> {
        flag_value(&Vec::from_iter(self.all_words()), flags)
    }

    /// Gives the variable `name` with `addition` appended to the user's value, and `separator` between
    /// the two.
    pub fn extended(
        &self,
        name: &'static str,
        separator: &str,
        addition: &str,
    ) -> (&'static str, String) {
        let earlier = (self.variable)(name).filter(|value| !value.is_empty());
        (name, earlier.map(|value| value + separator).unwrap_or_default() + addition)
    }
}

impl Launch {
    /// Starts the runner as the user would have.
    pub fn new(request: &Request, listener: impl Listener + 'static) -> Self {
        Self {
            arguments: request.arguments.to_vec(),
            variables: Vec::new(),
            files: Vec::new(),
            capture: Capture::Nothing,
            reports: None,
            failure_codes: &[],
            listener: Box::new(listener),
        }
    }

    /// Starts the runner with one of our reporters for Node.js, given as its file's name and text.
    pub fn with_node_reporter(
        request: &Request,
        runner: &'static str,
        reporter: (&'static str, &str),
    ) -> Self {
        let files = [
            ("events.cjs", include_str!("events.cjs")),
            ("order.cjs", include_str!("order.cjs")),
            reporter,
        ];
        let launch = Self::new(request, EventListener { runner, titles: Titles::Free });
        Self { files: files.map(|(name, text)| (name, text.to_owned())).into(), ..launch }
    }

    /// Adds flags after the user's, but before a `--`.
    pub fn add_flags(&mut self, flags: impl IntoIterator<Item = impl Into<String>>) {
        let end = self.arguments.iter().position(|word| word == "--");
        let end = end.unwrap_or(self.arguments.len());
        self.arguments.splice(end..end, flags.into_iter().map(Into::into));
    }

    /// Removes the user's own use of flags that take one value.
    pub fn remove_flags(&mut self, flags: &[&str]) {
        self.arguments = without_flags(&self.arguments, flags);
    }

    /// Adds the plan for a reporter of ours. All variables must have been set by now.
    pub fn with_plan(mut self, request: &Request) -> Self {
        let earlier = |&(name, _): &(&'static str, String)| (name, (request.variable)(name));
        let plan = ReporterPlan {
            events: request.path_of(EVENTS_FILE),
            only: request.only.map(|tests| tests.iter().map(|test| &*test.id).collect()),
            seed: request.seed,
            runs_to_the_end: request.runs_to_the_end,
            experiment: request.experiment,
            waiting: request.may_wait.then(|| request.path_of(WAITING_FILE)),
            variables: self.variables.iter().map(earlier).collect(),
        };
        self.files
            .push((PLAN_FILE, serde_json::to_string(&plan).expect("it has only text as keys")));
        self
    }
}

/// The value of the last such flag, from `--flag=value` or `--flag value`.
pub fn flag_value<'a>(words: &[&'a str], flags: &[&str]) -> Option<&'a str> {
    words.iter().enumerate().rev().find_map(|(at, word)| match word.split_once('=') {
        Some((flag, value)) => flags.contains(&flag).then_some(value),
        None => words.get(at + 1).copied().filter(|_| flags.contains(word)),
    })
}

/// `arguments` without the given flags and their values. Each of `flags` must take one value.
pub fn without_flags(arguments: &[String], flags: &[&str]) -> Vec<String> {
    let mut is_value = false;
    let is_kept = |word: &&String| {
        let was_value = std::mem::replace(&mut is_value, flags.contains(&word.as_str()));
        !was_value && !flags.contains(&word.split('=').next().unwrap_or(word))
    };
    arguments.iter().filter(is_kept).cloned().collect()
}

/// A pattern for JavaScript and PHP that matches `text` and nothing else. It has only letters, digits
/// and escapes, so no shell on the way can change it.
pub fn literal_pattern(text: &str) -> String {
    let escape = |character: char| match character {
        _ if character.is_ascii_alphanumeric() || !character.is_ascii() => character.to_string(),
        _ => format!("\\x{:02x}", character as u8),
    };
    text.chars().map(escape).collect()
}
