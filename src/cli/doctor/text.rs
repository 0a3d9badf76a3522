//! The text output of `doctor`.

use super::{DoctorReport, FileJson, HistoryJson};
use crate::cli::loaded::LoadedWorkspace;
use crate::cli::output::BOLD;
use crate::findings::ReportStatus;
use crate::model::safe;
use crate::model::words::{count, shorten};
use crate::runners::{Advice, Reporting, RetryReporting, Step};

const MOST_LISTED: usize = 10;

pub fn describe(found: &DoctorReport, loaded: &LoadedWorkspace) -> String {
    let sections = [
        ("Workspace", workspace(found, loaded)),
        ("Runners", runners(&found.runners, loaded)),
        ("Reports", reports(found, loaded)),
        ("History", [history(&found.history), run_files(found, loaded)].concat()),
        ("Tests", tests(found)),
        ("Other files", passed_over(found, loaded)),
    ];
    let section = |(heading, lines): (&str, Vec<String>)| {
        let body: String = lines.iter().map(|line| format!("  {line}\n")).collect();
        format!("{BOLD}{heading}{BOLD:#}\n{body}")
    };
    let filled = sections.into_iter().filter(|(_, lines)| !lines.is_empty());
    filled.map(section).collect::<Vec<String>>().join("\n")
}

fn workspace(found: &DoctorReport, loaded: &LoadedWorkspace) -> Vec<String> {
    let file = |FileJson { path, errors }: &FileJson, facts: &str| match errors {
        0 => format!("{}{facts}", loaded.shown_path(path)),
        _ => format!(
            "{}{facts}, {} (see `flakesight check`)",
            loaded.shown_path(path),
            count(*errors, "error")
        ),
    };
    let settings = found.settings.as_ref().map(|settings| file(settings, ""));
    let register = found.register.as_ref().map(|register| {
        let entries = if register.entries == 1 { "entry" } else { "entries" };
        file(&register.file, &format!(", {} {entries}", register.entries))
    });
    vec![
        safe::line(&found.root),
        format!("Settings: {}", settings.as_deref().unwrap_or("the defaults")),
        format!("Register: {}", register.as_deref().unwrap_or("none")),
    ]
}

fn reports(found: &DoctorReport, loaded: &LoadedWorkspace) -> Vec<String> {
    let mut lines = Vec::new();
    if !loaded.snapshot.has_reports() {
        lines.push(format!("None. Looked in {}.", loaded.snapshot.places_searched()));
    }
    let headings = [
        (ReportStatus::Read, "read"),
        (ReportStatus::Refused, "refused"),
        (ReportStatus::Duplicate, "copied"),
        (ReportStatus::Ignored, "in other formats"),
    ];
    for (status, heading) in headings {
        let reports = found.reports.iter().filter(|report| report.status == status);
        let described = reports.map(|report| {
            let why = report.message.as_ref().map(|why| format!(": {}", safe::line(why)));
            loaded.shown_path(&report.path) + &why.unwrap_or_default()
        });
        let described: Vec<String> = described.collect();
        if !described.is_empty() {
            lines.push(format!("{} {heading}:", described.len()));
            lines.extend(listed(described));
        }
    }
    lines
}

fn history(history: &HistoryJson) -> Vec<String> {
    let kept = if history.stored {
        "stored in .flakesight"
    } else {
        "not stored, so an overwritten report is lost"
    };
    let runs = (history.runs > 0).then(|| format!("{}, {kept}.", count(history.runs, "run")));
    let again = (history.runs == 1).then(|| {
        "One run seldom shows a flaky test. Run the tests a few more times, without changing the code.".to_owned()
    });
    let unknown = (history.on_unknown_code > 0).then(|| {
        format!("For {} it is not known which code ran. `flakesight record` adds the commit of a run from CI.", history.on_unknown_code)
    });
    let clean = (history.stored && history.runs > 0).then(|| {
        "`git clean -x` deletes that folder, and every run whose report is gone; `git clean -x -e .flakesight` keeps it.".to_owned()
    });
    let trunk = history.lacks_trunk.then(|| {
        "No run from CI is on the trunk, so no quarantined test can recover. If the trunk has an unusual name, set `trunk` in flakesight.toml.".to_owned()
    });
    runs.into_iter()
        .chain(again)
        .chain(clean)
        .chain(unknown)
        .chain(trunk)
        .chain(history.problem.as_deref().map(safe::line))
        .collect()
}

fn run_files(found: &DoctorReport, loaded: &LoadedWorkspace) -> Vec<String> {
    let files = &found.written_by_run;
    let head = (!files.is_empty()).then(|| {
        format!(
            "{} changed during the latest local run. A file that every run writes looks like an edit, and hides flaky tests:",
            count(files.len(), "file")
        )
    });
    let described = files.iter().map(|file| {
        let list = if file.tracked { ".ignore, since git tracks it" } else { ".gitignore" };
        format!("{}: if the tests write it, add it to {list}", loaded.shown_path(&file.path))
    });
    head.into_iter().chain(listed(described.collect())).collect()
}

fn runners(runners: &[Advice], loaded: &LoadedWorkspace) -> Vec<String> {
    if runners.is_empty() {
        let advice = "None was recognised. `flakesight run -- COMMAND` works with any command that writes JUnit XML.";
        return vec![advice.to_owned()];
    }
    let is_alike =
        |a: &Advice, b: &Advice| (a.name, a.reports, a.retries) == (b.name, b.reports, b.retries);
    let mut lines = Vec::new();
    for (index, runner) in runners.iter().enumerate() {
        if runners[..index].iter().any(|earlier| is_alike(earlier, runner)) {
            continue;
        }
        let likewise =
            match runners[index + 1..].iter().filter(|later| is_alike(later, runner)).count() {
                0 => String::new(),
                others => format!(", and likewise in {}", count(others, "more package")),
            };
        let state = match (runner.reports, runner.steps.is_empty()) {
            (Reporting::Found, _) => "its results are read.",
            (Reporting::NotRun, true) => "it writes a report when the tests run.",
            (Reporting::NotRun, false) => "it writes a report when the tests run:",
            (Reporting::NotSetUp, _) => "it writes no report yet. To get one:",
        };
        let head = format!("{} ({}{likewise})", runner.name, loaded.shown_path(&runner.found_in));
        match &runner.run {
            Some(command) => {
                let place = Some(&runner.folder).filter(|folder| !folder.is_empty());
                let place =
                    place.map(|folder| format!(" in {}", safe::line(folder))).unwrap_or_default();
                lines.push(format!(
                    "{head}: to find its flaky tests, with no set-up, run this{place}:"
                ));
                lines.push(format!("    {command}"));
                if runner.reports != Reporting::Found {
                    lines.push(format!("  When it is started without flakesight, {state}"));
                }
            }
            None => lines.push(format!("{head}: {state}")),
        }
        lines.extend(steps(&runner.steps, runner, loaded));
        lines.extend(
            runner.ignore_step.is_some().then(|| "  Its report does not belong in git:".to_owned()),
        );
        lines.extend(steps(runner.ignore_step.as_slice(), runner, loaded));
        let retries = match (runner.retries, runner.retry_steps.is_empty()) {
            (RetryReporting::Hidden, true) if runner.run.is_some() => {
                "It hides retries in its own reports, but `flakesight run` sees them."
            }
            (RetryReporting::Shown | RetryReporting::None, _) if runner.run.is_some() => continue,
            (RetryReporting::Hidden, true) => {
                "It hides retries: a pass on a retry looks like any pass, so only several runs show a flaky test."
            }
            (RetryReporting::Hidden, false) => "It hides retries unless told otherwise:",
            (RetryReporting::Shown, true) => "Its reports show retries.",
            (RetryReporting::Shown, false) => {
                "A retry shows a flaky test in one run. To turn retries on:"
            }
            (RetryReporting::None, _) => {
                "It has no retries, so only several runs show a flaky test."
            }
        };
        lines.push(format!("  {retries}"));
        lines.extend(steps(&runner.retry_steps, runner, loaded));
    }
    lines
}

fn steps(steps: &[Step], runner: &Advice, loaded: &LoadedWorkspace) -> Vec<String> {
    let mut lines = Vec::new();
    for (index, step) in steps.iter().enumerate() {
        let follows_a_command = index > 0 && steps[index - 1].file.is_none();
        lines.extend(match (&step.file, &step.section) {
            (Some(file), Some(section)) => {
                Some(format!("    In {}, add to {section}:", loaded.shown_path(file)))
            }
            (Some(file), None) => Some(format!("    In {}, add:", loaded.shown_path(file))),
            (None, _) if follows_a_command => None,
            (None, _) if runner.folder.is_empty() => Some("    Run:".to_owned()),
            (None, _) => Some(format!("    Run in {}:", safe::line(&runner.folder))),
        });
        lines.extend(step.line.lines().map(|line| format!("      {line}")));
    }
    lines
}

fn tests(found: &DoctorReport) -> Vec<String> {
    let (all, unlocated) = (found.tests, &found.unlocated);
    let described = unlocated.iter().map(|test| {
        format!("{}: {}", safe::line(&shorten(test.test_id.trim(), 120)), test.message)
    });
    match (all, unlocated.len()) {
        (0, _) => Vec::new(),
        (_, 0) => vec![format!("{all} of {all} located in the source.")],
        (_, left) => {
            let head = format!("{} of {all} located in the source. Not located:", all - left);
            [head].into_iter().chain(listed(described.collect())).collect()
        }
    }
}

fn passed_over(found: &DoctorReport, loaded: &LoadedWorkspace) -> Vec<String> {
    let files = &found.passed_over;
    let described =
        files.iter().map(|one| format!("{}: {}", loaded.shown_path(&one.path), one.message));
    let head = (!files.is_empty()).then(|| format!("{} passed over:", files.len()));
    head.into_iter().chain(listed(described.collect())).collect()
}

fn listed(items: Vec<String>) -> impl Iterator<Item = String> {
    let more = items.len().checked_sub(MOST_LISTED).filter(|&more| more > 0);
    let more = more.map(|more| format!("and {more} more, which --format json lists"));
    items.into_iter().take(MOST_LISTED).chain(more).map(|item| format!("  {item}"))
}
