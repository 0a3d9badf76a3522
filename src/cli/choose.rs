//! Finds the test that a person means.

use super::Error;
use super::workspace::Loaded;
use crate::findings::Test;
use crate::history::Identity;
use crate::locate::Location;
use crate::model::words::nearest;
use crate::model::{Key, safe};

const MOST_CHOICES: usize = 20;

/// A way in which the argument may name a test.
type Reading<'a> = &'a dyn Fn(Identity, &Key) -> bool;

/// How much of a test's name must be given. A part is too little for changing the register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    Whole,
    Part,
}

/// One test, or those that share one definition, the worst first.
pub fn choose<'a>(
    loaded: &'a Loaded,
    wanted: &str,
    suite: Option<&str>,
    fit: Fit,
) -> Result<Vec<Test<'a>>, Error> {
    let (snapshot, wanted) = (&loaded.snapshot, wanted.trim());
    let runs = &snapshot.facts.runs;
    let in_suite = |&id: &Identity| suite.is_none_or(|suite| *suite == *runs.key(id).suite);
    let keys: Vec<Identity> = runs.tests().filter(in_suite).collect();

    let is_defined_there = |id: Identity| {
        let is_place = wanted.rsplit_once(':').is_some_and(|(_, line)| line.parse::<u32>().is_ok());
        let is_there = |at: &Location| {
            loaded.shown_line(at) == wanted
                || format!("{}:{}", at.path, at.range.start.line + 1) == wanted
        };
        is_place && snapshot.test(id).definitions().iter().any(is_there)
    };
    let has_part = |key: &Key| key.test_id().to_lowercase().contains(&wanted.to_lowercase());
    let readings: [Reading; 4] = [
        &|_, key| key.test_id().trim() == wanted,
        &|_, key| key.name.trim() == wanted,
        &|id, _| is_defined_there(id),
        &|_, key| fit == Fit::Part && has_part(key),
    ];
    let matching = |fits: Reading| {
        keys.iter().copied().filter(|&id| fits(id, runs.key(id))).collect::<Vec<Identity>>()
    };
    let Some(found) = readings.into_iter().map(matching).find(|found| !found.is_empty()) else {
        let names: Vec<String> = keys
            .iter()
            .map(|&id| runs.key(id))
            .flat_map(|key| [key.test_id(), key.name.to_string()])
            .collect();
        let longer =
            keys.iter().map(|&id| runs.key(id)).find(|key| has_part(key)).map(Key::test_id);
        let advice =
            match longer.as_deref().or_else(|| nearest(wanted, names.iter().map(String::as_str))) {
                Some(near) => format!("did you mean {}?", safe::quoted(near)),
                None => "`flakesight tests` lists those that they have".to_owned(),
            };
        return Err(Error(format!(
            "no test in the reports matches {}; {advice}",
            safe::quoted(wanted)
        )));
    };

    let first = snapshot.test(found[0]);
    let shares_definition = |&id: &Identity| {
        first.location().is_some() && snapshot.test(id).location() == first.location()
    };
    if !found[1..].iter().all(shares_definition) {
        let choices = found.iter().take(MOST_CHOICES).map(|&id| {
            let key = runs.key(id);
            let place =
                snapshot.test(id).location().map(|at| format!(", {}", loaded.shown_line(at)));
            let (id, suite) = (safe::line(&key.test_id()), safe::quoted(&key.suite));
            format!("\n  {id}  (suite {suite}{})", place.unwrap_or_default())
        });
        let more = if found.len() > MOST_CHOICES { "\n  …" } else { "" };
        let (number, wanted, choices) =
            (found.len(), safe::quoted(wanted), choices.collect::<String>());
        return Err(Error(format!(
            "{number} tests match {wanted}; give a whole id, a FILE:LINE or --suite:{choices}{more}"
        )));
    }
    let mut tests: Vec<Test> = found.into_iter().map(|id| snapshot.test(id)).collect();
    tests.sort_by_cached_key(|test| test.evidence.rank());
    Ok(tests)
}
