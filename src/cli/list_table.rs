//! The table that `tests` prints for people.

use foldhash::HashMap;

use super::loaded::LoadedWorkspace;
use super::output::BOLD;
use crate::evidence::Verdict;
use crate::findings::{self, DescribedClue, Test};
use crate::model::safe;

pub struct ListRow {
    /// The cells that are padded to their column's width. `test` comes after them, and is not
    /// padded.
    cells: Vec<String>,
    test: String,
    /// Rows with the same value here are folded into one. Only a passing test with parameters has a
    /// value.
    fold: Option<[String; 5]>,
}

impl ListRow {
    /// `sorted_by` is the cell for the extra column that `--sort` adds.
    pub fn new(
        loaded: &LoadedWorkspace,
        test: &Test,
        clue: Option<&DescribedClue>,
        sorted_by: Option<String>,
    ) -> Self {
        let (snapshot, evidence, rate) = (&loaded.snapshot, &test.evidence, test.evidence.rate());
        let place = test.location().map_or_else(|| "-".to_owned(), |at| loaded.shown_line(at));
        let fold = snapshot.family(test).filter(|_| evidence.verdict() == Verdict::Passing).map(
            |family| {
                let suite = evidence.key.suite.to_string();
                [
                    suite,
                    family,
                    test.state().to_owned(),
                    place.clone(),
                    sorted_by.clone().unwrap_or_default(),
                ]
            },
        );
        let mut cells = vec![test.state().to_owned(), format!("{} of {}", rate.failed, rate.runs)];
        cells.extend(sorted_by.into_iter().chain([findings::strip(evidence), place]));
        let clue = clue.map(|found| {
            format!("  (clue: fails {})", snapshot.clue_in_brief(&found.clue).to_plain())
        });
        Self {
            cells,
            test: safe::line(evidence.key.test_id().trim()) + &clue.unwrap_or_default(),
            fold,
        }
    }
}

/// `sorted_by` is the heading of the extra column, if the rows have one.
pub fn table(rows: Vec<ListRow>, sorted_by: Option<&str>) -> String {
    let rows = folded(rows);
    if rows.is_empty() {
        return "No tests.\n".to_owned();
    }
    let headings = ["VERDICT", "FAILED"].into_iter().chain(sorted_by).chain(["RUNS", "DEFINITION"]);
    let head = ListRow {
        cells: headings.map(str::to_owned).collect(),
        test: "TEST".to_owned(),
        fold: None,
    };
    let width = |column: usize| {
        rows.iter().chain([&head]).map(|row| row.cells[column].chars().count()).max()
    };
    let widths = Vec::from_iter((0..head.cells.len()).filter_map(width));
    let line = |row: &ListRow| {
        let padded = row.cells.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}  "));
        String::from_iter(padded) + &row.test
    };
    let body: String = rows.iter().map(|row| line(row) + "\n").collect();
    format!("{BOLD}{}{BOLD:#}\n{body}", line(&head))
}

fn folded(all: Vec<ListRow>) -> Vec<ListRow> {
    let (mut rows, mut places) = (Vec::<(ListRow, usize)>::new(), HashMap::default());
    for mut row in all {
        match row.fold.take().map(|fold| *places.entry(fold).or_insert(rows.len())) {
            Some(place) if place < rows.len() => rows[place].1 += 1,
            _ => rows.push((row, 0)),
        }
    }
    let with_others = |(mut row, others): (ListRow, usize)| {
        row.test.extend((others > 0).then(|| format!(" (+{others} more of its family)")));
        row
    };
    rows.into_iter().map(with_others).collect()
}
