//! The weekly trend, with which the triage page opens.

use maud::{Markup, html};

use crate::findings::{Triage, Week};
use crate::model::safe::label;
use crate::model::words::{count, percent};

/// The most tests that are listed for one week as newly flaky, and as fixed.
const TESTS_NAMED: usize = 20;

/// The worst week's bar fills the chart, unless its share of failed runs is below this.
const LEAST_SCALE: f64 = 0.1;

pub fn chart(Triage { weeks, .. }: &Triage) -> Markup {
    let scale = weeks.iter().map(|week| week.red_runs.share()).fold(LEAST_SCALE, f64::max);
    html! {
        @if !weeks.is_empty() { section #trend {
            h2 { "Runs that flaky tests turned red, by week" }
            ol.weeks { @for week in weeks { (column(week, scale)) } }
        } }
    }
}

fn column(Week { monday, red_runs, .. }: &Week, scale: f64) -> Markup {
    let words = format!("Week of {monday}: {} of {}", red_runs.failed, count(red_runs.runs, "run"));
    let share = match (red_runs.runs, red_runs.failed) {
        (0, _) => html! { "–" },
        (_, 0) => html! { "0" small { "%" } },
        _ => html! { (percent(red_runs.share())) small { "%" } },
    };
    html! {
        li title=(words) aria-label=(words) {
            span { (share) }
            span.bar style={ "--share:" (format!("{:.3}", red_runs.share() / scale)) } {}
            time.quiet datetime=(monday) { (monday.strftime("%-d")) br; (monday.strftime("%b")) }
        }
    }
}

/// An item for each week in which a test became flaky or was fixed, the latest first.
pub fn changes<'a>(triage: &'a Triage) -> impl Iterator<Item = Markup> + 'a {
    triage.weeks.iter().rev().filter_map(|week| {
        let kinds = [("became flaky", &week.became_flaky), ("fixed", &week.fixed)];
        let kinds = Vec::from_iter(kinds.into_iter().filter(|(_, rows)| !rows.is_empty()));
        let counts = Vec::from_iter(kinds.iter().map(|(what, rows)| format!("{} {what}", rows.len())));
        (!kinds.is_empty()).then(|| html! { details.item {
            summary { strong { "Week of " (week.monday.strftime("%-d %b")) } " · " (counts.join(", ")) }
            ul { @for (what, rows) in &kinds {
                @for &index in rows.iter().take(TESTS_NAMED) {
                    li { a href={ "#t" (index) } { (label(&triage.rows[index].key.test_id())) } " " span.quiet { (what) } }
                }
                @if rows.len() > TESTS_NAMED { li { "and " (rows.len() - TESTS_NAMED) " more " (what) } }
            } }
        } })
    })
}
