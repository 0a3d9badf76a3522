//! Who owns a file, by GitHub's rules for CODEOWNERS, and who the user is, by git's settings.

use globset::GlobBuilder;

use crate::model::{MAX_GLOB_BYTES, pattern};

/// GitHub takes the first that exists.
pub const CODEOWNERS_FILES: [&str; 3] = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"];

/// GitHub does not load a larger one.
pub const MAX_CODEOWNERS_BYTES: u64 = 3 * 1024 * 1024;

#[derive(Default)]
pub struct Owners {
    /// The text of CODEOWNERS.
    pub rules: String,
    /// The workspace's folder in its repository, as in `web/`.
    pub folder: String,
    /// git's configuration files, the one that wins last.
    pub git_settings: Vec<String>,
    /// For where nobody can be asked.
    pub login: Option<String>,
}

impl Owners {
    /// The first owner of the file, else the git user.
    pub fn of(&self, path: Option<&str>) -> Option<String> {
        path.and_then(|path| self.first_of_file(path)).or_else(|| self.git_user())
    }

    pub fn first_of_file(&self, path: &str) -> Option<String> {
        self.of_file(path).first().map(|&owner| owner.to_owned())
    }

    pub fn of_file(&self, path: &str) -> Vec<&str> {
        let path = format!("{}{path}", self.folder);
        let mut last_first = self.rules.lines().rev().filter_map(rule);
        let found = last_first.find(|(pattern, _)| matches(pattern, &path));
        found.map(|(_, owners)| owners).unwrap_or_default()
    }

    pub fn all(&self) -> impl Iterator<Item = String> {
        let named = self.rules.lines().filter_map(rule).flat_map(|(_, owners)| owners);
        named.map(str::to_owned).chain(self.git_user())
    }

    fn git_user(&self) -> Option<String> {
        let set = |key| self.git_settings.iter().rev().find_map(|text| user_setting(text, key));
        set("name").or_else(|| set("email"))
    }
}

/// A line's pattern and owners. GitHub passes over a line that it cannot read.
fn rule(line: &str) -> Option<(&str, Vec<&str>)> {
    pattern!(RULE = r"^\s*((?:\\.|[^\s\\#!])(?:\\.|[^\s\\])*)((?:\s+[^\s#]+)*)\s*(?:#.*)?$");
    pattern!(OWNER = r"^(?:@[\w.-]+(?:/[\w.-]+)?|[^@\s]+@[^@\s]+)$");
    let (_, [pattern, owners]) = RULE.captures(line)?.extract();
    let owners: Vec<&str> = owners.split_whitespace().collect();
    owners.iter().all(|owner| OWNER.is_match(owner)).then_some((pattern, owners))
}

/// As in `.gitignore`, but brackets stand for themselves and `docs/*` goes no deeper.
fn matches(pattern: &str, path: &str) -> bool {
    pattern!(SIGN = r"\\(.)|([\[\]{}])");
    // Compiling a glob is slow, and few of thousands of rules come near.
    let is_near = pattern.split(['*', '?', '/', '\\']).all(|part| path.contains(part));
    if !is_near || pattern.len() > MAX_GLOB_BYTES {
        return false;
    }
    let escaped = SIGN.replace_all(pattern, r"\$1$2");
    let name = escaped.trim_matches('/');
    let above = if escaped.trim_end_matches('/').contains('/') { "" } else { "**/" };
    let endings: &[&str] = match pattern {
        _ if pattern.ends_with('/') => &["/**"],
        _ if pattern.ends_with("/*") => &[""],
        _ => &["", "/**"],
    };
    endings.iter().any(|ending| {
        let glob = format!("{above}{name}{ending}");
        let glob = GlobBuilder::new(&glob).literal_separator(true).backslash_escape(true).build();
        glob.is_ok_and(|glob| glob.compile_matcher().is_match(path))
    })
}

/// Includes are not followed, since a repository's own settings could name any file.
fn user_setting(text: &str, key: &str) -> Option<String> {
    pattern!(LINE = r#"^\s*(?:\[([^\]]*)\])?\s*(?:([\w-]+)\s*=((?:"[^"]*"|[^#;"])*))?"#);
    let (mut is_in_user, mut value) = (false, None);
    for line in text.lines().filter_map(|line| LINE.captures(line)) {
        if let Some(section) = line.get(1) {
            is_in_user = section.as_str().trim().eq_ignore_ascii_case("user");
        }
        if is_in_user && line.get(2).is_some_and(|name| name.as_str().eq_ignore_ascii_case(key)) {
            value = Some(line[3].trim().replace('"', ""));
        }
    }
    value.filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn owner(rules: &str, path: &str) -> String {
        Owners { rules: rules.to_owned(), ..Owners::default() }.of(Some(path)).unwrap_or_default()
    }

    #[test]
    fn patterns_match_as_on_github() {
        for (pattern, matching, others) in [
            ("*", "a.py x/a.py", ""),
            ("*.py", "a.py x/y/a.py", "a.pyc a.PY"),
            ("/build/logs/", "build/logs/a build/logs/x/a", "x/build/logs/a build/logs"),
            ("docs/*", "docs/a.md", "docs/x/a.md x/docs/a.md"),
            ("apps/", "apps/a x/apps/y/a", "apps myapps/a"),
            ("/apps/github", "apps/github apps/github/a", "apps/github2"),
            ("**/logs", "logs/a x/y/logs/a", "x/logs2/a"),
            ("tests/**/test_?.py", "tests/test_a.py tests/x/y/test_a.py", "tests/test_ab.py"),
            ("app/[id]/", "app/[id]/a", "app/i/a"),
            ("app/\\[id\\]/", "app/[id]/a", "app/i/a"),
            ("*.{js,ts}", "", "a.js"),
            ("!a.py", "", "a.py b.py !a.py"),
        ] {
            for (paths, expected) in [(matching, "@o"), (others, "")] {
                for path in paths.split_whitespace() {
                    assert_eq!(owner(&format!("{pattern} @o"), path), expected, "{pattern} {path}");
                }
            }
        }
        assert_eq!(owner("my\\ tests/ @o", "my tests/a.py"), "@o");
    }

    #[test]
    fn the_last_rule_that_can_be_read_decides() {
        let rules =
            "# all\r\n* @all\r\n/api/ @org/api a@b.org # why\r\n/api/gen/\r\n/api/x/ nobody\r\n";
        assert_eq!(owner(rules, "web/a.py"), "@all");
        assert_eq!(owner(rules, "api/x/a.py"), "@org/api");
        assert_eq!(owner(rules, "api/gen/a.py"), "");
    }

    #[test]
    fn the_git_user_stands_in() {
        let user = |texts: [&str; 2]| {
            Owners { git_settings: texts.map(str::to_owned).into(), ..Owners::default() }.of(None)
        };
        let global = "[core]\n\tbare\n\tname = no\n[User]\n\tName = \"pay # ops\" ; why\n";
        assert_eq!(user([global, "[user]\nemail = a@b.org"]).unwrap(), "pay # ops");
        assert_eq!(user([global, "[user] name = web"]).unwrap(), "web");
        assert_eq!(user(["", "[user]\nemail = a@b.org"]).unwrap(), "a@b.org");
        assert_eq!(user(["", "[user \"x\"]\nname = no"]), None);
    }
}
