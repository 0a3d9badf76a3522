use super::*;
use crate::source::outline;

struct Project(Locator);

fn project(files: &[(&str, &str)]) -> Project {
    let outlines = files.iter().map(|&(path, text)| {
        Arc::new(File::new(path.into(), Arc::new(outline(Language::of(path).unwrap(), text))))
    });
    Project(Locator::new(outlines))
}

impl Project {
    /// `key` is `suite|classname|name`, then perhaps `|file` and `|report#package`.
    #[track_caller]
    fn check(&self, key: &str, expected: &str) {
        let parts: Vec<&str> = key.split('|').collect();
        let file = parts.get(3).copied().filter(|file| !file.is_empty());
        let hints = Hints {
            file,
            reports: parts
                .iter()
                .skip(4)
                .map(|report| report.split_once('#').unwrap_or((report, "")))
                .collect(),
        };
        let found = self.0.find(&Key::new(parts[0], parts[1], parts[2]), &hints);
        let found: Vec<String> =
            found.iter().map(|at| format!("{}:{}", at.path, at.range.start.line + 1)).collect();
        assert_eq!(found.join(" "), expected, "{key}");
    }
}

#[test]
fn python_needs_the_module_the_classes_and_the_function() {
    let project = project(&[(
        "tests/test_a.py",
        "def test_x(): ...\nclass TestA:\n  def test_x(self): ...\n",
    )]);
    project.check("pytest|tests.test_a|test_x[a.b::c]", "tests/test_a.py:1");
    project.check("pytest|test_a.TestA|test_x@serial", "tests/test_a.py:3");
    project.check("pytest|backend.tests.test_a.TestA|test_x (k='v')", "tests/test_a.py:3");
    project.check("pytest|other.test_a|test_x", "");
    project.check("pytest|tests.test_a.TestB|test_x", "");
    project.check("pytest|tests.test_a|test_gone", "");
}

#[test]
fn an_inherited_test_is_on_the_method_that_python_would_call() {
    let project = project(&[
        (
            "tests/base.py",
            "class Root:\n  def test_x(self): ...\nclass Left(Root): ...\nclass Right(Root):\n  def test_x(self): ...\n",
        ),
        ("lib/other.py", "class Left:\n  def test_x(self): ...\n"),
        (
            "tests/test_a.py",
            "from .base import Left as L, Right\nclass TestOne(L): ...\nclass TestBoth(L, Right): ...\n",
        ),
        ("tests/test_loop.py", "class TestA(TestB): ...\nclass TestB(TestA): ...\n"),
    ]);
    project.check("pytest|tests.test_a.TestOne|test_x", "tests/base.py:2");
    project.check("pytest|tests.test_a.TestBoth|test_x", "tests/base.py:5");
    project.check("pytest|tests.test_loop.TestA|test_x", "");
}

#[test]
fn of_two_python_definitions_the_later_counts_unless_it_is_conditional() {
    let text = "def test_a(): ...\ndef test_a(): ...\nif X:\n  def test_b(): ...\nelse:\n  def test_b(): ...\n";
    let project = project(&[("test_m.py", text)]);
    project.check("pytest|test_m|test_a", "test_m.py:2");
    project.check("pytest|test_m|test_b", "");
}

#[test]
fn in_a_monorepo_the_report_s_folder_decides() {
    let (python, script) = ("def test_x(): ...", "it('works', () => {});");
    let project = project(&[
        ("a/tests/test_m.py", python),
        ("b/tests/test_m.py", python),
        ("a/m.test.js", script),
        ("b/m.test.js", script),
    ]);
    project.check("pytest|tests.test_m|test_x||b/reports/junit.xml", "b/tests/test_m.py:1");
    project
        .check("pytest|tests.test_m|test_x||junit.xml", "a/tests/test_m.py:1 b/tests/test_m.py:1");
    project.check("undefined| works| works||a/junit.xml", "a/m.test.js:1");
    project
        .check("undefined| works| works||a/junit.xml|b/junit.xml", "a/m.test.js:1 b/m.test.js:1");
}

#[test]
fn every_runner_s_way_of_joining_titles() {
    let project = project(&[(
        "e2e/cart.spec.ts",
        "describe('Cart', () => {\n it('adds \"a\"', () => {});\n});",
    )]);
    for key in [
        r#"Cart|Cart adds "a"|Cart adds "a""#,
        r#"Cart|Cart|adds "a""#,
        r#"Cart|adds "a"|Cart adds "a"|C:\ci\e2e\cart.spec.ts"#,
        r#"Cart|Cart adds "a"|adds "a""#,
        r#"Cart|e2e/cart.spec.ts|adds "a""#,
        r#"e2e/cart.spec.ts|e2e/cart.spec.ts|Cart > adds "a""#,
        r#"cart.spec.ts|cart.spec.ts|Cart › adds "a""#,
        r#"Cart|test|adds &quot;a&quot;"#,
    ] {
        project.check(key, "e2e/cart.spec.ts:2");
    }
    project.check(r#"b.spec.ts|b.spec.ts|Cart > adds "a""#, "");
}

#[test]
fn a_written_title_beats_a_template() {
    let text =
        "it.each(x)('adds %s', () => {});\nit('adds nothing', () => {});\nit(name, () => {});";
    let project = project(&[("a.test.js", text)]);
    project.check("a.test.js|a.test.js|adds nothing", "a.test.js:2");
    project.check("x|adds two|adds two", "a.test.js:1");
    project.check("a.test.js|a.test.js|adds two", "a.test.js:1 a.test.js:3");
    project.check("a.test.js|a.test.js|from a table", "a.test.js:3");
    project.check("x|from a table|from a table", "");
    project.check("a.test.js|a.test.js|a.test.js", "");
}

#[test]
fn a_test_in_another_language_is_not_put_on_a_script() {
    let text =
        "it('add', () => {});\nit(`${a}d`, () => {});\nfunction shared() { it('sum', () => {}); }";
    let project = project(&[("a.test.js", text)]);
    project.check("com.example.CalcTest|com.example.CalcTest|add", "");
    project.check("com.example.CalcTest|com.example.CalcTest|sum", "");
    project.check("example.com/calc|example.com/calc|TestAdd", "");
}

#[test]
fn a_shared_test_ends_a_title_with_whole_words() {
    let project =
        project(&[("shared.js", "module.exports = () => {\n it('sends it', () => {});\n};")]);
    project.check("SMTP|sends it|SMTP sends it|test/smtp.js", "shared.js:2");
    project.check("SMTP|resends it|SMTP resends it|test/smtp.js", "");
}

#[test]
fn a_package_s_report_is_not_about_another_package_s_test() {
    let project = project(&[
        ("web/tests/test_m.py", "def test_x(): ..."),
        ("web/m.test.js", "it('a', () => {});"),
    ]);
    project.check("pytest|tests.test_m|test_x||api/junit.xml#api/", "");
    project.check("undefined| a| a||api/junit.xml#api/", "");
    project.check("pytest|web.tests.test_m|test_x||api/junit.xml#api/", "web/tests/test_m.py:1");
}

#[test]
fn an_assignment_overrides_an_inherited_test() {
    let project = project(&[(
        "test_m.py",
        "class Base:\n  def test_x(self): ...\nclass TestC(Base):\n  test_x = helper\n",
    )]);
    project.check("pytest|test_m.TestC|test_x", "test_m.py:4");
}

#[test]
fn a_project_s_own_kind_of_it_is_a_test() {
    let project = project(&[(
        "a.test.js",
        "it(`GET ${path}`, () => {});\nitIf(ci)('GET /health', () => {});",
    )]);
    project.check("x|GET /health|GET /health", "a.test.js:2");
}
