//! Parses a source with a time limit. The `source` module may not read the clock itself.

use std::sync::Arc;
use std::time::Instant;

use crate::source::{self, Language, Outline};

pub fn timed_outline(language: Language, text: &str) -> Arc<Outline> {
    let start = Instant::now();
    Arc::new(source::outline(language, text, &|| start.elapsed()))
}
