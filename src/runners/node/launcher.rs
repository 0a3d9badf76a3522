//! Starts `node --test` with our reporter. Node takes no flag after a file's name, so the reporter comes
//! through a variable, which also reaches a command in a package's script.

use std::collections::BTreeSet;

use super::NodeTest;
use crate::runners::Runner;
use crate::runners::command::script_or;
use crate::runners::launch::{Launch, Launcher, Request, literal_pattern};
use crate::runners::project::ProjectFolder;

const REPORTER: (&str, &str) = ("node.cjs", include_str!("node.cjs"));

impl Launcher for NodeTest {
    fn recognise(&self, words: &[&str]) -> Option<usize> {
        (["node", "tsx"].contains(&words[0]) && words.contains(&"--test")).then_some(1)
    }

    fn usual_command(&self, folder: &ProjectFolder) -> String {
        script_or(self, folder, "node --test")
    }

    fn launch(&self, request: &Request) -> Launch {
        let mut launch = Launch::with_node_reporter(request, self.id(), REPORTER);
        // Node reads a quoted value as JSON does. On Windows it imports a reporter only by its URL.
        let path = request.path_of(REPORTER.0);
        let [file, module] =
            [&path, &if cfg!(windows) { format!("file:///{path}") } else { path.clone() }]
                .map(|text| serde_json::Value::from(&**text).to_string());
        let mut options = format!("--test-reporter={module} --test-reporter-destination=stdout");

        // Once there are two reporters, each needs a destination.
        let inherited = (request.variable)("NODE_OPTIONS").unwrap_or_default();
        let has = |flag: &str| {
            request.has(&[flag]) || inherited.split([' ', '=']).any(|word| word == flag)
        };
        options += match (has("--test-reporter"), has("--test-reporter-destination")) {
            (false, _) => " --test-reporter=spec --test-reporter-destination=stdout",
            (true, false) => " --test-reporter-destination=stdout",
            (true, true) => "",
        };
        if let Some(tests) = request.only {
            options += &format!(" --require={file}");
            // A subtest runs only if the tests around it do, so the pattern has all their titles. If
            // `--test` is inside a package's script, the pattern cannot be added, and the whole file
            // runs.
            let titles =
                BTreeSet::from_iter(tests.iter().flat_map(|test| test.file_and_titles().1));
            let pattern =
                Vec::from_iter(titles.iter().map(|title| literal_pattern(title))).join("|");
            if request.arguments.iter().any(|word| word == "--test") {
                launch.remove_flags(&["--test-name-pattern", "--test-shard"]);
                launch.arguments.insert(0, format!("--test-name-pattern=^({pattern})$"));
            }
        }
        launch.variables.push(request.extended("NODE_OPTIONS", " ", &options));
        launch.with_plan(request)
    }
}
