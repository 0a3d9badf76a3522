//! Maven's Surefire and Failsafe.

mod launcher;

use super::launch::Launcher;
use super::project::{ProjectFolder, Retries, Setup, run, unless};
use super::{PseudoTest, Runner};
use crate::model::Key;
use crate::source::Language;

pub struct Surefire;

impl Runner for Surefire {
    fn id(&self) -> &'static str {
        "surefire"
    }

    fn launcher(&self) -> Option<&dyn Launcher> {
        Some(self)
    }

    fn detect(&self, folder: &ProjectFolder) -> Option<Setup> {
        let pom = folder.file(&["pom.xml"])?;
        let reruns = "<surefire.rerunFailingTestsCount>2</surefire.rerunFailingTestsCount>";
        Some(Setup {
            writes_reports: true,
            steps: vec![run("mvn test")],
            retries: Retries::Shown(unless(
                folder.has(pom, &["rerunFailingTestsCount"]),
                [folder.add(pom, Some("<properties>"), reruns)],
            )),
            covers_subfolders: true,
            ..folder.setup("Maven Surefire", Language::Java, pom)
        })
    }

    fn own_folders(&self) -> &[&str] {
        &["target/surefire-reports/", "target/failsafe-reports/"]
    }

    /// A failure of a whole class is a case with the class's name, or in version 3 with none.
    fn as_pseudo_test<'a>(&self, key: &'a Key) -> Option<PseudoTest<'a>> {
        let is_class = !key.suite.is_empty()
            && key.classname.starts_with(&*key.suite)
            && !key.classname.contains([' ', '/']);
        let is_in_class = |other: &Key| other.classname.starts_with(&*key.classname);
        (is_class && (key.name.is_empty() || *key.name == *key.classname))
            .then(|| PseudoTest::hook(Some(&key.suite), is_in_class))
    }
}
