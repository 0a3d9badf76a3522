//! The keys that have been joined so far, and every decision on the way.

use foldhash::HashSet;

use super::disjoint_sets::DisjointSets;
use super::timeline::Timeline;
use super::{Decision, Effect, LEAST_TO_OFFER, Level};
use crate::history::TestId;

pub const BY_HAND: &str = "flakesight.toml merges them";

/// How sure a proposed match is, and why.
#[derive(Clone, Copy)]
pub struct MatchScore {
    pub level: Level,
    pub confidence: f64,
    pub reason: &'static str,
}

pub struct Links<'a> {
    pub timeline: &'a Timeline<'a>,
    pub threshold: f64,
    sets: DisjointSets,
    splits: Vec<(TestId, TestId)>,
    decisions: Vec<Decision>,
}

impl<'a> Links<'a> {
    pub fn new(timeline: &'a Timeline<'a>, splits: Vec<(TestId, TestId)>, threshold: f64) -> Self {
        Self {
            timeline,
            threshold,
            sets: DisjointSets::new(timeline.runs.all_keys().len()),
            splits,
            decisions: Vec::new(),
        }
    }

    pub fn are_one(&self, a: TestId, b: TestId) -> bool {
        self.sets.of(self.timeline.index(a)) == self.sets.of(self.timeline.index(b))
    }

    /// The keys of the test that `key` is one of.
    pub fn keys_of(&self, key: TestId) -> Vec<TestId> {
        self.sets.with(self.timeline.index(key)).map(|at| self.timeline.all[at]).collect()
    }

    pub fn share_a_report(&self, a: TestId, b: TestId) -> bool {
        self.timeline.runs.shared_report(&self.keys_of(a), &self.keys_of(b)).is_some()
    }

    pub fn merge_by_hand(&mut self, old: TestId, new: TestId) {
        let (level, confidence) = (Level::Exact, 1.0);
        if !self.are_one(old, new) && self.share_a_report(old, new) {
            let reason = "flakesight.toml merges them, but one report has both";
            self.note(old, new, MatchScore { level, confidence, reason }, Effect::Refused);
        } else {
            self.decide(old, new, MatchScore { level, confidence, reason: BY_HAND });
        }
    }

    /// Applies a match if it reaches the threshold, and else offers it if it is likely enough. A
    /// split in the settings refuses it. The caller has ruled out all other objections.
    pub fn decide(&mut self, old: TestId, new: TestId, score: MatchScore) {
        let is_split = |&(a, b): &(TestId, TestId)| {
            (self.are_one(a, old) && self.are_one(b, new))
                || (self.are_one(a, new) && self.are_one(b, old))
        };
        match score.confidence >= self.threshold {
            _ if self.are_one(old, new) => {}
            is_sure if self.splits.iter().any(is_split) => {
                if is_sure {
                    let score = MatchScore { reason: "flakesight.toml splits them", ..score };
                    self.note(old, new, score, Effect::Refused);
                }
            }
            true => {
                self.note(old, new, score, Effect::Applied);
                if score.level != Level::Parameter {
                    self.sets.join(self.timeline.index(old), self.timeline.index(new));
                }
            }
            false if score.confidence >= LEAST_TO_OFFER => {
                self.note(old, new, score, Effect::Offered)
            }
            false => {}
        }
    }

    /// The keys of each test that has several, and the decisions.
    pub fn finish(mut self) -> (Vec<Vec<TestId>>, Vec<Decision>) {
        // An offer lapses once either of its keys has found a better match, or is offered again.
        let applied = || self.decisions.iter().filter(|one| one.effect == Effect::Applied);
        let olds: HashSet<TestId> = applied().map(|one| one.old).collect();
        let mut news: HashSet<TestId> = applied().map(|one| one.new).collect();
        self.decisions.reverse();
        self.decisions.retain(|one| {
            one.effect != Effect::Offered || (!olds.contains(&one.old) && news.insert(one.new))
        });
        let all = &self.timeline.all;
        (self.sets.joined().map(|set| set.map(|at| all[at]).collect()).collect(), self.decisions)
    }

    fn note(&mut self, old: TestId, new: TestId, score: MatchScore, effect: Effect) {
        let MatchScore { level, confidence, reason } = score;
        self.timeline.assume_gone(&self.keys_of(old));
        // Rounding down never shows a match at a threshold that it has not reached.
        let confidence = (confidence * 100.0 + 1e-9).floor() / 100.0;
        self.decisions.push(Decision { old, new, level, confidence, reason, effect });
    }
}
