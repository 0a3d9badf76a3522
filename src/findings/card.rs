//! A few lines about a test, which can be shown as Markdown or as plain text.

use crate::locate::Location;
use crate::model::safe;
use crate::model::words::shorten;

/// Gives the address that opens a place, if there is one.
pub type Linker<'a> = &'a dyn Fn(&Location) -> Option<String>;

#[derive(Clone, Default)]
pub struct Card(pub(super) Vec<Line>);

#[derive(Clone, Default)]
pub struct Line(Vec<Piece>);

#[derive(Clone)]
pub enum Piece {
    /// Our own words, which hold no markup.
    Words(String),
    Strong(&'static str),
    /// Untrusted text from a report or a register, which is escaped when it is shown.
    UserText(String),
    /// Text from a report or a register, linked to a place that can be opened.
    Link(String, Location),
    /// Text from a report or a register, linked to a URL that flakesight has built itself.
    WebLink(String, String),
}

impl Card {
    pub fn to_markdown(&self, link: Linker) -> String {
        let lines = self.0.iter().map(|line| line.markdown_with(safe::markdown_code, link));
        lines.collect::<Vec<String>>().join("\n\n")
    }

    pub fn to_plain(&self) -> String {
        self.0.iter().map(Line::to_plain).collect::<Vec<String>>().join("\n")
    }
}

impl Line {
    pub fn new(words: impl Into<String>) -> Self {
        Self::default().words(words)
    }

    pub fn words(self, words: impl Into<String>) -> Self {
        self.with(Piece::Words(words.into()))
    }

    pub fn strong(self, words: &'static str) -> Self {
        self.with(Piece::Strong(words))
    }

    pub fn user_text(self, text: &str) -> Self {
        self.with(Piece::UserText(shorten(text, 300)))
    }

    pub fn link(self, text: &str, to: Location) -> Self {
        self.with(Piece::Link(shorten(text, 300), to))
    }

    pub fn web_link(self, text: &str, address: String) -> Self {
        self.with(Piece::WebLink(shorten(text, 300), address))
    }

    pub fn link_if(self, text: &str, to: Option<Location>) -> Self {
        match to {
            Some(to) => self.link(text, to),
            None => self.user_text(text),
        }
    }

    pub fn place(self, at: &Location) -> Self {
        self.link(&format!("{}:{}", at.path, at.range.start.line_number()), at.clone())
    }

    pub fn joined(lines: impl Iterator<Item = Self>, joint: &str) -> Self {
        lines.reduce(|all, next| all.words(joint).then(next)).unwrap_or_default()
    }

    pub fn pieces(&self) -> &[Piece] {
        &self.0
    }

    pub fn then(mut self, rest: Self) -> Self {
        self.0.extend(rest.0);
        self
    }

    pub fn to_plain(&self) -> String {
        let plain = |piece: &Piece| match piece {
            Piece::Words(words) => words.clone(),
            Piece::Strong(words) => (*words).to_owned(),
            Piece::UserText(text) | Piece::Link(text, _) | Piece::WebLink(text, _) => {
                safe::line(text)
            }
        };
        self.0.iter().map(plain).collect()
    }

    pub(super) fn to_markdown(&self) -> String {
        self.markdown_with(safe::markdown_code, &|_| None)
    }

    pub(super) fn to_markdown_cell(&self) -> String {
        self.markdown_with(safe::markdown_cell, &|_| None)
    }

    fn markdown_with(&self, code: fn(&str) -> String, link: Linker) -> String {
        let markdown = |piece: &Piece| match piece {
            Piece::Words(words) => words.clone(),
            Piece::Strong(words) => format!("**{words}**"),
            Piece::Link(text, to) if let Some(address) = link(to) => {
                format!("[{}]({address})", code(text))
            }
            Piece::WebLink(text, address) => format!("[{}]({address})", code(text)),
            Piece::UserText(text) | Piece::Link(text, _) => code(text),
        };
        self.0.iter().map(markdown).collect()
    }

    fn with(mut self, piece: Piece) -> Self {
        self.0.push(piece);
        self
    }
}
