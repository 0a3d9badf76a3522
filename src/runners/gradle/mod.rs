//! Gradle, with its test-retry plugin.

mod launcher;

use super::launch::Launcher;
use super::project::{ProjectFolder, Retries, Setup, run, unless};
use super::{PseudoTest, Runner};
use crate::model::Key;
use crate::source::Language;

const BUILD_FILES: &[&str] = &["build.gradle", "build.gradle.kts"];
const SETTINGS_FILES: &[&str] = &["settings.gradle", "settings.gradle.kts"];

pub struct Gradle;

impl Runner for Gradle {
    fn id(&self) -> &'static str {
        "gradle"
    }

    fn launcher(&self) -> Option<&dyn Launcher> {
        Some(self)
    }

    fn detect(&self, folder: &ProjectFolder) -> Option<Setup> {
        // A build of several modules need not have a build file at its top.
        let found_in = folder.file(BUILD_FILES).or(folder.file(SETTINGS_FILES))?;
        let build = found_in.replace("settings", "build");
        let (plugin, apply, retry) = match build.ends_with(".kts") {
            true => (
                r#"id("org.gradle.test-retry") version "1.6.2""#,
                r#"apply(plugin = "org.gradle.test-retry")"#,
                "tasks.withType<Test> { retry.maxRetries.set(2); reports.junitXml.mergeReruns.set(true) }",
            ),
            false => (
                "id 'org.gradle.test-retry' version '1.6.2'",
                "apply plugin: 'org.gradle.test-retry'",
                "tasks.withType(Test) { retry.maxRetries = 2; reports.junitXml.mergeReruns = true }",
            ),
        };
        // A plugin in the top-level build file is not applied to the modules automatically.
        let retry = match folder.file_with(SETTINGS_FILES, &["include"]) {
            Some(_) => format!("allprojects {{ {apply}; {retry} }}"),
            None => retry.to_owned(),
        };
        let steps = [folder.add(&build, Some("plugins"), plugin), folder.add(&build, None, &retry)];
        // Modules often get their settings from a convention plugin in a folder of its own.
        let mut scripts = folder.below.iter().map(|path| &path[folder.path.len()..]);
        let has_retries = scripts.any(|path| {
            (path.ends_with(".gradle") || path.ends_with(".gradle.kts"))
                && folder.has(path, &["maxRetries"])
        });
        Some(Setup {
            writes_reports: true,
            steps: vec![run(&self.usual_command(folder))],
            retries: Retries::Shown(unless(has_retries, steps)),
            covers_subfolders: true,
            ..folder.setup("Gradle", Language::Java, found_in)
        })
    }

    fn own_folders(&self) -> &[&str] {
        &["build/test-results/"]
    }

    /// Gradle uses these names for a failure before or after all the tests of a class.
    fn as_pseudo_test<'a>(&self, key: &'a Key) -> Option<PseudoTest<'a>> {
        let is_its_name = |key: &Key| {
            ["initializationError", "executionError", "classMethod"].contains(&&*key.name)
        };
        let is_test = move |other: &Key| other.classname == key.classname && !is_its_name(other);
        is_its_name(key).then(|| PseudoTest::hook(None, is_test))
    }
}
