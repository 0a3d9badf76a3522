//! What a key says about a test's file, group, title and parameters, whichever runner wrote it.

use std::borrow::Cow;

use super::RUNNERS;
use crate::model::{Key, pattern};
use crate::source::Language;

pub struct Name<'a> {
    /// A path, or whatever stands nearest to one: a module, a class, a package or a suite.
    pub file: &'a str,
    /// The suite, the classes and the groups, as far as they are not the file.
    pub group: [&'a str; 3],
    /// The key's name without its parameters.
    pub base: &'a str,
    /// `base` without the groups before the title.
    pub title: &'a str,
    /// The parameters as they are written, with their brackets. It is empty for a test without any.
    pub parameters: &'a str,
}

impl<'a> Name<'a> {
    /// `file` is the one that the report names, if it does.
    pub fn of(key: &'a Key, file: Option<&'a str>) -> Self {
        let (suite, class, name) = (&*key.suite, &*key.classname, &*key.name);
        let (whole, parameters) = split_parameters(name);
        let split = RUNNERS.iter().find_map(|runner| runner.split_title(key, whole));
        let (groups, title) = split.unwrap_or(("", whole));
        let title = title.trim();
        let (stand_in, class) = match class {
            _ if is_path(suite) => (suite, if class == suite { "" } else { class }),
            _ if is_path(class) => (class, ""),
            // The classname says nothing: it repeats the name or the title, or is always `test`.
            _ if class.is_empty() || class == "test" || name.ends_with(class) => {
                (suite.split(" / ").next().unwrap_or(suite), "")
            }
            _ if let Some(split) = RUNNERS.iter().find_map(|it| it.split_class(key, groups)) => {
                split
            }
            // Any other class is taken for a file, with its inner classes.
            _ => class.split_at(class.find(['$', '+']).unwrap_or(class.len())),
        };
        let suite = if suite == stand_in || *suite == *key.classname { "" } else { suite };
        let groups = if groups == stand_in { "" } else { groups };
        Self {
            file: file.unwrap_or(stand_in),
            group: [suite, class, groups],
            base: whole,
            title,
            parameters,
        }
    }

    /// The test id that `key` would have without its parameters, if it has any.
    pub fn family(&self, key: &Key) -> Option<String> {
        let base =
            Some(self.base).filter(|base| !base.is_empty() && !self.parameters.is_empty())?;
        let classname =
            if *key.classname == *key.name { base.into() } else { key.classname.clone() };
        Some(Key { suite: key.suite.clone(), classname, name: base.into() }.test_id())
    }

    /// The last part of its file's path or module.
    pub fn file_name(&self) -> &'a str {
        let separators: &[char] =
            if is_path(self.file) { &['/', '\\'] } else { &['/', '\\', '.', ':'] };
        self.file.rsplit(separators).next().unwrap_or_default()
    }

    /// The parameters in a normal form, which ignores spacing, the order of named parameters, and
    /// values that are new in each run.
    pub fn canonical_parameters(&self) -> Cow<'a, str> {
        pattern!(NAMED = r"^([\w.]+) ?(?:=|: )");
        if self.parameters.is_empty() {
            return "".into();
        }
        let masked = mask_generated(self.parameters.trim());
        let inside = masked.strip_prefix(['[', '(']).and_then(|rest| rest.strip_suffix([']', ')']));
        let mut items: Vec<&str> = inside.unwrap_or(&masked).split(',').map(str::trim).collect();
        // pytest joins ids with a dash.
        if let [only] = items[..]
            && only.split('-').all(|item| NAMED.is_match(item))
        {
            items = only.split('-').collect();
        }
        let tidy = |item: &&str| match NAMED.captures(item) {
            Some(named) => format!("{}={}", &named[1], item[named[0].len()..].trim_start()),
            None => (*item).to_owned(),
        };
        let mut tidied: Vec<String> = items.iter().map(tidy).collect();
        if items.iter().all(|item| NAMED.is_match(item)) {
            tidied.sort();
        }
        format!("[{}]", tidied.join(",")).into()
    }
}

/// `text` with `…` for each value that is plainly new in each run, such as an address or a UUID.
pub fn mask_generated(text: &str) -> Cow<'_, str> {
    pattern!(
        VOLATILE = r"(?x)
              \b0x[0-9a-fA-F]{7,}\b | \bat\ 0x[0-9a-fA-F]+ | @[0-9a-f]{6,8}\b
            | (?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})
            | \d{4}-\d\d-\d\d[T\ ]\d\d:\d\d:\d\d\.\d{3,}
            | (?:/tmp|/var/folders|\\Temp)[/\\]+[\w./\\-]*(?:\d|tmp)[\w./\\-]*
            | (?:localhost|127\.0\.0\.1):[3-6]\d{4}\b"
    );
    VOLATILE.replace_all(text, "…")
}

pub fn is_path(text: &str) -> bool {
    Language::of(text).is_some() && !text.contains(" > ")
}

/// Whether it ends as the name of a JavaScript or TypeScript file does.
pub fn is_script(text: &str) -> bool {
    pattern!(SCRIPT = r"\.[cm]?[jt]sx?$");
    SCRIPT.is_match(text)
}

/// The method in a name from the JVM, such as `adds`, `adds()` or `adds(int)[2]`. A display name has none.
pub fn method_of(name: &str) -> Option<&str> {
    pattern!(METHOD = r"(?s)^([\p{L}_$][\p{L}\d_$]*)(?:$|[(\[{])");
    Some(METHOD.captures(name)?.get(1)?.as_str())
}

/// Splits a name into its base and its parameters. Brackets in a free title are only text, unless they
/// name a parameter.
fn split_parameters(name: &str) -> (&str, &str) {
    pattern!(
        PARAMETERS = r#"(?xs)
          ^ ([^\s\[(]+) (?: \([\w\s,.$\[\]]*\) (\[.*\]) | \(\) () | (\[.*\]) | (\(.*\)) ) $
        | ^ (\w+) ( \ with\ data\ set\ .* | \ \(\w+=.*\) | \ \[.*\] ) $
        | ^ (.+?) (\ ?\[ \ *\w+\ ?=.* \]) $
        | ^ () (\[\d+\]\ .*) $"#
    );
    let may_have =
        name.ends_with([']', ')']) || name.starts_with('[') || name.contains(" with data set ");
    let found = may_have.then(|| PARAMETERS.captures(name)).flatten();
    let mut parts = found.iter().flat_map(|found| found.iter().skip(1).flatten());
    parts
        .next()
        .zip(parts.next())
        .map_or((name, ""), |(title, rest)| (title.as_str(), rest.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runners_key_gives_a_file_a_title_and_parameters() {
        for (suite, class, name, expected) in [
            ("pytest", "tests.test_a.TestB", "test_c[x y-1]", "tests.test_a | test_c | [x y-1]"),
            (
                "a.B-1",
                "tests.test_a.B",
                "test_c (k='v', a=1)",
                "tests.test_a | test_c | [a=1,k='v']",
            ),
            (
                "src/a.test.ts",
                "src/a.test.ts",
                "cart > adds list[0]",
                "src/a.test.ts | adds list[0] | ",
            ),
            (
                "a.spec.ts",
                "a.spec.ts",
                "cart › logs in [user = ann]",
                "a.spec.ts | logs in | [user=ann]",
            ),
            ("Cart", "Cart adds (twice)", "Cart adds (twice)", "Cart | adds (twice) | "),
            ("sum", "adds up", "Cart sum adds up", "sum | adds up | "),
            ("cart / sum", "test", "adds", "cart | adds | "),
            ("x.io/cart", "x.io/cart", "TestSum/no_items", "x.io/cart | no_items | "),
            ("shop", "shop", "cart::tests::adds", "cart::tests | adds | "),
            (
                "JUnit Jupiter",
                "a.CartTest$Sum",
                "adds(int, String[])[2]",
                "a.CartTest | adds | [2]",
            ),
            ("a.CartTest", "a.CartTest", "adds()", "a.CartTest | adds | "),
            ("", "A.CartTests", "Adds(b: 2, a: 1)", "A.CartTests | Adds | [a=1,b=2]"),
            (
                "CartTest",
                "A.CartTest",
                "testAdds with data set #0",
                "A.CartTest | testAdds | [with data set #0]",
            ),
            ("pytest", "m", "test_c[b=2-a=<C at 0x7f3a5c0e1d90>]", "m | test_c | [a=<C …>,b=2]"),
        ] {
            let key = Key::new(suite, class, name);
            let name = Name::of(&key, None);
            assert_eq!(
                format!("{} | {} | {}", name.file, name.title, name.canonical_parameters()),
                expected
            );
        }
    }
}
