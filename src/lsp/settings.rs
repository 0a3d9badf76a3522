//! The settings that come from the client's side.

use std::path::Path;

use serde_json::{Map, Value};

use super::context::FolderPaths;
use crate::model::{Code, SetBy, Settings};

/// The settings from each source. A later field overrides an earlier one.
#[derive(Default)]
pub struct EditorSettings {
    flags: Map<String, Value>,
    /// `initializationOptions`.
    options: Map<String, Value>,
    /// Our section of the editor's settings, as `initializationOptions` gave it. It applies until
    /// the client sends a `section`.
    initial_section: Map<String, Value>,
    section: Option<Map<String, Value>>,
}

impl EditorSettings {
    pub fn new(flags: Map<String, Value>) -> Self {
        Self { flags, ..Self::default() }
    }

    /// Extracts our section. Some clients send only that, some send all of their settings, and some
    /// send an empty object.
    pub fn section_of(settings: &Value) -> Option<Map<String, Value>> {
        let is_bare = Settings::KEYS.iter().any(|key| settings.get(key).is_some());
        settings.get("flakesight").or(is_bare.then_some(settings))?.as_object().cloned()
    }

    /// Takes the `initializationOptions`. Their `settings` key may hold the editor's settings.
    /// Those apply to the first scan already, but unlike the other options they can be unset later.
    pub fn set_options(&mut self, options: &Value) {
        self.options = own_section(options);
        self.initial_section =
            self.options.remove("settings").as_ref().map(own_section).unwrap_or_default();
    }

    /// Replaces our section of the editor's settings, and returns whether the merged settings have
    /// changed.
    pub fn update(&mut self, section: Option<Map<String, Value>>) -> bool {
        let before = self.merged();
        self.section = section;
        self.merged() != before
    }

    /// Returns the merged settings, with their paths made relative to the root. The user writes
    /// them relative to the opened folder, which may lie below the root.
    pub fn for_folder(&self, paths: &FolderPaths) -> Map<String, Value> {
        let mut settings = self.merged();
        let Some(opened) = paths.opened_names().next().filter(|name| !name.is_empty()) else {
            return settings;
        };
        for (key, folder) in
            [("register", opened.to_string()), ("reports", globset::escape(&opened))]
        {
            let given = match settings.get_mut(key) {
                Some(Value::Array(several)) => &mut several[..],
                one => one.map(std::slice::from_mut).unwrap_or_default(),
            };
            for value in given {
                if let Some(path) =
                    value.as_str().filter(|it| Path::new(it).is_relative() && !it.starts_with('~'))
                {
                    *value = format!("{folder}/{}", path.trim_start_matches("./")).into();
                }
            }
        }
        settings
    }

    fn merged(&self) -> Map<String, Value> {
        let mut merged = Map::new();
        // Editors send their empty defaults along with what the user set.
        let is_set = |value: &Value| match value {
            Value::Array(list) => !list.is_empty(),
            Value::Object(table) => !table.is_empty(),
            _ => !value.is_null() && value != "",
        };
        let all =
            [&self.flags, &self.options, self.section.as_ref().unwrap_or(&self.initial_section)];
        for (key, value) in all.into_iter().flatten().filter(|(_, value)| is_set(value)) {
            match (merged.get_mut(key), value) {
                (Some(Value::Object(earlier)), Value::Object(later)) => {
                    earlier.extend(later.clone())
                }
                _ => drop(merged.insert(key.clone(), value.clone())),
            }
        }
        merged
    }

    pub fn problems(&self) -> impl Iterator<Item = (Code, String)> + use<> {
        let rejected = Settings::default().apply(&self.merged(), SetBy::User);
        rejected.into_iter().map(|rejected| (rejected.code, rejected.message))
    }
}

fn own_section(options: &Value) -> Map<String, Value> {
    options.get("flakesight").unwrap_or(options).as_object().cloned().unwrap_or_default()
}
