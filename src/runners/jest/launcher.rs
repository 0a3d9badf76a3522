//! Starts Jest with our reporter.
//!
//! `--reporters` would replace the reporters of the user's configuration. So ours comes in through
//! `--filter`, which few projects use, and adds itself to them.

use super::Jest;
use crate::runners::Runner;
use crate::runners::command::script_or;
use crate::runners::launch::{
    Experimenter, Launch, Launcher, Request, SandboxPerFile, escaped_for_javascript, without_flags,
};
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
        // This unusual exit code lets our reporter tell failed tests from an error that comes after
        // them.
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
        if request.is_partial() {
            launch.add_flags(["--coverage=false"]);
        }
        if request.experiment.is_some() {
            launch.files.push(("jest-setup.cjs", include_str!("jest-setup.cjs").to_owned()));
        }
        Launch { failure_codes: &[99], ..launch }.with_plan(request)
    }

    fn experimenter(&self) -> Option<&dyn Experimenter> {
        Some(&SandboxPerFile { arguments_for_file })
    }
}

fn arguments_for_file(request: &Request, file: &str) -> Vec<String> {
    // Jest reads a path as a regular expression. An unescaped dot still matches, and is easier to read.
    let file = escaped_for_javascript(file).replace("\\.", ".");
    let ours = [file, "-t".to_owned(), request.title_pattern(" ")];
    [&ours[..], &without_flags(request.arguments, &["-t", "--testNamePattern"])].concat()
}
