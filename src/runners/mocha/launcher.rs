//! Starts Mocha with our listener. Mocha takes only one reporter, so ours is loaded with `--require`,
//! and the user's reporter stays in place.

use super::Mocha;
use crate::runners::Runner;
use crate::runners::command::script_or;
use crate::runners::launch::{
    Abilities, Experimenter, Launch, Launcher, Request, SelectedTest, without_flags,
};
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
        if request.is_partial() || request.seed.is_some() {
            launch.add_flags(["--no-parallel"]);
        }
        if request.experiment.is_some() {
            launch.add_flags(["--reporter=spec"]);
        }
        launch.with_plan(request)
    }

    fn experimenter(&self) -> Option<&dyn Experimenter> {
        Some(self)
    }
}

impl Experimenter for Mocha {
    fn abilities(&self) -> Abilities {
        Abilities::WITH_REPORTER
    }

    fn group_of(&self, test: &SelectedTest) -> Option<String> {
        Some(test.file_and_titles().0)
    }

    fn runner_id(&self, test: &SelectedTest, path: &str) -> String {
        test.path_and_titles(path)
    }

    fn own_arguments(&self, request: &Request) -> Vec<String> {
        let mut arguments = without_flags(request.arguments, &["-g", "--grep", "-f", "--fgrep"]);
        arguments.retain(|word| word != "-i" && word != "--invert");
        arguments.extend(["--grep".to_owned(), request.title_pattern(" ")]);
        arguments
    }
}
