//! Starts a runner once, for all its tests or some of them, and collects the results.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use jiff::Timestamp;

use super::process::{ProcessEnd, Signals, Supervisor};
use super::scratch::Scratch;
use super::user_reports::{ReportStamps, SavedReports};
use crate::disk::{self, Root};
use crate::model::{Settings, safe};
use crate::runners::TestCommand;
use crate::runners::launch::{
    EVENTS_FILE, ExperimentMode, Launch, ProcessOutput, ReportListener, Request, Results,
    SelectedTest, WAITING_FILE,
};
use crate::source::MAX_SOURCE_BYTES;

/// Tests are split over several processes if the command would be longer than this. Windows' shell
/// accepts 8,191 characters. Linux accepts 128 KiB in one argument, and a package manager passes a
/// whole script as one argument.
const LONGEST_COMMAND: usize = if cfg!(windows) { 7_000 } else { 100_000 };

pub struct TestStarter {
    pub command: TestCommand,
    pub root: Root,
    pub settings: Settings,
    pub timeout: Option<Duration>,
    pub has_colours: bool,
    /// Whether the runner's output is kept from the terminal.
    pub is_quiet: bool,
    pub signals: Signals,
}

#[derive(Clone, Copy, Default)]
pub struct InvocationOptions<'a> {
    pub only: Option<&'a [SelectedTest]>,
    pub seed: Option<u32>,
    pub bypasses_cache: bool,
    pub runs_to_the_end: bool,
    pub experiment: Option<ExperimentMode<'a>>,
    /// Arguments for the runner, to use in place of those that the user typed.
    pub arguments: Option<&'a [String]>,
    pub variables: &'a [(&'static str, String)],
    /// If this is set, it replaces the starter's timeout.
    pub deadline: Option<Instant>,
    /// Keeps the output from the terminal, whatever the starter says.
    pub is_quiet: bool,
    pub may_wait: bool,
}

/// The outcome of starting the runner once.
pub struct Invocation {
    pub results: Results,
    pub end: ProcessEnd,
    /// Whether the exit code is 0, or says no more than that tests have failed.
    pub is_exit_explained: bool,
    /// The end of what it printed, if that was kept from the terminal.
    pub output: String,
}

impl TestStarter {
    /// The folder in which the runner starts.
    pub fn folder(&self) -> PathBuf {
        disk::real_path(&env::current_dir().unwrap_or_default().join(&self.command.folder))
    }

    /// Copies the reports of the run that began at `started`, before a few tests run again and replace them.
    pub(super) fn save_reports(&self, started: Timestamp) -> Option<SavedReports> {
        let folder = self.folder();
        let named = Vec::from_iter(self.command.output_files().map(|name| folder.join(name)));
        SavedReports::save(&self.root, &self.settings, &named, started)
    }

    /// Runs `tests` in as few processes as the runner and the length of a command line allow.
    pub(super) fn run_selected(
        &self,
        tests: &[SelectedTest],
        seed: Option<u32>,
    ) -> Result<Invocation, String> {
        let mut batches: BTreeMap<String, Vec<SelectedTest>> = BTreeMap::new();
        for test in tests {
            let batch = self.command.launcher.map(|launcher| launcher.batch_of(test));
            batches.entry(batch.unwrap_or_default()).or_default().push(test.clone());
        }
        let mut waiting: Vec<&[SelectedTest]> = batches.values().rev().map(Vec::as_slice).collect();
        let mut all = Invocation {
            results: Results::default(),
            end: ProcessEnd::Exited(0),
            is_exit_explained: true,
            output: String::new(),
        };
        while let Some(batch) = waiting.pop().filter(|_| matches!(all.end, ProcessEnd::Exited(_))) {
            let options = InvocationOptions {
                only: Some(batch),
                seed,
                bypasses_cache: true,
                ..Default::default()
            };
            let Launch { arguments, variables, .. } = self.launch(options, "");
            let words = arguments.iter().chain(variables.iter().map(|(_, value)| value));
            if words.map(|word| word.len() + 3).sum::<usize>() > LONGEST_COMMAND && batch.len() > 1
            {
                let (first, second) = batch.split_at(batch.len() / 2);
                waiting.extend([second, first]);
                continue;
            }
            let mut invocation = self.run(options)?;
            invocation.results.keep_only(batch);
            all.results.append(invocation.results);
            if !invocation.is_exit_explained {
                (all.end, all.is_exit_explained) = (invocation.end, false);
            }
        }
        Ok(all)
    }

    /// The error says why the process could not be started.
    pub(super) fn run(&self, options: InvocationOptions) -> Result<Invocation, String> {
        self.run_in(&mut Scratch::new()?, options)
    }

    /// Like [`Self::run`], but in a given scratch folder. It uses the runner that is waiting there if
    /// that has the same arguments and variables, and leaves the runner waiting if `options` allow it.
    pub(super) fn run_in(
        &self,
        scratch: &mut Scratch,
        options: InvocationOptions,
    ) -> Result<Invocation, String> {
        let folder = &scratch.path.clone();
        let mut launch = self.launch(options, &folder.to_string_lossy());
        let log = scratch.prepare(&launch, &self.signals)?;
        let extra_paths =
            |paths: Vec<String>| Vec::from_iter(paths.iter().map(|it| self.folder().join(it)));
        let before =
            launch.reports.map(|it| ReportStamps::now(&self.root, &self.settings, extra_paths(it)));

        let words = self.command.with_arguments(&launch.arguments);
        let mut command = self.command_for(&words[0])?;
        command.args(&words[1..]).envs(launch.variables.iter().map(|(name, value)| (name, value)));
        let mut stopped: Option<(Timestamp, usize)> = None;
        let events_so_far =
            || fs::metadata(folder.join(EVENTS_FILE)).map_or(0, |it| it.len() as usize);
        let time_left = options.deadline.map(|it| it.saturating_duration_since(Instant::now()));
        let supervisor = Supervisor {
            signals: &self.signals,
            timeout: time_left.or(self.timeout),
            waits_while_it_prints: false,
            run_id: &folder.to_string_lossy(),
            on_stop: &mut || _ = stopped.get_or_insert_with(|| (Timestamp::now(), events_so_far())),
            log: (self.is_quiet || options.is_quiet).then_some(&log),
        };
        let end = match options.may_wait {
            true => supervisor
                .run_until(&mut scratch.waiting, command, &|| folder.join(WAITING_FILE).exists()),
            false => supervisor.run(command, launch.capture, &mut *launch.listener),
        };
        let end =
            end.map_err(|error| format!("{} cannot be started: {error}", safe::quoted(&words[0])))?;

        let (reports, refusals) =
            before.map(|it| it.read_new(folder, stopped.map(|(time, _)| time))).unwrap_or_default();
        let mut results = launch.listener.finish(ProcessOutput {
            read: &|name| fs::read(folder.join(name)).unwrap_or_default(),
            interrupted_at: stopped.map(|(_, length)| length),
            reports,
            run_program: &|program, arguments| {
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
        Ok(Invocation {
            results,
            end,
            is_exit_explained,
            output: scratch.end_of_output().unwrap_or_default(),
        })
    }

    fn launch(&self, options: InvocationOptions, scratch: &str) -> Launch {
        let mut launch =
            self.with_request(options, scratch, |request| match self.command.launcher {
                Some(launcher) => launcher.launch(request),
                None => {
                    Launch { reports: Some(Vec::new()), ..Launch::new(request, ReportListener) }
                }
            });
        launch.variables.extend_from_slice(options.variables);
        launch
    }

    pub(super) fn with_request<T>(
        &self,
        options: InvocationOptions,
        scratch: &str,
        ask: impl FnOnce(&Request) -> T,
    ) -> T {
        let folder = self.folder();
        ask(&Request {
            arguments: options.arguments.unwrap_or(&self.command.arguments),
            earlier_words: &self.command.earlier_words,
            only: options.only,
            experiment: options.experiment,
            may_wait: options.may_wait,
            seed: options.seed,
            bypasses_cache: options.bypasses_cache,
            runs_to_the_end: options.runs_to_the_end,
            has_colours: self.has_colours,
            folder: &folder.to_string_lossy(),
            scratch,
            variable: &|name| self.variable(name),
            read: &|path| read_project_file(&folder.join(path)),
        })
    }

    pub(super) fn variable(&self, name: &str) -> Option<String> {
        let typed = self.command.variables.iter().rfind(|(own, _)| own == name);
        typed.map(|(_, value)| value.clone()).or_else(|| env::var(name).ok())
    }

    /// Looks the program up on the `PATH` itself, because on Windows `Command` would not find `npm.cmd`
    /// for `npm`.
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

    /// Makes each test's file relative to the workspace's root, because a history is shared between
    /// machines.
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
