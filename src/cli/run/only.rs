//! `run --only` runs the named tests in the given order, to reproduce a failure. The run is not
//! stored.

use super::options::RunOptions;
use super::starting::no_test_found;
use crate::cli::Error;
use crate::cli::output::{BOLD, Output};
use crate::experiments::{Experiment, ExperimentStep};
use crate::history::Conditions;
use crate::model::safe;
use crate::model::words::count;
use crate::register::Conclusion;
use crate::runners::launch::Experimenter;
use crate::runners::launchers;
use crate::running::{ExperimentError, ExperimentRunner, TestStarter};

/// Returns the runner's `Experimenter`, or an error if it has none. `what` is the command or flag
/// that needs it, for that error.
pub fn experimenter_of(
    starter: &TestStarter,
    what: &str,
) -> Result<&'static dyn Experimenter, Error> {
    let launcher = starter.command.launcher;
    launcher.and_then(|it| it.experimenter()).ok_or_else(|| {
        let able = Vec::from_iter(launchers().filter(|it| it.experimenter().is_some()).map(|it| it.name()));
        let found = match launcher {
            Some(launcher) => format!("the command starts {}", launcher.name()),
            None => "no runner was recognised in the command; start it directly, or name it with --runner".to_owned(),
        };
        Error(format!("{what} works with {}, and {found}", able.join(", ")))
    })
}

pub fn run_only(options: &RunOptions, starter: &TestStarter) -> Result<Output, Error> {
    let stopped = |stop| match stop {
        ExperimentError::OutOfTime => Error("the tests reached the timeout".to_owned()),
        ExperimentError::Interrupted => Error("the tests were interrupted".to_owned()),
        ExperimentError::Failed(why) => Error(why),
    };
    let mut experiment_runner =
        ExperimentRunner::new(starter, experimenter_of(starter, "--only")?, None, None);
    let files = options.only.iter().filter_map(|typed| Some(typed.split_once(" > ")?.0.to_owned()));
    experiment_runner.list_tests(&Vec::from_iter(files), None).map_err(stopped)?;

    let load = |name: &String| {
        let group = experiment_runner.inventory.group_named(name).map(ExperimentStep::Load);
        group.ok_or_else(|| {
            Error(format!("--load: the command has no test in {}", safe::quoted(name)))
        })
    };
    let run = |name: &String| match experiment_runner.inventory.named(name)[..] {
        [test] => Ok(ExperimentStep::Run(test)),
        [] if experiment_runner.inventory.tests.is_empty() => {
            Err(Error(no_test_found(&experiment_runner)))
        }
        [] => Err(Error(format!("--only: the command has no test {}", safe::quoted(name)))),
        ref several => {
            let ids = several.iter().map(|&at| {
                format!("\n  {}", safe::label(&experiment_runner.inventory.tests[at].runner_id))
            });
            Err(Error(format!(
                "--only: {} may be any of these:{}",
                safe::quoted(name),
                String::from_iter(ids)
            )))
        }
    };
    let steps = options.load.iter().map(load).chain(options.only.iter().map(run));
    let conditions =
        Conditions { is_busy: options.busy, shuffle_seed: options.seed, ..Conditions::default() };
    let experiment = Experiment { steps: steps.collect::<Result<_, _>>()?, conditions };

    let results = experiment_runner.run(&experiment, &[]).map_err(stopped)?;
    let (ran, failed) = (
        experiment_runner.order_in(&results),
        results.select(|one| one.attempts.outcome().has_failure()),
    );
    let has_run =
        |step: &ExperimentStep| !matches!(step, ExperimentStep::Run(test) if !ran.contains(test));
    let (conclusion, summary) = match failed.len() {
        0 if results.is_incomplete() || !experiment.steps.iter().all(has_run) => {
            (Conclusion::Incomplete, "Cannot tell: not all of these tests ran".to_owned())
        }
        0 => (Conclusion::Pass, format!("Passed: {}", count(ran.len(), "test"))),
        _ => {
            let names = Vec::from_iter(failed.iter().map(|test| safe::label(&test.key.test_id())));
            (Conclusion::Fail, format!("Failed: {}", names.join(", ")))
        }
    };
    let text = format!(
        "\n{BOLD}{summary}.{BOLD:#} A run with --only is an experiment, and is not stored.\n"
    );
    Ok(Output::text(text).on_stderr().with_conclusion(conclusion))
}
