//! What the annotations of JUnit and TestNG say, in Java and in Kotlin.
//!
//! Gradle reports a test by its display name alone, so each method gets the display names that it
//! may have as aliases.

mod annotation;
mod arguments;
mod generators;
mod invocations;

use std::cell::LazyCell;

pub use annotation::Annotation;

use super::tokens::Tokens;
use super::{Found, Kind, Title};
use arguments::Factories;
use generators::Generators;
use invocations::NamePattern;

/// The name of a class, or the package of Kotest's specs.
pub const DECLARES: &str = r#"\b(?:class|interface|object|record|enum)\s+(?:`([^`\n]+)`|([\w[^[:ascii:]]]+))|import (io\.kotest\.core)"#;

/// What one file says about the names of its tests.
pub struct JunitFile<'s> {
    generators: Generators,
    factories: LazyCell<Factories, Box<dyn FnOnce() -> Factories + 's>>,
}

impl<'s> JunitFile<'s> {
    pub fn new(text: &'s str, tokens: fn(&'s str) -> Tokens<'s>) -> Self {
        let factories = LazyCell::new(Box::new(move || Factories::new(&tokens(text))) as _);
        Self { generators: Generators::new(text), factories }
    }

    /// Marks a test, and gives it the titles that Gradle and Surefire's phrased names report it by.
    pub fn annotate(
        &self,
        method: &mut Found,
        parameter_names: &[&str],
        annotations: &[Annotation],
    ) {
        let with_name = |name: &str| annotations.iter().find(|one| *one.name == *name);
        method.details.is_marked = annotations.iter().any(|annotation| {
            annotation.name.contains("Test") || matches!(&*annotation.name, "Theory" | "Property")
        });
        let display_name = with_name("DisplayName").and_then(|it| it.argument("value"));
        method.details.aliases.extend(display_name.cloned());
        if display_name.is_none() && method.details.is_marked {
            method.details.aliases.extend(self.generators.display_names(method));
        }

        let name = method.title.clone();
        let pattern = |annotation: &Annotation, default: &str| NamePattern {
            written: annotation.argument("name").cloned().unwrap_or(Title::literal(default)),
            display_name: display_name.cloned().unwrap_or(self.generators.any_name(&name)),
        };
        let details = &mut method.details;
        if with_name("TestFactory").or(with_name("TestTemplate")).is_some() {
            details.aliases.push(Title::hole());
        }
        if let Some(repeated) = with_name("RepeatedTest") {
            let pattern = pattern(repeated, "repetition {currentRepetition} of {totalRepetitions}");
            details.aliases.push(pattern.any_title());
            let total = repeated.argument("value").unwrap_or(&Title::hole()).clone();
            details.invocations.push(pattern.repetition_title(&total));
        }
        if let Some(parameterized) = with_name("ParameterizedTest") {
            let pattern = pattern(parameterized, "[{index}] {argumentsWithNames}");
            details.aliases.push(pattern.any_title());
            let rows = arguments::rows(annotations, &name, &|| &self.factories);
            for row in &rows {
                details.aliases.extend(pattern.exact_titles(row, parameter_names));
            }
            if rows.iter().all(|row| row.number.is_some()) {
                let loose = |row| pattern.loose_title(row, details.parameters.len());
                details.invocations = rows.iter().map(loose).collect();
            }
        }
    }
}

/// A dynamic test belongs to the factory that it is written in.
pub fn note_dynamic_test(found: &mut [Found], title: Title, at: usize) {
    let around = found.iter_mut().rev().find(|found| found.extent.contains(&at));
    let is_factory = |found: &&mut Found| {
        found.kind == Kind::Test && found.details.aliases.contains(&Title::hole())
    };
    if let Some(factory) = around.filter(is_factory) {
        factory.details.aliases.push(title);
    }
}
