//! Starts Vitest with our reporter, which also selects the tests and brings back the user's reporters.

use super::Vitest;
use crate::runners::Runner;
use crate::runners::command::script_or;
use crate::runners::launch::{
    Experimenter, Launch, Launcher, Request, SandboxPerFile, without_flags,
};
use crate::runners::project::ProjectFolder;

const REPORTER: (&str, &str) = ("vitest.mjs", include_str!("vitest.mjs"));

impl Launcher for Vitest {
    fn recognise(&self, words: &[&str]) -> Option<usize> {
        (words[0] == "vitest").then_some(1)
    }

    fn usual_command(&self, folder: &ProjectFolder) -> String {
        script_or(self, folder, "npx vitest")
    }

    fn can_shuffle(&self) -> bool {
        true
    }

    fn launch(&self, request: &Request) -> Launch {
        let mut launch = Launch::with_node_reporter(request, self.id(), REPORTER);
        launch.add_flags([format!("--reporter={}", request.path_of(REPORTER.0))]);
        // On a terminal it would go on watching. It refuses a flag that is given twice.
        if !request.has(&["--run"]) {
            launch.add_flags(["--run"]);
        }
        if let Some(seed) = request.seed {
            launch.remove_flags(&["--sequence.seed"]);
            launch.arguments.retain(|word| !word.starts_with("--sequence.shuffle"));
            let shuffle = ["--sequence.shuffle.files", "--sequence.shuffle.tests"];
            launch.add_flags(shuffle.into_iter().chain([&*format!("--sequence.seed={seed}")]));
        }
        if request.experiment.is_some() {
            launch.files.push(("vitest-setup.mjs", include_str!("vitest-setup.mjs").to_owned()));
        }
        if request.is_partial() {
            launch.remove_flags(&["--shard"]);
            launch
                .arguments
                .retain(|word| word != "--coverage" && !word.starts_with("--coverage.enabled"));
            launch.add_flags(["--coverage.enabled=false"]);
        }
        launch.with_plan(request)
    }

    fn experimenter(&self) -> Option<&dyn Experimenter> {
        Some(&SandboxPerFile { arguments_for_file })
    }
}

fn arguments_for_file(request: &Request, file: &str) -> Vec<String> {
    let mut arguments = without_flags(request.arguments, &["-t", "--testNamePattern"]);
    arguments.extend((!request.has(&["run", "--run"])).then(|| "--run".to_owned()));
    // Vitest 5 puts " > " between the titles, and earlier versions a space.
    arguments.extend([file.into(), "-t".into(), request.title_pattern("[ >]+")]);
    arguments
}
