//! The tests that a command would run, each with what an experiment needs to select it.

use std::path::Path;

use foldhash::{HashMap, HashSet};

use super::starter::TestStarter;
use crate::disk;
use crate::experiments::ExperimentStep;
use crate::history::Culprit;
use crate::model::{FilePath, Key};
use crate::report::{Execution, Report};
use crate::runners::launch::{Experimenter, Results, ResultsPart, SelectedTest};
use crate::runners::{self, RunnerTestId};

#[derive(Default)]
pub struct Inventory {
    /// The tests, in the order in which they usually run.
    pub tests: Vec<ListedTest>,
    pub groups: Vec<ListedGroup>,
    by_id: HashMap<String, usize>,
    by_key: HashMap<Key, usize>,
    by_test_id: HashMap<String, Option<usize>>,
}

pub struct ListedTest {
    pub selected: SelectedTest,
    /// The runner's own id for the test, which `run --only` accepts.
    pub runner_id: String,
    pub path: Option<FilePath>,
    pub process: String,
    pub group: Option<usize>,
    /// Whether it only runs other tests, as Go's do with their subtests.
    pub is_parent: bool,
}

pub struct ListedGroup {
    /// The runner's name for the group.
    pub name: String,
    pub process: String,
    /// Set if the group is a test with subtests, as in Go. Any other group is a file.
    pub test: Option<usize>,
    pub path: Option<FilePath>,
}

impl Inventory {
    /// Makes the inventory for a runner that selects tests by their keys, so that the keys end up on
    /// its command line.
    pub(super) fn of_keys(
        mut keys: Vec<Key>,
        starter: &TestStarter,
        runner: &dyn Experimenter,
    ) -> Self {
        // A key may come from someone else's history, and must not be taken for a flag.
        keys.retain(|key| !key.suite.starts_with('-') && !key.name.starts_with('-'));
        let executions = keys.into_iter().map(Execution::restored).collect();
        let part = ResultsPart::by_key(None, Report { executions, ..Report::default() });
        Self::of(&Results::of(part), starter, runner)
    }

    pub(super) fn of(results: &Results, starter: &TestStarter, runner: &dyn Experimenter) -> Self {
        let mut all = Self::default();
        let mut groups: HashMap<(String, String), usize> = HashMap::default();
        for part in &results.parts {
            let folder = part.folder.as_deref().map(|it| disk::real_path(Path::new(it)));
            for (id, execution) in part.ids.iter().zip(&part.report.executions) {
                if all.by_id.contains_key(id) {
                    continue;
                }
                let selected = SelectedTest::of(id, execution);
                let process = runner.process_of(&selected);
                let group = runner.group_of(&selected).map(|name| {
                    *groups.entry((process.clone(), name.clone())).or_insert_with(|| {
                        let path = folder
                            .as_ref()
                            .map(|it| starter.root.name_of(&disk::real_path(&it.join(&name))));
                        all.groups.push(ListedGroup {
                            name,
                            process: process.clone(),
                            test: None,
                            path,
                        });
                        all.groups.len() - 1
                    })
                });
                let path = execution.file.clone().or_else(|| all.groups[group?].path.clone());
                let runner_id = runner.runner_id(&selected, path.as_deref().unwrap_or_default());
                all.add(ListedTest { selected, runner_id, path, process, group, is_parent: false });
            }
        }
        all.find_parents(starter);
        all
    }

    fn add(&mut self, test: ListedTest) {
        let (at, key) = (self.tests.len(), &test.selected.key);
        self.by_id.insert(test.selected.id.clone(), at);
        self.by_key.entry(plain(key)).or_insert(at);
        self.by_test_id.entry(key.test_id()).and_modify(|only| *only = None).or_insert(Some(at));
        self.tests.push(test);
    }

    fn find_parents(&mut self, starter: &TestStarter) {
        let Some(runner) = starter.command.launcher else { return };
        let parents = self.tests.iter().map(|test| &test.selected.key).flat_map(|key| {
            runner
                .parents(&key.name)
                .into_iter()
                .map(|name| Key { name: name.into(), ..key.clone() })
        });
        for parent in HashSet::<Key>::from_iter(parents) {
            let Some(at) = self.index_of(&parent) else { continue };
            self.tests[at].is_parent = true;
            let process = &self.tests[at].process;
            let is_it = |group: &&mut ListedGroup| {
                (&*group.name, &group.process) == (&*parent.name, process)
            };
            self.groups.iter_mut().filter(is_it).for_each(|group| group.test = Some(at));
        }
    }

    /// Finds the test with this key. If its classname and name are unique, the suite need not match,
    /// because a project's own report may name the suite differently from our reporter.
    pub fn index_of(&self, key: &Key) -> Option<usize> {
        self.by_key.get(&plain(key)).copied().or_else(|| *self.by_test_id.get(&key.test_id())?)
    }

    /// Finds the test that `execution` belongs to. `id` is the execution's id in its results.
    pub(super) fn index_of_result(&self, id: &str, execution: &Execution) -> Option<usize> {
        self.by_id.get(id).or_else(|| self.by_key.get(&plain(&execution.key))).copied()
    }

    /// The tests that a person may mean by `typed`.
    pub fn named(&self, typed: &str) -> Vec<usize> {
        let with = |fits: &dyn Fn(&ListedTest) -> bool| {
            Some(Vec::from_iter((0..self.tests.len()).filter(|&at| fits(&self.tests[at]))))
                .filter(|it| !it.is_empty())
        };
        let runner_id = RunnerTestId::new(typed);
        with(&|test| test.runner_id == typed)
            .or_else(|| {
                with(&|test| {
                    test.selected.key.test_id() == typed || *test.selected.key.name == *typed
                })
            })
            .or_else(|| with(&|test| runner_id.fits(&test.selected.key, &|| test.path.as_deref())))
            .unwrap_or_default()
    }

    /// Finds a group by its path from the workspace's root, or by its runner's name for it.
    pub fn group_named(&self, name: &str) -> Option<usize> {
        self.groups
            .iter()
            .position(|group| group.name == name || group.path.as_deref() == Some(name))
    }

    pub(super) fn group_names(&self) -> Vec<String> {
        self.groups.iter().map(|group| group.name.clone()).collect()
    }

    /// The test that a step runs. For a step that loads a group, it is the parent test, if the group is
    /// one.
    pub fn test_in(&self, step: ExperimentStep) -> Option<usize> {
        match step {
            ExperimentStep::Run(test) => Some(test),
            ExperimentStep::Load(group) => self.groups[group].test,
        }
    }

    /// Describes a step as a culprit that can be stored. The hash of its body is left for the caller to
    /// fill in.
    pub fn culprit_for(&self, step: ExperimentStep) -> Culprit {
        let of_test = |at: usize| {
            let ListedTest { selected, path, .. } = &self.tests[at];
            Culprit { key: selected.key.clone(), is_file: false, path: path.clone(), body: None }
        };
        match step {
            ExperimentStep::Run(test) => of_test(test),
            ExperimentStep::Load(group) => {
                let ListedGroup { name, test, path, .. } = &self.groups[group];
                test.map(of_test).unwrap_or_else(|| {
                    let name = path.as_deref().unwrap_or(name).into();
                    let key = Key { suite: "".into(), classname: "".into(), name };
                    Culprit { key, is_file: true, path: path.clone(), body: None }
                })
            }
        }
    }

    /// The reverse of [`Self::culprit_for`]. It gives `None` if the command no longer has that test or
    /// file.
    pub(super) fn step_for(&self, culprit: &Culprit) -> Option<ExperimentStep> {
        if culprit.is_file {
            return self.group_named(&culprit.key.name).map(ExperimentStep::Load);
        }
        let test = self.index_of(&culprit.key)?;
        let group = self.groups.iter().position(|group| group.test == Some(test));
        Some(group.map_or(ExperimentStep::Run(test), ExperimentStep::Load))
    }
}

fn plain(key: &Key) -> Key {
    runners::normalised_key(key).unwrap_or_else(|| key.clone())
}
