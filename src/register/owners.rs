//! Who owns a file, by GitHub's or GitLab's rules for CODEOWNERS.

use foldhash::{HashMap, HashSet};
use globset::GlobBuilder;

use crate::model::{MAX_GLOB_BYTES, pattern};

/// The places where CODEOWNERS may be. GitHub and GitLab each use the first that exists, and ignore
/// the other's hidden folder.
pub const CODEOWNERS_FILES: [&str; 4] =
    [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS"];

/// GitHub does not load a larger one.
pub const MAX_CODEOWNERS_BYTES: u64 = 3 * 1024 * 1024;

#[derive(Default)]
pub struct Owners {
    pub codeowners: Codeowners,
    /// The workspace's folder in its repository, as in `web/`.
    pub folder: String,
    pub git_user: Option<String>,
    /// The user's login name, a fallback for when nobody can be asked for an owner.
    pub login: Option<String>,
}

#[derive(Default)]
pub struct Codeowners {
    is_for_gitlab: bool,
    rules: Vec<OwnerRule>,
    /// What the rules refer to. A section's default owners are here once, for all its rules.
    owner_lists: Vec<Vec<String>>,
}

struct OwnerRule {
    pattern: String,
    /// An index into the lists of owners.
    owners: usize,
    /// The sections are numbered. Only GitLab has more than one.
    section: usize,
    /// GitLab's `!pattern`, which excludes a file from the section wherever in the section the rule
    /// is.
    is_exclusion: bool,
}

pattern!(SECTION = r"^\s*\^?\[([^\]]+)\](?:\[[\s\d]*\])?((?:\s.*)?)$");

impl Owners {
    /// The first owner of the file, else the git user.
    pub fn of(&self, path: Option<&str>) -> Option<String> {
        path.and_then(|path| self.first_of_file(path)).or_else(|| self.git_user.clone())
    }

    pub fn first_of_file(&self, path: &str) -> Option<String> {
        self.of_file(path).first().map(|&owner| owner.to_owned())
    }

    pub fn of_file(&self, path: &str) -> Vec<&str> {
        self.codeowners.of_file(&format!("{}{path}", self.folder))
    }

    pub fn all(&self) -> impl Iterator<Item = String> {
        self.codeowners.owner_lists.iter().flatten().chain(&self.git_user).cloned()
    }
}

impl Codeowners {
    /// `name` is one of [`CODEOWNERS_FILES`]. If both GitHub and GitLab would read that file, it is
    /// taken to be GitLab's if it has a section, or if the repository has a GitLab pipeline.
    pub fn parse(name: &str, text: &str, has_gitlab_ci: bool) -> Self {
        let is_for_gitlab = !name.starts_with(".github")
            && (name.starts_with(".gitlab")
                || has_gitlab_ci
                || text.lines().any(|line| SECTION.is_match(line)));
        let mut file = Self { is_for_gitlab, ..Self::default() };
        if is_for_gitlab {
            file.add_gitlab_rules(text)
        } else {
            file.add_github_rules(text)
        }
        file
    }

    /// GitHub skips a whole line if it cannot read any part of it.
    fn add_github_rules(&mut self, text: &str) {
        pattern!(RULE = r"^\s*((?:\\.|[^\s\\#!])(?:\\.|[^\s\\])*)((?:\s+[^\s#]+)*)\s*(?:#.*)?$");
        pattern!(OWNER = r"^(?:@[\w.-]+(?:/[\w.-]+)?|[^@\s]+@[^@\s]+)$");
        for (_, [pattern, owners]) in
            text.lines().filter_map(|it| Some(RULE.captures(it)?.extract()))
        {
            if owners.split_whitespace().all(|owner| OWNER.is_match(owner)) {
                let owners = self.add_owners(owners.split_whitespace());
                let pattern = pattern.to_owned();
                self.rules.push(OwnerRule { pattern, owners, section: 0, is_exclusion: false });
            }
        }
    }

    /// GitLab skips only the words that are not owners, and has no comments after a rule.
    fn add_gitlab_rules(&mut self, text: &str) {
        pattern!(RULE = r"^\s*(!?)((?:\\.|[^\s\\#])(?:\\.|[^\s\\])*)(.*)$");
        // A group may be nested, and `@@` begins a role.
        pattern!(OWNER = r"[\w.+-]+@[\w.-]*\w|@@?[\w.-]*\w(?:/[\w.-]*\w)*");
        let named = |words| OWNER.find_iter(words).map(|owner| owner.as_str());
        let (mut sections, mut section, mut defaults) =
            (HashMap::default(), 0, self.add_owners(named("")));
        for line in text.lines() {
            if let Some((_, [name, owners])) = SECTION.captures(line).map(|it| it.extract()) {
                // Sections with the same name are merged, ignoring case.
                let next = sections.len() + 1;
                section = *sections.entry(name.trim().to_lowercase()).or_insert(next);
                defaults = self.add_owners(named(owners));
            } else if let Some((_, [not, pattern, words])) =
                RULE.captures(line).map(|it| it.extract())
            {
                let owners =
                    if words.trim().is_empty() { defaults } else { self.add_owners(named(words)) };
                let (pattern, is_exclusion) = (pattern.to_owned(), !not.is_empty());
                self.rules.push(OwnerRule { pattern, owners, section, is_exclusion });
            }
        }
    }

    fn add_owners<'a>(&mut self, owners: impl Iterator<Item = &'a str>) -> usize {
        self.owner_lists.push(owners.map(str::to_owned).collect());
        self.owner_lists.len() - 1
    }

    /// The last rule that matches decides for its section. The owners of a later rule come first.
    fn of_file(&self, path: &str) -> Vec<&str> {
        let matches = |rule: &&OwnerRule| self.matches(&rule.pattern, path);
        let exclusions = self.rules.iter().filter(|rule| rule.is_exclusion).filter(matches);
        let mut decided: HashSet<usize> = exclusions.map(|rule| rule.section).collect();
        let mut owners = Vec::new();
        for rule in self.rules.iter().rev().filter(|rule| !rule.is_exclusion) {
            if !decided.contains(&rule.section) && matches(&rule) {
                decided.insert(rule.section);
                owners.extend(self.owner_lists[rule.owners].iter().map(String::as_str));
            }
        }
        let mut seen = HashSet::default();
        owners.retain(|&owner| seen.insert(owner));
        owners
    }

    fn matches(&self, pattern: &str, path: &str) -> bool {
        // Compiling a glob is slow and there may be thousands of rules, so first check that the
        // path contains the pattern's literal parts.
        let before_brackets = pattern.split('[').next().unwrap_or_default();
        let is_near = before_brackets.split(['*', '?', '/', '\\']).all(|part| path.contains(part));
        if !is_near || pattern.len() > MAX_GLOB_BYTES {
            return false;
        }
        let globs = if self.is_for_gitlab { gitlab_globs(pattern) } else { github_globs(pattern) };
        globs.iter().any(|glob| {
            let glob =
                GlobBuilder::new(glob).literal_separator(true).backslash_escape(true).build();
            glob.is_ok_and(|glob| glob.compile_matcher().is_match(path))
        })
    }
}

/// GitHub's patterns are like those of `.gitignore`, but brackets are literal and `docs/*` does not
/// match in subfolders.
fn github_globs(pattern: &str) -> Vec<String> {
    pattern!(SIGN = r"\\(.)|([\[\]{}])");
    let escaped = SIGN.replace_all(pattern, r"\$1$2");
    let name = escaped.trim_matches('/');
    let above = if escaped.trim_end_matches('/').contains('/') { "" } else { "**/" };
    let endings: &[&str] = match pattern {
        _ if pattern.ends_with('/') => &["/**"],
        _ if pattern.ends_with("/*") => &[""],
        _ => &["", "/**"],
    };
    endings.iter().map(|ending| format!("{above}{name}{ending}")).collect()
}

/// In GitLab, only a leading `/` anchors a pattern at the root, and only a trailing `/` makes it
/// match a folder's contents.
fn gitlab_globs(pattern: &str) -> Vec<String> {
    pattern!(SIGN = r"\\(.)|([{}])");
    let escaped = SIGN.replace_all(pattern, r"\$1$2");
    // GitLab reads a `**` at the end as `*`.
    let name = escaped.strip_suffix('*').filter(|it| it.ends_with('*')).unwrap_or(&escaped);
    let above = if name.starts_with('/') { "" } else { "**/" };
    let below = if name.ends_with('/') { "**/*" } else { "" };
    vec![format!("{above}{}{below}", name.trim_start_matches('/'))]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn owner(rules: &str, path: &str) -> String {
        let file = Codeowners::parse("CODEOWNERS", rules, false);
        file.of_file(path).first().copied().unwrap_or_default().to_owned()
    }

    fn on_gitlab(rules: &str, path: &str) -> String {
        Codeowners::parse(".gitlab/CODEOWNERS", rules, false).of_file(path).join(" ")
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
    fn patterns_match_as_on_gitlab() {
        for (pattern, matching, others) in [
            ("*", "a.py x/.a", ""),
            ("/", "a.py x/a.py", ""),
            ("/a.py", "a.py", "x/a.py"),
            ("api/a.py", "api/a.py x/api/a.py", "myapi/a.py"),
            ("tests/", "tests/a x/tests/y/a", "tests"),
            ("/tests", "tests", "tests/a"),
            ("/tests/*", "tests/a", "tests/x/a"),
            ("/tests/**", "tests/a", "tests/x/a"),
            ("/tests/**/a.py", "tests/a.py tests/x/y/a.py", "x/tests/a.py"),
            ("**/gen/", "gen/a x/gen/a", "gen2/a"),
            ("test_[a-c].py", "test_b.py", "test_d.py"),
            ("*.{js,ts}", "", "a.js"),
            ("\\#a.py", "#a.py", "a.py"),
        ] {
            for (paths, expected) in [(matching, "@o"), (others, "")] {
                for path in paths.split_whitespace() {
                    let owners = on_gitlab(&format!("{pattern} @o"), path);
                    assert_eq!(owners, expected, "{pattern} {path}");
                }
            }
        }
    }

    #[test]
    fn each_of_gitlab_s_sections_has_its_say_and_its_default_owners() {
        let rules = "* @all\r\n!*.lock\r\n\
            [Back end][2] @shop/api/core @@maintainer\r\n/api/\r\n/api/pay/ nobody a@b.org # and @bo\r\n\
            ^[Tests] @qa\r\ntest_*.py\r\n!/api/old/\r\n/api/old/test_a.py @late\r\n\
            [BACK END] @db\r\n/api/sql/\r\n[Empty]\r\n/web/\r\n";
        for (path, owners) in [
            ("web/a.js", "@all"),
            ("api/a.py", "@shop/api/core @@maintainer @all"),
            ("api/pay/test_a.py", "@qa a@b.org @bo @all"),
            ("api/old/test_a.py", "@shop/api/core @@maintainer @all"),
            ("api/sql/a.lock", "@db"),
        ] {
            assert_eq!(on_gitlab(rules, path), owners, "{path}");
        }
    }

    #[test]
    fn the_place_a_section_or_a_pipeline_shows_that_a_file_is_for_gitlab() {
        for (name, more, has_gitlab_ci, is_for_gitlab) in [
            ("CODEOWNERS", "[id]/ @web", false, false),
            ("CODEOWNERS", "[Web]", false, true),
            ("docs/CODEOWNERS", "", true, true),
            (".gitlab/CODEOWNERS", "", false, true),
            (".github/CODEOWNERS", "[Web]", true, false),
        ] {
            let file = Codeowners::parse(name, &format!("api/a.py @o\n{more}"), has_gitlab_ci);
            assert_eq!(file.of_file("x/api/a.py") == ["@o"], is_for_gitlab, "{name} {more}");
        }
    }
}
