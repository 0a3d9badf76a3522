//! Playwright. A suite is one file on one project, and titles are unique in a file.

mod launcher;

use super::launch::Launcher;
use super::name::is_path;
use super::project::{ProjectFolder, Retries, Setup, unless};
use super::{Repeat, Repeats, Runner, WrittenSuite};
use crate::model::Key;
use crate::report::Written;
use crate::source::Language;

const SEPARATOR: &str = " › ";

pub struct Playwright;

impl Runner for Playwright {
    fn id(&self) -> &'static str {
        "playwright"
    }

    fn launcher(&self) -> Option<&dyn Launcher> {
        Some(self)
    }

    fn detect(&self, folder: &ProjectFolder) -> Option<Setup> {
        let own = folder.file(&["playwright.config.*"]);
        let found_in = own.or(folder.file_with(&["package.json"], &["\"@playwright/test\""]))?;
        let file = own.unwrap_or("playwright.config.ts");
        let line = r#"reporter: [["list"], ["junit", { outputFile: "reports/playwright.xml", includeRetries: true }]],"#;
        let retries = match folder.has(file, &["includeRetries: true"]) {
            true => Retries::Shown(unless(
                folder.has(file, &["retries"]),
                [folder.add(file, None, "retries: 2,")],
            )),
            false => Retries::Hidden(vec![folder.add(
                file,
                Some("the junit reporter's options"),
                "includeRetries: true",
            )]),
        };
        Some(Setup {
            writes_reports: folder.has(file, &["'junit'", "\"junit\""]),
            steps: vec![folder.add(file, None, line)],
            retries,
            report_path: Some("reports/"),
            ..folder.setup("Playwright", Language::JavaScript, found_in)
        })
    }

    fn wrote(&self, suite: &WrittenSuite) -> bool {
        suite.is_one_script()
            && (suite.root.has_id
                || suite.cases.iter().any(|case| case.key.name.contains(SEPARATOR)))
    }

    /// Makes Playwright's project the variant. JUnit XML has the project as the hostname, and CTRF has
    /// it before the file in the suite.
    fn normalise(&self, written: &mut Written) {
        for group in written.groups.iter_mut().filter(|group| group.runner == Some(self.id())) {
            group.variant = group.hostname.take();
        }
        for case in written.cases.iter_mut().filter(|_| written.other_format.is_some()) {
            let key = case.key.clone();
            let mut parts: Vec<&str> = key.suite.split(" / ").chain([&*key.name]).collect();
            let Some(at) = parts.iter().position(|part| is_path(part)) else { continue };
            let (titles, file) = (parts.split_off(at + 1), parts[at]);
            let project = parts[..at].first().filter(|name| !name.is_empty());
            written.groups[case.group].variant = project.map(|&name| name.into());
            case.set_key(file, file, &titles.join(SEPARATOR));
        }
    }

    fn repeats<'a>(&self, _: &'a Written) -> Repeats<'a> {
        Repeats::SameTest(Box::new(|_, _| Repeat::Retry))
    }

    fn split_title<'a>(&self, key: &'a Key, name: &'a str) -> Option<(&'a str, &'a str)> {
        name.rsplit_once(SEPARATOR).filter(|_| is_path(&key.classname))
    }
}
