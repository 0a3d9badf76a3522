//! Stores each run as soon as it has ended, with what is known about the code that it ran.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use xxhash_rust::xxh3::xxh3_128;

use super::git::is_clean;
use super::retrying::RetriedRun;
use super::starter::TestStarter;
use super::typed_command::TypedCommand;
use crate::disk::{self, Packages, Repository};
use crate::history::{ContentHash, Origin, Place, Provenance, Run, TreeState};
use crate::model::words::count;
use crate::model::{FilePath, safe};
use crate::register::gate::JobReport;
use crate::report::{Report, ReportTime};
use crate::runners::launch::ResultsPart;
use crate::workspace::{CodeState, Scanner, environment_in};

pub struct RunRecorder<'a> {
    starter: &'a TestStarter,
    scanner: &'a mut Scanner,
    typed: &'a TypedCommand,
    /// What CI or the flags say about the run. Without a commit, it is a local run.
    labels: &'a Run,
    /// The files that we write ourselves, which are no part of the code.
    own_files: Vec<FilePath>,
    /// The working tree before the next run. It is `None` in CI, where the commit identifies the code.
    code: Option<CodeState>,
    /// Whether that tree is exactly the commit that is checked out.
    is_clean: bool,
    /// When a single test is run alone, its runs wait here for as long as it has only passed. Those
    /// passes say nothing about a test that fails only beside others, and would make it look fixed. So
    /// they are stored only once it has failed alone.
    held_back: Option<Vec<(Report, Origin)>>,
}

#[derive(Clone, Copy)]
pub struct RunStart {
    pub time: Timestamp,
    /// Which repeat of the command it is, from 1.
    pub repeat: u32,
    pub seed: Option<u32>,
    /// Whether it has only some of the command's tests.
    pub is_partial: bool,
}

impl<'a> RunRecorder<'a> {
    pub fn new(
        starter: &'a TestStarter,
        scanner: &'a mut Scanner,
        typed: &'a TypedCommand,
        labels: &'a Run,
        own_files: Vec<FilePath>,
    ) -> Self {
        let mut recorder = Self {
            starter,
            scanner,
            typed,
            labels,
            own_files,
            code: None,
            is_clean: false,
            held_back: None,
        };
        if labels.commit.is_none() && starter.settings.history {
            recorder.look_at_code();
        }
        recorder
    }

    pub(super) fn hold_back_passes(&mut self) {
        self.held_back = Some(Vec::new());
    }

    fn look_at_code(&mut self) {
        let code = self.code.insert(self.scanner.code_state(&self.own_files));
        let TestStarter { root, command, .. } = self.starter;
        self.is_clean = command.variables.is_empty() && is_clean(root, code);
    }

    /// Stores a run and gives its reports, each with the hash under which it is stored.
    pub(super) fn store(
        &mut self,
        run: RetriedRun,
        start: RunStart,
        warn: &dyn Fn(&str),
    ) -> Vec<(JobReport, ContentHash)> {
        let edited =
            self.code.as_ref().map(|code| self.scanner.edited_since(code, &self.own_files));
        let edited = edited.filter(|files| !files.is_empty());
        self.is_clean &= edited.is_none();
        let facts = Run { has_finished: Some(run.is_complete()), ..self.facts_of(start) };
        let has_failure =
            run.results.executions().any(|(_, one)| one.attempts.outcome().has_failure());
        let reports = self.job_reports(run.results.parts);
        let origins = Vec::from_iter(
            reports.iter().enumerate().map(|(at, one)| origin(one, at, &facts, edited.is_some())),
        );

        if let Some(held) = self.held_back.as_mut().filter(|_| !has_failure) {
            held.extend(reports.iter().map(|one| one.report.clone()).zip(origins.iter().cloned()));
        } else if self.starter.settings.history {
            let held = self.held_back.take().unwrap_or_default();
            // If the code was edited during the run, only the first try is stored. A retry that passes
            // on edited code shows a fix, not a flaky test.
            let unretried =
                run.first_try.filter(|_| edited.is_some()).map(|it| self.job_reports(it));
            let stored = unretried.as_ref().unwrap_or(&reports).iter().map(|one| &one.report);
            let all =
                held.iter().map(|(report, origin)| (report, origin)).chain(stored.zip(&origins));
            if let Err(why) = self.scanner.record_own_runs(&Vec::from_iter(all)) {
                warn(&format!("the run is not stored: {why}"));
            } else if let Some(notice) = self.scanner.notice() {
                warn(&notice);
            }
        }
        if let Some(files) = edited {
            warn(&edit_warning(&files));
            self.look_at_code();
        }
        reports.into_iter().zip(origins.iter().map(|origin| origin.hash)).collect()
    }

    /// Makes a report for the gate from each part that is not empty.
    pub(super) fn job_reports(&self, parts: Vec<ResultsPart>) -> Vec<JobReport> {
        let (root, mut packages) = (&self.starter.root, Packages::new(&self.starter.root));
        let started = ReportTime::from_millis(Timestamp::now().as_millisecond());
        let report = |ResultsPart { path, folder, report, .. }| {
            let folder =
                folder.map_or_else(|| self.starter.folder(), |it| disk::real_path(Path::new(&it)));
            let folder = Some(folder)
                .filter(|it| root.holds(it))
                .unwrap_or_else(|| PathBuf::from(root.path()));
            let file =
                path.map_or_else(|| folder.join(Place::OF_STARTED_RUN), |path| root.join(&path));
            let place = Place { file: root.name_of(&file), member: None };
            JobReport { place, package: packages.of(&file), report: Report { started, ..report } }
        };
        parts.into_iter().filter(|part| !part.is_empty()).map(report).collect()
    }

    fn facts_of(&self, RunStart { time, repeat, seed, is_partial }: RunStart) -> Run {
        let (TestStarter { root, command, .. }, mut run) = (self.starter, self.labels.clone());
        if let Some(code) = &self.code {
            // The variables of the command count as part of the revision, because a test that fails
            // without a variable and passes with it is not flaky.
            let variables = command
                .variables
                .iter()
                .map(|(name, value)| xxh3_128(format!("{name}={value}").as_bytes()));
            let hash = variables.fold(code.tree, u128::wrapping_add);
            let head = Repository::around(root).checked_out();
            run.tree = Some(TreeState { hash, is_tentative: false });
            (run.commit, run.branch) = (head.commit, run.branch.or(head.branch));
        }
        // Reports with the same CI run id are grouped into one run, so each repeat needs an id of its
        // own.
        if let Some(id) = run.ci_id.as_ref().filter(|_| repeat > 1) {
            run.ci_id = Some(format!("{id}#{repeat}").into());
        }
        let mut typed = self.typed.command.clone().with_seed(seed).with_clean_tree(self.is_clean);
        typed.is_partial = is_partial;
        Run {
            started: time,
            ended: Some(Timestamp::now()),
            host: Some(gethostname::gethostname().to_string_lossy().into()),
            runner: command.launcher.map(|launcher| launcher.id().into()),
            command: Some(typed.to_stored()),
            folder: Some(self.typed.folder.clone()),
            ..run
        }
    }
}

/// The origin of the report at `index` in a run.
fn origin(
    JobReport { place, package, report }: &JobReport,
    index: usize,
    run: &Run,
    was_edited: bool,
) -> Origin {
    let hash = xxh3_128(
        format!("{:?} {} {} {index}", run.host, std::process::id(), run.started).as_bytes(),
    );
    let mut run = run.clone();
    run.runner = run.runner.or(report.runner.map(Arc::from));
    run.variant = run
        .variant
        .or_else(|| environment_in(place, package).filter(|_| !place.is_of_started_run()));
    // After an edit during the run it is not known which code ran, so the run gets a revision that
    // matches no other.
    run.tree.iter_mut().filter(|_| was_edited).for_each(|tree| tree.hash ^= hash);
    let (place, package, seen) = (place.clone(), package.clone(), run.ended.unwrap_or(run.started));
    Origin { hash: ContentHash(hash), source: Provenance::Recorded, place, package, seen, run }
}

fn edit_warning(files: &[FilePath]) -> String {
    let others =
        (files.len() > 1).then(|| format!(" and {}", count(files.len() - 1, "other file")));
    format!(
        "{}{} changed during the run, so the history does not take this run for proof that a test is flaky. \
         If the tests write that file, add it to .gitignore, or to .ignore if git tracks it.",
        safe::line(&files[0]),
        others.unwrap_or_default()
    )
}
