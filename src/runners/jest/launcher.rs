//! Starts Jest with our reporter.
//!
//! `--reporters` would replace the reporters of the user's configuration. So ours comes in through
//! `--filter`, which few projects use, and adds itself to them.

use super::Jest;
use crate::runners::Runner;
use crate::runners::command::script_or;
use crate::runners::launch::{Launch, Launcher, Request};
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
        // By this code our reporter tells failed tests from an error after them.
        launch.add_flags([&*filter, "--testFailureExitCode=99"]);
        if request.has(&["react-scripts", "craco", "--watchAll"]) {
            launch.add_flags(["--watchAll=false"]);
        } else if request.has(&["--watch"]) {
            launch.add_flags(["--watch=false"]);
        }
        if let Some(seed) = request.seed {
            launch.remove_flags(&["--seed"]);
            launch.add_flags(["--randomize", &format!("--seed={seed}"), "--testLocationInResults"]);
        }
        if request.only.is_some() {
            launch.add_flags(["--coverage=false"]);
        }
        Launch { failure_codes: &[99], ..launch }.with_plan(request)
    }
}
