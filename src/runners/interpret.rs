//! Makes a report's cases into executions, with the help of the runners that wrote them.

use std::sync::Arc;

use jiff::SignedDuration;

use super::repeats::{join_repeats, link_repeats};
use super::{RUNNERS, Runner, WrittenSuite};
use crate::model::Status;
use crate::report::{
    Attempt, Attempts, Execution, Failure, Notes, Report, Role, Written, WrittenCase,
};

pub fn interpret(mut written: Written) -> Report {
    let runners = recognise(&mut written);
    runners.iter().for_each(|runner| runner.normalise(&mut written));
    let links = link_repeats(&written);
    let mut has_cases = vec![false; written.groups.len()];
    written.cases.iter().for_each(|case| has_cases[case.group] = true);
    let (host, duration) = (host(&written, &has_cases), duration(&written, &has_cases));

    let Written { groups, cases, suite_errors, started, is_stamped_at_end, other_format, .. } =
        written;
    let execution = |case: WrittenCase| Execution {
        variant: groups[case.group].variant.clone(),
        runner: groups[case.group].runner,
        notes: Notes {
            is_replayed: groups[case.group].is_replayed,
            has_ended_the_run: case.has_ended_the_run,
            ..Notes::default()
        },
        key: case.key,
        digest: case.digest,
        worker: None,
        file: case.file,
        line: case.line,
        has_duplicate_name: false,
        at: case.at,
        attempts: Attempts::one(Attempt { millis: case.millis, ..Attempt::bare(Status::Pass) }),
    };
    // Attempts are worked out only for the cases that are not plain passes. Most cases are, and so cost
    // very little.
    let not_plain = cases
        .iter()
        .enumerate()
        .filter(|(_, case)| !case.results.is_empty() || case.marked.is_some());
    let not_plain: Vec<_> = not_plain.map(|(index, case)| (index, attempts_of(case))).collect();
    let mut executions: Vec<Execution> = cases.into_iter().map(execution).collect();
    not_plain.into_iter().for_each(|(index, attempts)| executions[index].attempts = attempts);
    join_repeats(&mut executions, &links);
    for runner in &runners {
        let is_own = |one: &&mut Execution| runners.len() == 1 || one.runner == Some(runner.id());
        let own = executions.iter_mut().filter(|one| one.runner.is_some()).filter(is_own);
        runner.finish(&mut own.collect::<Vec<_>>());
    }
    let runner = runners.first().map(|runner| runner.id());
    Report {
        started,
        is_stamped_at_end,
        executions,
        suite_errors,
        host,
        duration,
        runner,
        other_format,
    }
}

/// Notes on each suite which runner wrote it, and gives those runners.
fn recognise(written: &mut Written) -> Vec<&'static dyn Runner> {
    let suite = |group| WrittenSuite {
        written,
        group,
        root: &written.groups[group.root],
        cases: Vec::new(),
    };
    let mut suites: Vec<WrittenSuite> = written.groups.iter().map(suite).collect();
    written.cases.iter().for_each(|case| suites[case.group].cases.push(case));
    let writer = |suite: &WrittenSuite| {
        RUNNERS.iter().copied().find(|runner| match written.other_format {
            Some(_) => runner.id() == &*written.tool,
            None => runner.wrote(suite),
        })
    };
    let writers: Vec<Option<&dyn Runner>> = suites.iter().map(writer).collect();

    let mut runners: Vec<&dyn Runner> = Vec::new();
    for (group, writer) in written.groups.iter_mut().zip(writers) {
        group.runner = writer.map(Runner::id);
        runners.extend(writer.filter(|new| runners.iter().all(|known| known.id() != new.id())));
    }
    runners
}

/// The name of the host that ran the tests. Runners that do not know it write a placeholder such as
/// `localhost` or `tbd`, which is ignored.
fn host(written: &Written, has_cases: &[bool]) -> Option<Arc<str>> {
    let named = written.groups.iter().zip(has_cases).filter(|(_, has_cases)| **has_cases);
    let mut names = named.filter_map(|(group, _)| group.hostname.clone());
    names.find(|name| !matches!(&**name, "localhost" | "localhost.localdomain" | "unknown" | "tbd"))
}

/// How long the run took. Some runners give a time for the whole run, and others only for each suite.
fn duration(written: &Written, has_cases: &[bool]) -> SignedDuration {
    const LONGEST_SECONDS: f64 = 24.0 * 3600.0;
    let sane = |seconds: f64| if (0.0..LONGEST_SECONDS).contains(&seconds) { seconds } else { 0.0 };
    let seconds = written.groups.iter().map(|group| group.seconds.map_or(0.0, sane));
    let of_suites = seconds.clone().zip(has_cases).filter(|(_, has_cases)| **has_cases);
    let sum: f64 = of_suites.map(|(seconds, _)| seconds).sum();
    let longest = seconds.fold(sum.max(sane(written.seconds)), f64::max);
    SignedDuration::from_secs_f64(longest.clamp(0.0, LONGEST_SECONDS))
}

/// The attempts that one case records, in the order in which they were made.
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
    // A todo is a skip, even if its failure is written beside it.
    let own = (with_role(Role::Todo).next().cloned())
        .or_else(|| [Status::Fail, Status::Error, Status::Skip].into_iter().find_map(own))
        .unwrap_or(Attempt::bare(marked.unwrap_or(Status::Pass)));
    let own = Attempt { millis: *millis, ..own };

    // Some runners write later attempts before the first one, so the role gives the order.
    let (before, after) = (with_role(Role::Before).cloned(), with_role(Role::After).cloned());
    let (first, last) = if own.status.is_failure() { (Some(own), None) } else { (None, Some(own)) };
    let mut all = before.chain(first).chain(after).chain(last).map(Attempts::one);
    let mut attempts = all.next().unwrap_or(Attempts::PLAIN_PASS);
    all.for_each(|later| attempts.append(later));
    attempts
}
