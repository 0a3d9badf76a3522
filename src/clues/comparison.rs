//! Finds the conditions under which a test fails too often for chance.
//!
//! A test's rate drifts as the code changes, and so does much else: tests are added, and machines come and
//! go. So a run is only ever compared with its neighbours in time. The runs are put in small groups, and
//! Fisher's exact test is taken over all the groups together.

use indexmap::IndexMap;

use super::{Clue, ClueKind, LEAST_FAILURES, MOST_CHANCE, RunSample, SampleSet, TestRecord};
use crate::evidence::{Rate, chance_of_excess};

/// A group has at least so many runs, and all the runs of each of its revisions.
const RUNS_IN_A_GROUP: usize = 10;

/// A condition must make a failure so many times as likely.
const LEAST_FACTOR: f64 = 2.5;

/// Only so many candidates get the exact test, which is slow. A quick score picks them.
const MOST_TESTED: usize = 100;

/// Some of a test's runs, in the groups within which they may be compared.
pub struct GroupedRuns {
    among: SampleSet,
    failed: SampleSet,
    /// The groups that have both passes and failures. The others carry no information.
    groups: Vec<Vec<usize>>,
}

/// A condition under which the test fails more often.
pub struct Association<T> {
    /// All the candidates that hold in exactly these samples.
    pub candidates: Vec<T>,
    pub samples: SampleSet,
    pub with: Rate,
    pub without: Rate,
    /// The p-value, before correcting for the number of candidates.
    pub chance: f64,
    /// How many distinct candidates were tried.
    pub tried: usize,
}

impl GroupedRuns {
    /// Only samples for which `kind` has the same answer are compared with each other.
    pub fn new<'a, K: Ord>(
        record: &TestRecord<'a>,
        among: SampleSet,
        kind: impl Fn(&RunSample<'a>) -> K,
    ) -> Self {
        let (samples, mut sorted) = (&record.samples, Vec::from_iter(among.ones()));
        sorted.sort_by_key(|&at| (kind(&samples[at]), samples[at].revision));
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for alike in sorted.chunk_by(|&a, &b| kind(&samples[a]) == kind(&samples[b])) {
            let mut group = Vec::new();
            for revision in alike.chunk_by(|&a, &b| samples[a].revision == samples[b].revision) {
                if group.len() >= RUNS_IN_A_GROUP {
                    groups.push(std::mem::take(&mut group));
                }
                group.extend(revision);
            }
            groups.push(group);
        }
        let failed = &record.samples_where(|sample| sample.has_failed) & &among;
        groups.retain(|group| group.iter().any(|&at| failed[at] != failed[group[0]]));
        Self { among, failed, groups }
    }

    /// Compares only runs that are on the same variant, and are either all local or all from CI.
    pub fn of_like_runs(record: &TestRecord, among: SampleSet) -> Self {
        Self::new(record, among, |sample| (sample.variant, sample.is_local))
    }

    /// The candidates under which the test fails more often, the lowest p-value first. Each
    /// candidate comes with the samples in which it holds.
    pub fn associations<T>(
        &self,
        candidates: impl Iterator<Item = (T, SampleSet)>,
    ) -> Vec<Association<T>> {
        let mut distinct: IndexMap<SampleSet, Vec<T>, foldhash::fast::RandomState> =
            IndexMap::default();
        let all = self.among.count_ones(..);
        for (candidate, mut samples) in candidates {
            samples.intersect_with(&self.among);
            if (LEAST_FAILURES..all).contains(&samples.count_ones(..)) {
                distinct.entry(samples).or_default().push(candidate);
            }
        }
        let tried = distinct.len();
        let promising = distinct.into_iter().filter_map(|(samples, candidates)| {
            let (with, without) = rates(&samples, &self.among, &self.failed);
            (with.failed >= LEAST_FAILURES && with.share() >= LEAST_FACTOR * without.share())
                .then_some(Association { candidates, samples, with, without, chance: 1.0, tried })
        });
        let mut found = Vec::from_iter(promising);
        found.sort_by(|a, b| b.quick_score().total_cmp(&a.quick_score()));
        found.truncate(MOST_TESTED);
        for one in &mut found {
            let table = |group: &Vec<usize>| {
                let mut rates = [Rate::default(); 2];
                group
                    .iter()
                    .for_each(|&at| rates[usize::from(!one.samples[at])].add(self.failed[at]));
                rates.into()
            };
            one.chance = chance_of_excess(self.groups.iter().map(table));
        }
        found.sort_by(|a, b| a.chance.total_cmp(&b.chance));
        found
    }
}

/// The failures in `samples`, and in the rest of `among`.
pub fn rates(samples: &SampleSet, among: &SampleSet, failed: &SampleSet) -> (Rate, Rate) {
    let with = Rate { failed: samples.intersection_count(failed), runs: samples.count_ones(..) };
    let (failures, runs) = (failed.count_ones(..), among.count_ones(..));
    (with, Rate { failed: failures - with.failed, runs: runs - with.runs })
}

impl<T> Association<T> {
    /// With Bonferroni's correction for the number of candidates.
    fn corrected_chance(&self) -> f64 {
        self.chance * self.tried as f64
    }

    pub fn is_significant(&self) -> bool {
        self.corrected_chance() < MOST_CHANCE
    }

    pub fn clue(&self, kind: ClueKind) -> Clue {
        Clue { kind, with: self.with, without: self.without, chance: self.corrected_chance() }
    }

    /// Pearson's chi-squared, without a factor that all candidates share.
    fn quick_score(&self) -> f64 {
        let difference = self.with.share() - self.without.share();
        difference * difference * (self.with.runs * self.without.runs) as f64
    }
}
