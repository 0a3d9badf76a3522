//! Which definitions in a source are new, given earlier versions of the sources that have changed.

use foldhash::HashMap;

use super::{Body, Definition, Kind, Outline};
use crate::model::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefinitionChange {
    /// No earlier definition had its title and its code.
    Code,
    /// Only the lines above its name differ, where decorators and tables of parameters are.
    LinesAbove,
}

/// By title and body: for each such definition, the lines above its name.
#[derive(Default)]
pub struct EarlierDefinitions(HashMap<(String, Option<u32>), Vec<String>>);

impl EarlierDefinitions {
    pub fn add(&mut self, outline: &Outline, text: &str) {
        for (definition, above) in with_lines_above(outline, text) {
            self.0.entry(likeness(definition)).or_default().push(above);
        }
    }

    /// The names of the definitions that have changed. An earlier one stands for one at most, so a
    /// copy of a test is new.
    pub fn take(&mut self, outline: &Outline, text: &str) -> Vec<(Range, DefinitionChange)> {
        let change = |(definition, above): (&Definition, String)| {
            let earlier = self.0.get_mut(&likeness(definition)).filter(|all| !all.is_empty());
            let Some(earlier) = earlier else {
                return Some((definition.range, DefinitionChange::Code));
            };
            let same = earlier.iter().position(|one| *one == above);
            earlier.remove(same.unwrap_or(0));
            same.is_none().then_some((definition.range, DefinitionChange::LinesAbove))
        };
        with_lines_above(outline, text).into_iter().filter_map(change).collect()
    }
}

fn likeness(definition: &Definition) -> (String, Option<u32>) {
    (definition.title.shown(), definition.body.as_ref().map(Body::hash))
}

/// The lines go from an empty one, or from the definition before, to the name's own. They are without spaces.
fn with_lines_above<'a>(outline: &'a Outline, text: &str) -> Vec<(&'a Definition, String)> {
    let (lines, mut previous) = (Vec::from_iter(text.lines()), 0);
    let mut all = Vec::new();
    for definition in outline.definitions.iter().filter(|one| one.kind != Kind::Helper) {
        let end = (definition.range.start.line as usize + 1).min(lines.len());
        let own = lines[previous.min(end)..end].rsplit(|line| line.trim().is_empty()).next();
        previous = end;
        if definition.kind.is_test() || matches!(definition.kind, Kind::Row | Kind::Call) {
            all.push((
                definition,
                own.unwrap_or_default().iter().flat_map(|line| line.split_whitespace()).collect(),
            ));
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::{Language, outline};

    #[track_caller]
    fn check(before: &str, after: &str, expected: &[(u32, DefinitionChange)]) {
        let parse = |text| outline(Language::Python, text, &|| std::time::Duration::ZERO);
        let mut earlier = EarlierDefinitions::default();
        earlier.add(&parse(before), before);
        let changes = earlier.take(&parse(after), after).into_iter();
        assert_eq!(
            Vec::from_iter(changes.map(|(at, how)| (at.start.line_number(), how))),
            expected
        );
    }

    #[test]
    fn only_a_change_to_a_tests_own_code_or_parameters_counts() {
        let test = "def test_a(n):\n    assert f(n) == 1\n";
        check(test, "import os\n\n\ndef test_a(n):\n    # why\n    assert f(n)==1\n", &[]);
        check(test, &test.replace("== 1", "== 2"), &[(1, DefinitionChange::Code)]);
        check(test, &test.replace("_a", "_b"), &[(1, DefinitionChange::Code)]);
        check(test, &format!("{test}\n{test}"), &[(4, DefinitionChange::Code)]);
        let with = |values| format!("@mark.parametrize('n', {values})\n{test}");
        check(&with("[1]"), &with("[1, 2]"), &[(2, DefinitionChange::LinesAbove)]);
    }
}
