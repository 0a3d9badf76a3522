//! The settings that come from the client's side.

use serde_json::{Map, Value};

use crate::model::{Code, SetBy, Settings};

/// The server's flags, then `initializationOptions`, then the editor's settings. A later one wins.
pub struct EditorSettings([Map<String, Value>; 3]);

impl EditorSettings {
    pub fn new(flags: Map<String, Value>) -> Self {
        Self([flags, Map::new(), Map::new()])
    }

    /// Under `settings` they may have the editor's settings, which the first scan then honours
    /// and which can still be unset later.
    pub fn set_options(&mut self, options: &Value) {
        self.0[1] = ours(options);
        self.0[2] = self.0[1].remove("settings").as_ref().map(ours).unwrap_or_default();
    }

    /// Says whether anything changed.
    pub fn update(&mut self, settings: &Value) -> bool {
        let settings = ours(settings);
        std::mem::replace(&mut self.0[2], settings) != self.0[2]
    }

    pub fn merged(&self) -> Map<String, Value> {
        let mut merged = Map::new();
        // Editors send their empty defaults along with what the user set.
        let is_set = |value: &Value| {
            !value.is_null() && value != "" && value.as_array().is_none_or(|list| !list.is_empty())
        };
        for (key, value) in self.0.iter().flatten().filter(|(_, value)| is_set(value)) {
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

/// Some clients send our section, and some all of their settings.
fn ours(settings: &Value) -> Map<String, Value> {
    settings.get("flakesight").unwrap_or(settings).as_object().cloned().unwrap_or_default()
}
