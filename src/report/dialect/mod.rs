//! What each runner means by what it writes. Every quirk of a runner is handled here, and only
//! where a real report or the runner's documentation shows it.

mod job;

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet, HashSetExt};
use jiff::SignedDuration;

pub use job::may_tell_of_failure;

use super::failure::Excerpt;
use super::written::{CaseResult, Group, Role, Written, WrittenCase};
use super::{Attempt, Attempts, Execution, Failure, Outcome, Report, SuiteError};
use crate::model::{Key, Status, pattern};

/// Runners, as far as they differ in what a repeated key means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// A bare case that the header does not count is a failed attempt of pytest-rerunfailures.
    Pytest,
    /// Names are unique in a package, so a repeat is another attempt.
    Go,
    /// Each suite is one file on one project. Titles are unique in a file.
    Playwright,
    /// It has free titles, and its exit code is its number of failures.
    Mocha,
    /// Jest, Vitest, node:test and RSpec: titles are free text, and retries are hidden.
    /// So it is with TestNG, whose rows of data share their method's name, in any order.
    FreeTitles,
    Other,
}

impl Dialect {
    fn runner(self) -> Option<&'static str> {
        match self {
            Self::Pytest => Some("pytest"),
            Self::Go => Some("go"),
            Self::Playwright => Some("playwright"),
            Self::Mocha => Some("mocha"),
            Self::FreeTitles | Self::Other => None,
        }
    }
}

pub fn interpret(written: Written) -> Report {
    let Written { groups, mut cases, mut suite_errors, started, is_from_testng, comments } =
        written;
    drop_run_times(&groups, &mut cases);
    let mut suites = describe_suites(&groups, &cases);
    if is_from_testng {
        suites.iter_mut().for_each(|suite| suite.dialect = Dialect::FreeTitles);
    }
    suite_errors.extend(unwritten_errors(&groups, &suites, &cases));
    suite_errors.extend(job::errors_in_comments(&comments, &groups, &cases));

    let links = link_repeats(&groups, &suites, &cases);
    let execution = |case: WrittenCase| Execution {
        variant: variant_of(&groups[case.group], &suites[case.group]).cloned(),
        key: case.key,
        digest: case.digest,
        worker: None,
        file: case.file,
        line: case.line,
        has_duplicate_name: false,
        is_repeated: false,
        dialect: suites[case.group].dialect,
        at: case.at,
        attempts: Attempts::one(Attempt { millis: case.millis, ..Attempt::bare(Status::Pass) }),
    };
    // Most cases are plain passes, and this way those cost one write each.
    let eventful = cases
        .iter()
        .enumerate()
        .filter(|(_, case)| !case.results.is_empty() || case.marked.is_some());
    let eventful: Vec<_> = eventful.map(|(index, case)| (index, attempts_of(case))).collect();
    let mut executions: Vec<Execution> = cases.into_iter().map(execution).collect();
    eventful.into_iter().for_each(|(index, attempts)| executions[index].attempts = attempts);
    join_repeats(&mut executions, &links);
    if suites.iter().any(|suite| suite.dialect == Dialect::Go) {
        mark_incomplete_retries(&mut executions);
    }
    let (host, duration) = (host(&groups, &suites), duration(&groups, &suites));
    let runner = suites.iter().find_map(|suite| suite.dialect.runner());
    Report { started, executions, suite_errors, host, duration, runner }
}

/// There is an execution for each case, until those that continue another have become part of it.
fn join_repeats(executions: &mut Vec<Execution>, links: &BTreeMap<usize, Link>) {
    let mut first_of: HashMap<usize, usize> = HashMap::default();
    for (&index, link) in links {
        executions[index].has_duplicate_name = link.has_duplicate_name;
        let Some((earlier, repeat)) = link.continues else { continue };
        let first = first_of.get(&earlier).copied().unwrap_or(earlier);
        first_of.insert(index, first);
        let attempts = std::mem::replace(&mut executions[index].attempts, Attempts::PLAIN_PASS);
        executions[first].is_repeated = true;
        let so_far = &mut executions[first].attempts;
        match repeat {
            Repeat::Teardown => {
                let both = so_far.last.failure.iter().chain(attempts.failures());
                so_far.last.failure = Failure::together(both);
            }
            Repeat::Retry => so_far.append(attempts),
            Repeat::RetryOfBareFailure => {
                so_far.last.status = Status::Fail;
                so_far.append(attempts);
            }
        }
    }
    if !first_of.is_empty() {
        let mut indexes = 0..;
        executions.retain(|_| indexes.next().is_some_and(|index| !first_of.contains_key(&index)));
    }
}

/// Playwright has its project there, and Ant and Gradle write `localhost` if they cannot tell.
fn host(groups: &[Group], suites: &[Suite]) -> Option<Arc<str>> {
    let named = groups
        .iter()
        .zip(suites)
        .filter(|(_, suite)| suite.dialect != Dialect::Playwright && suite.cases > 0);
    let mut names = named.filter_map(|(group, _)| group.hostname.clone());
    names.find(|name| !matches!(&**name, "localhost" | "localhost.localdomain" | "unknown"))
}

/// Some runners time the whole, and some only each suite.
fn duration(groups: &[Group], suites: &[Suite]) -> SignedDuration {
    const LONGEST_SECONDS: f64 = 24.0 * 3600.0;
    let seconds = groups.iter().map(|group| {
        if (0.0..LONGEST_SECONDS).contains(&group.seconds) { group.seconds } else { 0.0 }
    });
    let of_suites = seconds
        .clone()
        .zip(suites)
        .filter(|(_, suite)| suite.cases > 0)
        .map(|(seconds, _)| seconds);
    SignedDuration::from_secs_f64(
        seconds.fold(of_suites.sum(), f64::max).clamp(0.0, LONGEST_SECONDS),
    )
}

/// Whether a comment before the root says that TestNG wrote the file.
pub fn is_testng_mark(comment: &str) -> bool {
    comment.contains("Generated by org.testng.reporters.")
}

/// What a case's `status` or `result` attribute says, for when it has no result element.
/// GoogleTest marks skips so; CTest and behave also mark failures.
pub fn marked_status(value: &str) -> Option<Status> {
    match &*value.to_ascii_lowercase() {
        "notrun" | "disabled" | "skipped" => Some(Status::Skip),
        "fail" | "failed" => Some(Status::Fail),
        "error" | "errored" => Some(Status::Error),
        _ => None,
    }
}

/// The attempts that one `<testcase>` tells of, in the order in which they were made.
fn attempts_of(WrittenCase { results, marked, millis, .. }: &WrittenCase) -> Attempts {
    let with_role = |role| {
        results.iter().filter(move |result| result.role == role).map(|result| &result.attempt)
    };
    let alike = |status| with_role(Role::Own).filter(move |attempt| attempt.status == status);
    let failures = alike(Status::Fail).chain(alike(Status::Error));
    let failure = Failure::together(failures.filter_map(|attempt| attempt.failure.as_ref()));
    let own = |status| {
        alike(status).next().map(|_| Attempt { failure: failure.clone(), ..Attempt::bare(status) })
    };
    // node:test writes the failure of a todo beside its skip, and does not fail the run for it.
    let own = (with_role(Role::Todo).next().cloned())
        .or_else(|| [Status::Fail, Status::Error, Status::Skip].into_iter().find_map(own))
        .unwrap_or(Attempt::bare(marked.unwrap_or(Status::Pass)));
    let own = Attempt { millis: *millis, ..own };

    // Playwright writes later attempts before the first one, so the role gives the order.
    let (before, after) = (with_role(Role::Before).cloned(), with_role(Role::After).cloned());
    let (earlier, last) = if own.status.is_failure() {
        let mut all: Vec<Attempt> = before.chain([own.clone()]).chain(after).collect();
        let last = all.pop().unwrap_or(own);
        (all, last)
    } else {
        (before.chain(after).collect(), own)
    };
    Attempts { earlier, last, incomplete_retry: false }
}

/// unittest-xml-reporting ends each suite's name with the time of the run.
fn drop_run_times(groups: &[Group], cases: &mut [WrittenCase]) {
    fn without_time(suite: &str) -> Option<&str> {
        let (rest, time) = suite.rsplit_once('-')?;
        (time.len() == 14 && time.bytes().all(|byte| byte.is_ascii_digit())).then_some(rest)
    }
    let timeless: Vec<Option<Arc<str>>> =
        groups.iter().map(|group| without_time(&group.suite).map(Arc::from)).collect();
    for case in cases {
        if let Some(suite) = &timeless[case.group]
            && (*suite == case.key.classname || suite.ends_with("._ErrorHolder"))
        {
            Arc::make_mut(&mut case.key).suite = suite.clone();
            case.digest = case.key.digest();
        }
    }
}

/// What the cases directly inside a group show about it.
struct Suite {
    dialect: Dialect,
    cases: usize,
}

fn describe_suites(groups: &[Group], cases: &[WrittenCase]) -> Vec<Suite> {
    let mut members: Vec<Vec<&WrittenCase>> = groups.iter().map(|_| Vec::new()).collect();
    for case in cases {
        members[case.group].push(case);
    }
    let describe = |(group, cases): (&Group, Vec<&WrittenCase>)| Suite {
        dialect: dialect_of(group, &groups[group.root], &cases),
        cases: cases.len(),
    };
    groups.iter().zip(members).map(describe).collect()
}

fn dialect_of(suite: &Group, root: &Group, cases: &[&WrittenCase]) -> Dialect {
    pattern!(SCRIPT = r"\.[cm]?[jt]sx?$");
    pattern!(GO_TEST = r"^(?:Test|Example|Fuzz|Benchmark)[^\sa-z]\S*$|^Test$");

    if suite.name == "pytest" || root.name == "pytest tests" {
        return Dialect::Pytest;
    }
    if cases.is_empty() {
        return Dialect::Other;
    }
    let all = |holds: &dyn Fn(&Key) -> bool| cases.iter().all(|case| holds(&case.key));
    let is_one_script = SCRIPT.is_match(&suite.name) && all(&|key| *key.classname == suite.name);
    let is_playwright = root.has_id || cases.iter().any(|case| case.key.name.contains(" › "));
    if is_one_script && is_playwright {
        return Dialect::Playwright;
    }
    if root.name == "Mocha Tests" {
        return Dialect::Mocha;
    }
    let has_free_titles = is_one_script
        || matches!(root.name.as_str(), "jest tests" | "vitest tests")
        || suite.name.trim_end_matches(|c: char| c.is_ascii_digit()) == "rspec"
        || suite.file.as_deref().is_some_and(|file| SCRIPT.is_match(file))
        || all(&|key| *key.classname == *key.name)
        || all(&|key| &*key.classname == "test");
    if has_free_titles {
        return Dialect::FreeTitles;
    }
    // go-junit-report may shorten the classname to the last part of the import path.
    let is_go = |key: &Key| (suite.name.ends_with(&*key.classname)) && GO_TEST.is_match(&key.name);
    let fails_like_go = |case: &&WrittenCase| {
        (case.results.iter().filter_map(|result| result.attempt.failure.as_deref()))
            .all(|failure| failure.message == "Failed")
    };
    if all(&is_go) && cases.iter().all(fails_like_go) { Dialect::Go } else { Dialect::Other }
}

fn variant_of<'a>(group: &'a Group, suite: &Suite) -> Option<&'a Arc<str>> {
    group.hostname.as_ref().filter(|_| suite.dialect == Dialect::Playwright)
}

/// How a case stands to the others that have its key.
#[derive(Clone, Copy, Default)]
struct Link {
    /// The earlier case whose execution it belongs to.
    continues: Option<(usize, Repeat)>,
    has_duplicate_name: bool,
}

#[derive(Clone, Copy)]
enum Repeat {
    Retry,
    /// A retry that shows the case before it to have failed, though that looks like a pass.
    RetryOfBareFailure,
    /// The rest of the attempt before it.
    Teardown,
}

/// For the cases that have another with their key, by their indexes.
fn link_repeats(
    groups: &[Group],
    suites: &[Suite],
    cases: &[WrittenCase],
) -> BTreeMap<usize, Link> {
    let mut links: BTreeMap<usize, Link> = BTreeMap::new();
    // Few keys are repeated, and their hashes tell which may be.
    let mut digests = HashSet::with_capacity(cases.len());
    let doubles: HashSet<u64> =
        cases.iter().map(|case| case.digest).filter(|&digest| !digests.insert(digest)).collect();
    if doubles.is_empty() {
        return links;
    }
    let mut first_with = HashMap::default();
    let mut repeated: HashMap<usize, Vec<usize>> = HashMap::default();
    for (index, case) in cases.iter().enumerate().filter(|(_, case)| doubles.contains(&case.digest))
    {
        let variant = variant_of(&groups[case.group], &suites[case.group]);
        let first = *first_with.entry((&case.key, variant)).or_insert(index);
        if first != index {
            repeated.entry(first).or_insert_with(|| vec![first]).push(index);
        }
    }

    // A suite that is written twice was run twice: its tests are the same, but no retries.
    let same_group = |&a: &usize, &b: &usize| cases[a].group == cases[b].group;
    // One repeat that is no retry shows that names are not unique in its suite, as with Gradle's
    // `[1] a` of two parameterized methods.
    let with_free_names: HashSet<usize> =
        (repeated.values().flat_map(|all| all.chunk_by(same_group)))
            .filter(|repeats| !are_retries(repeats, cases))
            .map(|repeats| cases[repeats[0]].group)
            .filter(|&group| suites[group].dialect == Dialect::Other)
            .collect();

    for same_key in repeated.values() {
        let in_one_suite = || same_key.chunk_by(same_group);
        let first = &cases[same_key[0]];
        let are_different_tests = first.key.name.is_empty()
            || same_key.iter().map(|&index| &cases[index]).any(|case| {
                matches!(suites[case.group].dialect, Dialect::FreeTitles | Dialect::Mocha)
                    || (&case.file, case.line) != (&first.file, first.line)
            })
            || in_one_suite().any(|repeats| {
                repeats.len() > 1 && with_free_names.contains(&cases[repeats[0]].group)
            });
        if are_different_tests {
            same_key
                .iter()
                .for_each(|&index| links.entry(index).or_default().has_duplicate_name = true);
            continue;
        }
        for pair in in_one_suite().flat_map(|repeats| repeats.windows(2)) {
            let group = cases[pair[0]].group;
            let repeat = match suites[group].dialect {
                Dialect::Pytest => {
                    pytest_repeat(pair[0], pair[1], cases, &groups[group], &suites[group])
                }
                _ => Some(Repeat::Retry),
            };
            links.entry(pair[1]).or_default().continues = repeat.map(|repeat| (pair[0], repeat));
        }
    }
    links
}

/// Only a failure is tried again.
fn are_retries(repeats: &[usize], cases: &[WrittenCase]) -> bool {
    repeats.iter().rev().skip(1).all(|&index| has_failed(&cases[index]))
}

fn has_failed(case: &WrittenCase) -> bool {
    case.results.iter().any(|result| result.role == Role::Own && result.attempt.status.is_failure())
}

fn pytest_repeat(
    earlier: usize,
    later: usize,
    cases: &[WrittenCase],
    group: &Group,
    suite: &Suite,
) -> Option<Repeat> {
    if has_failed(&cases[earlier]) {
        let is_teardown = |result: &CaseResult| {
            result.attempt.failure.as_ref().is_some_and(|failure| {
                failure.message.starts_with("failed on teardown")
                    || failure.message.starts_with("test teardown failure")
            })
        };
        let ends_it = cases[later].results.iter().any(is_teardown);
        // xdist's `--dist each` runs a test once on each worker, and counts them all.
        let is_counted = group.claimed_tests == Some(suite.cases);
        return if ends_it {
            Some(Repeat::Teardown)
        } else {
            (!is_counted).then_some(Repeat::Retry)
        };
    }
    // A test that was collected twice is counted twice. Subtests are counted but not written,
    // so beside them the header says nothing, and only a repeat that follows at once is a retry.
    let is_uncounted = group.claimed_tests.is_some_and(|claimed| {
        claimed < suite.cases || (claimed > suite.cases && later == earlier + 1)
    });
    (is_uncounted && cases[earlier].results.is_empty()).then_some(Repeat::RetryOfBareFailure)
}

/// gotestsum does not escape the pattern of a rerun, so a failed subtest with `(` in its name is
/// left out of it, and the parent seems to recover.
fn mark_incomplete_retries(executions: &mut [Execution]) {
    let mut parents_of_failed = HashSet::default();
    for failed in executions.iter().filter(|e| e.attempts.outcome() == Outcome::Failed) {
        let key = |name: &str| Key { name: name.into(), ..(*failed.key).clone() };
        parents_of_failed.extend(failed.parents().map(key));
    }
    for execution in executions {
        execution.attempts.incomplete_retry = parents_of_failed.contains(&*execution.key);
    }
}

/// A Go package that does not compile is left out, and shows only in the root's count of errors.
fn unwritten_errors(groups: &[Group], suites: &[Suite], cases: &[WrittenCase]) -> Vec<SuiteError> {
    let is_error = |result: &CaseResult| result.attempt.status == Status::Error;
    let is_go = suites.iter().all(|suite| suite.dialect == Dialect::Go || suite.cases == 0);
    if !is_go || cases.iter().any(|case| case.results.iter().any(is_error)) {
        return Vec::new();
    }
    let roots = groups.iter().enumerate().filter(|(index, group)| group.root == *index);
    roots
        .filter(|(_, root)| root.suite.is_empty() && root.claimed_errors.is_some_and(|n| n > 0))
        .map(|(_, root)| {
            let message =
                "the header counts errors that no test has, as when a package does not compile";
            let failure = Arc::new(Failure::new("", message, Excerpt::default()));
            SuiteError { suite: root.suite.clone(), at: root.at, failure }
        })
        .collect()
}
