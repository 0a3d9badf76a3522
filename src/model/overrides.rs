//! Writes the user's decisions about test identity to `flakesight.toml`: which keys are one test,
//! and which are not.

use foldhash::HashSet;
use serde::Deserialize;
use toml_edit::{DocumentMut, InlineTable, Item, Table, Value, value};

use super::{Key, safe};

/// The version of the `[identity]` table.
pub const VERSION: i64 = 1;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Override {
    pub old: Key,
    pub new: Key,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OverrideKind {
    Merge,
    Split,
}

impl OverrideKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Merge => "merge",
            Self::Split => "split",
        }
    }
}

/// Returns the settings file `text` with a `wanted` override for each of `pairs`. It replaces any
/// earlier override for the same pair.
pub fn with_overrides(
    text: &str,
    wanted: OverrideKind,
    pairs: &[Override],
) -> Result<String, String> {
    edited(text, |document| {
        let identity = table(document.as_table_mut(), "identity")?;
        if identity.entry("version").or_insert(value(VERSION)).as_integer() != Some(VERSION) {
            return Err("identity.version is from a newer flakesight".to_owned());
        }
        let key = |rule: &Table, name: &str| {
            let part = |part: &str| rule.get(name)?.get(part)?.as_str();
            Some(Key {
                suite: part("suite")?.into(),
                classname: part("classname")?.into(),
                name: part("name")?.into(),
            })
        };
        let ruled: HashSet<(&Key, &Key)> =
            pairs.iter().flat_map(|Override { old, new }| [(old, new), (new, old)]).collect();
        let is_replaced = |rule: &Table| {
            let keys = key(rule, "old").zip(key(rule, "new"));
            keys.is_some_and(|(old, new)| ruled.contains(&(&old, &new)))
        };
        for kind in [OverrideKind::Merge, OverrideKind::Split] {
            let name = kind.as_str();
            let listed = identity
                .remove(name)
                .filter(|item| item.as_array().is_none_or(|list| !list.is_empty()));
            let mut all = match listed.map(Item::into_array_of_tables) {
                Some(Err(_)) => return Err(format!("identity.{name} must be a list of tables")),
                all => all.and_then(Result::ok).unwrap_or_default(),
            };
            all.retain(|rule| !is_replaced(rule));
            for Override { old, new } in pairs.iter().filter(|_| kind == wanted) {
                all.push(Table::from_iter([("old", inline(old)), ("new", inline(new))]));
            }
            identity.insert(name, Item::ArrayOfTables(all));
        }
        Ok(())
    })
}

/// Returns the settings file `text` with `thresholds.identity` set to `threshold`.
pub fn with_threshold(text: &str, threshold: f64) -> Result<String, String> {
    edited(text, |document| {
        let setting = &mut table(document.as_table_mut(), "thresholds")?["identity"];
        let comment = setting.as_value().map(|old| old.decor().clone()).unwrap_or_default();
        *setting = value(threshold);
        setting.as_value_mut().into_iter().for_each(|new| *new.decor_mut() = comment.clone());
        Ok(())
    })
}

/// Applies `edit` to the TOML in `text`. toml_edit keeps comments and order, but drops a byte order
/// mark and CRLF line ends, so those are put back here.
fn edited(
    text: &str,
    edit: impl FnOnce(&mut DocumentMut) -> Result<(), String>,
) -> Result<String, String> {
    let plain = text.trim_start_matches('\u{feff}');
    let mut document: DocumentMut =
        (plain.replace("\r\n", "\n").parse()).map_err(|error: toml_edit::TomlError| {
            format!("it is not TOML: {}", error.message().trim())
        })?;
    // In a file that has only comments, toml_edit would put the new table above them.
    let is_bare = document.is_empty();
    edit(&mut document)?;
    let mut changed = document.to_string();
    if is_bare && !plain.trim().is_empty() {
        document.set_trailing("");
        changed = format!("{}\n\n{document}", plain.replace("\r\n", "\n").trim_end());
    }
    let line_end = if plain.contains("\r\n") { "\r\n" } else { "\n" };
    Ok(text[..text.len() - plain.len()].to_owned() + &changed.replace('\n', line_end))
}

fn table<'a>(parent: &'a mut Table, name: &str) -> Result<&'a mut Table, String> {
    let item = parent.entry(name).or_insert_with(toml_edit::table);
    *item = std::mem::take(item).into_table().map_or_else(|same| same, Item::Table);
    item.as_table_mut().ok_or_else(|| format!("{name} must be a table"))
}

/// A key as an inline table. JSON's string escapes are valid in TOML, and they keep a name that
/// contains a newline on one line.
fn inline(key: &Key) -> InlineTable {
    let text = |text: &str| safe::json_line(&text).parse().unwrap_or_else(|_| Value::from(text));
    let parts = [("suite", &*key.suite), ("classname", &*key.classname), ("name", &*key.name)];
    parts.into_iter().map(|(name, part)| (name, text(part))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Settings, apply_settings_file};

    #[test]
    fn an_override_replaces_the_one_before_and_keeps_the_rest_of_the_file() {
        let pair =
            [Override { old: Key::new("s", "", "it's \"a\"\n"), new: Key::new("s", "c", "b") }];
        for before in
            ["", "# only a comment\n", "poll = true # why\r\n\r\n[thresholds]\r\nwindow = 9\r\n"]
        {
            let merged = with_overrides(before, OverrideKind::Merge, &pair).unwrap();
            assert_eq!(with_overrides(&merged, OverrideKind::Merge, &pair).unwrap(), merged);
            let split = with_overrides(&merged, OverrideKind::Split, &pair).unwrap();
            assert!(split.starts_with(before), "{split}");

            let mut settings = Settings::default();
            assert_eq!(
                apply_settings_file(&mut settings, &with_threshold(&split, 0.9).unwrap()),
                []
            );
            assert_eq!(
                (settings.merges.len(), &settings.splits[..], settings.identity_threshold),
                (0, &pair[..], 0.9)
            );
        }
    }
}
