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

/// A flake that failed in one run of ten, ten times. It needs 123 passes to be fixed, and 6
/// failures in a row to be broken. `place` is a branch, or a variant.
fn one_in_ten(place: &str) -> String {
    let word =
        |run: usize| format!("{}@w{run}{place} ", if run.is_multiple_of(10) { "fp" } else { "p" });
    (0..=90).map(word).collect()
}

#[test]
fn a_known_flake_is_broken_only_by_a_streak_too_long_for_its_rate() {
    check(&(one_in_ten("") + &commits("x", 5, "f")), "flaky");
    check(&(one_in_ten("") + &commits("x", 6, "f")), "broken 6 failures in a row");
    check("fp/linux p/linux f/mac f/mac", "flaky");
}

#[test]
fn a_flake_of_which_little_is_known_is_not_broken_by_a_few_failures() {
    check("f=1 p=1 p=1 p=1 f=1 f=1 f=1 f=1", "flaky");
    check(&format!("{}fp@a {}", commits("w", 99, "p"), commits("x", 19, "f")), "flaky");
    check(&format!("fp@a {}", commits("x", 20, "f")), "broken 20 failures in a row");
}

#[test]
fn a_flake_is_broken_by_a_new_failure_on_three_commits() {
    check("f@a p@a g@b g@c", "flaky");
    check("f@a p@a g@b g@c g@d", "broken last 3 commits");
    check("f@a p@a g@b f@c g@d g@e", "flaky");
}

#[test]
fn a_suspect_test_is_broken_by_a_long_streak_or_by_a_new_failure() {
    let suspect = "p@z f@a p@b f@c p@d f@e p@g";
    check(&format!("{suspect} f@h f@i"), "suspect");
    check(&format!("{suspect} g@h g@i"), "broken last 2 commits");
    check(&format!("p {}", "f ".repeat(20)), "broken 20 failures in a row");
}

#[test]
fn the_same_failure_again_and_again_in_the_merge_queue_is_suspect() {
    let queue = |failure: fn(usize) -> &'static str| -> String {
        let outcome = |run: usize| if run % 10 == 4 { failure(run) } else { "p" };
        (0..40).map(|run| format!("{}@{run}#queue ", outcome(run))).collect()
    };
    check(&queue(|_| "f"), "suspect recovered 4 times");
    check(&queue(|run| if run < 20 { "f" } else { "g" }), "fixed other commits");
    check("p@a#main f@b#queue p@c#main f@d#queue p@e#main f@g#main p@h#queue", "suspect");
    // The queue tries one bad change together with each of those behind it.
    check("p@a#queue f@b#queue f@c#queue f@d#queue", "unknown");
    check("p@a#queue f@b#queue f@c#queue f@d#queue p@e#queue", "fixed");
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
    check(&format!("p f {}", "p ".repeat(299)), "suspect");
    check(&format!("p f {}", "p ".repeat(300)), "fixed passed 300 runs");
    check(&(one_in_ten("") + &commits("x", 122, "p")), "flaky");
    check(&(one_in_ten("") + &commits("x", 123, "p")), "fixed passed 123 runs");
    check(&(one_in_ten("/mac") + &"p/linux ".repeat(300)), "flaky");
}

#[test]
fn passes_on_the_code_that_flaked_do_not_heal_it() {
    check(&format!("f@a {}", "p@a ".repeat(400)), "flaky");
    check(&format!("f=1 {}", "p=1 ".repeat(400)), "flaky");
    check(&format!("f=1 p=1 {}", "p=2 ".repeat(300)), "fixed");
    // They show that it fails more rarely than it seemed, so more passes are needed.
    let rarer = one_in_ten("") + &"p@w90 ".repeat(100);
    check(&(rarer + &commits("x", 123, "p")), "flaky");
}

#[test]
fn neither_a_laptop_nor_one_unmerged_branch_heals_the_trunk() {
    let flaky = one_in_ten("#main");
    check(&(flaky.clone() + &"p=1 ".repeat(200)), "flaky");
    check(&(flaky.clone() + &"p@x#fix ".repeat(200)), "flaky");
    let branches: String = (0..123).map(|at| format!("p@x{at}#b{at} ")).collect();
    check(&(flaky + &branches), "fixed");
    check(&(one_in_ten("#production") + &"p@x#production ".repeat(123)), "fixed");
}

#[test]
fn a_pull_request_s_own_fault_does_not_hold_up_a_fix() {
    let half = "p@x#main ".repeat(62);
    check(&format!("{} {half} g@y#y {half}", one_in_ten("#main")), "fixed");
    check(&format!("{} {half} f@y#y {half}", one_in_ten("#main")), "flaky");
}

#[test]
fn trouble_that_has_ended_comes_back_only_with_its_old_failure() {
    let ended = one_in_ten("") + &commits("b", 150, "p");
    check(&format!("{ended}f@c p@d"), "flaky");
    check(&format!("{ended}g@c"), "unknown");
    check(&format!("{ended}g@c p@d"), "fixed other commits");
    check(&format!("{ended}g@c g@d"), "broken last 2 commits");
}

#[test]
fn skips_prove_nothing() {
    check("s p", "passing");
    check("s s", "unknown");
    check("s f f", "unknown skipped in some");
}
