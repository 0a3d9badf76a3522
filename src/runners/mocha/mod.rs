//! Mocha and Cypress, through Mocha's own xunit reporter or mocha-junit-reporter.

mod launcher;

use super::launch::Launcher;
use super::name::is_path;
use super::project::{ProjectFolder, Retries, Setup, run};
use super::{PseudoTest, Repeats, Runner, WrittenSuite};
use crate::model::{Key, pattern};
use crate::report::Written;
use crate::source::Language;

const NAME_OF_THE_RUN: &str = "Mocha Tests";

pub struct Mocha;

impl Runner for Mocha {
    fn id(&self) -> &'static str {
        "mocha"
    }

    fn launcher(&self) -> Option<&dyn Launcher> {
        Some(self)
    }

    fn detect(&self, folder: &ProjectFolder) -> Option<Setup> {
        let own = folder.file(&[".mocharc*"]);
        let found_in = own.or(folder.file_with(&["package.json"], &["\"mocha\""]))?;
        // mocha-junit-reporter does not start under Mocha 12, while Mocha's own reporter works in all.
        Some(Setup {
            writes_reports: folder.has(
                found_in,
                &[
                    ": mocha-junit",
                    "\": \"mocha-junit",
                    "'mocha-junit",
                    "reporter mocha-junit",
                    "=mocha-junit",
                    "xunit",
                ],
            ),
            steps: vec![run("npx mocha --reporter xunit --reporter-option output=junit.xml")],
            retries: Retries::Hidden(Vec::new()),
            report_path: Some("junit.xml"),
            ..folder.setup("Mocha", Language::JavaScript, found_in)
        })
    }

    fn wrote(&self, suite: &WrittenSuite) -> bool {
        suite.root.name == NAME_OF_THE_RUN || suite.group.name == "Root Suite"
    }

    fn normalise(&self, written: &mut Written) {
        // The xunit reporter has one suite, and gives it the time at which the run ended.
        written.is_stamped_at_end |= written.groups.iter().any(|it| &*it.suite == NAME_OF_THE_RUN);

        // Cypress names the spec only on the empty root suite that comes before its other suites.
        let mut spec = None;
        for group in &mut written.groups {
            match &group.file {
                file if group.name == "Root Suite" => spec = file.clone().zip(Some(group.root)),
                None => group.file = spec.clone().filter(|it| it.1 == group.root).map(|it| it.0),
                Some(_) => {}
            }
        }
        for case in written.cases.iter_mut().filter(|case| case.file.is_none()) {
            case.file.clone_from(&written.groups[case.group].file);
        }

        // A hook that is in no group stops the whole run when it fails.
        pattern!(ROOT_HOOK = r#"^"(?:before all|before each|after each)" hook"#);
        for case in written.cases.iter_mut().filter(|case| case.has_failed()) {
            let Key { classname, name, .. } = &*case.key;
            case.has_ended_the_run =
                ROOT_HOOK.is_match(name) && (classname.is_empty() || **classname == **name);
        }
    }

    fn repeats<'a>(&self, _: &'a Written) -> Repeats<'a> {
        Repeats::DifferentTests
    }

    /// Its exit code is its number of failures.
    fn explains_exit(&self, code: i64, failures: usize) -> bool {
        code <= failures as i64
    }

    /// Converts a key from mocha-junit-reporter to the key that the xunit reporter and `run` give the
    /// same test. The first has the innermost group as its suite, the title as its classname, and all
    /// titles together as its name. The second has the groups as its classname, and the title as its
    /// name.
    fn normalised_key(&self, key: &Key) -> Option<Key> {
        let Key { suite, classname, name } = key;
        let is_in_no_group =
            &**suite == "Root Suite" && (classname.is_empty() || **classname == **name);
        let (groups, title) = match is_in_no_group {
            true => ("", &**name),
            false => (name.strip_suffix(&**classname)?.strip_suffix(' ')?, &**classname),
        };
        let outer =
            groups.strip_suffix(&**suite).filter(|_| !suite.is_empty() && !title.is_empty());
        let is_its_key =
            is_in_no_group || outer.is_some_and(|it| it.is_empty() || it.ends_with(' '));
        is_its_key.then(|| Key {
            suite: NAME_OF_THE_RUN.into(),
            classname: groups.into(),
            name: title.into(),
        })
    }

    /// mocha-junit-reporter has the title as the classname, and the groups before it in the name.
    fn split_title<'a>(&self, key: &'a Key, name: &'a str) -> Option<(&'a str, &'a str)> {
        let title =
            Some(&*key.classname).filter(|it| !["", "test"].contains(it) && !is_path(it))?;
        Some((name.strip_suffix(title).filter(|groups| groups.ends_with(' '))?, title))
    }

    /// A hook that fails is a case such as `Cart "before all" hook: connects for "adds"`.
    fn as_pseudo_test<'a>(&self, key: &'a Key) -> Option<PseudoTest<'a>> {
        pattern!(HOOK = r#"(?s)^(.*?)"(?:before|after) (?:all|each)" hook(?:.*? for "(.*)"|.*)$"#);
        let found = HOOK.captures(&key.name)?;
        let (groups, test) = (found.get(1)?.as_str(), found.get(2).map_or("", |it| it.as_str()));
        // The xunit reporter has the groups in the classname instead.
        let class = if key.name.ends_with(&*key.classname) { "" } else { &key.classname };
        Some(PseudoTest::hook(None, move |other| {
            other.name.starts_with(groups)
                && other.name.ends_with(test)
                && other.classname.starts_with(class)
                && !HOOK.is_match(&other.name)
        }))
    }
}
