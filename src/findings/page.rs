//! A longer text than a card, which can be shown as Markdown or as HTML.

use super::card::Line;
use crate::evidence::Rate;
use crate::history::TestId;
use crate::model::safe;

/// The most tests with one definition that a page shows.
const TESTS_ON_A_PAGE: usize = 10;

/// As many of `tests` as a page shows.
pub(super) fn for_a_page(tests: impl IntoIterator<Item = TestId>) -> Vec<TestId> {
    tests.into_iter().take(TESTS_ON_A_PAGE).collect()
}

pub struct Page {
    /// One line of plain text.
    pub title: String,
    pub blocks: Vec<Block>,
}

pub enum Block {
    /// A heading and its level, counted from 1.
    Heading(usize, Line),
    Paragraph(Line),
    Table {
        head: Vec<&'static str>,
        rows: Vec<Vec<Line>>,
    },
    /// Text from a report, whose lines are kept.
    Listing(String),
    /// A bar chart, with a label and a failure rate for each group of runs.
    Bars(Vec<(Line, Rate)>),
}

impl Page {
    pub fn to_markdown(&self) -> String {
        let blocks: Vec<String> = self.blocks.iter().map(Block::to_markdown).collect();
        blocks.join("\n\n") + "\n"
    }
}

impl Block {
    fn to_markdown(&self) -> String {
        match self {
            Self::Heading(level, line) => format!("{} {}", "#".repeat(*level), line.to_markdown()),
            Self::Paragraph(line) => line.to_markdown(),
            Self::Table { head, rows } => table(head, rows),
            Self::Listing(text) => safe::markdown_listing(text),
            Self::Bars(rows) => table(&["Runs", "Failed", "█ failed, ░ passed"], &bars(rows)),
        }
    }
}

fn bars(rows: &[(Line, Rate)]) -> Vec<Vec<Line>> {
    const WIDTH: usize = 24;
    let most = rows.iter().map(|(_, rate)| rate.runs).max().unwrap_or(0).max(1);
    let part = |sign: &str, runs: usize| sign.repeat((runs * WIDTH).div_ceil(most));
    let row = |(label, Rate { failed, runs }): &(Line, Rate)| {
        let bar = part("█", *failed) + &part("░", runs - failed);
        vec![label.clone(), Line::new(format!("{failed} of {runs}")), Line::new(bar)]
    };
    rows.iter().map(row).collect()
}

/// The columns are aligned, since editors show Markdown as it is written.
fn table(head: &[&str], rows: &[Vec<Line>]) -> String {
    let mut cells: Vec<Vec<String>> = vec![head.iter().map(|&name| name.to_owned()).collect()];
    cells.extend(rows.iter().map(|row| row.iter().map(Line::to_markdown_cell).collect()));
    let width = |column: usize| cells.iter().map(|row| row[column].chars().count()).max();
    let widths: Vec<usize> = (0..head.len()).filter_map(width).collect();
    cells.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());
    let line = |row: &Vec<String>| {
        let padded = row.iter().zip(&widths).map(|(cell, &width)| format!("| {cell:width$} "));
        padded.collect::<String>() + "|"
    };
    cells.iter().map(line).collect::<Vec<String>>().join("\n")
}
