//! The full evidence for a test.

use maud::html;

use super::{Linker, document, line};
use crate::findings::{Block, Page};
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
                Block::Table { head, rows } => .wide { table {
                    thead { tr { @for name in head { th { (name) } } } }
                    @for row in rows { tr { @for cell in row { td { (line(cell, link)) } } } }
                } },
            }
        }
    };
    document(&page.title, include_str!("evidence.css"), None, body)
}
