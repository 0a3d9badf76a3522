//! `show` prints the evidence for one test, as its hover does.

use clap::Args;
use jiff::Timestamp;
use serde::Serialize;

use super::Error;
use super::choose::{MatchMode, choose};
use super::loaded::LoadedWorkspace;
use super::output::{BOLD, Format, Output};
use super::test_json::TestJson;
use super::workspace::CommonOptions;
use crate::findings::{BEFORE_REWRITE, Card, SelectedRuns, Snapshot, Test};
use crate::model::{Status, safe};

pub const EXIT_CODES: &str = "\
Exit codes: 0 if the test was found, and 2 if TEST matches no test or several different ones.";

const LINES_OF_FAILURE: usize = 40;

#[derive(Args)]
pub struct ShowOptions {
    /// The test: its id, its name, a part of either, the FILE:LINE of its definition, or its
    /// runner's id for it
    test: String,
    /// The test's suite, if several suites have a test of that name
    #[arg(long)]
    suite: Option<String>,
    #[command(flatten)]
    common: CommonOptions,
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
#[serde(rename_all = "camelCase")]
struct ObservationJson<'a> {
    /// The id that the test had in that run, which differs after a rename.
    test_id: String,
    report: String,
    time: String,
    report_id: String,
    run_id: Option<&'a str>,
    commit: Option<&'a str>,
    branch: Option<&'a str>,
    variant: Option<&'a str>,
    #[serde(rename = "madeHere")]
    is_local: bool,
    outage: bool,
    /// The seed with which `run` shuffled the tests.
    #[serde(skip_serializing_if = "Option::is_none")]
    seed: Option<u32>,
    status: Status,
    signature: Option<&'a str>,
}

pub fn run(options: &ShowOptions) -> Result<Output, Error> {
    let loaded = options.common.workspace.load(None)?;
    loaded.warn_of_missing_data();
    let tests = choose(&loaded, &options.test, options.suite.as_deref(), MatchMode::Substring)?;
    let runs = loaded.snapshot.runs_of(&tests);
    Ok(match options.common.format {
        Format::Text => Output::text(
            tests.iter().map(|test| text(&loaded, &runs, test)).collect::<Vec<String>>().join("\n"),
        ),
        Format::Json => Output::json(&ShowJson {
            schema_version: "1",
            tests: tests.iter().map(|test| json(&loaded.snapshot, &runs, test)).collect(),
        }),
    })
}

fn text(loaded: &LoadedWorkspace, runs: &SelectedRuns, test: &Test) -> String {
    let key = test.evidence.key;
    let places: Vec<String> =
        test.definitions().iter().map(|location| loaded.shown_line(location)).collect();
    let places =
        if places.is_empty() { "no definition found".to_owned() } else { places.join(", ") };
    let (id, suite, card) = (
        safe::line(key.test_id().trim()),
        safe::quoted(&key.suite),
        loaded.snapshot.card(test, &runs.clues(test), Timestamp::now()),
    );
    let mut text = format!("{BOLD}{id}{BOLD:#}\n{places} · suite {suite}\n\n{}\n", card.to_plain());
    text.extend(runs.cost_line(test).map(|line| line.to_plain() + "\n"));

    if let Some(cause) = test.evidence.open_cause().filter(|cause| !cause.reproduce.is_empty()) {
        text += &format!(
            "\n{BOLD}To reproduce it{BOLD:#}, from the workspace's root\n  {}\n",
            safe::line(&cause.reproduce)
        );
    }
    let mut newest_first = test.evidence.runs.iter().rev();
    if let Some((run, signature)) =
        newest_first.find_map(|one| Some((one, one.attempts.last_failure()?)))
    {
        let mut place = loaded.shown_path(&run.report.place.to_string());
        place.extend(run.report.run.seed().map(|seed| format!(" --seed {seed}")));
        text += &format!(
            "\n{BOLD}Last failure{BOLD:#} · {place} ({}) · {}\n",
            run.report.hash.short(),
            signature.id
        );
        let written = loaded.snapshot.failure_text(run, signature).in_full();
        let lines: Vec<&str> = written.lines().collect();
        for (number, line) in lines.iter().enumerate() {
            if number < LINES_OF_FAILURE / 2 || number + LINES_OF_FAILURE / 2 >= lines.len() {
                text += format!("  │ {}", safe::line(line)).trim_end();
                text.push('\n');
            } else if number == LINES_OF_FAILURE / 2 {
                text += "  ┆\n";
            }
        }
    }
    if let Some(earlier) = loaded.snapshot.before_rewrite(test.evidence.test) {
        let card = Card::of(&earlier, Timestamp::now()).to_plain();
        text += &format!("\n{BOLD}{BEFORE_REWRITE}{BOLD:#}\n{card}\n");
    }
    text
}

fn json<'a>(snapshot: &'a Snapshot, runs: &SelectedRuns, test: &Test<'a>) -> DetailJson<'a> {
    let observations = test.evidence.runs.iter().filter(|one| !one.is_implied).flat_map(|one| {
        one.attempts.iter().map(|attempt| ObservationJson {
            test_id: one.key.test_id(),
            report: one.report.place.to_string(),
            time: one.report.time.to_string(),
            report_id: one.report.hash.short(),
            run_id: one.report.run.ci_id.as_deref(),
            commit: one.report.run.commit.as_deref(),
            branch: one.report.run.branch.as_deref(),
            variant: one.variant,
            is_local: one.report.is_local,
            outage: one.report.is_outage,
            seed: one.report.run.seed(),
            status: attempt.status,
            signature: attempt.failure.as_ref().map(|signature| signature.id.as_str()),
        })
    });
    DetailJson { test: TestJson::new(snapshot, runs, test), observations: observations.collect() }
}
