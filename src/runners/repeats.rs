//! What it means when a report has a key more than once: a retry, another run, or another test.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet, HashSetExt};

use super::{Repeat, Repeats, with_id};
use crate::model::Status;
use crate::report::{Attempts, Execution, Failure, Written};

/// How a case relates to the others that have its key.
#[derive(Clone, Copy, Default)]
pub struct Link {
    /// The earlier case that it follows.
    follows: Option<(usize, Repeat)>,
    has_duplicate_name: bool,
}

/// Gives a link for each case that shares its key with another, by the case's index.
pub fn link_repeats(written: &Written) -> BTreeMap<usize, Link> {
    let (Written { groups, cases, .. }, mut links) = (written, BTreeMap::<usize, Link>::new());
    let (repeated, mut by_runner) = (cases_sharing_a_key(written), HashMap::default());
    let runner_of = |index: usize| groups[cases[index].group].runner;
    for &index in repeated.iter().flatten() {
        by_runner.entry(runner_of(index)).or_insert_with(|| match written.has_explicit_retries {
            true => Repeats::DifferentTests,
            false => with_id(runner_of(index)).repeats(written),
        });
    }
    let meaning = |index: usize| &by_runner[&runner_of(index)];

    // A suite that is written twice was run twice. Its cases are the same tests again, but they are not
    // retries.
    let same_group = |&a: &usize, &b: &usize| cases[a].group == cases[b].group;
    // Only a failure is tried again. So one repeat of a pass shows that names are not unique in its
    // suite, as with Gradle's `[1] a` of two parameterized methods.
    let with_free_names: HashSet<usize> =
        (repeated.iter().flat_map(|all| all.chunk_by(same_group)))
            .filter(|repeats| matches!(meaning(repeats[0]), Repeats::Unknown))
            .filter(|repeats| repeats.iter().rev().skip(1).any(|&index| !cases[index].has_failed()))
            .map(|repeats| cases[repeats[0]].group)
            .collect();

    for same_key in &repeated {
        let (first, in_one_suite) = (&cases[same_key[0]], || same_key.chunk_by(same_group));
        let are_different_tests = first.key.name.is_empty()
            || same_key.iter().any(|&index| {
                matches!(meaning(index), Repeats::DifferentTests)
                    || (&cases[index].file, cases[index].line) != (&first.file, first.line)
            })
            || in_one_suite().any(|repeats| {
                repeats.len() > 1 && with_free_names.contains(&cases[repeats[0]].group)
            });
        if are_different_tests {
            same_key.iter().for_each(|&at| links.entry(at).or_default().has_duplicate_name = true);
            continue;
        }
        for pair in in_one_suite().flat_map(|repeats| repeats.windows(2)) {
            let repeat = match meaning(pair[0]) {
                Repeats::SameTest(repeat) => repeat(pair[0], pair[1]),
                _ => Repeat::AssumedRetry,
            };
            links.entry(pair[1]).or_default().follows = Some((pair[0], repeat));
        }
    }
    links
}

/// The indexes of the cases that share a key and a variant, for each such key.
fn cases_sharing_a_key(Written { groups, cases, .. }: &Written) -> Vec<Vec<usize>> {
    // Few keys are repeated, so the hashes are compared first, and only the matches are compared in
    // full.
    let mut digests = HashSet::with_capacity(cases.len());
    let doubles: HashSet<u64> =
        cases.iter().map(|case| case.digest).filter(|&digest| !digests.insert(digest)).collect();
    let mut indexes: HashMap<_, Vec<usize>> = HashMap::default();
    if !doubles.is_empty() {
        for (index, case) in cases.iter().enumerate().filter(|(_, it)| doubles.contains(&it.digest))
        {
            indexes.entry((&case.key, &groups[case.group].variant)).or_default().push(index);
        }
    }
    indexes.into_values().filter(|all| all.len() > 1).collect()
}

/// Merges each retry or teardown into the execution that it continues. Before the call, `executions`
/// has one entry for each case.
pub fn join_repeats(executions: &mut Vec<Execution>, links: &BTreeMap<usize, Link>) {
    let mut first_of: HashMap<usize, usize> = HashMap::default();
    for (&index, link) in links {
        executions[index].has_duplicate_name = link.has_duplicate_name;
        let Some((earlier, repeat)) = link.follows.filter(|(_, it)| *it != Repeat::RunAgain) else {
            continue;
        };
        let first = first_of.get(&earlier).copied().unwrap_or(earlier);
        first_of.insert(index, first);
        let attempts = std::mem::replace(&mut executions[index].attempts, Attempts::PLAIN_PASS);
        let has_ended_the_run = executions[index].notes.has_ended_the_run;
        let Execution { attempts: so_far, notes, .. } = &mut executions[first];
        notes.is_repeated = true;
        notes.has_ended_the_run = has_ended_the_run;
        notes.is_retry_assumed |= repeat == Repeat::AssumedRetry;
        let last = so_far.last_mut();
        if repeat == Repeat::Teardown {
            last.failure = Failure::together(last.failure.iter().chain(attempts.failures()));
            continue;
        }
        if repeat == Repeat::RetryOfBareFailure {
            last.status = Status::Fail;
        }
        so_far.append(attempts);
    }
    if !first_of.is_empty() {
        let mut indexes = 0..;
        executions.retain(|_| indexes.next().is_some_and(|index| !first_of.contains_key(&index)));
    }
}
