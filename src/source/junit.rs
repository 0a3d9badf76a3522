//! What the annotations of JUnit and TestNG say, in Java and in Kotlin.

use super::literal::with_placeholders;
use super::{Found, Title};
use crate::model::pattern;

/// The name of a class.
pub const DECLARES: &str =
    r#"\b(?:class|interface|object|record|enum)\s+(?:`([^`\n]+)`|([\w[^[:ascii:]]]+))"#;

pub struct Annotation<'s> {
    /// Without its package.
    pub name: Box<str>,
    /// Each with its name, if it has one. An array gives one for each element.
    pub arguments: Vec<(Option<&'s str>, Title)>,
}

/// Marks a test, and gives it the titles that Gradle and Surefire's phrased names report it by.
pub fn annotate(found: &mut Found, annotations: &[Annotation]) {
    let with_name = |name: &str| annotations.iter().find(|annotation| *annotation.name == *name);
    let display_name = with_name("DisplayName").and_then(|annotation| annotation.argument("value"));
    let details = &mut found.details;
    details.aliases.extend(display_name.cloned());
    details.is_marked = annotations.iter().any(|annotation| {
        annotation.name.contains("Test") || matches!(&*annotation.name, "Theory" | "Property")
    });

    let mut own = found.title.map(|name| name.replace('_', " "));
    if display_name.is_none() && own != found.title && details.is_marked {
        // As the generator `ReplaceUnderscores` writes it.
        if !details.parameters.is_empty() {
            own.push_text(" (");
            own.push_hole();
        }
        details.aliases.push(own);
    }
    let defaults = [
        ("ParameterizedTest", "[{index}] {arguments}"),
        ("RepeatedTest", "repetition {currentRepetition} of {totalRepetitions}"),
        ("TestFactory", "{name}"),
    ];
    for (name, default) in defaults {
        let Some(annotation) = with_name(name) else { continue };
        let written = annotation.argument("name").cloned().unwrap_or(Title::literal(default));
        details.aliases.push(invocation_title(&written, display_name, &found.title));
    }
    let has_default_name =
        with_name("ParameterizedTest").is_some_and(|it| it.argument("name").is_none());
    let sources = annotations.iter().filter(|annotation| annotation.name.ends_with("Source"));
    if let (true, [source]) = (has_default_name, &sources.collect::<Vec<_>>()[..]) {
        details.aliases.extend(source.rows());
    }
}

/// A dynamic test belongs to the factory that it is written in.
pub fn note_dynamic_test(found: &mut [Found], title: Title, at: usize) {
    let around = found.iter_mut().rev().find(|found| found.extent.contains(&at));
    if let Some(factory) = around.filter(|found| found.details.is_marked) {
        factory.details.aliases.push(title);
    }
}

impl Annotation<'_> {
    /// Gradle reports `[1] a` without the method's name, so only the values tell two methods apart.
    fn rows(&self) -> Vec<Title> {
        let is_row = |name: Option<&str>| match &*self.name {
            "ValueSource" => true,
            "CsvSource" => matches!(name, None | Some("value")),
            _ => false,
        };
        let values = self.arguments.iter().filter(|(name, _)| is_row(*name));
        let mut rows = Vec::new();
        for (number, (_, value)) in (1..).zip(values) {
            let Some(value) = value.as_literal() else { continue };
            let cells: Vec<&str> = match &*self.name {
                "CsvSource" => {
                    value.split(',').map(|cell| cell.trim().trim_matches('\'')).collect()
                }
                _ => vec![value],
            };
            // Later versions quote text, and parameters are named if the compiler kept their names.
            for (quote, is_named) in [("", false), ("\"", false), ("", true), ("\"", true)] {
                let mut row = Title::literal(&format!("[{number}]"));
                for (index, cell) in cells.iter().enumerate() {
                    row.push_text(if index == 0 { " " } else { ", " });
                    if is_named {
                        row.push_hole();
                        row.push_text(if quote.is_empty() { "=" } else { "= " });
                    }
                    row.push_text(&format!("{quote}{cell}{quote}"));
                }
                rows.push(row);
            }
        }
        rows
    }

    fn argument(&self, wanted: &str) -> Option<&Title> {
        let is_wanted = |name: &Option<&str>| name.unwrap_or("value") == wanted;
        self.arguments.iter().find(|(name, _)| is_wanted(name)).map(|(_, value)| value)
    }
}

/// The pattern is that of `MessageFormat`, in which `''` is a quote and a lone one is dropped.
fn invocation_title(written: &Title, display_name: Option<&Title>, method: &Title) -> Title {
    pattern!(PLACEHOLDER = r"''|'|\{[^{}]*\}");
    with_placeholders(written, &PLACEHOLDER, |placeholder| match (placeholder, display_name) {
        ("''", _) => Title::literal("'"),
        ("'", _) => Title::default(),
        ("{displayName}", Some(display_name)) => display_name.clone(),
        ("{displayName}", None) if !method.pieces().any(|piece| piece.contains('_')) => {
            let mut title = method.clone();
            title.push_text("(");
            title.push_hole();
            title
        }
        _ => Title::hole(),
    })
}
