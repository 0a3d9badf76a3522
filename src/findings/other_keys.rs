//! A test's other keys and its family: where they put it in the source, and what to say of them.

use super::card::Line;
use super::{Snapshot, Test, sentences, strict_hints};
use crate::evidence::{Defined, Evidence};
use crate::history::{Fingerprint, TestId};
use crate::identity::{Decision, Effect};
use crate::locate::{Hints, Location, only};
use crate::model::Key;
use crate::model::words::count;
use crate::runners::Name;

/// A body that is at least this similar to a test's last known body belongs to that test, even if
/// it was edited along with the name.
const SAME_BODY: f64 = 0.75;

const ALIASES_SHOWN: usize = 2;

impl Snapshot {
    /// The tests that have taken the place of one that was parameterized.
    pub fn successors(&self, test: TestId) -> Vec<TestId> {
        let (runs, resolution) = (&self.facts.runs, &self.facts.resolution);
        let of_key = |key| resolution.about(key).filter(move |one| one.old == key);
        let inheritances = runs.keys_of(test).flat_map(of_key).filter(|one| one.is_inheritance());
        inheritances.map(|one| runs.test_with(one.new)).collect()
    }

    /// Each earlier key, with the decision that made it this test's.
    pub fn aliases(&self, test: TestId) -> impl DoubleEndedIterator<Item = (&Key, &Decision)> {
        self.facts.runs.aliases(test).iter().filter_map(|&alias| {
            let joins = self.facts.resolution.joins(alias);
            Some((self.facts.runs.key(alias), joins.min_by_key(|one| one.old != alias)?))
        })
    }

    /// The matches under the threshold, each with the other test's key.
    pub fn offers(&self, test: TestId) -> impl Iterator<Item = (&Key, &Decision)> {
        let runs = &self.facts.runs;
        let offered = runs.keys_of(test).flat_map(|key| self.facts.resolution.about(key));
        offered.filter(|one| one.effect == Effect::Offered).filter_map(move |one| {
            let other = [one.old, one.new].into_iter().find(|&key| runs.test_with(key) != test)?;
            Some((runs.key(other), one))
        })
    }

    /// What the members of its family have in common, if it is in one.
    pub fn family(&self, test: &Test) -> Option<String> {
        let own = |key: &Key, at: Option<&Location>| {
            Name::of(key, None).family(key).or_else(|| {
                let at = at?;
                Some(format!(
                    "{}::{}",
                    at.path,
                    self.facts.locator.fingerprint(at)?.template?.shown()
                ))
            })
        };
        let successor = self
            .successors(test.evidence.test)
            .first()
            .map(|&successor| self.facts.runs.key(successor));
        own(successor.unwrap_or(test.evidence.key), test.location())
    }

    /// Locates a test whose latest key is not in the source. It may be there under an earlier key,
    /// as after switching branches, under the key of a parameterized successor, or under a new name
    /// that has not run yet.
    pub(super) fn trace(&self, test: TestId) -> Option<Location> {
        let runs = &self.facts.runs;
        let aliases = runs.aliases(test).iter().rev().map(|&alias| (alias, true));
        let mut others =
            aliases.chain(self.successors(test).first().map(|&successor| (successor, false)));
        let find = |(key, is_past): (TestId, bool)| {
            let run = runs.last_run(key);
            let found =
                self.facts.locator.find(run.key, &Hints { is_past, ..strict_hints(&run) }).ok()?;
            only(found)
        };
        others.find_map(find).or_else(|| self.renamed_since(self.last_defined(test)?))
    }

    /// The tests whose last known definition was in this file.
    pub(super) fn last_defined_in(&self, path: &str) -> Vec<(TestId, &Fingerprint)> {
        let runs = &self.facts.runs;
        let is_here = |defined: &&Fingerprint| *defined.path == *path;
        let keys = runs.source_log.states.iter().filter(|(_, states)| {
            states.iter().any(|one| one.definition.as_ref().filter(is_here).is_some())
        });
        let keys = keys.flat_map(|(&key, _)| runs.with_key_id(key));
        keys.filter_map(|key| Some((runs.test_with(key), self.last_defined(key).filter(is_here)?)))
            .collect()
    }

    /// The key's last known definition. Later states may have none, if other tests have run since
    /// the source lost it.
    pub(super) fn last_defined(&self, key: TestId) -> Option<&Fingerprint> {
        self.facts.runs.source_states(key).rev().find_map(|state| state.definition.as_ref())
    }

    /// Finds a test that was renamed since its last run: the only definition in its file that has
    /// its body and is not another test's.
    fn renamed_since(&self, before: &Fingerprint) -> Option<Location> {
        let body = before.body.as_ref()?;
        let fingerprints = self.facts.locator.fingerprints(&before.path).filter(|fingerprint| {
            let is_between = fingerprint.between == before.between;
            fingerprint.body.is_some_and(|now| match body.similarity(now) {
                1.0 => is_between || !body.is_trivial(),
                similarity => is_between && !body.is_trivial() && similarity >= SAME_BODY,
            })
        });
        let mut fingerprints: Vec<_> = fingerprints.collect();
        if !fingerprints.is_empty() {
            let others = self.last_defined_in(&before.path);
            fingerprints.retain(|fingerprint| {
                others
                    .iter()
                    .all(|(_, other)| other.title != fingerprint.title || other.is_at(before))
            });
        }
        if fingerprints.len() > 1 {
            fingerprints.retain(|fingerprint| fingerprint.between == before.between);
        }
        fingerprints
            .pop()
            .filter(|_| fingerprints.is_empty())
            .map(|fingerprint| fingerprint.location)
    }

    /// Whether a finding on the test would be about nothing that still runs.
    pub(super) fn is_obsolete(&self, test: &Test) -> bool {
        let Some(&successor) = self.successors(test.evidence.test).first() else {
            return test.is_gone;
        };
        // A flaky test that has gained parameters keeps its finding, until its successors have
        // enough runs to be judged by themselves.
        !test.evidence.verdict().is_unreliable()
            || Evidence::of(successor, &self.facts.runs).rate().runs
                >= test.evidence.passes_needed()
    }

    pub(super) fn other_keys(&self, test: &Test) -> Vec<Line> {
        let (id, own) = (test.evidence.test, test.evidence.key);
        let line = |lead: &str, (key, decision): (&Key, &Decision)| {
            let how = format!(" ({}, {:.2})", decision.level.word(), decision.confidence);
            Line::new(lead).user_text(&difference(key, own)).words(how)
        };
        let notable = self.aliases(id).rev().filter(|(_, one)| !one.is_of_spelling());
        let mut lines: Vec<Line> =
            notable.take(ALIASES_SHOWN).map(|alias| line("Was ", alias)).collect();
        let offers = self.offers(id).take(ALIASES_SHOWN);
        lines.extend(offers.map(|offer| line("May be the same test as ", offer)));
        if !self.successors(id).is_empty() {
            lines.push(Line::new("These runs are from before it had parameters."));
        }
        lines.extend(self.before_rewrite(id).map(|earlier| {
            let (runs, rate) =
                (count(earlier.outcomes().count(), "earlier run"), sentences::rate(earlier.rate()));
            Line::new(format!(
                "Its assertions were replaced, so the verdict leaves out {runs}: {rate}."
            ))
        }));
        lines
    }

    /// The evidence from before a test's assertions were replaced.
    pub fn before_rewrite(&self, test: TestId) -> Option<Evidence<'_>> {
        let earlier = self.facts.runs.before_rewrite(test);
        (!earlier.is_empty())
            .then(|| Evidence::of_runs(test, earlier, &self.facts.runs, Defined::Unknown))
    }
}

/// The shortest part of `key` that distinguishes it from `other`.
pub(super) fn difference(key: &Key, other: &Key) -> String {
    match key.test_id() {
        _ if key.name != other.name && key.classname == other.classname => {
            key.name.trim().to_owned()
        }
        id if id != other.test_id() => id.trim().to_owned(),
        id => format!("{} in {}", id.trim(), key.suite),
    }
}
