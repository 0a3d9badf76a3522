//! The progress line, which says which experiment is running. It is drawn only on a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::experiments::{Experiment, ExperimentStep};
use crate::history::Conditions;
use crate::model::safe;
use crate::model::words::count;
use crate::running::ExperimentRunner;

const MOST_NAMED: usize = 2;

/// Starts a spinner, which is cleared when it is dropped.
pub fn progress_line(first_message: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}");
    let bar = ProgressBar::new_spinner().with_style(style.expect("the template is valid"));
    bar.enable_steady_tick(Duration::from_millis(120));
    bar.with_message(first_message).with_finish(ProgressFinish::AndClear)
}

/// Describes an experiment in a few words, such as `alone`, `after test_sets_locale` or `alone,
/// with TZ=UTC`. `test` is the inventory index of the test under investigation.
pub fn describe(
    experiment_runner: &ExperimentRunner,
    experiment: &Experiment,
    test: usize,
) -> String {
    let is_load = |step: &ExperimentStep| matches!(step, ExperimentStep::Load(_));
    let name = |step: &ExperimentStep| {
        let name = safe::label(&experiment_runner.inventory.culprit_for(*step).key.name);
        if is_load(step) { format!("loading {name}") } else { name }
    };
    let mut parts = vec![match (experiment.before(), experiment.steps.last()) {
        (_, Some(&last)) if last != ExperimentStep::Run(test) => {
            "other tests that fail with it".to_owned()
        }
        ([], _) => "alone".to_owned(),
        ([only], Some(last)) if only == last => "twice in a row".to_owned(),
        (few, _) if few.len() <= MOST_NAMED => {
            format!("after {}", Vec::from_iter(few.iter().map(name)).join(" and "))
        }
        (many, _) if many.iter().all(is_load) => {
            format!("after loading {}", count(many.len(), "file"))
        }
        (many, _) => format!("after {}", count(many.len(), "test")),
    }];
    let Conditions { time_zone, hash_seed, shuffle_seed, is_busy, is_parallel } =
        &experiment.conditions;
    parts.extend(time_zone.as_ref().map(|zone| format!("with TZ={zone}")));
    parts.extend(hash_seed.map(|seed| format!("with hash seed {seed}")));
    parts.extend(shuffle_seed.map(|seed| format!("shuffled with seed {seed}")));
    parts.extend(is_busy.then(|| "with the processor busy".to_owned()));
    parts.extend(is_parallel.then(|| "on parallel threads".to_owned()));
    parts.join(", ")
}
