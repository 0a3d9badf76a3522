//! Reads `flakesight.toml`, and finds the place of each setting that is wrong.

use serde_json::{Map, Value};
use toml_edit::{Document, Item, TableLike};

use super::settings::Rejected;
use super::{Code, LineIndex, Problem, SetBy, Settings, Span};

pub const SETTINGS_FILE: &str = "flakesight.toml";

/// Applies the good settings in `text`, and describes the others.
pub fn apply_settings_file(settings: &mut Settings, text: &str) -> Vec<Problem> {
    let lines = LineIndex::new(text);
    let document = match Document::parse(text) {
        Ok(document) => document,
        Err(error) => {
            return vec![Problem {
                range: lines.range(error.span().unwrap_or_default()),
                code: Code::BadSetting,
                message: format!(
                    "this is not TOML, so no setting in the file applies: {}",
                    error.message().trim()
                ),
            }];
        }
    };
    let rejected = settings.apply(&table_to_json(document.as_table()), SetBy::Workspace);
    rejected
        .into_iter()
        .map(|rejected| Problem {
            range: lines.range(span_of(document.as_item(), &rejected).unwrap_or_default()),
            code: rejected.code,
            message: rejected.message,
        })
        .collect()
}

/// The text to underline: the key of an unknown setting, or the value of an invalid one.
fn span_of(root: &Item, rejected: &Rejected) -> Option<Span> {
    let (last, parents) = rejected.path.split_last()?;
    let parent = parents.iter().try_fold(root, |item, key| item.get(key.as_str()))?;
    if let Some(list) = parent.as_array() {
        return list.get(last.parse().ok()?)?.span();
    }
    if let Some(list) = parent.as_array_of_tables() {
        return list.get(last.parse().ok()?)?.span();
    }
    let Some(table) = parent.as_table_like() else { return parent.span() };
    let (key, item) = table.get_key_value(last)?;
    match item.as_value() {
        Some(value) if rejected.code == Code::BadSetting => value.span(),
        _ => key.span(),
    }
}

fn table_to_json(table: &dyn TableLike) -> Map<String, Value> {
    let convert = |item: &Item| match (item.as_table_like(), item.as_value()) {
        (Some(table), _) => Value::Object(table_to_json(table)),
        (_, Some(value)) => value_to_json(value),
        _ => (item.as_array_of_tables().into_iter().flatten())
            .map(|one| table_to_json(one))
            .collect(),
    };
    table.iter().map(|(key, item)| (key.to_owned(), convert(item))).collect()
}

/// JSON has no dates and no infinite numbers. No setting takes either, so they become `[null]`,
/// which every setting rejects.
fn value_to_json(value: &toml_edit::Value) -> Value {
    match value {
        toml_edit::Value::String(text) => text.value().as_str().into(),
        toml_edit::Value::Integer(number) => (*number.value()).into(),
        toml_edit::Value::Float(number) if number.value().is_finite() => (*number.value()).into(),
        toml_edit::Value::InlineTable(table) => table_to_json(table).into(),
        toml_edit::Value::Boolean(switch) => (*switch.value()).into(),
        toml_edit::Value::Array(items) => items.iter().map(value_to_json).collect(),
        _ => Value::Array(vec![Value::Null]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Severity;

    fn apply(text: &str) -> (Settings, String) {
        let mut settings = Settings::default();
        let mut problems = apply_settings_file(&mut settings, text);
        problems.sort_by_key(|problem| problem.range);
        let lines = LineIndex::new(text);
        let shown = problems.iter().map(|problem| {
            let marked = lines.offset(problem.range.start)..lines.offset(problem.range.end);
            format!("[{}] {}: {}\n", &text[marked], problem.code.as_str(), problem.message)
        });
        (settings, shown.collect())
    }

    #[test]
    fn good_settings_apply() {
        let (settings, problems) = apply(
            "reports = 'out\\*.xml'\nregister = 'ci/q.json'\nhistory = false\n\
             severity = { flaky = 'error', suspect = 'off' }\n[thresholds]\nwindow = 20\n",
        );
        assert_eq!(problems, "");
        assert_eq!(settings.reports, ["out/*.xml"]);
        assert_eq!(settings.register.as_deref(), Some("ci/q.json"));
        assert_eq!((settings.history, settings.window), (false, 20));
        assert_eq!(settings.severity(Code::Flaky, Severity::Warning), Some(Severity::Error));
        assert_eq!(settings.severity(Code::Suspect, Severity::Information), None);
    }

    #[test]
    fn each_bad_setting_is_marked_and_the_rest_apply() {
        let (settings, problems) = apply(
            "reports = ['ok', '../up', 'a[', 3]\nregister = 'C:\\q.json'\nhistroy = true\n\
             [thresholds]\nwindow = 1.5\n[severity]\nflaky = 'loud'\nflakey = 'off'\n",
        );
        assert_eq!(settings.reports, ["ok"]);
        assert_eq!(settings.register, None);
        insta::assert_snapshot!(problems, @r#"
        ['../up'] bad-setting: reports has "../up", which may lead out of the workspace; use a relative path without "..", or give this one as a flag or an editor setting
        ['a['] bad-setting: reports has "a[", which is no glob: unclosed character class; missing ']'
        [3] bad-setting: reports must be a path, in quotes
        ['C:\q.json'] bad-setting: register has "C:\q.json", which may lead out of the workspace; use a relative path without "..", or give this one as a flag or an editor setting
        [histroy] unknown-setting: "histroy" is not a setting; did you mean "history"?
        [1.5] bad-setting: thresholds.window must be a whole number from 2 to 100000
        ['loud'] bad-setting: severity.flaky must be "error", "warning", "information", "hint" or "off"
        [flakey] unknown-setting: "flakey" is not a diagnostic code; did you mean "flaky"?
        "#);
    }

    #[test]
    fn a_syntax_error_is_marked_on_its_line() {
        let problems = apply_settings_file(&mut Settings::default(), "poll = true\nreports = [\n");
        assert_eq!(problems.len(), 1);
        assert_eq!((problems[0].code, problems[0].range.start.line), (Code::BadSetting, 1));
    }
}
