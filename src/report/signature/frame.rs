//! Recognises a line of a stack trace, in any language.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::{compile, pattern};

const LEADING_FRAMES: usize = 3;

#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub file: &'a str,
    pub function: &'a str,
}

static STYLES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    [
        // JavaScript, with a function.
        r"^at (?:async )?(?<function>.+?) \((?:(?<file>.+?)(?::\d+){1,2}|<anonymous>|native|index \d+)\)\]?(?: \{|,)?$",
        // The JVM and .NET.
        r"^at (?:\S*/)?(?<function>[^\s(/]+\.[^(]+)\([^)]*\)(?: in .*| ~?\[.*)?$",
        // JavaScript, without one.
        r"^at (?:async )?(?<file>.*?[A-Za-z].*?)(?::\d+){1,2}\]?(?: \{|,)?$",
        // Vitest.
        r"^❯ (?:(?<function>.+) )?(?<file>\S+?):\d+:\d+$",
        // Python.
        r#"^File "(?<file>.+)", line \d+(?:, in (?<function>.+))?$"#,
        // Rust.
        r"^thread '.*' (?:\(\d+\) )?panicked at (?<file>[^']+?):\d+:\d+:?$",
        // Ruby.
        r"^(?:# |from )?(?<file>.+?):\d+:in [`'](?:[\w:]+[#.])?(?<function>.*)'$",
        // PHP's own traces.
        r"^#\d+ (?<file>.+?)\(\d+\): ",
        // Only a file and a line: PHPUnit, GoogleTest, Catch2, testify and Go's panics.
        r"^(?:Error Trace:\s+)?(?<file>(?:/|[A-Za-z]:\\)[^:]+?|[^\s:]+?)(?<extension>\.(?:php|go|cc|cpp|cxx|c|h|hpp|rb|exs?|swift|m|dart|lua)):\d+(?::\d+)?(?::|: Failure| \+0x[0-9a-f]+)?$",
    ]
    .map(compile)
    .into()
});

impl<'a> Frame<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let line = line.trim();
        let found = STYLES.iter().find(|style| style.is_match(line))?.captures(line)?;
        let end_of = |name| found.name(name).map(|part| part.end());
        let file = found
            .name("file")
            .map_or("", |file| &line[file.start()..end_of("extension").unwrap_or(file.end())]);
        let function = found.name("function").map_or("", |function| function.as_str());
        // `new Promise (<anonymous>)` and its like are the engine's own.
        let is_built_in = file.is_empty() && line.contains(" (");
        Some(if is_built_in { Self { file: "node:", function } } else { Self { file, function } })
    }

    /// Whether the frame is in the project's own code. The frames of the runner, the runtime and
    /// dependencies differ between versions and machines, so signatures leave them out.
    fn is_own(&self) -> bool {
        pattern!(
            LIBRARY_FILE = r"^(?:node:|internal/|<|/usr/(?:local/)?(?:lib|go|share|include)|/rustc/|_testmain|(?:runtime|testing|reflect|sync|net/http)/\w+\.go)|/hostedtoolcache/go/|/libexec/src/|(?:^|[/\\])(?:node_modules|site-packages|dist-packages|vendor|gems|\.cargo|\.rustup|pkg[/\\]mod|lib[/\\](?:python[\d.]*|ruby)|Lib|src[/\\](?:runtime|testing|reflect))[/\\]"
        );
        pattern!(
            LIBRARY_FUNCTION = r"^(?:java|javax|jdk|sun|com\.sun|junit|kotlin|kotlinx|scala|groovy|worker\.org|org\.(?:junit|testng|opentest4j|assertj|hamcrest|mockito|gradle|awaitility|scalatest|spockframework|springframework|codehaus|apache\.maven)|System|Microsoft|Xunit|NUnit|FluentAssertions|Shouldly)\."
        );
        if self.file.is_empty() {
            !LIBRARY_FUNCTION.is_match(self.function)
        } else {
            !LIBRARY_FILE.is_match(self.file)
        }
    }

    /// The frame without its folder and the numbers that compilers give to closures.
    fn name(&self) -> String {
        pattern!(GENERATED = r"(\$|__)[\d_]+[0-9a-f]*");
        let file = self.file.rsplit(['/', '\\']).next().unwrap_or_default();
        let function = GENERATED.replace_all(self.function, "$1");
        let is_anonymous = function.contains("<anonymous>") || function.starts_with("block ");
        match (file, &*function) {
            ("", function) => function.to_owned(),
            (file, function) if is_anonymous || function.is_empty() => file.to_owned(),
            (file, function) => format!("{function} ({file})"),
        }
    }
}

/// The names of the first frames that are the project's own.
pub fn leading<'a>(frames: impl IntoIterator<Item = Frame<'a>>) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for name in frames.into_iter().filter(Frame::is_own).map(|frame| frame.name()) {
        if !names.contains(&name) {
            names.push(name);
        }
        if names.len() == LEADING_FRAMES {
            break;
        }
    }
    names
}
