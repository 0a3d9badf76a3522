//! One start of a runner: all its tests, or some of them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs, io};

use jiff::Timestamp;

use super::process::{ProcessEnd, Signals, Supervisor};
use super::user_reports::ReportsBefore;
use crate::disk::{self, Root};
use crate::model::{Settings, safe};
use crate::runners::TestCommand;
use crate::runners::launch::{
    EVENTS_FILE, Launch, Remains, ReportListener, Request, Results, SelectedTest,
};
use crate::source::MAX_SOURCE_BYTES;

/// Windows' shell takes 8,191 characters. Linux takes 128 KiB in one word, and a package manager makes
/// one word of a whole script.
const LONGEST_COMMAND: usize = if cfg!(windows) { 7_000 } else { 100_000 };

pub struct TestStarter {
    pub command: TestCommand,
    pub root: Root,
    pub settings: Settings,
    pub timeout: Option<Duration>,
    pub has_colours: bool,
    pub signals: Signals,
}

#[derive(Clone, Copy, Default)]
pub struct TrialOptions<'a> {
    pub only: Option<&'a [SelectedTest]>,
    pub seed: Option<u32>,
    pub bypasses_cache: bool,
}

pub struct Trial {
    pub results: Results,
    pub end: ProcessEnd,
    /// Whether the exit code is 0, or says no more than that tests have failed.
    pub is_exit_explained: bool,
}

impl TestStarter {
    /// The folder in which the runner starts.
    pub fn folder(&self) -> PathBuf {
        disk::real_path(&env::current_dir().unwrap_or_default().join(&self.command.folder))
    }

    /// Runs `tests` in as few processes as the runner and the length of a command line allow.
    pub(super) fn run_selected(
        &self,
        tests: &[SelectedTest],
        seed: Option<u32>,
    ) -> Result<Trial, String> {
        let mut batches: BTreeMap<String, Vec<SelectedTest>> = BTreeMap::new();
        for test in tests {
            let batch = self.command.launcher.map(|launcher| launcher.batch_of(test));
            batches.entry(batch.unwrap_or_default()).or_default().push(test.clone());
        }
        let mut waiting: Vec<&[SelectedTest]> = batches.values().rev().map(Vec::as_slice).collect();
        let mut all = Trial {
            results: Results::default(),
            end: ProcessEnd::Exited(0),
            is_exit_explained: true,
        };
        while let Some(batch) = waiting.pop().filter(|_| matches!(all.end, ProcessEnd::Exited(_))) {
            let options = TrialOptions { only: Some(batch), seed, bypasses_cache: true };
            let Launch { arguments, variables, .. } = self.launch(options, "");
            let words = arguments.iter().chain(variables.iter().map(|(_, value)| value));
            if words.map(|word| word.len() + 3).sum::<usize>() > LONGEST_COMMAND && batch.len() > 1
            {
                let (first, second) = batch.split_at(batch.len() / 2);
                waiting.extend([second, first]);
                continue;
            }
            let mut trial = self.run(options)?;
            trial.results.keep_only(batch);
            all.results.append(trial.results);
            if !trial.is_exit_explained {
                (all.end, all.is_exit_explained) = (trial.end, false);
            }
        }
        Ok(all)
    }

    /// The error says why the process could not be started.
    pub(super) fn run(&self, options: TrialOptions) -> Result<Trial, String> {
        let scratch =
            tempfile::Builder::new().prefix("flakesight-").tempdir().map_err(no_scratch)?;
        let folder = disk::real_path(scratch.path());
        let mut launch = self.launch(options, &folder.to_string_lossy());
        for (name, text) in &launch.files {
            fs::write(folder.join(name), text).map_err(no_scratch)?;
        }
        let further =
            |paths: Vec<String>| Vec::from_iter(paths.iter().map(|it| self.folder().join(it)));
        let before =
            launch.reports.map(|it| ReportsBefore::now(&self.root, &self.settings, further(it)));

        let words = self.command.with_arguments(&launch.arguments);
        let mut command = self.command_for(&words[0])?;
        command.args(&words[1..]).envs(launch.variables.iter().map(|(name, value)| (name, value)));
        let mut stopped: Option<(Timestamp, usize)> = None;
        let events_so_far =
            || fs::metadata(folder.join(EVENTS_FILE)).map_or(0, |it| it.len() as usize);
        let supervisor = Supervisor {
            signals: &self.signals,
            timeout: self.timeout,
            mark: &folder.to_string_lossy(),
            on_stop: &mut || _ = stopped.get_or_insert_with(|| (Timestamp::now(), events_so_far())),
        };
        let end = supervisor
            .run(command, launch.capture, &mut *launch.listener)
            .map_err(|error| format!("{} cannot be started: {error}", safe::quoted(&words[0])))?;

        let (reports, refusals) = before
            .map(|it| it.read_new(&folder, stopped.map(|(time, _)| time)))
            .unwrap_or_default();
        let mut results = launch.listener.conclude(Remains {
            read: &|name| fs::read(folder.join(name)).unwrap_or_default(),
            interrupted_at: stopped.map(|(_, length)| length),
            reports,
            ask: &|program, arguments| {
                let mut command = Command::new(program);
                let output = command.args(arguments).stdin(Stdio::null()).output().ok()?;
                Some(disk::decode_text(&output.stdout))
            },
        });
        refusals.into_iter().for_each(|(path, failure)| results.add_error(&path, failure));
        self.shorten_paths(&mut results);
        let is_exit_explained = match end {
            ProcessEnd::Exited(0) => true,
            ProcessEnd::Exited(code) => {
                launch.failure_codes.contains(&code) && !results.failed_tests().is_empty()
            }
            ProcessEnd::Interrupted | ProcessEnd::TimedOut => false,
        };
        Ok(Trial { results, end, is_exit_explained })
    }

    fn launch(&self, options: TrialOptions, scratch: &str) -> Launch {
        let request = Request {
            arguments: &self.command.arguments,
            earlier_words: &self.command.earlier_words,
            only: options.only,
            seed: options.seed,
            bypasses_cache: options.bypasses_cache,
            has_colours: self.has_colours,
            scratch,
            variable: &|name| self.variable(name),
            read: &|path| read_project_file(&self.folder().join(path)),
        };
        match self.command.launcher {
            Some(launcher) => launcher.launch(&request),
            None => Launch { reports: Some(Vec::new()), ..Launch::new(&request, ReportListener) },
        }
    }

    fn variable(&self, name: &str) -> Option<String> {
        let typed = self.command.variables.iter().rfind(|(own, _)| own == name);
        typed.map(|(_, value)| value.clone()).or_else(|| env::var(name).ok())
    }

    /// On Windows, only such a search finds `npm.cmd` for `npm`.
    fn command_for(&self, program: &str) -> Result<Command, String> {
        let here = env::current_dir().unwrap_or_default();
        let path = which::which_in(program, self.variable("PATH"), here).map_err(|_| {
            let why = match Path::new(program) {
                path if path.components().count() == 1 => "there is no such program on the PATH",
                path if path.exists() => "it is not an executable file",
                _ => "there is no such file",
            };
            format!("{} cannot be started: {why}", safe::quoted(program))
        })?;
        let mut command = Command::new(path);
        command.envs(self.command.variables.iter().cloned());
        Ok(command)
    }

    /// A history is shared between machines, so it has a test's file from the workspace's root.
    fn shorten_paths(&self, results: &mut Results) {
        for file in results.executions_mut().filter_map(|(_, one)| one.file.as_mut()) {
            if Path::new(&**file).starts_with(self.root.path()) {
                *file = self.root.name_of(Path::new(&**file));
            }
        }
    }
}

pub fn read_project_file(path: &Path) -> Option<String> {
    disk::read_up_to(path, MAX_SOURCE_BYTES).ok().map(|bytes| disk::decode_text(&bytes))
}

fn no_scratch(error: io::Error) -> String {
    format!("{}: a temporary file cannot be written there: {error}", env::temp_dir().display())
}
