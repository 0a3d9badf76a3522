//! The gate's decision as text, JSON or annotations.

mod markdown;
mod summary;

use clap::ValueEnum;
use foldhash::HashMap;
use jiff::civil::Date;
use serde::Serialize;

use crate::cli::github::{add_to_job_summary, annotation};
use crate::cli::output::{Output, style_of};
use crate::cli::paths::Paths;
use crate::cli::test_json::LocationJson;
use crate::findings::{Snapshot, in_report};
use crate::locate::Location;
use crate::model::{Key, Severity, safe};
use crate::register::gate::{
    Excuse, FailureHistory, FailureOrigin, GateDecision, GateProblem, JobReport, Ruling,
};
use crate::register::{Conclusion, NotExcused};
use crate::report::{Execution, Signature};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum GateFormat {
    Text,
    Json,
    /// Annotations and a job summary for GitHub Actions
    Github,
    /// The job summary as Markdown, for any other CI service
    Markdown,
}

/// The gate's decision, ready to be printed in any format. Serialising it gives the gate's JSON.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GateOutput<'a> {
    /// The workspace's history. It is loaded only if a failure had to be looked up in it.
    #[serde(skip)]
    pub history: Option<&'a Snapshot>,
    #[serde(skip)]
    paths: &'a Paths,
    #[serde(skip)]
    distinct_tests: usize,
    #[serde(skip)]
    pub started_runs: Option<StartedRuns>,
    schema_version: &'static str,
    status: Conclusion,
    reports: usize,
    tests: usize,
    all_skipped: bool,
    recovery_checked: bool,
    failed: Vec<RulingJson<'a>>,
    excused: Vec<RulingJson<'a>>,
    passed_on_retry: Vec<RulingJson<'a>>,
    #[serde(rename = "doubts")]
    problems: Vec<GateProblemJson<'a>>,
}

/// The runs that `flakesight run` has made. `gate` has none, since it only reads reports.
#[derive(Clone, Copy)]
pub struct StartedRuns {
    pub of_command: usize,
    pub of_new_tests: usize,
    /// The lowest number of reports, and of tests, in any run of the whole command.
    pub smallest: (usize, usize),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RulingJson<'a> {
    #[serde(skip)]
    ruling: &'a Ruling<'a>,
    /// The test's definition, or else its `<testcase>` if the report is a file.
    #[serde(skip)]
    at: Option<Location>,
    #[serde(skip)]
    may_be_flaky: bool,
    #[serde(flatten)]
    key: &'a Key,
    test_id: String,
    variant: Option<&'a str>,
    report: String,
    location: Option<LocationJson>,
    signature: Option<&'a Signature>,
    new_failure: Option<bool>,
    origin: Option<FailureOrigin>,
    entry: Option<ExcuseJson<'a>>,
    not_excused: Option<NotExcused>,
    message: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ExcuseJson<'a> {
    owner: Option<&'a str>,
    expires_on: Option<Date>,
}

#[derive(Serialize)]
struct GateProblemJson<'a> {
    #[serde(flatten)]
    problem: &'a GateProblem,
    path: Option<String>,
}

impl GateFormat {
    pub fn has_summary(self) -> bool {
        matches!(self, Self::Github | Self::Markdown)
    }
}

impl<'a> GateOutput<'a> {
    pub fn new(
        paths: &'a Paths,
        decision: &'a GateDecision<'a>,
        reports: usize,
        recovery_checked: bool,
        locate: &dyn Fn(&JobReport, &Execution) -> Option<Location>,
        precedent: &dyn Fn(&Ruling) -> Option<FailureHistory>,
    ) -> Self {
        let rows = |is_wanted: fn(&Ruling) -> bool| {
            let rulings = decision.rulings.iter().filter(|ruling| is_wanted(ruling));
            let row = |ruling: &'a Ruling<'a>| {
                RulingJson::new(ruling, locate(ruling.report, ruling.execution), precedent(ruling))
            };
            rulings.map(row).collect()
        };
        let problem = |problem: &'a GateProblem| GateProblemJson {
            problem,
            path: problem.at.as_ref().map(|(place, _)| place.to_string()),
        };
        Self {
            history: None,
            paths,
            distinct_tests: decision.distinct_tests,
            started_runs: None,
            schema_version: "1",
            status: decision.status(),
            reports,
            tests: decision.tests,
            all_skipped: decision.are_all_skipped,
            recovery_checked,
            failed: rows(|ruling| ruling.fails_job),
            excused: rows(|ruling| !ruling.fails_job && ruling.is_final),
            passed_on_retry: rows(|ruling| !ruling.fails_job && !ruling.is_final),
            problems: decision.problems.iter().map(problem).collect(),
        }
    }

    /// Renders the decision. In the text format, the `further` lines are printed before the
    /// summary.
    pub fn output_with(&self, format: GateFormat, further: &str) -> Output {
        match format {
            GateFormat::Json => Output::json(self),
            GateFormat::Text => Output::text(self.lines(further) + &self.summary()),
            GateFormat::Markdown => Output::text(self.markdown()),
            GateFormat::Github => {
                add_to_job_summary(|| self.markdown());
                Output::annotated(self.annotations(), &self.summary())
            }
        }
    }

    /// The locations of the tests that failed in any attempt.
    pub fn locations(&self) -> impl Iterator<Item = &Location> {
        self.rows().filter_map(|(_, _, row, _)| row.at.as_ref())
    }

    /// How many runs `run` has made of a row's test.
    fn runs_of(&self, row: &RulingJson) -> usize {
        let is_new = row.ruling.execution.notes.is_new;
        self.started_runs
            .map_or(1, |runs| runs.of_command + if is_new { runs.of_new_tests } else { 0 })
    }

    /// Merges the rows that `run --repeat` has made for the same failure, and returns each with its
    /// count. Equal rows from a single run are not merged.
    fn distinct<'r>(&self, rows: &'r [RulingJson<'a>]) -> Vec<(&'r RulingJson<'a>, usize)> {
        let (mut distinct, mut known) = (Vec::<(_, usize)>::new(), HashMap::default());
        for row in rows {
            let at = *known.entry((row.key, &row.at, &row.message)).or_insert(distinct.len());
            match distinct.get_mut(at).filter(|_| self.runs_of(row) > 1) {
                Some((_, times)) => *times += 1,
                None => distinct.push((row, 1)),
            }
        }
        distinct
    }

    /// Returns every row with its label, severity and message. The most severe come last, because
    /// people read the end of a CI log first.
    fn rows(&self) -> impl Iterator<Item = (&'static str, Severity, &RulingJson<'a>, String)> {
        let groups = [
            ("retried", Severity::Information, &self.passed_on_retry),
            ("excused", Severity::Warning, &self.excused),
            ("failed", Severity::Error, &self.failed),
        ];
        groups.into_iter().flat_map(move |(label, severity, rows)| {
            self.distinct(rows).into_iter().map(move |(row, times)| {
                let runs = Some(self.runs_of(row)).filter(|&runs| runs > 1);
                let how_often = runs.map(|runs| format!(" That was in {times} of {runs} runs."));
                (label, severity, row, row.message.clone() + &how_often.unwrap_or_default())
            })
        })
    }

    fn lines(&self, further: &str) -> String {
        let mut text = String::new();
        for (label, severity, row, message) in self.rows() {
            let place = row.at.as_ref().map(|at| self.paths.shown_line(at) + ": ");
            let (style, place) = (style_of(severity), place.unwrap_or_default());
            text += &format!("{style}{label:8}{style:#} {place}{message}\n");
            text.extend(
                row.signature.map(|one| format!("{:8} │ {}\n", "", safe::line(&one.preview))),
            );
        }
        for GateProblemJson { problem, .. } in &self.problems {
            let place = problem.at.as_ref().map(|(place, at)| {
                format!("{}:{}: ", self.paths.shown_path(&place.to_string()), at.line_number())
            });
            let (style, place) = (style_of(Severity::Error), place.unwrap_or_default());
            text += &format!("{style}{:8}{style:#} {place}{}\n", "problem", problem.message);
        }
        text += further;
        if text.is_empty() { text } else { text + "\n" }
    }

    fn annotations(&self) -> String {
        let of_test = |(label, severity, row, message): (&str, Severity, &RulingJson, String)| {
            let cause = row.signature.map(|one| format!(" {}", one.preview)).unwrap_or_default();
            annotation(self.paths, row.at.as_ref(), severity, label, &(message + &cause))
        };
        let of_problem = |GateProblemJson { problem, .. }: &GateProblemJson| {
            let at = problem.at.as_ref().map(|(place, at)| in_report(place, *at, 1));
            annotation(self.paths, at.as_ref(), Severity::Error, problem.code, &problem.message)
        };
        // GitHub shows only the first ten annotations of each level, so the problems come first.
        let skips = self.all_skipped_message().map(|(severity, message)| {
            annotation(self.paths, None, severity, "all-skipped", message)
        });
        self.problems.iter().map(of_problem).chain(skips).chain(self.rows().map(of_test)).collect()
    }
}

impl<'a> RulingJson<'a> {
    fn new(
        ruling: &'a Ruling<'a>,
        definition: Option<Location>,
        precedent: Option<FailureHistory>,
    ) -> Self {
        let origin = precedent.as_ref().map(|it| it.origin.clone());
        let precedent =
            precedent.filter(|_| ruling.is_final || ruling.fails_job).unwrap_or_default();
        let Ruling { report, execution, entry, .. } = ruling;
        let entry = entry.map(|entry| ExcuseJson {
            owner: entry.owner.as_deref(),
            expires_on: entry.expires_on.as_ref().map(|end| end.value),
        });
        let mut row = Self {
            ruling,
            may_be_flaky: precedent.may_be_flaky,
            new_failure: precedent.is_new_failure,
            origin,
            location: definition.as_ref().map(LocationJson::from),
            at: definition.or_else(|| {
                (!report.place.is_of_started_run())
                    .then(|| in_report(&report.place, execution.at, 1))
            }),
            key: &execution.key,
            test_id: execution.key.test_id(),
            variant: ruling.variant.as_deref(),
            report: report.place.to_string(),
            signature: execution.attempts.last_failure().map(|failure| &*failure.signature),
            not_excused: ruling.excuse.err(),
            message: message(ruling, entry.as_ref()),
            entry,
        };
        if row.is_excused_and_new() {
            row.message += " This is a new kind of failure, and may be a real bug.";
        }
        row
    }

    fn is_excused_and_new(&self) -> bool {
        self.is_excused_for_any() && self.new_failure == Some(true)
    }

    fn is_excused_for_any(&self) -> bool {
        let Ruling { entry, excuse, .. } = self.ruling;
        *excuse == Ok(Excuse::Entry) && entry.is_some_and(|entry| entry.signatures.is_none())
    }
}

fn message(ruling: &Ruling, entry: Option<&ExcuseJson>) -> String {
    let variant = ruling.variant.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
    let what = match ruling.is_final {
        false => "passed on a retry",
        true if ruling.is_retry_in_doubt => {
            "failed, and the pass under its name may be another test's (--runner-exit 0 would show a retry)"
        }
        true if ruling.execution.notes.must_pass_at_once => {
            "passed on a retry, which its runner is set to take for a failure"
        }
        true if ruling.execution.notes.is_new => "is new or changed, and failed",
        true => "failed",
    };
    let why = match (ruling.excuse, entry) {
        (Ok(Excuse::Entry), Some(ExcuseJson { owner: Some(owner), expires_on: Some(end) })) => {
            format!("it is quarantined by {owner} until {end}")
        }
        (Ok(_), _) => "only its excused subtests fail it".to_owned(),
        (Err(why), _) => why.to_string(),
    };
    let near = ruling.near_entry.map(|entry| {
        let (suite, id) = (safe::quoted(entry.pair().0), safe::quoted(entry.pair().1));
        format!(" The one for {id} in the suite {suite} is near, but must be equal even in case, spaces and Unicode form.")
    });
    let id = ruling.execution.key.test_id();
    safe::line(&format!("{}{variant} {what}; {why}.{}", id.trim(), near.unwrap_or_default()))
}
