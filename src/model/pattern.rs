//! Regular expressions that are written in our own code.

use regex::Regex;

/// Compiles a pattern of ours, with `\b`, `\d` and `\w` kept to ASCII. That is much faster, and
/// it keeps signature ids from changing with the Unicode tables.
pub fn compile(pattern: &str) -> Regex {
    let ascii = (pattern.split(r"\\"))
        .map(|part| {
            part.replace(r"\b", r"(?-u:\b)").replace(r"\d", "[0-9]").replace(r"\w", "[0-9A-Za-z_]")
        })
        .collect::<Vec<String>>()
        .join(r"\\");
    Regex::new(&ascii).expect("built-in patterns are valid")
}

/// Declares a pattern that is compiled when it is first used.
macro_rules! pattern {
    ($name:ident = $pattern:expr) => {
        static $name: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| $crate::model::compile($pattern));
    };
}
pub(crate) use pattern;
