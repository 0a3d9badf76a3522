//! `verify` checks that a test is fixed, and stores the result.

use std::time::Instant;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::progress::progress_line;
use super::{ExperimentOptions, announce, report_changed_files, store_diagnoses, why_stopped};
use crate::cli::Error;
use crate::cli::loaded::LoadedWorkspace;
use crate::cli::output::{BOLD, Format, Output, print_status};
use crate::cli::run::{experimenter_of, list_tests};
use crate::cli::test_command::{shown_command, tests_of_last_run};
use crate::cli::test_json::KeyJson;
use crate::disk::{ChangedFiles, Leftovers};
use crate::evidence::Rate;
use crate::experiments::runs_to_show_a_fix;
use crate::findings::Test;
use crate::history::{CauseKind, Diagnosis, FlakeCause, TestId, VerifiedFix};
use crate::model::safe;
use crate::model::words::count;
use crate::register::Conclusion;
use crate::running::{ExperimentError, ExperimentRunner, Verification, VerificationEnd};

pub const VERIFY_EXIT_CODES: &str = "\
Exit codes: 0 if the test is fixed, 1 if it still fails, and 2 if that could not be decided, as when the budget ran out or the test was skipped.";

/// `verify` shares its options with `investigate`, but has a different default command.
pub const VERIFY_COMMAND_HELP: &str = "\
Your usual test command [default: the one with which `investigate` found the cause, or else that of the latest `flakesight run` in this checkout in which the test failed. If it never failed, the latest that ran it]";

/// The verification of one test.
struct TestVerification {
    test: TestId,
    /// How many runs had to pass.
    needed: usize,
    verification: Verification,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum FixStatus {
    Fixed,
    StillFails,
    CannotTell,
}

pub fn verify(options: &ExperimentOptions) -> Result<Output, Error> {
    let (start, mut loaded) = (Instant::now(), options.common.workspace.load(None)?);
    loaded.warn_of_store_problem();
    let (all, changed) = {
        let test = loaded.snapshot.test(options.chosen_test(&loaded)?);
        match test.evidence.cause {
            Some(cause) => by_experiment(&test, cause, (options, start), &loaded)?,
            None => (vec![by_command(&test, (options, start), &loaded)?], ChangedFiles::default()),
        }
    };
    report_changed_files(&changed, &loaded);
    store(&all, &mut loaded);

    let output = match options.common.format {
        Format::Text => Output::text(all.iter().map(|one| one.text(options, &loaded)).collect()),
        Format::Json => {
            let mut whole = all[0].json(options, &loaded);
            whole["schemaVersion"] = json!("1");
            whole["victims"] = all[1..].iter().map(|one| one.json(options, &loaded)).collect();
            whole["changedFiles"] = json!(changed.files);
            Output::json(&whole)
        }
    };
    Ok(output.with_conclusion(match all[0].status() {
        FixStatus::Fixed => Conclusion::Pass,
        FixStatus::StillFails => Conclusion::Fail,
        FixStatus::CannotTell => Conclusion::Incomplete,
    }))
}

/// Repeats the experiment that showed the cause. The first result is that of `test`. If it is
/// fixed, the other tests that have the same culprits are verified too.
fn by_experiment(
    test: &Test,
    cause: &FlakeCause,
    (options, start): (&ExperimentOptions, Instant),
    loaded: &LoadedWorkspace,
) -> Result<(Vec<TestVerification>, ChangedFiles), Error> {
    let typed = options.command_flags.command_to_verify(&options.command, test, loaded)?;
    let starter = options.starter(&typed, loaded)?;
    let experimenter = experimenter_of(&starter, "verify")?;
    let name = safe::quoted(test.evidence.key.name.trim());
    let needed = ExperimentRunner::runs_to_verify(cause);
    announce(
        &format!(
            "{name} must pass {} to be fixed with 95% confidence. Verifying",
            count(needed, "run")
        ),
        &typed,
    );

    let leftovers = Leftovers::watch(&loaded.root);
    let mut experiment_runner = ExperimentRunner::new(
        &starter,
        experimenter,
        Some(options.deadline(start)),
        Some(leftovers),
    );
    let line = progress_line("finding the tests");
    let mut known = tests_of_last_run(test, loaded);
    known.extend(cause.culprits.iter().map(|culprit| culprit.key.clone()));
    let check = |experiment_runner: &mut ExperimentRunner,
                 test: &Test,
                 cause: &FlakeCause,
                 index: Result<usize, ExperimentError>| {
        let (name, needed) =
            (safe::label(&test.evidence.key.name), ExperimentRunner::runs_to_verify(cause));
        let show = |passed| line.set_message(format!("run {} of {needed}: {name}", passed + 1));
        let verification = match index {
            Ok(index) => experiment_runner.verify(index, cause, &show),
            Err(stop) => Verification { passed: 0, end: VerificationEnd::Stopped(stop) },
        };
        TestVerification { test: test.evidence.test, needed, verification }
    };
    let index = list_tests(&mut experiment_runner, test, Some(known));
    let mut all = vec![check(&mut experiment_runner, test, cause, index)];
    if all[0].status() == FixStatus::Fixed {
        for (victim, cause) in other_victims(test, cause, loaded) {
            let index = experiment_runner.inventory.index_of(victim.evidence.key);
            all.extend(index.map(|index| check(&mut experiment_runner, &victim, cause, Ok(index))));
        }
    }
    Ok((all, experiment_runner.close()))
}

fn other_victims<'a>(
    test: &Test,
    cause: &FlakeCause,
    loaded: &'a LoadedWorkspace,
) -> Vec<(Test<'a>, &'a FlakeCause)> {
    let has_its_culprits = |other: &&FlakeCause| {
        [cause, other].iter().all(|one| one.kind == CauseKind::Polluted)
            && other.culprits.iter().map(|it| &it.key).eq(cause.culprits.iter().map(|it| &it.key))
    };
    let others =
        loaded.snapshot.facts.runs.diagnosed_tests().filter(|&id| id != test.evidence.test);
    let open =
        others.map(|id| loaded.snapshot.test(id)).filter(|other| other.evidence.fix.is_none());
    open.filter_map(|other| {
        other.evidence.cause.filter(has_its_culprits).map(|cause| (other, cause))
    })
    .collect()
}

/// Repeats the whole test command, since there is no experiment to repeat without a known cause.
fn by_command(
    test: &Test,
    (options, start): (&ExperimentOptions, Instant),
    loaded: &LoadedWorkspace,
) -> Result<TestVerification, Error> {
    let (evidence, name) = (&test.evidence, safe::quoted(test.evidence.key.name.trim()));
    // Passes since the last failure are left out of the failure rate, because they may come from
    // the fix.
    let outcomes = evidence.outcomes().flatten().rev().skip_while(|outcome| !outcome.has_failure());
    let rate = Rate::from_iter(outcomes);
    if rate.failed == 0 {
        return Err(Error(format!(
            "{name} has not failed in any run, so there is no fix to verify; `flakesight investigate` tries to make it fail"
        )));
    }
    let typed = options.command_flags.command_to_verify(&options.command, test, loaded)?;
    let (starter, needed) = (options.starter(&typed, loaded)?, runs_to_show_a_fix(rate));
    let seed = typed.command.seed;
    print_status(
        "flakesight",
        &format!(
            "{name} must pass {} to be fixed with 95% confidence, since it failed {} of {}.",
            count(needed, "run"),
            rate.failed,
            rate.runs
        ),
    );
    let shuffled = seed.map(|seed| format!(", shuffled with --seed {seed}")).unwrap_or_default();
    print_status(
        "flakesight",
        &format!(
            "Its cause is not known, so each run is the whole of: {}{shuffled}",
            shown_command(&typed)
        ),
    );
    let line = progress_line("");
    let show = |passed| line.set_message(format!("run {} of {needed}", passed + 1));
    let verification =
        starter.verify_by_command(evidence.key, (needed, seed), options.deadline(start), &show);
    Ok(TestVerification { test: evidence.test, needed, verification })
}

/// Stores the fixes that were verified. A test that still fails loses its earlier verification.
fn store(all: &[TestVerification], loaded: &mut LoadedWorkspace) {
    let runs = &loaded.snapshot.facts.runs;
    let diagnose = |one: &TestVerification| {
        let earlier = runs.diagnosis_of(one.test);
        let fix = match one.status() {
            FixStatus::Fixed => {
                Some(VerifiedFix { at: Timestamp::now(), runs: one.verification.passed })
            }
            FixStatus::StillFails if earlier.is_some_and(|it| it.fix.is_some()) => None,
            FixStatus::StillFails | FixStatus::CannotTell => return None,
        };
        let cause = earlier.and_then(|it| it.cause.clone());
        Some((one.test, Diagnosis { test: runs.name_of(one.test), cause, fix }))
    };
    let diagnoses = all.iter().filter_map(diagnose).collect();
    store_diagnoses(diagnoses, "the result", loaded);
}

impl TestVerification {
    fn status(&self) -> FixStatus {
        match self.verification.end {
            VerificationEnd::Fixed => FixStatus::Fixed,
            VerificationEnd::StillFails { .. } => FixStatus::StillFails,
            VerificationEnd::Stopped(_) => FixStatus::CannotTell,
        }
    }

    fn message(&self, options: &ExperimentOptions) -> String {
        let (Verification { passed, end }, needed) = (&self.verification, self.needed);
        match end {
            VerificationEnd::Fixed => format!("It passed all {}.", count(*passed, "run")),
            VerificationEnd::StillFails { has_passed_on_retry, failure } => {
                let retry = if *has_passed_on_retry {
                    " and passed only on a retry, which is no fix"
                } else {
                    ""
                };
                let how = failure
                    .as_ref()
                    .map_or(".".to_owned(), |it| format!(": {}", safe::line(&it.preview)));
                format!("It failed in run {} of {needed}{retry}{how}", passed + 1)
            }
            VerificationEnd::Stopped(stop) => {
                let why = safe::lines(&why_stopped(stop, options.budget));
                format!("It had passed {passed} of {} when it stopped: {why}", count(needed, "run"))
            }
        }
    }

    /// The command that removes the test's quarantine entry, if it has one and is now fixed.
    fn removal(&self, test: &Test) -> Option<String> {
        let (suite, id) =
            test.quarantine.filter(|_| self.status() == FixStatus::Fixed)?.entry.pair();
        let words = ["flakesight", "register", "remove", "--suite", suite, "--", id];
        Some(safe::shell_words(&words))
    }

    fn text(&self, options: &ExperimentOptions, loaded: &LoadedWorkspace) -> String {
        let test = loaded.snapshot.test(self.test);
        let heading = match self.status() {
            FixStatus::Fixed => "Fixed",
            FixStatus::StillFails => "Still fails",
            FixStatus::CannotTell => "Cannot tell",
        };
        let name = safe::label(&test.evidence.key.test_id());
        let removal = self
            .removal(&test)
            .map(|line| format!("Its quarantine can end: {}\n", safe::line(&line)));
        format!(
            "{BOLD}{heading}:{BOLD:#} {name}. {}\n{}",
            self.message(options),
            removal.unwrap_or_default()
        )
    }

    fn json(&self, options: &ExperimentOptions, loaded: &LoadedWorkspace) -> serde_json::Value {
        let test = loaded.snapshot.test(self.test);
        json!({
            "test": KeyJson::from(test.evidence.key),
            "status": self.status(),
            "message": self.message(options),
            "needed": self.needed,
            "passed": self.verification.passed,
            "removeEntry": self.removal(&test),
        })
    }
}
