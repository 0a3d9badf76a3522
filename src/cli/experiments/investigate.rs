//! `investigate` finds out why a test fails, and stores the cause.

use std::time::Instant;

use serde_json::json;

use super::progress::{describe, progress_line};
use super::{ExperimentOptions, announce, report_changed_files, store_diagnoses, why_stopped};
use crate::cli::Error;
use crate::cli::choose::has_match;
use crate::cli::loaded::LoadedWorkspace;
use crate::cli::output::{BOLD, Format, Output, print_status};
use crate::cli::run::{experimenter_of, list_tests};
use crate::cli::test_command::tests_of_command;
use crate::cli::test_json::{CauseJson, KeyJson, LocationJson};
use crate::clues::ClueKind;
use crate::disk::{ChangedFiles, Leftovers};
use crate::experiments::{Experiment, FailureUnderStudy, Tally};
use crate::findings::{LocatedCause, Test, cause_heading};
use crate::history::{CauseKind, Diagnosis, FlakeCause, Run, TestId};
use crate::model::words::{capitalised, count};
use crate::model::{Key, safe};
use crate::register::Conclusion;
use crate::running::{
    ExperimentError, ExperimentRunner, Investigation, RunPlan, RunRecorder, RunSession,
    StudiedTest, TestStarter, TypedCommand,
};

pub const INVESTIGATE_EXIT_CODES: &str = "\
Exit codes: 0 if a cause was found, and 2 if none was or the experiments could not be run.";

/// A finished investigation, with the details from its `ExperimentRunner` that the output needs.
struct InvestigationReport {
    investigation: Investigation,
    /// A description of each experiment, in the same order.
    conditions: Vec<String>,
    processes: usize,
    seconds: f64,
    changed: ChangedFiles,
}

pub fn investigate(options: &ExperimentOptions) -> Result<Output, Error> {
    let (start, mut loaded) = (Instant::now(), options.common.workspace.load(None)?);
    loaded.warn_of_store_problem();
    // A test that has never run can be chosen only after the whole command has run once.
    let is_known = has_match(&loaded, &options.test, options.suite.as_deref());
    let known = is_known.then(|| options.chosen_test(&loaded)).transpose()?;
    let chosen_test =
        |loaded: &LoadedWorkspace| known.map_or_else(|| options.chosen_test(loaded), Ok);
    let test = || chosen_test(&loaded).map(|id| loaded.snapshot.test(id));
    let typed = options.command_flags.command_to_run(&options.command, test, &loaded)?;
    let mut starter = options.starter(&typed, &loaded)?;
    let experimenter = experimenter_of(&starter, "investigate")?;
    announce(&format!("Investigating {}", safe::quoted(&options.test)), &typed);
    let mut leftovers = Leftovers::watch(&loaded.root);
    if !is_known {
        starter.timeout = Some(options.budget);
        run_once(&starter, &typed, &mut loaded)?;
        leftovers.restore();
    }

    let mut experiment_runner = ExperimentRunner::new(
        &starter,
        experimenter,
        Some(options.deadline(start)),
        Some(leftovers),
    );
    let found = chosen_test(&loaded).and_then(|id| {
        let test = loaded.snapshot.test(id);
        let found = experiment(&mut experiment_runner, &test, &typed, &loaded).map_err(|stop| {
            let name = safe::quoted(test.evidence.key.name.trim());
            Error(format!("cannot experiment with {name}: {}", why_stopped(&stop, options.budget)))
        });
        Ok((id, found?))
    });
    let changed = experiment_runner.close();
    report_changed_files(&changed, &loaded);
    let (id, (mut investigation, conditions)) = found?;
    store(&mut investigation, id, &mut loaded);

    let (processes, seconds) = (experiment_runner.processes, start.elapsed().as_secs_f64());
    let report = InvestigationReport { investigation, conditions, processes, seconds, changed };
    let (test, cause) = (loaded.snapshot.test(id), &report.investigation.cause);
    let located = loaded.snapshot.locate_cause(cause, test.location());
    let output = match options.common.format {
        Format::Text => Output::text(report.text(&test, &located, options, &loaded)),
        Format::Json => Output::json(&report.json(&test, &located, options, &loaded)),
    };
    let is_named = cause.kind.is_named();
    Ok(output.with_conclusion(if is_named { Conclusion::Pass } else { Conclusion::Incomplete }))
}

/// Runs the whole command once and stores the results. A test can only be looked up by name once it
/// is in the history.
fn run_once(
    starter: &TestStarter,
    typed: &TypedCommand,
    loaded: &mut LoadedWorkspace,
) -> Result<(), Error> {
    print_status("flakesight", "No report has that test, so the whole command runs once first.");
    let (_line, labels) = (progress_line("all tests"), Run::default());
    let plan = RunPlan {
        only: None,
        retries: 0,
        repeats: 1,
        stops_at_failure: false,
        runs_to_the_end: true,
        seed: None,
        repeats_of_new: None,
    };
    let recorder = RunRecorder::new(starter, &mut loaded.scanner, typed, &labels, Vec::new());
    let runs = RunSession::run(starter, &plan, recorder, &|_| {}).map_err(Error)?;
    runs.iter()
        .flat_map(|run| &run.problems)
        .for_each(|problem| print_status("warning", &problem.message));
    loaded.scan_again();
    Ok(())
}

fn experiment(
    experiment_runner: &mut ExperimentRunner,
    test: &Test,
    typed: &TypedCommand,
    loaded: &LoadedWorkspace,
) -> Result<(Investigation, Vec<String>), ExperimentError> {
    let clues = loaded.snapshot.runs_of(std::slice::from_ref(test)).clues(test);
    clues.iter().for_each(|found| print_status("clue", &found.sentence.to_plain()));
    let line = progress_line("finding the tests");
    let index = list_tests(experiment_runner, test, tests_of_command(typed, test, loaded))?;
    let recorded = loaded.scanner.recorded_runs(&loaded.snapshot.facts.runs, test.evidence.test);
    let latest = recorded.iter().find_map(|run| run.attempts.failures().next_back());
    let kinds = || clues.iter().map(|found| &found.clue.kind);
    let suspects =
        kinds().filter(|kind| matches!(kind, ClueKind::Order { .. })).flat_map(ClueKind::tests);
    let studied = StudiedTest {
        index,
        failure: FailureUnderStudy(latest.cloned()),
        recorded: &recorded,
        suspects: suspects.map(|suspect| loaded.snapshot.facts.runs.key(suspect)).collect(),
        seems_slow: kinds().any(|kind| matches!(kind, ClueKind::TimeLimit(_))),
    };
    let show = |experiment_runner: &ExperimentRunner, next: &Experiment| {
        line.set_message(format!(
            "run {}: {}",
            experiment_runner.processes + 1,
            describe(experiment_runner, next, index)
        ));
    };
    let investigation = experiment_runner.investigate(&studied, typed, &show)?;
    let conditions = investigation
        .experiments
        .iter()
        .map(|one| describe(experiment_runner, &one.experiment, index))
        .collect();
    Ok((investigation, conditions))
}

/// Stores the causes of the test and of the other victims. If no cause was found, the test keeps
/// its earlier one.
fn store(investigation: &mut Investigation, id: TestId, loaded: &mut LoadedWorkspace) {
    let (snapshot, runs) = (&loaded.snapshot, &loaded.snapshot.facts.runs);
    let victims = investigation
        .victims
        .iter_mut()
        .filter_map(|(key, cause)| Some((known_test(key, loaded)?, cause)));
    let named =
        [(id, &mut investigation.cause)].into_iter().filter(|(_, cause)| cause.kind.is_named());
    let diagnose = |(id, cause): (TestId, &mut FlakeCause)| {
        snapshot.note_bodies(cause, snapshot.test(id).location());
        (id, Diagnosis { test: runs.name_of(id), cause: Some(cause.clone()), fix: None })
    };
    let diagnoses = named.chain(victims).map(diagnose).collect();
    store_diagnoses(diagnoses, "the cause", loaded);
}

fn known_test(key: &Key, loaded: &LoadedWorkspace) -> Option<TestId> {
    let runs = &loaded.snapshot.facts.runs;
    let &[only] = runs.with_key(key) else { return None };
    Some(runs.test_with(only))
}

impl InvestigationReport {
    fn text(
        &self,
        test: &Test,
        located: &LocatedCause,
        options: &ExperimentOptions,
        loaded: &LoadedWorkspace,
    ) -> String {
        let (Investigation { cause, victims, experiments, .. }, key) =
            (&self.investigation, test.evidence.key);
        let place = |at: Option<&_>| {
            at.map(|at| format!("  {}", loaded.shown_line(at))).unwrap_or_default()
        };
        let mut lines = vec![
            format!("{BOLD}{}{BOLD:#}{}", safe::label(&key.test_id()), place(test.location())),
            format!(
                "{BOLD}{}.{BOLD:#} {}",
                cause_heading(cause.kind),
                located.sentence().to_plain()
            ),
        ];
        lines.extend(self.notes(options));
        lines.push(String::new());
        for (culprit, at) in cause.culprits.iter().zip(&located.places) {
            lines.push(format!(
                "Culprit    {}{}",
                safe::label(&culprit.key.test_id()),
                place(at.as_ref())
            ));
        }
        for (victim, _) in victims {
            let test = known_test(victim, loaded).map(|id| loaded.snapshot.test(id));
            let at = test.as_ref().and_then(Test::location);
            lines.push(format!("Also fails {}{}", safe::label(&victim.test_id()), place(at)));
        }
        lines.extend(
            (!cause.reproduce.is_empty())
                .then(|| format!("Reproduce  {}", safe::line(&cause.reproduce))),
        );
        if cause.kind.is_named() {
            let suite = options.suite.iter().flat_map(|suite| ["--suite", suite]);
            let name = safe::shell_words(&Vec::from_iter(suite.chain([&*options.test])));
            lines.push(format!("When fixed flakesight verify {}", safe::line(&name)));
        }
        let runs = experiments.iter().map(|one| one.rate.runs).sum();
        lines.extend(lines.last().is_some_and(|last| !last.is_empty()).then(String::new));
        lines.push(format!(
            "That took {} of {} in {:.1} s.\n",
            count(runs, "run"),
            count(experiments.len(), "experiment"),
            self.seconds
        ));
        lines.join("\n")
    }

    /// Further explanations, for a test that always fails or whose cause was not found.
    fn notes(&self, options: &ExperimentOptions) -> Vec<String> {
        let Investigation { cause, stop, other_failure, is_lasting, .. } = &self.investigation;
        let mut notes = Vec::new();
        if cause.kind == CauseKind::Undetermined && *is_lasting {
            notes.push(
                "Its outcome changed for good during the experiments. So some test leaves something that outlasts \
                 its run, such as a row in a database or a file outside the checkout."
                    .to_owned(),
            );
        }
        if cause.kind == CauseKind::AlwaysFails {
            notes.push(
                "It is broken, unless an earlier run has left something behind that it trips over."
                    .to_owned(),
            );
        }
        if !cause.kind.is_named() {
            let other = other_failure.as_ref().map(|failure| safe::line(&failure.preview));
            notes.extend(other.map(|it| {
                format!("It did fail in another way than in its last recorded failure: {it}")
            }));
            notes.extend(
                stop.as_ref().map(|stop| {
                    capitalised(&safe::lines(&why_stopped(stop, options.budget))) + "."
                }),
            );
        }
        notes
    }

    fn json(
        &self,
        test: &Test,
        located: &LocatedCause,
        options: &ExperimentOptions,
        loaded: &LoadedWorkspace,
    ) -> serde_json::Value {
        let experiment = |(Tally { rate, .. }, condition): (&Tally, &String)| json!({"condition": condition, "failed": rate.failed, "runs": rate.runs});
        let victim = |(key, cause): &(Key, FlakeCause)| {
            let test = known_test(key, loaded).map(|id| loaded.snapshot.test(id));
            let mut described = json!(KeyJson::from(key));
            described["location"] =
                json!(test.as_ref().and_then(Test::location).map(LocationJson::from));
            described["reproduce"] = json!(cause.reproduce);
            described
        };
        json!({
            "schemaVersion": "1",
            "test": KeyJson::from(test.evidence.key),
            "cause": CauseJson::new(located, None),
            "notes": self.notes(options),
            "victims": Vec::from_iter(self.investigation.victims.iter().map(victim)),
            "experiments": Vec::from_iter(self.investigation.experiments.iter().zip(&self.conditions).map(experiment)),
            "changedFiles": self.changed.files,
            "processes": self.processes,
            "seconds": (self.seconds * 10.0).round() / 10.0,
        })
    }
}
