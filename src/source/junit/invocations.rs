//! The display names of a parameterized or repeated test's invocations, from its `name` pattern.

use super::arguments::ArgumentRow;
use crate::model::pattern;
use crate::source::Title;
use crate::source::literal::with_placeholders;

pub struct NamePattern {
    pub written: Title,
    /// The method's own display name, which fills in `{displayName}`.
    pub display_name: Title,
}

impl NamePattern {
    /// A title with holes that fits every invocation.
    pub fn any_title(&self) -> Title {
        self.filled(|_| None)
    }

    pub fn repetition_title(&self, total: &Title) -> Title {
        self.filled(|placeholder| (placeholder == "totalRepetitions").then(|| total.clone()))
    }

    /// The titles that identify `row` beyond doubt. There are several, because later versions of
    /// JUnit put text in quotes, and the names in `parameters` are shown only if the compiler kept
    /// them.
    pub fn exact_titles(&self, row: &ArgumentRow, parameters: &[&str]) -> Vec<Title> {
        let mut titles = Vec::new();
        for (quote, sign) in [("", None), ("\"", None), ("", Some("=")), ("\"", Some(" = "))] {
            let (mut shows_value, mut lacks_value) = (false, false);
            let mut cell = |cell: Option<&Title>| {
                let value = cell.and_then(Title::as_literal);
                shows_value |= value.is_some_and(|value| !value.trim().is_empty());
                lacks_value |= value.is_none();
                let is_text = row.is_all_text || value.is_some_and(|it| !is_plain_value(it));
                let quote = if is_text { quote } else { "" };
                Title::literal(&format!("{quote}{}{quote}", value.unwrap_or_default()))
            };
            let title = self.filled(|placeholder| match placeholder.parse::<usize>() {
                Ok(index) => Some(cell(row.cells.get(index))),
                _ if is_all_arguments(placeholder) => {
                    let mut all = Title::default();
                    for (index, one) in row.cells.iter().enumerate() {
                        all.push_text(if index == 0 { "" } else { ", " });
                        if let Some((name, sign)) = parameters.get(index).zip(sign) {
                            all.push_text(&format!("{name}{sign}"));
                        }
                        all.push(&cell(Some(one)));
                    }
                    Some(all)
                }
                _ => number(row, placeholder),
            });
            // Only the row's number may be a hole. Any other hole could match text that shows the
            // title to belong to another method.
            let is_exact = title.pieces().count() <= 1 + usize::from(row.number.is_none());
            if shows_value && !lacks_value && is_exact && !titles.contains(&title) {
                titles.push(title);
            }
        }
        titles
    }

    /// A title with holes that fits `row` in any version of JUnit. `parameters` is the number of
    /// the method's parameters.
    pub fn loose_title(&self, row: &ArgumentRow, parameters: usize) -> Title {
        // JUnit shortens long values, and escapes some characters.
        const LONGEST_VALUE: usize = 100;
        let is_kept = |value: &&str| value.len() <= LONGEST_VALUE && !value.contains(['"', '\\']);
        let somewhere = |cells: &mut dyn Iterator<Item = &Title>| {
            let mut title = Title::hole();
            let values = cells.filter_map(Title::as_literal).filter(is_kept);
            for word in values.flat_map(str::split_whitespace) {
                title.push_text(word);
                title.push_hole();
            }
            title
        };
        self.filled(|placeholder| match placeholder.parse::<usize>() {
            // `MessageFormat` groups the digits of a number.
            Ok(index) => {
                let is_text = |cell: &&Title| !cell.as_literal().is_some_and(is_plain_value);
                Some(somewhere(&mut row.cells.get(index).into_iter().filter(is_text)))
            }
            _ if is_all_arguments(placeholder) => {
                Some(somewhere(&mut row.cells.iter().take(parameters)))
            }
            _ => number(row, placeholder),
        })
    }

    /// The pattern is that of `MessageFormat`, in which `''` is a quote and a lone one is dropped.
    fn filled(&self, mut value_of: impl FnMut(&str) -> Option<Title>) -> Title {
        pattern!(PLACEHOLDER = r"''|'|\{[^{}]*\}");
        with_placeholders(&self.written, &PLACEHOLDER, |placeholder| match placeholder {
            "''" => Title::literal("'"),
            "'" => Title::default(),
            "{displayName}" => self.display_name.clone(),
            _ => value_of(placeholder.trim_matches(['{', '}'])).unwrap_or_else(Title::hole),
        })
    }
}

fn number(row: &ArgumentRow, placeholder: &str) -> Option<Title> {
    row.number.filter(|_| placeholder == "index").map(|number| Title::literal(&number.to_string()))
}

fn is_all_arguments(placeholder: &str) -> bool {
    matches!(placeholder, "arguments" | "argumentsWithNames")
        || placeholder == "argumentSetNameOrArgumentsWithNames"
}

fn is_plain_value(value: &str) -> bool {
    matches!(value, "null" | "true" | "false") || value.parse::<i64>().is_ok()
}
