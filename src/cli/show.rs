//! `show`: the evidence for one test, as in its hover.

use clap::Args;
use jiff::Timestamp;
use serde::Serialize;

use super::Error;
use super::output::{BOLD, Format, Output};
use super::test_json::TestJson;
use super::workspace::{Loaded, WorkspaceOptions};
use crate::findings::Test;
use crate::history::Identity;
use crate::locate::Location;
use crate::model::words::nearest;
use crate::model::{Key, Status, safe};

const LINES_OF_FAILURE: usize = 40;
const MOST_CHOICES: usize = 20;

#[derive(Args)]
pub struct Options {
    /// A test's id, its name, a part of either, or the FILE:LINE of its definition
    test: String,
    /// The test's suite, where several have a test of that name
    #[arg(long)]
    suite: Option<String>,
    #[command(flatten)]
    workspace: WorkspaceOptions,
    /// How to print the evidence
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ShowJson<'a> {
    schema_version: &'static str,
    tests: Vec<DetailJson<'a>>,
}

#[derive(Serialize)]
struct DetailJson<'a> {
    #[serde(flatten)]
    test: TestJson<'a>,
    observations: Vec<ObservationJson<'a>>,
}

#[derive(Serialize)]
struct ObservationJson<'a> {
    report: String,
    time: String,
    variant: Option<&'a str>,
    status: Status,
    signature: Option<&'a str>,
}

pub fn run(options: &Options) -> Result<Output, Error> {
    let loaded = options.workspace.load(None)?;
    loaded.warn_of_gaps();
    let tests = choose(&loaded, options)?;
    Ok(match options.format {
        Format::Text => Output::text(
            tests.iter().map(|test| text(&loaded, test)).collect::<Vec<String>>().join("\n"),
        ),
        Format::Json => {
            Output::json(&ShowJson { schema_version: "1", tests: tests.iter().map(json).collect() })
        }
    })
}

/// A way in which the argument may name a test.
type Reading<'a> = &'a dyn Fn(Identity, &Key) -> bool;

/// One test, or those that share one definition, the worst first.
fn choose<'a>(loaded: &'a Loaded, options: &Options) -> Result<Vec<Test<'a>>, Error> {
    let (snapshot, wanted) = (&loaded.snapshot, options.test.trim());
    let runs = &snapshot.facts.runs;
    let in_suite =
        |&id: &Identity| options.suite.as_ref().is_none_or(|suite| **suite == *runs.key(id).suite);
    let keys: Vec<Identity> = runs.tests().filter(in_suite).collect();

    let is_defined_there = |id: Identity| {
        let is_place = wanted.rsplit_once(':').is_some_and(|(_, line)| line.parse::<u32>().is_ok());
        let is_there = |at: &Location| {
            loaded.shown_line(at) == wanted
                || format!("{}:{}", at.path, at.range.start.line + 1) == wanted
        };
        is_place && snapshot.test(id).definitions().iter().any(is_there)
    };
    let readings: [Reading; 4] = [
        &|_, key| key.test_id().trim() == wanted,
        &|_, key| key.name.trim() == wanted,
        &|id, _| is_defined_there(id),
        &|_, key| key.test_id().to_lowercase().contains(&wanted.to_lowercase()),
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
        let advice = match nearest(wanted, names.iter().map(String::as_str)) {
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

fn text(loaded: &Loaded, test: &Test) -> String {
    let key = test.evidence.key;
    let places: Vec<String> =
        test.definitions().iter().map(|location| loaded.shown_line(location)).collect();
    let places =
        if places.is_empty() { "no definition found".to_owned() } else { places.join(", ") };
    let (id, suite, card) =
        (safe::line(key.test_id().trim()), safe::quoted(&key.suite), test.card(Timestamp::now()));
    let mut text = format!("{BOLD}{id}{BOLD:#}\n{places} · suite {suite}\n\n{}\n", card.to_plain());

    let mut newest_first = test.evidence.runs.iter().rev();
    if let Some((run, failure)) =
        newest_first.find_map(|one| Some((one.run, one.attempts.last_failure()?)))
    {
        let place = loaded.shown_path(&run.place.to_string());
        text += &format!("\n{BOLD}Last failure{BOLD:#} · {place} · {}\n", failure.signature.id);
        let written = [&failure.text, &failure.message, &failure.kind]
            .into_iter()
            .find(|text| !text.is_empty());
        let lines: Vec<&str> = written.map(|written| written.lines().collect()).unwrap_or_default();
        for (number, line) in lines.iter().enumerate() {
            if number < LINES_OF_FAILURE / 2 || number + LINES_OF_FAILURE / 2 >= lines.len() {
                text += format!("  │ {}", safe::line(line)).trim_end();
                text.push('\n');
            } else if number == LINES_OF_FAILURE / 2 {
                text += "  ┆\n";
            }
        }
    }
    text
}

fn json<'a>(test: &Test<'a>) -> DetailJson<'a> {
    let observations = test.evidence.runs.iter().flat_map(|one| {
        one.attempts.iter().map(|attempt| ObservationJson {
            report: one.run.place.to_string(),
            time: one.run.time.to_string(),
            variant: one.variant,
            status: attempt.status,
            signature: attempt.failure.as_ref().map(|failure| failure.signature.id.as_str()),
        })
    });
    DetailJson { test: TestJson::new(test), observations: observations.collect() }
}
