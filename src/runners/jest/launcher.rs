//! Starts Jest with our reporter.
//!
//! `--reporters` would replace the reporters of the user's configuration. So ours comes in through
//! `--filter`, which few projects use, and adds itself to them.

use std::collections::BTreeSet;

use super::Jest;
use crate::runners::Runner;
use crate::runners::command::script_or;
use crate::runners::launch::{Launch, Launcher, Request, literal_pattern};
use crate::runners::project::ProjectFolder;

const REPORTER: (&str, &str) = ("jest.cjs", include_str!("jest.cjs"));

impl Launcher for Jest {
    fn recognise(&self, words: &[&str]) -> Option<usize> {
        match words {
            ["jest", ..] => Some(1),
            ["react-scripts" | "craco", "test", ..] => Some(2),
            _ => None,
        }
    }

    fn usual_command(&self, folder: &ProjectFolder) -> String {
        script_or(self, folder, "npx jest")
    }

    fn can_shuffle(&self) -> bool {
        true
    }

    fn launch(&self, request: &Request) -> Launch {
        let mut launch = Launch::with_node_reporter(request, self.id(), REPORTER);
        launch.remove_flags(&["--testFailureExitCode"]);
        let filter = format!("--filter={}", request.path_of(REPORTER.0));
        // flakesight judges the tests, so the exit code is left to tell of anything else.
        launch.add_flags([&*filter, "--testFailureExitCode=0"]);
        if request.has(&["react-scripts", "craco", "--watchAll"]) {
            launch.add_flags(["--watchAll=false"]);
        } else if request.has(&["--watch"]) {
            launch.add_flags(["--watch=false"]);
        }
        if let Some(seed) = request.seed {
            launch.remove_flags(&["--seed"]);
            launch.add_flags(["--randomize", &format!("--seed={seed}"), "--testLocationInResults"]);
        }
        if let Some(tests) = request.only {
            let names =
                tests.iter().map(|test| literal_pattern(&test.file_and_titles().1.join(" ")));
            let names = Vec::from_iter(BTreeSet::from_iter(names)).join("|");
            launch.remove_flags(&["-t", "--testNamePattern", "--shard"]);
            launch.add_flags([&format!("--testNamePattern=^({names})$"), "--coverage=false"]);
        }
        launch.with_plan(request)
    }
}
