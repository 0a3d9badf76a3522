//! Starts Gradle with an init script of ours. Its JUnit reports have the results, but are written only
//! at the end of each task, so an interrupted run takes its results from the events that our script
//! writes.

use std::collections::BTreeSet;

use super::Gradle;
use crate::runners::Runner;
use crate::runners::launch::{
    EventListener, Launch, Launcher, Listener, ProcessOutput, Request, Results, SelectedTest,
    Titles, results_of_reports,
};
use crate::runners::name::method_of;
use crate::runners::project::ProjectFolder;

const INIT_SCRIPT: &str = "flakesight.gradle";

struct GradleListener;

impl Launcher for Gradle {
    /// A build that publishes must stop at a failed test, so it is not recognised, and runs unchanged.
    fn recognise(&self, words: &[&str]) -> Option<usize> {
        let publishes =
            |word: &&str| word.rsplit(':').next().is_some_and(|task| task.starts_with("publish"));
        (["gradle", "gradlew"].contains(&words[0]) && !words.iter().any(publishes)).then_some(1)
    }

    fn usual_command(&self, folder: &ProjectFolder) -> String {
        folder.file(&["gradlew"]).map_or("gradle test", |_| "./gradlew test").to_owned()
    }

    fn launch(&self, request: &Request) -> Launch {
        let mut launch = Launch {
            files: vec![(INIT_SCRIPT, include_str!("flakesight.gradle").to_owned())],
            reports: Some(Vec::new()),
            ..Launch::new(request, GradleListener)
        };
        launch.add_flags([format!("--init-script={}", request.path_of(INIT_SCRIPT))]);
        if let Some(tests) = request.only {
            let filters = Vec::from_iter(BTreeSet::from_iter(tests.iter().map(filter)));
            launch.files.push(("filters.txt", filters.join("\n")));
            launch.arguments.retain(|word| word != "clean");
        }
        launch
    }
}

/// The filters that select a test, one on each line. A test with a display name is run with its whole
/// class. The filter with `[*` is for JUnit 4, which appends the parameters to a method's name.
fn filter(SelectedTest { key, .. }: &SelectedTest) -> String {
    method_of(&key.name).map_or_else(
        || key.classname.to_string(),
        |name| format!("{0}.{name}\n{0}.{name}[*", key.classname),
    )
}

impl Listener for GradleListener {
    fn finish(&mut self, mut process_output: ProcessOutput) -> Results {
        let reports = std::mem::take(&mut process_output.reports);
        let is_interrupted = process_output.interrupted_at.is_some();
        let from_events =
            EventListener { runner: Gradle.id(), titles: Titles::Unique }.finish(process_output);
        if is_interrupted {
            return from_events;
        }
        Results { stopped: from_events.stopped, ..results_of_reports(&Gradle, reports) }
    }
}
