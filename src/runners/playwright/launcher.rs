//! Starts Playwright Test with our reporter beside the user's.

use std::collections::BTreeSet;

use super::Playwright;
use crate::runners::Runner;
use crate::runners::command::script_or;
use crate::runners::launch::{
    EventListener, Launch, Launcher, Request, SelectedTest, Titles, literal_pattern,
};
use crate::runners::project::ProjectFolder;

const REPORTER: (&str, &str) = ("playwright.cjs", include_str!("playwright.cjs"));

impl Launcher for Playwright {
    fn recognise(&self, words: &[&str]) -> Option<usize> {
        words.starts_with(&["playwright", "test"]).then_some(2)
    }

    fn usual_command(&self, folder: &ProjectFolder) -> String {
        script_or(self, folder, "npx playwright test")
    }

    fn launch(&self, request: &Request) -> Launch {
        let mut launch = Launch {
            listener: Box::new(EventListener { runner: self.id(), titles: Titles::Unique }),
            variables: vec![
                // Playwright's own editor extension adds its reporter through this variable too. Only
                // the latest versions have `--add-reporter`.
                ("PW_TEST_REPORTER", request.path_of(REPORTER.0)),
                // Otherwise, after a failure, Playwright would serve its report until a person stops
                // it.
                ("PLAYWRIGHT_HTML_OPEN", "never".to_owned()),
            ],
            ..Launch::with_node_reporter(request, self.id(), REPORTER)
        };
        if let Some(tests) = request.only {
            let patterns = Vec::from_iter(BTreeSet::from_iter(tests.iter().map(pattern))).join("|");
            launch.remove_flags(&["--shard"]);
            // The whole run's reports, and the traces of its failures, stay as they are.
            let output = format!("--output={}", request.path_of("output"));
            launch.add_flags([&format!("--grep=({patterns})$"), "--reporter=list", &output]);
        }
        launch.with_plan(request)
    }
}

/// Playwright matches the project, the file and the titles, each followed by its tags.
fn pattern(test: &SelectedTest) -> String {
    let (file, titles) = test.file_and_titles();
    let name = file.rsplit(['/', '\\']).next().map(str::to_owned);
    let parts = name.iter().chain(&titles).map(|part| literal_pattern(part) + r"(\x20@\S+)*");
    Vec::from_iter(parts).join(r"\x20")
}
