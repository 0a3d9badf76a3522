//! Works out all the findings of a snapshot. Given an earlier snapshot, it judges again only the tests
//! and entries that the change between them touches.

use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;
use roaring::RoaringBitmap;

use super::on_register::EntryJudgement;
use super::on_tests::{TestJudgement, one_for_each_definition};
use super::{Facts, Finding, Snapshot};
use crate::history::TestId;
use crate::model::SETTINGS_FILE;

/// Fewer tests than this are not worth another thread.
const TESTS_A_THREAD: usize = 16;

pub(super) struct Judgements {
    /// The judgements of the tests that have failed, or have an entry or a cause.
    tests: HashMap<TestId, Arc<TestJudgement>>,
    entries: Vec<Arc<EntryJudgement>>,
    /// In the order of their places.
    findings: Vec<Arc<Finding>>,
}

/// The judgements of an earlier snapshot, and what has changed since.
struct Reusable<'a> {
    earlier: &'a Judgements,
    touched: RoaringBitmap,
    /// Whether any key has come, gone or been joined, which may match an entry to another test.
    has_other_tests: bool,
}

impl Snapshot {
    /// In the order of their places.
    pub fn findings(&self) -> &[Arc<Finding>] {
        &self.judgements(None).findings
    }

    pub fn findings_in(&self, path: &str) -> &[Arc<Finding>] {
        let all = self.findings();
        let start = all.partition_point(|finding| *finding.location.path < *path);
        &all[start..all.partition_point(|finding| *finding.location.path <= *path)]
    }

    /// Computes the findings and the search index ahead of any request, reusing what it can from
    /// `earlier`.
    pub fn prepare(&self, earlier: &Self) {
        self.judgements(Some(earlier));
        self.facts.runs.tests_containing("").next();
    }

    /// For each entry, the text that describes its progress to recovery.
    pub fn entries_progress(&self) -> impl Iterator<Item = &str> {
        self.judgements(None).entries.iter().map(|entry| &*entry.progress)
    }

    fn judgements(&self, earlier: Option<&Self>) -> &Judgements {
        self.judgements
            .get_or_init(|| self.judge(earlier.and_then(|it| self.reusable(it)).as_ref()))
    }

    fn reusable<'a>(&self, earlier: &'a Self) -> Option<Reusable<'a>> {
        let (now, before) = (&self.facts, &earlier.facts);
        let inputs = |facts: &Facts| {
            let register = facts.register.as_ref().map(Arc::as_ptr);
            (Arc::as_ptr(&facts.locator), register, facts.register_path.clone(), facts.today)
        };
        if inputs(now) != inputs(before) || now.settings != before.settings {
            return None;
        }
        let mut touched = now.runs.changed_since(&before.runs)?;
        let has_other_tests = !Arc::ptr_eq(&now.resolution, &before.resolution);
        if has_other_tests {
            let inherited = now.resolution.decisions.iter().filter(|one| one.is_inheritance());
            touched.extend(inherited.map(|one| one.old.key));
        }
        Some(Reusable { earlier: earlier.judgements.get()?, touched, has_other_tests })
    }

    fn judge(&self, reusable: Option<&Reusable>) -> Judgements {
        let (runs, matches) = (&self.facts.runs, self.matches());
        let is_touched =
            |test: TestId, by: &Reusable| runs.keys_of(test).any(|it| by.touched.contains(it.key));

        let mut due = runs.failed_tests();
        due.extend(matches.entry_of.keys());
        due.extend(runs.diagnosed_tests());
        let mut tests = HashMap::default();
        due.retain(|&test| {
            let known = reusable.filter(|by| !is_touched(test, by)).and_then(|by| {
                let known = by.earlier.tests.get(&test).filter(|it| !it.depends_on_others)?;
                let meets_gone_condition =
                    |how| self.meets_gone_condition(how, runs.last_run(test).report);
                if known.gone_condition.is_some_and(meets_gone_condition) {
                    return None;
                }
                let is_listed = known.has_entry || matches.entry_of.contains_key(&test);
                (!(is_listed && by.has_other_tests)).then_some(known)
            });
            known.map(|known| tests.insert(test, known.clone())).is_none()
        });
        let due = Vec::from_iter(due).into_par_iter().with_min_len(TESTS_A_THREAD);
        tests.extend(due.map(|test| (test, Arc::new(self.judge_test(test)))).collect::<Vec<_>>());

        let judge_entry = |(at, entry): (usize, _)| {
            let matched = &matches.entries[at];
            let stands = |by: &&Reusable| {
                let is_plain = |&test: &TestId| {
                    !is_touched(test, by)
                        && self.successors(test).is_empty()
                        && tests.get(&test).is_none_or(|it| !it.depends_on_others)
                };
                !by.has_other_tests
                    && matched.renamed.is_none()
                    && matched.tests.iter().all(is_plain)
            };
            let known = reusable.filter(stands).map(|by| by.earlier.entries[at].clone());
            known.unwrap_or_else(|| Arc::new(self.judge_entry(entry)))
        };
        let entries = self.entries().par_iter().with_min_len(TESTS_A_THREAD).enumerate();
        let entries: Vec<Arc<EntryJudgement>> = entries.map(judge_entry).collect();

        let settings = self.facts.settings_problems.iter();
        let on_settings =
            settings.map(|problem| Finding::of(&SETTINGS_FILE.into(), problem.clone()));
        let others = self
            .on_whole_register()
            .into_iter()
            .chain(self.on_reports())
            .chain(self.on_polluters())
            .chain(on_settings);
        let mut findings = one_for_each_definition(tests.values().map(|it| &**it), runs);
        findings.extend(entries.iter().flat_map(|entry| entry.findings.iter().cloned()));
        findings.extend(others.filter_map(|finding| self.as_configured(finding)));
        findings.sort();
        Judgements { tests, entries, findings }
    }

    /// The finding with the severity that the settings give it, unless they turn it off.
    pub(super) fn as_configured(&self, finding: Finding) -> Option<Arc<Finding>> {
        let severity = self.facts.settings.severity(finding.code, finding.severity)?;
        Some(Arc::new(Finding { severity, ..finding }))
    }
}
