//! A few lines about a test, which can be shown as Markdown or as plain text.

use crate::model::safe;

#[derive(Clone, Default)]
pub struct Card(pub(super) Vec<Line>);

#[derive(Clone, Default)]
pub struct Line(Vec<Piece>);

#[derive(Clone)]
enum Piece {
    /// Our own words, which hold no markup.
    Words(String),
    Strong(&'static str),
    /// Text from a report or a register.
    Foreign(String),
}

impl Card {
    pub fn to_markdown(&self) -> String {
        self.0.iter().map(Line::to_markdown).collect::<Vec<String>>().join("\n\n")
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

    pub fn foreign(self, text: &str) -> Self {
        self.with(Piece::Foreign(crate::model::words::shorten(text, 300)))
    }

    pub fn then(mut self, rest: Self) -> Self {
        self.0.extend(rest.0);
        self
    }

    pub fn to_plain(&self) -> String {
        let plain = |piece: &Piece| match piece {
            Piece::Words(words) => words.clone(),
            Piece::Strong(words) => (*words).to_owned(),
            Piece::Foreign(text) => safe::line(text),
        };
        self.0.iter().map(plain).collect()
    }

    fn to_markdown(&self) -> String {
        let markdown = |piece: &Piece| match piece {
            Piece::Words(words) => words.clone(),
            Piece::Strong(words) => format!("**{words}**"),
            Piece::Foreign(text) => safe::markdown_code(text),
        };
        self.0.iter().map(markdown).collect()
    }

    fn with(mut self, piece: Piece) -> Self {
        self.0.push(piece);
        self
    }
}
