//! Finds the tests that are new or changed, by comparing source files with their earlier versions.

use foldhash::HashMap;

use super::{Body, Definition, Kind, Outline};
use crate::model::Range;

/// A test's title, a hash of its code, and the decorators or parameters before its name.
type TestSummary = (String, Option<u32>, String);

/// Counts how often each test occurred in the earlier versions.
#[derive(Default)]
pub struct EarlierDefinitions(HashMap<TestSummary, usize>);

impl EarlierDefinitions {
    pub fn add(&mut self, outline: &Outline, text: &str) {
        for (_, summary) in tests_in(outline, text) {
            *self.0.entry(summary).or_default() += 1;
        }
    }

    /// The ranges of the names of the tests that are new or changed. Each earlier test accounts for
    /// at most one current test, so a copy of a test counts as new.
    pub fn take(&mut self, outline: &Outline, text: &str) -> Vec<Range> {
        let is_new = |(_, summary): &(Range, TestSummary)| {
            let left = self.0.get_mut(summary).filter(|left| **left > 0);
            left.map(|left| *left -= 1).is_none()
        };
        tests_in(outline, text).into_iter().filter(is_new).map(|(name, _)| name).collect()
    }
}

fn tests_in(outline: &Outline, text: &str) -> Vec<(Range, TestSummary)> {
    let (lines, mut previous, mut all) = (Vec::from_iter(text.lines()), 0, Vec::new());
    for Definition { kind, title, range, body, .. } in
        outline.definitions.iter().filter(|one| one.kind != Kind::Helper)
    {
        let own = range.start.line as usize;
        let before_name = lines.get(own).map(|line| line.chars().take(range.start.column as usize));
        let above = lines.get(previous.min(own)..own).unwrap_or_default();
        previous = own + 1;
        if kind.has_body() {
            let preamble = preamble(above, &String::from_iter(before_name.into_iter().flatten()));
            all.push((*range, (title.shown(), body.as_ref().map(Body::hash), preamble)));
        }
    }
    all
}

/// The code that belongs to a test but comes before its name: its decorators or attributes, and a
/// table as in `test.each([…])("name")`. Comment lines, spaces, commas and quotes are left out.
fn preamble(above: &[&str], before_name: &str) -> String {
    let is_decorator = |line: &str| line.starts_with('@') || line.starts_with("#[");
    let is_comment =
        |line: &str| line.starts_with("//") || (line.starts_with('#') && !is_decorator(line));
    let above = above.iter().rev().map(|line| line.trim()).filter(|line| !is_comment(line));
    // Read backwards, one statement at a time. A statement is complete once each of its closing
    // brackets has met its opening one.
    let (mut preamble, mut statement, mut unopened, mut is_own) =
        (String::new(), String::new(), 0_usize, true);
    for line in [before_name].into_iter().chain(above) {
        for character in
            line.chars().rev().filter(|it| !it.is_whitespace() && !",'\"`".contains(*it))
        {
            unopened = (unopened + usize::from(")]}".contains(character)))
                .saturating_sub("([{".contains(character).into());
            statement.push(character);
        }
        if unopened == 0 {
            if !std::mem::take(&mut is_own) && !is_decorator(line) {
                break;
            }
            preamble += &std::mem::take(&mut statement);
        }
    }
    preamble
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::{Language, outline};

    /// `expected` are the lines of the changed tests.
    #[track_caller]
    fn check(language: Language, before: &str, after: &str, expected: &[u32]) {
        let parse = |text| outline(language, text, &|| std::time::Duration::ZERO);
        let mut earlier = EarlierDefinitions::default();
        earlier.add(&parse(before), before);
        let changed = earlier.take(&parse(after), after).into_iter();
        assert_eq!(Vec::from_iter(changed.map(|at| at.start.line_number())), expected);
    }

    const TEST: &str = "def test_a(n):\n    assert f(n) == 1\n";

    #[test]
    fn a_change_to_a_tests_title_or_code_counts_and_formatting_does_not() {
        let check = |after: &str, expected| check(Language::Python, TEST, after, expected);
        check("import os\n# above\ndef test_a(n):\n    # why\n    assert f(n)==1\n", &[]);
        check(&TEST.replace("== 1", "== 2"), &[1]);
        check(&TEST.replace("_a", "_b"), &[1]);
        check(&format!("{TEST}{TEST}"), &[3]);
        check(&format!("def test_b():\n    g()\n{TEST}"), &[1]);
    }

    #[test]
    fn a_change_to_its_decorators_or_its_table_counts() {
        let with = |values| format!("@mark.parametrize('n', [\n{values}\n\n    9,\n])\n{TEST}");
        check(Language::Python, &with("1,"), &with("1, 2,"), &[6]);
        check(Language::Python, &with("1,"), &with("# one\n1,").replace('\'', "\""), &[]);
        check(Language::Python, &format!("@mark.skip\n{TEST}"), TEST, &[1]);

        let with = |first, rows| {
            format!("it('a', () => {{\n{first}\n}});\nit.each([\n{rows}\n])('b %s', f);\n")
        };
        check(Language::JavaScript, &with("x()", "1"), &with("x()", "1, 2"), &[6]);
        check(Language::JavaScript, &with("x()", "1"), &with("y()", "1"), &[1]);
    }
}
