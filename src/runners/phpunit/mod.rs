//! PHPUnit, and Pest, which is built on it.

mod launcher;

use super::launch::Launcher;
use super::project::{ProjectFolder, Setup, run};
use super::{PseudoTest, Runner, WrittenSuite};
use crate::model::{Key, Status, pattern};
use crate::report::{Role, Written};
use crate::source::Language;

/// The limit on an attempt's number. No real run retries this often, and a huge number in a name must
/// not fill the memory.
const MOST_ATTEMPTS: usize = 20;

pub struct Phpunit;

impl Runner for Phpunit {
    fn id(&self) -> &'static str {
        "phpunit"
    }

    fn launcher(&self) -> Option<&dyn Launcher> {
        Some(self)
    }

    fn detect(&self, folder: &ProjectFolder) -> Option<Setup> {
        let own = folder.file(&["phpunit.xml", "phpunit.dist.xml", "phpunit.xml.dist"]);
        let found_in = own.or(folder.file_with(&["composer.json"], &["phpunit/phpunit"]))?;
        let step = match own {
            Some(file) if folder.has(file, &["<logging>"]) => {
                folder.add(file, Some("<logging>"), r#"<junit outputFile="reports/junit.xml"/>"#)
            }
            Some(file) => folder.add(
                file,
                Some("<phpunit>"),
                r#"<logging><junit outputFile="reports/junit.xml"/></logging>"#,
            ),
            None => run("vendor/bin/phpunit --log-junit reports/junit.xml tests"),
        };
        Some(Setup {
            writes_reports: folder.has(found_in, &["<junit ", "type=\"junit\"", "--log-junit"]),
            steps: vec![step],
            report_path: Some("reports/"),
            ..folder.setup("PHPUnit", Language::Php, found_in)
        })
    }

    fn wrote(&self, suite: &WrittenSuite) -> bool {
        suite
            .cases
            .first()
            .and_then(|case| case.file.as_ref())
            .is_some_and(|it| it.ends_with(".php"))
    }

    /// PHPUnit can retry tests from version 13.3 on. It writes only the deciding attempt, whose name
    /// has its number.
    fn normalise(&self, written: &mut Written) {
        for case in &mut written.cases {
            let key = case.key.clone();
            if let Some((name, Some(attempt))) = without_number(&key.name) {
                case.set_key(&key.suite, &key.classname, name);
                for _ in 1..attempt.min(MOST_ATTEMPTS) {
                    case.add_result(Role::Before, Status::Fail, || None);
                }
            }
        }
    }

    /// Reduces the suite to the test's class, which is its only stable part. PHPUnit nests the class
    /// inside the path of `phpunit.xml` and a configured suite, or inside a suite for the command's
    /// arguments. Within the class it adds a suite for each method that has data sets or retries.
    fn normalised_key(&self, key: &Key) -> Option<Key> {
        let numbered = without_number(&key.name).map(|(name, _)| name);
        if !key.suite.contains(['/', ':']) && numbered.is_none() {
            return None;
        }
        let innermost = key.suite.rsplit(" / ").next()?;
        let class = innermost.split("::").next()?;
        // PHPUnit looks only in classes whose names end in `Test`, unless it is told otherwise.
        let is_its_suite = class.ends_with("Test")
            || class.contains('\\')
            || innermost.contains("::")
            || key.suite.starts_with("CLI Arguments / ")
            || key.suite.split(" / ").next()?.contains("phpunit.");
        let is_its_class = [class, &class.replace('\\', ".")].contains(&&*key.classname);
        let name = numbered.unwrap_or(&key.name).into();
        (is_its_suite && is_its_class).then(|| Key { suite: class.into(), name, ..key.clone() })
    }

    fn as_pseudo_test<'a>(&self, key: &'a Key) -> Option<PseudoTest<'a>> {
        matches!(&*key.name, "setUpBeforeClass" | "tearDownAfterClass")
            .then(|| PseudoTest::hook(None, |other| other.classname == key.classname))
    }
}

/// The name in `testPays (attempt 2 of 3)` or `testPays (repetition 2 of 3)`, and the attempt.
fn without_number(name: &str) -> Option<(&str, Option<usize>)> {
    pattern!(NUMBERED = r"(?s)^(.+) \((?:attempt (\d+)|repetition \d+) of \d+\)$");
    let found = name.ends_with(')').then(|| NUMBERED.captures(name))??;
    Some((found.get(1)?.as_str(), found.get(2).and_then(|number| number.as_str().parse().ok())))
}
