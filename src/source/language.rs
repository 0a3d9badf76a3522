//! The languages, and how a file is known to be in one.

use std::sync::OnceLock;

use regex::Regex;
use tree_sitter::Query;

use super::grammar::Grammar;
use super::{cpp, csharp, go, java, javascript, kotlin, php, python, ruby, rust};
use crate::model::compile;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Python,
    JavaScript,
    TypeScript,
    Tsx,
    Java,
    Kotlin,
    Go,
    Rust,
    Ruby,
    Php,
    CSharp,
    Cpp,
}

const LANGUAGES: usize = Language::Cpp as usize + 1;

/// A grammar with its query and patterns, each compiled when it is first needed.
pub(super) struct Compiled {
    pub grammar: Grammar,
    query: OnceLock<Query>,
    test_hint: OnceLock<Regex>,
    declares: OnceLock<Regex>,
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        if path.ends_with(".min.js") || path.ends_with(".d.ts") {
            return None;
        }
        Some(match path.rsplit_once('.')?.1 {
            "py" => Self::Python,
            "js" | "jsx" | "mjs" | "cjs" => Self::JavaScript,
            "ts" | "mts" | "cts" => Self::TypeScript,
            "tsx" => Self::Tsx,
            "java" => Self::Java,
            "kt" => Self::Kotlin,
            "go" => Self::Go,
            "rs" => Self::Rust,
            "rb" => Self::Ruby,
            "php" => Self::Php,
            "cs" => Self::CSharp,
            "cc" | "cpp" | "cxx" | "c++" | "cu" | "mm" | "h" | "hh" | "hpp" | "hxx" | "inl" => {
                Self::Cpp
            }
            _ => return None,
        })
    }

    /// The main language of a family whose tests run under the same runners, such as Java for
    /// Kotlin.
    pub fn ecosystem(self) -> Self {
        match self {
            Self::TypeScript | Self::Tsx => Self::JavaScript,
            Self::Kotlin => Self::Java,
            other => other,
        }
    }

    /// The names that `text` seems to declare, such as its classes, by which a key may lead to the
    /// file. A pattern finds them, which costs far less than parsing.
    pub fn declared_names(self, text: &str) -> Vec<Box<str>> {
        let Compiled { grammar, declares, .. } = self.compiled();
        let Some(pattern) = grammar.declares else { return Vec::new() };
        let matches = declares.get_or_init(|| compile(pattern)).captures_iter(text);
        let mut names: Vec<Box<str>> = matches
            .filter_map(|groups| Some(groups.iter().skip(1).flatten().next()?.as_str().into()))
            .collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    pub(super) fn compiled(self) -> &'static Compiled {
        static ALL: [OnceLock<Compiled>; LANGUAGES] = [const { OnceLock::new() }; LANGUAGES];
        ALL[self as usize].get_or_init(|| Compiled {
            grammar: self.grammar(),
            query: OnceLock::new(),
            test_hint: OnceLock::new(),
            declares: OnceLock::new(),
        })
    }

    fn grammar(self) -> Grammar {
        match self {
            Self::Python => python::grammar(),
            Self::JavaScript => javascript::grammar(tree_sitter_javascript::LANGUAGE.into()),
            Self::TypeScript => {
                javascript::grammar(tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into())
            }
            Self::Tsx => javascript::grammar(tree_sitter_typescript::LANGUAGE_TSX.into()),
            Self::Java => java::grammar(),
            Self::Kotlin => kotlin::grammar(),
            Self::Go => go::grammar(),
            Self::Rust => rust::grammar(),
            Self::Ruby => ruby::grammar(),
            Self::Php => php::grammar(),
            Self::CSharp => csharp::grammar(),
            Self::Cpp => cpp::grammar(),
        }
    }
}

impl Compiled {
    pub fn query(&self) -> &Query {
        self.query.get_or_init(|| {
            Query::new(&self.grammar.language, self.grammar.query)
                .expect("built-in queries are valid")
        })
    }

    pub fn may_have_tests(&self, text: &str) -> bool {
        self.grammar.test_hint.is_none_or(|test_hint| {
            self.test_hint.get_or_init(|| compile(test_hint)).is_match(text)
        })
    }
}
