//! The page with the full evidence for a test.

use maud::{Markup, html};

use super::{Linker, document, line};
use crate::evidence::Rate;
use crate::findings::{Block, Line, Page};
use crate::model::safe;

pub fn evidence_page(page: &Page, link: Linker) -> String {
    let body = html! {
        @for block in &page.blocks {
            @match block {
                Block::Heading(1, title) => h1 { (line(title, link)) },
                Block::Heading(2, title) => h2 { (line(title, link)) },
                Block::Heading(_, title) => h3 { (line(title, link)) },
                Block::Paragraph(text) => p { (line(text, link)) },
                Block::Listing(text) => pre tabindex="0" { (safe::lines(text)) },
                Block::Bars(rows) => (bars(rows, link)),
                Block::Table { head, rows } => table {
                    thead { tr { @for name in head { th { (name) } } } }
                    @for row in rows { tr { @for cell in row { td { (line(cell, link)) } } } }
                },
            }
        }
    };
    document(&page.title, include_str!("evidence.css"), None, body)
}

/// Draws a bar for each row, with a length that follows its number of runs. The failures are red,
/// and are also given as text.
fn bars(rows: &[(Line, Rate)], link: Linker) -> Markup {
    let most = rows.iter().map(|(_, rate)| rate.runs).max().unwrap_or(0).max(1);
    let width = |runs: usize| format!("width:{:.1}%", 100.0 * runs as f64 / most as f64);
    html! { .bars {
        @for (label, Rate { failed, runs }) in rows {
            span { (line(label, link)) }
            span.bar {
                @if *failed > 0 { span.failed style=(width(*failed)) {} }
                @if runs > failed { span style=(width(runs - failed)) {} }
            }
            span.quiet { (failed) " of " (runs) " failed" }
        }
    } }
}
