//! Ginkgo, through its own JUnit reporter. A suite's name is also the classname of its specs.

use super::{PseudoTest, Repeats, Runner, WrittenSuite};
use crate::model::Key;
use crate::report::Written;

pub struct Ginkgo;

impl Runner for Ginkgo {
    fn id(&self) -> &'static str {
        "ginkgo"
    }

    /// Version 2 begins the name of a spec with its kind. A report of version 1 has no such sign.
    fn wrote(&self, suite: &WrittenSuite) -> bool {
        suite.cases.iter().any(|case| case.key.name.starts_with("[It] "))
            && suite.all(|key| *key.classname == suite.group.name)
    }

    /// A spec is one case, however many attempts it took.
    fn repeats<'a>(&self, _: &'a Written) -> Repeats<'a> {
        Repeats::DifferentTests
    }

    /// Ginkgo 1 writes these two hooks only when they fail. Version 2 always writes them.
    fn as_pseudo_test<'a>(&self, key: &'a Key) -> Option<PseudoTest<'a>> {
        (key.classname == key.suite && matches!(&*key.name, "BeforeSuite" | "AfterSuite"))
            .then(|| PseudoTest::hook(Some(&key.suite), |_| true))
    }
}
