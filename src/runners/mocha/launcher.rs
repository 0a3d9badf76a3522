//! Starts Mocha with our listener. Mocha has room for one reporter only, which stays the user's.

use super::Mocha;
use crate::runners::Runner;
use crate::runners::command::script_or;
use crate::runners::launch::{Launch, Launcher, Request};
use crate::runners::project::ProjectFolder;

const REPORTER: (&str, &str) = ("mocha.cjs", include_str!("mocha.cjs"));

impl Launcher for Mocha {
    fn recognise(&self, words: &[&str]) -> Option<usize> {
        matches!(words[0], "mocha" | "_mocha" | "ts-mocha").then_some(1)
    }

    fn usual_command(&self, folder: &ProjectFolder) -> String {
        script_or(self, folder, "npx mocha")
    }

    fn can_shuffle(&self) -> bool {
        true
    }

    fn launch(&self, request: &Request) -> Launch {
        let mut launch = Launch::with_node_reporter(request, self.id(), REPORTER);
        launch.add_flags([format!("--require={}", request.path_of(REPORTER.0))]);
        // In parallel mode the tests are loaded in other processes, out of our reach.
        if request.only.is_some() || request.seed.is_some() {
            launch.add_flags(["--no-parallel"]);
        }
        launch.with_plan(request)
    }
}
