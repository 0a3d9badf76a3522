//! Verdicts, with the words that explain them.

use super::reason;
use crate::evidence::Evidence;
use crate::store::testing::runs;

/// `expected` is the verdict, and then perhaps words of its reason.
#[track_caller]
fn check(description: &str, expected: &str) {
    let runs = runs(description);
    let evidence = Evidence::of(runs.tests().next().unwrap(), &runs);
    let said = reason(&evidence.reason).map(|line| line.to_plain()).unwrap_or_default();
    let (verdict, words) = expected.split_once(' ').unwrap_or((expected, ""));
    assert_eq!(evidence.verdict().as_str(), verdict, "{description}: {said}");
    assert!(said.contains(words), "{description}: {said}");
}

/// `word` on each of so many commits, which begin with `name`.
fn commits(name: &str, number: usize, word: &str) -> String {
    (0..number).map(|at| format!("{word}@{name}{at} ")).collect()
}

#[test]
fn only_failures_twice_or_more_is_broken() {
    check("f", "unknown");
    check("f f", "broken not passed once");
    check("ff", "broken not passed once");
    check("f@a f@a", "broken not passed once");
}

#[test]
fn red_on_the_last_two_commits_or_edits_is_broken() {
    check("p@a f@b", "unknown");
    check("p@a f@b f@b", "unknown");
    check("p@a f@b s@c f@d", "broken last 2 commits");
    check("p@a f@b f@c p@a", "broken last 2 commits");
    check("p=1 f=2 f=3", "broken last 2 edits");
    check("p f f f", "suspect");
}

#[test]
fn branches_are_compared_only_on_one_commit() {
    check("p@a#main f@b#x f@c#y", "unknown");
    check("p@a#main f@b#x f@c#x", "broken commits of x");
    check("f@b#x f@c#x p@d#main", "fixed");
    check("p@a#main f@b#main f@c#main p@d#x", "broken commits of main");
    check("p@a#main f@b#x p@c#main f@d#y p@e#main f@g#z p@h#main", "fixed");
    check("p@a#main f@b#main p@c#x", "unknown");
    check("f@a#x p@a#main", "flaky same commit a");
}

#[test]
fn variants_are_never_compared() {
    check("p@a/linux f@a/windows", "unknown");
    check("f@a/windows p@a/linux f@b/windows p@b/linux", "broken always fails on windows");
    check("p@a/windows f@b/windows p@b/linux f@c/windows p@c/linux", "broken commits (windows)");
    check("f@a/windows p@a/linux p@b/windows", "fixed");
    check("f@a/linux p@a/linux f@b/mac", "flaky (linux)");
    check("f@a#try/win f@b#try/win p@c#main/linux", "fixed");
    check(&format!("f/win f/win {}", "p/windows ".repeat(19)), "broken");
    check(&format!("f/win f/win {}", "p/windows ".repeat(20)), "unknown");
    check(&format!("f/nightly {0} f/nightly {0}", "p/linux ".repeat(30)), "broken");
    check("f=1 f=2 p@a/linux", "broken last 2 edits");
}

#[test]
fn both_outcomes_on_the_same_code_is_flaky() {
    check("fp", "flaky retry in 1 run");
    check("p ffp f fp", "flaky retry in 2 runs");
    check("p@a f@b p@c f@a", "flaky same commit a");
    check("f=1 p=1 p=2", "flaky no edit");
}

#[test]
fn a_known_flake_is_broken_only_by_a_streak_too_long_for_its_rate() {
    let often = "fp@a p@b p@c fp@d p@e p@g p@h p@i ";
    check(&format!("{often}{}", commits("x", 5, "f")), "flaky");
    check(&format!("{often}{}", commits("x", 6, "f")), "broken 6 failures in a row");
    let rarely = format!("{}fp@a ", commits("w", 99, "p"));
    check(&format!("{rarely}{}", commits("x", 1, "f")), "flaky");
    check(&format!("{rarely}{}", commits("x", 2, "f")), "broken");
    check("fp/linux p/linux f/mac f/mac", "flaky");
}

#[test]
fn without_knowing_the_code_or_after_three_recoveries_it_is_suspect() {
    check("f p", "suspect do not say which code");
    check("f p@a", "suspect");
    check("p f=1 p=2", "fixed");
    check("f@a p@b f@c p@d f@e p@g", "fixed");
    check("p@z f@a p@b f@c p@d f@e p@g", "suspect recovered 3 times");
    check("p=0 f=1 p=2 f=3 p=4 f=5 p=6", "fixed");
}

#[test]
fn a_change_of_code_explains_a_failure() {
    check("f=1 f=2 p=3", "fixed edited");
    check("p=1 f=2", "unknown");
    check("p@a f@b f@c p@d", "fixed other commits");
}

#[test]
fn enough_passes_end_the_trouble() {
    check(&format!("p f {}", "p ".repeat(19)), "suspect");
    check(&format!("p f {}", "p ".repeat(20)), "fixed passed 20 runs");
    // One failure in ten runs needs 29.
    let rare = format!("{}fp ", "p ".repeat(9));
    check(&format!("{rare}{}", "p ".repeat(28)), "flaky");
    check(&format!("{rare}{}", "p ".repeat(29)), "fixed passed 29 runs");
    check(&format!("fp/mac {}", "p/linux ".repeat(40)), "flaky");
}

#[test]
fn trouble_that_has_ended_comes_back_only_with_its_old_failure() {
    let ended = format!("fp@a {}", commits("b", 20, "p"));
    check(&format!("{ended}f@c p@d"), "flaky");
    check(&format!("{ended}g@c p@d"), "fixed other commits");
    check(&format!("{ended}g@c g@d"), "broken last 2 commits");
}

#[test]
fn skips_prove_nothing() {
    check("s p", "passing");
    check("s s", "unknown");
    check("s f f", "unknown skipped in some");
}
