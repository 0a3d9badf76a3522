//! The triage page. It works without its script, which only adds the filter and the tooltips.

use jiff::civil::Date;
use maud::{Markup, html};

use super::{document, line, trend};
use crate::evidence::Verdict;
use crate::findings::{Line, Linker, Test, Triage, TriageRow, sign};
use crate::history::RunFilter;
use crate::model::safe::{self, label};
use crate::model::words::{count, minute};
use crate::report::Outcome;

/// Rows are grouped so that the browser can skip the layout of the groups that are out of view.
const ROWS_IN_A_GROUP: usize = 50;

/// How many items of a side panel are shown. The rest are folded away.
const SHOWN_AT_FIRST: usize = 5;

/// The most tests that are listed for one shared failure.
const TESTS_NAMED: usize = 20;

/// What the page's headings say about its content.
pub struct TriageHeading<'a> {
    /// The workspace's name.
    pub name: &'a str,
    pub filter: &'a RunFilter,
    pub today: Date,
    /// The order of the tests in words, if it is not the default one.
    pub order: Option<&'static str>,
}

/// `warnings` say what may be missing from the page.
pub fn triage_page(
    triage: &Triage,
    heading: &TriageHeading,
    warnings: &[String],
    link: Linker,
) -> String {
    let TriageHeading { name, filter, today, order } = heading;
    let name = safe::line(name);
    let (troubled, calm): (Vec<_>, Vec<_>) =
        triage.rows.iter().enumerate().partition(|(_, row)| row.gives_trouble);
    let body = html! {
        header {
            h1 { "Test triage: " (name) }
            p.quiet {
                (count(triage.rows.len(), "test")) " in " (count(triage.runs, "run"))
                @if let Some(branch) = &filter.branch { " of " code { (label(branch)) } }
                @if let Some(since) = filter.since { " since " (minute(since)) }
                ", as of " (today)
            }
            @if !warnings.is_empty() {
                .warnings { (folded(warnings.iter().map(|text| html! { p { (safe::line(text)) } }))) }
            }
        }
        (trend::chart(triage))
        aside { (panel("changes", "Tests that became flaky or were fixed", trend::changes(triage))) (ending(triage)) (shared(triage)) (owners(triage)) }
        @if !triage.rows.is_empty() {
            main.unowned[triage.rows.iter().all(|row| row.owner.is_none())] style={ "--runs:" (triage.columns.len()) } {
                h2 { "Tests, " (order.unwrap_or("the most troublesome first")) }
                (controls(triage))
                (head(triage))
                @if troubled.is_empty() { p.empty { "No test gives trouble." } }
                (rows(&troubled, link))
                @if !calm.is_empty() {
                    details #calm open[troubled.is_empty()] {
                        summary { (count(calm.len(), "test")) " with no failure, fixed since, or gone" }
                        (rows(&calm, link))
                    }
                }
                p.empty #none hidden { "No test fits the filter." }
            }
        }
    };
    let script = Some(include_str!("triage.js"));
    document(&format!("Test triage: {name}"), include_str!("triage.css"), script, body)
}

fn ending(triage: &Triage) -> Markup {
    let items = triage.ending.iter().map(|(entry, progress)| {
        html! { .item {
            code { @for part in label(&entry.test_id.value).split_inclusive("::") { (part) wbr; } }
            .quiet {
                (progress)
                @if let Some(owner) = &entry.owner { " · " (label(owner)) }
            }
        } }
    });
    panel("ending", "Quarantines near their end", items)
}

fn shared(triage: &Triage) -> Markup {
    let items = triage.shared.iter().map(|(preview, tests)| {
        html! { details.item {
            summary { strong { (count(tests.len(), "test")) } " " code { (label(preview)) } }
            ul {
                @for &index in tests.iter().take(TESTS_NAMED) {
                    li { a href={ "#t" (index) } { (label(&triage.rows[index].key.test_id())) } }
                }
                @if tests.len() > TESTS_NAMED { li { "and " (tests.len() - TESTS_NAMED) " more" } }
            }
        } }
    });
    panel("shared", "Failures that tests share", items)
}

fn owners(triage: &Triage) -> Markup {
    let has_any = triage.owners.iter().any(|(owner, _)| owner.is_some());
    let items = triage.owners.iter().filter(|_| has_any).map(|(owner, tests)| {
        let rows = || tests.iter().map(|&index| &triage.rows[index]);
        let quarantined = rows().filter(|row| row.is_quarantined).count();
        let mut counts: Vec<String> =
            verdicts(rows()).map(|(verdict, number)| format!("{number} {verdict}")).collect();
        counts.extend((quarantined > 0).then(|| format!("{quarantined} in quarantine")));
        html! { .item {
            strong { (owner.as_deref().map_or("No owner".to_owned(), label)) }
            " " span.quiet { (counts.join(", ")) }
        } }
    });
    panel("owners", "Owners", items)
}

/// A side panel, which is left out if it has no items.
fn panel(id: &str, title: &str, items: impl Iterator<Item = Markup>) -> Markup {
    let mut items = items.peekable();
    html! { @if items.peek().is_some() { section id=(id) { h2 { (title) } (folded(items)) } } }
}

fn folded(items: impl Iterator<Item = Markup>) -> Markup {
    let items: Vec<Markup> = items.collect();
    let (first, rest) = items.split_at(items.len().min(SHOWN_AT_FIRST));
    html! {
        @for item in first { (item) }
        @if !rest.is_empty() {
            details.more { summary { (rest.len()) " more" } div { @for item in rest { (item) } } }
        }
    }
}

/// Counts the rows with each verdict, and those that are gone. Counts of zero are left out.
fn verdicts<'a>(
    rows: impl Iterator<Item = &'a TriageRow<'a>> + Clone,
) -> impl Iterator<Item = (&'static str, usize)> {
    let states = Verdict::ALL.map(Verdict::as_str).into_iter().chain([Test::GONE]);
    let counted =
        states.map(move |state| (state, rows.clone().filter(|row| row.state == state).count()));
    counted.filter(|&(_, number)| number > 0)
}

fn controls(triage: &Triage) -> Markup {
    let outcomes = [Outcome::Passed, Outcome::Failed, Outcome::PassedOnRetry, Outcome::Skipped];
    html! {
        .controls {
            input #filter type="search" placeholder="Filter by test, file, owner or failure" aria-label="Filter" hidden;
            @for (verdict, number) in verdicts(triage.rows.iter()) {
                button.(verdict) type="button" value=(verdict) aria-pressed="false" disabled {
                    strong { (number) } " " (verdict)
                }
            }
            span.legend {
                @for outcome in outcomes.map(Some).into_iter().chain([None]) {
                    span { span.grid { (cell(outcome)) } " " (sign(outcome).1) }
                }
            }
        }
    }
}

fn head(triage: &Triage) -> Markup {
    html! {
        .row.head {
            span { "Verdict" }
            span { "Test" }
            span { "Owner" }
            span.rate { "Failed" }
            span { "Last " (count(triage.columns.len(), "run")) ", newest last" }
        }
        template #runs { @for run in &triage.columns { p { (run) } } }
    }
}

fn rows(rows: &[(usize, &TriageRow)], link: Linker) -> Markup {
    html! {
        @for group in rows.chunks(ROWS_IN_A_GROUP) {
            .group style={ "--rows:" (group.len()) } {
                @for &(index, row) in group {
                    @if row.details.is_empty() {
                        .test.row data-verdict=(row.state) { (cells(row, link)) }
                    } @else {
                        details.test id={ "t" (index) } data-verdict=(row.state) {
                            summary.row { (cells(row, link)) }
                            (details(row, link))
                        }
                    }
                }
            }
            "\n"
        }
    }
}

fn cells(row: &TriageRow, link: Linker) -> Markup {
    let (key, place) = (row.key, row.location.as_ref().map(|at| Line::default().place(at)));
    let within = if key.classname.is_empty() { &key.suite } else { &key.classname };
    html! {
        span.verdict.(row.state) {
            (row.heading) @if row.is_quarantined { " " small { "quarantined" } }
        }
        span.name data-id=(label(&key.test_id())) {
            (label(&key.name)) " "
            small {
                @let text = place.map_or_else(|| label(within), |place| place.to_plain());
                @if let Some(address) = row.location.as_ref().and_then(link) { a href=(address) { (text) } } @else { (text) }
            }
        }
        span.owner { (row.owner.as_deref().map(label).unwrap_or_default()) }
        span.rate { (row.rate.failed) " of " (row.rate.runs) }
        span.strip { span.grid { (grid(row)) } }
    }
}

/// Draws a row's runs as fixed-width text, so that a pass takes one character and no element. That
/// keeps a large page small.
fn grid(row: &TriageRow) -> Markup {
    let before = [0].into_iter().chain(row.cells.iter().map(|&(column, _)| column + 1));
    html! {
        @for (&(column, outcome), free) in row.cells.iter().zip(before) {
            (" ".repeat(usize::from(column - free))) (cell(outcome))
        }
    }
}

/// Each outcome has its own shape, so the grid can be read without colour.
fn cell(outcome: Option<Outcome>) -> Markup {
    let class = match outcome {
        Some(Outcome::Passed) => return html! { "·" },
        Some(Outcome::Failed) => "failed",
        Some(Outcome::PassedOnRetry) => "retried",
        Some(Outcome::Skipped) => "skipped",
        None => "outage",
    };
    html! { b.(class) { (sign(outcome).0) } }
}

fn details(row: &TriageRow, link: Linker) -> Markup {
    html! { .details {
        p {
            code { (label(&row.key.test_id())) }
            @if !row.key.suite.is_empty() { " · suite " code { (label(&row.key.suite)) } }
        }
        @for text in &row.details { p { (line(text, link)) } }
    } }
}
